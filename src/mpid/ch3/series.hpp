// Ends the wait of a collective for a rank that will never do its part.
//
// A rank that has waited long tells the awaited one which call it is in. That one answers only if
// it is in the same call with other arguments, or has finished it. The answer comes behind all that
// it sent, so whatever is still awaited then will not come.
#pragma once

#include <optional>

#include "mpid/ch3/stall.hpp"

namespace tern::ch3 {

// One process's part in a collective, as far as all must agree on it.
struct Part {
  static constexpr int kOver = 0;
  bool operator==(const Part&) const = default;

  int signature = kOver;  // a signed tag, while the call lasts
  std::uint64_t length = 0;
};

// The collectives of a communicator. A call has the same id on every rank.
class CollectiveSeries {
 public:
  using CallId = std::int32_t;

  // The call in progress whose messages have that tag. With no tag, the blocking one.
  [[nodiscard]] virtual std::optional<CallId> call_with(std::optional<int> tag) const noexcept = 0;
  // Nothing unless this process has begun that call.
  [[nodiscard]] virtual std::optional<Part> part_in(CallId call) const noexcept = 0;
  // That rank will do no more for a call in progress. If `missed`, transfers with it are being
  // cancelled.
  virtual void lose(CallId call, int rank, const Part& theirs, bool missed) noexcept = 0;

 protected:
  ~CollectiveSeries() = default;
};

// As attend_to_stall: for a blocking collective, and for all that run as tasks.
Nanoseconds compare_waiter(Waiter& waiter, Nanoseconds time) noexcept;
Nanoseconds compare_tasks(Nanoseconds time) noexcept;

// Handles kWaitingIn and kElsewhere.
void handle_comparison(Vc& sender, const Header& header, const Terms& terms) noexcept;

}  // namespace tern::ch3
