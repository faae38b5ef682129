#include "mpi/io/view.hpp"

#include <algorithm>

#include "mpi/io/fold.hpp"

namespace tern::io {
namespace {

// How the runs of a layout that is not empty lie.
struct Shape {
  static Shape of_run(Aint offset, Count length) noexcept {
    return {offset, offset, offset + length, 1, static_cast<std::uint64_t>(offset | length)};
  }

  [[nodiscard]] Shape moved(Aint by) const noexcept {
    return {first + by, last + by, end + by, runs, edges | by, descends, overlaps};
  }

  [[nodiscard]] Shape followed_by(const Shape& next) const noexcept {
    return {first,
            next.last,
            std::max(end, next.end),
            runs + next.runs - (next.first == end ? 1 : 0),
            edges | next.edges,
            descends || next.descends || next.first < last,
            overlaps || next.overlaps || next.first < end};
  }

  [[nodiscard]] Shape repeated(Count count, Aint stride) const noexcept {
    if (count == 1) return *this;
    Shape whole = followed_by(moved(stride));
    whole.last = last + (count - 1) * stride;
    whole.end = std::max(end, end + (count - 1) * stride);
    whole.runs = runs * count;
    return whole;
  }

  Aint first;  // where the first run starts
  Aint last;   // and the last
  Aint end;
  Count runs;
  std::uint64_t edges;
  bool descends = false;
  bool overlaps = false;
};

Shape place(const Layout& layout, const Shape& unit) noexcept {
  return unit.moved(layout.offset).repeated(layout.count, layout.stride);
}

Shape shape_of(const Layout& layout) {
  if (!layout.body) return place(layout, Shape::of_run(0, layout.unit));
  const auto children = [](const Body& body, const auto& visit) {
    for (const Layout& part : body.parts) {
      if (part.body) visit(*part.body);
    }
  };
  const auto make = [](const Body& body, const auto& shapes) {
    const auto entry = [&](Count index) {
      if (body.is_table()) return Shape::of_run(body.offsets[index], body.length_of(index));
      const Layout& part = body.parts[index];
      return place(part, part.body ? shapes.at(part.body.get()) : Shape::of_run(0, part.unit));
    };
    const Count entries = body.is_table() ? std::ssize(body.offsets) : std::ssize(body.parts);
    Shape shape = entry(0);
    for (Count index = 1; index < entries; ++index) shape = shape.followed_by(entry(index));
    return shape;
  };
  return place(layout, fold<Shape>(*layout.body, children, make));
}

Shape checked_shape(const Datatype& type, const char* argument, bool writable) {
  const Shape shape = shape_of(type.layout);
  if (type.true_lower_bound < 0) {
    fail(MPI_ERR_IO, "{} has a negative displacement, which a view does not allow", argument);
  }
  if (shape.descends) {
    fail(MPI_ERR_IO, "the displacements of {} decrease; sort them, and reorder the data in memory",
         argument);
  }
  if (shape.overlaps && writable) {
    fail(MPI_ERR_IO, "{} overlaps itself, which only MPI_MODE_RDONLY allows", argument);
  }
  return shape;
}

}  // namespace

View::View(Offset displacement, Datatype& etype, Datatype& filetype, Representation& representation,
           bool writable)
    : displacement(displacement),
      etype(&etype),
      filetype(&filetype),
      representation(representation) {
  const Ref<Datatype> element = representation.in_file(etype);
  const Ref<Datatype> tile = representation.in_file(filetype);
  if (element->size != 0) {
    checked_shape(*element, "etype", writable);
    etype_size_ = element->size;
  }
  if (tile->size == 0) return;
  if (element->size == 0 || tile->size % element->size != 0) {
    fail(MPI_ERR_TYPE, "filetype has {} bytes, which is no whole number of etypes of {} bytes",
         tile->size, element->size);
  }
  const Shape shape = checked_shape(*tile, "filetype", writable);
  if (shape.end > kDataLimit - displacement) {
    fail(MPI_ERR_ARG, "disp and filetype reach beyond byte 2^62 of the file");
  }
  // Only the first tile is usable where the later ones would go backwards.
  const Count room = kDataLimit - displacement - shape.end;
  const Count tiles = tile->extent < 0 ? 1 : 1 + room / std::max(tile->extent, tile->size);
  tiles_ = tile->layout.repeated(tiles, tile->extent);
  tile_size_ = tile->size;
  mean_run_ = tiles_.is_run() ? kDataLimit : tile->size / shape.runs;
  edges_ = tiles_.is_run() ? 0 : shape.edges | displacement | tile->extent;
  tile_overlaps_itself_ = shape.overlaps;
  tiles_overlap_ = tile->extent < tile->true_extent;
}

Count View::position_of(Offset offset, Count bytes) const {
  if (offset < 0) fail(MPI_ERR_ARG, "offset is {}, but must not be negative", offset);
  if (bytes == 0) return 0;
  if (is_empty()) fail(MPI_ERR_IO, "the view's filetype is empty, so it has no room for data");
  if (bytes > tiles_.size() || offset > (tiles_.size() - bytes) / etype_size_) {
    fail(MPI_ERR_ARG, "{} bytes at offset {} lie beyond the end of the view", bytes, offset);
  }
  return offset * etype_size_;
}

Offset View::byte_offset(Offset offset) const {
  return is_empty() && offset >= 0 ? displacement : span_at(position_of(offset, 1)).offset;
}

Offset View::first_etype_from(Offset byte) const noexcept {
  Offset low = 0;
  for (Offset high = tiles_.size() / etype_size_; low < high;) {
    const Offset middle = low + (high - low) / 2;
    if (span_at(middle * etype_size_).offset < byte) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Span View::span_at(Count position) const noexcept {
  Offset origin = displacement;
  for (const Layout* layout = &tiles_;;) {
    const Count unit = position < layout->unit ? 0 : position / layout->unit;
    position -= unit * layout->unit;
    origin += layout->offset + unit * layout->stride;
    if (!layout->body) {
      const bool regular = position == 0 && layout->stride >= layout->unit;
      return {origin + position, layout->unit - position, regular ? layout->count - unit : 1,
              layout->stride};
    }
    const Body& body = *layout->body;
    const Count index = body.index_at(position);
    position -= body.start_of(index);
    if (body.is_table()) {
      return {origin + body.offsets[index] + position, body.length_of(index) - position, 1, 0};
    }
    layout = &body.parts[index];
  }
}

Footprint View::footprint(Count position, Count bytes) const noexcept {
  if (bytes == 0) return {};
  const Count last = position + bytes - 1;
  const bool orderly =
      !tile_overlaps_itself_ && (!tiles_overlap_ || position / tile_size_ == last / tile_size_);
  const Range range = orderly ? Range{span_at(position).offset, span_at(last).offset + 1}
                              : Range{displacement, kDataLimit};
  return {range, bytes, 1 + (bytes - 1) / mean_run_, edges_ | range.begin | range.end,
          orderly ? 1 : 0};
}

Span Walk::peek(Offset limit) const noexcept {
  if (finished()) return {};
  Span span = view_.span_at(position_);
  const Count room = std::min(end_ - position_, limit - span.offset);
  if (room <= 0) return {};
  if (span.count == 1 || span.length >= room)
    return {span.offset, std::min(span.length, room), 1, 0};
  span.count = std::min({span.count, (end_ - position_) / span.length,
                         (limit - span.offset - span.length) / span.stride + 1});
  return span;
}

}  // namespace tern::io
