// The device's requests and messages, as the items of a report to mpiexec.
#pragma once

#include <map>
#include <tuple>

#include "comm/comm.hpp"
#include "mpid/ch3/match/unexpected_message.hpp"
#include "pmi/report.hpp"

namespace tern::mpi {

// An item before its communicator has been described, which is too slow to do for each of many.
struct Sketch {
  pmi::Item::Kind kind = pmi::Item::Kind::other;
  const Comm* comm = nullptr;
  int rank = pmi::Item::kNone;
  int tag = pmi::Item::kNone;  // the library's own, for a collective
  std::int64_t bytes = -1;
  bool moving = false;
  std::uint64_t serial = 0;
  std::string what{};

  // Messages with the library's own tags become collectives, or steps of the call.
  static Sketch of_message(pmi::Item::Kind kind, const ch3::Context& context, int rank, int tag,
                           std::int64_t bytes = -1);
  // The request is a send or a receive, and has a context.
  static Sketch of_transfer(const ch3::Request& request);
  static Sketch of_arrival(const Comm& comm, const ch3::UnexpectedMessage& message);

  [[nodiscard]] pmi::Item item() const;
};

// Items in the order they came, with those that are alike counted as one.
class Tally {
 public:
  explicit Tally(std::size_t most) noexcept : most_(most) {}

  void add(const Sketch& sketch);

  std::vector<pmi::Item> items;
  std::int64_t more = 0;  // for which there was no room

 private:
  std::size_t most_;
  std::map<std::tuple<pmi::Item::Kind, const Comm*, int, int, bool, std::string>, std::size_t>
      places_;
};

// The communicators that the user has been given and that can be used.
std::vector<const Comm*> users_communicators();

// How far this process has got in a communicator's collectives.
pmi::Position position_in(const Comm& comm, bool nonblocking);

}  // namespace tern::mpi
