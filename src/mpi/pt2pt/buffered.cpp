// Buffered sends, and the calls that attach, flush and detach buffers.

#include "mpi/pt2pt/buffered.hpp"

#include "api/pt2pt.hpp"
#include "mpi/pt2pt/send_buffer.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {
namespace {

using ch3::Request;
using Slot = std::unique_ptr<CommPart>;

Slot& process_buffer() {
  static auto* const slot = new Slot;  // never destroyed: exit handlers may call MPI
  return *slot;
}

SendBuffer& attached(const Slot& slot) { return static_cast<SendBuffer&>(*slot); }

void attach(Slot& slot, void* base, Count size) {
  if (slot) fail(MPI_ERR_BUFFER, "a buffer is already attached; detach it first");
  if (base != MPI_BUFFER_AUTOMATIC) {
    if (size < 0) fail(MPI_ERR_ARG, "argument size is {}; it must not be negative", size);
    if (base == nullptr && size > 0) fail(MPI_ERR_BUFFER, "argument buffer is a null pointer");
  }
  slot = std::make_unique<SendBuffer>(base, size);
}

Request* start_flush(const Slot& slot, Comm* comm) {
  return slot ? &attached(slot).start_flush(comm) : &Request::make_complete(comm);
}

void flush(const Slot& slot) {
  Request& request = *start_flush(slot, nullptr);
  ch3::wait(request);
  request.release();
}

// With nothing attached it gives a null buffer of size 0, which programs rely on.
void detach(Slot& slot, void*& base, Count& size) {
  base = slot ? attached(slot).base() : nullptr;
  size = slot ? static_cast<Count>(attached(slot).size()) : 0;
  detach_send_buffer(slot);
}

}  // namespace

void detach_send_buffer(Slot& buffer) { flush(Slot(std::move(buffer))); }

void detach_process_send_buffer() { detach_send_buffer(process_buffer()); }

void bsend(const Buffer& buf, int dest, int tag, Comm& comm) {
  if (dest == MPI_PROC_NULL) return;
  const Slot* slot = &comm.send_buffer;
  if (!*slot && comm.session) slot = &comm.session->send_buffer;
  if (!*slot) slot = &process_buffer();
  if (!*slot) fail(MPI_ERR_BUFFER, "no buffer is attached; call MPI_Buffer_attach first");
  attached(*slot).send(buf, dest, tag, comm.lane(tag));
  ch3::count_pass();
}

void ibsend(const Buffer& buf, int dest, int tag, Comm& comm, Request*& request) {
  bsend(buf, dest, tag, comm);
  request = &Request::make_complete(&comm);
}

void buffer_attach(void* buffer, Count size) { attach(process_buffer(), buffer, size); }

void buffer_detach(void*& buffer_addr, Count& size) { detach(process_buffer(), buffer_addr, size); }

void buffer_flush() { flush(process_buffer()); }

void buffer_iflush(Request*& request) { request = start_flush(process_buffer(), nullptr); }

void comm_attach_buffer(Comm& comm, void* buffer, Count size) {
  attach(comm.send_buffer, buffer, size);
}

void comm_detach_buffer(Comm& comm, void*& buffer_addr, Count& size) {
  detach(comm.send_buffer, buffer_addr, size);
}

void comm_flush_buffer(Comm& comm) { flush(comm.send_buffer); }

void comm_iflush_buffer(Comm& comm, Request*& request) {
  request = start_flush(comm.send_buffer, &comm);
}

void session_attach_buffer(Session& session, void* buffer, Count size) {
  attach(session.send_buffer, buffer, size);
}

void session_detach_buffer(Session& session, void*& buffer_addr, Count& size) {
  detach(session.send_buffer, buffer_addr, size);
}

void session_flush_buffer(Session& session) { flush(session.send_buffer); }

void session_iflush_buffer(Session& session, Request*& request) {
  request = start_flush(session.send_buffer, nullptr);
}

}  // namespace tern::mpi
