#include "mpi/rma/shm_origin.hpp"

#include "mpi/rma/record.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/neighbor.hpp"

namespace tern::rma {
namespace {

constexpr std::size_t kBatchHead = offsetof(SharedBatch, commands);
constexpr std::size_t kMostRoom = sizeof SharedBatch::commands;
// This much is posted without a flush, so that the target works while the origin goes on.
constexpr std::size_t kLongestUnposted = 1024;
constexpr Count kShortestPiece = 2 << 10;
constexpr Count kShortestStreamed = 16 << 10;
constexpr Nanoseconds kLeastPatience = 2 * kMicrosecond;
constexpr Nanoseconds kMostPatience = 100 * kMicrosecond;

// Short enough for both ranks to work on a long access at once.
Count piece_for(const Access& access) noexcept {
  return std::clamp<Count>(access.bytes / 8, kShortestPiece, 16 << 10);
}

// Roughly what cross-memory attach takes.
Nanoseconds effort_of(Stripes stripes) noexcept {
  constexpr Nanoseconds kForRun = 350;
  constexpr Count kBytesInNanosecond = 4;
  Nanoseconds effort = kMicrosecond;
  for (const Stripe& stripe : stripes) {
    effort += stripe.count * (kForRun + stripe.length / kBytesInNanosecond);
  }
  return effort;
}

// The kernel's loads and stores are complete in order with this thread's own, as the target's would
// be. Each fence pairs with one in the rank that uses the memory before or after.
template <class Copy>
bool fenced(const Copy& copy) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  const bool allowed = copy();
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return allowed;
}

}  // namespace

ShmOrigin::~ShmOrigin() {
  if (linked()) stop_task();
}

ShmOrigin::Route& ShmOrigin::find_route(int rank) {
  recent_ = &routes_[rank];
  recent_->rank = rank;
  recent_->process = comm_.members->at(rank);
  return *recent_;
}

// A batch gets its memory in steps, since most stay short.
void ShmOrigin::grow(Route& route, std::size_t room) {
  const ch3::Locked locked;
  if (route.abandoned || route.room >= room) return;  // another thread came first
  const bool is_new = route.batch == nullptr;
  if (is_new && SharedBlock::affordable(sizeof(SharedBatch))) {
    route.block = SharedBlock(sizeof(SharedBatch), kPage);
  }
  const std::size_t size = std::clamp(std::bit_ceil(kBatchHead + room), kPage, sizeof(SharedBatch));
  route.abandoned = !route.block.commit(is_new ? 0 : kBatchHead + route.room, size);
  if (route.abandoned) return;
  route.room = size - kBatchHead;
  if (!is_new) return;
  std::memset(route.block.data(), 0, kBatchHead);
  route.batch = reinterpret_cast<SharedBatch*>(route.block.data());
  route.offset = route.block.offset();
}

bool ShmOrigin::make_room(Route& route, std::size_t size) {
  while (!route.abandoned && route.room_for(size) > route.room) {
    const std::size_t room = route.room_for(size);
    room <= kMostRoom ? grow(route, room) : await(route, route.written);
  }
  return !route.abandoned;
}

void ShmOrigin::add(Route& route, std::size_t size, Nanoseconds effort) noexcept {
  const std::uint64_t place = route.place();
  route.written = place + size;
  route.last = nullptr;
  route.effort += effort;
  if (route.linked()) return;
  route.posted = place;
  busy_.push_back(route);
  if (!linked()) start_task(comm_);
}

// Runs that adjoin become one, which a single system call can write.
bool ShmOrigin::lengthen_last(Route& route, const Method& method, Aint offset, Count bytes,
                              const void* input) noexcept {
  Command* const last = route.last;
  if (last == nullptr || last->offset + last->length != offset || last->method != method) {
    return false;
  }
  const std::uint64_t place = route.written - padded(last->length) + last->length;
  copy_bytes(route.at(place), static_cast<const std::byte*>(input), bytes);
  last->length += bytes;
  route.written = padded(place + bytes);
  return true;
}

bool ShmOrigin::issue_run(int rank, const Action& action, Aint offset, Count bytes,
                          const void* input, void* output) {
  Route& route = route_to(rank);
  const bool fetches = action.fetches();
  const std::size_t size = run_command_size(action, bytes) + (fetches ? padded(bytes) : 0);
  if (bytes > kShortestPiece || route.abandoned || route.room_for(size) > route.room) return false;
  // The first is often the only one, and takes the line that the target polls in any case.
  const bool is_first = !route.linked();
  if (!lengthen_last(route, Method::of(action), offset, bytes, input)) {
    if (fetches) {
      route.fetches.push_back({route.place() + size, Delivery::of_run(output, bytes), nullptr});
    }
    std::byte* const to = route.at(route.place());
    const Stripe run{offset, bytes, 1, 0};
    add(route, size, effort_of({&run, 1}));
    write_run_command(to, action, offset, bytes, input);
    if (!fetches) route.last = reinterpret_cast<Command*>(to);
  }
  if (is_first || route.written - route.posted >= kLongestUnposted) post(route);
  return true;
}

// Whether it would take over at once: it has had to before, and the target has not polled since.
bool ShmOrigin::is_alone(const Route& route) const noexcept {
  // Relaxed: it is only a hint.
  return route.batch != nullptr && route.batch->absent.load(std::memory_order_relaxed) &&
         !route.refused && (route.overdue || epochs_.passive());
}

bool ShmOrigin::target_is_far(Route& route) noexcept {
  if (route.batch == nullptr) return false;
  if (route.distance.measuring()) {
    route.distance.sample([&] {
      // Relaxed: it is read only to be timed.
      const std::uint32_t servings = route.batch->servings.load(std::memory_order_relaxed);
      return std::exchange(route.servings, servings) != servings;
    });
  }
  return route.distance.far();
}

bool ShmOrigin::issue(Access& access, const Memory& target, bool wants_request,
                      ch3::Request*& request) {
  Route& route = route_to(access.rank);
  if (route.batch == nullptr) {
    route.target = target;
    route.target.window = nullptr;  // a task must not make progress, and no other job has the lock
  }
  std::optional<ch3::Transfer> transfer;
  if (ch3::tracking()) transfer = begin_record(comm_, access, target);
  const bool alone = is_alone(route);
  if (alone && !route.linked() && access.type->contiguous) {
    route.refused = !fenced([&] { return perform(access, route.target); });
    if (!route.refused && transfer) end_record(*transfer, ch3::Transport::cross_memory);
    if (!route.refused) return true;
  }
  const bool fetches = access.action.fetches();
  const Count piece = alone && access.type->contiguous ? kPieceBytes : piece_for(access);
  const bool streams =
      !alone && access.action.input_for(access.bytes) >= kShortestStreamed && target_is_far(route);
  for (BatchWriter writer(access, streams); writer.next(piece);) {
    const std::size_t size = writer.size() + (fetches ? padded(writer.bytes()) : 0);
    if (!make_room(route, size)) return false;
    writer.write(route.at(route.place()));
    if (fetches) {
      route.fetches.reserve(std::bit_ceil(route.fetches.size() + 1));  // before there is a request
      if (wants_request && writer.is_last()) request = &make_request(comm_, access.rank);
      route.fetches.push_back({route.place() + size, writer.delivery(), request});
    }
    add(route, size, effort_of(writer.stripes()));
    if (route.written - route.posted >= kLongestUnposted || wants_request) post(route);
  }
  if (transfer) route.records.push_back({route.written, *transfer});
  return true;
}

void ShmOrigin::post(Route& route) noexcept {
  SharedBatch& batch = *route.batch;
  if (route.posted == route.written) return;
  route.posted = route.written;
  route.last = nullptr;
  // Pairs with the acquire in SharedBatch::perform_posted.
  batch.posted.store(route.posted, std::memory_order_release);
  // Pairs with the target's clearing of `watched`, before it looks at `posted`.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (route.refused) ch3::depend_on(comm_.vc(route.rank));
  if (batch.watched || batch.watched.exchange(true)) return ch3::wake(route.process);
  const ch3::ActivityScope activity(ch3::Activity::internal);
  route.notice.clear();
  route.notice.add(ch3::start_send(comm_, Buffer::of_bytes(&route.offset, sizeof route.offset),
                                   route.rank, kNoticeTag));
}

// Takes in what has been done since the last call, and says whether there was any.
bool ShmOrigin::settle(Route& route, ch3::Transport transport) noexcept {
  // Pairs with the release in SharedBatch::perform_posted.
  const SharedBatch::Position gain =
      route.batch->done.load(std::memory_order_acquire) - route.settled;
  if (gain == 0) return false;
  route.settled += gain;
  route.deadline = 0;
  for (; route.delivered < route.fetches.size(); ++route.delivered) {
    const Fetch& fetch = route.fetches[route.delivered];
    if (fetch.end > route.settled) break;
    const std::byte* const output = route.at(fetch.end) - padded(fetch.delivery.bytes);
    memcheck::mark_defined(output, fetch.delivery.bytes);
    const int error = error_of([&] { fetch.delivery.make(output); });
    if (failure_ == MPI_SUCCESS) failure_ = error;
    if (fetch.request == nullptr) continue;
    fetch.request->status.error = error;
    fetch.request->complete();
  }
  std::erase_if(route.records, [&](const Record& record) {
    if (record.end <= route.settled) end_record(record.transfer, transport);
    return record.end <= route.settled;
  });
  if (route.settled == route.written) {
    route.fetches.clear();
    route.delivered = 0;
    route.effort = 0;
    route.overdue = false;
    route.unlink();
  }
  return true;
}

// A passive target is waited for in proportion to the work. An active one is bound to come, and
// would then have to wait for the kernel's work.
Nanoseconds ShmOrigin::patience_with(const Route& route) const noexcept {
  // A wait on a crowded host starts with a yield, which costs more than this.
  constexpr Nanoseconds kLittleEffort = 10 * kMicrosecond;
  if (!epochs_.passive()) return kMillisecond;
  if (route.effort < kLittleEffort && comm_.vci().crowded()) return 0;
  return std::min(kLeastPatience + route.effort / 4, kMostPatience);
}

bool ShmOrigin::take_over_if_due(Route& route) noexcept {
  // Between these, this rank serves others and the target may come back.
  constexpr int kCommandsAtOnce = 8;
  constexpr Count kBytesAtOnce = 1024;

  SharedBatch& batch = *route.batch;
  if (route.refused) return false;
  if (!is_alone(route)) {
    const Nanoseconds time = now();
    if (route.deadline == 0) route.deadline = time + patience_with(route);
    if (time < route.deadline) return ch3::advance_tasks_at(route.deadline), false;
  }
  route.deadline = 0;
  // The target is at work, but may leave MPI before it has seen the last post.
  if (!batch.claim.try_lock()) return ch3::advance_tasks_at(now() + kMostPatience), false;
  settle(route, ch3::Transport::shared_window);
  if (route.linked()) {
    route.overdue = true;
    batch.absent.store(true, std::memory_order_relaxed);
    route.refused = !fenced([&] {
      const std::optional<bool> allowed = batch.perform_short_puts(route.target);
      return allowed ? *allowed : batch.perform_posted(route.target, kCommandsAtOnce, kBytesAtOnce);
    });
    if (route.refused) ch3::depend_on(comm_.vc(route.rank));
  }
  batch.claim.unlock();
  ch3::wake(route.process);
  settle(route, ch3::Transport::cross_memory);
  return true;
}

bool ShmOrigin::advance() noexcept {
  bool moved = false;
  for (Route& route : busy_) {
    post(route);
    moved |= settle(route, ch3::Transport::shared_window) || take_over_if_due(route);
  }
  if (busy_.empty()) stop_task();
  return moved;
}

void ShmOrigin::await(Route& route, std::uint64_t position) {
  ch3::wait_until([&] { return route.settled >= position; },
                  [&](ch3::Explanation& why) { explain_serving(why, comm_, route.rank); });
}

void ShmOrigin::abandon(int rank) {
  Route& route = route_to(rank);
  route.abandoned = true;
  if (route.linked()) await(route, route.written);
}

void ShmOrigin::send(int rank) noexcept {
  for (Route& route : busy_) {
    if (rank == kEveryone || rank == route.rank) post(route);
  }
}

bool ShmOrigin::flush(int rank, Completion completion) {
  bool waited = false;
  const auto complete = [&](Route& route) {
    // Other threads may go on issuing.
    const std::uint64_t position = completion == Completion::remote ? route.written
                                   : route.fetches.empty()          ? 0
                                                                    : route.fetches.back().end;
    if (route.settled < position) {
      await(route, position);
      waited = true;
    }
    if (completion != Completion::sent || route.notice.done()) return;
    ch3::wait_until([&] { return route.notice.done(); },
                    [&](ch3::Explanation& why) { explain_serving(why, comm_, route.rank); });
  };
  if (busy_.empty() && completion != Completion::sent) return false;
  if (rank != kEveryone) {
    if (recent_ != nullptr && rank == recent_->rank) {
      complete(*recent_);
    } else if (const auto found = routes_.find(rank); found != routes_.end()) {
      complete(found->second);
    }
  } else {
    for (auto& [target, route] : routes_) complete(route);
  }
  return waited;
}

void ShmOrigin::report_failure() {
  if (failure_ != MPI_SUCCESS) fail_recorded(std::exchange(failure_, MPI_SUCCESS));
}

void ShmOrigin::close() {
  for (auto& [rank, route] : routes_) {
    if (route.batch == nullptr) continue;
    route.batch->closing = true;  // before `watched` is read; the target does the reverse
    ch3::wake(route.process);
  }
  for (auto& each : routes_) {
    Route& route = each.second;
    if (route.batch == nullptr) continue;
    ch3::wait_until([&] { return !route.batch->watched && route.notice.done(); },
                    [&](ch3::Explanation& why) { why.awaits("MPI_Win_free", &comm_, route.rank); });
    const auto target_has_left = route.batch->claim.hold();
  }
}

}  // namespace tern::rma
