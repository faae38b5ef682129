#include "coll/core/mismatch.hpp"

#include <algorithm>
#include <iterator>

#include "mpid/ch3/match/context_table.hpp"

namespace tern::coll {

namespace {

// From the lowest bits of a signature: the kind, the root and the number.
constexpr int kTagKindBits = 4;
constexpr int kTagRootBits = 15;
static_assert(kKinds <= 1 << kTagKindBits);

struct TagFields {
  explicit TagFields(int tag) noexcept
      : TagFields(static_cast<unsigned>(tag - ch3::signed_tag(0))) {}
  explicit TagFields(unsigned bits) noexcept
      : kind(static_cast<Kind>(bits % (1U << kTagKindBits))),
        root(static_cast<int>((bits >> kTagKindBits) % (1U << kTagRootBits))),
        number(bits >> (kTagKindBits + kTagRootBits)) {}

  Kind kind;
  int root;
  unsigned number;
};

const char* call_of(Kind kind) noexcept {
  // clang-format off
  static constexpr const char* kCalls[] = {
      "a barrier", "a broadcast", "a reduce", "an allreduce", "an allgather", "an all-to-all",
      "an allgatherv", "an alltoallv", "a gather", "a gatherv", "a scatter", "a scatterv",
      "a reduce-scatter", "a scan", "an exscan", "a neighbourhood collective"};
  // clang-format on
  static_assert(std::size(kCalls) == kKinds);
  return kCalls[static_cast<int>(kind)];
}

constexpr std::string_view kSameCalls =
    "every rank must call a communicator's collectives in the same order, with the same root and "
    "matching counts";

// What every rank of an intracommunicator must give alike, or 0 where there is no such length.
std::size_t common_length(const Call& call, int rank) noexcept {
  switch (call.kind) {
    case Kind::bcast:
    case Kind::allgather:
    case Kind::alltoall:
      return call.receive.bytes();
    case Kind::gather:
      return rank == call.root ? call.receive.bytes() : call.send.bytes();
    case Kind::scatter:
      return rank == call.root ? call.send.bytes() : call.receive.bytes();
    default:
      return call.op != nullptr ? call.send.bytes() : 0;
  }
}

// Two longer blocks pass for equal, which does no harm: both are sent, and then compared.
constexpr int kPairBits = 32;
constexpr std::size_t kLongestOfPair = UINT32_MAX;

int pair_mismatch(int rank, std::uint64_t theirs, std::uint64_t ours) noexcept {
  const int shift = (theirs ^ ours) >> kPairBits != 0 ? kPairBits : 0;
  return record_error(
      MPI_ERR_COUNT,
      fmt::format("rank {} gives {} bytes for a block between it and this rank, "
                  "where this rank gives {}; each block's sender and receiver must "
                  "describe the same data",
                  rank, theirs >> shift & kLongestOfPair, ours >> shift & kLongestOfPair));
}

}  // namespace

int signature_of(const Comm& comm, const Call& call, std::uint32_t number) noexcept {
  // On an intercommunicator, ranks give different roots and lengths.
  const unsigned root =
      comm.is_inter() ? 0 : static_cast<unsigned>(call.root) % (1U << kTagRootBits);
  return ch3::signed_tag((number << kTagRootBits | root) << kTagKindBits |
                         static_cast<unsigned>(call.kind));
}

ch3::Part part_of(const Comm& comm, const Call& call, std::uint32_t number) noexcept {
  return {signature_of(comm, call, number), comm.is_inter() ? 0 : common_length(call, comm.rank())};
}

std::uint64_t pair_length(const Comm& comm, int peer, const Call& call) noexcept {
  std::size_t sent = call.send.at(peer).bytes();
  std::size_t expected = call.receive.at(peer).bytes();
  if (comm.is_inter() ? !comm.is_low_group : peer < comm.rank()) std::swap(sent, expected);
  return std::min(sent, kLongestOfPair) << kPairBits | std::min(expected, kLongestOfPair);
}

int length_mismatch(int rank, std::size_t theirs, std::size_t ours) noexcept {
  return record_error(theirs > ours ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
                      fmt::format("rank {} has {} bytes where this rank expects {}; counts and "
                                  "datatypes must describe the same data on every rank",
                                  rank, theirs, ours));
}

int kind_mismatch(int rank, Kind theirs, Kind ours) noexcept {
  return record_error(MPI_ERR_OTHER,
                      fmt::format("rank {} is in {} while this rank is in {}; every rank must call "
                                  "a communicator's collectives in the same order",
                                  rank, call_of(theirs), call_of(ours)));
}

int root_mismatch(int rank, int theirs, int ours) noexcept {
  return record_error(MPI_ERR_ROOT,
                      fmt::format("rank {} gives the root {} where this rank gives {}; every rank "
                                  "must give the same root",
                                  rank, theirs, ours));
}

int tag_mismatch(int rank, int theirs, int ours) noexcept {
  const TagFields their(theirs);
  const TagFields our(ours);
  if (their.number != our.number) {
    return record_error(MPI_ERR_OTHER,
                        fmt::format("{} got a message that rank {} sent for an earlier or later "
                                    "call, {}; {}",
                                    call_of(our.kind), rank, call_of(their.kind), kSameCalls));
  }
  return their.kind != our.kind ? kind_mismatch(rank, their.kind, our.kind)
                                : root_mismatch(rank, their.root, our.root);
}

int part_mismatch(int rank, const ch3::Part& theirs, const ch3::Part& ours) noexcept {
  if (theirs.signature == ch3::Part::kOver) {
    return record_error(MPI_ERR_OTHER,
                        fmt::format("rank {} has gone on without doing its part in this call; {}",
                                    rank, kSameCalls));
  }
  if (theirs.signature != ours.signature) {
    return tag_mismatch(rank, theirs.signature, ours.signature);
  }
  return TagFields(ours.signature).kind == Kind::alltoallv
             ? pair_mismatch(rank, theirs.length, ours.length)
             : length_mismatch(rank, theirs.length, ours.length);
}

int unreceived_part(const Comm& comm) noexcept {
  for (const ch3::UnexpectedMessage& message : comm.queues().unexpected.in_order()) {
    if (!ch3::is_signed_tag(message.header.tag)) continue;
    return record_error(MPI_ERR_OTHER,
                        fmt::format("rank {} sent {} bytes in {} that this rank never took; {}",
                                    message.header.source, message.length(),
                                    call_of(TagFields(message.header.tag).kind), kSameCalls));
  }
  return MPI_SUCCESS;
}

}  // namespace tern::coll
