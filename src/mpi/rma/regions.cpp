#include "mpi/rma/regions.hpp"

#include <algorithm>
#include <array>

#include "mpid/ch3/neighbor.hpp"
#include "util/memcheck.hpp"

namespace tern::rma {
namespace {

// The first region that ends after the address.
template <class Sorted>
auto first_past(Sorted& sorted, Aint address) {
  return std::partition_point(sorted.begin(), sorted.end(),
                              [&](const Bounds& region) { return region.end <= address; });
}

// Empty if there is none.
Bounds region_at(std::span<const Bounds> sorted, Aint address) noexcept {
  const auto found = first_past(sorted, address);
  return found != sorted.end() && found->first <= address ? *found : Bounds{};
}

// `find` is like region_at. A run may cross adjacent regions, and a stripe may skip gaps.
template <class Find>
bool all_attached(Stripes stripes, const Find& find) {
  const auto attached = [&](Bounds rest) {
    while (rest.first < rest.end) {
      const Bounds region = find(rest.first);
      if (region.first == region.end) return false;
      rest.first = region.end;
    }
    return true;
  };
  for (const Stripe& stripe : stripes) {
    if (attached(stripe.bounds().value_or(Bounds{-1, 0}))) continue;
    for (Count run = 0; run < stripe.count; ++run) {
      const Aint first = stripe.offset + run * stripe.stride;
      if (!attached({first, first + stripe.length})) return false;
    }
  }
  return true;
}

// Bisects the owner's list until one read can fetch what is left.
std::optional<Bounds> search(ch3::Vc& owner, Control& control, Aint address) noexcept {
  std::array<Bounds, 128> fetched;
  const auto guard = control.accumulate_lock.hold();
  const auto fetch = [&](Count first, Count count) {
    return ch3::read_memory(owner, control.regions_address + first * sizeof(Bounds),
                            std::as_writable_bytes(std::span(fetched.data(), count)));
  };
  Count first = 0;
  Count end = control.region_count;
  while (end - first > std::ssize(fetched)) {
    const Count middle = first + (end - first) / 2;
    if (!fetch(middle, 1)) return std::nullopt;
    (fetched[0].first <= address ? first : end) = middle;
  }
  if (!fetch(first, end - first)) return std::nullopt;
  return region_at(std::span(fetched.data(), end - first), address);
}

}  // namespace

void Regions::publish() noexcept {
  own_.regions_address = reinterpret_cast<Aint>(sorted_.data());
  own_.region_count = std::ssize(sorted_);
}

void Regions::attach(Aint address, Aint size) {
  if (size == 0) return empty_.push_back(address);
  Aint end = 0;
  if (address <= 0 || __builtin_add_overflow(address, size, &end)) {
    fail(MPI_ERR_RMA_ATTACH,
         "{} bytes at {:#x} are not memory of this process; check base and size", size, address);
  }
  const auto next = first_past(sorted_, address);
  if (next != sorted_.end() && next->first < end) {
    fail(MPI_ERR_RMA_ATTACH,
         "{} bytes at {:#x} overlap the {} that are attached at {:#x}; detach those first", size,
         address, next->end - next->first, next->first);
  }
  const auto guard = own_.accumulate_lock.hold();
  sorted_.insert(next, {address, end});
  memcheck::mark_defined(reinterpret_cast<void*>(address), size);
  publish();
}

void Regions::detach(Aint address) {
  const auto found = first_past(sorted_, address);
  if (found != sorted_.end() && found->first == address) {
    const auto guard = own_.accumulate_lock.hold();
    sorted_.erase(found);
    ++own_.detachments;
    return publish();
  }
  const auto empty = std::find(empty_.begin(), empty_.end(), address);
  if (empty == empty_.end()) {
    fail(MPI_ERR_RMA_ATTACH,
         "nothing is attached at {:#x}; give the address that was given to MPI_Win_attach",
         address);
  }
  empty_.erase(empty);
}

void Regions::mark_defined() const noexcept {
  for (const Bounds& region : sorted_) {
    memcheck::mark_defined(reinterpret_cast<void*>(region.first), region.end - region.first);
  }
}

bool Regions::hold(Stripes stripes) const noexcept {
  return all_attached(stripes, [&](Aint address) { return region_at(sorted_, address); });
}

std::optional<bool> Regions::hold_at(ch3::Vc& owner, Control& control, Stripes stripes) noexcept {
  const std::uint64_t detachments = control.detachments;
  if (last_found_.control != &control || last_found_.detachments != detachments) {
    last_found_ = {&control, detachments, {}};
  }
  bool readable = true;
  const bool held = all_attached(stripes, [&](Aint address) {
    Bounds& last = last_found_.region;
    if (address < last.first || address >= last.end) {
      const std::optional<Bounds> found = search(owner, control, address);
      readable = readable && found.has_value();
      last = found.value_or(Bounds{});
    }
    return last;
  });
  return readable ? std::optional(held) : std::nullopt;
}

}  // namespace tern::rma
