// MPIX_Request_watch: telling a binding what becomes of a request, whichever language handles it.

#include "api/pt2pt.hpp"
#include "mpi/pt2pt/requests.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {
namespace {

using ch3::Request;

struct Watcher {
  MPI_Grequest_free_function* on_start;
  MPI_Grequest_free_function* on_complete;
  MPI_Grequest_free_function* on_abandon;
  MPI_Grequest_free_function* on_free;
  void* state;
};

// Stands in front of the request's own operation, of which a plain transfer has none.
class Watched final : public ch3::Operation {
 public:
  Watched(Request& request, const Watcher& watcher) noexcept
      : inner_(std::move(request.operation)), watcher_(watcher), pending_(request.active) {}

  // A request that was freed while active is destroyed as it completes.
  ~Watched() override {
    inner_.reset();
    report_completion();
    watcher_.on_free(watcher_.state);
  }

  [[nodiscard]] bool persistent() const noexcept override { return inner_ && inner_->persistent(); }

  void start(Request& request) override {
    watcher_.on_start(watcher_.state);
    inner_->start(request);
    pending_ = true;
  }

  void cancel(Request& request) override {
    if (inner_) return inner_->cancel(request);
    ch3::cancel_without_waiting(request);
  }

  void conclude(Request& request) override {
    if (inner_) inner_->conclude(request);
    report_completion();
  }

  void abandon(Request& request) override {
    if (const int code = request.done ? MPI_SUCCESS : watcher_.on_abandon(watcher_.state)) {
      fail(code,
           "the request has yet to fill a copy of its buffer, such as an array section on a GPU; "
           "complete it before freeing it");
    }
    if (inner_) inner_->abandon(request);
    // Whichever thread completes it must report that before the program can learn of it.
    request.done ? report_completion() : ch3::serialize_calls();
  }

  void explain(ch3::Explanation& why) const override {
    if (inner_) inner_->explain(why);
  }

 private:
  void report_completion() {
    if (std::exchange(pending_, false)) watcher_.on_complete(watcher_.state);
  }

  std::unique_ptr<ch3::Operation> inner_;
  Watcher watcher_;
  bool pending_;  // it has started, and its completion has not been reported
};

}  // namespace

void request_watch(MPI_Request request, MPI_Grequest_free_function* start_fn,
                   MPI_Grequest_free_function* complete_fn, MPI_Grequest_free_function* abandon_fn,
                   MPI_Grequest_free_function* free_fn, void* extra_state) {
  Request& target = request_of(request);
  auto watched = std::make_unique<Watched>(
      target, Watcher{start_fn, complete_fn, abandon_fn, free_fn, extra_state});
  // That handle is shared, and its sends are over.
  if (request == Request::kCompletedSend) return;
  target.operation = std::move(watched);
  target.locks = ch3::kLibrary;
}

}  // namespace tern::mpi
