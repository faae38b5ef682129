// Control variables: one for each setting, under the name of its environment variable.

#include <array>
#include <cmath>
#include <cstring>

#include "api/tools.hpp"
#include "mpi/tools/catalogue.hpp"
#include "mpi/tools/support.hpp"
#include "mpid/ch3/device.hpp"

namespace tern::mpi {
namespace {

using namespace tools;
using Type = SettingDescription::Type;

// The room in a text variable, unless the environment has given it more.
constexpr std::size_t kTextRoom = 1024;

// A change to these takes effect at once. The device reads the others only as it starts.
constexpr std::array<std::string_view, 8> kLive{
    "TERN_IDLE_PERIOD", "TERN_ACTIVE_PERIOD", "TERN_TEST_POLL_INTERVAL", "TERN_BUSY_POLL_INTERVAL",
    "TERN_SPIN_TIME",   "TERN_SLEEP_TIMEOUT", "TERN_CONNECT_TIMEOUT",    "TERN_EVENT_BUFFER"};

struct Control {
  int index;
  std::size_t count;
};
using Handles = HandleTable<MPI_T_cvar_handle, Control>;

int scope_of(const SettingDescription& setting) {
  if (setting.section == "launcher") return MPI_T_SCOPE_READONLY;
  return std::ranges::count(kLive, setting.variable) != 0 ? MPI_T_SCOPE_LOCAL : MPI_T_SCOPE_ALL_EQ;
}

MPI_Datatype datatype_of(Type type) {
  if (type == Type::number) return MPI_COUNT;
  return type == Type::duration ? MPI_DOUBLE : MPI_CHAR;
}

std::string description_of(const SettingDescription& setting) {
  if (setting.type == Type::duration) {
    return fmt::format("{} In seconds; infinity means never.", setting.meaning);
  }
  if (setting.accepts.empty()) return std::string(setting.meaning);
  const std::string_view accepts = setting.accepts;
  return fmt::format("{} It accepts {}.", setting.meaning,
                     accepts.substr(0, std::min(accepts.find(" ("), accepts.find(", as"))));
}

// As it would be written in the environment.
std::string text_of(Type type, const void* value, std::size_t count) {
  if (type == Type::number) return std::to_string(*static_cast<const MPI_Count*>(value));
  if (type == Type::duration) {
    const double seconds = *static_cast<const double*>(value);
    return seconds == INFINITY ? "never" : fmt::format("{:.9f}s", seconds);
  }
  const auto* const text = static_cast<const char*>(value);
  if (strnlen(text, count) == count) refuse(MPI_T_ERR_INVALID);
  return text;
}

}  // namespace

const std::vector<SettingDescription>& tools::control_variables() {
  static const auto* const all = new std::vector(describe_settings());
  return *all;
}

void tools::free_control_handles() noexcept { lasting<Handles>().clear(); }

void t_cvar_get_num(int* num_cvar) { *num_cvar = static_cast<int>(control_variables().size()); }

void t_cvar_get_index(const char* name, int* cvar_index) {
  *cvar_index = index_where(control_variables(), [&](auto& each) { return each.variable == name; });
}

void t_cvar_get_info(int cvar_index, char* name, int* name_len, int* verbosity,
                     MPI_Datatype* datatype, MPI_T_enum* enumtype, char* desc, int* desc_len,
                     int* bind, int* scope) {
  const SettingDescription& setting = at(control_variables(), cvar_index);
  const bool for_tuners = setting.section == "polling" || setting.section == "shared_memory";
  give_string(setting.variable, name, name_len);
  give(verbosity, for_tuners ? MPI_T_VERBOSITY_TUNER_BASIC : MPI_T_VERBOSITY_USER_BASIC);
  give(datatype, datatype_of(setting.type));
  give(enumtype, MPI_T_ENUM_NULL);
  give_string(description_of(setting), desc, desc_len);
  give(bind, MPI_T_BIND_NO_OBJECT);
  give(scope, scope_of(setting));
}

void t_cvar_handle_alloc(int cvar_index, void* /*obj_handle*/, MPI_T_cvar_handle* handle,
                         int* count) {
  const bool is_text = at(control_variables(), cvar_index).type == Type::text;
  const std::size_t room =
      is_text ? std::max(kTextRoom, setting_value(cvar_index).text.size() + 1) : 1;
  *handle = lasting<Handles>().add({cvar_index, room});
  *count = static_cast<int>(room);
}

void t_cvar_handle_free(MPI_T_cvar_handle* handle) { lasting<Handles>().free(*handle); }

void t_cvar_read(MPI_T_cvar_handle handle, void* buf) {
  const Control control = lasting<Handles>().of(handle);
  const SettingValue value = setting_value(control.index);
  switch (control_variables()[control.index].type) {
    case Type::number:
      *static_cast<MPI_Count*>(buf) = value.number;
      break;
    case Type::duration:
      *static_cast<double*>(buf) =
          value.number == kNever ? INFINITY : static_cast<double>(value.number) / kSecond;
      break;
    case Type::text:
      copy_string(value.text, static_cast<char*>(buf), static_cast<int>(control.count));
      break;
  }
}

void t_cvar_write(MPI_T_cvar_handle handle, const void* buf) {
  const Control control = lasting<Handles>().of(handle);
  const SettingDescription& setting = control_variables()[control.index];
  const int scope = scope_of(setting);
  if (scope == MPI_T_SCOPE_READONLY || (scope != MPI_T_SCOPE_LOCAL && ch3::device_started())) {
    refuse(MPI_T_ERR_CVAR_SET_NEVER);
  }
  if (!change_setting(control.index, text_of(setting.type, buf, control.count))) {
    refuse(MPI_T_ERR_INVALID);
  }
  ch3::retune();
}

}  // namespace tern::mpi
