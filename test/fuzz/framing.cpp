// A stream of packets from a proven peer, cut at arbitrary places.
// Sources: netmod/inbox.cpp util/copy.cpp

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

#include "fuzz/sink.hpp"
#include "netmod/inbox.hpp"

namespace {

using namespace tern::netmod;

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
