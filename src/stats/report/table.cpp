// The report as a short table for a terminal.
#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "stats/report/report.hpp"
#include "util/controls.hpp"

namespace tern::stats {
namespace {

using Row = std::vector<std::string>;

std::string scaled(double value, double step, std::initializer_list<const char*> units) {
  const char* const* unit = units.begin();
  for (; value >= step && unit + 1 != units.end(); ++unit) value /= step;
  return value >= 100 ? fmt::format("{:.0f} {}", value, *unit)
                      : fmt::format("{:.3g} {}", value, *unit);
}

std::string show_bytes(std::uint64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB"});
}

std::string show_time(double seconds) {
  return seconds == 0 ? "-" : scaled(seconds * kSecond, 1000, {"ns", "us", "ms", "s"});
}

std::string show_rate(double rate) {
  return rate == 0 ? "-" : scaled(rate, 1000, {"B/s", "kB/s", "MB/s", "GB/s"});
}

// The first `labels` columns go to the left, and the others to the right.
std::string aligned(const std::vector<Row>& rows, std::size_t labels) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += fmt::format(fmt::runtime(i < labels ? "  {:<{}}" : "  {:>{}}"), row[i], widths[i]);
    }
    text += '\n';
  }
  return text;
}

// One row for each set of labels that the routes have.
std::string totals(const Report& report, Row headings, Row (*labels_of)(const Route&)) {
  std::map<Row, Total> sums;
  for (const auto& [route, total] : report.traffic) sums[labels_of(route)] += total;
  const std::size_t labels = headings.size();
  headings.insert(headings.end(), {"messages", "bytes", "time", "bandwidth"});
  std::vector<Row> rows{headings};
  for (const auto& [names, total] : sums) {
    Row& row = rows.emplace_back(names);
    row.insert(row.end(), {std::to_string(total.volume.messages), show_bytes(total.volume.bytes),
                           show_time(total.seconds()), show_rate(total.bytes_per_second())});
  }
  return aligned(rows, labels);
}

std::string peaks(const Report& report) {
  std::vector<Row> rows{{"queue", "peak", "on rank"}};
  for (std::size_t queue = 0; queue < kQueueNames.size(); ++queue) {
    const Record& worst = *std::max_element(
        report.ranks.begin(), report.ranks.end(),
        [&](const Record& a, const Record& b) { return a.peaks[queue] < b.peaks[queue]; });
    const std::int64_t peak = worst.peaks[queue];
    if (peak == 0) continue;
    std::string name = kQueueNames[queue];
    std::replace(name.begin(), name.end(), '_', ' ');
    rows.push_back({name, name.ends_with("bytes") ? show_bytes(peak) : std::to_string(peak),
                    std::to_string(worst.rank)});
  }
  return rows.size() == 1 ? "" : "\n" + aligned(rows, 1);
}

}  // namespace

void write_table(const Report& report, std::FILE* out) {
  std::string text = fmt::format("tern: traffic of {}job {:016x}, {} rank{}, in {}\n",
                                 report.spawned ? "spawned " : "", report.job, report.size,
                                 report.size == 1 ? "" : "s", show_time(report.seconds()));
  if (report.partial) text += "  partial: the job did not finish, and this is its traffic so far\n";
  if (static_cast<int>(report.ranks.size()) < report.size) {
    text += fmt::format("  only {} kept statistics; messages to the others are left out\n",
                        report.ranks.size());
  }
  if (report.traffic.empty()) {
    text += "  no messages\n";
  } else {
    text += totals(report, {"operation", "transport", "protocol"}, [](const Route& route) {
      return Row{route.operation, without_controls(route.carrier.label()), route.protocol};
    });
    text += "\n" + totals(report, {"sender's memory", "receiver's memory"}, [](const Route& route) {
              return Row{route.send_memory, route.receive_memory};
            });
  }
  text += peaks(report);
  std::fputs(text.c_str(), out);  // at once, so that other jobs' lines do not come between
}

}  // namespace tern::stats
