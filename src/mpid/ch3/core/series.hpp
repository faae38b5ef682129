// What the device needs to know of a context's collectives, to end the wait for a rank that will
// never do its part (progress/mismatch.hpp).
#pragma once

#include <cstdint>
#include <optional>

namespace tern::ch3 {

// One process's part in a collective, as far as all must agree on it.
struct Part {
  static constexpr int kOver = 0;
  bool operator==(const Part&) const = default;

  int signature = kOver;  // a signed tag, while the call lasts
  std::uint64_t length = 0;
};

// A call has the same id on every rank. Only the context's channel is held.
class CollectiveSeries {
 public:
  using CallId = std::int64_t;

  // The call in progress whose messages have that tag. With no tag, the blocking one.
  [[nodiscard]] virtual std::optional<CallId> call_with(std::optional<int> tag) const noexcept = 0;
  // As far as it concerns that rank. Nothing unless this process has begun that call.
  [[nodiscard]] virtual std::optional<Part> part_in(CallId call, int peer) const noexcept = 0;
  // That rank will do no more for a call in progress. If `missed`, transfers with it are being
  // cancelled.
  virtual void lose(CallId call, int rank, const Part& theirs, bool missed) noexcept = 0;

 protected:
  ~CollectiveSeries() = default;
};

}  // namespace tern::ch3
