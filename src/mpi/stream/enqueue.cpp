// The _enqueue calls. The program's own stream copies GPU data to and from pinned memory, so the
// steps between deal with host memory alone.

#include <memory>

#include "api/collective.hpp"
#include "api/pt2pt.hpp"
#include "api/stream.hpp"
#include "datatype/cursor.hpp"
#include "datatype/gpu_cursor.hpp"
#include "datatype/host_image.hpp"
#include "mpi/errors/raise.hpp"
#include "mpi/pt2pt/requests.hpp"
#include "mpi/pt2pt/status.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::mpi {
namespace {

using Holds = Stream::Holds;

Stream& gpu_stream_of(const Comm& comm) {
  Stream* const stream = Stream::of(comm);
  if (stream == nullptr || stream->gpu == nullptr) {
    fail(
        MPI_ERR_COMM,
        "comm has no GPU stream; make it with MPIX_Stream_comm_create, from a stream whose type is "
        "cudaStream_t");
  }
  if (stream->gpu->context->captures(stream->native)) {
    fail(MPI_ERR_OTHER,
         "the stream is being captured, and a graph cannot hold MPI calls; end the capture first");
  }
  return *stream;
}

// A buffer as the steps see it.
class StreamBuffer {
 public:
  StreamBuffer(Stream& stream, const Buffer& users)
      : users_(users), type_(users.type), stream_(stream), host_(users) {
    if (!on_gpu(users)) return;
    pinned_ = stream.gpu->pinned.take(users.bytes());
    if (users.contiguous()) {
      host_.base = pinned_.data() - type_->true_lower_bound;
    } else {
      host_ = image_.emplace(users.count, *type_).buffer();
    }
  }

  [[nodiscard]] const Buffer& host() const noexcept { return host_; }

  // Work for the stream.
  void enqueue_fetch() const {
    if (pinned_) enqueue([&](GpuCursor& cursor) { cursor.pack(pinned_.data(), users_.bytes()); });
  }
  void enqueue_delivery() const {
    if (pinned_) enqueue([&](GpuCursor& cursor) { cursor.unpack(pinned_.data(), users_.bytes()); });
  }
  // For the steps after the one, and before the other.
  void after_fetch() const {
    if (image_) copy_buffer(packed(), host_, users_.bytes());
  }
  void before_delivery() const {
    if (image_) copy_buffer(host_, packed(), users_.bytes());
  }

 private:
  template <class Copy>
  void enqueue(Copy copy) const {
    GpuCursor cursor(users_, *stream_.gpu, stream_.native);
    const ch3::Unlocked unlocked;
    copy(cursor);
  }
  [[nodiscard]] Buffer packed() const noexcept {
    return Buffer::of_bytes(pinned_.data(), users_.bytes());
  }

  Buffer users_;
  Ref<const Datatype> type_;
  Stream& stream_;
  Buffer host_;
  gpu::Block pinned_;
  std::optional<HostImage> image_;
};

// One call, from the step that starts it until the stream has no more use for its memory.
class Enqueued : public Counted {
 public:
  // What it receives into is fetched too, so that a short message leaves the rest as it was.
  Enqueued(const char* call, Comm& comm, const Buffer* input, const Buffer* output)
      : call_(call), comm_(&comm), stream_(gpu_stream_of(comm)) {
    if (input != nullptr) this->input.emplace(stream_, *input);
    if (output != nullptr) this->output.emplace(stream_, *output);
  }
  ~Enqueued() override {
    if (request != nullptr) request->release();
  }

  // `start` sets `request` going.
  template <class Start>
  void enqueue_start(Start start) {
    const int error = error_of([&] {
      for (const auto* side : {&input, &output}) {
        if (*side) (*side)->enqueue_fetch();
      }
    });
    stream_.add(Holds::no, [self = Ref(this), start, error] {
      if (error != MPI_SUCCESS) return true;
      self->error_ = error_of([&] {
        for (const auto* side : {&self->input, &self->output}) {
          if (*side) (*side)->after_fetch();
        }
        start(*self, *self->comm_);
      });
      return true;
    });
    if (error != MPI_SUCCESS) fail_recorded(error);
  }

  void enqueue_wait(MPI_Status* status) {
    stream_.add(Holds::yes, [self = Ref(this), status] { return self->conclude(status); });
    const int error = error_of([&] {
      if (output) output->enqueue_delivery();
    });
    stream_.add(Holds::no, [self = Ref(this)] { return true; });
    if (error != MPI_SUCCESS) fail_recorded(error);
  }

  std::optional<StreamBuffer> input;
  std::optional<StreamBuffer> output;
  ch3::Request* request = nullptr;

 private:
  // The call has returned, so an error goes to the status and to the communicator's handler.
  bool conclude(MPI_Status* status) noexcept {
    if (error_ == MPI_SUCCESS && !request->done) return false;
    if (error_ == MPI_SUCCESS) {
      fill_status(status, request->status);
      const int failure = error_of([&] {
        if (output) output->before_delivery();
      });
      error_ = request->status.error != MPI_SUCCESS ? request->status.error : failure;
    }
    if (error_ != MPI_SUCCESS) {
      error_of([&] {
        error_ = invoke(error_target(comm_.get()), error_,
                        fmt::format("{}: {}", call_, recorded_message(error_)));
      });
    }
    if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = error_;
    return true;
  }

  const char* call_;
  Ref<Comm> comm_;  // and through it the stream
  Stream& stream_;
  int error_ = MPI_SUCCESS;
};

// What the user's request stands for. One that is given up is waited for all the same.
struct Unawaited final : ch3::Operation {
  explicit Unawaited(Ref<Enqueued> call) noexcept : call(std::move(call)) {}
  ~Unawaited() override {
    if (call) error_of([&] { call->enqueue_wait(MPI_STATUS_IGNORE); });
  }
  void conclude(ch3::Request& request) override {
    request.status.error = record_error(
        MPI_ERR_REQUEST, "the request is of an _enqueue call; complete it with MPIX_Wait_enqueue");
  }

  Ref<Enqueued> call;
};

Ref<Enqueued> enqueue_send(const char* name, const Buffer& buf, int dest, int tag, Comm& comm) {
  Ref<Enqueued> call = make_ref<Enqueued>(name, comm, &buf, nullptr);
  call->enqueue_start(
      [=](Enqueued& self, Comm& own) { isend(self.input->host(), dest, tag, own, self.request); });
  return call;
}

Ref<Enqueued> enqueue_receive(const char* name, const Buffer& buf, int source, int tag,
                              Comm& comm) {
  Ref<Enqueued> call = make_ref<Enqueued>(name, comm, nullptr, &buf);
  call->enqueue_start([=](Enqueued& self, Comm& own) {
    irecv(self.output->host(), source, tag, own, self.request);
  });
  return call;
}

ch3::Request* request_for(Ref<Enqueued> call, Comm& comm) {
  ch3::Request& request = ch3::Request::make(&comm, std::make_unique<Unawaited>(std::move(call)));
  request.complete();
  return &request;
}

Unawaited& unawaited(MPI_Request handle, int position) {
  auto* const found = dynamic_cast<Unawaited*>(request_of(handle, position).operation.get());
  if (found != nullptr) return *found;
  fail(MPI_ERR_REQUEST, "the request is not of an _enqueue call; complete it with MPI_Wait");
}

}  // namespace

void send_enqueue(const Buffer& buf, int dest, int tag, Comm& comm) {
  enqueue_send("MPIX_Send_enqueue", buf, dest, tag, comm)->enqueue_wait(MPI_STATUS_IGNORE);
}

void recv_enqueue(const Buffer& buf, int source, int tag, Comm& comm, MPI_Status* status) {
  enqueue_receive("MPIX_Recv_enqueue", buf, source, tag, comm)->enqueue_wait(status);
}

void isend_enqueue(const Buffer& buf, int dest, int tag, Comm& comm, ch3::Request*& request) {
  request = request_for(enqueue_send("MPIX_Isend_enqueue", buf, dest, tag, comm), comm);
}

void irecv_enqueue(const Buffer& buf, int source, int tag, Comm& comm, ch3::Request*& request) {
  request = request_for(enqueue_receive("MPIX_Irecv_enqueue", buf, source, tag, comm), comm);
}

void waitall_enqueue(int count, MPI_Request* requests, MPI_Status* statuses) {
  for (int i = 0; i < count; ++i) {
    if (requests[i] != MPI_REQUEST_NULL) unawaited(requests[i], i);
  }
  for (int i = 0; i < count; ++i) {
    MPI_Status* const status = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[i];
    if (requests[i] == MPI_REQUEST_NULL) {
      fill_status(status, {});
      continue;
    }
    const Ref<Enqueued> call = std::move(unawaited(requests[i], i).call);
    request_of(std::exchange(requests[i], MPI_REQUEST_NULL)).release();
    call->enqueue_wait(status);
  }
}

void wait_enqueue(MPI_Request* request, MPI_Status* status) { waitall_enqueue(1, request, status); }

// It is planned now, so that it keeps its place among the communicator's collectives.
void allreduce_enqueue(const void* sendbuf, const Buffer& recvbuf, Op& op, Comm& comm) {
  const Buffer input(sendbuf, recvbuf.count, *recvbuf.type);
  const bool in_place = sendbuf == MPI_IN_PLACE;
  const auto call =
      make_ref<Enqueued>("MPIX_Allreduce_enqueue", comm, in_place ? nullptr : &input, &recvbuf);
  call->request = allreduce(in_place ? MPI_IN_PLACE : call->input->host().base,
                            call->output->host(), op, comm, Form::persistent);
  call->enqueue_start([](Enqueued& self, Comm& /*comm*/) {
    MPI_Request handle = self.request->handle();
    start(&handle);
  });
  call->enqueue_wait(MPI_STATUS_IGNORE);
}

}  // namespace tern::mpi
