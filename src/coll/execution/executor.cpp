#include "coll/execution/executor.hpp"

#include <algorithm>
#include <new>

#include "datatype/cursor.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::coll {

void Executor::begin(const Step& step) noexcept {
  try {
    if (step.action == Step::Action::copy) {
      copy(step.source, step.target);
    } else if (step.action == Step::Action::combine) {
      combine(step);
    } else {
      begin_transfer(step);
    }
  } catch (const Error& error) {
    report(record_error(recorded_class(error.code()), error.what()));
  } catch (const std::bad_alloc&) {
    report(MPI_ERR_NO_MEM);
  }
}

void Executor::begin_transfer(const Step& step) {
  const bool sending = step.action == Step::Action::send;
  if (sending && ch3::try_send(context(step), step.source, step.peer, tag_)) return;
  // Grown first, so that no request is ever without its entry.
  if (transfers_.size() == transfers_.capacity()) transfers_.reserve(2 * transfers_.size() + 4);
  if (sending) {
    transfers_.push_back({&ch3::start_send(context(step), step.source, step.peer, tag_), 0});
  } else {
    transfers_.push_back({&ch3::start_receive(context(step), step.target, step.peer, tag_),
                          step.target.bytes(), true});
  }
}

void Executor::copy(const Buffer& from, const Buffer& to) {
  if (from.bytes() != to.bytes()) report(length_mismatch(comm_.rank(), from.bytes(), to.bytes()));
  const std::size_t length = std::min(from.bytes(), to.bytes());
  if (length != 0) copy_buffer(from, to, length);
}

void Executor::combine(const Step& step) const {
  const Buffer& left = step.source;
  const Buffer& out = step.target;
  const Buffer right(step.right, out.count, *out.type);
  if (out.bytes() == 0) return;
  if (on_gpu(left) || on_gpu(right) || on_gpu(out)) [[unlikely]] {
    reduce_with_gpu(*op_, left, right, out);
  } else if (const Kernel kernel = op_->kernel(*out.type)) {
    kernel(left.first_byte(), right.first_byte(), out.first_byte(), out.bytes());
  } else if (out.base == left.base) {
    // Not the other way round even if it commutes: all ranks must get the same bits.
    op_->apply(left.base, right.base, out.count, *out.type);
    copy_buffer(right, out, out.bytes());
  } else {
    if (out.base != right.base) copy_buffer(right, out, out.bytes());
    op_->apply(left.base, out.base, out.count, *out.type);
  }
}

void Executor::judge(const ch3::Status& outcome, std::size_t least, bool received) noexcept {
  // A receive that met no message, through a failure or because it was given up, has no tag.
  if (received && outcome.tag != tag_) [[unlikely]] {
    report(ch3::is_signed_tag(outcome.tag) ? tag_mismatch(outcome.source, outcome.tag, tag_)
                                           : outcome.error);
  } else if (outcome.error != MPI_SUCCESS) [[unlikely]] {
    report(outcome.error);
  } else if (outcome.bytes < least) [[unlikely]] {
    report(length_mismatch(outcome.source, outcome.bytes, least));
  }
}

bool Executor::settled() noexcept {
  while (!transfers_.empty() && transfers_.back().request->done) {
    const Outstanding transfer = transfers_.back();
    transfers_.pop_back();
    judge(transfer.request->status, transfer.least, transfer.receives);
    transfer.request->release();
  }
  return transfers_.empty();
}

void Executor::receive(const Step& step) {
  judge(ch3::receive(context(step), step.target, step.peer, tag_), step.target.bytes(), true);
}

void Executor::settle() {
  while (!settled()) ch3::wait(*transfers_.back().request);
}

// For a collective that an exception cut short: its buffers are about to go.
void Executor::withdraw() noexcept {
  for (const Outstanding& transfer : transfers_) {
    if (!transfer.request->done) ch3::cancel(*transfer.request);
  }
  settle();
}

}  // namespace tern::coll
