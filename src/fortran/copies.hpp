// Contiguous copies of array sections, and the requests that own some. Fortran's calls that start,
// complete and free requests look after those; with none, that costs one load.
#pragma once

#include <mpi.h>

#include <memory>
#include <vector>

#include "fortran/layout.hpp"

namespace tern::fortran {

enum class Use : bool { read, written };

// It starts out full even for a receive, which may write only a part.
class Copy {
 public:
  Copy(Layout layout, Use use);
  [[nodiscard]] char* data() const { return data_.get(); }
  void fill() const { layout_.gather(data()); }
  void write_back() const;

 private:
  Layout layout_;
  Use use_;
  std::unique_ptr<char[]> data_;
};

void keep_copies(MPI_Request request, std::vector<Copy> copies, bool persistent);
// Before persistent requests are started.
void refill_copies(const MPI_Request* requests, int count);
// Before a request is freed.
void abandon_copies(MPI_Request request);

// Surrounds a call that may complete requests, and then writes their copies back.
class Completion {
 public:
  Completion(const MPI_Request* requests, int count);
  ~Completion();

 private:
  struct Watched;
  std::vector<Watched> watched_;
};

}  // namespace tern::fortran
