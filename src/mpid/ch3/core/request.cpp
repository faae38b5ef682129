#include "mpid/ch3/core/request.hpp"

#include "netmod/fabric_netmod.hpp"
#include "util/memory_reserve.hpp"

namespace tern::ch3 {

namespace {

void end_record(Request& request) noexcept {
  if (request.status.cancelled || request.status.error != MPI_SUCCESS) return;
  Transfer& transfer = request.transfer;
  if (transfer.sent && transfer.transport == Transport::netmod && request.vc->netmod != nullptr) {
    transfer.netmod = request.vc->netmod->name.c_str();
  }
  transfer.ended = now();
  request.status.recorded = true;
  request.pool->tracer.report(transfer);
}

void end_long_transfer(Request& request) noexcept {
  if (request.Link<Request>::linked()) request.Link<Request>::unlink();
  if (std::exchange(request.in_spell, false)) request.vc->method_times->end_transfer();
  if (!std::exchange(request.owns_ticket, false)) return;
  --request.vc->tickets_out;
  if (request.ticket != 0) request.pool->tickets.give_back(request.ticket);
}

[[gnu::noinline]] void discharge_duties(Request& request) noexcept {
  if ((request.duties & Request::kLong) != 0) end_long_transfer(request);
  if ((request.duties & Request::kAwaitsNetmod) != 0) request.pool->netmod_waits.end(request);
  if ((request.duties & Request::kAwaitsRing) != 0) --request.pool->ring_waits;
  request.stop_awaiting_answer();
  request.stop_holding();
  request.withdraw_from_fabric();
  if (request.tracked()) end_record(request);
  if ((request.duties & Request::kWakesTasks) != 0) request.completion.signal();
  request.duties = 0;
}

}  // namespace

void Operation::cancel(Request& /*request*/) {
  fail(MPI_ERR_REQUEST, "only the request of a send or a receive can be cancelled");
}

void Task::wait_for(Request& request) noexcept {
  if (request.done) return wake();
  // Whoever completes it may hold no other channel.
  if (tasks_ != &request.pool->tasks) {
    stop_task();
    enter(request.pool->tasks);
  }
  request.duties |= Request::kWakesTasks;
  wait_for(request.completion);
}

int failure_code(const Vc& lost) noexcept {
  return record_error(lost.starved ? MPI_ERR_NO_MEM : MPI_ERR_PROC_ABORTED,
                      fmt::format("rank {} of {} is lost: {}", lost.name.rank,
                                  lost.own_job ? "this job" : "a connected job", lost.failure));
}

void Request::complete() noexcept {
  if (!payload.contiguous() && !payload.close(this, status.error)) [[unlikely]] {
    return;
  }
  finish_plainly();
  if (duties != 0) [[unlikely]] {
    discharge_duties(*this);
  }
  vc = nullptr;
  if (released) pool->give_back(*this);
}

void Request::complete_as_failed(const Vc& lost) noexcept {
  status.error = failure_code(lost);
  complete();
}

void Request::release() noexcept {
  if (!done) {
    released = true;
  } else if (index != 0) {
    pool->give_back(*this);
  }
}

void Request::hold_back() noexcept {
  if (context == nullptr || (duties & kHeldBack) != 0) return;
  duties |= kHeldBack;
  context->gauges().raise(&Gauges::held_sends);
}

void Request::stop_holding() noexcept {
  if ((duties & kHeldBack) == 0) return;
  duties &= ~kHeldBack;
  context->gauges().lower(&Gauges::held_sends);
}

void Request::stop_awaiting_answer() noexcept {
  if ((duties & kAwaitsAnswer) == 0) return;
  duties &= ~kAwaitsAnswer;
  --vc->answers_due;
  vc->note_presence();
}

void Request::withdraw_from_fabric() noexcept {
  if ((duties & kExposed) == 0) return;
  duties &= ~kExposed;
  if (vc->endpoint == nullptr) return;
  static_cast<netmod::FabricNetmod&>(*vc->netmod->netmod).withdraw(*vc->endpoint, this);
}

RequestTable::Chunk& RequestTable::add_chunk(RequestPool& pool) {
  const std::lock_guard guard(growing_);
  const std::uint32_t size = size_;
  if (size == Request::kIndexLimit) {
    fail(MPI_ERR_NO_MEM, "{} requests are outstanding; complete or free some", size);
  }
  if (indices_.empty() || indices_.back().size() == size) {
    std::vector<Request*> longer(
        std::max<std::size_t>(2 * std::size_t{size}, std::tuple_size_v<Chunk>));
    std::copy_n(by_index_.load(), size, longer.begin());
    // Pairs with the second acquire in at().
    by_index_.store(indices_.emplace_back(std::move(longer)).data(), std::memory_order_release);
  }
  Chunk& chunk = *chunks_.emplace_back(std::make_unique<Chunk>());
  for (std::uint32_t index = size; Request & request : chunk) {
    request.index = index;
    request.pool = &pool;
    request.locks = pool.channel_;
    indices_.back()[index++] = &request;
  }
  // Pairs with the first acquire in at().
  size_.store(size + chunk.size(), std::memory_order_release);
  return chunk;
}

void RequestTable::shrink() noexcept {
  const auto in_use = [](const Request& each) { return each.stage != Request::Stage::vacant; };
  for (const auto& chunk : chunks_) {
    chunk->front().pool->vacant_ = nullptr;
    chunk->front().pool->chunks_.clear();
  }
  while (std::ranges::none_of(*chunks_.back(), in_use)) chunks_.pop_back();
  for (const auto& chunk : chunks_) chunk->front().pool->adopt(*chunk);
  size_ = chunks_.back()->back().index + 1;
  indices_.erase(indices_.begin(), indices_.end() - 1);
  indices_.back().resize(size_);
  indices_.back().shrink_to_fit();
  by_index_ = indices_.back().data();
}

RequestPool::RequestPool(RequestTable& table, Tracer& tracer, Tasks& tasks, int channel)
    : tracer(tracer), tasks(tasks), table_(table), channel_(only_channel(channel)) {
  if (channel != 0) return;
  Request& completed_send = take(nullptr);
  completed_send.done = true;
  completed_send.locks = 0;
}

Request& RequestPool::take(Context* context, std::unique_ptr<Operation> operation) {
  Request& request = take(context);
  if (!operation) return request;
  request.done = operation->persistent();
  request.active = !request.done;
  if (operation->needs_library()) request.locks = kLibrary;
  request.operation = std::move(operation);
  return request;
}

void RequestPool::drop_operation(Request& request) const noexcept {
  if (std::exchange(request.locks, channel_) == kLibrary) request.operation.release()->dispose();
  request.operation.reset();
}

void RequestPool::grow(const Context* context) {
  // The device's own requests have no context, and cannot be refused either.
  if (context != nullptr && !inside_task) check_reserve();
  if (chunks_.size() == chunks_.capacity()) chunks_.reserve(2 * chunks_.size() + 1);
  adopt(table_.add_chunk(*this));
}

void RequestPool::adopt(RequestTable::Chunk& chunk) noexcept {
  chunks_.push_back(&chunk);
  for (auto request = chunk.rbegin(); request != chunk.rend(); ++request) {
    if (request->stage != Request::Stage::vacant) continue;
    request->Link<>::previous = std::exchange(vacant_, &*request);
  }
}

}  // namespace tern::ch3
