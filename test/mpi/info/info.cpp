#include <unistd.h>

#include <array>
#include <string>

#include "harness/cases.hpp"

namespace {

std::string value_of(MPI_Info info, const std::string& key) {
  std::array<char, MPI_MAX_INFO_VAL + 1> value{};
  int length = value.size();
  int found = 0;
  OK(MPI_Info_get_string(info, key.c_str(), &length, value.data(), &found));
  return found != 0 ? value.data() : "(absent)";
}

std::string keys_of(MPI_Info info) {
  int count = 0;
  OK(MPI_Info_get_nkeys(info, &count));
  std::string keys;
  for (int n = 0; n < count; ++n) {
    std::array<char, MPI_MAX_INFO_KEY + 1> key{};
    OK(MPI_Info_get_nthkey(info, n, key.data()));
    keys.append(key.data()).append(";");
  }
  return keys;
}

MPI_Info colours() {
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Info_create(&info));
  OK(MPI_Info_set(info, "sky", "blue"));
  OK(MPI_Info_set(info, "grass", "green"));
  return info;
}

}  // namespace

MPI_CASE(info, keys_keep_their_order_case_and_spaces_and_a_copy_is_separate) {
  MPI_Info info = colours();
  MPI_Info copy = MPI_INFO_NULL;
  OK(MPI_Info_set(info, "Sky", ""));
  OK(MPI_Info_set(info, "sky", " grey "));
  OK(MPI_Info_dup(info, &copy));
  OK(MPI_Info_delete(info, "grass"));
  CHECK(keys_of(info) == "sky;Sky;");
  OK(MPI_Info_free(&info));
  CHECK_EQ(info, MPI_INFO_NULL);
  CHECK(keys_of(copy) == "sky;grass;Sky;");
  CHECK(value_of(copy, "sky") == " grey " && value_of(copy, "Sky").empty());
  OK(MPI_Info_free(&copy));
}

MPI_CASE(info, a_short_buffer_gets_what_fits) {
  MPI_Info info = colours();
  std::string buffer = "......";
  int length = 0;
  int found = 0;
  OK(MPI_Info_get_string(info, "grass", &length, nullptr, &found));
  CHECK(found && length == 6);
  length = 3;
  OK(MPI_Info_get_string(info, "grass", &length, buffer.data(), &found));
  CHECK(length == 6 && buffer == std::string("gr\0...", 6));
  OK(MPI_Info_get(info, "sky", 3, buffer.data(), &found));
  OK(MPI_Info_get_valuelen(info, "sky", &length, &found));
  CHECK(length == 4 && buffer == std::string("blu\0..", 6));

  OK(MPI_Info_get_string(info, "sea", &length, buffer.data(), &found));
  CHECK(!found && length == 4 && buffer[0] == 'b');
  OK(MPI_Info_free(&info));
}

MPI_CASE(info, limits_are_exact_and_a_refusal_changes_nothing) {
  MPI_Info info = colours();
  const std::string key(MPI_MAX_INFO_KEY, 'k');
  const std::string value(MPI_MAX_INFO_VAL, 'v');
  OK(MPI_Info_set(info, key.c_str(), value.c_str()));
  CHECK_CLASS(MPI_Info_set(info, (key + "k").c_str(), "v"), MPI_ERR_INFO_KEY);
  CHECK_CLASS(MPI_Info_set(info, "", "v"), MPI_ERR_INFO_KEY);
  CHECK_CLASS(MPI_Info_set(info, "sky", (value + "v").c_str()), MPI_ERR_INFO_VALUE);
  CHECK_CLASS(MPI_Info_set(info, "sky", nullptr), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Info_delete(info, "sea"), MPI_ERR_INFO_NOKEY);
  std::array<char, MPI_MAX_INFO_KEY + 1> name{};
  for (const int n : {-1, 3}) CHECK_CLASS(MPI_Info_get_nthkey(info, n, name.data()), MPI_ERR_ARG);
  CHECK(keys_of(info) == "sky;grass;" + key + ";");
  CHECK(value_of(info, key) == value && value_of(info, "sky") == "blue");
  OK(MPI_Info_free(&info));
  CHECK_CLASS(MPI_Info_set(info, "sky", "blue"), MPI_ERR_INFO);
}

MPI_CASE(info, the_environment_describes_the_start_of_the_job) {
  std::array<char, MPI_MAX_INFO_VAL> first_folder{};
  CHECK(getcwd(first_folder.data(), first_folder.size()) != nullptr);
  CHECK_EQ(chdir("/"), 0);
  CHECK(value_of(MPI_INFO_ENV, "wdir") == first_folder.data());
  CHECK(value_of(MPI_INFO_ENV, "command") == test::program);
  CHECK(value_of(MPI_INFO_ENV, "argv").starts_with("info"));
  CHECK(value_of(MPI_INFO_ENV, "maxprocs") == std::to_string(test::size));
  CHECK(value_of(MPI_INFO_ENV, "thread_level") == "MPI_THREAD_SINGLE");
  MPI_Info environment = MPI_INFO_ENV;
  CHECK_CLASS(MPI_Info_free(&environment), MPI_ERR_INFO);
}

MPI_CASE(bare_info, objects_live_from_before_init_until_after_finalize) {
  std::array<std::string, 3> words{"solver", "-x", "a b"};
  std::array<char*, 3> argv{words[0].data(), words[1].data(), words[2].data()};
  MPI_Info given = MPI_INFO_NULL;
  MPI_Info found = MPI_INFO_NULL;
  OK(MPI_Info_create_env(argv.size(), argv.data(), &given));
  OK(MPI_Info_create_env(0, nullptr, &found));
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Finalize());
  CHECK(value_of(given, "command") == "solver" && value_of(given, "argv") == "-x a b");
  CHECK(value_of(found, "command") == test::program);
  OK(MPI_Info_free(&given));
  OK(MPI_Info_free(&found));
}
