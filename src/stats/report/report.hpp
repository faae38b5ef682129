// The job's traffic: the records of its ranks, put together, and the ways to present it.
#pragma once

#include <cstdio>
#include <tuple>

#include "stats/report/record.hpp"

namespace tern::stats {

struct Report {
  struct End {
    auto operator<=>(const End&) const = default;
    std::uint64_t job;
    int rank;
  };
  struct Pair {
    auto operator<=>(const Pair&) const = default;
    End from;
    End to;
    Carrier carrier;
  };

  // Ranks come in rising order, and the first describes the job.
  // A report is presented only once it has one.
  void add(Record record);

  // From the first rank's start to the last one's end, in Unix time.
  [[nodiscard]] Nanoseconds start() const noexcept;
  [[nodiscard]] double seconds() const noexcept;

  std::uint64_t job = 0;
  int size = 0;
  bool spawned = false;
  std::string program;
  bool partial = false;  // the job did not finish, or a record was lost

  std::map<Route, Total> traffic;
  std::map<Pair, Volume> pairs;
  std::map<std::string, CommTotal> communicators;
  std::vector<Record> ranks;  // those that kept statistics, without their shares

 private:
  std::map<std::string, Nanoseconds> wall_offsets_;  // by host
};

// Each leaves errors in the stream.
void write_table(const Report& report, std::FILE* out);
void write_json(const Report& report, std::FILE* out);
void write_page(const Report& report, std::FILE* out);
void write_timeline(const Report& report, std::FILE* out);

}  // namespace tern::stats
