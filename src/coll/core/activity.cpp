#include "coll/core/activity.hpp"

#include "coll/core/tags.hpp"
#include "mpid/ch3/tracking.hpp"

namespace tern::coll {
namespace {

// By Activity: first the device's, then one for each Kind, then the calls that share a Kind.
// clang-format off
constexpr std::string_view kNames[] = {
    "", "point-to-point", "one-sided", "file I/O", "internal",
    "barrier", "bcast", "reduce", "allreduce", "allgather", "alltoall", "allgatherv", "alltoallv",
    "gather", "gatherv", "scatter", "scatterv", "reduce_scatter", "scan", "exscan",
    "neighbor_allgather",
    "neighbor_allgatherv", "neighbor_alltoall", "neighbor_alltoallv", "neighbor_alltoallw",
    "alltoallw", "reduce_scatter_block"};
// clang-format on

consteval ch3::Activity named(std::string_view name) {
  int index = 0;
  while (kNames[index] != name) ++index;
  return static_cast<ch3::Activity>(index);
}

constexpr ch3::Activity of_kind(Kind kind) noexcept {
  return static_cast<ch3::Activity>(static_cast<int>(ch3::Activity::first_collective) +
                                    static_cast<int>(kind));
}
static_assert(of_kind(Kind::barrier) == named("barrier"));
static_assert(of_kind(Kind::neighbor) == named("neighbor_allgather"));

}  // namespace

ch3::Activity activity_of(const Call& call) noexcept {
  const ch3::Activity enclosing = ch3::activity_for(kBlockingTag);
  if (enclosing != ch3::Activity::internal || !call.by_user) return enclosing;
  const Varying* const varying = call.receive.varying;
  const bool typed = varying != nullptr && varying->types != nullptr;
  if (call.kind == Kind::alltoallv && typed) return named("alltoallw");
  if (call.kind == Kind::reduce_scatter && varying == nullptr) return named("reduce_scatter_block");
  if (call.kind != Kind::neighbor) return of_kind(call.kind);
  if (call.one_for_all) {
    return varying == nullptr ? named("neighbor_allgather") : named("neighbor_allgatherv");
  }
  if (varying == nullptr) return named("neighbor_alltoall");
  // A process that only sends may give no types to receive.
  const bool sends_typed = call.send.varying != nullptr && call.send.varying->types != nullptr;
  return typed || sends_typed ? named("neighbor_alltoallw") : named("neighbor_alltoallv");
}

std::string_view name_of(ch3::Activity activity) noexcept {
  return kNames[static_cast<int>(activity)];
}

}  // namespace tern::coll
