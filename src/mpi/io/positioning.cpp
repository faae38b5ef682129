// Views, representations and the two file pointers.
#include "api/io.hpp"
#include "mpi/io/agreement.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::mpi {
namespace {

using io::Offset;
using io::Representation;

// Collective, and so exact.
Offset shared_position(File& file) {
  return io::greatest_of_all(file.comm(), {file.shared_pointer.known()})[0];
}

Offset seek_target(File& file, Offset current, Offset offset, int whence) {
  Offset base = 0;
  if (whence == MPI_SEEK_CUR) {
    base = current;
  } else if (whence == MPI_SEEK_END) {
    Offset size = 0;
    file_get_size(file, size);
    base = file.view->first_etype_from(size);
  } else if (whence != MPI_SEEK_SET) {
    fail(MPI_ERR_ARG, "whence is {}; use MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
  }
  if (offset < -base || offset > io::kDataLimit - base) {
    fail(MPI_ERR_ARG, "an offset of {} from position {} is outside the view", offset, base);
  }
  return base + offset;
}

Offset displacement_of(const File& file, Offset disp, Offset shared) {
  if (file.has_mode(MPI_MODE_SEQUENTIAL) != (disp == MPI_DISPLACEMENT_CURRENT)) {
    fail(MPI_ERR_ARG,
         "disp must be MPI_DISPLACEMENT_CURRENT with MPI_MODE_SEQUENTIAL, and only then");
  }
  if (disp == MPI_DISPLACEMENT_CURRENT) return file.view->byte_offset(shared);
  check_not_negative(disp, "disp", MPI_ERR_ARG);
  return disp;
}

}  // namespace

void file_set_view(File& fh, MPI_Offset disp, Datatype& etype, Datatype& filetype,
                   std::string_view datarep, const Info* info) {
  fh.settle();
  fh.storage.withdraw_notice();
  const Offset shared = shared_position(fh);
  const bool writable = !fh.has_mode(MPI_MODE_RDONLY);
  Ref<io::View> view;
  io::together(fh.comm(), [&] {
    view = make_ref<io::View>(displacement_of(fh, disp, shared), etype, filetype,
                              Representation::named(datarep), writable);
    if (view->has_holes() && fh.storage.is_pipe()) {
      fail(MPI_ERR_TYPE, "'{}' is a pipe, so filetype must have no holes", fh.storage.name());
    }
  });
  if (!io::same_on_all(fh.comm(), static_cast<Count>(std::hash<std::string_view>{}(datarep)))) {
    fail(MPI_ERR_NOT_SAME, "datarep is '{}' here, but not on every rank", datarep);
  }
  const bool any_holes = io::greatest_of_all(fh.comm(), {view->has_holes() ? 1 : 0})[0] != 0;
  const bool patching = any_holes && writable && !fh.arbiter;
  // A patch would undo a write that lingers in another host's cache.
  if (patching && !fh.storage.patching && !fh.one_host) fh.make_coherent();
  fh.view = view;
  fh.any_holes = any_holes;
  fh.storage.patching = patching;
  fh.pointer = 0;
  fh.shared_pointer.reset(0);
  if (shared != 0) coll::barrier(fh.comm());
  file_set_info(fh, info);
}

void file_get_view(File& fh, MPI_Offset& disp, Ref<Datatype>& etype, Ref<Datatype>& filetype,
                   std::string& datarep) {
  disp = fh.view->displacement;
  etype = fh.view->etype;
  filetype = fh.view->filetype;
  datarep = fh.view->representation.name;
}

void file_get_type_extent(File& fh, Datatype& datatype, Count& extent) {
  extent = fh.view->representation.in_file(datatype)->extent;
}

void register_datarep(std::string_view datarep, MPI_Datarep_conversion_function* read_conversion_fn,
                      MPI_Datarep_conversion_function* write_conversion_fn,
                      MPI_Datarep_extent_function* dtype_file_extent_fn, void* extra_state) {
  Representation::add(datarep, {{.small = read_conversion_fn},
                                {.small = write_conversion_fn},
                                dtype_file_extent_fn,
                                extra_state});
}

void register_datarep_c(std::string_view datarep,
                        MPI_Datarep_conversion_function_c* read_conversion_fn,
                        MPI_Datarep_conversion_function_c* write_conversion_fn,
                        MPI_Datarep_extent_function* dtype_file_extent_fn, void* extra_state) {
  Representation::add(datarep, {{.large = read_conversion_fn},
                                {.large = write_conversion_fn},
                                dtype_file_extent_fn,
                                extra_state});
}

void file_seek(File& fh, MPI_Offset offset, int whence) {
  fh.require_random_access();
  fh.pointer = seek_target(fh, fh.pointer, offset, whence);
}

void file_seek_shared(File& fh, MPI_Offset offset, int whence) {
  fh.require_random_access();
  const Offset current = shared_position(fh);
  Offset target = 0;
  io::require_same(fh.comm(), offset, "offset");
  io::require_same(fh.comm(), whence, "whence");
  if (whence == MPI_SEEK_END) fh.make_coherent();
  io::together(fh.comm(), [&] {
    if (fh.comm().rank() == 0) target = seek_target(fh, current, offset, whence);
  });
  io::take_from_first(fh.comm(), target);
  fh.shared_pointer.reset(target);
  coll::barrier(fh.comm());
}

void file_get_position(File& fh, MPI_Offset& offset) {
  fh.require_random_access();
  offset = fh.pointer;
}

void file_get_position_shared(File& fh, MPI_Offset& offset) {
  const ch3::Unlocked unlocked;
  offset = fh.shared_pointer.get();
}

void file_get_byte_offset(File& fh, MPI_Offset offset, MPI_Offset& disp) {
  disp = fh.view->byte_offset(offset);
}

}  // namespace tern::mpi
