// Collectives' tags and recorded error codes, across their wraps. The tests of tags run as a job of
// three ranks, and set the counters, which no program can reach.
#include <gtest/gtest.h>

#include <array>

#include "api/collective.hpp"
#include "api/communicator.hpp"
#include "api/environment.hpp"
#include "api/pt2pt.hpp"
#include "coll/state.hpp"
#include "mpi/communicator/construct.hpp"
#include "mpi/communicator/world.hpp"

namespace tern::mpi {
namespace {

class Rotation : public testing::Test {
 protected:
  static void SetUpTestSuite() { init(nullptr, nullptr); }
  static void TearDownTestSuite() { finalize(); }
};

MPI_Request sum(int& in, int& out, Comm& comm, Form form) {
  const Buffer result(&out, 1, Datatype::predefined(MPI_INT));
  return allreduce(&in, result, Op::predefined(MPI_SUM), comm, form)->handle();
}

TEST_F(Rotation, OfNonblockingTagsKeepsOverlappingCallsApart) {
  // The tags go round at the first, and the counter too at the second.
  for (const std::uint32_t wrap : {1U << 28, 0U}) {
    const Ref<Comm> comm = clone(world());
    coll::State::of(*comm).nonblocking_calls = wrap - 4;
    std::array<int, 8> values{};
    std::array<MPI_Request, 8> requests{};
    std::array<int, 8> sums{};
    for (int call = 0; call < 8; ++call) {
      values[call] = call;
      requests[call] = sum(values[call], sums[call], *comm, Form::nonblocking);
    }
    waitall(8, requests.data(), MPI_STATUSES_IGNORE);
    for (int call = 0; call < 8; ++call) EXPECT_EQ(sums[call], call * comm->size());
    EXPECT_EQ(coll::State::of(*comm).nonblocking_lane.segment() != nullptr, comm->size() > 1);
  }
}

// After the wrap, the first two tags are still in use on the world's last rank alone, and the third
// on every rank.
void check_persistent_tags(Comm& comm) {
  std::array<int, 6> values{1, 2, 3, 4, 5, 6};
  std::array<int, 6> sums{};
  std::array<MPI_Request, 6> requests{};
  for (int call = 0; call < 6; ++call) {
    if (call == 3) coll::State::of(comm).persistent_calls = (1U << 29) - 1;
    requests[call] = sum(values[call], sums[call], comm, Form::persistent);
    if (call < 2 && world().rank() < world().size() - 1) request_free(&requests[call]);
  }
  EXPECT_EQ(coll::State::of(comm).persistent_calls, (1U << 29) + 5);
  for (int turn = 0; turn < 4; ++turn)
    start(&requests[world().rank() % 2 == 0 ? 2 + turn : 5 - turn]);
  waitall(4, &requests[2], MPI_STATUSES_IGNORE);
  for (int call = 2; call < 6; ++call) EXPECT_EQ(sums[call], values[call] * comm.peer_count());
  for (MPI_Request& request : requests) {
    if (request != MPI_REQUEST_NULL) request_free(&request);
  }
  EXPECT_TRUE(coll::State::of(comm).schedules.empty());
}

TEST_F(Rotation, OfPersistentTagsPassesOverThoseInUse) {
  check_persistent_tags(*clone(world()));
  if (world().size() == 1) return;
  const bool first = world().rank() == 0;
  Ref<Comm> between;
  intercomm_create(*split(world(), Color{first ? 0 : 1}, 0), 0, MPI_COMM_WORLD, first ? 1 : 0, 0,
                   between);
  check_persistent_tags(*between);
}

TEST_F(Rotation, OfErrorCodesKeepsTheLatestMessages) {
  std::array<int, 128> codes{};
  // Two classes in turn, since an error that is repeated keeps its code.
  const auto class_of = [](std::size_t turn) { return turn % 2 == 0 ? MPI_ERR_TAG : MPI_ERR_RANK; };
  std::size_t turn = 0;
  const auto record = [&] {
    const int code = record_error(class_of(turn), "why");
    return codes[turn++ % codes.size()] = code;
  };
  for (int previous = 0, code = record(); code > previous; code = record()) previous = code;
  for (int more = 0; more < 64; ++more) record();
  for (std::size_t place = 0; place < codes.size(); ++place) {
    EXPECT_LT(codes[place], MPI_ERR_LASTCODE);
    EXPECT_EQ(recorded_class(codes[place]), class_of(place));
    EXPECT_EQ(recorded_message(codes[place]), "why");
  }
}

}  // namespace
}  // namespace tern::mpi
