// The user's functions are given the standard ABI's values, and may return them.
#include <array>

#include "harness/cases.hpp"

namespace {

MPI_Datatype seen_type;
MPI_Comm seen_comm;
int seen_number;

template <class Count>
void add(void* in, void* inout, Count* count, MPI_Datatype* type) {
  seen_type = *type;
  for (Count i = 0; i < *count; ++i) static_cast<int*>(inout)[i] += static_cast<int*>(in)[i];
}

void note_comm_error(MPI_Comm* comm, int* code, ...) {
  seen_comm = *comm;
  seen_number = *code;
}

int refuse_copy(MPI_Comm comm, int keyval, void* code, void* /*in*/, void* /*out*/, int* /*flag*/) {
  seen_comm = comm;
  seen_number = keyval;
  return *static_cast<int*>(code);
}

int note_deletion(MPI_Datatype type, int /*keyval*/, void* /*value*/, void* /*state*/) {
  seen_type = type;
  return MPI_SUCCESS;
}

int describe_request(void* /*state*/, MPI_Status* status) {
  status->MPI_SOURCE = MPI_PROC_NULL;
  MPI_Status_set_elements(status, MPI_DOUBLE, 5);
  return MPI_Status_set_cancelled(status, 0);
}

int free_request(void* code) { return *static_cast<int*>(code); }

}  // namespace

MPI_CASE(abi_callbacks, reductions) {
  std::array<MPI_Op, 2> ops{};
  OK(MPI_Op_create(add<int>, 1, &ops[0]));
  OK(MPI_Op_create_c(add<MPI_Count>, 1, &ops[1]));
  for (MPI_Op& op : ops) {
    int sum = 1;
    seen_type = MPI_DATATYPE_NULL;
    OK(MPI_Reduce_local(&test::size, &sum, 1, MPI_INT, op));
    CHECK(seen_type == MPI_INT && sum == test::size + 1);
    OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, op, MPI_COMM_WORLD));
    CHECK_EQ(sum, test::size * (test::size + 1));
    OK(MPI_Op_free(&op));
    CHECK(op == MPI_OP_NULL);
  }
}

MPI_CASE(abi_callbacks, error_handlers) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Comm_create_errhandler(note_comm_error, &handler));
  OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler));
  OK(MPI_Errhandler_free(&handler));
  const int code = MPI_Bcast(nullptr, 0, MPI_INT, 99, MPI_COMM_WORLD);
  CHECK(seen_comm == MPI_COMM_WORLD && seen_number == code);
  CHECK_CLASS(code, MPI_ERR_ROOT);
  for (const int given : {MPI_ERR_REQUEST, MPI_ERR_ABI, 777, -5}) {
    OK(MPI_Comm_call_errhandler(MPI_COMM_WORLD, given));
    CHECK_EQ(seen_number, given);
  }
  OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  OK(MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler));
  CHECK(handler == MPI_ERRORS_RETURN);
}

MPI_CASE(abi_callbacks, attributes) {
  int keyval = MPI_KEYVAL_INVALID;
  int code = MPI_ERR_TRUNCATE;
  OK(MPI_Comm_create_keyval(refuse_copy, MPI_COMM_NULL_DELETE_FN, &keyval, &code));
  OK(MPI_Comm_set_attr(MPI_COMM_SELF, keyval, nullptr));
  MPI_Comm copy = MPI_COMM_WORLD;
  CHECK_CLASS(MPI_Comm_dup(MPI_COMM_SELF, &copy), MPI_ERR_TRUNCATE);
  CHECK(seen_comm == MPI_COMM_SELF && seen_number == keyval && copy == MPI_COMM_NULL);
  OK(MPI_Comm_delete_attr(MPI_COMM_SELF, keyval));
  OK(MPI_Comm_free_keyval(&keyval));
  CHECK_EQ(keyval, 0);

  OK(MPI_Type_create_keyval(MPI_TYPE_DUP_FN, note_deletion, &keyval, nullptr));
  OK(MPI_Type_set_attr(MPI_FLOAT, keyval, &code));
  MPI_Datatype type = MPI_DATATYPE_NULL;
  OK(MPI_Type_dup(MPI_FLOAT, &type));
  MPI_Datatype freed = type;
  OK(MPI_Type_free(&type));
  CHECK(seen_type == freed);
  OK(MPI_Type_delete_attr(MPI_FLOAT, keyval));
  CHECK(seen_type == MPI_FLOAT);
  OK(MPI_Type_free_keyval(&keyval));
}

MPI_CASE(abi_callbacks, generalized_requests) {
  for (int code : {MPI_SUCCESS, MPI_ERR_ROOT}) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Grequest_start(describe_request, free_request, nullptr, &code, &request));
    OK(MPI_Grequest_complete(request));
    MPI_Status status;
    CHECK_CLASS(MPI_Wait(&request, &status), code);
    int count = 0;
    OK(MPI_Get_count(&status, MPI_DOUBLE, &count));
    CHECK(count == 5 && status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
    CHECK(request == MPI_REQUEST_NULL);
  }
}
