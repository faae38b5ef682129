// Asking every rank what it is doing, and deciding when enough have answered.
//
// Ranks that are not plainly blocked are asked again a little later, which tells a wait that has
// only just begun, or a loop of tests, from a job that is running.
#pragma once

#include <map>
#include <string>

#include "pm/coordinator/cluster.hpp"
#include "pm/report/picture.hpp"

namespace tern::pm {

class Inquiry {
 public:
  // Its questions are numbered from `last_question` on, so that a late answer to an earlier
  // inquiry is not taken for one of its own.
  Inquiry(Cluster& cluster, const std::map<int, Job>& jobs, int& last_question);

  // Takes a proxy's "standing" or "answer".
  void hear(const Message& news);
  // Asks again if that is due. Gives when to call it next, or nothing once the inquiry is over.
  std::optional<Nanoseconds> advance();
  [[nodiscard]] Picture picture() const;

 private:
  struct Reply {
    RankPicture rank;
    std::vector<pmi::ThreadAccount> earlier;  // from the question before
    int answers = 0;                          // to the latest that it has answered
    Nanoseconds answered = 0;
    Nanoseconds interval = 0;  // since it answered the one before
  };

  void ask();
  static void take_answer(Reply& reply, pmi::Answer answer);
  [[nodiscard]] RankPicture picture_of(const Job& job, int rank) const;

  Cluster& cluster_;
  const std::map<int, Job>& jobs_;
  int& question_;
  const int first_question_;
  std::map<std::pair<int, int>, Reply> replies_;  // by job and rank
  Nanoseconds last_newcomer_ = awake_time();  // when a rank was last heard of for the first time
  Nanoseconds last_news_ = awake_time();      // or the last question
};

}  // namespace tern::pm
