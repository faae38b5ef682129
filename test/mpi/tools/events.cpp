// MPI_T's events.

#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "harness/cases.hpp"

namespace {

using test::rank;

// An event's elements by name, with codes as their names.
using Fields = std::map<std::string, std::string>;

std::string name_of_code(MPI_Info info, const char* element, int code) {
  char names[MPI_MAX_INFO_VAL];
  int length = sizeof names;
  int found = 0;
  OK(MPI_Info_get_string(info, element, &length, names, &found));
  if (found == 0) return std::to_string(code);
  std::istringstream list(names);
  std::string name;
  for (int i = 0; i <= code; ++i) CHECK(std::getline(list, name, ','));
  return name;
}

// As a tool would that knows nothing of the layout.
Fields decode(MPI_T_event_instance instance) {
  MPI_Datatype types[32];
  MPI_Aint places[32];
  int count = 32;
  MPI_T_enum names = MPI_T_ENUM_NULL;
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_T_event_get_info(0, nullptr, nullptr, nullptr, types, places, &count, &names, &info,
                          nullptr, nullptr, nullptr));
  alignas(8) char whole[256];
  OK(MPI_T_event_copy(instance, whole));
  Fields fields;
  for (int i = 0; i < count; ++i) {
    char name[64];
    int length = sizeof name;
    int value = 0;
    OK(MPI_T_enum_get_item(names, i, &value, name, &length));
    union {
      int code;
      MPI_Count count;
      double real;
    } element{};
    OK(MPI_T_event_read(instance, i, &element));
    CHECK(std::memcmp(&element, whole + places[i], types[i] == MPI_INT ? 4 : 8) == 0);
    fields[name] = types[i] == MPI_INT     ? name_of_code(info, name, element.code)
                   : types[i] == MPI_COUNT ? std::to_string(element.count)
                                           : std::to_string(element.real * 1e9);
  }
  OK(MPI_Info_free(&info));
  return fields;
}

// Keeps the events of a new communicator, on which nothing else happens.
struct Listener {
  explicit Listener(const char* event = "comm_transfer_completed") {
    int index = 0;
    OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &index));
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    OK(MPI_T_event_get_index(event, &index));
    OK(MPI_T_event_handle_alloc(index, &comm, MPI_INFO_NULL, &registration));
    OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL, this,
                                     hear));
    OK(MPI_T_event_set_dropped_handler(
        registration, [](MPI_Count count, MPI_T_event_registration, int, MPI_T_cb_safety,
                         void* self) { static_cast<Listener*>(self)->dropped += count; }));
    OK(MPI_T_source_get_timestamp(0, &time));
  }
  Listener(const Listener&) = delete;
  ~Listener() {
    OK(MPI_T_finalize());
    OK(MPI_Comm_free(&comm));
  }

  static void hear(MPI_T_event_instance instance, MPI_T_event_registration /*registration*/,
                   MPI_T_cb_safety safety, void* data) {
    Listener& self = *static_cast<Listener*>(data);
    CHECK_EQ(safety, MPI_T_CB_REQUIRE_NONE);
    const MPI_Count before = self.time;
    OK(MPI_T_event_get_timestamp(instance, &self.time));
    CHECK(self.time >= before);
    self.events.push_back(decode(instance));
    self.last = instance;
    if (self.then) self.then();
  }

  void to_self(int count) const {
    std::vector<MPI_Request> requests(count);
    for (MPI_Request& each : requests) OK(MPI_Irecv(nullptr, 0, MPI_INT, rank, 0, comm, &each));
    for (int i = 0; i < count; ++i) OK(MPI_Send(nullptr, 0, MPI_INT, rank, 0, comm));
    OK(MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE));
  }

  MPI_Comm comm = MPI_COMM_NULL;
  MPI_T_event_registration registration = nullptr;
  MPI_T_event_instance last = nullptr;
  std::vector<Fields> events;
  MPI_Count dropped = 0;
  MPI_Count time = 0;
  std::function<void()> then;
};

void set_event_buffer(MPI_Count events) {
  int index = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  OK(MPI_T_cvar_get_index("TERN_EVENT_BUFFER", &index));
  OK(MPI_T_cvar_handle_alloc(index, nullptr, &handle, &index));
  OK(MPI_T_cvar_write(handle, &events));
}

}  // namespace

MPI_CASE(events, a_transfer_is_described_before_its_call_returns) {
  constexpr int kLong = 1 << 20;
  const bool by_tcp = std::getenv("TERN_NOLOCAL") != nullptr;
  Listener listener;
  std::vector<char> data(kLong);
  OK(MPI_Barrier(MPI_COMM_WORLD));
  for (const int bytes : {8, kLong}) {
    if (rank == 0) OK(MPI_Send(data.data(), bytes, MPI_BYTE, 1, 5, listener.comm));
    if (rank == 1)
      OK(MPI_Recv(data.data(), kLong, MPI_BYTE, 0, 5, listener.comm, MPI_STATUS_IGNORE));
    CHECK_EQ(listener.events.size(), 1);
    Fields event = std::exchange(listener.events, {})[0];
    CHECK((event["transport"] == "TCP") == by_tcp);
    CHECK(event["protocol"] == (bytes == 8 ? "eager" : "rendezvous"));
    CHECK(event["send_memory"] == "system");
    CHECK(event["receive_memory"] == (bytes == 8 && rank == 0 ? "unknown" : "system"));
    CHECK(event["direction"] == (rank == 0 ? "send" : "receive"));
    CHECK(event["purpose"] == "point-to-point");
    CHECK_EQ(std::stoi(event["bytes"]), bytes);
    CHECK_EQ(std::stoi(event["comm"]), MPI_Comm_c2f(listener.comm));
    CHECK_EQ(std::stoi(event["rank"]), 1 - rank);
    CHECK_EQ(std::stoi(event["tag"]), 5);
    if (bytes == 8) continue;
    const double moved = std::stod(event["seconds"]) * std::stod(event["bytes_per_second"]) / 1e18;
    CHECK(std::abs(moved - kLong) < 2);
  }
  int source = 0;
  CHECK_EQ(MPI_T_event_get_source(listener.last, &source), MPI_T_ERR_INVALID_HANDLE);
}

MPI_CASE(events, those_beyond_the_buffer_are_counted) {
  Listener listener;
  set_event_buffer(1);
  listener.to_self(10);  // each send ends two transfers
  set_event_buffer(4096);
  CHECK_EQ(listener.events.size(), 10);
  CHECK_EQ(listener.dropped, 10);
  CHECK(listener.events[0]["transport"] == "self");
}

MPI_CASE(events, a_callback_may_communicate_and_free_its_registration) {
  Listener listener("transfer_completed");
  static int frees = 0;
  listener.then = [&] {
    listener.to_self(1);
    OK(MPI_T_event_handle_free(listener.registration, nullptr,
                               [](MPI_T_event_registration, MPI_T_cb_safety, void*) { ++frees; }));
    CHECK_EQ(frees, 0);
  };
  listener.to_self(1);
  CHECK_EQ(frees, 1);
  listener.to_self(1);
  CHECK_EQ(listener.events.size(), 1);
}

MPI_CASE(threads_events, none_is_lost_and_no_callbacks_overlap) {
  constexpr int kThreads = 3;
  constexpr int kRounds = 100;
  Listener listener;
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int tag = 0; tag < kThreads; ++tag) {
    threads.emplace_back([&, tag] {
      for (int round = 0; round < kRounds; ++round) {
        OK(MPI_Sendrecv(nullptr, 0, MPI_INT, 1 - rank, tag, nullptr, 0, MPI_INT, 1 - rank, tag,
                        listener.comm, MPI_STATUS_IGNORE));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  OK(MPI_T_event_handle_free(listener.registration, nullptr, nullptr));
  CHECK_EQ(listener.events.size(), 2 * kThreads * kRounds);
}
