// The collectives that move data without combining it.
#include "api/collective.hpp"
#include "mpi/collective/arguments.hpp"

namespace tern::mpi {

namespace {

using coll::Blocks;
using coll::Kind;
using coll::no_buffer;

// The buffer of a gather or scatter that holds this process's one block.
Buffer own_block(const RawBuffer& raw, const Blocks& at_root, Role role, const Comm& comm) {
  if (!role.has_own_block) return no_buffer();
  return role.is_root ? checked_or_in_place(raw, at_root, comm) : raw.checked();
}

ch3::Request* alltoall_varying(const VaryingSide& send, const VaryingSide::Names& send_names,
                               const Blocks& receive, Comm& comm, Form form) {
  Blocks out = Buffer::of_bytes(MPI_IN_PLACE, 0);
  if (comm.is_inter() || !send.in_place()) {
    out = send.checked(comm.peer_count(), send_names);
    if (!comm.is_inter()) check_distinct(out.at(comm.rank()), receive.at(comm.rank()));
  }
  return carry_out(comm, {Kind::alltoallv, out, receive}, form);
}

}  // namespace

ch3::Request* barrier(Comm& comm, Form form) { return carry_out(comm, {Kind::barrier}, form); }

ch3::Request* bcast(const RawBuffer& buffer, int root, Comm& comm, Form form) {
  const Buffer data = root == MPI_PROC_NULL ? no_buffer() : buffer.checked();
  return carry_out(comm, {Kind::bcast, data, data, root}, form);
}

ch3::Request* gather(const RawBuffer& sendbuf, const RawBuffer& recvbuf, int root, Comm& comm,
                     Form form) {
  const Role role(comm, root);
  const Blocks all = role.is_root ? recvbuf.checked() : no_buffer();
  return carry_out(comm, {Kind::gather, own_block(sendbuf, all, role, comm), all, root}, form);
}

ch3::Request* gatherv(const RawBuffer& sendbuf, void* recvbuf, Integers recvcounts, Integers displs,
                      MPI_Datatype recvtype, int root, Comm& comm, Form form) {
  const Role role(comm, root);
  const VaryingSide side(recvbuf, recvcounts, displs, recvtype);
  const Blocks all = role.is_root ? side.checked(comm.peer_count(), kGathered) : no_buffer();
  return carry_out(comm, {Kind::gatherv, own_block(sendbuf, all, role, comm), all, root}, form);
}

ch3::Request* scatter(const RawBuffer& sendbuf, const RawBuffer& recvbuf, int root, Comm& comm,
                      Form form) {
  const Role role(comm, root);
  const Blocks all = role.is_root ? sendbuf.checked() : no_buffer();
  return carry_out(comm, {Kind::scatter, all, own_block(recvbuf, all, role, comm), root}, form);
}

ch3::Request* scatterv(const void* sendbuf, Integers sendcounts, Integers displs,
                       MPI_Datatype sendtype, const RawBuffer& recvbuf, int root, Comm& comm,
                       Form form) {
  const Role role(comm, root);
  const VaryingSide side(sendbuf, sendcounts, displs, sendtype);
  const Blocks all = role.is_root ? side.checked(comm.peer_count(), kScattered) : no_buffer();
  return carry_out(comm, {Kind::scatterv, all, own_block(recvbuf, all, role, comm), root}, form);
}

ch3::Request* allgather(const RawBuffer& sendbuf, const Buffer& recvbuf, Comm& comm, Form form) {
  return carry_out(comm, {Kind::allgather, checked_or_in_place(sendbuf, recvbuf, comm), recvbuf},
                   form);
}

ch3::Request* allgatherv(const RawBuffer& sendbuf, void* recvbuf, Integers recvcounts,
                         Integers displs, MPI_Datatype recvtype, Comm& comm, Form form) {
  const VaryingSide side(recvbuf, recvcounts, displs, recvtype);
  const Blocks all = side.checked(comm.peer_count(), kGathered);
  return carry_out(comm, {Kind::allgatherv, checked_or_in_place(sendbuf, all, comm), all}, form);
}

ch3::Request* alltoall(const RawBuffer& sendbuf, const Buffer& recvbuf, Comm& comm, Form form) {
  const bool in_place = sendbuf.in_place() && !comm.is_inter();
  const Buffer send = in_place ? Buffer::of_bytes(MPI_IN_PLACE, 0) : sendbuf.checked();
  check_distinct(send, recvbuf);
  return carry_out(comm, {Kind::alltoall, send, recvbuf}, form);
}

ch3::Request* alltoallv(const void* sendbuf, Integers sendcounts, Integers sdispls,
                        MPI_Datatype sendtype, void* recvbuf, Integers recvcounts, Integers rdispls,
                        MPI_Datatype recvtype, Comm& comm, Form form) {
  const VaryingSide receive(recvbuf, recvcounts, rdispls, recvtype);
  return alltoall_varying({sendbuf, sendcounts, sdispls, sendtype}, kSendV,
                          receive.checked(comm.peer_count(), kReceiveV), comm, form);
}

ch3::Request* alltoallw(const void* sendbuf, Integers sendcounts, Integers sdispls,
                        const MPI_Datatype* sendtypes, void* recvbuf, Integers recvcounts,
                        Integers rdispls, const MPI_Datatype* recvtypes, Comm& comm, Form form) {
  const VaryingSide receive(recvbuf, recvcounts, rdispls, recvtypes);
  return alltoall_varying({sendbuf, sendcounts, sdispls, sendtypes}, kSendW,
                          receive.checked(comm.peer_count(), kReceiveW), comm, form);
}

}  // namespace tern::mpi
