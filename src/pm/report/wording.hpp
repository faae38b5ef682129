// The phrases of a report, and the grouping of ranks of which the same can be said.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "pm/report/picture.hpp"

namespace tern::pm {

// Less detail makes more ranks alike.
enum class Detail : std::uint8_t {
  exact,
  relative,  // a peer is given by its distance, as in a ring
  untagged,  // exact peers, but no tags or amounts
  vague,     // no peers, tags or amounts
};

using Ranks = std::vector<const RankPicture*>;

// "rank 3", "ranks 0-3,8,10-30 by 2", "rank 0 of job 2". Repeats count once.
std::string name_ranks(Ranks ranks);
// The verb that agrees with them.
std::string_view agree(const Ranks& ranks, std::string_view one, std::string_view several);
std::string counted(std::int64_t count, std::string_view noun);

class Wording {
 public:
  explicit Wording(const Picture& picture);

  // Null for a process that this mpiexec did not start, or whose job has ended.
  [[nodiscard]] const RankPicture* find(pmi::ProcessId process) const;
  // "a receive from rank 1, tag 7, on MPI_COMM_WORLD"
  [[nodiscard]] std::string item(const RankPicture& owner, const pmi::Item& item,
                                 Detail detail) const;

 private:
  [[nodiscard]] std::string peer(const RankPicture& owner, const pmi::Item& item,
                                 Detail detail) const;

  std::map<pmi::ProcessId, const RankPicture*> by_id_;
};

// Statements about ranks, which come out as few lines however many ranks there are.
class Statements {
 public:
  struct Group {
    std::string text;
    Ranks ranks;                                     // with a repeat for each further thread
    std::vector<const pmi::ThreadAccount*> threads;  // if they are about threads
  };

  void add(const RankPicture& rank, const std::function<std::string(Detail)>& say,
           const pmi::ThreadAccount* thread = nullptr);
  // In order of their first ranks. Every rank is in one.
  [[nodiscard]] std::vector<Group> groups() const;

 private:
  struct Statement {
    const RankPicture* rank;
    const pmi::ThreadAccount* thread;
    std::array<std::string, 4> texts;  // by Detail
  };
  using Some = std::vector<const Statement*>;

  static std::vector<Some> alike(const Some& statements, Detail detail);
  static Group merge(const Some& statements, Detail detail);
  static void group_shape(const Some& shape, std::vector<Group>& groups);

  std::vector<Statement> statements_;
};

}  // namespace tern::pm
