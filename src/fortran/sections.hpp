// The buffers of one call of a module, which may be array sections. The standard has a call act as
// if on a contiguous copy. A contiguous array is always passed as it is.
#pragma once

#include <mpi.h>

#include <vector>

#include "fortran/copies.hpp"

namespace tern::fortran {

struct Message {
  void* address;
  MPI_Count count;
  MPI_Datatype type;
};

class Sections {
 public:
  Sections();
  // Writes back the copies that no request has taken.
  ~Sections();

  void* copied(const Descriptor& array, Use use);
  // Passes the section in place, with a datatype that skips its gaps. Refuses it if the items of
  // `type` do not each lie within one contiguous run.
  Message described(const Descriptor& array, MPI_Count count, MPI_Datatype type);
  // For a call with a request, which can own a copy in that case.
  Message described_or_copied(const Descriptor& array, MPI_Count count, MPI_Datatype type, Use use);
  // Refuses any other.
  void* contiguous(const Descriptor& array);

  // `code` is that of the call that made the request.
  void give_to(MPI_Request request, int code);

  [[nodiscard]] bool refused() const { return refusal_ != MPI_SUCCESS; }
  template <class Handle>
  int refuse(int (*call_errhandler)(Handle, int), Handle handle) const {
    call_errhandler(handle, refusal_);
    return refusal_;
  }

 private:
  // False if the section needs a copy.
  bool describe(const Descriptor& array, Message& message);

  std::vector<Copy> copies_;
  std::vector<MPI_Datatype> types_;
  int refusal_ = MPI_SUCCESS;
};

}  // namespace tern::fortran
