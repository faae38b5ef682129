// Windows of every kind over MPI_COMM_WORLD, so that a case can be written once for all.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "harness/cases.hpp"

namespace test {

enum class Kind { allocated, shared, over_malloc, over_alloc_mem, dynamic };

inline int right() { return (rank + 1) % size; }
inline int left() { return (rank + size - 1) % size; }

inline bool on_one_node() {
  MPI_Comm node = MPI_COMM_NULL;
  int ranks = 0;
  OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  OK(MPI_Comm_size(node, &ranks));
  OK(MPI_Comm_free(&node));
  return ranks == size;
}

inline std::vector<Kind> kinds() {
  std::vector<Kind> all{Kind::allocated, Kind::over_malloc, Kind::over_alloc_mem, Kind::dynamic};
  if (on_one_node()) all.push_back(Kind::shared);
  return all;
}

// Zeroed memory with a unit of one byte. Errors are returned.
class Exposed {
 public:
  Exposed(Kind kind, MPI_Aint bytes, MPI_Comm comm = MPI_COMM_WORLD) : kind_(kind), comm_(comm) {
    int ranks = 0;
    OK(MPI_Comm_size(comm, &ranks));
    bases_.resize(ranks);
    if (kind == Kind::allocated) {
      OK(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, &memory_, &win));
    } else if (kind == Kind::shared) {
      OK(MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, comm, &memory_, &win));
    } else if (kind == Kind::dynamic) {
      memory_ = std::malloc(bytes);
      OK(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &win));
      OK(MPI_Win_attach(win, memory_, bytes));
      OK(MPI_Allgather(&memory_, 1, MPI_AINT, bases_.data(), 1, MPI_AINT, comm));
    } else {
      if (kind == Kind::over_malloc) memory_ = std::malloc(bytes);
      if (kind == Kind::over_alloc_mem) OK(MPI_Alloc_mem(bytes, MPI_INFO_NULL, &memory_));
      OK(MPI_Win_create(memory_, bytes, 1, MPI_INFO_NULL, comm, &win));
    }
    OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    std::memset(memory_, 0, bytes);
    meet();
  }
  Exposed(const Exposed&) = delete;
  Exposed& operator=(const Exposed&) = delete;
  ~Exposed() {
    OK(MPI_Win_free(&win));
    if (kind_ == Kind::over_alloc_mem) OK(MPI_Free_mem(memory_));
    if (kind_ == Kind::over_malloc || kind_ == Kind::dynamic) std::free(memory_);
  }

  // The displacement of a byte of that rank's.
  [[nodiscard]] MPI_Aint at(int target, MPI_Aint offset = 0) const {
    return bases_[target] + offset;
  }
  template <class T>
  [[nodiscard]] T* own() const {
    return static_cast<T*>(memory_);
  }
  // Makes what each rank has completed visible to all.
  void meet() const {
    OK(MPI_Win_sync(win));
    OK(MPI_Barrier(comm_));
    OK(MPI_Win_sync(win));
  }

  MPI_Win win = MPI_WIN_NULL;

 private:
  Kind kind_;
  MPI_Comm comm_;
  void* memory_ = nullptr;
  std::vector<MPI_Aint> bases_;
};

class GroupOf {
 public:
  explicit GroupOf(const std::vector<int>& ranks) {
    MPI_Group world = MPI_GROUP_NULL;
    OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    OK(MPI_Group_incl(world, static_cast<int>(ranks.size()), ranks.data(), &group));
    OK(MPI_Group_free(&world));
  }
  GroupOf(const GroupOf&) = delete;
  GroupOf& operator=(const GroupOf&) = delete;
  ~GroupOf() { OK(MPI_Group_free(&group)); }

  MPI_Group group = MPI_GROUP_NULL;
};

inline MPI_Datatype committed(MPI_Datatype type) {
  OK(MPI_Type_commit(&type));
  return type;
}

// Gives the value before.
inline std::int64_t add(const Exposed& window, int target, std::int64_t addend,
                        MPI_Aint offset = 0) {
  std::int64_t before = -1;
  OK(MPI_Fetch_and_op(&addend, &before, MPI_INT64_T, target, window.at(target, offset), MPI_SUM,
                      window.win));
  OK(MPI_Win_flush(target, window.win));
  return before;
}

// Is right only if the lock excludes.
inline void increment_under_lock(const Exposed& window, int target) {
  int value = -1;
  OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.win));
  OK(MPI_Get(&value, 1, MPI_INT, target, window.at(target), 1, MPI_INT, window.win));
  OK(MPI_Win_flush(target, window.win));
  ++value;
  OK(MPI_Put(&value, 1, MPI_INT, target, window.at(target), 1, MPI_INT, window.win));
  OK(MPI_Win_unlock(target, window.win));
}

}  // namespace test
