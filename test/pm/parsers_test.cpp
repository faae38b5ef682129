// The launcher's pure parts.

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cstdlib>
#include <fstream>
#include <set>

#include "pm/coordinator/job.hpp"
#include "pm/plan/hosts.hpp"
#include "pm/report/picture.hpp"
#include "pmi/message.hpp"
#include "pmi/process_mapping.hpp"
#include "util/cpu_limits.hpp"
#include "util/error.hpp"
#include "util/topology.hpp"

namespace tern::pm {
namespace {

using namespace std::string_literals;

std::string written(const HostList& hosts) {
  std::string text;
  for (const Host& host : hosts) text += fmt::format("{}@{}:{} ", host.user, host.name, host.slots);
  return text;
}

std::string hostfile(std::string_view text, bool open_mpi = false) {
  try {
    return written(parse_hostfile(text, "f", open_mpi));
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(LauncherHostfile, ReadsFilesAsPeopleTypeThem) {
  for (const char* text : {"a:2\nb:1\n", "a:2\r\nb\r\n", "a:2\rb", "\ufeffa : 2\n\n\tb # c:3",
                           "a slots=2\nb slots=1", "a\tSLOTS = 2\nb:1", "a:2 ifhn=x\nc:0\nb",
                           "a slots=1\nb cpu=1\nA slots=1", "a max-slots=2\nb count=1"}) {
    EXPECT_EQ(hostfile(text), "@a:2 @b:1 ") << text;
  }
  EXPECT_EQ(hostfile("me@a:2\nb user=you\n[::2]:3\nfe80::1%eth0"),
            "me@a:2 you@b:1 @::2:3 @fe80::1%eth0:1 ");
}

TEST(LauncherHostfile, BareHostDependsOnTheDialect) {
  EXPECT_EQ(hostfile("a\nb\na"), "@a:1 @b:1 @a:1 ");
  EXPECT_EQ(hostfile("a\nb\na", true), "@a:2 @b:-1 ");
  EXPECT_EQ(hostfile("a\nb slots=2"), "@a:-1 @b:2 ");
}

TEST(LauncherHostfile, NamesTheBadLine) {
  for (const char* line :
       {"b:", "b:-1", "b:2.5", "b 2", "b,c", "b slot=2", "b:2 slots=2", "-b", "@b",
        "b slots=3 max_slots=2", "b;reboot", "b\xc2\xa0slots=2", "b:99999999999"}) {
    EXPECT_EQ(hostfile("a\r\n\r\n"s + line).substr(0, 11), "f, line 3: ") << line;
  }
  EXPECT_EQ(hostfile("# nothing\n"), "f names no host with a slot");
  EXPECT_NE(hostfile("\xff\xfe"
                     "a\0\n\0"s)
                .find("UTF-16"),
            std::string::npos);
}

TEST(LauncherSlurm, ExpandsRanges) {
  EXPECT_EQ(written(parse_slurm_hosts("r[1-2]n[09-10],x", "2(x3),1,4")),
            "@r1n09:2 @r1n10:2 @r2n09:2 @r2n10:1 @x:4 ");
  for (const char* nodes : {"n[1-", "n[3-1]", "n[a]", "n[0-9999999999]", "n[0-9999][0-9999]"}) {
    EXPECT_THROW(parse_slurm_hosts(nodes, "1"), Error) << nodes;
  }
}

TEST(LauncherMessage, CarriesAnyBytes) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  const std::vector<std::string> texts{bytes, "", " cmd=other %20"};
  const std::string line = pmi::Message("name").add_each("v", texts).add("n", -3).line();
  pmi::LineBuffer buffer;
  buffer.append(line.substr(0, 9));
  EXPECT_FALSE(buffer.next());
  buffer.append(line.substr(9) + "\ncmd=");
  const auto message = pmi::Message::parse(buffer.next().value_or(""));
  EXPECT_EQ(message.command(), "name");
  EXPECT_EQ(message.texts("v"), texts);
  EXPECT_EQ(message.number("n"), -3);
  EXPECT_FALSE(buffer.next());
}

TEST(LauncherMessage, RejectsWhatIsMalformed) {
  EXPECT_THROW(pmi::Message::parse("rc=0"), Error);
  const auto message = pmi::Message::parse("a=%4  b=%zz cmd=x n=99999999999");
  for (const char* key : {"a", "b", "missing"}) EXPECT_THROW((void)message.text(key), Error) << key;
  EXPECT_THROW((void)message.number("n"), Error);
  pmi::LineBuffer buffer;
  buffer.append(std::string(pmi::LineBuffer::kLongestLine + 1, 'x'));
  EXPECT_THROW(buffer.next(), Error);
}

TEST(LauncherMapping, IsShortAndReadsBack) {
  EXPECT_EQ(pmi::write_process_mapping({0, 0, 1, 1, 2}), "(vector,(0,2,2),(2,1,1))");
  const std::vector<int> uneven{0, 1, 0, 2, 2, 2, 1};
  EXPECT_EQ(pmi::read_process_mapping(pmi::write_process_mapping(uneven), 7), uneven);
  EXPECT_EQ(pmi::read_process_mapping("(vector,(0,2,1))", 3), (std::vector{0, 1, 0}));
  for (const char* text :
       {"", "(vector)", "(vector,(0,0,1))", "(vector,(0,1,1)", "(vector,(9,1,1))"}) {
    EXPECT_THROW(pmi::read_process_mapping(text, 3), Error) << text;
  }
}

TEST(LauncherJobs, NumbersWrapPastThoseInUse) {
  const std::set running{0, 1, 2, 4};
  EXPECT_EQ(next_job_number(INT_MAX - 1, running), INT_MAX);
  EXPECT_EQ(next_job_number(INT_MAX, running), 3);
}

// A rank that has waited a second for that, in a job whose ranks have begun `begun` collectives.
RankPicture blocked(int rank, const char* call, const pmi::Item& need, std::int64_t begun) {
  RankPicture picture;
  picture.rank = rank;
  picture.first.question = 1;
  picture.first.positions = {{{}, begun}};
  pmi::ThreadAccount& thread = picture.threads.emplace_back();
  thread.state = pmi::ThreadAccount::State::waiting;
  thread.call = call;
  thread.waited = kSecond;
  thread.needs = {need};
  return picture;
}

// The first half of the ranks wait in their `begun`th collective, and the rest, which have begun
// `others` of them, for a message from anyone.
std::string report_of_halves(int size, std::int64_t begun, std::int64_t others) {
  pmi::Item barrier;
  barrier.kind = pmi::Item::Kind::collective;
  barrier.comm = "W";
  barrier.position.begun = begun;
  barrier.members = {{{0, 0}, size}};
  pmi::Item receive = barrier;
  receive.kind = pmi::Item::Kind::receive;
  receive.rank = pmi::Item::kAny;
  Picture picture;
  for (int rank = 0; rank < size; ++rank) {
    picture.push_back(rank < size / 2 ? blocked(rank, "MPI_Barrier", barrier, begun)
                                      : blocked(rank, "MPI_Recv", receive, others));
  }
  return write_report(picture, "now");
}

TEST(LauncherReport, TellsWhoIsBehindAcrossTheWrap) {
  const char* const blame = "ranks 2-3 never reached the MPI_Barrier";
  EXPECT_NE(report_of_halves(4, 0, pmi::kPositions - 1).find(blame), std::string::npos);
  EXPECT_EQ(report_of_halves(4, pmi::kPositions - 1, 0).find(blame), std::string::npos);
}

TEST(HugeReport, TakesMemoryInProportionToTheJob) {
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const rlimit capped{256 << 20, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &capped), 0);
  const std::string report = report_of_halves(16384, 5, 4);
  setrlimit(RLIMIT_AS, &before);
  EXPECT_NE(report.find("ranks 8192-16383 never reached"), std::string::npos) << report;
  EXPECT_NE(report.find("a cycle of waits: rank 0 -> rank 8192 -> rank 0"), std::string::npos);
}

TEST(LauncherTopology, KnowsDomainsByName) {
  EXPECT_EQ(domain_named("Socket"), Domain::package);
  EXPECT_EQ(domain_named("hwloc://L3Cache"), Domain::l3);
  EXPECT_FALSE(domain_named(""));
  for (const Domain kind : kDomains) EXPECT_EQ(domain_named(name_of(kind)), kind);
}

TEST(LauncherQuota, IsTheLeastOfTheAncestors) {
  std::string root = testing::TempDir() + "cgroups-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  ASSERT_EQ(std::system(fmt::format("cd '{}' && mkdir -p a/b/c cpu", root).c_str()), 0);
  std::ofstream(root + "/a/cpu.max") << "150000 100000\n";
  std::ofstream(root + "/a/b/cpu.max") << "400000 100000\n";
  std::ofstream(root + "/a/b/c/cpu.max") << "max 100000\n";
  EXPECT_EQ(cpu_quota("0::/a/b/c\n", root), 1.5);
  EXPECT_EQ(cpu_quota("0::/\n", root), std::nullopt);
  EXPECT_EQ(cpu_quota("0::/../elsewhere\n", root + "/a"), std::nullopt);

  // In a container, the path names folders that are not mounted.
  const std::string hybrid = "4:cpuset:/x\n3:cpu,cpuacct:/docker/1\n0::/a\n";
  std::ofstream(root + "/cpu/cpu.cfs_period_us") << "100000\n";
  std::ofstream(root + "/cpu/cpu.cfs_quota_us") << "-1\n";
  EXPECT_EQ(cpu_quota(hybrid, root), std::nullopt);
  std::ofstream(root + "/cpu/cpu.cfs_quota_us") << "50000\n";
  EXPECT_EQ(cpu_quota(hybrid, root), 0.5);
  EXPECT_EQ(std::system(fmt::format("rm -r '{}'", root).c_str()), 0);
}

}  // namespace
}  // namespace tern::pm
