#include "stats/report/record.hpp"

#include <algorithm>

namespace tern::stats {

Total& Total::operator+=(const Total& other) {
  volume += other.volume;
  time += other.time;
  for (const auto& [width, part] : other.sizes) sizes[width] += part;
  return *this;
}

void raise_to(QueuePeaks& peaks, const QueuePeaks& others) noexcept {
  for (std::size_t i = 0; i < peaks.size(); ++i) peaks[i] = std::max(peaks[i], others[i]);
}

}  // namespace tern::stats
