// The report as JSON: Tern's own format, alone or inside the page, and the trace event format.
// docs/statistics.md defines the first, to which later releases may only add.
#define JSON_NO_IO
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <queue>

#include "stats/report/report.hpp"

namespace tern::stats {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

constexpr char kPage[] =
#include "stats/report/page.inc"
    ;

// One object, whose lists are written a row at a time and a row to a line.
class Document {
 public:
  explicit Document(std::FILE* out) : out_(out) {}

  void field(const char* name, const Json& value) {
    begin(name);
    write(value);
  }
  void list(const char* name) {
    begin(name);
    std::fputs("[", out_);
    row_separator_ = "\n";
  }
  void row(const Json& value) {
    std::fputs(std::exchange(row_separator_, ",\n"), out_);
    write(value);
  }
  void end() {
    end_list();
    std::fputs("}\n", out_);
  }

 private:
  void begin(const char* name) {
    end_list();
    std::fputs(std::exchange(field_separator_, ",\n"), out_);
    write(name);
    std::fputs(":", out_);
  }
  void end_list() {
    if (std::exchange(row_separator_, nullptr) != nullptr) std::fputs("\n]", out_);
  }
  // With no '<' left, no name can end the page's script element. In ASCII, none can
  // drive a terminal.
  void write(const Json& value) {
    std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
    for (std::size_t at = 0; (at = text.find('<', at)) != std::string::npos;) {
      text.replace(at, 1, "\\u003c");
    }
    std::fputs(text.c_str(), out_);
  }

  std::FILE* out_;
  const char* field_separator_ = "{";
  const char* row_separator_ = nullptr;  // null outside a list
};

// Text, since many readers keep only 53 bits of a number.
std::string job_id(std::uint64_t job) { return fmt::format("{:016x}", job); }

void describe(Json& row, const Volume& volume) {
  row["messages"] = volume.messages;
  row["bytes"] = volume.bytes;
}

void describe(Json& row, const Carrier& carrier) {
  row["transport"] = carrier.transport;
  row["provider"] = carrier.provider.empty() ? Json() : Json(carrier.provider);
}

void describe(Json& row, const Route& route) {
  row["operation"] = route.operation;
  describe(row, route.carrier);
  row["protocol"] = route.protocol;
  row["send_memory"] = route.send_memory;
  row["receive_memory"] = route.receive_memory;
}

void describe(Json& row, const QueuePeaks& peaks) {
  Json& named = row["queue_peaks"];
  for (std::size_t i = 0; i < peaks.size(); ++i) named[kQueueNames[i]] = peaks[i];
}

Json traffic_row(const Route& route, const Total& total) {
  Json row;
  describe(row, route);
  describe(row, total.volume);
  row["seconds"] = total.seconds();
  row["bytes_per_second"] = total.time == 0 ? Json() : Json(total.bytes_per_second());
  return row;
}

Json sizes_of(const Total& total) {
  Json sizes = Json::array();
  for (const auto& [width, volume] : total.sizes) {
    const std::uint64_t least = width == 0 ? 0 : std::uint64_t{1} << (width - 1);
    Json& size = sizes.emplace_back();
    size["min_bytes"] = least;
    size["max_bytes"] = width == 0 ? 0 : 2 * least - 1;
    describe(size, volume);
  }
  return sizes;
}

Json own_view(const Record& rank, bool sent) {
  std::map<Route, Total> totals;
  for (const Flow& flow : rank.flows) {
    if (flow.direction.sent == sent) totals[flow.route] += flow.total;
  }
  Json rows = Json::array();
  for (const auto& [route, total] : totals) rows.push_back(traffic_row(route, total));
  return rows;
}

Json job_of(const Report& report) {
  Json job;
  job["id"] = job_id(report.job);
  job["program"] = report.program;
  job["size"] = report.size;
  job["spawned"] = report.spawned;
  job["partial"] = report.partial;
  job["start"] = static_cast<double>(report.start()) / kSecond;
  job["seconds"] = report.seconds();
  return job;
}

void write_pairs(Document& document, const Report& report, bool external) {
  document.list(external ? "external_pairs" : "pairs");
  for (const auto& [pair, volume] : report.pairs) {
    if ((pair.from.job != pair.to.job) != external) continue;
    Json row;
    if (external) row["from_job"] = job_id(pair.from.job);
    row["from"] = pair.from.rank;
    if (external) row["to_job"] = job_id(pair.to.job);
    row["to"] = pair.to.rank;
    describe(row, pair.carrier);
    describe(row, volume);
    document.row(row);
  }
}

// A viewer wants the slices of one track to nest, so transfers that overlap get a lane each.
class Lanes {
 public:
  // Events come in the order of their starts.
  int lane_for(const Event& event) {
    for (; !busy_.empty() && busy_.top().first < event.started; busy_.pop()) {
      vacant_.push(busy_.top().second);
    }
    if (vacant_.empty()) vacant_.push(count_++);
    const int lane = vacant_.top();
    vacant_.pop();
    busy_.emplace(event.ended, lane);
    return lane;
  }
  [[nodiscard]] int count() const noexcept { return count_; }

 private:
  template <class T>
  using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

  LeastFirst<std::pair<Nanoseconds, int>> busy_;
  LeastFirst<int> vacant_;
  int count_ = 0;
};

class Timeline {
 public:
  Timeline(Document& document, const Report& report)
      : document_(document), job_(report.job), origin_(report.start()) {}

  void add(const Record& rank) {
    // Perfetto takes 0 for the idle task, and needs each thread's number to be unique.
    process_ = rank.rank + 1;
    Json process = trace_event("process_name", "M", 0);
    process["args"]["name"] = fmt::format("rank {} ({})", rank.rank, rank.host);
    document_.row(process);
    add_transfers(rank, true);
    add_transfers(rank, false);
  }

 private:
  static double microseconds(Nanoseconds time) { return static_cast<double>(time) / kMicrosecond; }

  [[nodiscard]] Json trace_event(std::string_view name, const char* phase, int thread) const {
    Json event;
    event["name"] = name;
    event["ph"] = phase;
    event["pid"] = process_;
    if (thread != 0) event["tid"] = thread;
    return event;
  }

  void add_transfers(const Record& rank, bool sent) {
    std::vector<Event> events;
    std::copy_if(rank.events.begin(), rank.events.end(), std::back_inserter(events),
                 [&](const Event& event) { return rank.flows[event.flow].direction.sent == sent; });
    std::sort(events.begin(), events.end(),
              [](const Event& a, const Event& b) { return a.started < b.started; });
    Lanes lanes;
    for (const Event& event : events) add_slice(rank, event, next_thread_ + lanes.lane_for(event));
    for (int lane = 0; lane < lanes.count(); ++lane) {
      Json thread = trace_event("thread_name", "M", next_thread_++);
      thread["args"]["name"] = sent ? "sends" : "receives";
      document_.row(thread);
    }
  }

  void add_slice(const Record& rank, const Event& event, int thread) {
    const Flow& flow = rank.flows[event.flow];
    Json slice = trace_event(flow.route.operation, "X", thread);
    slice["cat"] = flow.route.carrier.label();
    slice["ts"] = microseconds(event.started + rank.wall_offset - origin_);
    slice["dur"] = microseconds(event.ended - event.started);
    Json& facts = slice["args"];
    facts[flow.direction.sent ? "to" : "from"] = event.peer_rank;
    if (event.peer_job != job_) facts["job"] = job_id(event.peer_job);
    facts["bytes"] = event.bytes;
    if (event.tag >= 0) facts["tag"] = event.tag;
    facts["communicator"] = rank.communicators[event.communicator].first;
    facts["protocol"] = flow.route.protocol;
    facts["send_memory"] = flow.route.send_memory;
    facts["receive_memory"] = flow.route.receive_memory;
    if (!flow.direction.sent) facts["waited_us"] = microseconds(event.waited);
    document_.row(slice);
  }

  Document& document_;
  std::uint64_t job_;
  Nanoseconds origin_;
  int process_ = 0;
  int next_thread_ = 1000001;  // apart from the processes' numbers
};

}  // namespace

void write_json(const Report& report, std::FILE* out) {
  Document document(out);
  document.field("format", "tern-statistics");
  document.field("version", kFormatVersion);
  document.field("job", job_of(report));
  document.list("traffic");
  for (const auto& [route, total] : report.traffic) {
    Json row = traffic_row(route, total);
    row["sizes"] = sizes_of(total);
    document.row(row);
  }
  write_pairs(document, report, false);
  write_pairs(document, report, true);
  document.list("communicators");
  for (const auto& [name, total] : report.communicators) {
    Json row;
    row["name"] = name;
    describe(row, total.volume);
    describe(row, total.peaks);
    document.row(row);
  }
  document.list("ranks");
  for (const Record& rank : report.ranks) {
    Json row;
    row["rank"] = rank.rank;
    row["host"] = rank.host;
    row["seconds"] = static_cast<double>(rank.ended - rank.started) / kSecond;
    describe(row, rank.peaks);
    row["sent"] = own_view(rank, true);
    row["received"] = own_view(rank, false);
    document.row(row);
  }
  document.end();
}

void write_page(const Report& report, std::FILE* out) {
  std::fputs(kPage, out);
  write_json(report, out);
  std::fputs("</script>\n</html>\n", out);
}

void write_timeline(const Report& report, std::FILE* out) {
  std::uint64_t dropped = 0;
  for (const Record& rank : report.ranks) dropped += rank.dropped_events;
  Json about = job_of(report);
  about["dropped_transfers"] = dropped;

  Document document(out);
  document.list("traceEvents");
  Timeline timeline(document, report);
  for (const Record& rank : report.ranks) timeline.add(rank);
  document.field("displayTimeUnit", "ns");
  document.field("otherData", about);
  document.end();
}

}  // namespace tern::stats
