// Persistent sends and receives.

#include "api/pt2pt.hpp"
#include "mpi/pt2pt/status.hpp"
#include "mpid/ch3/transfer.hpp"
#include "util/recycled.hpp"

namespace tern::mpi {
namespace {

using ch3::Request;

class Persistent final : public ch3::Operation, public Recycled {
 public:
  enum class Kind { send, synchronous_send, buffered_send, receive };

  static Request* make(Kind kind, const Buffer& buffer, int rank, int tag, Comm& comm) {
    return &Request::make(&comm, std::make_unique<Persistent>(kind, buffer, rank, tag));
  }

  Persistent(Kind kind, const Buffer& buffer, int rank, int tag) noexcept
      : kind_(kind), buffer_(buffer), type_(buffer.type), rank_(rank), tag_(tag) {}

  [[nodiscard]] bool persistent() const noexcept override { return true; }
  [[nodiscard]] bool needs_library() const noexcept override {
    return kind_ == Kind::buffered_send;
  }
  void cancel(Request& request) override { ch3::cancel_without_waiting(request); }

  void start(Request& request) override {
    if (rank_ == MPI_PROC_NULL) {
      request.status = kFromProcNull;
      return request.complete();
    }
    switch (kind_) {
      case Kind::send:
        return ch3::begin_send(request, buffer_, rank_, tag_, ch3::SendMode::standard);
      case Kind::synchronous_send:
        return ch3::begin_send(request, buffer_, rank_, tag_, ch3::SendMode::synchronous);
      case Kind::buffered_send:
        bsend(buffer_, rank_, tag_, *comm_of(request));
        return request.complete();
      case Kind::receive:
        ch3::keep_helper_ready();
        return ch3::begin_receive(request, buffer_, rank_, tag_);
    }
  }

 private:
  Kind kind_;
  Buffer buffer_;
  Ref<const Datatype> type_;
  int rank_;
  int tag_;
};

using Kind = Persistent::Kind;

}  // namespace

void send_init(const Buffer& buf, int dest, int tag, Comm& comm, Request*& request) {
  request = Persistent::make(Kind::send, buf, dest, tag, comm);
}

void bsend_init(const Buffer& buf, int dest, int tag, Comm& comm, Request*& request) {
  request = Persistent::make(Kind::buffered_send, buf, dest, tag, comm);
}

void ssend_init(const Buffer& buf, int dest, int tag, Comm& comm, Request*& request) {
  request = Persistent::make(Kind::synchronous_send, buf, dest, tag, comm);
}

void rsend_init(const Buffer& buf, int dest, int tag, Comm& comm, Request*& request) {
  send_init(buf, dest, tag, comm, request);
}

void recv_init(const Buffer& buf, int source, int tag, Comm& comm, Request*& request) {
  request = Persistent::make(Kind::receive, buf, source, tag, comm);
}

}  // namespace tern::mpi
