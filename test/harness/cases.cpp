#include "harness/cases.hpp"

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace test {

int rank = 0;
int size = 1;
const char* program = "";

namespace {

Case* first_case = nullptr;
Case** last_link = &first_case;
const Case* running = nullptr;

[[noreturn]] void stop(const char* text, const char* file, int line, const char* detail) {
  std::fprintf(stderr, "%s:%d: rank %d failed %s: %s %s\n", file, line, rank,
               running != nullptr ? running->name : "outside a case", text, detail);
  std::_Exit(1);
}

}  // namespace

Case::Case(const char* suite, const char* name, void (*body)()) noexcept
    : suite(suite), name(name), body(body) {
  *last_link = this;
  last_link = &next;
}

void check(bool holds, const char* text, const char* file, int line) {
  if (!holds) stop(text, file, line, "is false");
}

void check_equal(long long actual, long long expected, const char* text, const char* file,
                 int line) {
  if (actual == expected) return;
  char detail[96];
  std::snprintf(detail, sizeof detail, "is %lld, not %lld", actual, expected);
  stop(text, file, line, detail);
}

void check_class(int code, int expected_class, const char* text, const char* file, int line) {
  int actual_class = code;
  if (code != MPI_SUCCESS) MPI_Error_class(code, &actual_class);
  if (actual_class == expected_class) return;
  char message[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(code, message, &length);
  char detail[MPI_MAX_ERROR_STRING + 64];
  std::snprintf(detail, sizeof detail, "gave class %d, not %d: %s", actual_class, expected_class,
                message);
  stop(text, file, line, detail);
}

}  // namespace test

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fprintf(stderr, "usage: %s SUITE [CASE]\n", argv[0]);
    return 2;
  }
  test::program = argv[0];
  const std::string_view suite = argv[1];
  const bool bare = suite.starts_with("bare");
  if (!bare) {
    const int level = suite.starts_with("threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided = 0;
    OK(MPI_Init_thread(&argc, &argv, level, &provided));
    CHECK_EQ(provided, level);
    OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    OK(MPI_Comm_rank(MPI_COMM_WORLD, &test::rank));
    OK(MPI_Comm_size(MPI_COMM_WORLD, &test::size));
  }
  int cases_run = 0;
  for (const test::Case* each = test::first_case; each != nullptr; each = each->next) {
    if (suite != each->suite || (argc > 2 && std::string_view(argv[2]) != each->name)) continue;
    test::running = each;
    each->body();
    if (!bare) OK(MPI_Barrier(MPI_COMM_WORLD));
    ++cases_run;
  }
  test::running = nullptr;
  CHECK(cases_run > 0);
  if (!bare) OK(MPI_Finalize());
  return 0;
}
