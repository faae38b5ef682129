// A file view: the map from a position in the data that a process sees to an offset in the file.
// It is the filetype's own layout, tiled, so its size never follows the number of elements.
// A view does not change; an access keeps the one that it began with.
#pragma once

#include <cstdint>

#include "datatype/datatype.hpp"
#include "mpi/io/representation.hpp"
#include "mpi/io/storage.hpp"

namespace tern::io {

// `count` runs of `length` bytes, `stride` apart, which ascend and do not overlap.
struct Span {
  [[nodiscard]] Count bytes() const noexcept { return count * length; }
  [[nodiscard]] Offset end() const noexcept { return offset + (count - 1) * stride + length; }

  Offset offset = 0;
  Count length = 0;
  Count count = 0;
  Count stride = 0;
};

// What one access touches. The processes of a collective call exchange it.
struct Footprint {
  Range range;
  Count bytes = 0;
  Count runs = 0;           // an estimate
  std::uint64_t edges = 0;  // has every bit that the offset of a run's start or end has
  Count orderly = 1;        // each run lies beyond the one before
  Direction direction = Direction::read;
};

class View : public Counted {
 public:
  // Throws unless the standard allows these types. Only a writer's may not overlap themselves.
  View(Offset displacement, Datatype& etype, Datatype& filetype, Representation& representation,
       bool writable);

  // The position of an offset in etypes. Throws unless `bytes` from there lie within the view.
  [[nodiscard]] Count position_of(Offset offset, Count bytes) const;
  [[nodiscard]] Offset byte_offset(Offset offset) const;
  // The offset of the first etype that starts at or after that byte of the file.
  [[nodiscard]] Offset first_etype_from(Offset byte) const noexcept;
  // As much as is regular from a position on.
  [[nodiscard]] Span span_at(Count position) const noexcept;
  [[nodiscard]] Footprint footprint(Count position, Count bytes) const noexcept;

  [[nodiscard]] bool is_empty() const noexcept { return tiles_.count == 0; }
  [[nodiscard]] bool has_holes() const noexcept { return !is_empty() && !tiles_.is_run(); }
  // In the file's representation.
  [[nodiscard]] Count etype_size() const noexcept { return etype_size_; }

  const Offset displacement;
  const Ref<Datatype> etype;
  const Ref<Datatype> filetype;
  Representation& representation;

 private:
  Layout tiles_;
  Count etype_size_ = 1;
  Count tile_size_ = 0;
  Count mean_run_ = 1;
  std::uint64_t edges_ = 0;
  bool tile_overlaps_itself_ = false;
  bool tiles_overlap_ = false;
};

// Goes through the part of a view that one access covers. It needs no lock.
class Walk {
 public:
  Walk(const View& view, Count position, Count bytes) noexcept
      : view_(view), position_(position), end_(position + bytes) {}

  [[nodiscard]] bool finished() const noexcept { return position_ == end_; }
  // What comes next, as far as it lies below `limit`. Its count is 0 if nothing does.
  [[nodiscard]] Span peek(Offset limit = kDataLimit) const noexcept;
  void advance(Count bytes) noexcept { position_ += bytes; }
  void stop() noexcept { position_ = end_; }

 private:
  const View& view_;
  Count position_;
  Count end_;
};

}  // namespace tern::io
