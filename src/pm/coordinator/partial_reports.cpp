#include "pm/coordinator/partial_reports.hpp"

#include <filesystem>

#include "stats/report/delivery.hpp"
#include "stats/report/ledger.hpp"
#include "util/error.hpp"

namespace tern::pm {

void clear_old_reports(const std::vector<App>& apps) {
  for (const App& app : apps) {
    for (const stats::FileKind& kind : stats::kFileKinds) {
      const std::string_view name = trimmed(app.variable(kind.variable));
      if (name.empty()) continue;
      stats::clear_report(std::filesystem::path(app.origin) / app.directory / name);
    }
  }
}

void PartialReports::take_ledger(const Site& site, const Message& part) {
  arriving_[&site] += part.text("data");
  if (!part.find("time")) return;
  try {
    stats::Record record = stats::Ledger::read(arriving_.extract(&site).mapped());
    if (record.ended == 0) record.ended = parse_integer(part.raw("time")).value_or(0);
    jobs_[record.job].emplace(record.rank, std::move(record));
  } catch (const Error&) {
    return;  // a rank that crashed may have written over it; the report says how many it has
  }
}

void PartialReports::write(Output& output, Ending& ending) {
  const auto print = [&output](int stream, std::string_view text) {
    output.print(stream, text);
    return true;
  };
  for (auto& [id, records] : jobs_) {
    if (reported_.contains(std::to_string(id))) continue;
    stats::Report report;
    report.partial = true;
    for (auto& [rank, record] : records) report.add(std::move(record));
    for (const std::string& failure : stats::deliver(report, {print, false})) ending.spoil(failure);
  }
}

}  // namespace tern::pm
