// Copies, and words that a stream writes or waits for.

#include <atomic>
#include <cstring>

#include "gpu/driver/driver.hpp"

namespace cuda {

namespace {

constexpr std::size_t kMaxPitch = INT32_MAX;
constexpr std::size_t kStagedAtOnce = 64 << 10;

struct Box {
  std::size_t width, height, depth;
};

struct Layout {
  char* start;
  std::size_t row;
  std::size_t plane;

  std::size_t span(const Box& box) const {
    return (box.depth - 1) * plane + (box.height - 1) * row + box.width;
  }
};

void move(const Layout& to, const Layout& from, const Box& box) {
  for (std::size_t z = 0; z < box.depth; ++z) {
    for (std::size_t y = 0; y < box.height; ++y) {
      char* target = to.start + z * to.plane + y * to.row;
      const char* source = from.start + z * from.plane + y * from.row;
      if (target == source) continue;
      if (target < source + box.width && source < target + box.width) fault("a copy overlaps");
      std::memcpy(target, source, box.width);
    }
  }
}

// A copy to pageable memory, or between host buffers, is over when the call returns. One from
// pageable memory has read its source by then, and if long, has first waited for its stream.
void copy_box(const Layout& to, Layout from, const Box& box, Stream stream) {
  stream = admit(stream);
  const std::size_t bytes = box.width * box.height * box.depth;
  if (bytes == 0) return;
  const Range target = range_at(to.start, to.span(box));
  Range source = range_at(from.start, from.span(box));
  const bool synchronous = !target.allocation || (!target.on_device() && !source.on_device());
  std::shared_ptr<char[]> staged;
  if (!synchronous && !source.allocation) {
    if (bytes > kStagedAtOnce) finish(stream);
    staged.reset(new char[bytes]);
    const Layout packed{staged.get(), box.width, box.width * box.height};
    move(packed, from, box);
    from = packed;
    source.address = packed.start;
  }
  submit(stream, [to, from, box, target, source, staged] {
    move({target.bytes(), to.row, to.plane}, {source.bytes(), from.row, from.plane}, box);
    return true;
  });
  if (synchronous) finish(stream);
}

Layout layout_of(const Copy3D::Side& side, const Box& box) {
  require(side.type == kUnifiedMemory, kInvalidValue, "the stand-in has only unified copies");
  require(side.level == 0 && side.reserved == nullptr, kInvalidValue, "a reserved field is set");
  require(side.pitch >= side.x + box.width, kInvalidValue, "the pitch is less than the width");
  require(side.pitch <= kMaxPitch, kInvalidValue, "the pitch is above the device's limit");
  require(side.height >= side.y + box.height || (side.height == 0 && box.depth == 1), kInvalidValue,
          "a plane is lower than the copy");
  const std::size_t offset = (side.z * side.height + side.y) * side.pitch + side.x;
  return {static_cast<char*>(side.address) + offset, side.pitch, side.pitch * side.height};
}

Layout layout_of(const Copy2D::Side& side, const Box& box) {
  return layout_of(Copy3D::Side{.x = side.x,
                                .y = side.y,
                                .type = side.type,
                                .address = side.address,
                                .pitch = side.pitch},
                   box);
}

template <class Word>
Range word_at(void* address, unsigned flags) {
  Range word = range_at(address, sizeof(Word));
  require(flags == 0, kInvalidValue, "the stand-in has only the default flags");
  require(word.allocation && word.allocation->kind != Kind::kManaged, kInvalidValue,
          "the word must be in device or pinned memory");
  require(word.allocation->kind != Kind::kPool, kInvalidValue, "the word is in a pool");
  require(reinterpret_cast<std::uintptr_t>(address) % sizeof(Word) == 0, kInvalidValue,
          "the word is misaligned");
  return word;
}

template <class Word>
void write_value(Stream stream, void* address, Word value, unsigned flags) {
  stream = admit(stream);
  submit(stream, [value, word = word_at<Word>(address, flags)] {
    // Pairs with the load of the thread that polls the word.
    std::atomic_ref(*reinterpret_cast<Word*>(word.bytes())).store(value, std::memory_order_release);
    return true;
  });
}

}  // namespace

Result cuMemcpyAsync(void* to, const void* from, std::size_t bytes, Stream stream) {
  return enter(__func__, [&] {
    copy_box({static_cast<char*>(to), 0, 0}, {static_cast<char*>(const_cast<void*>(from)), 0, 0},
             {bytes, 1, 1}, stream);
  });
}

Result cuMemcpy2DAsync_v2(const Copy2D* copy, Stream stream) {
  return enter(__func__, [&] {
    const Box box{copy->width, copy->height, 1};
    copy_box(layout_of(copy->to, box), layout_of(copy->from, box), box, stream);
  });
}

Result cuMemcpy3DAsync_v2(const Copy3D* copy, Stream stream) {
  return enter(__func__, [&] {
    const Box box{copy->width, copy->height, copy->depth};
    copy_box(layout_of(copy->to, box), layout_of(copy->from, box), box, stream);
  });
}

Result cuStreamWriteValue32_v2(Stream stream, void* word, std::uint32_t value, unsigned flags) {
  return enter(__func__, [&] { write_value(stream, word, value, flags); });
}

Result cuStreamWriteValue64_v2(Stream stream, void* word, std::uint64_t value, unsigned flags) {
  return enter(__func__, [&] { write_value(stream, word, value, flags); });
}

Result cuStreamWaitValue32_v2(Stream stream, void* word, std::uint32_t value, unsigned flags) {
  return enter(__func__, [&] {
    stream = admit(stream);
    submit(stream, [value, awaited = word_at<std::uint32_t>(word, flags)] {
      // Pairs with the store of the thread that lets the stream go on.
      const std::uint32_t seen = std::atomic_ref(*reinterpret_cast<std::uint32_t*>(awaited.bytes()))
                                     .load(std::memory_order_acquire);
      return static_cast<std::int32_t>(seen - value) >= 0;
    });
  });
}

}  // namespace cuda
