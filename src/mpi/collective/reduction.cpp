// The collectives that combine data.
#include "api/collective.hpp"
#include "coll/algorithms/algorithms.hpp"
#include "mpi/collective/arguments.hpp"

namespace tern::mpi {

namespace {

using coll::Kind;

// Checks the operation too. `count` is that of the whole input.
Buffer checked_input(const void* sendbuf, Count count, const Buffer& result, const Op& op,
                     const Comm& comm) {
  static constexpr BufferNames kNames{"sendbuf", "count", "datatype"};
  op.check(*result.type);
  const Buffer input(sendbuf, count, *result.type);
  if (sendbuf == MPI_IN_PLACE && !comm.is_inter()) {
    if (result.base == nullptr) checked_buffer(nullptr, count, result.type->handle(), kNames);
  } else if (sendbuf == MPI_IN_PLACE || sendbuf == nullptr) {
    checked_buffer(sendbuf, count, result.type->handle(), kNames);
  }
  check_distinct(input, result);
  return input;
}

ch3::Request* reduce_for_each(Kind kind, const void* sendbuf, const Buffer& result, const Op& op,
                              Comm& comm, Form form) {
  const Buffer input = checked_input(sendbuf, result.count, result, op, comm);
  return carry_out(comm, {kind, input, result, 0, &op}, form);
}

// For a process that only contributes. Its result has the count and type, but no memory.
ch3::Request* contribute(Kind kind, const Buffer& input, const Op& op, int root, Comm& comm,
                         Form form) {
  op.check(*input.type);
  return carry_out(comm, {kind, input, Buffer(nullptr, input.count, *input.type), root, &op}, form);
}

ch3::Request* reduce_and_scatter(const void* sendbuf, const coll::Blocks& shares, const Op& op,
                                 Comm& comm, Form form) {
  const Buffer own(shares.base, shares.count_at(comm.rank()), *shares.type);
  const Buffer input = checked_input(sendbuf, total_count(shares, comm.size()), own, op, comm);
  return carry_out(comm, {Kind::reduce_scatter, input, shares, 0, &op}, form);
}

}  // namespace

ch3::Request* reduce(const void* sendbuf, const RawBuffer& recvbuf, Op& op, int root, Comm& comm,
                     Form form) {
  const Role role(comm, root);
  if (!role.has_own_block) {
    const Buffer result = role.is_root ? recvbuf.checked() : coll::no_buffer();
    if (role.is_root) op.check(*result.type);
    return carry_out(comm, {Kind::reduce, result, result, root, &op}, form);
  }
  if (!role.is_root) {
    return contribute(Kind::reduce, recvbuf.checked_at(sendbuf, "sendbuf"), op, root, comm, form);
  }
  const Buffer result = recvbuf.checked();
  const Buffer input = checked_input(sendbuf, result.count, result, op, comm);
  return carry_out(comm, {Kind::reduce, input, result, root, &op}, form);
}

ch3::Request* allreduce(const void* sendbuf, const Buffer& recvbuf, Op& op, Comm& comm, Form form) {
  return reduce_for_each(Kind::allreduce, sendbuf, recvbuf, op, comm, form);
}

ch3::Request* reduce_scatter_block(const void* sendbuf, const Buffer& recvbuf, Op& op, Comm& comm,
                                   Form form) {
  return reduce_and_scatter(sendbuf, recvbuf, op, comm, form);
}

ch3::Request* reduce_scatter(const void* sendbuf, void* recvbuf, Integers recvcounts,
                             Datatype& datatype, Op& op, Comm& comm, Form form) {
  const coll::Varying varying{checked_counts(recvcounts, comm.size(), "recvcounts"), {}};
  const Buffer own = checked_buffer(recvbuf, recvcounts[comm.rank()], datatype.handle(),
                                    {"recvbuf", "recvcounts", "datatype"});
  return reduce_and_scatter(sendbuf, {own, &varying}, op, comm, form);
}

ch3::Request* scan(const void* sendbuf, const Buffer& recvbuf, Op& op, Comm& comm, Form form) {
  check_intracommunicator(comm, "comm");
  return reduce_for_each(Kind::scan, sendbuf, recvbuf, op, comm, form);
}

ch3::Request* exscan(const void* sendbuf, const RawBuffer& recvbuf, Op& op, Comm& comm, Form form) {
  check_intracommunicator(comm, "comm");
  if (comm.rank() == 0 && sendbuf != MPI_IN_PLACE && sendbuf != recvbuf.base) {
    return contribute(Kind::exscan, recvbuf.checked_at(sendbuf, "sendbuf"), op, 0, comm, form);
  }
  return reduce_for_each(Kind::exscan, sendbuf, recvbuf.checked(), op, comm, form);
}

}  // namespace tern::mpi
