// Opening and closing, sizes, hints, and the individual pointer.
#include <sys/stat.h>
#include <unistd.h>

#include "stand_in.hpp"
#include "support.hpp"

namespace test {
namespace {

std::string hint_of(MPI_File file, const char* key) {
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_File_get_info(file, &info));
  char value[MPI_MAX_INFO_VAL] = {};
  int length = sizeof value;
  int found = 0;
  OK(MPI_Info_get_string(info, key, &length, value, &found));
  OK(MPI_Info_free(&info));
  return value;
}

}  // namespace

MPI_CASE(files, describe_themselves) {
  const Folder folder;
  MPI_File file = folder.open(kCreate | MPI_MODE_EXCL,
                              {"cb_buffer_size", rank == 0 ? " 64k" : "1M", "cb_nodes", "many",
                               "collective_buffering", "FALSE", "file_perm", "0600", "odd", "1"});
  CHECK(hint_of(file, "filename") == folder.path);
  CHECK(hint_of(file, "cb_buffer_size") == "65536");
  CHECK(hint_of(file, "cb_nodes") == std::to_string(size));
  CHECK(hint_of(file, "collective_buffering") == "false");
  CHECK(hint_of(file, "odd").empty());
  CHECK(hint_of(file, "mpi_memory_alloc_kinds").find("system") != std::string::npos);
  struct stat status {};
  CHECK(stat(folder.path.c_str(), &status) == 0 && (status.st_mode & 0777) == 0600);
  int value = 0;
  OK(MPI_File_get_amode(file, &value));
  CHECK_EQ(value, kCreate | MPI_MODE_EXCL);
  MPI_Group group = MPI_GROUP_NULL;
  OK(MPI_File_get_group(file, &group));
  OK(MPI_Group_rank(group, &value));
  CHECK_EQ(value, rank);
  OK(MPI_Group_free(&group));
  CHECK(MPI_File_f2c(MPI_File_c2f(file)) == file);
  OK(MPI_File_close(&file));
  CHECK(file == MPI_FILE_NULL && MPI_File_c2f(file) == 0);
}

MPI_CASE(files, give_back_their_view) {
  const Folder folder;
  MPI_File file = folder.open();
  take_turns(file, 3, MPI_INT, sizeof(int), "external32");
  MPI_Offset displacement = -1;
  MPI_Datatype etype = MPI_DATATYPE_NULL;
  MPI_Datatype filetype = MPI_DATATYPE_NULL;
  char representation[MPI_MAX_DATAREP_STRING];
  OK(MPI_File_get_view(file, &displacement, &etype, &filetype, representation));
  OK(MPI_File_close(&file));
  CHECK(displacement == 12L * rank && etype == MPI_INT);
  CHECK(std::string(representation) == "external32");
  int bytes = 0;
  OK(MPI_Type_size(filetype, &bytes));
  CHECK_EQ(bytes, 12);
  OK(MPI_Type_free(&filetype));
}

MPI_CASE(files, change_size) {
  const Folder folder;
  folder.fill(counting(10));
  MPI_File file = folder.open();
  OK(MPI_File_preallocate(file, 8));
  CHECK_EQ(size_of(file), 40);
  OK(MPI_File_preallocate(file, 4000));
  CHECK_EQ(size_of(file), 4000);
  OK(MPI_File_set_size(file, 12));
  OK(MPI_File_sync(file));
  CHECK(folder.ints() == counting(3));
  OK(MPI_File_close(&file));
}

MPI_CASE(files, pointer_follows_what_was_moved) {
  const Folder folder;
  folder.fill(counting(10));
  MPI_File file = folder.open(MPI_MODE_RDWR | MPI_MODE_APPEND);
  CHECK_EQ(position_of(file), 40);
  MPI_Offset shared = 0;
  OK(MPI_File_get_position_shared(file, &shared));
  CHECK_EQ(shared, 40);
  OK(MPI_File_set_view(file, 4, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
  CHECK_EQ(position_of(file), 0);
  OK(MPI_File_seek(file, -3, MPI_SEEK_END));
  OK(MPI_File_seek(file, 1, MPI_SEEK_CUR));
  Ints got(4, -1);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  OK(MPI_File_iread(file, got.data(), 4, MPI_INT, &request));
  OK(MPI_Wait(&request, &status));
  CHECK((got == Ints{8, 9, -1, -1}) && count_of(status, MPI_INT) == 2);
  CHECK_EQ(position_of(file), 9);
  OK(MPI_File_close(&file));
}

MPI_CASE(files, deleted_on_close_after_a_change_of_directory) {
  const Folder folder;
  CHECK_EQ(chdir(folder.directory.c_str()), 0);
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(MPI_COMM_WORLD, "ufs:scratch", kCreate | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                   &file));
  CHECK_EQ(access("scratch", F_OK), 0);
  CHECK_EQ(chdir("/"), 0);
  OK(MPI_File_close(&file));
  CHECK(access((folder.directory + "/scratch").c_str(), F_OK) != 0);
}

MPI_CASE(files, only_a_drivers_prefix_is_dropped) {
  const Folder folder;
  CHECK_EQ(chdir(folder.directory.c_str()), 0);
  for (const auto& [given, meant] : {std::pair{"nfs:a", "a"},
                                     {"LUSTRE:./b:c", "b:c"},
                                     {"run:1", "run:1"},
                                     {"./ufs:d", "ufs:d"}}) {
    MPI_File file = MPI_FILE_NULL;
    OK(MPI_File_open(MPI_COMM_WORLD, given, kCreate, MPI_INFO_NULL, &file));
    CHECK_EQ(access(meant, F_OK), 0);
    OK(MPI_File_close(&file));
    if (rank == 0) OK(MPI_File_delete(given, MPI_INFO_NULL));
  }
  CHECK_EQ(chdir("/"), 0);
}

MPI_CASE(files, close_syncs_what_is_new_unless_told_not_to) {
  const Folder folder;
  const auto syncs_in_close = [](MPI_File file, bool writes) {
    if (writes) OK(MPI_File_write_at(file, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
    const int before = data_syncs;
    OK(MPI_File_close(&file));
    return data_syncs - before;
  };
  const int before = directory_syncs;
  CHECK_EQ(syncs_in_close(folder.open(), true), 1);
  CHECK_EQ(syncs_in_close(folder.open(), true), 1);
  CHECK_EQ(directory_syncs - before, rank == 0 ? 1 : 0);
  CHECK_EQ(syncs_in_close(folder.open(), false), 0);
  MPI_File hasty = folder.open(kCreate, {"sync_on_close", "false"});
  CHECK(hint_of(hasty, "sync_on_close") == "false");
  CHECK_EQ(syncs_in_close(hasty, true), 0);
  CHECK_EQ(syncs_in_close(folder.open(kCreate | MPI_MODE_DELETE_ON_CLOSE), true), 0);
}

MPI_CASE(files, all_hear_of_a_sync_that_fails_in_close) {
  const Folder folder;
  MPI_File file = folder.open();
  OK(MPI_File_write_at(file, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
  sync_error = rank == size - 1 ? EDQUOT : 0;
  CHECK_CLASS(MPI_File_close(&file), MPI_ERR_QUOTA);
  sync_error = 0;
  OK(MPI_File_close(&file));
}

MPI_CASE(files, sequential_views_start_at_the_shared_pointer) {
  const Folder folder;
  MPI_File file = folder.open(MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
  const Ints values = counting(size + 1);
  if (rank == size - 1)
    OK(MPI_File_write_shared(file, values.data(), 1, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
  OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
  OK(MPI_File_write_ordered_begin(file, &values[rank + 1], 1, MPI_INT));
  OK(MPI_File_write_ordered_end(file, &values[rank + 1], MPI_STATUS_IGNORE));
  CHECK_CLASS(MPI_File_write(file, values.data(), 1, MPI_INT, MPI_STATUS_IGNORE),
              MPI_ERR_UNSUPPORTED_OPERATION);
  OK(MPI_File_close(&file));
  CHECK(folder.ints() == values);
}

}  // namespace test
