// Which handler hears of an error, and what it is told.
#include <stdexcept>

#include "harness/cases.hpp"

namespace {

struct Heard {
  int times = 0;
  int handle = 0;
  int code = 0;
} heard;

// NOLINTNEXTLINE(readability-non-const-parameter): the standard gives the signature.
void listen(int* handle, int* code, ...) { heard = {heard.times + 1, *handle, *code}; }

void throw_code(MPI_Comm* /*comm*/, int* code, ...) {
  ++heard.times;
  throw std::runtime_error(*code == MPI_SUCCESS ? "success" : "failure");
}

void attach(MPI_Comm comm, MPI_Comm_errhandler_function* function) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Comm_create_errhandler(function, &handler));
  OK(MPI_Comm_set_errhandler(comm, handler));
  OK(MPI_Errhandler_free(&handler));
  CHECK_EQ(handler, MPI_ERRHANDLER_NULL);
}

MPI_Comm world_with(MPI_Comm_errhandler_function* function) {
  MPI_Comm comm = MPI_COMM_NULL;
  OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  attach(comm, function);
  return comm;
}

// True if the handler ran once since the last call, for that object and with that code.
bool was_heard(int code, int handle) {
  const bool matches = heard.times == 1 && heard.handle == handle && heard.code == code;
  heard = {};
  return matches && code != MPI_SUCCESS;
}

int error_with_no_object() {
  int size = 0;
  return MPI_Type_size(MPI_DATATYPE_NULL, &size);
}

}  // namespace

MPI_CASE(handlers, a_communicators_handler_outlives_its_handle_and_is_inherited) {
  MPI_Comm comm = world_with(listen);
  CHECK(was_heard(MPI_Send(nullptr, 0, MPI_INT, 0, -1, comm), comm));
  MPI_Comm child = MPI_COMM_NULL;
  OK(MPI_Comm_dup(comm, &child));
  OK(MPI_Comm_free(&comm));
  OK(MPI_Comm_call_errhandler(child, MPI_ERR_IO));
  CHECK(was_heard(MPI_ERR_IO, child));
  OK(MPI_Comm_free(&child));
}

MPI_CASE(handlers, a_request_reports_to_its_communicator) {
  MPI_Comm comm = world_with(listen);
  MPI_Request request = MPI_REQUEST_NULL;
  char byte = 0;
  OK(MPI_Irecv(&byte, 1, MPI_CHAR, test::rank, 0, comm, &request));
  OK(MPI_Send("abc", 3, MPI_CHAR, test::rank, 0, comm));
  const int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_CLASS(code, MPI_ERR_TRUNCATE);
  CHECK(was_heard(code, comm));
  OK(MPI_Comm_free(&comm));
}

MPI_CASE(handlers, each_get_gives_a_handle_to_free) {
  MPI_Comm comm = world_with(listen);
  MPI_Errhandler first = MPI_ERRHANDLER_NULL;
  MPI_Errhandler second = MPI_ERRHANDLER_NULL;
  OK(MPI_Comm_get_errhandler(comm, &first));
  OK(MPI_Errhandler_get(comm, &second));
  CHECK_EQ(first, second);
  MPI_Errhandler stale = first;
  OK(MPI_Errhandler_free(&first));
  OK(MPI_Errhandler_free(&second));
  CHECK_CLASS(MPI_Errhandler_free(&stale), MPI_ERR_ERRHANDLER);
  OK(MPI_Comm_free(&comm));

  OK(MPI_Comm_get_errhandler(MPI_COMM_WORLD, &first));
  CHECK_EQ(first, MPI_ERRORS_RETURN);
  OK(MPI_Errhandler_free(&first));
  OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
}

MPI_CASE(handlers, a_handler_may_throw_through_the_call) {
  MPI_Comm comm = world_with(throw_code);
  for (const bool direct : {false, true}) {
    heard = {};
    try {
      direct ? MPI_Comm_call_errhandler(comm, MPI_ERR_IO) : MPI_Comm_rank(comm, nullptr);
      CHECK(false);
    } catch (const std::runtime_error&) {
      CHECK_EQ(heard.times, 1);
    }
  }
  heard = {};
  OK(MPI_Comm_free(&comm));
}

MPI_CASE(handlers, bad_handlers_are_refused) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  CHECK_CLASS(MPI_Comm_create_errhandler(nullptr, &handler), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler), MPI_ERR_ERRHANDLER);
  OK(MPI_Session_create_errhandler(listen, &handler));
  CHECK_CLASS(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler), MPI_ERR_ARG);
  OK(MPI_Errhandler_free(&handler));
}

MPI_CASE(bare_fallback, world_stands_in_until_self_has_a_handler) {
  OK(MPI_Init(nullptr, nullptr));
  attach(MPI_COMM_WORLD, listen);
  CHECK(was_heard(error_with_no_object(), MPI_COMM_WORLD));
  attach(MPI_COMM_SELF, listen);
  CHECK(was_heard(error_with_no_object(), MPI_COMM_SELF));
  CHECK(was_heard(MPI_Barrier(MPI_COMM_NULL), MPI_COMM_SELF));
  OK(MPI_Finalize());
}

MPI_CASE(bare_session, a_session_has_a_handler_from_the_call_that_makes_it) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Session session = MPI_SESSION_NULL;
  OK(MPI_Session_create_errhandler(listen, &handler));
  CHECK(was_heard(MPI_Session_init(MPI_INFO_NULL, handler, nullptr), MPI_SESSION_NULL));
  OK(MPI_Session_init(MPI_INFO_NULL, handler, &session));
  CHECK(was_heard(MPI_Session_get_info(session, nullptr), session));
  OK(MPI_Session_call_errhandler(session, MPI_ERR_IO));
  CHECK(was_heard(MPI_ERR_IO, session));

  OK(MPI_Errhandler_free(&handler));
  OK(MPI_Session_set_errhandler(session, MPI_ERRORS_RETURN));
  OK(MPI_Session_get_errhandler(session, &handler));
  CHECK_EQ(handler, MPI_ERRORS_RETURN);
  CHECK_CLASS(MPI_Session_get_info(session, nullptr), MPI_ERR_ARG);
  CHECK_EQ(heard.times, 0);
  OK(MPI_Session_finalize(&session));
}
