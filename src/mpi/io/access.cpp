#include "mpi/io/access.hpp"

#include <algorithm>

#include "mpi/io/arbiter.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::io {
namespace {

// It stays in the second-level cache between the system's copy and ours.
constexpr Count kWindow = 256 << 10;
// A run this long pays for a system call of its own.
constexpr Count kLongRun = 8 << 10;

}  // namespace

Access::Access(Storage& storage, const View& view, const Transfer& transfer)
    : storage(storage),
      walk(view, transfer.position, transfer.bytes),
      stream(transfer.buffer, view.representation, transfer.direction),
      view_(&view),
      direction_(transfer.direction),
      position_(transfer.position),
      bytes_(transfer.bytes) {}

Footprint Access::footprint() const noexcept {
  Footprint footprint = view_->footprint(position_, bytes_);
  footprint.direction = direction_;
  return footprint;
}

void Access::run() {
  if (walk.finished()) return;
  const auto all_steps = [this] {
    while (!walk.finished()) step(kDataLimit);
  };
  if (!storage.atomic && !storage.is_pipe()) return all_steps();
  if (storage.arbiter == nullptr) {
    const Storage::Exclusion exclusion(storage, footprint().range, direction_);
    return all_steps();
  }
  storage.arbiter->in_turn([&] {
    storage.refresh();
    all_steps();
    storage.publish();
  });
}

void Access::step(Count most) {
  Span span = walk.peek();
  const Offset start = span.offset;
  if (span.length >= kLongRun || !view_->has_holes()) {
    return move_run({start, start + std::min(span.length, stream.is_direct() ? most : kWindow)});
  }
  const Count widest_gap = !writes() || storage.may_patch() ? kWidestGap : 0;
  Offset end = start;
  Count bytes = 0;
  pieces_.clear();
  for (span = walk.peek(start + kWindow);
       span.count != 0 && span.offset >= end && span.offset - end <= widest_gap;
       span = walk.peek(start + kWindow)) {
    if (span.stride - span.length > widest_gap) span.count = 1;
    append(pieces_, span, start);
    walk.advance(span.bytes());
    bytes += span.bytes();
    end = span.end();
  }
  if (bytes != end - start) return move_window({start, end}, bytes);
  walk.advance(-bytes);
  move_run({start, end});
}

void Access::move_run(Range range) {
  walk.advance(range.length());
  if (writes()) return storage.write(range, stream.produce(range.length()));
  const Count got = storage.read(range, stream.room(range.length()));
  stream.consume(got);
  if (got < range.length()) walk.stop();
}

void Access::move_window(Range range, Count bytes) {
  std::byte* const window = window_.at_least(range.length());
  if (writes()) {
    const std::byte* const data = stream.produce(bytes);
    return storage.patch(range, window, [&] { scatter(pieces_, data, window); });
  }
  const Count valid = storage.read(range, window);
  const Count got = gather(pieces_, window, valid, stream.room(bytes));
  stream.consume(got);
  if (got < bytes) walk.stop();
}

Result Access::result(int error) const noexcept {
  if (error != MPI_SUCCESS) return {{.error = error}};
  return {{.bytes = static_cast<std::size_t>(stream.memory_bytes())}, stream.file_bytes()};
}

Result run_alone(Access& access) noexcept {
  return access.result(error_of([&] {
    const ch3::Unlocked unlocked;
    access.run();
  }));
}

Result run_alone(Storage& storage, const View& view, const Transfer& transfer) {
  Access access(storage, view, transfer);
  return run_alone(access);
}

}  // namespace tern::io
