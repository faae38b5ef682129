// Test cases that run inside an MPI job. `program SUITE [CASE]` runs a suite's cases in order on
// every rank, with errors returned on MPI_COMM_WORLD and MPI_COMM_SELF and a barrier after each.
// The first failed check aborts the job. A suite whose name begins with "threads" runs under
// MPI_THREAD_MULTIPLE; one that begins with "bare" initialises and finalises MPI itself.
#pragma once

#include <mpi.h>

namespace test {

extern int rank;  // in MPI_COMM_WORLD
extern int size;
extern const char* program;  // argv[0]

struct Case {
  Case(const char* suite, const char* name, void (*body)()) noexcept;
  const char* suite;
  const char* name;
  void (*body)();
  Case* next = nullptr;
};

void check(bool holds, const char* text, const char* file, int line);
void check_equal(long long actual, long long expected, const char* text, const char* file,
                 int line);
void check_class(int code, int expected_class, const char* text, const char* file, int line);

}  // namespace test

#define MPI_CASE(suite, name)                                             \
  static void suite##_##name();                                           \
  static test::Case suite##_##name##_case(#suite, #name, suite##_##name); \
  static void suite##_##name()

#define CHECK(condition) test::check(static_cast<bool>(condition), #condition, __FILE__, __LINE__)
#define CHECK_EQ(actual, expected)                                                             \
  test::check_equal(static_cast<long long>(actual), static_cast<long long>(expected), #actual, \
                    __FILE__, __LINE__)
#define CHECK_CLASS(call, error_class) \
  test::check_class(call, error_class, #call, __FILE__, __LINE__)
#define OK(call) CHECK_CLASS(call, MPI_SUCCESS)
