// Spawning: the root opens a port, the launcher starts a job that is told of it, and the two
// groups accept and connect as any others would. The children's root then tells the parents' that
// all have come through MPI_Init, so the launcher is asked only if that word does not come.
#include <algorithm>
#include <climits>

#include "api/dynamic.hpp"
#include "coll/coll.hpp"
#include "coll/core/tags.hpp"
#include "comm/info.hpp"
#include "mpi/arguments/abi_traits.hpp"
#include "mpi/communicator/intercomm.hpp"
#include "mpi/communicator/world.hpp"
#include "mpi/dynamic/dial.hpp"
#include "mpi/dynamic/introduce.hpp"
#include "mpi/dynamic/parent.hpp"
#include "mpi/dynamic/port.hpp"
#include "mpi/dynamic/shutdown.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/transfer.hpp"
#include "pmi/client.hpp"

namespace tern::mpi {
namespace {

using Commands = std::vector<pmi::SpawnCommand>;

constexpr int kStartedTag = coll::dynamic_tag(2);

// Only a handle, so that the parent's connections close once the user has freed it.
MPI_Comm parent_handle = MPI_COMM_NULL;

// The arguments of MPI_Comm_spawn_multiple that count only at the root, so far unchecked.
struct RootArguments {
  int count;
  const char* const* commands;
  char** const* argvs;
  const int* maxprocs;
  const MPI_Info* infos;
};

pmi::SpawnCommand checked_command(const RootArguments& arguments, int index) {
  check_pointer(arguments.commands[index], "command");
  check_not_negative(arguments.maxprocs[index], "maxprocs", MPI_ERR_ARG);
  pmi::SpawnCommand command{arguments.commands[index], {}, arguments.maxprocs[index], {}};
  char** words = arguments.argvs != nullptr ? arguments.argvs[index] : nullptr;
  for (; words != nullptr && *words != nullptr; ++words) command.arguments.emplace_back(*words);
  const Info* info = optional_object<Info>(arguments.infos[index], "info");
  for (const char* key : {"wdir", "path", "host", "hostfile"}) {
    if (const auto value = hint(info, key)) command.info.emplace_back(key, *value);
  }
  return command;
}

Commands checked_commands(const RootArguments& arguments, int& processes) {
  if (arguments.count < 1) fail(MPI_ERR_ARG, "count is {}; it must be positive", arguments.count);
  check_pointer(arguments.commands, "array_of_commands");
  check_pointer(arguments.maxprocs, "array_of_maxprocs");
  check_pointer(arguments.infos, "array_of_info");
  Commands commands;
  Count total = 0;
  for (int index = 0; index < arguments.count; ++index) {
    total += commands.emplace_back(checked_command(arguments, index)).count;
  }
  if (total < 1 || total > INT_MAX) {
    fail(MPI_ERR_ARG, "maxprocs asks for {} processes; ask for 1 to {}", total, INT_MAX);
  }
  processes = static_cast<int>(total);
  return commands;
}

// The root's part. All its failures are MPI_ERR_SPAWN.
class Launch {
 public:
  std::string start_and_accept(const Commands& commands, std::string_view own) try {
    Port port(Port::Callers::one);
    port_name_ = port.name().text();
    {
      const ch3::Unlocked unlocked;
      pmi::client().spawn(commands, port_name_);
    }
    return port.accept(own, kNever, [this] { ask_launcher(false); }).value_or("");
  } catch (const Error& error) {
    throw Error(MPI_ERR_SPAWN, error.what());
  }

  void await_start(Comm& children) const try {
    const ch3::Status word = ch3::receive(children, Buffer::of_bytes(nullptr, 0), 0, kStartedTag);
    if (word.error != MPI_SUCCESS) ask_launcher(true);
  } catch (const Error& error) {
    throw Error(MPI_ERR_SPAWN, error.what());
  }

 private:
  void ask_launcher(bool wait) const {
    const ch3::Unlocked unlocked;
    pmi::client().check_spawn(port_name_, wait);
  }

  std::string port_name_;
};

std::string trade_with_parent(std::string_view own) {
  const std::optional<PortName> port = PortName::parse(pmi::client().job().parent_port);
  if (!port) fail(MPI_ERR_PORT, "this job was spawned by a program that uses another MPI");
  return dial(*port, own, kNever).value_or("");
}

Ref<Comm> spawn(const RootArguments& arguments, int root, Comm& comm, int* errcodes) {
  check_intracommunicator(comm, "comm");
  int processes = 0;
  try {
    Launch launch;
    Ref<Comm> children = introduce(comm, root, [&](std::string_view own) {
      return launch.start_and_accept(checked_commands(arguments, processes), own);
    });
    from_leader(comm, root, [&] {
      launch.await_start(*children);
      return std::string();
    });
    if (errcodes != MPI_ERRCODES_IGNORE) std::fill_n(errcodes, children->peer_count(), MPI_SUCCESS);
    return children;
  } catch (const Error& error) {
    if (error.code() != MPI_ERR_SPAWN) throw;
    coll::broadcast(comm, Buffer::of_bytes(&processes, sizeof processes), root);
    if (errcodes != MPI_ERRCODES_IGNORE) {
      const int code = record_error(MPI_ERR_SPAWN, error.what());
      std::fill_n(errcodes, processes, abi_traits.code_for_user(code));
    }
    throw;
  }
}

}  // namespace

void comm_spawn(const char* command, char** argv, int maxprocs, MPI_Info info, int root, Comm& comm,
                Ref<Comm>& intercomm, int* errcodes) {
  intercomm = spawn({1, &command, &argv, &maxprocs, &info}, root, comm, errcodes);
}

void comm_spawn_multiple(int count, char** commands, char*** argvs, const int* maxprocs,
                         const MPI_Info* infos, int root, Comm& comm, Ref<Comm>& intercomm,
                         int* errcodes) {
  intercomm = spawn({count, commands, argvs, maxprocs, infos}, root, comm, errcodes);
}

void connect_to_parent() {
  if (pmi::client().job().parent_port.empty()) return;
  int root = 0;
  const Ref<Comm> parent = introduce(world(), 0, trade_with_parent, &root);
  parent->name = "MPI_COMM_PARENT";
  parent->is_parent = true;
  parent_handle = give_handle(parent.get());
  coll::barrier(world());
  if (world().rank() == 0) ch3::send(*parent, Buffer::of_bytes(nullptr, 0), root, kStartedTag);
  pmi::client().note_parent_met();
}

void comm_get_parent(MPI_Comm* parent) {
  check_pointer(parent, "parent");
  const Comm* held = Comm::find(parent_handle);
  const bool still_held = held != nullptr && held->is_parent && held->user_references > 0;
  *parent = still_held ? parent_handle : MPI_COMM_NULL;
}

void close_dynamic() {
  close_all_ports();
  unpublish_all_names();
  MPI_Comm parent = MPI_COMM_NULL;
  comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) take_handle(*Comm::find(parent));
}

}  // namespace tern::mpi
