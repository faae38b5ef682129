// Reads a batch (wire.hpp), trusting nothing in it.
#pragma once

#include <optional>

#include "mpi/rma/wire.hpp"

namespace tern::rma {

// A command that makes sense, though it may lie outside the window.
struct Order {
  Action action;
  bool bulk;
  bool has_request;
  Stripes stripes;  // each has bounds
  Bounds bounds;    // of them all
  Count bytes;
  const std::byte* input;
};

class BatchReader {
 public:
  // The batch is aligned to 8 bytes, and outlasts the orders.
  explicit BatchReader(std::span<const std::byte> batch) noexcept : rest_(batch) {}

  // Each gives nothing if the batch is malformed. The head comes first.
  std::optional<BatchHead> head() noexcept;
  std::optional<Order> next() noexcept;
  [[nodiscard]] bool finished() const noexcept { return rest_.empty(); }

 private:
  bool take(void* to, std::size_t bytes) noexcept;

  std::span<const std::byte> rest_;
  std::size_t answer_size_ = sizeof(AnswerHead);
};

}  // namespace tern::rma
