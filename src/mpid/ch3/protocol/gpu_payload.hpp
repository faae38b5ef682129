// The data of a send or receive whose buffer is on a GPU. It is staged through pinned memory,
// unless the rendezvous finds a direct way (gpu_rendezvous.hpp).
//
// While one of the program's streams waits for MPI, a program thread that waits for that stream
// can keep all others out of the driver. The progress thread must not need it then. So sends are
// fetched to the host beforehand, and what it receives stays on the host until a later pass.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "datatype/staging.hpp"

#include "gpu/ipc.hpp"
#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// A CTS with the receiver's memory, for the sender to copy into.
struct Push {
  Cts cts;
  gpu::Export memory;
};
static_assert(sizeof(Push) == 120);

// The sender's memory, for the receiver to copy from.
struct Pull {
  std::uint64_t send;
  gpu::Export memory;
};
static_assert(sizeof(Pull) == 104);

// Whether this is such a moment, and such a thread.
bool must_avoid_driver(const Device& device) noexcept;
// Before a stream is made to wait.
void fetch_gpu_sends(Device& device) noexcept;

class GpuPayload final : public IndirectPayload, public Link<GpuPayload>, private Task {
 public:
  GpuPayload(Vci& vci, const Buffer& buffer);
  GpuPayload(const GpuPayload&) = delete;
  GpuPayload& operator=(const GpuPayload&) = delete;
  ~GpuPayload() override;

  // For a send. An eager one is fetched, so that it fails here if at all.
  void begin_sending(bool eager);
  void fetch_all() noexcept;

  void pack(std::byte* to, std::size_t length) noexcept override;
  void unpack(nemesis::Bytes bytes) noexcept override;
  void limit(std::size_t length) noexcept override;
  bool postpone(Request& request) noexcept override;
  void finish() noexcept override;
  GpuPayload* on_gpu() noexcept override { return this; }

  [[nodiscard]] bool must_avoid_driver() const noexcept {
    return ch3::must_avoid_driver(vci_.device);
  }

  // Does the work unless some has failed already, and keeps its failure for finish().
  template <class Work>
  void attempt(Work work) noexcept {
    if (error == MPI_SUCCESS) error = error_of(work);
  }

  const Buffer buffer;
  Staging staging;
  std::optional<gpu::Export> exported;  // the buffer or its bounce, once the other end may reach it
  std::variant<Push, Pull> packet;      // that tells the other end of it
  gpu::Block bounce;                    // holds the packed data of a buffer that it cannot
  std::size_t bounced = 0;              // bytes there that a receive has yet to unpack

 private:
  bool advance() noexcept override;

  Vci& vci_;
  bool sending_ = false;
  std::size_t unfetched_;
  std::vector<std::byte> on_host_;  // the last bytes of the message
  std::size_t sent_from_host_ = 0;
  Request* postponed_ = nullptr;
};

[[gnu::noinline]] void open_gpu_payload(Vci& vci, Payload& payload, Buffer buffer);

// Opens a request's payload, wherever its buffer is. A GPU's needs the library lock.
inline void open_payload(Vci& vci, Payload& payload, const Buffer& buffer, bool on_gpu) {
  if (on_gpu && buffer.bytes() != 0) [[unlikely]] {
    return open_gpu_payload(vci, payload, buffer);
  }
  payload.open(buffer);
}

// What remains of a payload that is one run of host memory, or all of one that is on a GPU.
Buffer buffer_of(const Payload& payload) noexcept;

}  // namespace tern::ch3
