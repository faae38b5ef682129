#include "coll/execution/executor.hpp"

#include <algorithm>
#include <new>

#include "datatype/cursor.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::coll {

void Executor::begin(const Step& step) noexcept {
  try {
    if (step.action == Step::Action::copy) {
      copy(step.source, step.target, step.peer);
    } else if (step.action == Step::Action::combine) {
      if (!failed()) combine(step);
    } else if (failed() && step.action == Step::Action::send) [[unlikely]] {
      send_failure(step);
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
  Comm& comm = context(step.side);
  const int tag = this->tag(step.side);
  const bool sending = step.action == Step::Action::send;
  if (sending && ch3::try_send(comm, step.source, step.peer, tag)) return;
  // Grown first, so that no request is ever without its entry.
  if (transfers_.size() == transfers_.capacity()) transfers_.reserve(2 * transfers_.size() + 4);
  if (sending) {
    transfers_.push_back(
        {&ch3::start_send(comm, step.source, step.peer, tag), {0, step.peer, step.side, false}});
  } else {
    transfers_.push_back({&ch3::start_receive(comm, step.target, step.peer, tag),
                          {step.target.bytes(), step.peer, step.side, true}});
  }
}

// An empty message has nothing that could be wrong, unless its coming is all that counts.
void Executor::send_failure(Step step) {
  static constexpr std::byte kUnwanted{};
  if (is_barrier_ || step.source.bytes() != 0) {
    send_notice(context(step.side), step.peer, error_);
    step.source = Buffer::of_bytes(&kUnwanted, is_barrier_ ? 1 : 0);
  }
  begin_transfer(step);
}

void Executor::copy(const Buffer& from, const Buffer& to, int owner) {
  if (from.bytes() != to.bytes()) report(length_mismatch(owner, from.bytes(), to.bytes()));
  const std::size_t length = std::min(from.bytes(), to.bytes());
  if (length != 0) copy_buffer(from, to, length);
}

void Executor::combine(const Step& step) const {
  const Buffer& left = step.source;
  const Buffer& out = step.target;
  const Buffer right(step.right, out.count, *out.type);
  if (out.bytes() == 0) return;
  const Op& op = op_ != nullptr ? *op_ : Op::predefined(MPI_SUM);
  if (on_gpu(left) || on_gpu(right) || on_gpu(out)) [[unlikely]] {
    reduce_with_gpu(op, left, right, out);
  } else if (const Kernel kernel = op.kernel(*out.type)) {
    kernel(left.first_byte(), right.first_byte(), out.first_byte(), out.bytes());
  } else if (out.base == left.base) {
    // Not the other way round even if it commutes: all ranks must get the same bits.
    op.apply(left.base, right.base, out.count, *out.type);
    copy_buffer(right, out, out.bytes());
  } else {
    if (out.base != right.base) copy_buffer(right, out, out.bytes());
    op.apply(left.base, out.base, out.count, *out.type);
  }
}

void Executor::judge(const ch3::Status& status, const Expected& expected) noexcept {
  if (!expected.receives) return report(status.error);
  if (status.tag != tag(expected.side) || status.error != MPI_SUCCESS ||
      status.bytes < expected.least) [[unlikely]] {
    reject(status, expected);
  }
}

void Executor::reject(const ch3::Status& status, const Expected& expected) noexcept {
  const int tag = this->tag(expected.side);
  // A receive that met no message, through a failure or because it was given up, has no tag.
  if (status.tag != tag && !ch3::is_signed_tag(status.tag)) return report(status.error);
  const int passed_on = take_notice(context(expected.side), expected.peer);
  if (status.tag != tag && recorded_class(passed_on) != MPI_ERR_PROC_ABORTED) {
    report(tag_mismatch(expected.peer, status.tag, tag));
  } else if (passed_on != MPI_SUCCESS) {
    report(passed_on);
  } else if (status.error != MPI_SUCCESS) {
    report(status.error);
  } else {
    report(length_mismatch(expected.peer, status.bytes, expected.least));
  }
}

bool Executor::settled() noexcept {
  while (!transfers_.empty() && transfers_.back().request->done) {
    const Outstanding transfer = transfers_.back();
    transfers_.pop_back();
    judge(transfer.request->status, transfer.expected);
    transfer.request->release();
  }
  return transfers_.empty();
}

void Executor::receive(const Step& step) {
  judge(ch3::receive(context(step.side), step.target, step.peer, tag(step.side)),
        {step.target.bytes(), step.peer, step.side, true});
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
