// A stream of packets from a proven peer, cut at arbitrary places.
// Sources: netmod/inbox.cpp

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

#include "netmod/inbox.hpp"

namespace {

using namespace tern::netmod;

// Places some payloads in memory of exactly their size, and reads every byte delivered.
struct Sink final : Host {
  [[nodiscard]] ProcessName name() const noexcept override { return {}; }
  [[nodiscard]] const Secret& secret() const noexcept override { return key; }
  [[nodiscard]] std::string setting(std::string_view /*name*/) const override { return {}; }
  Peer* attach(ProcessName /*name*/) noexcept override { return nullptr; }
  void detach(Peer& /*peer*/) noexcept override {}
  void sent(void* /*token*/, bool /*delivered*/) noexcept override {}
  void fail(Peer& /*peer*/, std::string_view /*reason*/) noexcept override {}

  std::byte* place(Peer& /*peer*/, const Header& header, std::size_t length) noexcept override {
    if (length > kMaxPayload || !placed.empty()) std::abort();
    if (header.words[0] % 2 == 0 || length > 2 * kMaxBufferedPayload) return nullptr;
    placed = std::vector<std::byte>(length);
    return placed.data();
  }

  void deliver(Peer& /*peer*/, const Header& /*header*/,
               std::span<const std::byte> payload) noexcept override {
    if (placed.empty() ? payload.size() > kMaxBufferedPayload : payload.data() != placed.data()) {
      std::abort();
    }
    delivered.insert(delivered.end(), payload.begin(), payload.end());
    placed.clear();
  }

  Secret key{};
  std::vector<std::byte> placed;
  std::vector<std::byte> delivered;
};

std::vector<std::byte> parse(std::span<const std::byte> stream, std::size_t step) {
  Sink sink;
  Peer peer;
  Inbox inbox(sink, peer);
  while (!stream.empty()) {
    const std::size_t count = std::min(step, stream.size());
    if (!inbox.take(stream.first(count))) break;
    stream = stream.subspan(count);
  }
  return sink.delivered;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  const auto step = input.ConsumeIntegralInRange<std::size_t>(1, 100);
  const std::vector<std::byte> stream = input.ConsumeRemainingBytes<std::byte>();
  if (parse(stream, step) != parse(stream, SIZE_MAX)) std::abort();
  return 0;
}
