#include "datatype/cursor.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <type_traits>

#include "datatype/copy_loops.hpp"
#include "datatype/gpu_buffer.hpp"
#include "datatype/staging.hpp"
#include "datatype/walk.hpp"

namespace tern {
namespace {

// Copies with the CPU. B is const when unpacking.
template <class B>
class HostMover {
 public:
  using Byte = B;
  static constexpr Count kBatchUnits = 64;  // which stay in the first-level cache

  static bool goes_across(const Body& body, Aint stride, Count count) {
    if (body.is_table())
      return count >= kFewestUnitsAcross && std::ssize(body.offsets) <= kMostRunsAcross;
    const Layout& inner = body.parts.front();
    if (body.parts.size() > 1 || inner.body) return false;
    if (count < kFewestUnitsAcross) return stride == inner.unit;  // for columns()
    // The second case is a matrix taken by columns: across them, each cache line is visited once.
    return inner.count <= kMostRunsAcross || std::abs(stride) < std::abs(inner.stride);
  }

  [[gnu::always_inline]] static void run(Aint address, Count length, Byte* packed) {
    if constexpr (kPacking) {
      copy_bytes(packed, byte_at(address), length);
    } else {
      copy_bytes(byte_at(address), packed, length);
    }
  }

  static void strided(Aint address, Aint stride, Count length, Count count, Byte* packed,
                      Count packed_stride) {
    if constexpr (kPacking) {
      copy_strided(packed, packed_stride, byte_at(address), stride, length, count);
    } else {
      copy_strided(byte_at(address), stride, packed, packed_stride, length, count);
    }
  }

  // `count` columns of a matrix, which lie side by side and are packed one after another.
  static void columns(Aint address, Aint row_stride, Count length, Count rows, Count count,
                      Byte* packed) {
    if constexpr (kPacking) {
      copy_transposed(packed, rows * length, byte_at(address), row_stride, length, rows, count);
    } else {
      copy_transposed(byte_at(address), row_stride, packed, rows * length, length, count, rows);
    }
  }

  static void indexed(Aint origin, const Aint* offsets, Count length, Count count, Byte* packed) {
    if constexpr (kPacking) {
      pack_indexed(packed, origin, offsets, length, count);
    } else {
      unpack_indexed(packed, origin, offsets, length, count);
    }
  }

 private:
  static constexpr bool kPacking = !std::is_const_v<Byte>;
  static constexpr Count kMostRunsAcross = 16;
  static constexpr Count kFewestUnitsAcross = 8;
};

// Packs or unpacks the first `length` bytes.
template <class Byte>
void move_prefix(const Buffer& buffer, Byte* packed, std::size_t length) {
  const auto walk = [&](const Layout& layout) {
    Walk<HostMover<Byte>>().range(layout, reinterpret_cast<Aint>(buffer.base), 0,
                                  static_cast<Count>(length), packed);
  };
  const Datatype& type = *buffer.type;
  buffer.count == 1 ? walk(type.layout) : walk(type.layout.repeated(buffer.count, type.extent));
}

[[gnu::noinline]] void copy_through_staging(const Buffer& from, const Buffer& to,
                                            std::size_t length) {
  Cursor reader = Cursor::on_host(from);
  Cursor writer = Cursor::on_host(to);
  std::array<std::byte, 8192> staging;
  for (std::size_t done = 0; done < length; done += staging.size()) {
    const std::size_t piece = std::min(staging.size(), length - done);
    reader.pack(staging.data(), piece);
    writer.unpack(staging.data(), piece);
  }
}

void copy_on_host(const Buffer& from, const Buffer& to, std::size_t length) {
  if (from.contiguous() && to.contiguous()) {
    copy_overlapping(to.first_byte(), from.first_byte(), length);
  } else if (to.contiguous()) {
    move_prefix(from, to.first_byte(), length);
  } else if (from.contiguous()) {
    move_prefix<const std::byte>(to, from.first_byte(), length);
  } else {
    copy_through_staging(from, to, length);
  }
}

}  // namespace

Cursor::Cursor(const Buffer& buffer) : Cursor(buffer, on_gpu(buffer)) {}

Cursor::Cursor(const Buffer& buffer, bool lies_on_gpu)
    : type_(buffer.type),
      layout_(type_->layout.repeated(buffer.count, type_->extent)),
      base_(reinterpret_cast<Aint>(buffer.base)),
      count_on_gpu_(lies_on_gpu ? buffer.count : 0) {}

[[gnu::noinline]] void Cursor::pack_from_gpu(std::byte* to, std::size_t length) const {
  Staging({byte_at(base_), count_on_gpu_, *type_}, position_, length).pack(to, length);
}

[[gnu::noinline]] void Cursor::unpack_to_gpu(const std::byte* from, std::size_t length) const {
  Staging staging({byte_at(base_), count_on_gpu_, *type_}, position_, length);
  staging.unpack(from, length);
  staging.flush();
}

void Cursor::pack(std::byte* to, std::size_t length) {
  if (length == 0) return;
  if (is_on_gpu()) {
    pack_from_gpu(to, length);
  } else {
    Walk<HostMover<std::byte>>().range(layout_, base_, position_, static_cast<Count>(length), to);
  }
  position_ += static_cast<Count>(length);
}

void Cursor::unpack(const std::byte* from, std::size_t length) {
  if (length == 0) return;
  if (is_on_gpu()) {
    unpack_to_gpu(from, length);
  } else {
    Walk<HostMover<const std::byte>>().range(layout_, base_, position_, static_cast<Count>(length),
                                             from);
  }
  position_ += static_cast<Count>(length);
}

void copy_between(const Buffer& from, const gpu::Allocation& source, const Buffer& to,
                  const gpu::Allocation& target, std::size_t length) {
  if (length == 0) return;
  const bool from_gpu = is_on_gpu(source.residence);
  const bool to_gpu = is_on_gpu(target.residence);
  if (!from_gpu && !to_gpu) return copy_on_host(from, to, length);
  gpu::Gpu& gpu = gpu::Gpu::of(to_gpu ? target : source);
  const auto is_packed_for_gpu = [&](const Buffer& buffer, gpu::Residence residence) {
    return buffer.contiguous() && (is_on_gpu(residence) || (residence == gpu::Residence::pinned &&
                                                            length > Staging::kShortestChunk));
  };
  if (from_gpu && is_packed_for_gpu(to, target.residence)) {
    return gpu.wait(gpu.submit([&] { GpuCursor(from, gpu).pack(to.first_byte(), length); }));
  }
  if (to_gpu && is_packed_for_gpu(from, source.residence)) {
    return gpu.wait(gpu.submit([&] { GpuCursor(to, gpu).unpack(from.first_byte(), length); }));
  }
  if (!to_gpu && to.contiguous())
    return Staging(from, source, 0, length).pack(to.first_byte(), length);
  if (!from_gpu && from.contiguous()) {
    Staging staging(to, target, 0, length);
    staging.unpack(from.first_byte(), length);
    return staging.flush();
  }

  // Neither is the other's packed form.
  constexpr std::size_t kLongestPiece = 16 * Staging::kLongestChunk;
  const gpu::Block block =
      (from_gpu && to_gpu ? gpu.scratch : gpu.pinned).take(std::min(length, kLongestPiece));
  for (std::size_t done = 0; done < length; done += kLongestPiece) {
    const std::size_t piece = std::min(kLongestPiece, length - done);
    const auto move = [&](const Buffer& buffer, bool by_gpu, auto copy) {
      if (!by_gpu) {
        Cursor cursor = Cursor::on_host(buffer);
        cursor.seek(done);
        return copy(cursor);
      }
      GpuCursor cursor(buffer, gpu);
      cursor.position = done;
      gpu.wait(gpu.submit([&] { copy(cursor); }));
    };
    move(from, from_gpu, [&](auto& cursor) { cursor.pack(block.data(), piece); });
    move(to, to_gpu, [&](auto& cursor) { cursor.unpack(block.data(), piece); });
  }
}

void copy_with_gpu(const Buffer& from, const Buffer& to, std::size_t length) {
  copy_between(from, allocation_of(from), to, allocation_of(to), length);
}

void copy_buffer(const Buffer& from, const Buffer& to, std::size_t length) {
  if (length == 0) return;
  if (gpu::may_be_in_use()) [[unlikely]] {
    return copy_with_gpu(from, to, length);
  }
  copy_on_host(from, to, length);
}

}  // namespace tern
