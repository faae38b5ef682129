// An open file: data only. Its communicator is private, so every tag on it is this folder's.
#pragma once

#include <memory>
#include <optional>

#include "comm/comm_owner.hpp"
#include "mpi/errors/raise.hpp"
#include "mpi/io/access.hpp"
#include "mpi/io/arbiter.hpp"
#include "mpi/io/handle.hpp"
#include "mpi/io/hints.hpp"
#include "mpi/io/shared_pointer.hpp"
#include "mpi/io/storage.hpp"
#include "mpi/io/view.hpp"
#include "mpid/ch3/core/request.hpp"

namespace tern {

class File : public CommOwner, public Handled<File, 0> {
 public:
  // A split collective, which awaits its end call.
  struct Split {
    std::string_view call;
    ch3::Request* request;
  };

  File(Ref<Comm> comm, int amode) noexcept : CommOwner(std::move(comm)), amode(amode) {}

  [[nodiscard]] int owner_handle() const override { return handle(); }
  [[nodiscard]] bool has_mode(int mode) const noexcept { return (amode & mode) != 0; }
  // Alike on every process. If not, a collective access has no use for the others' footprints.
  [[nodiscard]] bool may_aggregate() const noexcept {
    return any_holes && !atomic && comm().size() > 1;
  }

  // Each throws unless the access mode allows it.
  void require(io::Direction direction) const;
  void require_random_access() const;

  [[nodiscard]] Count etypes_in(Count bytes) const noexcept {
    return bytes == 0 ? 0 : (bytes - 1) / view->etype_size() + 1;
  }
  // After a short read or a failure, the pointer goes back to where the data ended.
  ch3::Status conclude(const io::Transfer& transfer, const io::Result& result) noexcept;

  // Waits for the nonblocking accesses, as a call that changes their ground must.
  void settle() const;
  // Collective. Afterwards what any process has written is known to each, as far as NFS goes.
  void make_coherent();

  const int amode;
  io::Storage storage;
  std::unique_ptr<io::Arbiter> arbiter;  // the storage's, if it needs one
  Descriptor directory;                  // where a relative name is, if it is to be deleted
  bool one_host = false;

  // Alike on every process.
  io::Hints hints;
  bool atomic = false;
  bool any_holes = false;  // in any process's view
  // It chooses their tags. It starts just short of its wrap, so that every test passes that.
  std::uint32_t collective_calls = UINT32_MAX;

  Ref<const io::View> view;
  io::Offset pointer = 0;  // in etypes
  io::SharedPointer shared_pointer{storage};
  std::optional<Split> split;
  int pending_accesses = 0;
};

}  // namespace tern

namespace tern::mpi {

// The handler of MPI_FILE_NULL, which new files inherit.
Ref<ErrorHandler>& default_file_handler();
// That file's handler; the default one for a number that is no file's.
ErrorTarget file_error_target(int number);

}  // namespace tern::mpi
