// The collectives between neighbours in a topology.
#include "api/collective.hpp"
#include "mpi/collective/arguments.hpp"

namespace tern::mpi {

namespace {

using coll::Blocks;

// A side with no neighbours is not looked at.
class Neighbors {
 public:
  explicit Neighbors(Comm& comm) : comm_(comm) {
    if (!comm.topology) {
      fail(MPI_ERR_TOPOLOGY,
           "comm has no topology; make one with MPI_Cart_create, MPI_Graph_create or "
           "MPI_Dist_graph_create");
    }
  }

  [[nodiscard]] std::size_t in() const noexcept { return comm_.topology->sources.size(); }
  [[nodiscard]] std::size_t out() const noexcept { return comm_.topology->destinations.size(); }
  [[nodiscard]] Blocks sent(const RawBuffer& raw) const {
    return out() == 0 ? coll::no_buffer() : raw.checked();
  }
  [[nodiscard]] Blocks received(const RawBuffer& raw) const {
    return in() == 0 ? coll::no_buffer() : raw.checked();
  }

  [[nodiscard]] ch3::Request* allgather(const Blocks& send, const Blocks& receive,
                                        Form form) const {
    return carry_out(comm_, {coll::Kind::neighbor, send, receive, 0, nullptr, true}, form);
  }
  [[nodiscard]] ch3::Request* alltoall(const Blocks& send, const Blocks& receive, Form form) const {
    return carry_out(comm_, {coll::Kind::neighbor, send, receive}, form);
  }

 private:
  Comm& comm_;
};

}  // namespace

ch3::Request* neighbor_allgather(const RawBuffer& sendbuf, const RawBuffer& recvbuf, Comm& comm,
                                 Form form) {
  const Neighbors neighbors(comm);
  return neighbors.allgather(neighbors.sent(sendbuf), neighbors.received(recvbuf), form);
}

ch3::Request* neighbor_allgatherv(const RawBuffer& sendbuf, void* recvbuf, Integers recvcounts,
                                  Integers displs, MPI_Datatype recvtype, Comm& comm, Form form) {
  const Neighbors neighbors(comm);
  const VaryingSide receive(recvbuf, recvcounts, displs, recvtype);
  return neighbors.allgather(neighbors.sent(sendbuf), receive.checked(neighbors.in(), kGathered),
                             form);
}

ch3::Request* neighbor_alltoall(const RawBuffer& sendbuf, const RawBuffer& recvbuf, Comm& comm,
                                Form form) {
  const Neighbors neighbors(comm);
  return neighbors.alltoall(neighbors.sent(sendbuf), neighbors.received(recvbuf), form);
}

ch3::Request* neighbor_alltoallv(const void* sendbuf, Integers sendcounts, Integers sdispls,
                                 MPI_Datatype sendtype, void* recvbuf, Integers recvcounts,
                                 Integers rdispls, MPI_Datatype recvtype, Comm& comm, Form form) {
  const Neighbors neighbors(comm);
  const VaryingSide send(sendbuf, sendcounts, sdispls, sendtype);
  const VaryingSide receive(recvbuf, recvcounts, rdispls, recvtype);
  return neighbors.alltoall(send.checked(neighbors.out(), kSendV),
                            receive.checked(neighbors.in(), kReceiveV), form);
}

ch3::Request* neighbor_alltoallw(const void* sendbuf, Integers sendcounts, const MPI_Aint* sdispls,
                                 const MPI_Datatype* sendtypes, void* recvbuf, Integers recvcounts,
                                 const MPI_Aint* rdispls, const MPI_Datatype* recvtypes, Comm& comm,
                                 Form form) {
  const Neighbors neighbors(comm);
  const VaryingSide send(sendbuf, sendcounts, Integers(sdispls), sendtypes);
  const VaryingSide receive(recvbuf, recvcounts, Integers(rdispls), recvtypes);
  return neighbors.alltoall(send.checked(neighbors.out(), kSendW),
                            receive.checked(neighbors.in(), kReceiveW), form);
}

}  // namespace tern::mpi
