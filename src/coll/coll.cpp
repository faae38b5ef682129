#include "coll/coll.hpp"

#include "coll/execution/runner.hpp"
#include "coll/forms.hpp"
#include "coll/state.hpp"

namespace tern::coll {

namespace {

void run_once(Comm& comm, Call call) { run(comm, call); }

}  // namespace

void barrier(Comm& comm) { run_once(comm, {Kind::barrier}); }

void broadcast(Comm& comm, const Buffer& buffer, int root) {
  run_once(comm, {Kind::bcast, no_buffer(), buffer, root});
}

void gather(Comm& comm, const Buffer& send, const Buffer& receive, int root) {
  run_once(comm, {Kind::gather, send, receive, root});
}

void allgather(Comm& comm, const Buffer& send, const Buffer& receive) {
  run_once(comm, {Kind::allgather, send, receive});
}

void allreduce(Comm& comm, const void* send, const Buffer& receive, const Op& op) {
  run_once(comm, {Kind::allreduce, Buffer(send, receive.count, *receive.type), receive, 0, &op});
}

std::string shift(Comm& comm, std::string_view bytes, int distance) {
  State& state = State::of(comm);
  const Call call{Kind::neighbor};
  const State::Turn turn(state, call);
  Runner runner(comm, state.tag(), call, state.transfers);
  state.report_to(runner);
  const Team team = state.team(runner);
  const auto pass = [&](const void* out, std::size_t out_length, void* in, std::size_t in_length) {
    team.exchange(Buffer::of_bytes(out, out_length), team.ahead(distance),
                  Buffer::of_bytes(in, in_length), team.ahead(-distance));
  };
  const std::size_t given = bytes.size();
  std::size_t coming = 0;
  pass(&given, sizeof given, &coming, sizeof coming);
  if (runner.error() != MPI_SUCCESS) coming = 0;
  std::string received(coming, '\0');
  pass(bytes.data(), given, received.data(), coming);
  runner.throw_if_failed();
  return received;
}

void barrier_with_tag(Comm& comm, int tag) { run_with_tag(comm, {Kind::barrier}, tag); }

void allgather_with_tag(Comm& comm, const Buffer& send, const Buffer& receive, int tag) {
  run_with_tag(comm, {Kind::allgather, send, receive}, tag);
}

void final_allreduce(Comm& comm, const Buffer& buffer, const Op& op) {
  const Buffer in_place(MPI_IN_PLACE, buffer.count, *buffer.type);
  run_with_tag(comm, {Kind::allreduce, in_place, buffer, 0, &op}, kFinalizeTag, true);
}

ch3::Request& start_allgather(Comm& comm, const Buffer& send, const Buffer& receive,
                              std::unique_ptr<Sequel> sequel, void* receive_local) {
  Call call{Kind::allgather, send, receive};
  return start(comm, call, std::move(sequel), receive_local);
}

}  // namespace tern::coll
