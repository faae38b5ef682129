// Goes through the scalars of a buffer in order. The stack is explicit, since types nest to any
// depth. The caller keeps the datatype alive.
#pragma once

#include "datatype/datatype.hpp"

namespace tern {

class Signature {
 public:
  struct Scalars {
    const Datatype* type = nullptr;
    Count count = 0;
  };

  explicit Signature(const Buffer& buffer) {
    if (buffer.bytes() != 0) levels_.push_back({buffer.type, buffer.count});
  }

  // The next scalars, all of one type; none at the end.
  Scalars next() {
    while (!levels_.empty()) {
      Level& level = levels_.back();
      const auto& members = level.type->members;
      if (members.empty()) {
        const Scalars found{level.type, level.copies_left};
        levels_.pop_back();
        return found;
      }
      if (members.size() == 1) {
        level = {members.front().type.get(), level.copies_left * members.front().count};
      } else if (level.next_member < members.size()) {
        const Member& member = members[level.next_member++];
        levels_.push_back({member.type.get(), member.count});
      } else {
        level.next_member = 0;
        if (--level.copies_left == 0) levels_.pop_back();
      }
    }
    return {};
  }

 private:
  struct Level {
    const Datatype* type;
    Count copies_left;
    std::size_t next_member = 0;
  };

  SmallVector<Level, 8> levels_;
};

}  // namespace tern
