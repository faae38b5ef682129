#include "mpi/rma/batch_writer.hpp"

#include "datatype/gpu_buffer.hpp"
#include "util/cpu.hpp"

namespace tern::rma {
namespace {

bool is_short_run(Stripes stripes) noexcept {
  return stripes.size() == 1 && stripes[0].count == 1 && stripes[0].length <= kPieceBytes;
}

// Before the command is written.
void clear_padding(std::byte* command, std::size_t size) noexcept {
  std::memset(command + size - padded(1), 0, padded(1));
}

// The lines at its ends are shared with other commands, and are written as usual.
void stream_whole_lines(std::byte* to, const std::byte* from, std::size_t length) noexcept {
  const std::size_t head = std::min(-reinterpret_cast<std::uintptr_t>(to) % kLine, length);
  const std::size_t end = length - (length - head) % kLine;
  copy_streaming(to + head, from + head, end - head);
  copy_bytes(to, from, head);
  copy_bytes(to + end, from + end, length - end);
  finish_streaming();
}

}  // namespace

std::size_t command_size(Stripes stripes) noexcept {
  return sizeof(Command) + (is_short_run(stripes) ? 0 : stripes.size_bytes());
}

std::byte* write_command(std::byte* to, const Method& method, Stripes stripes) noexcept {
  if (is_short_run(stripes)) {
    new (to) Command{method, static_cast<std::uint16_t>(stripes[0].length), stripes[0].offset};
  } else {
    new (to) Command{method, 0, std::ssize(stripes)};
    std::memcpy(to + sizeof(Command), stripes.data(), stripes.size_bytes());
  }
  return to + command_size(stripes);
}

void write_run_command(std::byte* to, const Action& action, Aint offset, Count bytes,
                       const void* input) noexcept {
  const Stripe run{offset, bytes, 1, 0};
  clear_padding(to, run_command_size(action, bytes));
  copy_bytes(write_command(to, Method::of(action), {&run, 1}), static_cast<const std::byte*>(input),
             action.input_for(bytes));
}

void Delivery::make(const std::byte* output) const {
  if (is_surely_host_run(to)) return copy_bytes(to.first_byte() + position, output, bytes);
  Cursor cursor(to);
  cursor.seek(position);
  cursor.unpack(output, bytes);
}

BatchWriter::BatchWriter(Access& access, bool streams) : access_(access), streams_(streams) {
  if (!access.type->contiguous) {
    access.resume(walk_.emplace(*access.type, access.count, access.offset));
  }
  if (access.action.input_for(1) != 0 && !is_surely_host_run(access.input)) {
    input_.emplace(access.input).seek(access.done);
  }
}

bool BatchWriter::next(Count most) {
  access_.done += bytes_;
  if (access_.done == access_.bytes) return false;
  bytes_ = access_.next_piece(most);
  if (walk_) {
    bytes_ = walk_->next(bytes_, access_.action.element);
    stripes_ = walk_->piece();
  } else {
    run_ = {access_.offset + access_.type->true_lower_bound + access_.done, bytes_, 1, 0};
    stripes_ = {&run_, 1};
  }
  return true;
}

void BatchWriter::write(std::byte* to, int flags) {
  const std::size_t length = access_.action.input_for(bytes_);
  clear_padding(to, size());
  to = write_command(to, Method::of(access_.action, flags), stripes_);
  if (input_) return input_->pack(to, length);
  if (length == 0) return;
  const std::byte* const from = access_.input.first_byte() + access_.done;
  streams_ ? stream_whole_lines(to, from, length) : copy_bytes(to, from, length);
}

}  // namespace tern::rma
