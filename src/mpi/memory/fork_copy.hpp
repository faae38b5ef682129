// Gives the child of a fork its own copy of part of the shared heap. The child makes it while its
// parent waits, so the parent needs no memory for it, and is not the one to die of a shortage.
#pragma once

#include <span>

#include "mpid/ch3/memory.hpp"

namespace tern::mpi {

// Its calls are for the three handlers of pthread_atfork.
class ForkCopy {
 public:
  void prepare() noexcept;
  // Returns once the child has its copy, or has ended.
  void wait_in_parent() noexcept;
  // The units become private, with the content of those parts and zeros elsewhere. Throws if there
  // is no room for the copy.
  void make_in_child(std::span<const ch3::Extent> units, std::span<const ch3::Extent> parts);

 private:
  // Of a pipe, which carries nothing but its end.
  Descriptor parents_end_;
  Descriptor childs_end_;
  int error_ = 0;  // errno, if there is no pipe
};

}  // namespace tern::mpi
