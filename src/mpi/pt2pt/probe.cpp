// Probes, and the receives of what a matched probe took.

#include "api/pt2pt.hpp"
#include "mpi/pt2pt/status.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {
namespace {

std::optional<ch3::Status> look_for(int source, int tag, Comm& comm) {
  if (source == MPI_PROC_NULL) return kFromProcNull;
  std::optional<ch3::Status> found;
  ch3::holds_after_progress([&] { return (found = ch3::probe(comm, source, tag)).has_value(); },
                            [&](ch3::Explanation& why) { why.awaits_message(comm, source, tag); });
  return found;
}

ch3::Status await(int source, int tag, Comm& comm) {
  return source == MPI_PROC_NULL ? kFromProcNull : ch3::wait_for_message(comm, source, tag);
}

MPI_Message take(Comm& comm, const ch3::Status& found, MPI_Status* status) {
  report(status, found);
  if (found.source == MPI_PROC_NULL) return MPI_MESSAGE_NO_PROC;
  const ch3::Request* const taken = ch3::take_probed(comm, found);
  return taken != nullptr ? taken->handle() : MPI_MESSAGE_NULL;
}

}  // namespace

void probe(int source, int tag, Comm& comm, MPI_Status* status) {
  report(status, await(source, tag, comm));
}

void iprobe(int source, int tag, Comm& comm, bool& flag, MPI_Status* status) {
  const auto found = look_for(source, tag, comm);
  flag = found.has_value();
  if (found) report(status, *found);
}

void mprobe(int source, int tag, Comm& comm, MPI_Message* message, MPI_Status* status) {
  do {
    *message = take(comm, await(source, tag, comm), status);
  } while (*message == MPI_MESSAGE_NULL);
}

void improbe(int source, int tag, Comm& comm, bool& flag, MPI_Message* message,
             MPI_Status* status) {
  const auto found = look_for(source, tag, comm);
  *message = found ? take(comm, *found, status) : MPI_MESSAGE_NULL;
  flag = *message != MPI_MESSAGE_NULL;
}

void imrecv(const Buffer& buf, MPI_Message* message, ch3::Request*& request) {
  if (*message == MPI_MESSAGE_NO_PROC) {
    request = &ch3::Request::make_complete(nullptr, kFromProcNull);
  } else {
    ch3::Request* const probed = ch3::Request::find(*message);
    if (probed == nullptr || probed->stage != ch3::Request::Stage::probed) {
      fail(MPI_ERR_REQUEST,
           "argument message ({:#x}) is not a message; get one from MPI_Mprobe or MPI_Improbe, and "
           "receive it once",
           static_cast<unsigned>(*message));
    }
    ch3::begin_probed_receive(*probed, buf);
    request = probed;
  }
  *message = MPI_MESSAGE_NULL;
}

void mrecv(const Buffer& buf, MPI_Message* message, MPI_Status* status) {
  ch3::Request* request = nullptr;
  imrecv(buf, message, request);
  MPI_Request handle = request->handle();
  wait(&handle, status);
}

}  // namespace tern::mpi
