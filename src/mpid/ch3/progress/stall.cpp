#include "mpid/ch3/progress/stall.hpp"

#include "mpid/ch3/vci/emit.hpp"

namespace tern::ch3 {

void send_or_drop(Vc& vc, const Header& header, Bytes body) noexcept {
  Device& device = vc.vci.device;
  if (vc.path == Path::self) {
    device.handle_stall(vc, header, body);
  } else if (is_within_call(vc) && device.connect(vc) && !vc.has_queued()) {
    emit_control(vc, header, body);
  }
}

}  // namespace tern::ch3
