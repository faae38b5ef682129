#include "mpi/io/stream.hpp"

#include <algorithm>

#include "datatype/external32.hpp"
#include "datatype/gpu_buffer.hpp"
#include "datatype/host_image.hpp"
#include "datatype/signature.hpp"
#include "mpi/io/storage.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::io {
namespace {

std::optional<ch3::Locked> lock_for(const Cursor& cursor) noexcept {
  return cursor.is_on_gpu() ? std::optional<ch3::Locked>(std::in_place) : std::nullopt;
}

}  // namespace

// Converts whole scalars, and holds on to the part of one that a piece cuts.
class Converter {
 public:
  Converter(const Buffer& buffer, Representation& representation, Direction direction)
      : buffer_(buffer),
        representation_(representation),
        direction_(direction),
        cursor_(buffer),
        signature_(buffer) {
    if (representation.kind != Representation::Kind::user || !cursor_.is_on_gpu()) return;
    buffer_ = image_.emplace(buffer.count, *buffer.type).buffer();
    if (direction == Direction::write) copy_buffer(buffer, buffer_, buffer.bytes());
  }

  const std::byte* produce(Count length) {
    drop(std::exchange(given_, length));
    if (held_ < length) held_ += convert(held_, length - held_);
    return file_data_.data();
  }

  std::byte* room(Count length) { return reach(held_ + length) + held_; }

  void consume(Count length) {
    held_ += length;
    drop(convert(0, held_));
  }

  [[nodiscard]] Count memory_bytes() const noexcept { return memory_bytes_; }

 private:
  std::byte* reach(Count length) {
    if (length > std::ssize(file_data_)) file_data_.resize(length);
    return file_data_.data();
  }

  void drop(Count length) {
    std::copy(file_data_.begin() + length, file_data_.begin() + held_, file_data_.begin());
    held_ -= length;
  }

  // Converts the scalars that `length` bytes from `start` hold, and gives their bytes in the file.
  // One that those hold in part counts when writing, but not when reading.
  Count convert(Count start, Count length) {
    const ch3::Locked locked;
    const Count first = scalars_done_;
    const Count start_in_memory = memory_bytes_;
    const bool external32 = representation_.kind == Representation::Kind::external32;
    Count done = 0;
    runs_.clear();
    while (done < length) {
      if (pending_.count == 0) pending_ = signature_.next();
      const Datatype& type = *pending_.type;
      const Count size = representation_.scalar_size(type);
      const Count part = direction_ == Direction::write ? size - 1 : 0;
      const Count count = std::min(pending_.count, (length - done + part) / size);
      if (count == 0) break;
      if (external32) runs_.push_back({&type, count});
      pending_.count -= count;
      scalars_done_ += count;
      memory_bytes_ += count * type.size;
      done += count * size;
    }
    if (done == 0) return 0;
    std::byte* const file_data = reach(start + done) + start;
    if (external32) convert_external32(memory_bytes_ - start_in_memory, file_data);
    if (representation_.kind == Representation::Kind::user) {
      representation_.convert(direction_, buffer_, first, scalars_done_ - first, file_data);
      if (image_ && direction_ == Direction::read) deliver_image(start_in_memory);
    }
    return done;
  }

  void deliver_image(Count position) {
    const Count length = memory_bytes_ - position;
    Cursor image(buffer_);
    image.seek(position);
    image.pack(packed_.at_least(length), length);
    cursor_.unpack(packed_.data(), length);
  }

  // The cursor moves once for all the runs, since each of its moves may wait for a GPU.
  void convert_external32(Count length, std::byte* file_data) {
    std::byte* next = packed_.at_least(length);
    if (direction_ == Direction::write) cursor_.pack(next, length);
    for (const Signature::Scalars& run : runs_) {
      const Buffer packed(next, run.count, *run.type);
      if (direction_ == Direction::write) pack_external32(packed, file_data);
      if (direction_ == Direction::read) unpack_external32(file_data, packed);
      next += packed.bytes();
      file_data += run.count * run.type->external_size;
    }
    if (direction_ == Direction::read) cursor_.unpack(packed_.data(), length);
  }

  Buffer buffer_;
  Representation& representation_;
  Direction direction_;
  Cursor cursor_;
  std::optional<HostImage> image_;  // what the user's function gets in place of a GPU buffer
  Signature signature_;
  Signature::Scalars pending_;
  std::vector<Signature::Scalars> runs_;  // of the piece that is being converted
  Scratch packed_;
  std::vector<std::byte> file_data_;
  Count held_ = 0;   // bytes at the start of file_data_
  Count given_ = 0;  // those of them that the last piece took
  Count scalars_done_ = 0;
  Count memory_bytes_ = 0;
};

Stream::Stream(const Buffer& buffer, Representation& representation, Direction direction)
    : first_byte_(buffer.first_byte()) {
  if (!representation.is_verbatim(direction)) {
    converter_ = std::make_unique<Converter>(buffer, representation, direction);
  } else if (!buffer.contiguous() || on_gpu(buffer)) {
    cursor_.emplace(buffer);
  }
}

Stream::~Stream() = default;

const std::byte* Stream::produce(Count length) {
  const Count position = std::exchange(passed_, passed_ + length);
  if (converter_) return converter_->produce(length);
  if (!cursor_) return first_byte_ + position;
  const auto locked = lock_for(*cursor_);
  cursor_->pack(staging_.at_least(length), length);
  return staging_.data();
}

std::byte* Stream::room(Count length) {
  if (converter_) return converter_->room(length);
  return cursor_ ? staging_.at_least(length) : first_byte_ + passed_;
}

void Stream::consume(Count length) {
  passed_ += length;
  if (converter_) converter_->consume(length);
  if (!cursor_) return;
  const auto locked = lock_for(*cursor_);
  cursor_->unpack(staging_.data(), length);
}

Count Stream::memory_bytes() const noexcept {
  return converter_ ? converter_->memory_bytes() : passed_;
}

}  // namespace tern::io
