// What a test or probe does when a pass has not brought what it is for. The caller holds the
// channel.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// After a pause it takes in all that has arrived, which one pass does not. It yields if the host is
// crowded, and may let other threads in.
void after_failed_test(Vci& vci, Explainer explain) noexcept;

// Whether that can be left out, after a pass that found nothing at all. The precise clock alone
// costs more than the rest of a probe.
inline bool may_fail_quickly(Vci& vci) noexcept {
  FailedTests& tests = vci.failed_tests;
  if (tests.quick_left == 0) return false;
  --tests.quick_left;
  return vci.requests.netmod_waits.count == 0 && coarse_now() == tests.tick;
}

}  // namespace tern::ch3
