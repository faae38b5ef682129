#include "coll/call.hpp"

#include "coll/activity.hpp"
#include "coll/algorithms/algorithms.hpp"
#include "coll/coll.hpp"
#include "coll/runner.hpp"
#include "coll/schedule.hpp"
#include "coll/selection.hpp"
#include "coll/shared/collectives.hpp"
#include "coll/state.hpp"
#include "coll/tag_lease.hpp"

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

[[gnu::noinline]] void run_steps(Comm& comm, State& state, const Call& call) {
  const ch3::ActivityScope scope(ch3::tracking() ? activity_of(call) : ch3::Activity::unlabelled);
  Runner runner(comm, state.tag(), call.op, state.transfers);
  emit(comm, comm.is_inter() ? state.team(runner) : state.blocking_team(comm, runner, call.kind),
       call);
  runner.report(state.take_missed());
  runner.throw_if_failed();
}

ch3::Request& launch(Comm& comm, std::unique_ptr<Schedule> schedule) {
  ch3::Request& request = ch3::Request::make(&comm, std::move(schedule));
  request.operation->start(request);
  return request;
}

int next_nonblocking_tag(Comm& comm) {
  return nonblocking_tag(State::of(comm).nonblocking_calls++);
}

std::unique_ptr<Schedule> plan(Comm& comm, Call& call, int tag, Schedule::Use use,
                               std::unique_ptr<Sequel> sequel = nullptr) {
  auto schedule = std::make_unique<Schedule>(comm, tag, call.op, use, std::move(sequel));
  // Tracking may begin before a persistent one is started.
  if (ch3::tracking() || schedule->persistent()) schedule->activity = activity_of(call);
  resolve_in_place(call, comm.rank());
  schedule->part = part_of(comm, call);
  emit(comm, State::of(comm).team(*schedule), call);
  return schedule;
}

void run_with_tag(Comm& comm, Call call, int tag) {
  resolve_in_place(call, comm.rank());
  Executor::Transfers transfers;
  Runner runner(comm, tag, nullptr, transfers);
  perform({runner, comm.rank(), comm.size()}, call);
  runner.throw_if_failed();
}

}  // namespace

void run(Comm& comm, Call& call) {
  State& state = State::of(comm);
  const State::Turn turn(state, call);
  resolve_in_place(call, comm.rank());
  Board* board = state.whole_board();
  if (board == nullptr || !prefers_board(call)) {
    run_steps(comm, state, call);
  } else if (const int error = run_on_board(*board, call); error != MPI_SUCCESS) [[unlikely]] {
    is_declined(error) ? run_steps(comm, state, call) : fail_recorded(error);
  }
}

ch3::Request& start(Comm& comm, Call& call) {
  return launch(comm, plan(comm, call, next_nonblocking_tag(comm), Schedule::Use::once));
}

ch3::Request& prepare(Comm& comm, Call& call) {
  auto lease = std::make_unique<TagLease>(comm);
  const int tag = lease->tag();
  return ch3::Request::make(&comm,
                            plan(comm, call, tag, Schedule::Use::persistent, std::move(lease)));
}

ch3::Request& start_allgather(Comm& comm, const Buffer& send, const Buffer& receive,
                              std::unique_ptr<Sequel> sequel, void* receive_local) {
  Call call{Kind::allgather, send, receive};
  std::unique_ptr<Schedule> schedule =
      plan(comm, call, next_nonblocking_tag(comm), Schedule::Use::once, std::move(sequel));
  if (receive_local != nullptr) {
    call.receive.base = receive_local;
    perform(State::of(comm).team(*schedule), call);
  }
  return launch(comm, std::move(schedule));
}

std::string shift(Comm& comm, std::string_view bytes, int distance) {
  State& state = State::of(comm);
  const Call call{Kind::neighbor};
  const State::Turn turn(state, call);
  Runner runner(comm, state.tag(), nullptr, state.transfers);
  const Team team = state.team(runner);
  const auto pass = [&](const void* out, std::size_t out_length, void* in, std::size_t in_length) {
    team.exchange(Buffer::of_bytes(out, out_length), team.ahead(distance),
                  Buffer::of_bytes(in, in_length), team.ahead(-distance));
  };
  const std::size_t given = bytes.size();
  std::size_t coming = 0;
  pass(&given, sizeof given, &coming, sizeof coming);
  std::string received(coming, '\0');
  pass(bytes.data(), given, received.data(), coming);
  runner.report(state.take_missed());
  runner.throw_if_failed();
  return received;
}

void barrier_with_tag(Comm& comm, int tag) { run_with_tag(comm, {Kind::barrier}, tag); }

void allgather_with_tag(Comm& comm, const Buffer& send, const Buffer& receive, int tag) {
  run_with_tag(comm, {Kind::allgather, send, receive}, tag);
}

void final_allreduce(Comm& comm, const Buffer& buffer, const Op& op) {
  Call call{Kind::allreduce, Buffer(MPI_IN_PLACE, buffer.count, *buffer.type), buffer, 0, &op};
  resolve_in_place(call, comm.rank());
  Executor::Transfers transfers;
  Runner runner(comm, kFinalizeTag, &op, transfers);
  perform(State::of(comm).team(runner), call);
  runner.throw_if_failed();
}

}  // namespace tern::coll
