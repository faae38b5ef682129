#include "coll/coll.hpp"

#include "coll/call.hpp"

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

}  // namespace tern::coll
