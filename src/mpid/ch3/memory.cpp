#include "mpid/ch3/memory.hpp"

#include "mpid/ch3/protocol/gpu_payload.hpp"

namespace tern::ch3 {

void fetch_gpu_sends() noexcept { fetch_gpu_sends(device()); }

}  // namespace tern::ch3
