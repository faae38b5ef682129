#include "datatype/gpu_cursor.hpp"

#include <limits>
#include <optional>

#include "datatype/copy_loops.hpp"
#include "datatype/walk.hpp"
#include "gpu/watch.hpp"

namespace tern {
namespace {

using gpu::Box;

// A call of the driver costs microseconds, so evenly spaced copies of one shape become one box.
class BoxMover {
 public:
  BoxMover(gpu::Context& context, gpu::Stream stream, bool packing) noexcept
      : context_(context), stream_(stream), packing_(packing) {}

  void flush() {
    if (!open_) return;
    Box box = *std::exchange(open_, std::nullopt);
    if (box.rows == 1) {
      std::swap(box.rows, box.slices);
      for (Box::Side* side : {&box.to, &box.from}) side->row_pitch = side->slice_pitch;
    }
    // The driver takes a box that starts in host memory to lie there whole.
    const bool may_cross = box.rows > 1 && !gpu::holds((packing_ ? box.from : box.to).start);
    may_cross ? copy_runs(box) : context_.copy(stream_, box);
  }

 protected:
  using Byte = std::byte;
  static constexpr Count kBatchUnits = std::numeric_limits<int>::max();

  static bool goes_across(const Body& body, Aint /*stride*/, Count count) noexcept {
    return body.is_table() && std::ssize(body.offsets) < count;
  }

  void run(Aint address, Count length, Byte* packed) { strided(address, 0, length, 1, packed, 0); }

  void indexed(Aint origin, const Aint* offsets, Count length, Count count, Byte* packed) {
    for (Count i = 0; i < count; ++i) run(origin + offsets[i], length, packed + i * length);
  }

  void strided(Aint address, Aint stride, Count length, Count count, Byte* packed,
               Count packed_stride) {
    if (length == 0) return;
    Box box{{packed, packed_stride},
            {byte_at(address), stride},
            std::size_t(length),
            std::size_t(count)};
    if (!packing_) std::swap(box.to, box.from);
    if (open_ && extend(*open_, box)) return;
    flush();
    open_ = box;
  }

 private:
  void copy_runs(const Box& box) {
    box.for_each_part(
        [&](const Box& part) { part.rows > 1 ? copy_runs(part) : context_.copy(stream_, part); });
  }

  static bool extend(Box& box, const Box& next) noexcept {
    if (next.width != box.width || next.rows != box.rows) return false;
    if (box.slices == 1) {
      box.to.slice_pitch = next.to.start - box.to.start;
      box.from.slice_pitch = next.from.start - box.from.start;
    }
    const auto follows = [&](const Box::Side& side, const Box::Side& later) {
      return later.row_pitch == side.row_pitch &&
             later.start - side.start == side.slice_pitch * std::ptrdiff_t(box.slices);
    };
    if (!follows(box.to, next.to) || !follows(box.from, next.from)) return false;
    ++box.slices;
    return true;
  }

  gpu::Context& context_;
  gpu::Stream stream_;
  bool packing_;
  std::optional<Box> open_;
};

}  // namespace

GpuCursor::GpuCursor(const Buffer& buffer, gpu::Gpu& gpu, gpu::Stream stream)
    : gpu(gpu),
      stream_(stream),
      type_(buffer.type),
      layout_(type_->layout.repeated(buffer.count, type_->extent)),
      base_(reinterpret_cast<Aint>(buffer.base)) {}

void GpuCursor::copy(std::byte* packed, std::size_t length, bool packing) {
  if (length == 0) return;
  Walk<BoxMover> walk(*gpu.context, stream_, packing);
  walk.range(layout_, base_, static_cast<Count>(position), static_cast<Count>(length), packed);
  walk.flush();
  position += length;
}

}  // namespace tern
