// Put, get and the accumulates. Each first tries the short way: one run of one type on both sides,
// in host memory. Anything else, errors included, goes to issue.hpp.

#include <array>
#include <mutex>

#include "api/rma.hpp"
#include "datatype/copy_loops.hpp"
#include "datatype/cursor.hpp"
#include "mpi/rma/completion.hpp"
#include "mpi/rma/issue.hpp"
#include "mpi/rma/origin.hpp"
#include "mpi/rma/shm_origin.hpp"
#include "mpid/ch3/core/request.hpp"
#include "mpid/ch3/tracking.hpp"

namespace tern::mpi {
namespace {

using ch3::Request;
using rma::Place;
using rma::Verb;

bool is_plain(const Datatype& type) noexcept {
  return type.contiguous && type.true_lower_bound == 0;
}

// Whether those bytes lie within the recent target.
[[gnu::always_inline]] inline bool find_offset(const Window& win, Aint disp, std::size_t bytes,
                                               std::size_t& offset) noexcept {
  const rma::Shape& shape = win.recent.target.shape;
  const std::size_t size = shape.size;
  // A negative displacement gives a huge offset.
  return bytes - 1 < size &&
         !__builtin_mul_overflow(static_cast<std::size_t>(disp),
                                 static_cast<std::size_t>(shape.unit), &offset) &&
         offset <= size - bytes;
}

// Where they lie if it is mapped, or null if the short way will not do. It makes no call, so that
// its callers need save no registers.
[[gnu::always_inline]] inline std::byte* recent_run(const Window& win, int rank, Aint disp,
                                                    std::size_t bytes) noexcept {
  std::size_t offset = 0;
  if (win.recent.rank != rank || ch3::tracking() || !find_offset(win, disp, bytes, offset))
      [[unlikely]] {
    return nullptr;
  }
  std::byte* const run = byte_at(win.recent.target.base) + offset;
  if (run == nullptr) __builtin_unreachable();  // a window with bytes has an address
  return run;
}

bool is_one_run(const Place& place, const Buffer& local) noexcept {
  return local.type == place.type && local.count == place.count && is_plain(*place.type);
}

// The same at any target, for a buffer here.
[[gnu::always_inline]] inline std::byte* mapped_run(Window& win, const Place& place,
                                                    const Buffer& local) {
  if (win.recent.rank != place.rank) rma::make_recent(win, place.rank);
  if (!is_one_run(place, local) || gpu::holds(local.base)) [[unlikely]] {
    return nullptr;
  }
  return recent_run(win, place.rank, place.disp, local.bytes());
}

// The short way to a target that is not mapped, after mapped_run. `local` is the input or the
// output.
[[gnu::noinline, gnu::flatten]] bool batch_run(Window& win, const Place& place, const Buffer& local,
                                               const rma::Action& action, const void* input,
                                               void* output) {
  if (win.recent.batched_rank != place.rank || !is_one_run(place, local) || ch3::tracking() ||
      gpu::may_be_in_use()) {
    return false;
  }
  const auto bytes = static_cast<Count>(local.bytes());
  std::size_t offset = place.disp;
  if (!(win.regions ? rma::is_attached(win, place.rank, {place.disp, bytes, 1, 0})
                    : find_offset(win, place.disp, bytes, offset))) {
    return false;
  }
  const auto issue = [&](auto& origin) {
    return origin.issue_run(place.rank, action, static_cast<Aint>(offset), bytes, input, output);
  };
  return win.recent.target.control != nullptr ? issue(*win.shm_origin()) : issue(win.need_origin());
}

bool batch_atomic(Window& win, const Place& place, const Buffer& local, Verb verb, MPI_Op op,
                  const void* input, void* output) {
  const Datatype* const basic = place.type->basic;
  return basic != nullptr &&
         batch_run(win, place, local, {verb, op, basic->scalar, basic->size}, input, output);
}

// `result` may be null, and otherwise has the count and type of `origin`.
bool batch_accumulate(Window& win, const Place& place, const Buffer& origin, void* result,
                      const Op& op) {
  return (op.handle() == MPI_REPLACE || op.kernel(*origin.type) != nullptr) &&
         batch_atomic(win, place, origin,
                      result != nullptr ? Verb::fetch_accumulate : Verb::accumulate, op.handle(),
                      origin.base, result);
}

[[gnu::always_inline]] inline void move_bytes(void* to, const void* from,
                                              std::size_t bytes) noexcept {
  if (bytes == sizeof(std::uint64_t)) {
    std::memmove(to, from, sizeof(std::uint64_t));
  } else if (bytes == sizeof(std::uint32_t)) {
    std::memmove(to, from, sizeof(std::uint32_t));
  } else {
    copy_overlapping(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  }
}

// A put or a get.
template <Verb kVerb>
[[gnu::always_inline]] inline void move_directly(Window& win, std::byte* target, const void* origin,
                                                 std::size_t bytes) noexcept {
  if constexpr (kVerb == Verb::put) {
    win.unfenced_put = true;
    move_bytes(target, origin, bytes);
  } else {
    rma::before_direct_get(win);
    move_bytes(const_cast<void*>(origin), target, bytes);
  }
}

[[gnu::always_inline]] inline std::lock_guard<rma::SpinLock> lock_recent(Window& win) {
  rma::unfenced_accumulate = true;
  return win.recent.target.control->accumulate_lock.hold(&win);
}

// `result` may be null, and otherwise has the count and type of `origin`.
[[gnu::always_inline]] inline bool accumulate_directly(Window& win, const Place& place,
                                                       const Buffer& origin, void* result,
                                                       const Op& op) {
  std::byte* const target = mapped_run(win, place, origin);
  const std::size_t bytes = origin.bytes();
  if (target == nullptr || bytes > rma::kPieceBytes || result == origin.base ||
      (result != nullptr && gpu::holds(result)))
    return false;
  const bool replaces = op.handle() == MPI_REPLACE;
  const Kernel kernel = replaces ? nullptr : op.kernel(*origin.type);
  if (kernel == nullptr && !replaces) return false;
  const auto guard = lock_recent(win);
  if (result != nullptr) move_bytes(result, target, bytes);
  if (replaces) {
    move_bytes(target, origin.base, bytes);
  } else {
    kernel(origin.base, target, target, bytes);
  }
  return true;
}

// A counter, which is what most programs fetch and operate on.
template <class Integer>
[[gnu::always_inline]] inline void fetch_and_add(Window& win, std::byte* target, const void* origin,
                                                 void* result) {
  Integer addend = 0;
  Integer value = 0;
  std::memcpy(&addend, origin, sizeof addend);
  {
    const auto guard = lock_recent(win);
    std::memcpy(&value, target, sizeof value);
    const Integer sum = value + addend;
    std::memcpy(target, &sum, sizeof sum);
  }
  std::memcpy(result, &value, sizeof value);
}

[[gnu::always_inline]] inline bool fetch_directly(Window& win, const Place& place,
                                                  const Buffer& result) {
  std::byte* const target = mapped_run(win, place, result);
  if (target == nullptr || result.bytes() > rma::kPieceBytes) return false;
  const auto guard = lock_recent(win);
  move_bytes(result.base, target, result.bytes());
  return true;
}

Request* fetch_and_accumulate(Window& win, const Place& place, const Buffer& origin,
                              const Buffer& result, const Op& op, bool wants_request) {
  const bool alike = origin.type == result.type && origin.count == result.count;
  if (op.handle() == MPI_NO_OP
          ? fetch_directly(win, place, result)
          : alike && accumulate_directly(win, place, origin, result.base, op)) {
    return nullptr;
  }
  if (!wants_request && result.base != nullptr &&
      (op.handle() == MPI_NO_OP
           ? batch_atomic(win, place, result, Verb::fetch, MPI_NO_OP, nullptr, result.base)
           : alike && batch_accumulate(win, place, origin, result.base, op))) {
    return nullptr;
  }
  return rma::issue_accumulate(win, place, origin, &result, op, wants_request);
}

// With MPI_NO_OP the origin's arguments are ignored.
Buffer operand(const RawBuffer& origin, const Op& op) {
  return op.handle() == MPI_NO_OP ? Buffer::of_bytes(nullptr, 0) : origin.checked();
}

Request* or_complete(Request* pending, Window& win) {
  if (pending != nullptr) return pending;
  rma::count_synchronisation(win);
  return &Request::make_complete(&win.comm());
}

void check_predefined(const Datatype& type) {
  if (type.size == 0 || !type.is_predefined()) [[unlikely]] {
    fail(MPI_ERR_TYPE, "datatype is {}, but must be predefined; use MPI_Get_accumulate for others",
         type.describe());
  }
}

template <Verb kVerb>
Request* move_anywhere(Window& win, const Place& place, const Buffer& origin, bool wants_request) {
  if (std::byte* const target = mapped_run(win, place, origin)) {
    move_directly<kVerb>(win, target, origin.base, origin.bytes());
    return nullptr;
  }
  if (!wants_request && batch_run(win, place, origin, {kVerb}, origin.base, origin.base)) {
    return nullptr;
  }
  return (kVerb == Verb::put ? rma::issue_put : rma::issue_get)(win, place, origin, wants_request);
}

// It takes the origin in parts, or its caller would store them before it knew of the need.
template <Verb kVerb>
[[gnu::noinline]] void move_in_general(const void* base, Count origin_count,
                                       MPI_Datatype origin_type, int rank, Aint disp, Count count,
                                       MPI_Datatype type, Window& win, const BufferNames& names) {
  const Buffer local = checked_buffer(base, origin_count, origin_type, names);
  check_not_negative(count, "target_count", MPI_ERR_COUNT);
  const Datatype& target = committed_type(type, "target_datatype");
  if (target.is_predefined() && is_plain(target)) {
    win.recent.type = type;
    win.recent.type_size = target.size;
  }
  move_anywhere<kVerb>(win, {rank, disp, count, &target}, local, false);
}

template <Verb kVerb>
[[gnu::always_inline]] inline void move(const RawBuffer& origin, int rank, Aint disp, Count count,
                                        MPI_Datatype type, Window& win) {
  // Words that are all zero take one branch, where the compiler would make a flag of each
  // comparison.
  const std::uint64_t misfit =
      static_cast<std::uint32_t>((type ^ win.recent.type) | (type ^ origin.type)) |
      static_cast<std::uint64_t>(count ^ origin.count) | gpu::zero_unless_in_use();
  std::size_t bytes = 0;  // a negative count gives too many
  if (misfit == 0 && !is_null_or_in_place(origin.base) &&
      !__builtin_mul_overflow(static_cast<std::size_t>(count), win.recent.type_size, &bytes))
      [[likely]] {
    if (std::byte* const target = recent_run(win, rank, disp, bytes)) {
      return move_directly<kVerb>(win, target, origin.base, bytes);
    }
  }
  move_in_general<kVerb>(origin.base, origin.count, origin.type, rank, disp, count, type, win,
                         origin.names);
}

[[gnu::noinline]] void fetch_and_op_in_general(const void* origin, void* result,
                                               const Datatype& type, int rank, Aint disp,
                                               const Op& op, Window& win) {
  check_predefined(type);
  if (rank != MPI_PROC_NULL) {
    if (op.handle() != MPI_NO_OP) check_pointer(origin, "origin_addr");
    check_pointer(result, "result_addr");
  }
  fetch_and_accumulate(win, {rank, disp, 1, &type}, {origin, 1, type}, {result, 1, type}, op,
                       false);
}

}  // namespace

void put(const RawBuffer& origin, int rank, Aint disp, Count count, MPI_Datatype type,
         Window& win) {
  move<Verb::put>(origin, rank, disp, count, type, win);
}

void rput(const Buffer& origin, int rank, Aint disp, Count count, Datatype& type, Window& win,
          Request*& request) {
  request =
      or_complete(move_anywhere<Verb::put>(win, {rank, disp, count, &type}, origin, true), win);
}

void get(const RawBuffer& origin, int rank, Aint disp, Count count, MPI_Datatype type,
         Window& win) {
  move<Verb::get>(origin, rank, disp, count, type, win);
}

void rget(const Buffer& origin, int rank, Aint disp, Count count, Datatype& type, Window& win,
          Request*& request) {
  request =
      or_complete(move_anywhere<Verb::get>(win, {rank, disp, count, &type}, origin, true), win);
}

void accumulate(const Buffer& origin, int rank, Aint disp, Count count, Datatype& type, Op& op,
                Window& win) {
  const Place place{rank, disp, count, &type};
  if (accumulate_directly(win, place, origin, nullptr, op) ||
      batch_accumulate(win, place, origin, nullptr, op)) {
    return;
  }
  rma::issue_accumulate(win, place, origin, nullptr, op, false);
}

// The operand is always copied, so the request is complete at once.
void raccumulate(const Buffer& origin, int rank, Aint disp, Count count, Datatype& type, Op& op,
                 Window& win, Request*& request) {
  accumulate(origin, rank, disp, count, type, op, win);
  if (rma::ShmOrigin* const batches = win.shm_origin()) batches->send(rank);
  request = or_complete(nullptr, win);
}

void get_accumulate(const RawBuffer& origin, const Buffer& result, int rank, Aint disp, Count count,
                    Datatype& type, Op& op, Window& win) {
  fetch_and_accumulate(win, {rank, disp, count, &type}, operand(origin, op), result, op, false);
}

void rget_accumulate(const RawBuffer& origin, const Buffer& result, int rank, Aint disp,
                     Count count, Datatype& type, Op& op, Window& win, Request*& request) {
  const Place place{rank, disp, count, &type};
  request =
      or_complete(fetch_and_accumulate(win, place, operand(origin, op), result, op, true), win);
}

void fetch_and_op(const void* origin, void* result, Datatype& type, int rank, Aint disp, Op& op,
                  Window& win) {
  if (type.scalar.family == Family::integer && origin != nullptr && result != nullptr &&
      op.handle() == MPI_SUM && !gpu::may_be_in_use()) {
    if (win.recent.rank != rank) rma::make_recent(win, rank);
    if (std::byte* const target = recent_run(win, rank, disp, type.size)) {
      if (type.size == 8) return fetch_and_add<std::uint64_t>(win, target, origin, result);
      if (type.size == 4) return fetch_and_add<std::uint32_t>(win, target, origin, result);
    }
  }
  fetch_and_op_in_general(origin, result, type, rank, disp, op, win);
}

void compare_and_swap(const void* origin, const void* compare, void* result, Datatype& type,
                      int rank, Aint disp, Window& win) {
  check_predefined(type);
  const Family family = type.basic->scalar.family;
  if (family != Family::integer && family != Family::logical && family != Family::byte) {
    fail(MPI_ERR_TYPE, "datatype is {}, but must be an integer, logical or byte type",
         type.describe());
  }
  if (rank == MPI_PROC_NULL) return;
  check_pointer(origin, "origin_addr");
  check_pointer(compare, "compare_addr");
  check_pointer(result, "result_addr");
  const Place place{rank, disp, 1, &type};
  const Buffer output(result, 1, type);
  const auto size = std::min<std::size_t>(type.size, rma::kLargestElement);  // tells the compiler
  std::array<std::byte, 2 * rma::kLargestElement> operands;
  const auto take = [&](std::byte* to, const void* from) {
    if (!gpu::holds(from)) return move_bytes(to, from, size);
    copy_buffer(Buffer::of_bytes(from, size), Buffer::of_bytes(to, size), size);
  };
  take(operands.data(), compare);
  take(operands.data() + size, origin);
  std::byte* const target = mapped_run(win, place, output);
  if (target == nullptr) {
    if (batch_atomic(win, place, output, Verb::compare_swap, MPI_REPLACE, operands.data(),
                     result)) {
      return;
    }
    return rma::issue_compare_swap(win, place, Buffer::of_bytes(operands.data(), 2 * size), output);
  }
  const auto guard = lock_recent(win);
  move_bytes(result, target, size);
  if (std::memcmp(target, operands.data(), size) == 0)
    move_bytes(target, operands.data() + size, size);
}

}  // namespace tern::mpi
