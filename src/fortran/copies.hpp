// Contiguous copies of array sections.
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
  Copy(ArrayLayout layout, Use use);
  [[nodiscard]] char* data() const { return data_.get(); }
  void fill() const { layout_.gather(data()); }
  void write_back() const;
  [[nodiscard]] bool writes_to_gpu() const { return use_ == Use::written && layout_.on_gpu(); }

 private:
  ArrayLayout layout_;
  Use use_;
  std::unique_ptr<char[]> data_;
};

// The request fills them at each start, writes them back at each completion, and frees them.
void keep_copies(MPI_Request request, std::vector<Copy> copies);

}  // namespace tern::fortran
