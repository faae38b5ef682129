// Runs a collective over communicators, forms, lengths and datatypes, with data that any rank can
// work out for any other.
#pragma once

#include <functional>
#include <vector>

#include "harness/cases.hpp"

namespace test {

// Unsigned words, `stride` words apart, between guards.
class Words {
 public:
  // The stride is 1, 2 or -1.
  Words(int count, int stride);

  void* base() { return &(*this)[0]; }
  unsigned& operator[](int index) { return memory_[origin_ + index * stride_]; }
  void blank();
  // Checks that exactly that many words have been written since blank().
  void check_written(int count) const;

  MPI_Datatype type;

 private:
  std::vector<unsigned> memory_;
  int origin_;
  int stride_;
};

enum class Form { blocking, nonblocking, persistent };

struct Trial {
  // Word `index` of what `from` has for `to`. Never blank.
  [[nodiscard]] unsigned word(int side, int from, int to, int index) const {
    return (salt * 7919U + side * 611953U + from * 104729U + to * 1299709U + index * 2654435761U) |
           1U;
  }
  [[nodiscard]] unsigned sent(int to, int index) const { return word(own_side, rank, to, index); }
  [[nodiscard]] unsigned received(int from, int to, int index) const {
    return word(peer_side, from, to, index);
  }
  // Differs between ranks, and between the two buffers of a call.
  [[nodiscard]] int stride(int buffer) const;

  // Calls the trial's form, between `fill` and `check`. A persistent request is used twice.
  template <class Blocking, class Nonblocking, class Persistent, class... Arguments>
  void run(const std::function<void()>& fill, const std::function<void()>& check, Blocking blocking,
           Nonblocking nonblocking, Persistent persistent, Arguments... arguments) {
    run_erased(fill, check, [&](MPI_Request* request) {
      if (form == Form::blocking) return blocking(arguments..., comm);
      if (form == Form::nonblocking) return nonblocking(arguments..., comm, request);
      return persistent(arguments..., comm, MPI_INFO_NULL, request);
    });
  }

  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
  int peers = 0;  // the size of the remote group, if there is one
  int own_side = 0;
  int peer_side = 0;

  int number = 0;
  Form form = Form::blocking;
  int count = 0;
  bool in_place = false;
  int root = 0;           // its rank in its group
  int root_argument = 0;  // which may be MPI_ROOT or MPI_PROC_NULL
  bool is_root = false;
  bool faces_root = false;  // has a block for, or from, the root
  unsigned salt = 0;

 private:
  void run_erased(const std::function<void()>& fill, const std::function<void()>& check,
                  const std::function<int(MPI_Request*)>& call);
};

// Communicators of 1 to 9 ranks, as far as the world allows, and one of all. Some are shuffled.
const std::vector<MPI_Comm>& intracommunicators();

enum class Over { intra, both };

// The longest trial has `volume` words, shared among the ranks.
void for_trials(Over over, int volume, void (*body)(Trial&));

// Enough calls for the communicator to be given shared memory.
void warm_up(MPI_Comm comm);

}  // namespace test
