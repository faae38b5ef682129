#include "mpi/io/worker.hpp"

#include <sched.h>

#include <condition_variable>
#include <mutex>

#include "mpid/ch3/progress.hpp"
#include "util/own_threads.hpp"

namespace tern::io {
namespace {

// The page cache takes this in about 0.2 ms. A server takes longer to answer at all.
constexpr Count kShortestOverlapped = 1 << 20;
constexpr Count kShortestOverlappedOnNfs = 64 << 10;

class Worker {
 public:
  bool start() noexcept {
    const auto run = [](void* self) -> void* { return static_cast<Worker*>(self)->run(), nullptr; };
    thread_ = start_own_thread("tern-files", run, this);
    if (!thread_) return false;
    // It may share a core with the call that wakes it, which should return first.
    const sched_param none{};
    pthread_setschedparam(*thread_, SCHED_BATCH, &none);
    return true;
  }

  void add(Errand& errand) noexcept {
    change([&] { errands_.push_back(errand); });
  }

  void stop() noexcept {
    change([&] { stopping_ = true; });
    if (thread_) pthread_join(*thread_, nullptr);
  }

 private:
  template <class Change>
  void change(const Change& make) noexcept {
    {
      const std::lock_guard lock(mutex_);
      make();
    }
    changed_.notify_one();
  }

  Errand* next() noexcept {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopping_ || !errands_.empty(); });
    return errands_.empty() ? nullptr : &errands_.pop_front();
  }

  void run() noexcept {
    while (Errand* const errand = next()) {
      errand->error = error_of([&] { errand->access->run(); });
      ch3::Vci& channel = *errand->channel;
      errand->task->hand_over(channel.tasks);  // which may destroy the errand
      ch3::wake_for_tasks(channel);
    }
  }

  std::optional<pthread_t> thread_;
  std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  List<Errand> errands_;
  bool stopping_ = false;
};

// No exit destroys it, since its thread may be running, or in a forked child be missing.
Worker* the_worker = nullptr;

}  // namespace

bool is_worth_overlap(const Storage& storage, Count bytes) noexcept {
  return bytes >= (storage.on_nfs() ? kShortestOverlappedOnNfs : kShortestOverlapped) &&
         may_start_threads();
}

bool give_to_worker(Errand& errand) noexcept {
  if (errand.access->needs_library()) return false;
  if (the_worker == nullptr) {
    std::unique_ptr<Worker> worker(new (std::nothrow) Worker);
    if (!worker || !worker->start()) return false;
    the_worker = worker.release();
  }
  the_worker->add(errand);
  return true;
}

void stop_worker() noexcept {
  const std::unique_ptr<Worker> worker(std::exchange(the_worker, nullptr));
  if (worker) worker->stop();
}

}  // namespace tern::io
