// The info hints that files heed. A value that cannot be used is ignored, as the standard allows.
#pragma once

#include <sys/types.h>

#include "comm/info.hpp"
#include "datatype/layout.hpp"

namespace tern::io {

// Rank 0's hold for all.
struct Hints {
  // On one host a block should stay in the second-level cache; across hosts, fill a stripe.
  explicit Hints(bool one_host = true) noexcept : block(one_host ? 256 << 10 : 1 << 20) {}

  void apply(const Info* info);
  void report(Info& info, int ranks) const;
  // How many of that many ranks may serve as aggregators.
  [[nodiscard]] int aggregators(int ranks) const noexcept;

  Count buffering = 1;  // collective_buffering
  Count block;          // cb_buffer_size
  Count nodes = 64;     // cb_nodes
  Count sync_on_close = 1;
};

// For a file that is created: file_perm, or else what the umask leaves of read and write for all.
mode_t permissions_of(const Info* info);

}  // namespace tern::io
