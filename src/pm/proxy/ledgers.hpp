// The statistics of this host's ranks (stats/report/ledger.hpp), kept until their job has reported.
#pragma once

#include <map>
#include <string>

#include "pm/line_stream.hpp"

namespace tern::pm {

class Ledgers {
 public:
  // A job goes by the id that its ranks know.
  void keep(const std::string& job_id, Descriptor file) { files_.emplace(job_id, std::move(file)); }
  void forget(const std::string& job_id) { files_.erase(job_id); }
  // Ranks come first: ledgers are given up when descriptors run short.
  void keep_at_most(std::size_t count);
  // Once the ranks have stopped.
  void hand_in(LineStream& link);

 private:
  std::multimap<std::string, Descriptor> files_;
};

}  // namespace tern::pm
