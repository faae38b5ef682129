#include "mpi/partitioned/operation.hpp"

#include <algorithm>
#include <climits>
#include <new>
#include <utility>

#include "datatype/cursor.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {

PartitionedOperation::PartitionedOperation(Comm& comm, Partitioning own)
    : comm_(comm), own_(std::move(own)), pair_(make_ref<Comm>()) {
  Count bytes = 0;
  if (__builtin_mul_overflow(own_.count, own_.type->size, &bytes) ||
      __builtin_mul_overflow(bytes, own_.partitions, &bytes)) {
    fail(MPI_ERR_COUNT, "{} partitions of {} elements are more than memory can hold",
         own_.partitions, own_.count);
  }
  if (own_.peer == MPI_PROC_NULL) return;
  const ch3::Process peer = comm.destinations().at(own_.peer);
  pair_->bind(make_ref<ch3::RankMap>(*peer.job, peer.rank, 1, 1), 0, {}, comm.channel());
}

void PartitionedOperation::start(ch3::Request& request) {
  request.status = {};
  request_ = &request;
  transfers_.clear();
  settled_ = 0;
  begin_round();
  start_task(comm_);
  advance();
}

void PartitionedOperation::cancel(ch3::Request& /*request*/) {
  fail(MPI_ERR_REQUEST, "a partitioned request cannot be cancelled; complete it instead");
}

// No rank is given while data moves, or while this process has yet to mark a partition ready.
void PartitionedOperation::explain(ch3::Explanation& why) const {
  using Stage = ch3::Request::Stage;
  const ch3::Request* const next = settled_ < transfers_.size() ? transfers_[settled_] : nullptr;
  const bool unmatched =
      next == nullptr || next->stage == Stage::posted || next->stage == Stage::rts_sent;
  if (const char* const step = step_of_peer();
      step != nullptr && unmatched && own_.peer != MPI_PROC_NULL) {
    return why.awaits(fmt::format("{} with tag {}", step, own_.tag), &comm_, own_.peer);
  }
  why.awaits(fmt::format("a partitioned transfer with rank {}, tag {},", own_.peer, own_.tag),
             &comm_);
}

bool PartitionedOperation::advance() noexcept {
  if (request_ == nullptr) return false;
  const ch3::ActivityScope scope(ch3::Activity::unlabelled);  // not that of a call that waits
  const std::size_t before = transfers_.size() + settled_;
  bool all_started = true;
  try {
    if (own_.peer != MPI_PROC_NULL) all_started = start_transfers();
  } catch (const Error& error) {
    request_->status.error = record_error(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    request_->status.error = record_error(MPI_ERR_NO_MEM, "no memory for so many partitions");
  }
  while (settled_ < transfers_.size() && settle(settled_)) ++settled_;
  if (!all_started || settled_ < transfers_.size()) {
    if (all_started) wait_for(*transfers_[settled_]);
    return transfers_.size() + settled_ != before;
  }
  stop_task();
  std::exchange(request_, nullptr)->complete();
  return true;
}

bool PartitionedOperation::settle(std::size_t index) {
  ch3::Request*& transfer = transfers_[index];
  if (transfer == nullptr) return true;
  if (!transfer->done) return false;
  if (request_->status.error == MPI_SUCCESS) request_->status.error = transfer->status.error;
  on_transferred(index, transfer->status.bytes);
  std::exchange(transfer, nullptr)->release();
  return true;
}

void PartitionedOperation::check_partition(int partition) const {
  if (partition < 0 || partition >= own_.partitions) {
    fail(MPI_ERR_ARG, "there is no partition {}: the request has {}, numbered from 0", partition,
         own_.partitions);
  }
}

Buffer PartitionedOperation::elements(Count first, Count count) const noexcept {
  // Integer arithmetic, since the base may be MPI_BOTTOM.
  const auto address = reinterpret_cast<std::intptr_t>(own_.base) + first * own_.type->extent;
  return {reinterpret_cast<void*>(address), count, *own_.type};
}

PartitionedSend::PartitionedSend(Comm& comm, Partitioning own)
    : PartitionedOperation(comm, std::move(own)),
      split_{static_cast<std::size_t>(own_.partitions), partition_bytes()},
      ready_(own_.partitions),
      left_below_(own_.partitions) {
  if (own_.peer != MPI_PROC_NULL) claim_ = claim_invitation(comm, own_.peer, own_.tag);
}

PartitionedSend::~PartitionedSend() { forget_left_partitions(); }

// A round that fails, or has no peer, ends before its partitions are ready.
void PartitionedSend::forget_left_partitions() noexcept {
  if (left_ == kNone) return;
  comm_.vci().tasks.wake_handed_over();
  was_handed_over();
  left_ = kNone;
}

void PartitionedSend::begin_round() {
  forget_left_partitions();
  for (std::atomic<bool>& each : ready_) each.store(false, std::memory_order_relaxed);
  unsent_.clear();
  ready_count_ = 0;
}

void PartitionedSend::mark_ready(std::span<const int> partitions) {
  for (const int partition : partitions) check_partition(partition);
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    if (ready_[partitions[i]].load(std::memory_order_relaxed)) {
      for (const int marked : partitions.first(i)) ready_[marked] = false;
      fail(MPI_ERR_ARG, "partition {} is ready already; mark each once after each start",
           partitions[i]);
    }
    ready_[partitions[i]].store(true, std::memory_order_relaxed);
  }
  ch3::Vci& channel = comm_.vci();
  if (const ch3::TryLocked locked(channel); locked) {
    ready_count_ += static_cast<int>(partitions.size());
    unsent_.insert(unsent_.end(), partitions.begin(), partitions.end());
    advance();
  } else {
    // Once the last is left, another thread may complete the request and free this.
    for (const int partition : partitions) leave_for_holder(partition);
    ch3::wake_for_tasks(channel);
  }
  ch3::advance_tasks_if_handed_work(channel);
}

void PartitionedSend::leave_for_holder(int partition) noexcept {
  int top = left_;
  do {
    left_below_[partition] = top;
  } while (!left_.compare_exchange_weak(top, partition));
  if (top == kNone) hand_over(comm_.vci().tasks);
}

void PartitionedSend::take_left_partitions() {
  if (!was_handed_over()) return;
  for (int left = left_.exchange(kNone); left != kNone; left = left_below_[left]) {
    ++ready_count_;
    unsent_.push_back(left);
  }
}

bool PartitionedSend::start_transfers() {
  take_left_partitions();
  if (claim_) {
    if (!collect_invitation(comm_, own_.peer, claim_)) return wait_for(claim_->settled), false;
    pair_->set_destination_id(claim_->context.value_or(0));
    claim_.reset();
    const ch3::ActivityScope scope(ch3::Activity::internal);
    send(split_.buffer(), kSplitTag);
  }
  for (const int partition : unsent_) {
    send(elements(partition * own_.count, own_.count), tag_of(partition));
  }
  unsent_.clear();
  if (ready_count_ != own_.partitions) return suspend(), false;
  return true;
}

void PartitionedSend::send(const Buffer& buffer, int tag) {
  if (ch3::try_send(*pair_, buffer, 0, tag)) return;
  transfers_.push_back(&ch3::start_send(*pair_, buffer, 0, tag));
}

PartitionedReceive::PartitionedReceive(Comm& comm, Partitioning own)
    : PartitionedOperation(comm, std::move(own)) {
  if (own_.peer == MPI_PROC_NULL) return;
  invite(comm, own_.peer, own_.tag, pair_->context_id());
}

void PartitionedReceive::begin_round() {
  request_->status.source = own_.peer;
  if (own_.peer != MPI_PROC_NULL) request_->status.tag = own_.tag;
}

bool PartitionedReceive::learn_layout() {
  if (split_receive_ == nullptr) {
    const ch3::ActivityScope scope(ch3::Activity::internal);
    split_receive_ = &ch3::start_receive(*pair_, split_.buffer(), 0, kSplitTag);
  }
  if (!split_receive_->done) return wait_for(*split_receive_), false;
  const int error = split_receive_->status.error;
  std::exchange(split_receive_, nullptr)->release();
  if (error != MPI_SUCCESS) fail_recorded(error);
  Count bytes = 0;
  if (split_.partitions > INT_MAX ||
      __builtin_mul_overflow(split_.partitions, split_.partition_bytes, &bytes)) {
    fail(MPI_ERR_OTHER, "rank {} sent a malformed split of partitions", own_.peer);
  }
  if (!own_.type->contiguous && capacity() != 0 && split_.partition_bytes % own_.type->size != 0) {
    staging_.resize(capacity());
  }
  split_known_ = true;
  return true;
}

bool PartitionedReceive::start_transfers() {
  if (!split_known_ && !learn_layout()) return false;
  transfers_.reserve(split_.partitions);
  for (std::size_t i = transfers_.size(); i < split_.partitions; ++i) {
    transfers_.push_back(&ch3::start_receive(*pair_, place_for(i), 0, tag_of(i)));
  }
  return true;
}

// What lies past the end of the buffer gets no room, and so is reported as truncated.
Buffer PartitionedReceive::place_for(std::size_t send_partition) {
  const std::size_t offset = std::min(send_partition * split_.partition_bytes, capacity());
  const std::size_t length = std::min(split_.partition_bytes, capacity() - offset);
  if (length == 0) return Buffer::of_bytes(nullptr, 0);
  if (!staging_.empty()) return Buffer::of_bytes(&staging_[offset], length);
  if (own_.type->contiguous) return Buffer::of_bytes(elements(0, 0).first_byte() + offset, length);
  const Count size = own_.type->size;
  return elements(static_cast<Count>(offset) / size, static_cast<Count>(length) / size);
}

void PartitionedReceive::on_transferred(std::size_t index, std::size_t bytes) {
  request_->status.bytes += bytes;
  if (staging_.empty()) return;
  const Buffer staged = place_for(index);
  if (staged.count == 0) return;
  Cursor cursor(elements(0, own_.count * own_.partitions));
  cursor.seek(index * split_.partition_bytes);
  const int error =
      error_of([&] { cursor.unpack(staged.first_byte(), std::min(bytes, staged.bytes())); });
  if (request_->status.error == MPI_SUCCESS) request_->status.error = error;
}

bool PartitionedReceive::arrived(int partition, const ch3::Request& request) {
  bool all = request_ == nullptr;
  if (!all && split_known_ && split_.partition_bytes != 0) {
    const std::size_t each = split_.partition_bytes;
    const std::size_t start = partition * partition_bytes();
    const std::size_t end =
        std::min((start + partition_bytes() + each - 1) / each, transfers_.size());
    std::size_t index = std::max(start / each, settled_);
    while (index < end && settle(index)) ++index;
    all = index >= end;
  }
  if (request.status.error != MPI_SUCCESS) fail_recorded(request.status.error);
  return all;
}

}  // namespace tern::mpi
