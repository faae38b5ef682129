#include "mpi/rma/origin.hpp"

#include "mpi/rma/record.hpp"
#include "mpi/rma/spares.hpp"
#include "mpid/ch3/tracking.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::rma {
namespace {

// Above this, a second message costs less than copying at both ends.
constexpr Count kLongestInline = 16 << 10;
// In a window's batches to all targets together.
constexpr std::size_t kMostHeldBytes = 8 << 20;

int error_for(Result status, int rank) {
  if (status == Result::done) return MPI_SUCCESS;
  if (status == Result::gpu_failed) {
    return record_error(MPI_ERR_OTHER,
                        fmt::format("the GPU of rank {} could not reach the window's memory; check "
                                    "that it has not been freed, and that rank's earlier kernels",
                                    rank));
  }
  if (status == Result::lock_lost) {
    return record_error(MPI_ERR_PROC_ABORTED,
                        fmt::format("the lock on rank {} cannot be had: a process of the window, "
                                    "which may hold it, is lost",
                                    rank));
  }
  if (status != Result::out_of_range) {
    return record_error(MPI_ERR_OTHER,
                        fmt::format("a one-sided message to or from rank {} is malformed", rank));
  }
  return record_error(MPI_ERR_RMA_RANGE,
                      fmt::format("an access lies outside the memory that rank {} has attached to "
                                  "the window; check the displacement, count and datatype",
                                  rank));
}

// The lock that the next batch to that rank, on another node, must ask for.
LockType take_unrequested_lock(Epochs& epochs, int rank) {
  if (Epochs::Lock* lock = epochs.find(rank)) {
    return std::exchange(lock->requested, true) ? LockType::none : lock->type;
  }
  if (epochs.access != Epochs::Access::lock_all || epochs.lock_all_type == LockType::none) {
    return LockType::none;
  }
  epochs.locks.insert(epochs.place_of(rank), {rank, LockType::shared, true});
  return LockType::shared;
}

template <class Iterator>
struct Range {
  [[nodiscard]] Iterator begin() const noexcept { return first; }
  [[nodiscard]] Iterator end() const noexcept { return last; }
  Iterator first;
  Iterator last;
};

}  // namespace

auto RmaOrigin::routes_to(int rank) noexcept {
  const auto [first, last] =
      rank == kEveryone ? std::pair(routes_.begin(), routes_.end()) : routes_.equal_range(rank);
  return Range<decltype(routes_)::iterator>{first, last};
}

void RmaOrigin::Batch::reset() noexcept {
  head = {};
  commands.shorten(0);
  answer.shorten(0);
  answer_size = sizeof(AnswerHead);
  deliveries.clear();
  request = nullptr;
  uses_buffers = false;
}

RmaOrigin::~RmaOrigin() {
  if (linked()) stop_task();
  Spares<Batch>::of(comm_).drop();
}

RmaOrigin::Batch& RmaOrigin::open_batch(int rank) {
  Batch& batch = Spares<Batch>::of(comm_).append_to(routes_[rank]);
  batch.number = ++batches_opened_;
  if (control_of(slab_, rank) == nullptr) batch.head.lock = take_unrequested_lock(epochs_, rank);
  batch.commands.extend(sizeof(BatchHead));
  held_bytes_ += sizeof batch + batch.commands.size() + batch.answer_size;
  if (!linked()) start_task(comm_);
  return batch;
}

RmaOrigin::Batch& RmaOrigin::batch_for(int rank, std::size_t command_bytes,
                                       std::size_t answer_bytes) {
  const auto has_room = [&] {
    const auto route = routes_.find(rank);
    return held_bytes_ < kMostHeldBytes &&
           (route == routes_.end() || route->second.size() < kMostBatches);
  };
  while (true) {
    const auto route = routes_.find(rank);
    if (route != routes_.end() && route->second.back().transfers.empty()) {
      Batch& open = route->second.back();
      if (open.commands.size() + command_bytes <= kLongestMessage &&
          open.answer_size + answer_bytes <= kLongestMessage && held_bytes_ < kMostHeldBytes) {
        return open;
      }
      send(rank, open);
    }
    if (has_room()) return open_batch(rank);
    ch3::wait_until(has_room, [&](ch3::Explanation& why) { explain_serving(why, comm_, rank); });
  }
}

void RmaOrigin::add(Batch& batch, std::size_t size, std::optional<Delivery> delivery) {
  if (delivery) {
    const std::size_t answer_bytes = answer_size_for(delivery->bytes);
    batch.deliveries.push_back(std::move(*delivery));
    batch.answer_size += answer_bytes;
    held_bytes_ += answer_bytes;
    batch.uses_buffers = true;
  }
  batch.commands.extend(size);
  ++batch.head.commands;
  held_bytes_ += size;
}

bool RmaOrigin::issue_run(int rank, const Action& action, Aint offset, Count bytes,
                          const void* input, void* output) {
  if (bytes > kLongestInline) return false;
  const std::size_t size = run_command_size(action, bytes);
  Batch& batch = batch_for(rank, size, action.fetches() ? answer_size_for(bytes) : 0);
  write_run_command(batch.commands.reserve(size), action, offset, bytes, input);
  add(batch, size,
      action.fetches() ? std::optional(Delivery::of_run(output, bytes)) : std::nullopt);
  return true;
}

ch3::Request* RmaOrigin::issue(Access& access, bool wants_request) {
  ch3::Request* request = nullptr;
  if (!access.action.atomic() && access.type->contiguous && access.bytes > kLongestInline) {
    pack_bulk(access, wants_request, request);
  } else {
    pack(access, wants_request && access.action.fetches(), request);
  }
  return request;
}

void RmaOrigin::pack_bulk(const Access& access, bool wants_request, ch3::Request*& request) {
  const Stripe run{access.offset + access.type->true_lower_bound, access.bytes, 1, 0};
  const std::size_t size = command_size({&run, 1});
  Batch& batch = batch_for(access.rank, size, 0);
  const int flags = Method::kBulk | (wants_request ? Method::kHasRequest : 0);
  write_command(batch.commands.reserve(size), Method::of(access.action, flags), {&run, 1});
  add(batch, size);
  batch.uses_buffers = true;
  if (wants_request) request = batch.request = &make_request(comm_, access.rank);
  send(access.rank, batch);

  const bool puts = access.action.verb == Verb::put;
  if (!puts && access.action.verb != Verb::get) return;
  const ch3::ActivityScope activity(ch3::Activity::one_sided);
  const int error = batch.transfers.start_bulk(comm_, puts, puts ? access.input : access.output,
                                               access.rank, puts ? kBulkPutTag : kBulkGetTag);
  if (error == MPI_SUCCESS) return;
  if (request != nullptr) request->release();
  fail_recorded(error);
}

void RmaOrigin::pack(Access& access, bool wants_request, ch3::Request*& request) {
  const bool fetches = access.action.fetches();
  for (BatchWriter writer(access); writer.next();) {
    Batch& batch =
        batch_for(access.rank, writer.size(), fetches ? answer_size_for(writer.bytes()) : 0);
    const bool ends_request = wants_request && writer.is_last();
    // A GPU's copy may fail, which must not leave half a command.
    writer.write(batch.commands.reserve(writer.size()), ends_request ? Method::kHasRequest : 0);
    add(batch, writer.size(), fetches ? std::optional(writer.delivery()) : std::nullopt);
    if (ends_request) {
      request = batch.request = &make_request(comm_, access.rank);
      send(access.rank, batch);
    }
  }
}

void RmaOrigin::request_lock(int rank) { batch_for(rank, 0, 0); }

void RmaOrigin::release_lock(int rank, LockType type) {
  Batch& batch = batch_for(rank, 0, 0);
  batch.head.unlock = type;
  send(rank, batch);
}

void RmaOrigin::send(int rank, Batch& batch) noexcept {
  const ch3::ActivityScope activity(ch3::Activity::one_sided);
  batch.commands.write(0, batch.head);
  ch3::Request& sending = ch3::start_send(comm_, batch.commands.buffer(), rank, kBatchTag);
  batch.answer.extend(batch.answer_size);
  ch3::Request& answer = ch3::start_receive(comm_, batch.answer.buffer(), rank, kAnswerTag);
  ch3::expect_reply(answer, comm_.vc(rank));
  batch.transfers.add(answer);
  batch.transfers.add(sending);
}

void RmaOrigin::send(int rank) noexcept {
  for (auto& [target, route] : routes_to(rank)) {
    if (route.back().transfers.empty()) send(target, route.back());
  }
}

void RmaOrigin::settle(int rank, Batch& batch) noexcept {
  const bool whole = batch.transfers[0].status.bytes == batch.answer_size;
  int error = batch.transfers.clear();
  if (error == MPI_SUCCESS && !whole) error = error_for(Result::malformed, rank);
  int request_error = error;
  if (error == MPI_SUCCESS) {
    const auto head = batch.answer.read<AnswerHead>(0);
    error = error_for(head.status, rank);
    request_error = error_for(head.request_status, rank);
    std::size_t position = sizeof head;
    for (const Delivery& delivery : batch.deliveries) {
      const int failure = error_of([&] {
        if (batch.answer.read<Result>(position) != Result::done) return;
        delivery.make(batch.answer.data() + position + sizeof(Result));
      });
      if (failure != MPI_SUCCESS) error = request_error = failure;
      position += answer_size_for(delivery.bytes);
    }
  }
  if (failure_ == MPI_SUCCESS) failure_ = error;
  if (batch.request != nullptr) {
    batch.request->status.error = request_error;
    batch.request->complete();
  }
  held_bytes_ -= sizeof batch + batch.commands.size() + batch.answer_size;
}

bool RmaOrigin::advance() noexcept {
  bool moved = false;
  for (auto place = routes_.begin(); place != routes_.end();) {
    auto& [rank, route] = *place;
    if (route.back().transfers.empty()) {
      send(rank, route.back());
      moved = true;
    }
    for (; !route.empty() && route.front().transfers.done();
         Spares<Batch>::of(comm_).take_first_of(route)) {
      settle(rank, route.front());
      moved = true;
    }
    place = route.empty() ? routes_.erase(place) : std::next(place);
  }
  if (routes_.empty()) stop_task();
  return moved;
}

bool RmaOrigin::flush(int rank, Completion completion) {
  // Other threads may go on issuing.
  const std::uint64_t last = batches_opened_;
  const auto awaited = [&](const Batch& batch) {
    return batch.number <= last && (completion == Completion::remote || batch.uses_buffers ||
                                    (completion == Completion::sent &&
                                     (batch.transfers.empty() || !batch.transfers[1].done)));
  };
  const auto holds_up = [&](const auto& route) {
    return std::any_of(route.second.begin(), route.second.end(), awaited);
  };
  const auto complete = [&] {
    const auto routes = routes_to(rank);
    return std::none_of(routes.begin(), routes.end(), holds_up);
  };
  if (complete()) return false;
  send(rank);
  ch3::wait_until(complete, [&](ch3::Explanation& why) {
    for (const auto& route : routes_to(rank)) {
      if (!holds_up(route)) continue;
      const bool locks = route.second.front().head.lock != LockType::none;
      why.awaits(fmt::format("rank {} to {}serve one-sided operations", route.first,
                             locks ? "grant its lock and " : ""),
                 &comm_);
    }
  });
  return true;
}

void RmaOrigin::report_failure() {
  if (failure_ != MPI_SUCCESS) fail_recorded(std::exchange(failure_, MPI_SUCCESS));
}

}  // namespace tern::rma
