// Every wait and test, and MPI_Request_get_status and its kin, which are tests that keep the
// request.

#include <algorithm>

#include "api/pt2pt.hpp"
#include "mpi/errors/raise.hpp"
#include "mpi/pt2pt/requests.hpp"
#include "mpi/pt2pt/status.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {
namespace {

using ch3::Request;

struct Failure {
  int code = MPI_SUCCESS;
  Ref<Comm> comm;
};

void fill_empty_status(MPI_Status* status) noexcept {
  fill_status(status, {});
  if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = MPI_SUCCESS;
}

[[gnu::always_inline]] inline Failure failure_of(const Request& request) noexcept {
  const int code = request.status.error;
  return {code, code != MPI_SUCCESS ? comm_of(request) : nullptr};
}

// Reports a complete request. A const handle is kept; any other is used up.
[[gnu::noinline]] Failure conclude(Request& request, const MPI_Request& /*handle*/,
                                   MPI_Status* status) {
  if (request.operation) request.operation->conclude(request);
  fill_status(status, request.status);
  return failure_of(request);
}

[[gnu::always_inline]] inline Failure conclude(Request& request, MPI_Request& handle,
                                               MPI_Status* status) {
  if (request.operation) [[unlikely]] {
    Failure failure = conclude(request, std::as_const(handle), status);
    if (request.operation->persistent()) {
      request.active = false;
      return failure;
    }
    request.operation->abandon(request);
  }
  Failure failure = failure_of(request);
  fill_status(status, request.status);
  request.release();
  handle = MPI_REQUEST_NULL;
  return failure;
}

template <class Handle>
void conclude_one(Request& request, Handle& handle, MPI_Status* status) {
  const Failure failure = conclude(request, handle, status);
  if (failure.code != MPI_SUCCESS) fail_on(failure.comm.get(), failure.code);
}

// The statuses of a call that completes several requests. Their MPI_ERROR fields are written only
// if one of the requests failed.
class Statuses {
 public:
  explicit Statuses(MPI_Status* statuses) noexcept : statuses_(statuses) {}

  template <class Handle>
  [[gnu::always_inline]] void add(Request& request, Handle& handle, int position) {
    // In the usual case the compiler can tell that no failure comes back, and keeps none.
    if (!request.operation && (request.status.error | first_.code) == MPI_SUCCESS) [[likely]] {
      conclude(request, handle, at(count_));
    } else {
      add_in_general(request, handle, position);
    }
    ++count_;
  }
  void add_empty() noexcept { fill_empty_status(at(count_++)); }
  [[nodiscard]] int count() const noexcept { return count_; }

  void raise_any_failure() const {
    if (first_.code != MPI_SUCCESS) raise();
  }

 private:
  [[gnu::noinline]] void raise() const {
    fail_on(first_.comm.get(), MPI_ERR_IN_STATUS,
            fmt::format("element {} of the requests failed: {}", first_position_,
                        recorded_message(first_.code)));
  }

  [[nodiscard]] MPI_Status* at(int index) const noexcept {
    return statuses_ == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses_ + index;
  }

  template <class Handle>
  [[gnu::noinline]] void add_in_general(Request& request, Handle& handle, int position) {
    Failure failure = conclude(request, handle, at(count_));
    const bool first = first_.code == MPI_SUCCESS;
    if (first && failure.code == MPI_SUCCESS) return;
    if (statuses_ != MPI_STATUSES_IGNORE) {
      for (int i = 0; first && i < count_; ++i) statuses_[i].MPI_ERROR = MPI_SUCCESS;
      statuses_[count_].MPI_ERROR = failure.code;
    }
    if (!first) return;
    first_ = std::move(failure);
    first_position_ = position;
  }

  MPI_Status* statuses_;
  int count_ = 0;
  Failure first_;
  int first_position_ = 0;
};

// Checks the handles in turn, and gives `visit` the position of each active request and whether it
// is done, until that returns false, which leaves the rest for a later call to check. Says whether
// there was any.
template <class Visit>
[[gnu::flatten]] bool survey(int count, const MPI_Request* handles, Visit visit) {
  bool found = false;
  for (int i = 0; i < count; ++i) {
    bool done = true;
    if (handles[i] != Request::kCompletedSend) {
      const Request* const request = active_request(handles[i], i);
      if (request == nullptr) continue;
      done = request->done;
    }
    found = true;
    if (!visit(i, done)) break;
  }
  return found;
}

[[gnu::flatten]] bool any_done(int count, const MPI_Request* handles) noexcept {
  return std::any_of(handles, handles + count, [](MPI_Request handle) {
    const Request* const request = Request::find(handle);
    return request != nullptr && request->active && request->done;
  });
}

// What a call on several requests waits for.
struct Awaited {
  void operator()(ch3::Explanation& why) const {
    if (any) why.any_will_do();
    for (int i = 0; i < count; ++i) {
      const Request* const request = Request::find(handles[i]);
      if (request != nullptr && request->active) why.awaits(*request);
    }
  }

  int count;
  const MPI_Request* handles;
  bool any = false;
};

template <class Handle>
void test_one(Handle& handle, bool& flag, MPI_Status* status) {
  Request* const request = active_request(handle);
  flag = ch3::holds_after_progress([&] { return request == nullptr || request->done; },
                                   Awaited{1, &handle});
  if (request == nullptr) return fill_empty_status(status);
  if (flag) conclude_one(*request, handle, status);
}

template <class Handle>
[[gnu::flatten]] void wait_for_all(int count, Handle* handles, MPI_Status* statuses) {
  Statuses results(statuses);
  Request* next = nullptr;
  for (int i = 0; i < count; ++i) {
    if constexpr (!std::is_const_v<Handle>) {
      if (handles[i] == Request::kCompletedSend) {
        handles[i] = MPI_REQUEST_NULL;
        results.add_empty();
        next = nullptr;
        continue;
      }
    }
    // Each is found a turn early: see docs/architecture.md#stores.
    Request* request = next;
    if (i + 1 < count) next = Request::find_even_if_vacant(handles[i + 1]);
    if (request == nullptr || request->released || !request->active) {
      request = active_request(handles[i], i);
    }
    if (request == nullptr) {
      results.add_empty();
      continue;
    }
    if (!request->done) ch3::wait(*request, Awaited{count - i, handles + i});
    results.add(*request, handles[i], i);
  }
  results.raise_any_failure();
}

template <class Handle>
void test_all(int count, Handle* handles, bool& flag, MPI_Status* statuses) {
  const auto all_done = [&] {
    bool all = true;
    survey(count, handles, [&](int /*position*/, bool done) { return all = done; });
    return all;
  };
  flag = ch3::holds_after_progress(all_done, Awaited{count, handles});
  if (flag) wait_for_all(count, handles, statuses);
}

enum class Patience { test, wait };

// The requests that are done lie from `first` to before `end`.
struct Found {
  bool any_active = false;
  int first = 0;
  int end = 0;
};

// Unless it is to find all, it stops at the first.
template <bool kAll>
Found find_done(int count, const MPI_Request* handles, Patience patience) {
  Found found;
  const auto is_settled = [&] {
    int first = count;
    int end = 0;
    const bool any_active = survey(count, handles, [&](int position, bool done) {
      if (!done) return true;
      first = std::min(first, position);
      end = position + 1;
      return kAll;
    });
    found = {any_active, first, end};
    return !any_active || end != 0;
  };
  const Awaited awaited{count, handles, true};
  if (patience == Patience::test) {
    ch3::holds_after_progress(is_settled, awaited);
    return found;
  }
  while (!is_settled()) ch3::wait_until([&] { return any_done(count, handles); }, awaited);
  return found;
}

template <class Handle>
void complete_any(int count, Handle* handles, Patience patience, int& index, bool& flag,
                  MPI_Status* status) {
  index = MPI_UNDEFINED;
  const Found found = find_done<false>(count, handles, patience);
  flag = !found.any_active || found.end != 0;
  if (!found.any_active) return fill_empty_status(status);
  if (!flag) return;
  index = found.first;
  conclude_one(request_of(handles[index]), handles[index], status);
}

template <class Handle>
void complete_some(int count, Handle* handles, Patience patience, int& outcount, int* indices,
                   MPI_Status* statuses) {
  outcount = MPI_UNDEFINED;
  const auto [any_active, first, end] = find_done<true>(count, handles, patience);
  if (!any_active) return;
  Statuses results(statuses);
  for (int i = first; i < end; ++i) {
    Request* const request = active_request(handles[i], i);
    if (request == nullptr || !request->done) continue;
    indices[results.count()] = i;
    results.add(*request, handles[i], i);
  }
  outcount = results.count();
  results.raise_any_failure();
}

}  // namespace

void wait(MPI_Request* request, MPI_Status* status) {
  Request* const awaited = active_request(*request);
  if (awaited == nullptr) return fill_empty_status(status);
  ch3::wait(*awaited);
  conclude_one(*awaited, *request, status);
}

void waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  survey(count, requests, [](int /*position*/, bool /*done*/) { return true; });
  ch3::count_pass();
  wait_for_all(count, requests, statuses);
}

void waitany(int count, MPI_Request* requests, int& index, MPI_Status* status) {
  bool flag = false;
  ch3::count_pass();
  complete_any(count, requests, Patience::wait, index, flag, status);
}

void waitsome(int incount, MPI_Request* requests, int& outcount, int* indices,
              MPI_Status* statuses) {
  // A request that is always complete must not starve the others.
  ch3::progress();
  complete_some(incount, requests, Patience::wait, outcount, indices, statuses);
}

void test(MPI_Request* request, bool& flag, MPI_Status* status) {
  test_one(*request, flag, status);
}

void testall(int count, MPI_Request* requests, bool& flag, MPI_Status* statuses) {
  test_all(count, requests, flag, statuses);
}

void testany(int count, MPI_Request* requests, int& index, bool& flag, MPI_Status* status) {
  complete_any(count, requests, Patience::test, index, flag, status);
}

void testsome(int incount, MPI_Request* requests, int& outcount, int* indices,
              MPI_Status* statuses) {
  complete_some(incount, requests, Patience::test, outcount, indices, statuses);
}

void request_get_status(MPI_Request request, bool& flag, MPI_Status* status) {
  test_one(std::as_const(request), flag, status);
}

void request_get_status_all(int count, const MPI_Request* requests, bool& flag,
                            MPI_Status* statuses) {
  test_all(count, requests, flag, statuses);
}

void request_get_status_any(int count, const MPI_Request* requests, int& index, bool& flag,
                            MPI_Status* status) {
  complete_any(count, requests, Patience::test, index, flag, status);
}

void request_get_status_some(int incount, const MPI_Request* requests, int& outcount, int* indices,
                             MPI_Status* statuses) {
  complete_some(incount, requests, Patience::test, outcount, indices, statuses);
}

}  // namespace tern::mpi
