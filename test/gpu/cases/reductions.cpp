// Reductions of CUDA memory, which must give the host's bits.
#include <cmath>
#include <complex>
#include <cstring>
#include <random>
#include <thread>

#include "gpu/cases/support.hpp"

using namespace test;

namespace {

constexpr int kBytes = 96 << 10;
constexpr int kLongCount = 300001;

// Random bits, with zeros among them. As floats they include NaNs and subnormal numbers.
Bytes noise(int seed) {
  std::mt19937_64 random(seed);
  Bytes bytes(kBytes);
  for (int at = 0; at < kBytes; at += 8) {
    const std::uint64_t word = random() % 4 == 0 ? 0 : random();
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  return bytes;
}

// Floats of that width may differ only in which NaN they are.
bool same_numbers(const Bytes& one, const Bytes& other, int float_width) {
  if (float_width == 0) return one == other;
  const std::uint64_t infinity = float_width == 2   ? 0x7c00
                                 : float_width == 4 ? 0x7f800000
                                                    : 0x7ffULL << 52;
  for (int at = 0; at < kBytes; at += float_width) {
    const auto number = [&](const Bytes& bytes) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &bytes[at], float_width);
      return bits % (1ULL << (8 * float_width - 1)) > infinity ? infinity + 1 : bits;
    };
    if (number(one) != number(other)) return false;
  }
  return true;
}

// `has_kernel` says that it should run on the GPU, which a busy one puts off.
void compare_with_host(MPI_Op op, MPI_Datatype type, int float_width, bool has_kernel = true) {
  int size = 0;
  OK(MPI_Type_size(type, &size));
  const Bytes in = noise(1);
  Bytes expected = noise(2);
  OK(MPI_Reduce_local(in.data(), expected.data(), kBytes / size, type, op));
  const Memory left(Kind::device, in);
  for (int tries = 0;; ++tries) {
    const Memory right(Kind::device, noise(2));
    const long launches = driver_calls("cuLaunchKernel");
    OK(MPI_Reduce_local(left.data(), right.data(), kBytes / size, type, op));
    CHECK(same_numbers(right.contents(), expected, float_width));
    if (standin::controls() == nullptr) return;
    if (driver_calls("cuLaunchKernel") - launches == (has_kernel ? 1 : 0)) return;
    CHECK(tries < 200);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

void take_larger_first(void* in, void* inout, int* count, MPI_Datatype* /*type*/) {
  for (int i = 0; i < *count; ++i) {
    int& kept = static_cast<int*>(inout)[2 * i];
    kept = std::max(kept, static_cast<int*>(in)[2 * i]);
  }
}

}  // namespace

MPI_CASE(kernels, agree_with_the_hosts_on_integers) {
  use_gpu();
  for (const MPI_Datatype type : {MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T, MPI_UINT8_T,
                                  MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}) {
    for (const MPI_Op op : {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN, MPI_LAND, MPI_LOR, MPI_LXOR,
                            MPI_BAND, MPI_BOR, MPI_BXOR}) {
      compare_with_host(op, type, 0);
    }
  }
  compare_with_host(MPI_BXOR, MPI_BYTE, 0);
  compare_with_host(MPI_LXOR, MPI_LOGICAL, 0);
}

MPI_CASE(kernels, agree_with_the_hosts_on_floats) {
  use_gpu();
  for (const MPI_Op op : {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN}) {
    compare_with_host(op, MPIX_C_FLOAT16, 2);
    compare_with_host(op, MPI_FLOAT, 4);
    compare_with_host(op, MPI_DOUBLE, 8);
  }
  compare_with_host(MPI_SUM, MPI_C_DOUBLE_COMPLEX, 8);
  compare_with_host(MPI_PROD, MPI_C_FLOAT_COMPLEX, 4, false);
  compare_with_host(MPI_MAXLOC, MPI_2INT, 0, false);
}

// Enough rounds for the communicator to get its shared memory. In some, one rank alone has a GPU.
MPI_CASE(collectives, long_ones_with_any_mix_of_kinds) {
  use_gpu();
  for (int round = 0; round < 8; ++round) {
    const Kind kind = round % 2 == 0         ? Kind::device
                      : rank == round % size ? kKinds[2 + round / 2]
                                             : Kind::pageable;
    const std::vector<int> sums(kLongCount, size * (size + 1) / 2);
    const Memory own(kind, std::vector<int>(kLongCount, rank + 1));
    const Memory result(kind, Bytes(kLongCount * sizeof(int)));
    OK(MPI_Allreduce(own.data(), result.data(), kLongCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    CHECK(result.contents<int>() == sums);

    const Memory all(kind, Bytes(kLongCount * sizeof(int) * size));
    OK(MPI_Allgather(own.data(), kLongCount, MPI_INT, all.data(), kLongCount, MPI_INT,
                     MPI_COMM_WORLD));
    OK(MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, all.data(), kLongCount, MPI_INT, MPI_COMM_WORLD));
    CHECK(all.contents<int>() == std::vector<int>(kLongCount * size, rank + 1));

    const int root = round / 2 % size;
    OK(MPI_Reduce(rank == root ? MPI_IN_PLACE : own.data(), own.data(), kLongCount, MPI_INT,
                  MPI_SUM, root, MPI_COMM_WORLD));
    OK(MPI_Bcast(own.data(), kLongCount, MPI_INT, root, MPI_COMM_WORLD));
    CHECK(own.contents<int>() == sums);
  }
}

MPI_CASE(one_gpu, one_rank_runs_an_allreduces_kernels) {
  use_gpu();
  const Memory own(Kind::device, std::vector<int>(kLongCount, rank + 1));
  const Memory result(Kind::device, Bytes(kLongCount * sizeof(int)));
  for (int round = 0; round < 8; ++round)
    OK(MPI_Barrier(MPI_COMM_WORLD));  // opens the collective segment
  const long launches = driver_calls("cuLaunchKernel");
  OK(MPI_Allreduce(own.data(), result.data(), kLongCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
  CHECK(result.contents<int>() == std::vector<int>(kLongCount, size * (size + 1) / 2));
  if (rank != 0) CHECK_EQ(driver_calls("cuLaunchKernel"), launches);
}

MPI_CASE(collectives, a_users_operation_gets_host_memory) {
  use_gpu();
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced));
  OK(MPI_Type_commit(&spaced));
  OK(MPI_Op_create(take_larger_first, 1, &op));
  std::vector<int> values(2 * kLongCount, rank);
  const Memory memory(Kind::device, values);
  OK(MPI_Allreduce(MPI_IN_PLACE, memory.data(), kLongCount, spaced, op, MPI_COMM_WORLD));
  for (int i = 0; i < kLongCount; ++i) values[2 * i] = size - 1;
  CHECK(memory.contents<int>() == values);
  OK(MPI_Op_free(&op));
  OK(MPI_Type_free(&spaced));
}
