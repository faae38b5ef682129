// Plain sends and receives, blocking and not. A ready send is a standard one.

#include "api/pt2pt.hpp"
#include "mpi/pt2pt/status.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {

using ch3::Request;
using ch3::SendMode;

void send(const Buffer& buf, int dest, int tag, Comm& comm) {
  if (dest != MPI_PROC_NULL) ch3::send(comm, buf, dest, tag);
}

void ssend(const Buffer& buf, int dest, int tag, Comm& comm) {
  if (dest != MPI_PROC_NULL) ch3::send(comm, buf, dest, tag, SendMode::synchronous);
}

void rsend(const Buffer& buf, int dest, int tag, Comm& comm) { send(buf, dest, tag, comm); }

void isend(const Buffer& buf, int dest, int tag, Comm& comm, Request*& request) {
  request = dest == MPI_PROC_NULL ? &Request::make_complete(&comm)
                                  : &ch3::start_send(comm, buf, dest, tag);
}

void issend(const Buffer& buf, int dest, int tag, Comm& comm, Request*& request) {
  request = dest == MPI_PROC_NULL ? &Request::make_complete(&comm)
                                  : &ch3::start_send(comm, buf, dest, tag, SendMode::synchronous);
}

void irsend(const Buffer& buf, int dest, int tag, Comm& comm, Request*& request) {
  isend(buf, dest, tag, comm, request);
}

void recv(const Buffer& buf, int source, int tag, Comm& comm, MPI_Status* status) {
  if (source == MPI_PROC_NULL) [[unlikely]] {
    return fill_status(status, kFromProcNull);
  }
  report(status, ch3::receive(comm, buf, source, tag));
}

void irecv(const Buffer& buf, int source, int tag, Comm& comm, Request*& request) {
  request = source == MPI_PROC_NULL ? &Request::make_complete(&comm, kFromProcNull)
                                    : &ch3::start_receive(comm, buf, source, tag);
  ch3::keep_helper_ready();
}

}  // namespace tern::mpi
