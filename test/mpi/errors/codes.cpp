// Error classes, codes and their texts.
#include <array>
#include <string>

#include "harness/cases.hpp"

namespace {

std::string text_of(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = -1;
  OK(MPI_Error_string(code, text.data(), &length));
  CHECK_EQ(std::string(text.data()).size(), length);
  return text.data();
}

int last_used_code() {
  int* value = nullptr;
  int found = 0;
  OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &found));
  CHECK(found);
  return *value;
}

}  // namespace

MPI_CASE(bare_codes, every_class_has_a_text_before_init) {
  constexpr int kUnusedByTheAbi = 54;
  for (int number = MPI_SUCCESS; number <= MPI_ERR_ERRHANDLER; ++number) {
    if (number == kUnusedByTheAbi) continue;
    CHECK_CLASS(number, number);
    CHECK(text_of(number).find(" (MPI_") != std::string::npos);
  }
  CHECK(text_of(MPI_ERR_TAG) == "invalid tag (MPI_ERR_TAG)");
}

MPI_CASE(codes, a_number_that_is_no_code_is_refused) {
  int error_class = 0;
  for (const int number : {-1, 54, 127, 128, MPI_ERR_LASTCODE + 1000}) {
    CHECK_CLASS(MPI_Error_class(number, &error_class), MPI_ERR_ARG);
  }
}

MPI_CASE(codes, an_old_code_keeps_its_class_and_takes_no_other_errors_text) {
  const int old = MPI_Barrier(MPI_COMM_NULL);
  CHECK(text_of(old).starts_with("MPI_Barrier: "));
  // Two errors in turn, since one that is repeated keeps its code.
  for (int i = 0; i < 150; ++i) {
    MPI_Comm_rank(MPI_COMM_WORLD, nullptr);
    MPI_Comm_size(MPI_COMM_WORLD, nullptr);
  }
  CHECK_CLASS(old, MPI_ERR_COMM);
  CHECK(text_of(old) == text_of(MPI_ERR_COMM));
}

MPI_CASE(codes, the_programs_own_are_added_and_removed_in_order) {
  int first = 0;
  int second = 0;
  int code = 0;
  OK(MPI_Add_error_class(&first));
  OK(MPI_Add_error_code(first, &code));
  OK(MPI_Add_error_class(&second));
  CHECK(first > MPI_ERR_LASTCODE && second != code);
  CHECK_EQ(last_used_code(), second);
  CHECK_CLASS(code, first);
  CHECK(text_of(code).empty());
  OK(MPI_Add_error_string(code, "replaced"));
  OK(MPI_Add_error_string(code, "{} %s stays text"));
  CHECK(text_of(code) == "{} %s stays text");

  CHECK_CLASS(MPI_Remove_error_class(first), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Remove_error_code(code), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Remove_error_code(second), MPI_ERR_ARG);
  OK(MPI_Remove_error_class(second));
  CHECK_EQ(last_used_code(), first);
  OK(MPI_Remove_error_string(code));
  CHECK_CLASS(MPI_Remove_error_string(code), MPI_ERR_ARG);
  OK(MPI_Remove_error_code(code));
  OK(MPI_Remove_error_class(first));
  CHECK_EQ(last_used_code(), MPI_ERR_LASTCODE);
}

MPI_CASE(codes, a_standard_class_takes_codes_but_keeps_its_text) {
  int code = 0;
  int other = 0;
  OK(MPI_Add_error_code(MPI_ERR_IO, &code));
  CHECK_CLASS(code, MPI_ERR_IO);
  CHECK_CLASS(MPI_Add_error_code(code, &other), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Add_error_string(MPI_ERR_IO, "mine"), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Remove_error_class(MPI_ERR_IO), MPI_ERR_ARG);

  std::string text(MPI_MAX_ERROR_STRING, 'x');
  OK(MPI_Add_error_string(code, text.c_str()));
  CHECK_EQ(text_of(code).size(), MPI_MAX_ERROR_STRING - 1);
  CHECK_CLASS(MPI_Add_error_string(code, (text + "x").c_str()), MPI_ERR_ARG);
}
