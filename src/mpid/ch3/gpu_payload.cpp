#include "mpid/ch3/gpu_payload.hpp"

namespace tern::ch3 {

GpuPayload::GpuPayload(const Buffer& buffer) : buffer(buffer), staging(buffer, 0, buffer.bytes()) {}

void GpuPayload::pack(std::byte* to, std::size_t length) noexcept {
  attempt([&] { staging.pack(to, length); });
  if (error != MPI_SUCCESS) std::fill_n(to, length, std::byte{});
}

void GpuPayload::unpack(nemesis::Bytes bytes) noexcept {
  attempt([&] { staging.unpack(bytes.data(), bytes.size()); });
}

int GpuPayload::finish() noexcept {
  attempt([&] { staging.flush(); });
  return error;
}

}  // namespace tern::ch3
