// The device's packets, from a process of another job, between the user's sends and receives.
// Sources: mpid/ch3
// Links the core

#include <fuzzer/FuzzedDataProvider.h>

#include <random>

#include "mpid/conversation.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tern::define_datatypes();
  tern::ch3::start_device();
  FuzzedDataProvider input(data, size);
  tern::ch3::test::Tally tally;
  // The input shifts random choices, so that even a short one makes a whole conversation.
  std::mt19937_64 random(input.ConsumeIntegral<std::uint16_t>());
  const auto choose = [&](std::uint64_t limit) {
    const std::uint64_t choice =
        random() + input.ConsumeIntegralInRange<std::uint64_t>(0, limit - 1);
    return limit == 0 ? choice : choice % limit;
  };
  tern::ch3::test::converse(choose, tally);
  return 0;
}
