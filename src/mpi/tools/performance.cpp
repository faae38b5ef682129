// Performance variables: the queues' gauges, and each netmod's period and polls. All are
// continuous. Resetting or writing one changes only what that handle reads.

#include <array>
#include <climits>

#include "api/tools.hpp"
#include "mpi/tools/catalogue.hpp"
#include "mpi/tools/support.hpp"
#include "mpid/ch3/device.hpp"

namespace tern::mpi {
namespace {

using namespace tools;
using ch3::Gauge;
using ch3::Gauges;

struct Variable {
  std::string name;
  std::string meaning;
  int var_class;
  MPI_Datatype datatype;
  Gauge Gauges::*gauge = nullptr;
  bool of_comm = false;
  std::string netmod{};

  [[nodiscard]] bool read_only() const noexcept { return var_class == MPI_T_PVAR_CLASS_LEVEL; }
};

struct QueueFigure {
  const char* name;
  Gauge Gauges::*gauge;
  MPI_Datatype datatype;
  const char* meaning;
};

// The first three have MPICH's names and types.
constexpr std::array<QueueFigure, 6> kQueueFigures{{
    {"posted_recvq_length", &Gauges::posted, MPI_UNSIGNED, "receives that await a message"},
    {"unexpected_recvq_length", &Gauges::unexpected, MPI_UNSIGNED, "messages that await a receive"},
    {"unexpected_recvq_buffer_size", &Gauges::unexpected_bytes, MPI_UNSIGNED_LONG_LONG,
     "bytes of private memory that hold the data of unexpected messages"},
    {"rendezvous_recvq_length", &Gauges::rendezvous, MPI_UNSIGNED,
     "unexpected messages whose data is still at the sender"},
    {"rendezvous_recvq_size", &Gauges::rendezvous_bytes, MPI_UNSIGNED_LONG_LONG,
     "bytes of the unexpected messages whose data is still at the sender"},
    {"held_sendq_length", &Gauges::held_sends, MPI_UNSIGNED, "sends that are held back"},
}};

class Variables {
 public:
  Variables() {
    for (const bool of_comm : {false, true}) {
      for (const QueueFigure& figure : kQueueFigures) {
        if (ch3::kTrackingBuilt) add_queue_figure(figure, of_comm);
      }
    }
    // These are listed even if never loaded, so that a tool finds them before MPI_Init.
    add_netmod("tcp");
    add_netmod("ofi");
  }

  const std::vector<Variable>& current() {
    for (const std::string& netmod : ch3::netmod_names()) {
      if (std::ranges::count(all_, netmod, &Variable::netmod) == 0) add_netmod(netmod);
    }
    return all_;
  }
  const Variable& operator[](int index) const noexcept { return all_[index]; }

 private:
  void add_queue_figure(const QueueFigure& figure, bool of_comm) {
    const std::string name = fmt::format("{}{}", of_comm ? "comm_" : "", figure.name);
    const std::string meaning =
        fmt::format("{}, in {}.", figure.meaning, of_comm ? "a communicator" : "this process");
    all_.push_back({name, "The number of " + meaning, MPI_T_PVAR_CLASS_LEVEL, figure.datatype,
                    figure.gauge, of_comm});
    all_.push_back({name + "_highwater", "The greatest number of " + meaning,
                    MPI_T_PVAR_CLASS_HIGHWATERMARK, figure.datatype, figure.gauge, of_comm});
  }

  void add_netmod(const std::string& netmod) {
    all_.push_back(
        {fmt::format("netmod_{}_period", netmod),
         fmt::format("Passes of the progress loop between polls of {}; 0 unless it is loaded.",
                     netmod),
         MPI_T_PVAR_CLASS_LEVEL, MPI_UNSIGNED_LONG_LONG, nullptr, false, netmod});
    all_.push_back({fmt::format("netmod_{}_polls", netmod),
                    fmt::format("The number of times that {} has been polled.", netmod),
                    MPI_T_PVAR_CLASS_COUNTER, MPI_UNSIGNED_LONG_LONG, nullptr, false, netmod});
  }

  std::vector<Variable> all_;
};

struct Reading {
  [[nodiscard]] const Variable& variable() const { return lasting<Variables>()[index]; }

  int index;
  Ref<ch3::MatchQueues> queues;  // keeps `gauge` alive, if that is a communicator's
  Gauge* gauge = nullptr;
  // A high-water mark's value before the gauge's recent peak; what a counter adds to the count.
  std::uint64_t base = 0;
};

using PvarSession = HandleTable<MPI_T_pvar_handle, Reading>;
using Sessions = HandleTable<MPI_T_pvar_session, PvarSession, MPI_T_ERR_INVALID_SESSION>;

PvarSession& session_of(MPI_T_pvar_session session) { return lasting<Sessions>().of(session); }

std::uint64_t value_of(const Reading& reading) {
  const Variable& variable = reading.variable();
  if (reading.gauge != nullptr) {
    return variable.read_only() ? reading.gauge->now
                                : std::max<std::uint64_t>(reading.base, reading.gauge->recent_peak);
  }
  const auto status = ch3::netmod_status(variable.netmod).value_or(ch3::NetmodStatus{});
  return variable.read_only() ? status.period : reading.base + status.polls;
}

void set_value(Reading& reading, std::uint64_t value) {
  if (reading.variable().read_only()) refuse(MPI_T_ERR_PVAR_NO_WRITE);
  if (reading.gauge == nullptr) {
    reading.base += value - value_of(reading);
    return;
  }
  // The gauge has one recent peak for all handles, so the others first take what it has shown.
  for (auto& [key, session] : lasting<Sessions>()) {
    for (auto& [handle, other] : session) {
      if (other.gauge == reading.gauge) other.base = value_of(other);
    }
  }
  reading.gauge->recent_peak = reading.gauge->now;
  reading.base = value;
}

// For a continuous variable there is nothing to do.
void start_or_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  PvarSession& readings = session_of(session);
  if (handle == MPI_T_PVAR_ALL_HANDLES) return;
  readings.of(handle);
  refuse(MPI_T_ERR_PVAR_NO_STARTSTOP);
}

}  // namespace

std::vector<std::string_view> tools::categories_of_performance_variables() {
  std::vector<std::string_view> categories;
  for (const Variable& variable : lasting<Variables>().current()) {
    categories.emplace_back(variable.gauge != nullptr ? "queues" : "polling");
  }
  return categories;
}

void tools::free_performance_sessions() noexcept { lasting<Sessions>().clear(); }

void t_pvar_get_num(int* num_pvar) {
  *num_pvar = static_cast<int>(lasting<Variables>().current().size());
}

void t_pvar_get_index(const char* name, int var_class, int* pvar_index) {
  *pvar_index = index_where(lasting<Variables>().current(), [&](const Variable& variable) {
    return variable.name == name && variable.var_class == var_class;
  });
}

void t_pvar_get_info(int pvar_index, char* name, int* name_len, int* verbosity, int* var_class,
                     MPI_Datatype* datatype, MPI_T_enum* enumtype, char* desc, int* desc_len,
                     int* bind, int* readonly, int* continuous, int* atomic) {
  const Variable& variable = at(lasting<Variables>().current(), pvar_index);
  give_string(variable.name, name, name_len);
  give(verbosity, MPI_T_VERBOSITY_USER_DETAIL);
  give(var_class, variable.var_class);
  give(datatype, variable.datatype);
  give(enumtype, MPI_T_ENUM_NULL);
  give_string(variable.meaning, desc, desc_len);
  give(bind, variable.of_comm ? MPI_T_BIND_MPI_COMM : MPI_T_BIND_NO_OBJECT);
  give(readonly, variable.read_only() ? 1 : 0);
  give(continuous, 1);
  give(atomic, variable.read_only() ? 0 : 1);
}

void t_pvar_session_create(MPI_T_pvar_session* session) { *session = lasting<Sessions>().add({}); }

void t_pvar_session_free(MPI_T_pvar_session* session) { lasting<Sessions>().free(*session); }

void t_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void* obj_handle,
                         MPI_T_pvar_handle* handle, int* count) {
  PvarSession& readings = session_of(session);
  const Variable& variable = at(lasting<Variables>().current(), pvar_index);
  Reading reading{pvar_index, variable.of_comm ? queues_behind(obj_handle) : nullptr};
  if (variable.gauge != nullptr) {
    Gauges& gauges = reading.queues ? reading.queues->gauges : ch3::process_gauges();
    reading.gauge = &(gauges.*variable.gauge);
    reading.base = reading.gauge->peak;
  }
  *handle = readings.add(std::move(reading));
  *count = 1;
}

void t_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle* handle) {
  session_of(session).free(*handle);
}

void t_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  start_or_stop(session, handle);
}

void t_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  start_or_stop(session, handle);
}

void t_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf) {
  const Reading& reading = session_of(session).of(handle);
  const std::uint64_t value = value_of(reading);
  if (reading.variable().datatype == MPI_UNSIGNED) {
    *static_cast<unsigned*>(buf) = std::min<std::uint64_t>(value, UINT_MAX);
  } else {
    *static_cast<unsigned long long*>(buf) = value;
  }
}

void t_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void* buf) {
  Reading& reading = session_of(session).of(handle);
  set_value(reading, reading.variable().datatype == MPI_UNSIGNED
                         ? *static_cast<const unsigned*>(buf)
                         : *static_cast<const unsigned long long*>(buf));
}

void t_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  PvarSession& readings = session_of(session);
  if (handle != MPI_T_PVAR_ALL_HANDLES) return set_value(readings.of(handle), 0);
  for (auto& [key, reading] : readings) {
    if (!reading.variable().read_only()) set_value(reading, 0);
  }
}

void t_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf) {
  t_pvar_read(session, handle, buf);
  t_pvar_reset(session, handle);
}

}  // namespace tern::mpi
