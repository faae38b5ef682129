#include "pm/proxy/ledgers.hpp"

#include "pm/link.hpp"
#include "stats/report/ledger.hpp"

namespace tern::pm {

void Ledgers::keep_at_most(std::size_t count) {
  while (files_.size() > count) files_.erase(std::prev(files_.end()));
}

void Ledgers::hand_in(LineStream& link) {
  const std::string time = std::to_string(now());
  for (const auto& [job_id, file] : std::exchange(files_, {})) {
    const std::string bytes = stats::Ledger::bytes_in(file.get());
    for (std::size_t at = 0; at < bytes.size(); at += kStreamChunk) {
      Message part("ledger");
      if (at + kStreamChunk >= bytes.size()) part.add("time", time);
      link.send(part.add("data", std::string_view(bytes).substr(at, kStreamChunk)));
    }
  }
}

}  // namespace tern::pm
