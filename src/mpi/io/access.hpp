// One process's read or write, and the way to carry it out alone. Short runs that lie close
// together share a system call, through a window of bounded size.
#pragma once

#include "mpi/io/pieces.hpp"
#include "mpi/io/stream.hpp"
#include "mpi/io/view.hpp"
#include "mpid/ch3/core/request.hpp"

namespace tern::io {

// The arguments of an access, checked. `position` and `bytes` count the file's bytes in the view.
struct Transfer {
  Direction direction;
  Buffer buffer;
  Count position = 0;
  Count bytes = 0;
  bool follows_data = false;  // the individual pointer has passed it, and is to end where data does
};

struct Result {
  ch3::Status status;  // counts the buffer's bytes
  Count file_bytes = 0;
};

// Making and destroying one needs the library lock; the rest does not.
class Access {
 public:
  Access(Storage& storage, const View& view, const Transfer& transfer);

  [[nodiscard]] bool writes() const noexcept { return direction_ == Direction::write; }
  [[nodiscard]] Footprint footprint() const noexcept;
  // Whether run() takes the library lock, as it does before it calls any code of the user's.
  [[nodiscard]] bool needs_library() const noexcept {
    return stream.needs_library() || storage.takes_turns();
  }

  // Does the whole of it, in one piece as others see it in atomic mode or on a pipe.
  void run();
  // Does the next part, of at most `most` bytes or one window.
  void step(Count most);
  // What it did, once it has ended; nothing counts if it failed.
  [[nodiscard]] Result result(int error) const noexcept;

  Storage& storage;
  Walk walk;
  Stream stream;

 private:
  void move_run(Range range);
  void move_window(Range range, Count bytes);

  Ref<const View> view_;
  Direction direction_;
  Count position_;
  Count bytes_;
  std::vector<Piece> pieces_;
  Scratch window_;
};

// Each gives up the library lock meanwhile.
Result run_alone(Access& access) noexcept;
Result run_alone(Storage& storage, const View& view, const Transfer& transfer);

}  // namespace tern::io
