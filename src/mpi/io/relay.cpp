#include "mpi/io/relay.hpp"

#include <algorithm>

#include "mpi/io/agreement.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::io {
namespace {

constexpr Count kRelayedPiece = 256 << 10;
// A sequential file has no aggregated access, which alone uses other tags.
constexpr int kRelayTag = 0;

// After a failure it goes on without data, so that no other process is left waiting.
class Relay {
 public:
  Relay(File& file, const Transfer& transfer)
      : comm_(file.comm()), access_(file.storage, *file.view, transfer) {}

  // On rank 0 and on the owner of the data. A short piece is the last.
  void move(int owner, Count bytes) {
    const int source = access_.writes() ? owner : 0;
    const int sink = access_.writes() ? 0 : owner;
    for (Count length = kRelayedPiece; bytes != 0 && length == kRelayedPiece; bytes -= length) {
      length = std::min(bytes, kRelayedPiece);
      std::span<const std::byte> piece;
      if (comm_.rank() == source) attempt([&] { piece = take(length); });
      if (comm_.rank() != sink) {
        ch3::send(comm_, Buffer::of_bytes(piece.data(), piece.size()), sink, kRelayTag,
                  ch3::SendMode::synchronous);
      } else {
        if (source != sink) piece = receive(length, source);
        if (!piece.empty()) attempt([&] { give(piece); });
      }
      length = std::ssize(piece);
    }
  }

  Result finish() {
    together(comm_, [&] {
      if (error_ != MPI_SUCCESS) fail_recorded(error_);
    });
    return access_.result(MPI_SUCCESS);
  }

 private:
  template <class Action>
  void attempt(const Action& action) {
    try {
      const ch3::Unlocked unlocked;
      if (error_ == MPI_SUCCESS) action();
    } catch (const std::exception& failure) {
      error_ = record_failure(failure);
    }
  }

  std::span<const std::byte> take(Count length) {
    if (access_.writes()) return {access_.stream.produce(length), static_cast<std::size_t>(length)};
    std::byte* const data = scratch_.at_least(length);
    return {data, data + access_.storage.read({0, length}, data)};
  }

  std::span<const std::byte> receive(Count length, int source) {
    std::byte* const data = scratch_.at_least(length);
    const ch3::Status got = ch3::receive(comm_, Buffer::of_bytes(data, length), source, kRelayTag);
    if (got.error != MPI_SUCCESS) fail_recorded(got.error);
    return {data, got.bytes};
  }

  void give(std::span<const std::byte> piece) {
    if (access_.writes()) return access_.storage.write({0, std::ssize(piece)}, piece.data());
    std::ranges::copy(piece, access_.stream.room(std::ssize(piece)));
    access_.stream.consume(std::ssize(piece));
  }

  Comm& comm_;
  Access access_;
  Scratch scratch_;
  int error_ = MPI_SUCCESS;
};

}  // namespace

Result relay_in_order(File& file, const Transfer& transfer) {
  Comm& comm = file.comm();
  const std::vector<Count> lengths = from_all(comm, transfer.bytes);
  Relay relay(file, transfer);
  for (int owner = 0; owner < comm.size(); ++owner) {
    if (comm.rank() == 0 || comm.rank() == owner) relay.move(owner, lengths[owner]);
  }
  return relay.finish();
}

}  // namespace tern::io
