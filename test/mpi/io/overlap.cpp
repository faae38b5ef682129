// Accesses that are long enough to go on after their calls.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>

#include "mpi/io/support.hpp"

namespace test {
namespace {

constexpr int kMany = 300000;  // ints

// Holds up every access that locks: in atomic mode, or a write while any view has holes.
class Obstacle {
 public:
  explicit Obstacle(const Folder& folder) : descriptor_(open(folder.path.c_str(), O_RDWR)) {
    struct flock lock {};
    lock.l_type = F_WRLCK;
    lock.l_len = 1L << 40;
    if (rank == 0) CHECK_EQ(fcntl(descriptor_, F_OFD_SETLKW, &lock), 0);
    OK(MPI_Barrier(MPI_COMM_WORLD));
  }
  Obstacle(const Obstacle&) = delete;
  Obstacle& operator=(const Obstacle&) = delete;
  ~Obstacle() { close(descriptor_); }

 private:
  int descriptor_;
};

// Outside MPI.
void await_ints(const Folder& folder, const std::function<bool(const Ints&)>& are_right) {
  for (Ints found(size * kMany);; usleep(1000)) {
    std::ifstream file(folder.path);
    file.read(reinterpret_cast<char*>(found.data()), std::ssize(found) * 4);
    if (file && are_right(found)) return;
  }
}

using Begin = std::function<void(MPI_File, const int*, MPI_Request*)>;
using End = int (*)(MPI_File, const void*, MPI_Status*);

// The call must return though the file is locked, and the data then arrive with no other call.
// The ranks take turns in runs of that length, or with 0 each has one run in atomic mode.
void check_overlap(int run, const Begin& begin, End end = nullptr) {
  const Folder folder;
  MPI_File file = folder.open();
  run != 0 ? take_turns(file, run) : OK(MPI_File_set_atomicity(file, 1));
  const Ints own(kMany, rank + 1);
  MPI_Request request = MPI_REQUEST_NULL;
  {
    const Obstacle obstacle(folder);
    begin(file, own.data(), &request);
    if (run == 0) OK(MPI_Barrier(MPI_COMM_WORLD));
  }
  await_ints(folder, [](const Ints& found) { return std::ranges::count(found, 0) == 0; });
  MPI_Status status;
  OK(end != nullptr ? end(file, own.data(), &status) : MPI_Wait(&request, &status));
  CHECK_EQ(count_of(status, MPI_INT), kMany);
  OK(MPI_File_close(&file));
  CHECK_EQ(std::ranges::count(folder.ints(), rank + 1), kMany);
}

MPI_Offset own_place() { return MPI_Offset{rank} * kMany * 4; }

// The signals that the worker blocks, or nothing if there is no worker.
std::string workers_mask() {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    std::string line;
    if (!std::getline(status, line) || line != "Name:\ttern-files") continue;
    while (std::getline(status, line) && !line.starts_with("SigBlk")) {
    }
    return line;
  }
  return {};
}

}  // namespace

MPI_CASE(overlap, independent_writes) {
  check_overlap(0, [](MPI_File file, const int* data, MPI_Request* request) {
    OK(MPI_File_iwrite_at(file, own_place(), data, kMany, MPI_INT, request));
  });
  check_overlap(3, [](MPI_File file, const int* data, MPI_Request* request) {
    OK(MPI_File_iwrite(file, data, kMany, MPI_INT, request));
  });
  check_overlap(0, [](MPI_File file, const int* data, MPI_Request* request) {
    OK(MPI_File_iwrite_shared(file, data, kMany, MPI_INT, request));
  });
}

MPI_CASE(overlap, collective_writes) {
  check_overlap(0, [](MPI_File file, const int* data, MPI_Request* request) {
    OK(MPI_File_iwrite_at_all(file, own_place(), data, kMany, MPI_INT, request));
  });
  const Begin all = [](MPI_File file, const int* data, MPI_Request* /*request*/) {
    OK(MPI_File_write_all_begin(file, data, kMany, MPI_INT));
  };
  const Begin nonblocking = [](MPI_File file, const int* data, MPI_Request* request) {
    OK(MPI_File_iwrite_all(file, data, kMany, MPI_INT, request));
  };
  for (const int run : {kMany / 3, 3}) {  // only the short runs are aggregated
    check_overlap(run, all, MPI_File_write_all_end);
    check_overlap(run, nonblocking);
  }
  const Begin ordered = [](MPI_File file, const int* data, MPI_Request* /*request*/) {
    OK(MPI_File_write_ordered_begin(file, data, kMany, MPI_INT));
  };
  check_overlap(0, ordered, MPI_File_write_ordered_end);
}

MPI_CASE(overlap, a_read) {
  const Folder folder;
  folder.fill(counting(kMany));
  MPI_File file = folder.open();
  OK(MPI_File_set_atomicity(file, 1));
  Ints got(kMany);
  MPI_Request request = MPI_REQUEST_NULL;
  {
    const Obstacle obstacle(folder);
    OK(MPI_File_iread(file, got.data(), kMany, MPI_INT, &request));
    int done = 1;
    OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    CHECK_EQ(done, 0);
    OK(MPI_Barrier(MPI_COMM_WORLD));
  }
  while (static_cast<volatile int&>(got.back()) == 0) usleep(1000);
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK(got == counting(kMany));
  OK(MPI_File_close(&file));
}

MPI_CASE(long_accesses, a_short_read_leaves_the_pointer_at_the_end) {
  const Folder folder;
  folder.fill(counting(kMany));
  MPI_File file = folder.open();
  Ints got(2 * kMany);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  OK(MPI_File_iread(file, got.data(), 2 * kMany, MPI_INT, &request));
  OK(MPI_Cancel(&request));
  OK(MPI_Wait(&request, &status));
  CHECK_EQ(count_of(status, MPI_INT), kMany);
  CHECK_EQ(position_of(file), kMany * 4);
  OK(MPI_File_close(&file));
}

MPI_CASE(long_accesses, closing_waits_for_freed_requests_with_freed_types) {
  const Folder folder;
  MPI_File file = folder.open();
  const Ints values = counting(2 * kMany);
  for (int part = rank; part < 4; part += size) {
    MPI_Datatype evens = MPI_DATATYPE_NULL;
    OK(MPI_Type_create_resized(MPI_INT, 0, 8, &evens));
    OK(MPI_Type_commit(&evens));
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_File_iwrite_at(file, MPI_Offset{part} * kMany * 4, values.data(), kMany, evens,
                          &request));
    OK(MPI_Type_free(&evens));
    OK(MPI_Request_free(&request));
  }
  OK(MPI_File_close(&file));
  const Ints found = folder.ints();
  CHECK_EQ(found.size(), 4 * kMany);
  for (int i = 0; i < 4 * kMany; ++i) CHECK_EQ(found[i], i % kMany * 2);
}

MPI_CASE(long_accesses, collectives_in_each_form_agree) {
  for (const char* const representation : {"native", "external32"}) {
    for (const int run : {3, kMany / 3}) {
      const Folder folder;
      MPI_File file = folder.open();
      take_turns(file, run, MPI_INT, 4, representation);
      const Ints own = counting(2 * kMany, rank);
      Ints got(2 * kMany);
      MPI_Request request = MPI_REQUEST_NULL;
      OK(MPI_File_write_all_begin(file, own.data(), kMany, MPI_INT));
      OK(MPI_File_write_all_end(file, own.data(), MPI_STATUS_IGNORE));
      OK(MPI_File_iwrite_all(file, &own[kMany], kMany, MPI_INT, &request));
      usleep(10000);  // for the helper thread to take its turn
      OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
      OK(MPI_File_iread_at_all(file, 0, got.data(), kMany, MPI_INT, &request));
      OK(MPI_File_read_at_all_begin(file, kMany, &got[kMany], kMany, MPI_INT));
      OK(MPI_File_read_at_all_end(file, &got[kMany], MPI_STATUS_IGNORE));
      OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
      CHECK(got == own);
      OK(MPI_File_close(&file));
    }
  }
}

MPI_CASE(long_accesses, a_failure_shows_at_completion) {
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(MPI_COMM_SELF, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
  const Ints values(kMany);
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_File_iwrite(file, values.data(), kMany, MPI_INT, &request));
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
  CHECK_EQ(position_of(file), 0);
  OK(MPI_File_close(&file));
}

MPI_CASE(bare_worker, starts_at_need_blocks_signals_and_ends_with_mpi) {
  OK(MPI_Init(nullptr, nullptr));
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(MPI_COMM_SELF, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
  const Ints values(kMany);
  for (const int count : {1000, kMany}) {
    CHECK(workers_mask().empty());
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_File_iwrite(file, values.data(), count, MPI_INT, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
  CHECK(workers_mask().ends_with("7ffbfeff"));  // of the first 31, all that can be
  OK(MPI_File_close(&file));
  OK(MPI_Finalize());
  // The kernel lists a thread for a moment after it has been joined.
  while (!workers_mask().empty()) usleep(1000);
}

}  // namespace test
