// A random MPI program that checks all that it receives. Every rank draws the same numbers from
// one seed, and so knows what each of the others does.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "harness/cases.hpp"

namespace test {

// Ints in a buffer: side by side, or as every other one through a derived type.
class Ints {
 public:
  Ints(int count, bool strided, bool from_mpi = false);
  Ints(const Ints&) = delete;
  Ints& operator=(const Ints&) = delete;
  ~Ints();

  int& operator[](int index) { return data_[index * stride_]; }
  void fill(int seed);
  // Also checks that the gaps and the end are untouched.
  void expect(int seed);

  [[nodiscard]] int* data() const { return data_; }
  const int count;
  MPI_Datatype type = MPI_INT;

 private:
  int stride_;
  bool from_mpi_;
  int* data_ = nullptr;
};

class RandomProgram {
 public:
  RandomProgram(MPI_Comm comm, std::uint64_t seed);
  void run(int steps);

 private:
  struct Letter {
    int source;
    int destination;
    int tag;
    int count;
    int seed;
    int mode;
    bool strided_at_source;
    bool strided_at_destination;
    bool from_mpi;
  };

  int below(int limit) { return static_cast<int>(random_() % limit); }
  int some_count();
  std::vector<Letter> some_letters(bool to_self);
  void dawdle();

  void exchange_in_turn();
  void exchange_at_once();
  void exchange_by_wildcards();
  MPI_Request start_send(const Letter& letter, Ints& data) const;
  void collective();
  void one_sided();
  void split();

  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 0;
  std::mt19937_64 random_;
};

}  // namespace test
