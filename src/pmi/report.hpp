// What a rank tells Tern's mpiexec when asked what it is doing.
//
// The proxy sends "tern_question number=N" on the rank's connection. Each thread that is inside MPI
// replies "tern_answer body=..." for itself, and the first reply also describes the process.
#pragma once

#include <climits>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "util/clock.hpp"

namespace tern::pmi {

// In place of a question's number: the job is about to be killed, and ranks should flush.
constexpr int kLastCall = -1;

struct ProcessId {
  std::uint64_t job = 0;  // JobFacts::id
  std::int64_t rank = -1;
  auto operator<=>(const ProcessId&) const = default;
};

// Processes of one job whose ranks are equally far apart.
struct Run {
  ProcessId first;
  std::int32_t count = 1;
  std::int32_t stride = 1;
  auto operator<=>(const Run&) const = default;
};

// One communicator's blocking, or nonblocking, collectives. All its members name it alike.
struct Series {
  ProcessId leader;
  std::uint32_t context_id = 0;  // the leader's
  std::uint32_t nonblocking = 0;
  auto operator<=>(const Series&) const = default;
};

// Positions in a series wrap, as the tags of nonblocking collectives do.
constexpr std::int64_t kPositions = 1 << 28;

struct Position {
  Series series;
  std::int64_t begun = -1;  // how many of them the rank has begun; -1 if it cannot tell
  bool operator==(const Position&) const = default;
};

// Something that is waited for, or that sits in a queue.
struct Item {
  enum class Kind : std::uint8_t { receive, send, unexpected, collective, other };
  static constexpr int kAny = -1;
  static constexpr int kNone = INT_MIN;

  Kind kind = Kind::other;
  bool moving = false;  // it has been matched, and only the data is still to come
  std::string what;     // of `other`; of the rest, a remark
  std::string comm;     // as it is to be shown; may be empty
  int rank = kNone;     // the peer's, in the communicator
  int distance = 0;     // from this process's rank to that, the shorter way round
  ProcessId peer;
  int tag = kNone;
  std::int64_t count = 1;  // of items alike
  std::int64_t bytes = -1;
  std::uint64_t serial = 0;  // tells it from a later one alike
  Position position;         // of a collective
  std::vector<Run> members;  // of a collective, or who could send to a wildcard

  bool operator==(const Item&) const = default;
};

struct NearMiss {
  Item wanted;
  Item found;
};

struct ThreadAccount {
  enum class State : std::uint8_t { running, testing, waiting };

  State state = State::running;
  std::string call;  // empty for a thread of the library's own
  std::string site;  // where the call was made
  Nanoseconds waited = 0;
  bool any_will_do = false;
  std::vector<Item> needs;
  std::int64_t more_needs = 0;  // that are not listed
  std::vector<NearMiss> near_misses;
};

struct Answer {
  int question = 0;
  ThreadAccount thread;

  // The rest is only in the first answer to a question.
  int threads = 0;  // how many answers there will be
  bool threaded = false;
  std::vector<Item> queued;
  std::int64_t more_queued = 0;
  std::vector<Position> positions;

  [[nodiscard]] std::string write() const;
  // Throws if it is malformed.
  static Answer read(std::string_view bytes);
};

// As it is, unless it needs quotes and escapes to stay harmless text on one line.
std::string printable(std::string_view text);

}  // namespace tern::pmi
