// MPI_Sendrecv and its kin.

#include "api/pt2pt.hpp"
#include "datatype/cursor.hpp"
#include "mpi/arguments/checks.hpp"
#include "mpi/pt2pt/status.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {
namespace {

using ch3::Request;

Comm& lane_to_receive_in(Comm& comm, int tag) {
  if (tag == MPI_ANY_TAG && !comm.lanes.empty()) check_receive_tag(kRefusedAnyTag, "recvtag");
  return comm.lane(tag);
}

// The outgoing data of a call that receives into the same buffer.
class PackedCopy {
 public:
  PackedCopy() = default;
  explicit PackedCopy(const Buffer& buffer)
      : length_(buffer.bytes()), bytes_(std::make_unique_for_overwrite<std::byte[]>(length_)) {
    copy_buffer(buffer, this->buffer(), length_);
  }
  [[nodiscard]] Buffer buffer() const noexcept { return Buffer::of_bytes(bytes_.get(), length_); }

 private:
  std::size_t length_ = 0;
  std::unique_ptr<std::byte[]> bytes_;
};

ch3::Status finish(Request& sending, ch3::Status received) noexcept {
  if (received.error == MPI_SUCCESS) received.error = sending.status.error;
  sending.release();
  return received;
}

class Exchange final : public ch3::Operation, public ch3::Task {
 public:
  Exchange(PackedCopy copy, bool spans_channels)
      : copy_(std::move(copy)), spans_channels_(spans_channels) {}

  [[nodiscard]] bool needs_library() const noexcept override { return spans_channels_; }

  void begin(Request& whole, Request& sending, Request& receiving) noexcept {
    whole_ = &whole;
    sending_ = &sending;
    receiving_ = &receiving;
    start_task(*whole.context, spans_channels_ ? Needs::library : Needs::channel);
  }

  bool advance() noexcept override {
    for (Request* const half : {receiving_, sending_}) {
      if (!half->done) return wait_for(*half), false;
    }
    stop_task();
    whole_->status = finish(*sending_, receiving_->status);
    receiving_->release();
    whole_->complete();
    return true;
  }

  void explain(ch3::Explanation& why) const override {
    why.awaits(*sending_);
    why.awaits(*receiving_);
  }

  // Half of it may already have happened, so it is left to complete.
  void cancel(Request& /*request*/) override {}

 private:
  PackedCopy copy_;
  bool spans_channels_;
  Request* whole_ = nullptr;
  Request* sending_ = nullptr;
  Request* receiving_ = nullptr;
};

Request& start_exchange(const Buffer& outgoing, int dest, int sendtag, const Buffer& incoming,
                        int source, int recvtag, Comm& comm, PackedCopy copy) {
  Comm& inward = lane_to_receive_in(comm, recvtag);
  std::optional<ch3::Locked> library;
  if (!comm.lanes.empty()) library.emplace();
  auto owned = std::make_unique<Exchange>(std::move(copy), library.has_value());
  Exchange& exchange = *owned;
  Request& whole = Request::make(&comm, std::move(owned));
  Request* receiving = nullptr;
  Request* sending = nullptr;
  irecv(incoming, source, recvtag, inward, receiving);
  isend(outgoing, dest, sendtag, comm.lane(sendtag), sending);
  exchange.begin(whole, *sending, *receiving);
  return whole;
}

}  // namespace

void sendrecv(const Buffer& sendbuf, int dest, int sendtag, const Buffer& recvbuf, int source,
              int recvtag, Comm& comm, MPI_Status* status) {
  Comm& inward = lane_to_receive_in(comm, recvtag);
  if (dest == MPI_PROC_NULL || ch3::try_send(comm.lane(sendtag), sendbuf, dest, sendtag)) {
    return recv(recvbuf, source, recvtag, inward, status);
  }
  if (source == MPI_PROC_NULL) {
    send(sendbuf, dest, sendtag, comm.lane(sendtag));
    return recv(recvbuf, source, recvtag, inward, status);
  }
  Request& receiving = ch3::start_receive(inward, recvbuf, source, recvtag);
  Request& sending = ch3::start_send(comm.lane(sendtag), sendbuf, dest, sendtag);
  ch3::wait(sending, [&](ch3::Explanation& why) {
    why.awaits(sending);
    why.awaits(receiving);
  });
  ch3::wait(receiving);
  const ch3::Status ended = finish(sending, receiving.status);
  receiving.release();
  report(status, ended);
}

void sendrecv_replace(const Buffer& buf, int dest, int sendtag, int source, int recvtag, Comm& comm,
                      MPI_Status* status) {
  Comm& inward = lane_to_receive_in(comm, recvtag);
  if (dest == MPI_PROC_NULL || ch3::try_send(comm.lane(sendtag), buf, dest, sendtag)) {
    return recv(buf, source, recvtag, inward, status);
  }
  sendrecv(PackedCopy(buf).buffer(), dest, sendtag, buf, source, recvtag, comm, status);
}

void isendrecv(const Buffer& sendbuf, int dest, int sendtag, const Buffer& recvbuf, int source,
               int recvtag, Comm& comm, Request*& request) {
  request = &start_exchange(sendbuf, dest, sendtag, recvbuf, source, recvtag, comm, {});
}

void isendrecv_replace(const Buffer& buf, int dest, int sendtag, int source, int recvtag,
                       Comm& comm, Request*& request) {
  PackedCopy copy(buf);
  const Buffer outgoing = copy.buffer();
  request = &start_exchange(outgoing, dest, sendtag, buf, source, recvtag, comm, std::move(copy));
}

}  // namespace tern::mpi
