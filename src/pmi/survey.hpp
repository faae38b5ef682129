// Finds out through the launcher which ranks give the same answer to a question, such as "which
// host are you on?", without any rank reading every other's.
//
// Answers climb a tree to rank 0, in runs of neighbours that agree. A rank reads at most 63 values
// on a level, and each level after the first costs an exchange. Every rank makes the same calls:
// answer, then the client's exchange, then gather and share_numbers.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "pmi/client.hpp"

namespace tern::pmi {

class Survey {
 public:
  // Consecutive ranks with one answer.
  struct Run {
    std::uint64_t answer;
    std::uint32_t ranks;
  };

  // The keys that it publishes begin with `topic`, which must outlive it.
  Survey(Client& launcher, std::string_view topic) noexcept : launcher_(launcher), topic_(topic) {}

  void answer(std::uint64_t own) const;
  [[nodiscard]] std::uint64_t answer_of(int rank) const;
  // All the answers, at rank 0; none at the others.
  [[nodiscard]] std::vector<Run> gather() const;
  // Numbers rank 0's distinct answers from 0, as they come, and gives each rank's number to all.
  [[nodiscard]] std::vector<int> share_numbers(const std::vector<Run>& runs) const;

 private:
  // Of the answers of the `span` ranks from that one on.
  void publish(const std::vector<Run>& runs, std::int64_t span) const;
  void append(std::vector<Run>& runs, std::int64_t rank, std::int64_t span) const;

  Client& launcher_;
  std::string_view topic_;
};

}  // namespace tern::pmi
