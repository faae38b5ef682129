// Operations in general: every check, any datatypes, and the choice of the way to the target.
#pragma once

#include "mpi/rma/action.hpp"
#include "mpi/rma/window.hpp"

namespace tern::ch3 {
struct Request;
}

namespace tern::rma {

// The target's arguments, as the user gave them.
struct Place {
  int rank;
  Aint disp;
  Count count;
  const Datatype* type;
};

// Throws unless an epoch allows access to the rank. If a short way leads there, it becomes
// Window::recent.
[[gnu::noinline]] void make_recent(Window& window, int rank);

// Whether that run of a dynamic window's recent target is known to be attached host memory.
[[gnu::noinline]] bool is_attached(Window& window, int rank, Stripe run);

// These give a request only if one is wanted and the user's buffers are still in use.
ch3::Request* issue_put(Window& window, Place place, Buffer origin, bool wants_request);
ch3::Request* issue_get(Window& window, Place place, Buffer origin, bool wants_request);
// `result` is null if nothing is fetched.
ch3::Request* issue_accumulate(Window& window, Place place, Buffer origin, const Buffer* result,
                               const Op& op, bool wants_request);
void issue_compare_swap(Window& window, Place place, Buffer operands, Buffer result);

}  // namespace tern::rma
