#include "fortran/copies.hpp"

#include <atomic>
#include <mutex>
#include <unordered_map>

namespace tern::fortran {

// Written by the one thread that is using the request.
struct Owned {
  std::vector<Copy> copies;
  bool active;
};

namespace {

// Set for good by the first request that owns copies. Relaxed: whatever passes a request to another
// thread also orders this.
std::atomic<bool> any_owner = false;

class Owners {
 public:
  // Never destroyed: users call MPI from exit handlers and static destructors.
  static Owners& get() {
    static auto* const owners = new Owners;
    return *owners;
  }

  void add(MPI_Request request, std::shared_ptr<Owned> owned) {
    const std::lock_guard lock(mutex_);
    owned_[request] = std::move(owned);
  }

  std::shared_ptr<Owned> find(MPI_Request request) {
    const std::lock_guard lock(mutex_);
    const auto found = owned_.find(request);
    return found == owned_.end() ? nullptr : found->second;
  }

  // Another thread may already have a new request with this handle.
  void remove(MPI_Request request, const std::shared_ptr<Owned>& owned) {
    const std::lock_guard lock(mutex_);
    const auto found = owned_.find(request);
    if (found != owned_.end() && found->second == owned) owned_.erase(found);
    // Nothing will say when the library has finished with those of a freed request.
    if (owned->active) in_use_for_ever_.push_back(owned);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<MPI_Request, std::shared_ptr<Owned>> owned_;
  std::vector<std::shared_ptr<Owned>> in_use_for_ever_;
};

void write_back_if_complete(Owned& owned, MPI_Request request) {
  if (!owned.active) return;
  int complete = 0;
  PMPI_Request_get_status(request, &complete, MPI_STATUS_IGNORE);
  if (complete == 0) return;
  for (const Copy& copy : owned.copies) copy.write_back();
  owned.active = false;
}

}  // namespace

Copy::Copy(Layout layout, Use use)
    : layout_(std::move(layout)),
      use_(use),
      data_(std::make_unique_for_overwrite<char[]>(layout_.bytes())) {
  fill();
}

void Copy::write_back() const {
  if (use_ == Use::written) layout_.scatter(data());
}

void keep_copies(MPI_Request request, std::vector<Copy> copies, bool persistent) {
  any_owner.store(true, std::memory_order_relaxed);
  Owners::get().add(request, std::make_shared<Owned>(Owned{std::move(copies), !persistent}));
}

void refill_copies(const MPI_Request* requests, int count) {
  if (!any_owner.load(std::memory_order_relaxed)) return;
  for (int i = 0; i < count; ++i) {
    const std::shared_ptr<Owned> owned = Owners::get().find(requests[i]);
    if (!owned || owned->active) continue;
    for (const Copy& copy : owned->copies) copy.fill();
    owned->active = true;
  }
}

void abandon_copies(MPI_Request request) {
  if (!any_owner.load(std::memory_order_relaxed)) return;
  if (const std::shared_ptr<Owned> owned = Owners::get().find(request)) {
    write_back_if_complete(*owned, request);
    Owners::get().remove(request, owned);
  }
}

struct Completion::Watched {
  const MPI_Request* variable;
  MPI_Request request;
  std::shared_ptr<Owned> owned;
};

Completion::Completion(const MPI_Request* requests, int count) {
  if (!any_owner.load(std::memory_order_relaxed)) return;
  for (int i = 0; i < count; ++i) {
    if (auto owned = Owners::get().find(requests[i])) {
      watched_.push_back({&requests[i], requests[i], std::move(owned)});
    }
  }
}

// A null or inactive request counts as complete.
Completion::~Completion() {
  for (const Watched& watched : watched_) {
    write_back_if_complete(*watched.owned, *watched.variable);
    if (*watched.variable == MPI_REQUEST_NULL) Owners::get().remove(watched.request, watched.owned);
  }
}

}  // namespace tern::fortran
