// Settings, their parsers, copying and handles.

#include <gtest/gtest.h>

#include <climits>
#include <cstdlib>
#include <vector>

#include "mpi/arguments/handles.hpp"
#include "util/copy.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"
#include "util/settings.hpp"

namespace tern {
namespace {

class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { unsetenv(name_); }

 private:
  const char* name_;
};

std::string complaint_about(const char* name, const char* value) {
  const Variable variable(name, value);
  try {
    read_settings();
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(SettingsParse, Sizes) {
  for (const char* text : {"65536", "64K", "64kb", " 64 KiB\r", "0.0625m", "65536B"}) {
    EXPECT_EQ(parse_size(text), 65536) << text;
  }
  for (const char* text : {"", "K", "-1", "64X", "1.2.3", "1e3", "9999999999G", "64K 1", "inf"}) {
    EXPECT_FALSE(parse_size(text)) << text;
  }
}

TEST(SettingsParse, Durations) {
  for (const char* text : {"1.5s", "1500 MS", "1500000us", "0.025min"}) {
    EXPECT_EQ(parse_duration(text), 1500 * kMillisecond) << text;
  }
  for (const char* text : {"", "5", "-1s", "s", "1 day", "9999999999h"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
  EXPECT_EQ(parse_duration("Never"), kNever);
  EXPECT_EQ(parse_duration("0"), 0);
  EXPECT_EQ(parse_duration("5", kSecond), 5 * kSecond);
}

TEST(SettingsParse, Integers) {
  EXPECT_EQ(parse_integer(" +12\n"), 12);
  EXPECT_EQ(parse_integer("-9223372036854775808"), INT64_MIN);
  for (const char* text : {"", "+", "+-1", "1.5", "12x", "9223372036854775808"}) {
    EXPECT_FALSE(parse_integer(text)) << text;
  }
}

TEST(Settings, ReadsEachKindAndDefaultsTheRest) {
  const Variable flag("TERN_NOLOCAL", "Yes");
  const Variable size("TERN_EAGER_LIMIT", "8 KiB");
  const Variable duration("TERN_SPIN_TIME", "50us");
  const Variable choice("TERN_CMA", " OFF\r");
  const Variable empty("TERN_ACTIVE_PERIOD", "");
  const Settings values = read_settings();
  EXPECT_TRUE(values.nolocal);
  EXPECT_EQ(values.eager_limit, 8192);
  EXPECT_EQ(values.spin_time, 50 * kMicrosecond);
  EXPECT_EQ(values.cma, "off");
  EXPECT_EQ(values.active_period, 128);
  EXPECT_EQ(values.idle_period, 1 << 22);
  EXPECT_EQ(setting_text("EAGER_LIMIT"), "8 KiB");
  EXPECT_EQ(setting_text("active_period"), "128");
  EXPECT_EQ(setting_text("no_such_thing"), "");
}

TEST(Settings, NamesAnInvalidValueWithWhatIsAccepted) {
  EXPECT_EQ(complaint_about("TERN_CMA", "auto|on"),
            "TERN_CMA=\"auto|on\" is invalid: it accepts one of auto|on|off (the default is auto)");
  EXPECT_NE(complaint_about("TERN_IDLE_PERIOD", "0").find("from 1 to"), std::string::npos);
  EXPECT_NE(complaint_about("TERN_SPIN_TIME", "5").find("its unit"), std::string::npos);
  EXPECT_NE(complaint_about("TERN_NOLOCAL", "2").find("0 or 1"), std::string::npos);
}

TEST(Settings, SuggestsTheNearestName) {
  const Variable misspelt("TERN_no_local", "1");
  const Variable valid("TERN_NETMOD", "tcp");
  const Variable launchers("TERN_PMI_ANYTHING", "1");
  testing::internal::CaptureStderr();
  warn_of_unknown_settings();
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "tern: TERN_no_local is not a setting and is ignored; the nearest is TERN_NOLOCAL "
            "(tern-info lists them all)\n");
}

// A long copy chooses its direction and its ends by where the two lie in their lines and pages.
TEST(Copy, MovesExactlyItsBytesAtEveryAlignment) {
  constexpr std::size_t kHalf = 12288;
  std::vector<std::byte> before(2 * kHalf);
  for (std::size_t i = 0; i < before.size(); ++i) before[i] = static_cast<std::byte>(i % 251);
  for (const std::size_t length : {0, 3, 7, 16, 31, 64, 65, 2047, 2048, 2175, 4096, 8191}) {
    for (const std::size_t from : {0, 1, 16, 63, 2100}) {
      for (std::size_t to = kHalf; to < kHalf + 66; ++to) {
        std::vector<std::byte> memory = before;
        std::vector<std::byte> expected = before;
        copy_bytes(&memory[to], &memory[from], length);
        std::memcpy(&expected[to], &expected[from], length);
        ASSERT_EQ(std::memcmp(memory.data(), expected.data(), 2 * kHalf), 0) << length;
      }
    }
  }
  std::vector<std::byte> memory = before;
  copy_overlapping(&memory[100], memory.data(), 5000);
  EXPECT_EQ(std::memcmp(&memory[100], before.data(), 5000), 0);
}

TEST(Handles, StayValidWhenTheUserHoldsMoreThanAnIntCounts) {
  struct Thing : Counted, Handled<Thing, MPI_OP_NULL> {};
  const Ref<Thing> thing = make_ref<Thing>();
  thing->user_references = INT_MAX;
  EXPECT_EQ(mpi::detail::held<Thing>(mpi::give_handle(thing.get())), thing.get());
  mpi::take_handle(*thing);
}

}  // namespace
}  // namespace tern
