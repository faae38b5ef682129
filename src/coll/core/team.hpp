// The processes that an algorithm runs among, numbered from 0: a communicator's group, the part of
// it on one node, or the leaders of those parts. Every member must build an equal team.
#pragma once

#include "coll/core/steps.hpp"

namespace tern::coll {

class Grouping;
struct Team;

// That of a group, as one form of collective uses it.
class SharedMemory {
 public:
  virtual ~SharedMemory() = default;
  // For a call that fits a segment. If there is none to be had, it goes by messages.
  virtual void carry(const Team& group, const Call& call) = 0;
};

struct Team {
  void send(const Buffer& buffer, int to) const {
    steps.add({Step::Action::send, side, address(to), buffer, buffer});
  }
  void receive(const Buffer& buffer, int from) const {
    steps.add({Step::Action::receive, side, address(from), buffer, buffer});
  }
  void await() const { steps.add({Step::Action::await, side, 0, no_buffer(), no_buffer()}); }
  void send_now(const Buffer& buffer, int to) const {
    send(buffer, to);
    await();
  }
  void receive_now(const Buffer& buffer, int from) const {
    receive(buffer, from);
    await();
  }
  void exchange(const Buffer& out, int to, const Buffer& in, int from) const {
    receive(in, from);
    send(out, to);
    await();
  }

  // Does nothing if the two are one buffer. If their lengths differ, the error names `owner`.
  void copy(const Buffer& from, const Buffer& to) const { copy(from, to, rank); }
  void copy(const Buffer& from, const Buffer& to, int owner) const {
    if (from.base == to.base && from.type == to.type && from.count == to.count) return;
    steps.add({Step::Action::copy, side, address(owner), from, to});
  }
  // out = left op right. `out` may be either; if it is `left`, `right` may be overwritten.
  void combine(const Buffer& left, const Buffer& right, const Buffer& out) const {
    steps.add({Step::Action::combine, side, 0, left, out, right.base});
  }

  // The member that many places further round the circle. The distance is within +-size.
  [[nodiscard]] int ahead(int distance) const noexcept {
    const int place = rank + distance;
    if (place < 0) return place + size;
    return place < size ? place : place - size;
  }
  [[nodiscard]] int address(int member) const noexcept {
    if (member == stand_in.member) return stand_in.address;
    return addresses == nullptr ? first_address + member : addresses[member];
  }

  Steps& steps;
  int rank;
  int size;
  Side side = Side::local;
  const int* addresses = nullptr;  // each member's rank in the communicator; null if consecutive
  int first_address = 0;
  // A root takes the place of its group's leader.
  struct {
    int member = -1;
    int address = 0;
  } stand_in{};

  bool one_group = false;            // the members are an innermost group
  bool one_gpu = false;              // all their buffers are known to be on one GPU
  SharedMemory* shared = nullptr;    // of this process's innermost group
  const Grouping* levels = nullptr;  // if the members fall into several groups, not all of one
};

}  // namespace tern::coll
