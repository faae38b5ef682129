#include "mpi/rma/issue.hpp"

#include <array>

#include "datatype/copy_loops.hpp"
#include "mpi/arguments/checks.hpp"
#include "mpi/rma/completion.hpp"
#include "mpi/rma/origin.hpp"
#include "mpi/rma/record.hpp"
#include "mpi/rma/regions.hpp"
#include "mpi/rma/shm_origin.hpp"

namespace tern::rma {
namespace {

using ch3::Request;

Buffer nothing() noexcept { return Buffer::of_bytes(nullptr, 0); }

void check_epoch(Window& window, int rank) {
  mpi::check_destination(rank, window.comm(), "target_rank");
  Epochs& epochs = window.epochs;
  switch (epochs.access) {
    case Epochs::Access::none:
      fail(MPI_ERR_RMA_SYNC,
           "no access epoch is open; call MPI_Win_fence, MPI_Win_start, MPI_Win_lock or "
           "MPI_Win_lock_all first");
    case Epochs::Access::after_fence:
      epochs.access = Epochs::Access::fence;
      return;
    case Epochs::Access::start:
      if (await_post(window, rank)) return;
      fail(MPI_ERR_RMA_SYNC, "rank {} is not in the group that was given to MPI_Win_start", rank);
    case Epochs::Access::lock:
      epochs.checked_lock(rank);
      return;
    case Epochs::Access::fence:
    case Epochs::Access::lock_all:
      return;
  }
}

Count bytes_at(const Place& place) {
  Count bytes = 0;
  if (__builtin_mul_overflow(place.count, place.type->size, &bytes)) {
    fail(MPI_ERR_COUNT, "target_count is {}, which makes more bytes than there can be",
         place.count);
  }
  return bytes;
}

void check_fits(Count bytes, const char* source, Count room, const char* destination) {
  if (bytes <= room) return;
  fail(MPI_ERR_TRUNCATE,
       "the {} has {} bytes, but the {} has room for {}; make the counts and datatypes match",
       source, bytes, destination, room);
}

// Gives the offset in bytes. A dynamic window's regions are checked later.
Aint checked_offset(const Window& window, const Place& place, const Shape& shape) {
  if (place.disp < 0 && !window.regions) {
    fail(MPI_ERR_DISP, "target_disp is {}, but must not be negative", place.disp);
  }
  Aint offset = 0;
  const bool overflows = __builtin_mul_overflow(place.disp, shape.unit, &offset);
  if (bytes_at(place) == 0) return 0;
  const auto bounds = overflows ? std::nullopt : bounds_of(*place.type, place.count, offset);
  if (!bounds) {
    fail(MPI_ERR_RMA_RANGE, "target_disp is {}, which puts the data beyond any window", place.disp);
  }
  if (!window.regions && !Bounds{0, shape.size}.contains(*bounds)) {
    fail(MPI_ERR_RMA_RANGE,
         "the access covers bytes {} to {} of rank {}'s window, which has {} in units of {}; check "
         "the displacement, count and datatype",
         bounds->first, bounds->end - 1, place.rank, shape.size, shape.unit);
  }
  return offset;
}

// For a dynamic window on this node. False if the target's memory cannot be read.
bool check_attached(Window& window, const Access& access, const Memory& memory) {
  Access check = access;
  check.action = {Verb::check};
  for (BatchWriter pieces(check); pieces.next(check.bytes);) {
    const std::optional<bool> held =
        memory.owner == nullptr
            ? window.regions->hold(pieces.stripes())
            : window.regions->hold_at(*memory.owner, *memory.control, pieces.stripes());
    if (!held) return false;
    if (*held) continue;
    fail(MPI_ERR_RMA_RANGE,
         "the access at {:#x} lies outside the memory that rank {} has attached to the window; "
         "check the displacement, count and datatype",
         access.offset, access.rank);
  }
  return true;
}

// The target checks one command at a time, and must not take some pieces and refuse others.
void check_attached_by_message(RmaOrigin& origin, const Access& access) {
  const bool one_command =
      (access.type->contiguous && !access.action.atomic()) ||
      (access.bytes <= kPieceBytes &&
       StripeWalk(*access.type, access.count, access.offset).next(access.bytes, 1) == access.bytes);
  if (one_command) return;
  Access check = access;
  check.action = {Verb::check};
  origin.issue(check, false);
  origin.flush(access.rank, Completion::remote);
  origin.report_failure();
}

bool perform_on_node(Window& window, Access& access, const Memory& memory) {
  const bool mapped = memory.owner == nullptr;
  std::optional<ch3::Transfer> transfer;
  if (ch3::tracking()) transfer = begin_record(window.comm(), access, memory);
  if (memcheck::running && mapped && access.action.verb != Verb::put) {
    const Bounds read = bounds_of(*access.type, access.count, access.offset).value_or(Bounds{});
    memcheck::mark_defined(byte_at(memory.base + read.first), read.end - read.first);
  }
  if (access.action.verb == Verb::get) {
    before_direct_get(window);
  } else {
    (access.action.atomic() ? unfenced_accumulate : window.unfenced_put) = true;
  }
  if (!perform(access, memory)) return false;
  if (!transfer) return true;
  using ch3::Transport;
  end_record(*transfer, access.rank == window.rank() ? Transport::self
                        : memory.on_gpu              ? Transport::gpu_ipc
                        : mapped                     ? Transport::shared_window
                                                     : Transport::cross_memory);
  return true;
}

// The kernel copies such a put or get once, with no help from the target.
bool is_long_run(const Access& access) noexcept {
  constexpr Count kLongestBatched = 32 << 10;
  return access.bytes > kLongestBatched && !access.action.atomic() && access.type->contiguous;
}

// False if what is left of it must go by message.
bool issue_on_node(Window& window, Access& access, const TargetView& target, bool wants_request,
                   Request*& request) {
  const Memory memory{target.base,    target.mapped ? nullptr : &window.comm().vc(access.rank),
                      target.control, window.comm().channel(),
                      target.on_gpu,  &window};
  const bool reachable = (target.mapped || !target.on_gpu) &&
                         (!window.regions || check_attached(window, access, memory));
  if (target.mapped) return perform_on_node(window, access, memory);
  ShmOrigin& batches = window.need_shm_origin();
  const bool batched = reachable && target.control->has_heap && !is_long_run(access);
  if (batched && batches.issue(access, memory, wants_request, request)) return true;
  if (batched || access.action.atomic()) batches.abandon(access.rank);
  // An active target is bound to call MPI, and serves a message far faster than the kernel makes a
  // call for each operation. An epoch's accumulates all go one way, which keeps their order.
  return reachable && (window.epochs.passive() || is_long_run(access)) &&
         perform_on_node(window, access, memory);
}

Request* issue(Window& window, const Place& place, const Action& action, const Buffer& input,
               const Buffer& output, Count bytes, bool wants_request) {
  if (place.rank == MPI_PROC_NULL) return nullptr;
  check_epoch(window, place.rank);
  const TargetView target = window.view_of(place.rank);
  const Aint offset = checked_offset(window, place, target.shape);
  if (bytes == 0) return nullptr;
  Access access{action, input, output, place.rank, offset, place.count, place.type, bytes};
  // Another thread may free the types while this one waits for room.
  const std::array<Ref<const Datatype>, 3> types{input.type, output.type, place.type};
  Request* request = nullptr;
  if (target.control != nullptr && issue_on_node(window, access, target, wants_request, request)) {
    return request;
  }
  RmaOrigin& origin = window.need_origin();
  if (window.regions) check_attached_by_message(origin, access);
  return origin.issue(access, wants_request);
}

bool same_numbers(const Datatype* one, const Datatype& other) noexcept {
  return one != nullptr && one->size == other.size && one->scalar.format == other.scalar.format &&
         one->scalar.family == other.scalar.family && one->scalar.index == other.scalar.index;
}

Action checked_action(Verb verb, const Op& op, const Datatype& target, const Buffer& origin) {
  if (!op.is_predefined()) {
    fail(MPI_ERR_OP, "op is the user's own, but one-sided calls take only predefined operations");
  }
  if (op.handle() == MPI_NO_OP && verb != Verb::fetch) {
    fail(MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch; use MPI_Get_accumulate");
  }
  // Programs pass any type with a count of 0, and other MPIs let them.
  const bool computes = op.commutative && origin.count != 0;
  if (computes) op.check(target);
  if (target.basic == nullptr) return {verb};
  if (computes && origin.bytes() != 0 && !same_numbers(origin.type->basic, *target.basic)) {
    fail(MPI_ERR_TYPE, "the target's datatype consists of {}, and so must the origin's",
         target.basic->describe());
  }
  return Action::accumulating(verb, op.handle(), target.basic->scalar, target.basic->size)
      .value_or(Action{verb});
}

}  // namespace

void make_recent(Window& window, int rank) {
  if (rank == MPI_PROC_NULL || rank == window.recent.batched_rank) return;
  check_epoch(window, rank);
  const TargetView target = window.view_of(rank);
  // Memcheck must be told of each read, which the short way does not do.
  if (target.on_gpu || memcheck::running) return;
  // Only a neighbour's regions are checked on the short way, and the general way makes its batch.
  const bool is_neighbor = target.control != nullptr && !target.mapped;
  if (is_neighbor ? window.shm_origin() == nullptr : window.regions != nullptr) return;
  window.recent.rank = target.mapped ? rank : Window::Recent::kNobody;
  window.recent.batched_rank = target.mapped ? Window::Recent::kNobody : rank;
  window.recent.target = target;
}

bool is_attached(Window& window, int rank, Stripe run) {
  Control& control = *window.recent.target.control;
  return !control.on_gpu && run.bounds() &&
         window.regions->hold_at(window.comm().vc(rank), control, {&run, 1}).value_or(false);
}

Request* issue_put(Window& window, Place place, Buffer origin, bool wants_request) {
  const auto bytes = static_cast<Count>(origin.bytes());
  if (place.rank != MPI_PROC_NULL) check_fits(bytes, "origin", bytes_at(place), "target");
  return issue(window, place, {Verb::put}, origin, nothing(), bytes, wants_request);
}

Request* issue_get(Window& window, Place place, Buffer origin, bool wants_request) {
  const Count bytes = bytes_at(place);
  if (place.rank != MPI_PROC_NULL) {
    check_fits(bytes, "target", static_cast<Count>(origin.bytes()), "origin");
  }
  return issue(window, place, {Verb::get}, nothing(), origin, bytes, wants_request);
}

Request* issue_accumulate(Window& window, Place place, Buffer origin, const Buffer* result,
                          const Op& op, bool wants_request) {
  Verb verb = Verb::accumulate;
  if (result != nullptr) verb = op.handle() == MPI_NO_OP ? Verb::fetch : Verb::fetch_accumulate;
  const Action action = checked_action(verb, op, *place.type, origin);
  if (place.rank == MPI_PROC_NULL) return nullptr;
  const Count all = bytes_at(place);
  const Count given = verb == Verb::fetch ? all : static_cast<Count>(origin.bytes());
  check_fits(given, "origin", all, "target");
  if (given % action.element != 0) {
    fail(MPI_ERR_TYPE, "the origin's data ends inside an element of the target's datatype");
  }
  if (result == nullptr) return issue(window, place, action, origin, nothing(), given, false);

  check_fits(all, "target", static_cast<Count>(result->bytes()), "result");
  if (given < all) {
    // All of the target is fetched, though only its first part is combined.
    Action fetch = action;
    fetch.verb = Verb::fetch;
    Request* const request =
        issue(window, place, fetch, nothing(), *result, all, wants_request && given == 0);
    if (given == 0) return request;
  }
  return issue(window, place, action, origin, *result, given, wants_request);
}

void issue_compare_swap(Window& window, Place place, Buffer operands, Buffer result) {
  const Datatype& basic = *place.type->basic;
  issue(window, place, {Verb::compare_swap, MPI_REPLACE, basic.scalar, basic.size}, operands,
        result, basic.size, false);
}

}  // namespace tern::rma
