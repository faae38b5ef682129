// MPI_T's control and performance variables, and their categories.

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "harness/cases.hpp"

namespace {

using test::rank;

void start_tools(int level = MPI_THREAD_SINGLE) {
  int provided = -1;
  CHECK_EQ(MPI_T_init_thread(level, &provided), MPI_SUCCESS);
  CHECK_EQ(provided, level);
}

MPI_T_cvar_handle control(const char* name) {
  int index = -1;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  OK(MPI_T_cvar_get_index(name, &index));
  OK(MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count));
  return handle;
}

template <class T>
T read_control(const char* name) {
  T value{};
  OK(MPI_T_cvar_read(control(name), &value));
  return value;
}

template <class T>
int write_control(const char* name, T value) {
  return MPI_T_cvar_write(control(name), &value);
}

// A handle in a session of its own. MPI_T_finalize frees both.
struct Pvar {
  explicit Pvar(const std::string& name, int var_class = MPI_T_PVAR_CLASS_LEVEL,
                MPI_Comm comm = MPI_COMM_NULL) {
    int index = -1;
    int count = 0;
    OK(MPI_T_pvar_get_index(name.c_str(), var_class, &index));
    OK(MPI_T_pvar_get_info(index, nullptr, nullptr, nullptr, nullptr, &type, nullptr, nullptr,
                           nullptr, nullptr, nullptr, nullptr, nullptr));
    OK(MPI_T_pvar_session_create(&session));
    OK(MPI_T_pvar_handle_alloc(session, index, &comm, &handle, &count));
    CHECK_EQ(count, 1);
  }

  [[nodiscard]] unsigned long long read() const {
    unsigned narrow = 0;
    unsigned long long wide = 0;
    OK(MPI_T_pvar_read(session, handle,
                       type == MPI_UNSIGNED ? static_cast<void*>(&narrow) : &wide));
    return narrow + wide;
  }

  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

// Nobody goes on to a barrier, whose messages would count, until rank 0 has looked.
void release_rank_1() {
  if (rank == 0) OK(MPI_Send(nullptr, 0, MPI_BYTE, 1, 99, MPI_COMM_WORLD));
  if (rank == 1) OK(MPI_Recv(nullptr, 0, MPI_BYTE, 0, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

}  // namespace

MPI_CASE(bare_control, calls_need_their_own_initialisation_and_return_errors) {
  int number = 0;
  CHECK_EQ(MPI_T_cvar_get_num(&number), MPI_T_ERR_NOT_INITIALIZED);
  CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
  CHECK_EQ(MPI_T_init_thread(17, &number), MPI_T_ERR_INVALID);
  start_tools();
  start_tools();
  OK(MPI_T_finalize());
  CHECK_EQ(MPI_T_cvar_get_num(nullptr), MPI_T_ERR_INVALID);
  CHECK_EQ(MPI_T_cvar_get_index("TERN_NOTHING", &number), MPI_T_ERR_INVALID_NAME);
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  CHECK_EQ(MPI_T_cvar_handle_alloc(-1, nullptr, &handle, &number), MPI_T_ERR_INVALID_INDEX);
  MPI_T_cvar_handle stale = handle = control("TERN_RINGS");
  OK(MPI_T_cvar_handle_free(&handle));
  CHECK(handle == MPI_T_CVAR_HANDLE_NULL);
  CHECK_EQ(MPI_T_cvar_read(stale, &number), MPI_T_ERR_INVALID_HANDLE);
  OK(MPI_T_finalize());
}

MPI_CASE(bare_control, strings_are_cut_or_measured) {
  start_tools();
  int index = 0;
  OK(MPI_T_cvar_get_index("TERN_RINGS", &index));
  char name[8] = "";
  for (const auto& [room, expected] : {std::pair(0, 11), std::pair(5, 5)}) {
    int length = room;
    OK(MPI_T_cvar_get_info(index, name, &length, nullptr, nullptr, nullptr, nullptr, nullptr,
                           nullptr, nullptr));
    CHECK_EQ(length, expected);
  }
  CHECK(std::string(name) == "TERN");
  OK(MPI_T_finalize());
}

MPI_CASE(bare_control, everything_is_in_exactly_one_category) {
  start_tools();
  int totals[4] = {};
  OK(MPI_T_cvar_get_num(&totals[0]));
  OK(MPI_T_pvar_get_num(&totals[1]));
  OK(MPI_T_event_get_num(&totals[2]));
  OK(MPI_T_category_get_num(&totals[3]));
  const auto listers = {MPI_T_category_get_cvars, MPI_T_category_get_pvars,
                        MPI_T_category_get_events, MPI_T_category_get_categories};
  for (int kind = 0; kind < 4; ++kind) {
    std::vector<int> seen(totals[kind]);
    for (int category = 0; category < totals[3]; ++category) {
      int counts[4] = {};
      OK(MPI_T_category_get_info(category, nullptr, nullptr, nullptr, nullptr, &counts[0],
                                 &counts[1], &counts[3]));
      OK(MPI_T_category_get_num_events(category, &counts[2]));
      std::vector<int> indices(counts[kind]);
      OK(listers.begin()[kind](category, counts[kind], indices.data()));
      for (const int index : indices) ++seen.at(index);
    }
    for (int index = 0; index < totals[kind]; ++index) {
      CHECK_EQ(seen[index], kind == 3 && index == 0 ? 0 : 1);
    }
  }
  OK(MPI_T_finalize());
}

MPI_CASE(bare_writes, a_write_takes_effect_or_is_refused) {
  setenv("TERN_RINGS", "7", 1);
  start_tools();
  CHECK_EQ(read_control<MPI_Count>("TERN_RINGS"), 7);
  CHECK_EQ(write_control<MPI_Count>("TERN_RINGS", 1000), MPI_T_ERR_INVALID);
  CHECK_EQ(write_control("TERN_SPIN_TIME", -1.0), MPI_T_ERR_INVALID);
  CHECK_EQ(write_control("TERN_GRACE_PERIOD", 1.0), MPI_T_ERR_CVAR_SET_NEVER);
  CHECK_EQ(MPI_T_cvar_write(control("TERN_CMA"), "perhaps"), MPI_T_ERR_INVALID);
  OK(MPI_T_cvar_write(control("TERN_CMA"), "OFF"));
  OK(write_control<MPI_Count>("TERN_EAGER_LIMIT", 16));
  CHECK(std::isinf(read_control<double>("TERN_CONNECT_TIMEOUT")));
  const Pvar period("netmod_tcp_period");
  const Pvar offers("rendezvous_recvq_length");
  CHECK_EQ(period.read(), 0);

  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  char data[1024] = "";
  OK(MPI_T_cvar_read(control("TERN_CMA"), data));
  CHECK(std::string(data) == "off");
  if (rank == 1) {
    OK(MPI_Send(data, 17, MPI_BYTE, 0, 0, MPI_COMM_WORLD));
  } else {
    OK(MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK_EQ(offers.read(), 1);
    OK(MPI_Recv(data, 17, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  }
  CHECK_EQ(write_control<MPI_Count>("TERN_EAGER_LIMIT", 64), MPI_T_ERR_CVAR_SET_NEVER);
  OK(write_control<MPI_Count>("TERN_IDLE_PERIOD", 5000));
  CHECK_EQ(period.read(), 5000);
  OK(write_control("TERN_SPIN_TIME", 0.25));
  OK(MPI_Finalize());

  CHECK(read_control<double>("TERN_SPIN_TIME") == 0.25);
  CHECK_EQ(Pvar("rendezvous_recvq_size_highwater", MPI_T_PVAR_CLASS_HIGHWATERMARK).read(),
           rank == 0 ? 17 : 0);
  OK(MPI_T_finalize());
}

MPI_CASE(performance, queues_are_counted_for_the_process_and_each_communicator) {
  constexpr int kLong = 1 << 20;
  start_tools();
  MPI_Comm other = MPI_COMM_NULL;
  OK(MPI_Comm_dup(MPI_COMM_WORLD, &other));
  std::vector<char> data(kLong);
  if (rank == 1) {
    for (int i = 0; i < 3; ++i) OK(MPI_Send(data.data(), 100, MPI_BYTE, 0, 1, MPI_COMM_WORLD));
    // Once this is received, those have arrived.
    OK(MPI_Send(nullptr, 0, MPI_BYTE, 0, 2, MPI_COMM_WORLD));
    OK(MPI_Send(data.data(), 10, MPI_BYTE, 0, 1, other));
    OK(MPI_Send(data.data(), kLong, MPI_BYTE, 0, 2, other));
  } else {
    OK(MPI_Recv(nullptr, 0, MPI_BYTE, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Probe(1, 2, other, MPI_STATUS_IGNORE));
    MPI_Request never = MPI_REQUEST_NULL;
    OK(MPI_Irecv(nullptr, 0, MPI_BYTE, 1, 7, other, &never));
    const auto expect = [&](const std::string& name, int in_process, int in_other) {
      CHECK_EQ(Pvar(name).read(), in_process);
      CHECK_EQ(Pvar("comm_" + name, MPI_T_PVAR_CLASS_LEVEL, other).read(), in_other);
    };
    expect("posted_recvq_length", 1, 1);
    expect("unexpected_recvq_length", 5, 2);
    expect("unexpected_recvq_buffer_size", 310, 10);
    expect("rendezvous_recvq_length", 1, 1);
    expect("rendezvous_recvq_size", kLong, kLong);
    expect("held_sendq_length", 0, 0);
    CHECK_EQ(Pvar("unexpected_recvq_length").type, MPI_UNSIGNED);
    CHECK_EQ(Pvar("unexpected_recvq_buffer_size").type, MPI_UNSIGNED_LONG_LONG);
    OK(MPI_Cancel(&never));
    OK(MPI_Wait(&never, MPI_STATUS_IGNORE));
    for (const MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_WORLD, MPI_COMM_WORLD, other, other}) {
      OK(MPI_Recv(data.data(), kLong, MPI_BYTE, 1, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE));
    }
    expect("unexpected_recvq_length", 0, 0);
  }
  release_rank_1();
  const Pvar peak("comm_unexpected_recvq_length_highwater", MPI_T_PVAR_CLASS_HIGHWATERMARK, other);
  OK(MPI_Comm_free(&other));
  CHECK_EQ(peak.read(), rank == 0 ? 2 : 0);
  OK(MPI_T_finalize());
}

MPI_CASE(performance, a_reset_concerns_one_handle) {
  start_tools();
  const auto post = [](int count) {
    std::vector<MPI_Request> requests(count);
    for (MPI_Request& each : requests)
      OK(MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &each));
    for (MPI_Request& each : requests) OK(MPI_Cancel(&each));
    OK(MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE));
  };
  const char* const name = "comm_posted_recvq_length_highwater";
  const Pvar one(name, MPI_T_PVAR_CLASS_HIGHWATERMARK, MPI_COMM_SELF);
  const Pvar other(name, MPI_T_PVAR_CLASS_HIGHWATERMARK, MPI_COMM_SELF);
  post(9);
  unsigned value = 0;
  OK(MPI_T_pvar_readreset(one.session, one.handle, &value));
  CHECK_EQ(value, 9);
  CHECK_EQ(one.read(), 0);
  post(4);
  CHECK_EQ(one.read(), 4);
  CHECK_EQ(other.read(), 9);

  const Pvar level("posted_recvq_length");
  CHECK_EQ(MPI_T_pvar_reset(level.session, level.handle), MPI_T_ERR_PVAR_NO_WRITE);
  CHECK_EQ(MPI_T_pvar_start(level.session, level.handle), MPI_T_ERR_PVAR_NO_STARTSTOP);
  OK(MPI_T_pvar_start(level.session, MPI_T_PVAR_ALL_HANDLES));
  OK(MPI_T_pvar_reset(level.session, MPI_T_PVAR_ALL_HANDLES));
  CHECK_EQ(MPI_T_pvar_read(one.session, level.handle, &value), MPI_T_ERR_INVALID_HANDLE);
  CHECK_EQ(MPI_T_pvar_read(MPI_T_PVAR_SESSION_NULL, level.handle, &value),
           MPI_T_ERR_INVALID_SESSION);
  OK(MPI_T_finalize());
}

MPI_CASE(performance, a_netmod_has_its_period_and_polls) {
  start_tools();
  const Pvar polls("netmod_tcp_polls", MPI_T_PVAR_CLASS_COUNTER);
  MPI_Count period = 0;
  MPI_Count count = 0;
  int connected = 0;
  OK(MPIX_Netmod_status("tcp", &period, &count, &connected));
  CHECK_EQ(Pvar("netmod_tcp_period").read(), period);
  CHECK_EQ(polls.read(), count);
  OK(MPI_T_pvar_reset(polls.session, polls.handle));
  const MPI_Count before = count;
  while (count < before + 2) {
    OK(MPI_Iprobe(0, 0, MPI_COMM_SELF, &connected, MPI_STATUS_IGNORE));
    OK(MPIX_Netmod_status("tcp", &period, &count, &connected));
  }
  CHECK_EQ(polls.read(), count - before);
  OK(MPI_T_finalize());
}

MPI_CASE(bare_thread, a_tool_samples_a_single_threaded_program) {
  start_tools(MPI_THREAD_MULTIPLE);
  std::atomic<bool> seen = false;
  std::thread sampler([&] {
    const Pvar posted("posted_recvq_length");
    while (posted.read() < 50) std::this_thread::yield();
    MPIX_Queue_figures figures;
    OK(MPIX_Queue_status(MPI_COMM_SELF, &figures));
    CHECK_EQ(figures.posted.now, 50);
    seen = true;
  });
  OK(MPI_Init(nullptr, nullptr));
  std::vector<MPI_Request> requests(50);
  for (MPI_Request& each : requests) OK(MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &each));
  for (int done = 0; !seen;) OK(MPI_Test(requests.data(), &done, MPI_STATUS_IGNORE));
  sampler.join();
  for (int i = 0; i < 50; ++i) OK(MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF));
  OK(MPI_Waitall(50, requests.data(), MPI_STATUSES_IGNORE));
  OK(MPI_Finalize());
  OK(MPI_T_finalize());
}
