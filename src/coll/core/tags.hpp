// The library's own tags. Collectives travel in the communicator's own context, below MPI_ANY_TAG,
// where no receive of the user's can match them.
//
//   -16 to -31              spawning, disconnecting, and the pairing of partitioned requests
//   -32 to -47              notices that a rank has failed in a collective (failure.hpp)
//   -62                     MPI_Finalize's collective, which none of the program's can match
//   -63                     the statistics, on their way to the rank that reports them
//   -64                     stands for a blocking collective in records and reports
//   -2^26 - 1 to -2^27      blocking collectives, which message order keeps apart (mismatch.hpp)
//   -2^28 to -2^29 + 1      nonblocking collectives, in rotation
//   -2^29 to -2^30 + 1      persistent collectives, in rotation
//   -2^30 to -2^31 + 1      private_tag(): chosen by the caller
#pragma once

#include <cstdint>

namespace tern::coll {

// `index` is below 16.
constexpr int dynamic_tag(int index) noexcept { return -16 - index; }
constexpr int failure_tag(int index) noexcept { return -32 - index; }

constexpr int kFinalizeTag = -62;
constexpr int kStatisticsTag = -63;
constexpr int kBlockingTag = -64;

constexpr int kNonblockingTagBits = 28;
constexpr int kPersistentTagBits = 29;

// Each uses as many low bits of its argument as its range has room for.
constexpr int rotating_tag(int bits, std::uint32_t number) noexcept {
  return -(1 << bits) - static_cast<int>(number & ((1U << bits) - 1));
}
constexpr int nonblocking_tag(std::uint32_t number) noexcept {
  return rotating_tag(kNonblockingTagBits, number);
}
constexpr int persistent_tag(std::uint32_t number) noexcept {
  return rotating_tag(kPersistentTagBits, number);
}
constexpr int private_tag(std::uint32_t number) noexcept { return rotating_tag(30, number); }

}  // namespace tern::coll
