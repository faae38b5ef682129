// The messages in a window's communicator, and the commands that shared_batch.hpp holds too.
//
// An origin sends batches, and the target answers each, in order, once it is complete. A batch is a
// BatchHead and commands. A command is a Command, any stripes and its input. An answer is an
// AnswerHead and, for each command that fetches, a Result and the output. Inputs and outputs are
// padded to 8 bytes. Those of a bulk command go in a message of their own instead, straight between
// the user's buffer and the window.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>

#include "coll/core/tags.hpp"
#include "mpi/rma/action.hpp"

namespace tern::rma {

constexpr int kBatchTag = coll::private_tag(0);
constexpr int kAnswerTag = coll::private_tag(1);
constexpr int kBulkPutTag = coll::private_tag(2);
constexpr int kBulkGetTag = coll::private_tag(3);
constexpr int kPostTag = coll::private_tag(4);
constexpr int kCompleteTag = coll::private_tag(5);
constexpr int kBarrierTag = coll::private_tag(6);
constexpr int kNoticeTag = coll::private_tag(7);

// Of a batch or an answer.
constexpr std::size_t kLongestMessage = 68 << 10;
// Batches that an origin may have unanswered at one target.
constexpr std::size_t kMostBatches = 8;

enum class Result : std::uint64_t { done, out_of_range, malformed, gpu_failed, lock_lost };

struct BatchHead {
  LockType lock = LockType::none;    // to take first
  LockType unlock = LockType::none;  // to release last
  std::uint16_t unused = 0;
  std::uint32_t commands = 0;
};

// What a command does: an Action, and flags.
struct Method {
  enum Flag : std::uint8_t {
    kBulk = 1,        // a put or get of one run
    kHasRequest = 2,  // it ends the batch, and its status is for the user's request
  };
  static constexpr MPI_Op kFirstOp = MPI_MAX;

  static constexpr Method of(const Action& action, int flags = 0) noexcept {
    const auto byte = [](auto value) { return static_cast<std::uint8_t>(value); };
    const Scalar& scalar = action.scalar;
    return {action.verb,   byte(action.op - kFirstOp),
            byte(flags),   byte(action.element),
            scalar.family, scalar.format,
            scalar.index};
  }
  bool operator==(const Method& other) const noexcept {
    return std::memcmp(this, &other, sizeof other) == 0;
  }

  Verb verb;
  std::uint8_t op;  // from kFirstOp
  std::uint8_t flags : 2;
  std::uint8_t element : 6;  // its bytes
  // Of the Scalar, and not a handle: an unnamed pair has none that every process knows.
  Family family;
  Format format;
  Format index;
};

struct Command {
  Method method;
  std::uint16_t length;  // of its one run, or 0 if stripes follow
  Aint offset;           // of that run, or how many do
};

struct AnswerHead {
  Result status = Result::done;  // the first failure of a command with no request
  Result request_status = Result::done;
};

constexpr std::size_t padded(std::size_t bytes) noexcept { return (bytes + 7) / 8 * 8; }
// What a command that fetches that much adds to its answer.
constexpr std::size_t answer_size_for(std::size_t bytes) noexcept {
  return sizeof(Result) + padded(bytes);
}

static_assert(sizeof(BatchHead) == 8 && sizeof(Command) == 16 && sizeof(Stripe) == 32);
static_assert(sizeof(BatchHead) + sizeof(Command) +
                  (StripeWalk::kEnoughStripes + kLargestElement) * sizeof(Stripe) + kPieceBytes <=
              kLongestMessage);

// A message's bytes, which unlike a vector's are not cleared as it grows.
class Message {
 public:
  [[nodiscard]] std::byte* data() const noexcept { return bytes_.get(); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] Buffer buffer() const noexcept { return Buffer::of_bytes(data(), size_); }

  // Gives the place of the next bytes, which has room for that many.
  std::byte* reserve(std::size_t length) {
    if (size_ + length > capacity_) grow(size_ + length);
    return data() + size_;
  }
  // Gives the new bytes.
  std::byte* extend(std::size_t length) {
    std::byte* const added = reserve(length);
    size_ += length;
    return added;
  }
  // The same, followed by zeros up to a multiple of 8.
  std::byte* extend_padded(std::size_t length) {
    std::byte* const added = extend(padded(length));
    std::fill(added + length, added + padded(length), std::byte{});
    return added;
  }
  template <class T>
  void append(const T& value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }
  template <class T>
  void write(std::size_t position, const T& value) noexcept {
    std::memcpy(data() + position, &value, sizeof value);
  }
  template <class T>
  [[nodiscard]] T read(std::size_t position) const noexcept {
    T value;
    std::memcpy(&value, data() + position, sizeof value);
    return value;
  }
  void shorten(std::size_t size) noexcept { size_ = size; }

 private:
  void grow(std::size_t needed) {
    constexpr std::size_t kSmallest = 128;
    const std::size_t capacity = std::max({needed, 2 * capacity_, kSmallest});
    auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity);
    std::copy_n(data(), size_, larger.get());
    bytes_ = std::move(larger);
    capacity_ = capacity;
  }

  std::unique_ptr<std::byte[]> bytes_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace tern::rma
