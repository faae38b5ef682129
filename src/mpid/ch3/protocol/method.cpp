#include "mpid/ch3/protocol/method.hpp"

#include <new>

#include "mpid/ch3/protocol/single_copy.hpp"

namespace tern::ch3 {

namespace {

// The two buffers, by the worse of them.
enum Buffers : std::uint8_t { kSmallPages, kHugePages, kMapped, kMappedIntoGaps, kBufferKinds };

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kNoLength = SIZE_MAX;

// The shortest message for which a single copy is ever tried, and the shortest that takes one until
// timing says otherwise.
struct Lengths {
  std::size_t tried;
  std::size_t guessed;
};
// One way, and while this rank sends to its sender too. The pipeline then has each core make two
// copies.
constexpr Lengths kSingleCopyFrom[kBufferKinds][2] = {
    {{2048 * kKiB, kNoLength}, {2048 * kKiB, kNoLength}},                     // kSmallPages
    {{512 * kKiB, 1024 * kKiB}, {kShortestKernelCopy, kShortestKernelCopy}},  // kHugePages
    {},                                                                       // kMapped
    {},                                                                       // kMappedIntoGaps
};

// Up to here there is too little to share or to time.
constexpr std::size_t kLongestUntimed = 64 * kKiB;
constexpr std::size_t kSizeClasses = 10;
static_assert(MethodTimes::kKinds == kSizeClasses * kBufferKinds * 4);

// Timing misses a part of the cost, such as that of the cache in which a method leaves the data. So
// it overrules the guess only by this margin.
constexpr float kMargin = 0.9F;

Buffers kind_of_buffers(Region source, Region own) noexcept {
  if (own.place == Place::unstated) return kMappedIntoGaps;
  if (source.place == Place::shared_heap && own.place == Place::shared_heap) return kMapped;
  const auto quick = [](Region region) {
    return region.huge || region.place == Place::shared_heap;
  };
  return quick(source) && quick(own) ? kHugePages : kSmallPages;
}

void count_in_spell(Request& request) noexcept {
  request.duties |= Request::kLong;
  request.in_spell = true;
}

bool single_copy_is_quicker(Request& receive, const Rts& rts, Region own) noexcept {
  Vc& sender = *receive.vc;
  const std::size_t length = receive.payload.remaining();
  const Buffers buffers = kind_of_buffers(rts.data(), own);
  const std::size_t exchange = sender.tickets_out != 0 ? 1 : 0;
  const auto [tried, guessed] = kSingleCopyFrom[buffers][exchange];
  if (length < tried) return false;
  const bool guess = length >= guessed;
  if (!sender.method_times) sender.method_times.reset(new (std::nothrow) MethodTimes);
  if (!sender.method_times) return guess;
  const std::size_t size_class =
      std::min<std::size_t>(std::bit_width(length / (2 * kLongestUntimed)), kSizeClasses - 1);
  const std::size_t kind =
      ((size_class * kBufferKinds + buffers) * 2 + exchange) * 2 + rts.nonblocking;
  count_in_spell(receive);
  return sender.method_times->begin_receive(kind, length, guess, guess ? 1 / kMargin : kMargin);
}

}  // namespace

Method choose_method(Request& receive, const Rts& rts, Region own) noexcept {
  Vci& vci = receive.vc->vci;
  const Tuning& tuning = vci.device.tuning;
  const bool may_share = rts.ticket != 0 && own.place != Place::unstated;
  if (tuning.long_method) {
    return tuning.long_method == Method::both && !may_share ? Method::receiver
                                                            : *tuning.long_method;
  }
  const bool mapped = rts.data().place == Place::shared_heap;
  const bool asked_for = !mapped && tuning.cross_memory == Tuning::CrossMemory::on;
  if (receive.payload.remaining() <= kLongestUntimed || receive.payload.on_gpu() != nullptr) {
    return mapped || asked_for ? Method::receiver : Method::pipeline;
  }
  // The pipeline needs both ranks to run at once, and would wake a helper thread again and again.
  if (vci.crowded()) return Method::receiver;
  if (this_thread.is_helper) return may_share ? Method::both : Method::receiver;
  if (!asked_for && !single_copy_is_quicker(receive, rts, own)) return Method::pipeline;
  return may_share ? Method::both : Method::receiver;
}

void note_long_send(Request& send) noexcept {
  if (!send.vc->method_times || send.in_spell) return;
  count_in_spell(send);
  send.vc->method_times->begin_send();
}

}  // namespace tern::ch3
