// Replaces malloc, so that a shortage can begin at a chosen allocation within an MPI call.
#pragma once

namespace test {

enum class Shortage {
  none,
  once,         // that allocation fails
  lasting,      // so do all later ones within MPI, whatever is freed
  memory,       // the program takes all the memory that there is
  descriptors,  // or all the descriptors
  each_new,     // each `new` at a place not seen before fails once
};

// Allocations are numbered from 1, and count only the first time that their call stack is seen.
void plan_shortage(Shortage shortage, long at = 0);
long allocations_seen();

void take_all_memory();
void give_memory_back();

}  // namespace test
