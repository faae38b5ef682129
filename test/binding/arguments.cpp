// The checks that entry points make: each gives the standard's class, and a message that names the
// call, the argument and the cause.
#include <array>
#include <climits>
#include <cstdio>
#include <string>

#include "harness/cases.hpp"

namespace {

constexpr MPI_Comm kWorld = MPI_COMM_WORLD;
int data = 0;

bool refused(int code, int expected_class, const std::string& expected_text) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  OK(MPI_Error_string(code, text.data(), &length));
  CHECK_CLASS(code, expected_class);
  const bool found = std::string(text.data(), length).find(expected_text) != std::string::npos;
  if (!found) std::fprintf(stderr, "the message is: %s\n", text.data());
  return found;
}

}  // namespace

MPI_CASE(arguments, ranks) {
  CHECK(refused(MPI_Send(&data, 1, MPI_INT, 2, 0, kWorld), MPI_ERR_RANK,
                "MPI_Send: dest is 2, but must be a rank of MPI_COMM_WORLD (0 to 1), or "
                "MPI_PROC_NULL (MPI_ERR_RANK)"));
  CHECK(refused(MPI_Send_c(&data, 1, MPI_INT, MPI_ANY_SOURCE, 0, kWorld), MPI_ERR_RANK,
                "MPI_Send_c: dest is -2"));
  for (const int source : {INT_MIN, -3, 2, INT_MAX}) {
    CHECK(refused(MPI_Recv(&data, 1, MPI_INT, source, 0, kWorld, MPI_STATUS_IGNORE), MPI_ERR_RANK,
                  "MPI_Recv: source is " + std::to_string(source)));
  }
  for (const int root : {MPI_ROOT, MPI_PROC_NULL, 2}) {
    CHECK(refused(MPI_Bcast(&data, 1, MPI_INT, root, kWorld), MPI_ERR_ROOT, "MPI_Bcast: root is"));
  }
}

MPI_CASE(arguments, tags) {
  CHECK(refused(MPI_Send(&data, 1, MPI_INT, 0, MPI_ANY_TAG, kWorld), MPI_ERR_TAG, "tag is -1"));
  CHECK(refused(MPI_Sendrecv_replace(&data, 1, MPI_INT, 0, 0, 0, -2, kWorld, MPI_STATUS_IGNORE),
                MPI_ERR_TAG, "recvtag is -2, but must be from 0 to 2147483647, or MPI_ANY_TAG"));
  OK(MPI_Sendrecv_replace(&data, 1, MPI_INT, 0, INT_MAX, 0, INT_MAX, MPI_COMM_SELF,
                          MPI_STATUS_IGNORE));
}

MPI_CASE(arguments, buffers) {
  CHECK(refused(MPI_Send(&data, -4, MPI_INT, 0, 0, kWorld), MPI_ERR_COUNT, "count is -4"));
  CHECK(refused(MPI_Send(nullptr, 3, MPI_INT, 0, 0, kWorld), MPI_ERR_BUFFER,
                "buf is a null pointer, but count is 3"));
  CHECK(refused(MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, kWorld), MPI_ERR_BUFFER, "MPI_IN_PLACE"));
  CHECK(refused(MPI_Send(&data, 1, MPI_DATATYPE_NULL, 0, 0, kWorld), MPI_ERR_TYPE,
                "datatype is MPI_DATATYPE_NULL"));
  OK(MPI_Sendrecv(nullptr, 0, MPI_DATATYPE_NULL, 0, 0, nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF,
                  MPI_STATUS_IGNORE));
}

MPI_CASE(arguments, a_count_whose_bytes_overflow) {
  CHECK(refused(MPI_Send_c(&data, LONG_MAX / 2, MPI_INT, MPI_PROC_NULL, 0, kWorld), MPI_ERR_COUNT,
                "more bytes than"));
}

MPI_CASE(arguments, a_null_buffer_with_absolute_addresses) {
  const int sent = 41;
  MPI_Aint address = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  OK(MPI_Get_address(&sent, &address));
  OK(MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &type));
  CHECK(refused(MPI_Send(MPI_BOTTOM, 1, type, 0, 0, kWorld), MPI_ERR_TYPE, "MPI_Type_commit"));
  OK(MPI_Type_commit(&type));
  OK(MPI_Sendrecv(MPI_BOTTOM, 1, type, 0, 0, &data, 1, MPI_INT, 0, 0, MPI_COMM_SELF,
                  MPI_STATUS_IGNORE));
  CHECK_EQ(data, sent);
  OK(MPI_Type_free(&type));
}

MPI_CASE(arguments, handles) {
  CHECK(refused(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM, "comm is MPI_COMM_NULL"));
  CHECK(refused(MPI_Barrier(MPI_INT), MPI_ERR_COMM, "looks like a datatype"));
  for (const int garbage : {0, 1, -1, INT_MIN, INT_MAX, MPI_COMM_WORLD + 256}) {
    CHECK(refused(MPI_Barrier(garbage), MPI_ERR_COMM, "MPI_Barrier: comm (0x"));
  }
  CHECK(refused(MPI_Group_size(MPI_GROUP_NULL, &data), MPI_ERR_GROUP, "MPI_GROUP_NULL"));
  CHECK(refused(MPI_Op_commutative(MPI_OP_NULL, &data), MPI_ERR_OP, "MPI_OP_NULL"));
  MPI_Datatype type = MPI_INT;
  CHECK(refused(MPI_Type_free(&type), MPI_ERR_TYPE, "datatype is predefined"));
  CHECK_EQ(type, MPI_INT);
}

MPI_CASE(arguments, a_freed_handle_is_refused_while_its_object_lives_on) {
  MPI_Datatype inner = MPI_DATATYPE_NULL;
  MPI_Datatype outer = MPI_DATATYPE_NULL;
  OK(MPI_Type_contiguous(2, MPI_INT, &inner));
  OK(MPI_Type_contiguous(3, inner, &outer));
  MPI_Datatype stale = inner;
  OK(MPI_Type_free(&inner));
  CHECK_EQ(inner, MPI_DATATYPE_NULL);
  CHECK(refused(MPI_Type_size(stale, &data), MPI_ERR_TYPE, "freed"));
  CHECK_CLASS(MPI_Type_free(&stale), MPI_ERR_TYPE);
  OK(MPI_Type_size(outer, &data));
  CHECK_EQ(data, 24);
  OK(MPI_Type_free(&outer));
}

MPI_CASE(arguments, pointers_and_arrays) {
  CHECK(refused(MPI_Comm_rank(kWorld, nullptr), MPI_ERR_ARG, "rank is a null pointer"));
  CHECK(refused(MPI_Comm_free(nullptr), MPI_ERR_ARG, "comm is a null pointer"));
  CHECK(refused(MPI_Probe(0, 0, kWorld, nullptr), MPI_ERR_ARG, "pass MPI_STATUS_IGNORE"));
  CHECK(refused(MPI_Waitall(1, nullptr, MPI_STATUSES_IGNORE), MPI_ERR_ARG, "requests is a null"));
  OK(MPI_Waitall(0, nullptr, nullptr));

  const std::array<MPI_Count, 2> negative{1, -5};
  const std::array<MPI_Count, 2> ones{1, 1};
  const std::array<MPI_Datatype, 2> types{MPI_INT, MPI_DATATYPE_NULL};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  CHECK(refused(MPI_Type_indexed_c(2, negative.data(), ones.data(), MPI_INT, &type), MPI_ERR_ARG,
                "blocklengths[1] is -5"));
  CHECK(refused(MPI_Type_create_struct_c(2, ones.data(), ones.data(), types.data(), &type),
                MPI_ERR_TYPE, "types[1] is MPI_DATATYPE_NULL"));
}

MPI_CASE(arguments, a_size_too_large_for_an_int_is_undefined) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Count size = 0;
  OK(MPI_Type_contiguous(1 << 29, MPI_INT, &type));
  OK(MPI_Type_size(type, &data));
  OK(MPI_Type_size_x(type, &size));
  CHECK_EQ(data, MPI_UNDEFINED);
  CHECK_EQ(size, 1L << 31);
  OK(MPI_Type_free(&type));
}

MPI_CASE(arguments, a_test_that_completes_a_failed_request_sets_its_flag) {
  for (const bool all : {false, true}) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status{};
    OK(MPI_Irecv(&data, 1, MPI_CHAR, 0, 0, MPI_COMM_SELF, &request));
    OK(MPI_Send("abc", 3, MPI_CHAR, 0, 0, MPI_COMM_SELF));
    int flag = 0;
    int code = MPI_SUCCESS;
    while (code == MPI_SUCCESS && flag == 0) {
      code = all ? MPI_Testall(1, &request, &flag, &status) : MPI_Test(&request, &flag, &status);
    }
    CHECK_EQ(flag, 1);
    CHECK_CLASS(all ? status.MPI_ERROR : code, MPI_ERR_TRUNCATE);
    CHECK(!all || code == MPI_ERR_IN_STATUS);
  }
}
