// Derived types in messages from rank 0 to rank 1.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "mpi/datatype/types.hpp"

using namespace test;

namespace {

// Lengths that take each protocol in turn.
constexpr std::initializer_list<int> kCounts = {0, 1, 7, 100, 1500, 9000, 300001};

constexpr std::size_t kMiddleBegins = std::size_t{16} << 20;
constexpr std::size_t kMiddleEnds = (std::size_t{2} << 30) - kMiddleBegins;

// Fresh pages would take most of a test's time, so the middle is the same few over and over.
void* map_with_shared_middle(std::size_t bytes) {
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  void* const memory = mmap(nullptr, bytes, kAccess, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const int pages = memfd_create("middle", MFD_CLOEXEC);
  CHECK(memory != MAP_FAILED && ftruncate(pages, kMiddleBegins) == 0);
  for (std::size_t offset = kMiddleBegins; offset < kMiddleEnds; offset += kMiddleBegins) {
    CHECK(mmap(static_cast<char*>(memory) + offset, kMiddleBegins, kAccess,
               MAP_SHARED | MAP_FIXED | MAP_POPULATE, pages, 0) != MAP_FAILED);
  }
  close(pages);
  return memory;
}

}  // namespace

MPI_CASE(messages, each_side_has_its_own_layout) {
  for (const int count : kCounts) {
    // Blocks of 12 and 4 bytes straddle fragments in different places.
    const Type triples(MPI_Type_vector, count, 3, 5, MPI_INT);
    const Type backwards(MPI_Type_vector, 3 * count, 1, -2, MPI_INT);
    const Type plain(MPI_Type_contiguous, 3 * count, MPI_INT);
    for (const MPI_Datatype sent : {*triples, *plain}) {
      for (const int step : {1, -2}) {
        if (rank == 0) {
          OK(MPI_Send(counting(std::size_t{5} * count).data(), 1, sent, 1, 0, MPI_COMM_WORLD));
          continue;
        }
        Ints received(std::size_t{6} * count + 1, -1);
        Ints expected = received;
        const int origin = step == 1 ? 0 : 6 * count;
        OK(MPI_Recv(&received[origin], 1, step == 1 ? *plain : *backwards, 0, 0, MPI_COMM_WORLD,
                    MPI_STATUS_IGNORE));
        for (int i = 0; i < 3 * count; ++i) {
          expected[origin + step * i] = sent == *plain ? i : i / 3 * 5 + i % 3;
        }
        CHECK(received == expected);
      }
    }
  }
}

MPI_CASE(messages, a_short_unexpected_message_fills_part_of_a_freed_type) {
  struct Record {
    bool operator==(const Record&) const = default;
    char letter;
    double number;
  };
  for (const int count : kCounts) {
    std::vector<Record> records(count + 2, {'?', -1});
    std::vector<Record> expected = records;
    for (int i = 0; i < count; ++i) expected[i] = {static_cast<char>(i), i * 0.5};
    expected[count].letter = '!';
    MPI_Request request = MPI_REQUEST_NULL;
    const auto record = [] { return structure({1, 1}, {0, 8}, {MPI_CHAR, MPI_DOUBLE}); };
    if (rank == 0) {
      const Type all = structure({count, 1}, {0, MPI_Aint{16} * count}, {*record(), MPI_CHAR});
      OK(MPI_Isend(expected.data(), 1, *all, 1, 0, MPI_COMM_WORLD, &request));
    } else {
      OK(MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      OK(MPI_Irecv(records.data(), count + 2, *record(), 0, 0, MPI_COMM_WORLD, &request));
    }
    MPI_Status status;
    OK(MPI_Wait(&request, &status));
    if (rank == 0) continue;
    CHECK(records == expected);
    int elements = 0;
    OK(MPI_Get_elements(&status, *record(), &elements));
    CHECK_EQ(elements, 2 * count + 1);
  }
}

// The sender's blocks overlap, so it needs little memory either.
MPI_CASE(huge, more_than_two_gibibytes) {
  constexpr int kBlocks = 2100;
  constexpr int kLength = (1 << 18) + 1;
  if (rank == 0) {
    const Type windows(MPI_Type_vector, kBlocks, kLength, 1, MPI_INT);
    OK(MPI_Send(counting(kBlocks + kLength).data(), 1, *windows, 1, 0, MPI_COMM_WORLD));
    return;
  }
  const Type spaced(MPI_Type_vector, kBlocks, kLength, kLength + 1, MPI_INT);
  constexpr std::size_t kBytes = sizeof(int) * kBlocks * (kLength + 1);
  void* const memory = map_with_shared_middle(kBytes);
  const int* const received = static_cast<int*>(memory);
  MPI_Status status;
  OK(MPI_Recv(memory, 1, *spaced, 0, 0, MPI_COMM_WORLD, &status));
  MPI_Count bytes = 0;
  OK(MPI_Get_count_c(&status, MPI_BYTE, &bytes));
  CHECK_EQ(bytes, MPI_Count{4} * kBlocks * kLength);
  const Ints numbers = counting(kBlocks + kLength);
  for (std::size_t block = 0; block < kBlocks; ++block) {
    constexpr std::size_t kSpacing = kBytes / kBlocks;
    if ((block + 1) * kSpacing > kMiddleBegins && block * kSpacing < kMiddleEnds) continue;
    const int* const first = &received[block * (kLength + 1)];
    CHECK(std::equal(first, first + kLength, &numbers[block]) && first[kLength] == 0);
  }
  munmap(memory, kBytes);
}
