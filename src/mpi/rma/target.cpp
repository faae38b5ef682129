#include "mpi/rma/target.hpp"

#include "datatype/copy_loops.hpp"
#include "mpi/rma/spares.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/tracking.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::rma {

void RmaTarget::Batch::reset() noexcept {
  stage = Stage::receiving;
  claim.reset();
  commands.shorten(0);
  answer.shorten(0);
  transfers.clear();
}

RmaTarget::RmaTarget(Comm& comm, const mpi::Slab& slab, const Regions* regions) noexcept
    : comm_(comm), slab_(slab), own_(*control_of(slab, comm.rank())), regions_(regions) {
  comm_.on_message(this);
  // A rank that finished making the window sooner may have sent already.
  if (!comm_.queues().unexpected.empty()) start_task(comm_);
}

RmaTarget::~RmaTarget() {
  comm_.on_message(nullptr);
  if (linked()) stop_task();
  Spares<Batch>::of(comm_).drop();
}

bool RmaTarget::busy_with(int origin) const {
  if (batches_.contains(origin) || shm_.busy_with(origin)) return true;
  const std::optional<ch3::Status> waiting = ch3::probe(comm_, origin, kBatchTag);
  return waiting && waiting->error == MPI_SUCCESS;
}

bool RmaTarget::accept_batches() {
  for (bool any = false;; any = true) {
    if (comm_.queues().unexpected.empty()) return any;
    const std::optional<ch3::Status> found = ch3::probe(comm_, MPI_ANY_SOURCE, kBatchTag);
    if (!found || found->error != MPI_SUCCESS) {
      if (shm_.accept_notices()) continue;
      return any;
    }
    std::list<Batch>& batches = batches_[found->source];
    Batch& batch = Spares<Batch>::of(comm_).append_to(batches);
    // A batch beyond the limits is dropped, and so found malformed. An origin may have its answers
    // before their sends are known here to be complete.
    if (found->bytes <= kLongestMessage && batches.size() <= 2 * kMostBatches) {
      batch.commands.extend(found->bytes);
    }
    batch.transfers.add(
        ch3::start_receive(comm_, batch.commands.buffer(), found->source, kBatchTag));
  }
}

// A batch is checked whole, so that a malformed one does nothing.
void RmaTarget::begin(int origin, Batch& batch) {
  const bool received = batch.transfers.clear() == MPI_SUCCESS;
  BatchReader reader({batch.commands.data(), received ? batch.commands.size() : 0});
  const std::optional<BatchHead> head = reader.head();
  bool valid = head.has_value();
  batch.head = head.value_or(BatchHead{});
  std::size_t answer_size = sizeof(AnswerHead);
  for (std::uint32_t read = 0; valid && read < batch.head.commands; ++read) {
    const Order* const order = reader.next();
    valid = order != nullptr;
    if (valid && !order->bulk && order->action.fetches()) {
      answer_size += answer_size_for(order->bytes);
    }
  }
  if (!valid || reader.remaining() != 0 || answer_size > kLongestMessage ||
      (batch.head.lock != LockType::none && locks_.contains(origin))) {
    batch.head = {};
    batch.answer.append(AnswerHead{Result::malformed, Result::malformed});
    batch.stage = Batch::Stage::moving_bulk;
    return;
  }
  if (batch.head.lock != LockType::none) {
    batch.claim.emplace(own_.epoch_lock, batch.head.lock);
    batch.next_watch = next_lock_watch(comm_);
    locks_[origin] = batch.head.lock;
  }
  batch.stage = Batch::Stage::locking;
}

// False while the batch must wait. An origin that is refused the lock is refused all until it
// unlocks.
bool RmaTarget::settle_lock(int origin, Batch& batch) {
  if (batch.claim && !batch.claim->pursue(comm_.rank())) {
    if (batch.next_watch != kNever && now() >= batch.next_watch) {
      batch.next_watch = next_lock_watch(comm_);
      if (error_of([&] { check_other_jobs(comm_); }) != MPI_SUCCESS) {
        locks_[origin] = LockType::none;
      }
    }
    if (locks_[origin] != LockType::none) {
      ch3::advance_tasks_at(std::min(batch.claim->patience_ends(), batch.next_watch));
      return false;
    }
  }
  const auto held = locks_.find(origin);
  const bool refused = held != locks_.end() && held->second == LockType::none;
  batch.refusal = refused ? Result::lock_lost : Result::done;
  return true;
}

Result RmaTarget::execute(int origin, Batch& batch, const Order& order) {
  const bool in_range = regions_ != nullptr ? regions_->hold(order.stripes)
                                            : Bounds{0, own_.size}.contains(order.bounds);
  const Result status = in_range ? batch.refusal : Result::out_of_range;
  const bool inside = status == Result::done;
  const Aint base = own_.address;
  if (order.bulk) {
    // A refused put is dropped as it arrives, and a refused get is sent no bytes.
    const Buffer run = inside ? Buffer::of_bytes(byte_at(base + order.bounds.first), order.bytes)
                              : Buffer::of_bytes(nullptr, 0);
    const bool gets = order.action.verb == Verb::get;
    if (!gets && order.action.verb != Verb::put) return status;
    const int error =
        batch.transfers.start_bulk(comm_, gets, run, origin, gets ? kBulkGetTag : kBulkPutTag);
    return error == MPI_SUCCESS ? status : Result::gpu_failed;
  }
  std::byte* output = nullptr;
  if (order.action.fetches()) {
    batch.answer.append(status);
    output = batch.answer.extend_padded(order.bytes);
    if (!inside) std::fill_n(output, order.bytes, std::byte{});
  }
  if (!inside) return status;
  const int error = error_of([&] {
    perform(order.action, {base, nullptr, &own_, comm_.channel(), own_.on_gpu}, order.stripes,
            order.bytes, order.input, output);
  });
  return error == MPI_SUCCESS ? status : Result::gpu_failed;
}

void RmaTarget::execute(int origin, Batch& batch) {
  BatchReader reader({batch.commands.data(), batch.commands.size()});
  reader.head();
  AnswerHead head{.status = batch.refusal};
  batch.answer.extend(sizeof head);
  while (const Order* const order = reader.next()) {
    const Result status = execute(origin, batch, *order);
    Result& reported = order->has_request ? head.request_status : head.status;
    if (reported == Result::done) reported = status;
  }
  batch.answer.write(0, head);
  batch.stage = Batch::Stage::moving_bulk;
}

void RmaTarget::answer(int origin, Batch& batch) {
  // The origin hears of a failed transfer itself, unless it failed on its way into a GPU.
  if (batch.transfers.clear() != MPI_SUCCESS && own_.on_gpu &&
      batch.answer.read<AnswerHead>(0).status == Result::done) {
    batch.answer.write(0, Result::gpu_failed);
  }
  const auto held = batch.head.unlock != LockType::none ? locks_.find(origin) : locks_.end();
  if (held != locks_.end()) {
    if (held->second != LockType::none)
      release_epoch_lock(comm_, slab_, comm_.rank(), held->second);
    locks_.erase(held);
  }
  // The answer says that the stores are complete, for the ranks of this node too.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  batch.transfers.add(ch3::start_send(comm_, batch.answer.buffer(), origin, kAnswerTag));
  batch.stage = Batch::Stage::answering;
}

// A batch runs while the bulk data of earlier ones is still moving, but is answered after them.
bool RmaTarget::serve(int origin, std::list<Batch>& batches) {
  using Stage = Batch::Stage;
  bool moved = false;
  bool may_answer = true;
  for (Batch& batch : batches) {
    const Stage before = batch.stage;
    if (batch.stage == Stage::receiving && batch.transfers.done()) begin(origin, batch);
    if (batch.stage == Stage::locking && settle_lock(origin, batch)) execute(origin, batch);
    if (batch.stage == Stage::moving_bulk && may_answer && batch.transfers.done())
      answer(origin, batch);
    moved |= batch.stage != before;
    if (batch.stage < Stage::moving_bulk) break;
    may_answer = batch.stage == Stage::answering;
  }
  while (!batches.empty() && batches.front().stage == Stage::answering &&
         batches.front().transfers.done()) {
    Spares<Batch>::of(comm_).take_first_of(batches);
    moved = true;
  }
  return moved;
}

bool RmaTarget::advance() noexcept {
  const ch3::ActivityScope activity(ch3::Activity::one_sided);
  bool moved = accept_batches();
  for (auto place = batches_.begin(); place != batches_.end();) {
    moved |= serve(place->first, place->second);
    place = place->second.empty() ? batches_.erase(place) : std::next(place);
  }
  // What arrived meanwhile found the task running, and will not start it again.
  if (moved) accept_batches();
  if (batches_.empty()) stop_task();
  return moved;
}

}  // namespace tern::rma
