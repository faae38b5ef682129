// The standard ABI's numbers, in arguments and in results. Those written out are the standard's.
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "harness/cases.hpp"

static_assert(sizeof(MPI_Status) == 32 && offsetof(MPI_Status, MPI_SOURCE) == 0);
static_assert(sizeof(MPI_Comm) == sizeof(void*));

using test::rank;
using test::size;

MPI_CASE(abi, versions) {
  int major = 0;
  int minor = -1;
  OK(MPI_Abi_get_version(&major, &minor));
  CHECK(major == 1 && minor == 0);
  OK(MPI_Get_version(&major, &minor));
  CHECK(major == 5 && minor == 0);
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  OK(MPI_Get_library_version(text.data(), &major));
  CHECK(std::string(text.data()).starts_with("Tern"));
  CHECK_EQ(major, std::strlen(text.data()));
  OK(MPI_Query_thread(&major));
  CHECK_EQ(major, MPI_THREAD_SINGLE);
}

MPI_CASE(abi, facts_about_fortran) {
  MPI_Info info = MPI_INFO_NULL;
  std::array<char, 8> value{};
  int flag = 0;
  OK(MPI_Abi_get_info(&info));
  OK(MPI_Info_get(info, "mpi_aint_size", 7, value.data(), &flag));
  CHECK(flag && std::string(value.data()) == "8");
  OK(MPI_Info_free(&info));
  OK(MPI_Abi_get_fortran_info(&info));
  OK(MPI_Info_get(info, "mpi_logical_size", 7, value.data(), &flag));
  CHECK(flag && std::string(value.data()) == "4");
  CHECK_CLASS(MPI_Abi_set_fortran_info(info), 62);
  OK(MPI_Info_free(&info));
  std::int16_t yes = 7;
  std::int16_t no = 7;
  OK(MPI_Abi_get_fortran_booleans(2, &yes, &no, &flag));
  CHECK(flag && yes == 1 && no == 0);
  CHECK_CLASS(MPI_Abi_get_fortran_booleans(3, &yes, &no, &flag), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Abi_set_fortran_booleans(2, &yes, &no), MPI_ERR_ABI);
  OK(MPI_Allreduce(MPI_IN_PLACE, &yes, 1, MPI_LOGICAL2, MPI_LXOR, MPI_COMM_WORLD));
  CHECK_EQ(yes, size % 2);
}

MPI_CASE(abi, handles_pass_through_integers) {
  CHECK_EQ(MPI_Comm_toint(MPI_COMM_WORLD), 0x101);
  CHECK_EQ(MPI_Type_toint(MPI_DOUBLE_INT), 0x229);
  CHECK(MPI_File_fromint(0x118) == MPI_FILE_NULL);
  MPI_Comm copy = MPI_COMM_NULL;
  OK(MPI_Comm_dup(MPI_COMM_WORLD, &copy));
  CHECK(static_cast<unsigned>(MPI_Comm_toint(copy)) >= 4096);
  CHECK(MPI_Comm_fromint(MPI_Comm_toint(copy)) == copy);
  int result = 0;
  OK(MPI_Comm_compare(copy, MPI_COMM_WORLD, &result));
  CHECK_EQ(result, 202);
  OK(MPI_Comm_free(&copy));
  CHECK(copy == MPI_COMM_NULL);
  CHECK_CLASS(MPI_Barrier(nullptr), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Barrier(reinterpret_cast<MPI_Comm>(MPI_INT)), MPI_ERR_COMM);
}

MPI_CASE(abi, wildcards_and_statuses) {
  int received = -1;
  int count = 0;
  MPI_Status status{-9, -9, 99, {}};
  OK(MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 7, &received, 1, MPI_INT, -1, -2,
                  MPI_COMM_WORLD, &status));
  CHECK(status.MPI_SOURCE == received && status.MPI_TAG == 7 && status.MPI_ERROR == 99);
  OK(MPI_Get_count(&status, MPI_BYTE, &count));
  CHECK_EQ(count, sizeof(int));

  OK(MPI_Recv(nullptr, 0, MPI_INT, -3, 0, MPI_COMM_WORLD, &status));
  CHECK(status.MPI_SOURCE == -3 && status.MPI_TAG == -2);
  OK(MPI_Status_get_source(&status, &received));
  CHECK_EQ(received, MPI_PROC_NULL);
  OK(MPI_Status_set_error(&status, MPI_ERR_ROOT));
  OK(MPI_Status_set_elements(&status, MPI_INT, 3));
  OK(MPI_Get_count(&status, MPI_INT, &count));
  CHECK(count == 3 && status.MPI_ERROR == MPI_ERR_ROOT && status.MPI_TAG == MPI_ANY_TAG);

  // These two mean something in MPICH's ABI alone.
  CHECK_CLASS(MPI_Recv(nullptr, 0, MPI_INT, -2, 0, MPI_COMM_WORLD, &status), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Recv(nullptr, 0, MPI_INT, 0, -1, MPI_COMM_WORLD, &status), MPI_ERR_TAG);

  MPI_Message message = MPI_MESSAGE_NULL;
  OK(MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE));
  CHECK(message == MPI_MESSAGE_NO_PROC);
  OK(MPI_Mrecv(nullptr, 0, MPI_INT, &message, MPI_STATUS_IGNORE));
  CHECK(message == MPI_MESSAGE_NULL);
}

MPI_CASE(abi, arrays_of_requests_and_a_failure_among_them) {
  constexpr int kCount = 300;
  std::vector<MPI_Request> requests(kCount + 1, MPI_REQUEST_NULL);
  std::vector<MPI_Status> statuses(kCount + 1);
  std::vector<int> values(kCount);
  for (int i = 0; i < kCount; ++i) {
    OK(MPI_Irecv(&values[i], i == 200 ? 0 : 1, MPI_INT, 0, i, MPI_COMM_SELF, &requests[i]));
  }
  int flag = 1;
  statuses[0].MPI_TAG = 77;
  OK(MPI_Testall(kCount, requests.data(), &flag, statuses.data()));
  CHECK(!flag && statuses[0].MPI_TAG == 77);
  for (int i = 0; i < kCount; ++i) OK(MPI_Send(&i, 1, MPI_INT, 0, i, MPI_COMM_SELF));
  CHECK_EQ(MPI_Waitall(kCount + 1, requests.data(), statuses.data()), 19);
  for (int i = 0; i < kCount; ++i) {
    CHECK(requests[i] == MPI_REQUEST_NULL && statuses[i].MPI_TAG == i);
    CHECK_CLASS(statuses[i].MPI_ERROR, i == 200 ? 15 : MPI_SUCCESS);
  }
  CHECK_EQ(statuses[kCount].MPI_SOURCE, MPI_ANY_SOURCE);
}

MPI_CASE(abi, error_codes_keep_their_class_message_and_range) {
  const int first = MPI_Bcast(nullptr, 0, MPI_INT, size + 5, MPI_COMM_WORLD);
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  OK(MPI_Error_string(first, text.data(), &length));
  CHECK(std::string(text.data()).starts_with("MPI_Bcast: root is"));
  for (int i = 0; i < 600; ++i) {
    const int code = MPI_Send(nullptr, 0, MPI_INT, 0, -10 - i, MPI_COMM_WORLD);
    CHECK(code > 0 && code < MPI_ERR_LASTCODE);
    CHECK_CLASS(code, MPI_ERR_TAG);
  }
  CHECK_CLASS(first, 8);
  CHECK_CLASS(MPI_Error_class(63, &length), MPI_ERR_ARG);

  int added = 0;
  int* last = nullptr;
  OK(MPI_Add_error_class(&added));
  OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last, &length));
  CHECK(added == 0x4000 && *last == added);
  OK(MPI_Remove_error_class(added));
  OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, &last, &length));
  CHECK_EQ(*last, MPI_ANY_SOURCE);
}

MPI_CASE(abi, datatypes_are_decoded_in_its_numbers) {
  const std::array extents{8, 8};
  const std::array distributions{MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE};
  const std::array blocks{2, MPI_DISTRIBUTE_DFLT_DARG};
  const std::array grid{2, 1};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_darray(2, 0, 2, extents.data(), distributions.data(), blocks.data(),
                            grid.data(), MPI_ORDER_FORTRAN, MPI_SHORT_INT, &type));
  int count = 0;
  int combiner = 0;
  OK(MPI_Type_get_envelope(type, &count, &count, &count, &combiner));
  CHECK_EQ(combiner, 112);
  std::array<int, 12> integers{};
  std::array<MPI_Datatype, 2> old{MPI_CHAR, MPI_CHAR};
  OK(MPI_Type_get_contents(type, 12, 0, 2, integers.data(), nullptr, old.data()));
  CHECK((integers == std::array{2, 0, 2, 8, 8, 18, 16, 2, 19, 2, 1, 15}));
  CHECK(old[0] == MPI_SHORT_INT && old[1] == MPI_CHAR);
  OK(MPI_Type_free(&type));
  OK(MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type));
  CHECK(type == MPI_REAL8);
}

MPI_CASE(abi, arrays_whose_length_the_communicator_gives) {
  const std::vector<MPI_Datatype> types(size, MPI_INT);
  const std::vector<int> counts(size, 1);
  std::vector<int> offsets(size);
  std::vector<int> values(size, rank);
  for (int i = 0; i < size; ++i) offsets[i] = i * sizeof(int);
  OK(MPI_Alltoallw(MPI_IN_PLACE, nullptr, nullptr, reinterpret_cast<MPI_Datatype*>(8),
                   values.data(), counts.data(), offsets.data(), types.data(), MPI_COMM_WORLD));
  CHECK_EQ(values.back(), size - 1);

  const int previous = (rank + size - 1) % size;
  const int next = (rank + 1) % size;
  MPI_Comm ring = MPI_COMM_NULL;
  OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, MPI_UNWEIGHTED, 1, &next,
                                    MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &ring));
  const MPI_Aint start = 0;
  OK(MPI_Neighbor_alltoallw(&rank, counts.data(), &start, types.data(), values.data(),
                            counts.data(), &start, types.data(), ring));
  CHECK_EQ(values[0], previous);
  OK(MPI_Topo_test(ring, values.data()));
  CHECK_EQ(values[0], 213);
  OK(MPI_Comm_free(&ring));
}

MPI_CASE(abi, groups_and_long_tags) {
  MPI_Group group = MPI_GROUP_NULL;
  OK(MPI_Comm_group(MPI_COMM_WORLD, &group));
  const std::array ranks{MPI_PROC_NULL, 0};
  std::array<int, 2> found{};
  OK(MPI_Group_translate_ranks(group, 2, ranks.data(), MPI_GROUP_EMPTY, found.data()));
  CHECK((found == std::array{MPI_PROC_NULL, MPI_UNDEFINED}));
  MPI_Comm made = MPI_COMM_NULL;
  const std::string tag(MPI_MAX_STRINGTAG_LEN - 1, 't');
  OK(MPI_Comm_create_from_group(group, tag.c_str(), MPI_INFO_NULL, MPI_ERRORS_RETURN, &made));
  OK(MPI_Comm_free(&made));
  OK(MPI_Group_free(&group));
}

MPI_CASE(abi, the_automatic_buffer) {
  OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  int value = 0;
  OK(MPI_Bsend(&size, 1, MPI_INT, 0, 0, MPI_COMM_SELF));
  OK(MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
  void* buffer = nullptr;
  OK(MPI_Buffer_detach(&buffer, &value));
  CHECK(buffer == MPI_BUFFER_AUTOMATIC);
}

MPI_CASE(abi, a_failed_spawn_gives_its_codes) {
  // Only the root's arguments count.
  std::string missing = "/nonexistent/program";
  char* command = missing.data();
  const int processes = 2;
  MPI_Info info = MPI_INFO_NULL;
  std::array<int, 2> codes{};
  MPI_Comm children = MPI_COMM_NULL;
  CHECK_CLASS(MPI_Comm_spawn_multiple(rank == 0 ? 1 : 1 << 30, &command, MPI_ARGVS_NULL, &processes,
                                      &info, 0, MPI_COMM_WORLD, &children, codes.data()),
              MPI_ERR_SPAWN);
  CHECK_CLASS(codes[1], 53);
}
