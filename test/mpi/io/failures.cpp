// Errors have the right class and the system's reason, reach the right handler, and hang nobody.
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "support.hpp"

namespace test {
namespace {

int open_error(const std::string& path, int amode) {
  MPI_File file = MPI_FILE_NULL;
  const int code = MPI_File_open(MPI_COMM_WORLD, path.c_str(), amode, MPI_INFO_NULL, &file);
  CHECK(file == MPI_FILE_NULL);
  return code;
}

void check_reason(int code, int error_class, const char* reason) {
  CHECK_CLASS(code, error_class);
  CHECK(mentions(code, reason));
}

void check_full(int code) { check_reason(code, MPI_ERR_NO_SPACE, "No space left on device"); }

MPI_File heard_file;
int heard_code;
bool forgiving = false;

// NOLINTNEXTLINE(cert-dcl50-cpp): the standard's signature.
void listen(MPI_File* file, int* code, ...) {
  heard_file = *file;
  heard_code = *code;
  if (forgiving) *code = MPI_SUCCESS;
}

}  // namespace

MPI_CASE(failures, opening) {
  const Folder folder;
  check_reason(open_error(folder.path, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE, "No such file");
  check_reason(MPI_File_delete(folder.path.c_str(), MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, "data'");
  check_reason(open_error(folder.directory, MPI_MODE_RDONLY), MPI_ERR_BAD_FILE, "Is a directory");
  check_reason(open_error(std::string(5000, 'x'), kCreate), MPI_ERR_BAD_FILE, "too long");
  for (const int amode : {0, kCreate | MPI_MODE_WRONLY, MPI_MODE_RDONLY | MPI_MODE_CREATE,
                          kCreate | MPI_MODE_SEQUENTIAL, kCreate | 1 << 20}) {
    CHECK_CLASS(open_error(folder.path, amode), MPI_ERR_AMODE);
  }
  CHECK_CLASS(open_error(folder.path, rank == 1 ? MPI_MODE_RDWR : kCreate), MPI_ERR_NOT_SAME);
  // The folder would notice if rank 0's new file were left.
  CHECK_CLASS(open_error(folder.path + std::to_string(rank), kCreate | MPI_MODE_EXCL),
              MPI_ERR_NO_SUCH_FILE);
  folder.fill({1});
  check_reason(open_error(folder.path, kCreate | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS,
               "File exists");
  check_reason(open_error(rank == 2 ? folder.path + "x" : folder.path, MPI_MODE_RDONLY),
               MPI_ERR_NO_SUCH_FILE, rank == 2 ? "datax" : "rank 2: cannot open");
  CHECK_EQ(chmod(folder.path.c_str(), 0), 0);
  // Root is refused only as another user; for anyone else this changes nothing.
  const int user = setfsuid(65534);
  const int code = open_error(folder.path, MPI_MODE_RDONLY);
  setfsuid(user);
  check_reason(code, MPI_ERR_ACCESS, "Permission denied");
}

MPI_CASE(failures, misuse) {
  const Folder folder;
  MPI_File file = folder.open(MPI_MODE_CREATE | MPI_MODE_WRONLY);
  int data[2] = {};
  MPI_Status* const ignore = MPI_STATUS_IGNORE;
  CHECK_CLASS(MPI_File_read(file, data, 1, MPI_INT, ignore), MPI_ERR_ACCESS);
  CHECK_CLASS(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
  CHECK_CLASS(MPI_File_seek(file, 0, 0), MPI_ERR_ARG);
  CHECK_CLASS(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME);
  CHECK_CLASS(MPI_File_set_size(file, -1), MPI_ERR_ARG);
  take_turns(file, 1);
  CHECK_CLASS(MPI_File_write(file, data, 1, MPI_SHORT, ignore), MPI_ERR_TYPE);
  CHECK_CLASS(MPI_File_write_at(file, INT64_MAX, data, 1, MPI_INT, ignore), MPI_ERR_ARG);
  CHECK_CLASS(MPI_File_write_at_all(file, rank - 1, data, 2, MPI_INT, ignore),
              rank == 0 ? MPI_ERR_ARG : MPI_SUCCESS);
  CHECK_CLASS(MPI_File_write_all_end(file, data, ignore), MPI_ERR_IO);
  OK(MPI_File_write_all_begin(file, data, 1, MPI_INT));
  CHECK_CLASS(MPI_File_write_ordered_begin(file, data, 1, MPI_INT), MPI_ERR_IO);
  OK(MPI_File_write_all_end(file, data, ignore));
  MPI_File stale = file;
  OK(MPI_File_close(&file));
  CHECK_CLASS(MPI_File_sync(stale), MPI_ERR_FILE);
  CHECK_CLASS(MPI_File_sync(reinterpret_cast<MPI_File>(data)), MPI_ERR_FILE);
  CHECK_CLASS(MPI_File_close(&file), MPI_ERR_FILE);
  file = folder.open(MPI_MODE_RDONLY);
  CHECK_CLASS(MPI_File_write_shared(file, data, 1, MPI_INT, ignore), MPI_ERR_READ_ONLY);
  OK(MPI_File_close(&file));
}

MPI_CASE(failures, a_collective_that_some_read_and_others_write_moves_nothing) {
  const Folder folder;
  MPI_File file = folder.open();
  for (const bool holes : {false, true}) {
    if (holes) take_turns(file, 1);
    int data = 0;
    check_reason(rank == 1 ? MPI_File_read_all(file, &data, 1, MPI_INT, MPI_STATUS_IGNORE)
                           : MPI_File_write_all(file, &data, 1, MPI_INT, MPI_STATUS_IGNORE),
                 MPI_ERR_NOT_SAME, "some ranks read");
    CHECK_EQ(position_of(file), 0);
  }
  OK(MPI_File_close(&file));
  CHECK(folder.bytes().empty());
}

MPI_CASE(failures, a_bad_view_on_one_rank_fails_on_all) {
  const Folder folder;
  MPI_File file = folder.open();
  const auto view_error = [&](MPI_Datatype filetype, const char* representation) {
    return MPI_File_set_view(file, 0, MPI_INT, rank == 1 ? filetype : MPI_INT,
                             rank == 1 ? representation : "native", MPI_INFO_NULL);
  };
  CHECK_CLASS(view_error(MPI_INT, "morse"), MPI_ERR_UNSUPPORTED_DATAREP);
  CHECK_CLASS(view_error(MPI_INT, "external32"), MPI_ERR_NOT_SAME);
  CHECK_CLASS(view_error(MPI_SHORT, "native"), MPI_ERR_TYPE);
  for (const auto& [second, reason] :
       {std::pair{-3, "negative"}, {0, "decrease"}, {5, "overlaps"}}) {
    const int places[] = {4, second};
    MPI_Datatype type = MPI_DATATYPE_NULL;
    OK(MPI_Type_create_indexed_block(2, 2, places, MPI_INT, &type));
    OK(MPI_Type_commit(&type));
    check_reason(view_error(type, "native"), MPI_ERR_IO, reason);
    OK(MPI_Type_free(&type));
  }
  OK(MPI_File_close(&file));
}

MPI_CASE(failures, handlers_get_the_file_and_every_writer_hears_of_a_full_disk) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_File_create_errhandler(listen, &handler));
  CHECK_CLASS(MPI_Comm_set_errhandler(MPI_COMM_SELF, handler), MPI_ERR_ARG);
  OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
  OK(MPI_Errhandler_free(&handler));
  const int code = open_error("/dev/full/x", MPI_MODE_RDONLY);
  CHECK(heard_code == code && heard_file == MPI_FILE_NULL);
  forgiving = true;
  OK(MPI_File_delete("/dev/full/x", MPI_INFO_NULL));
  forgiving = false;

  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(MPI_COMM_WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
  OK(MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN));
  OK(MPI_File_call_errhandler(file, MPI_ERR_QUOTA));
  CHECK(heard_code == MPI_ERR_QUOTA && heard_file == file);
  const Ints data(100);
  check_full(MPI_File_write(file, data.data(), 100, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_EQ(position_of(file), 0);
  take_turns(file, 1);
  check_full(MPI_File_write_all(file, data.data(), 100, MPI_INT, MPI_STATUS_IGNORE));
  for (const auto start : {MPI_File_iwrite, MPI_File_iwrite_all}) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(start(file, data.data(), 100, MPI_INT, &request));
    heard_file = MPI_FILE_NULL;
    check_full(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(heard_file == file);
  }
  OK(MPI_File_close(&file));
}

MPI_CASE(failures, the_file_size_limit_is_an_error_and_no_signal) {
  constexpr int kLimit = 4096;
  const Folder folder;
  rlimit usual{};
  CHECK_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit low{kLimit, usual.rlim_max};
  CHECK_EQ(setrlimit(RLIMIT_FSIZE, &low), 0);
  MPI_File file = folder.open();
  const auto write_at = [&](MPI_Offset offset) {
    return MPI_File_write_at(file, offset, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
  };
  OK(write_at(kLimit - 1));
  check_reason(write_at(kLimit), MPI_ERR_IO, "ulimit -f");
  check_reason(MPI_File_set_size(file, kLimit + 1), MPI_ERR_IO, "ulimit -f");
  check_reason(MPI_File_preallocate(file, kLimit + 1), MPI_ERR_IO, "ulimit -f");
  CHECK_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
  OK(write_at(kLimit));
  OK(MPI_File_close(&file));
  CHECK_EQ(folder.bytes().size(), kLimit + 1);
}

// /mnt is a tmpfs of 256 KiB that only this test sees.
MPI_CASE(small_disk, fills_up_and_turns_read_only) {
  const Folder folder("/mnt");
  MPI_File file = folder.open(kCreate, {"cb_buffer_size", "16k"});
  const Ints data(1 << 17);
  check_full(MPI_File_preallocate(file, 1 << 20));
  check_full(MPI_File_write(file, data.data(), 1 << 17, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_set_size(file, 0));
  take_turns(file, 1);
  check_full(MPI_File_write_all(file, data.data(), 1 << 17, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_set_size(file, 0));
  OK(MPI_File_write_all(file, data.data(), 100, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_close(&file));
  const auto remount = [](unsigned long flags) {
    if (rank == 0) CHECK_EQ(mount("none", "/mnt", nullptr, MS_REMOUNT | flags, nullptr), 0);
  };
  remount(MS_RDONLY);
  check_reason(open_error(folder.path, MPI_MODE_RDWR), MPI_ERR_READ_ONLY, "Read-only file system");
  remount(0);
}

}  // namespace test
