// Reads a batch (wire.hpp), trusting nothing in it.
#pragma once

#include <optional>

#include "mpi/rma/wire.hpp"

namespace tern::rma {

// A command that makes sense, though it may lie outside the window.
struct Order {
  Action action;
  bool bulk = false;
  bool has_request = false;
  Stripes stripes;  // each has bounds
  Bounds bounds;    // of them all
  Count bytes = 0;
  const std::byte* input = nullptr;
};

class BatchReader {
 public:
  // The batch is aligned to 8 bytes, and outlasts the orders.
  explicit BatchReader(std::span<const std::byte> batch) noexcept : rest_(batch) {}
  BatchReader(const BatchReader&) = delete;
  BatchReader& operator=(const BatchReader&) = delete;

  // Each gives nothing if the batch is malformed. A message's head comes first.
  std::optional<BatchHead> head() noexcept;
  // It lasts until the next call.
  const Order* next() noexcept;
  // Passes over that many bytes and their padding.
  const std::byte* take(std::size_t bytes) noexcept;
  [[nodiscard]] std::size_t remaining() const noexcept { return rest_.size(); }

 private:
  bool learn_method(const Method& method) noexcept;
  bool read_stripes(std::uint64_t count) noexcept;

  std::span<const std::byte> rest_;
  Method method_{};  // of the order, since the next command most often has the same
  Stripe run_;
  Order order_;
};

}  // namespace tern::rma
