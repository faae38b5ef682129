// A persistent collective's tag, which no other of its communicator has while its request lives.
//
// Tags are taken in rotation, with no communication until they have gone round once. From then on
// the ranks must agree that a tag is free, since each frees its requests when it likes.
#pragma once

#include "coll/coll.hpp"

namespace tern::coll {

class TagLease final : public Sequel {
 public:
  // Collective.
  explicit TagLease(Comm& comm);
  TagLease(const TagLease&) = delete;
  TagLease& operator=(const TagLease&) = delete;
  ~TagLease() override;

  [[nodiscard]] int tag() const noexcept { return tag_; }
  int finish(int error) noexcept override { return error; }

 private:
  Ref<Comm> comm_;
  int tag_;
};

}  // namespace tern::coll
