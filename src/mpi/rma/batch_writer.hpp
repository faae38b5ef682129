// Turns an access into commands (wire.hpp), a piece at a time, and hands over what they fetch.
#pragma once

#include <optional>

#include "datatype/cursor.hpp"
#include "mpi/rma/wire.hpp"

namespace tern::rma {

// The bytes of a command for those stripes, without its input.
std::size_t command_size(Stripes stripes) noexcept;
// Gives the place of its input.
std::byte* write_command(std::byte* to, const Method& method, Stripes stripes) noexcept;

// The same two for one run of at most kPieceBytes, with its input, which is in host memory.
inline std::size_t run_command_size(const Action& action, Count bytes) noexcept {
  return sizeof(Command) + padded(action.input_for(bytes));
}
void write_run_command(std::byte* to, const Action& action, Aint offset, Count bytes,
                       const void* input) noexcept;

// Where one command's output belongs in the user's buffer.
struct Delivery {
  static Delivery of_run(void* output, Count bytes) noexcept {
    return {Buffer::of_bytes(output, bytes), nullptr, 0, bytes};
  }
  // Only a GPU's failure is thrown.
  void make(const std::byte* output) const;

  Buffer to;
  Ref<const Datatype> type;
  Count position;
  Count bytes;
};

class BatchWriter {
 public:
  // For what is not yet done of it. If it `streams`, input that is one run is written past the
  // caches.
  explicit BatchWriter(Access& access, bool streams = false);

  // Goes on to a piece of at most `most` bytes. False if all is done.
  bool next(Count most = kPieceBytes);

  // These describe the piece.
  [[nodiscard]] Stripes stripes() const noexcept { return stripes_; }
  [[nodiscard]] Count bytes() const noexcept { return bytes_; }
  [[nodiscard]] bool is_last() const noexcept { return access_.done + bytes_ == access_.bytes; }
  [[nodiscard]] std::size_t size() const noexcept {
    return command_size(stripes_) + padded(access_.action.input_for(bytes_));
  }
  [[nodiscard]] Delivery delivery() const noexcept {
    return {access_.output, access_.output.type, access_.done, bytes_};
  }

  // Writes its command and input, which take size() bytes. Only a GPU's failure is thrown.
  void write(std::byte* to, int flags = 0);

 private:
  Access& access_;
  std::optional<StripeWalk> walk_;  // unless the target's bytes are one run
  std::optional<Cursor> input_;     // unless the input is one run, or there is none
  Stripe run_;
  Stripes stripes_;
  Count bytes_ = 0;
  bool streams_;
};

}  // namespace tern::rma
