// The data of a send or receive whose buffer is on a GPU. It is staged through pinned memory,
// unless the rendezvous finds a direct way (gpu_rendezvous.hpp).
//
// While one of the program's streams waits for MPI, a program thread that waits for that stream
// can keep all others out of the driver. The progress thread must not need it then. So sends are
// fetched to the host beforehand, and what it receives stays on the host until a later pass.
#pragma once

#include <optional>
#include <vector>

#include "datatype/staging.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/request.hpp"

namespace tern::ch3 {

// Whether this is such a moment, and such a thread.
bool must_avoid_driver() noexcept;
// Before a stream is made to wait.
void fetch_gpu_sends() noexcept;

class GpuPayload final : public IndirectPayload, public Link<GpuPayload>, private Task {
 public:
  explicit GpuPayload(const Buffer& buffer);
  GpuPayload(const GpuPayload&) = delete;
  GpuPayload& operator=(const GpuPayload&) = delete;
  ~GpuPayload() override;

  // For a send. An eager one is fetched, so that it fails here if at all.
  void begin_sending(bool eager);
  void fetch_all() noexcept;

  void pack(std::byte* to, std::size_t length) noexcept override;
  void unpack(nemesis::Bytes bytes) noexcept override;
  void limit(std::size_t length) noexcept override;
  int finish() noexcept override;
  GpuPayload* on_gpu() noexcept override { return this; }

  // Says whether finishing must wait for the driver. If so, it completes the request later.
  bool postpone(Request& request) noexcept;

  // Does the work unless some has failed already, and keeps its failure for finish().
  template <class Work>
  void attempt(Work work) noexcept {
    if (error == MPI_SUCCESS) error = error_of(work);
  }

  const Buffer buffer;
  Staging staging;
  int error = MPI_SUCCESS;
  std::optional<gpu::Export> exported;  // the buffer or its bounce, once the peer may reach it
  gpu::Block bounce;                    // holds the packed data of a buffer that it cannot
  std::size_t bounced = 0;              // bytes there that a receive has yet to unpack

 private:
  bool advance() noexcept override;

  bool sending_ = false;
  std::size_t unfetched_;
  std::vector<std::byte> on_host_;  // the last bytes of the message
  std::size_t sent_from_host_ = 0;
  Request* postponed_ = nullptr;
};

}  // namespace tern::ch3
