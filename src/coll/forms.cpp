#include "coll/forms.hpp"

#include "coll/algorithms/algorithms.hpp"
#include "coll/core/activity.hpp"
#include "coll/core/tags.hpp"
#include "coll/execution/runner.hpp"
#include "coll/execution/schedule.hpp"
#include "coll/inter.hpp"
#include "coll/selection.hpp"
#include "coll/shared/collectives.hpp"
#include "coll/state.hpp"

namespace tern::coll {

namespace {

void resolve_in_place(Call& call, int rank) noexcept {
  if (call.receive.base == MPI_IN_PLACE && call.op == nullptr) {
    call.receive = call.send.at(rank);
    return;
  }
  if (call.send.base != MPI_IN_PLACE) return;
  call.in_place = true;
  if (call.op != nullptr) {
    call.send.base = call.receive.base;
  } else if (call.kind == Kind::alltoall || call.kind == Kind::alltoallv) {
    call.send = call.receive;
  } else {
    call.send = call.receive.at(rank);
  }
}

void emit(const Comm& comm, const Team& team, const Call& call) {
  team.steps.call = &call;
  if (call.kind == Kind::neighbor) {
    exchange_with_neighbors(team, *comm.topology, call);
  } else if (comm.is_inter()) {
    perform_between(team, {team.steps, team.rank, comm.peer_count(), Side::remote}, call);
  } else {
    perform(team, call);
  }
}

// `declined` is the answer of the communicator's segment, if that has been tried.
[[gnu::noinline]] void run_steps(Comm& comm, State& state, const Call& call,
                                 int declined = MPI_SUCCESS) {
  const ch3::ActivityScope scope(ch3::tracking() ? activity_of(call) : ch3::Activity::unlabelled);
  Tags tags = state.tag();
  // The call counts in the series of an intercommunicator's local group too, so that a wait for a
  // rank of that group can end as any other does. Its ranks agree on no more than the kind.
  std::optional<Call> kind_alone;
  std::optional<State::Turn> local_turn;
  State& local = comm.is_inter() ? State::of(*comm.local) : state;
  if (comm.is_inter()) {
    local_turn.emplace(local, kind_alone.emplace(Call{call.kind}));
    tags.local = local.tag();
  }
  Runner runner(comm, tags, call, state.transfers);
  state.report_to(runner);
  local.report_to(runner);
  const Team team = state.team(runner, comm.is_inter() ? nullptr : &state.blocking_lane);
  emit(comm, declined != MPI_SUCCESS ? by_messages(team, declined) : team, call);
  runner.throw_if_failed();
}

std::unique_ptr<Schedule> plan(Comm& comm, Call& call, int tag, Schedule::Use use,
                               std::unique_ptr<Sequel> sequel = nullptr) {
  resolve_in_place(call, comm.rank());
  auto schedule = std::make_unique<Schedule>(comm, tag, call, use, std::move(sequel));
  // Tracking may begin before a persistent one is started.
  if (ch3::tracking() || schedule->persistent()) schedule->activity = activity_of(call);
  State& state = State::of(comm);
  state.schedules.push_back(*schedule);
  Lane* lane = comm.is_inter() ? nullptr : &state.nonblocking_lane;
  if (lane != nullptr && schedule->persistent()) {
    auto own = std::make_unique<QueuedLane>(comm, use);
    lane = own.get();
    schedule->own(std::move(own));
  } else if (call.op != nullptr && !call.op->is_predefined()) {
    lane = nullptr;  // the helper thread passes it over, and would find all behind it held up
  }
  emit(comm, state.team(*schedule, lane), call);
  return schedule;
}

bool holds_anywhere(Comm& comm, bool here) {
  const Datatype& type = Datatype::predefined(MPI_INT);
  int known = here ? 1 : 0;
  // An intercommunicator gives the other group's answer, and the second time that includes ours.
  for (int turn = 0; turn < (comm.is_inter() ? 2 : 1); ++turn) {
    int heard = 0;
    Call call{Kind::allreduce, Buffer(&known, 1, type), Buffer(&heard, 1, type), 0,
              &Op::predefined(MPI_LOR)};
    run(comm, call);
    known |= heard;
  }
  return known != 0;
}

// Tags are taken in rotation, with no communication until they have gone round once. From then on
// the ranks must agree that a tag is free, since each frees its requests when it likes.
int free_persistent_tag(Comm& comm) {
  constexpr std::uint64_t kTags = persistent_tag(0) - private_tag(0);
  State& state = State::of(comm);
  const auto next = [&] { return persistent_tag(state.persistent_calls); };
  // A tag counts as taken only once it is agreed on: a rank that is ahead may ask about it.
  while (state.persistent_calls >= kTags &&
         holds_anywhere(comm, state.persistent(next()) != nullptr)) {
    ++state.persistent_calls;
  }
  return persistent_tag(state.persistent_calls++);
}

}  // namespace

void run(Comm& comm, Call& call) {
  State& state = State::of(comm);
  const State::Turn turn(state, call);
  resolve_in_place(call, comm.rank());
  CollectiveSegment* segment = state.whole_segment();
  if (segment == nullptr || !prefers_segment(call)) {
    run_steps(comm, state, call);
  } else if (const int error = run_on_segment(*segment, call); error != MPI_SUCCESS) [[unlikely]] {
    shared::is_declined(error) ? run_steps(comm, state, call, error) : fail_recorded(error);
  }
}

ch3::Request& start(Comm& comm, Call& call, std::unique_ptr<Sequel> sequel, void* receive_local) {
  State& state = State::of(comm);
  std::unique_ptr<Schedule> schedule = plan(comm, call, nonblocking_tag(state.nonblocking_calls++),
                                            Schedule::Use::once, std::move(sequel));
  if (receive_local != nullptr) {
    call.receive.base = receive_local;
    perform(state.team(*schedule), call);
  }
  std::optional<ch3::Locked> locked;
  if (schedule->needs_library()) locked.emplace();
  ch3::Request& request = ch3::Request::make(&comm, std::move(schedule));
  request.operation->start(request);
  return request;
}

ch3::Request& prepare(Comm& comm, Call& call) {
  return ch3::Request::make(&comm,
                            plan(comm, call, free_persistent_tag(comm), Schedule::Use::persistent));
}

void run_with_tag(Comm& comm, Call call, int tag, bool by_groups) {
  resolve_in_place(call, comm.rank());
  Executor::OutstandingList transfers;
  Runner runner(comm, tag, call, transfers);
  perform(by_groups ? State::of(comm).team(runner) : Team{runner, comm.rank(), comm.size()}, call);
  runner.throw_if_failed();
}

}  // namespace tern::coll
