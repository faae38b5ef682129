#include "mpi/rma/server.hpp"

#include "datatype/copy_loops.hpp"
#include "mpi/rma/regions.hpp"
#include "mpi/rma/spares.hpp"
#include "mpi/rma/window.hpp"
#include "mpid/ch3/sleep.hpp"
#include "mpid/ch3/tracking.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::rma {

void Server::Job::reset() noexcept {
  stage = Stage::receiving;
  claim.reset();
  commands.shorten(0);
  answer.shorten(0);
  transfers.clear();
}

Server::Server(Window& window) noexcept : window_(window) {
  window_.comm().on_message(this);
  // A rank that finished making the window sooner may have sent already.
  if (ch3::probe(window_.comm(), MPI_ANY_SOURCE, kBatchTag)) start_task();
}

Server::~Server() {
  window_.comm().on_message(nullptr);
  if (linked()) stop_task();
  Spares<Job>::drop();
}

bool Server::busy_with(int origin) const {
  if (jobs_.contains(origin)) return true;
  const std::optional<ch3::Status> waiting = ch3::probe(window_.comm(), origin, kBatchTag);
  return waiting && waiting->error == MPI_SUCCESS;
}

bool Server::accept_batches() {
  Comm& comm = window_.comm();
  for (bool any = false;; any = true) {
    const std::optional<ch3::Status> found = ch3::probe(comm, MPI_ANY_SOURCE, kBatchTag);
    if (!found || found->error != MPI_SUCCESS) return any;
    std::list<Job>& jobs = jobs_[found->source];
    Job& job = Spares<Job>::append_to(jobs);
    // A batch beyond the limits is dropped, and so found malformed. An origin may have its answers
    // before their sends are known here to be complete.
    if (found->bytes <= kLongestMessage && jobs.size() <= 2 * kMostBatches) {
      job.commands.extend(found->bytes);
    }
    job.transfers.add(ch3::start_receive(comm, job.commands.buffer(), found->source, kBatchTag));
  }
}

// A batch is checked whole, so that a malformed one does nothing.
void Server::begin(int origin, Job& job) {
  const bool received = job.transfers.clear() == MPI_SUCCESS;
  BatchReader reader({job.commands.data(), received ? job.commands.size() : 0});
  const std::optional<BatchHead> head = reader.head();
  bool valid = head.has_value();
  job.head = head.value_or(BatchHead{});
  for (std::uint32_t read = 0; valid && read < job.head.commands; ++read) {
    valid = reader.next().has_value();
  }
  if (!valid || !reader.finished() ||
      (job.head.lock != LockType::none && locks_.contains(origin))) {
    job.head = {};
    job.answer.append(AnswerHead{Status::malformed, Status::malformed});
    job.stage = Job::Stage::moving_bulk;
    return;
  }
  if (job.head.lock != LockType::none) {
    job.claim.emplace(window_.control(window_.rank())->epoch_lock, job.head.lock);
    job.next_watch = window_.next_lock_watch();
    locks_[origin] = job.head.lock;
  }
  job.stage = Job::Stage::locking;
}

// False while the batch must wait. An origin that is refused the lock is refused all until it
// unlocks.
bool Server::settle_lock(int origin, Job& job) {
  if (job.claim && !job.claim->pursue(window_.rank())) {
    if (job.next_watch != kNever && now() >= job.next_watch) {
      job.next_watch = window_.next_lock_watch();
      if (error_of([&] { window_.check_other_jobs(); }) != MPI_SUCCESS) {
        locks_[origin] = LockType::none;
      }
    }
    if (locks_[origin] != LockType::none) {
      ch3::advance_tasks_at(std::min(job.claim->patience_ends(), job.next_watch));
      return false;
    }
  }
  const auto held = locks_.find(origin);
  const bool refused = held != locks_.end() && held->second == LockType::none;
  job.refusal = refused ? Status::lock_lost : Status::done;
  return true;
}

Status Server::execute(int origin, Job& job, const Order& order) {
  const bool in_range = window_.regions ? window_.regions->hold(order.stripes)
                                        : Bounds{0, window_.shape.size}.contains(order.bounds);
  const Status status = in_range ? job.refusal : Status::out_of_range;
  const bool inside = status == Status::done;
  const auto base = reinterpret_cast<Aint>(window_.base);
  if (order.bulk) {
    // A refused put is dropped as it arrives, and a refused get is sent no bytes.
    const Buffer run = inside ? Buffer::of_bytes(byte_at(base + order.bounds.first), order.bytes)
                              : Buffer::of_bytes(nullptr, 0);
    const bool gets = order.action.verb == Verb::get;
    if (!gets && order.action.verb != Verb::put) return status;
    const int error = job.transfers.start_bulk(window_.comm(), gets, run, origin,
                                               gets ? kBulkGetTag : kBulkPutTag);
    return error == MPI_SUCCESS ? status : Status::gpu_failed;
  }
  std::byte* output = nullptr;
  if (order.action.fetches()) {
    job.answer.append(status);
    output = job.answer.extend_padded(order.bytes);
    if (!inside) std::fill_n(output, order.bytes, std::byte{});
  }
  if (!inside) return status;
  const int error = error_of([&] {
    perform(order.action, {base, nullptr, window_.control(window_.rank())}, order.stripes,
            order.bytes, order.input, output);
  });
  return error == MPI_SUCCESS ? status : Status::gpu_failed;
}

void Server::execute(int origin, Job& job) {
  BatchReader reader({job.commands.data(), job.commands.size()});
  reader.head();
  AnswerHead head{.status = job.refusal};
  job.answer.extend(sizeof head);
  while (const std::optional<Order> order = reader.next()) {
    const Status status = execute(origin, job, *order);
    Status& reported = order->has_request ? head.request_status : head.status;
    if (reported == Status::done) reported = status;
  }
  job.answer.write(0, head);
  job.stage = Job::Stage::moving_bulk;
}

void Server::answer(int origin, Job& job) {
  // The origin hears of a failed transfer itself, unless it failed on its way into a GPU.
  if (job.transfers.clear() != MPI_SUCCESS && window_.control(window_.rank())->on_gpu &&
      job.answer.read<AnswerHead>(0).status == Status::done) {
    job.answer.write(0, Status::gpu_failed);
  }
  const auto held = job.head.unlock != LockType::none ? locks_.find(origin) : locks_.end();
  if (held != locks_.end()) {
    if (held->second != LockType::none) window_.release_lock(window_.rank(), held->second);
    locks_.erase(held);
  }
  // The answer says that the stores are complete, for the ranks of this node too.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  job.transfers.add(ch3::start_send(window_.comm(), job.answer.buffer(), origin, kAnswerTag));
  job.stage = Job::Stage::answering;
}

// A batch runs while the bulk data of earlier ones is still moving, but is answered after them.
bool Server::serve(int origin, std::list<Job>& jobs) {
  using Stage = Job::Stage;
  bool moved = false;
  bool may_answer = true;
  for (Job& job : jobs) {
    const Stage before = job.stage;
    if (job.stage == Stage::receiving && job.transfers.done()) begin(origin, job);
    if (job.stage == Stage::locking && settle_lock(origin, job)) execute(origin, job);
    if (job.stage == Stage::moving_bulk && may_answer && job.transfers.done()) answer(origin, job);
    moved |= job.stage != before;
    if (job.stage < Stage::moving_bulk) break;
    may_answer = job.stage == Stage::answering;
  }
  while (!jobs.empty() && jobs.front().stage == Stage::answering && jobs.front().transfers.done()) {
    Spares<Job>::take_first_of(jobs);
    moved = true;
  }
  return moved;
}

bool Server::advance() noexcept {
  const ch3::ActivityScope activity(ch3::Activity::one_sided);
  bool moved = accept_batches();
  for (auto place = jobs_.begin(); place != jobs_.end();) {
    moved |= serve(place->first, place->second);
    place = place->second.empty() ? jobs_.erase(place) : std::next(place);
  }
  // What arrived meanwhile found the task running, and will not start it again.
  if (moved) accept_batches();
  if (jobs_.empty()) stop_task();
  return moved;
}

}  // namespace tern::rma
