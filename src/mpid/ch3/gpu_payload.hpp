// The data of a send or receive whose buffer is on a GPU. It is staged through pinned memory,
// unless the rendezvous finds a direct way (gpu_rendezvous.hpp).
#pragma once

#include <optional>

#include "datatype/staging.hpp"
#include "mpid/ch3/payload.hpp"

namespace tern::ch3 {

class GpuPayload final : public IndirectPayload {
 public:
  explicit GpuPayload(const Buffer& buffer);

  void pack(std::byte* to, std::size_t length) noexcept override;
  void unpack(nemesis::Bytes bytes) noexcept override;
  void limit(std::size_t length) noexcept override { staging.limit(length); }
  int finish() noexcept override;
  GpuPayload* on_gpu() noexcept override { return this; }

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
};

}  // namespace tern::ch3
