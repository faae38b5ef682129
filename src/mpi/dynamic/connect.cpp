// Opening and closing ports, accept, connect and join.
#include <map>
#include <memory>

#include "api/dynamic.hpp"
#include "comm/info.hpp"
#include "mpi/communicator/world.hpp"
#include "mpi/dynamic/dial.hpp"
#include "mpi/dynamic/introduce.hpp"
#include "mpi/dynamic/port.hpp"
#include "mpi/dynamic/shutdown.hpp"
#include "mpi/dynamic/stream.hpp"
#include "util/parse.hpp"
#include "util/settings.hpp"

namespace tern::mpi {
namespace {

using OpenPorts = std::map<Secret, std::shared_ptr<Port>>;

// Never destroyed: users call MPI from exit handlers and static destructors.
OpenPorts& open_ports() {
  static auto* const ports = new OpenPorts;
  return *ports;
}

PortName parse_port(std::string_view text) {
  const std::optional<PortName> name = PortName::parse(text);
  if (name) return *name;
  // The text is not shown, since it may hold most of a secret.
  fail(MPI_ERR_PORT, "port_name is not a port; pass all that MPI_Open_port gave, from 'tern-' on");
}

PortName parse_port(const char* text) {
  check_pointer(text, "port_name");
  return parse_port(std::string_view(text));
}

std::shared_ptr<Port> own_port(const PortName& name) {
  const auto found = open_ports().find(name.secret);
  if (found == open_ports().end()) {
    fail(MPI_ERR_PORT, "the port has been closed, or was opened by another process");
  }
  return found->second;
}

Nanoseconds deadline_from(MPI_Info info, Nanoseconds usual_timeout) {
  const std::optional<std::string_view> text = hint(optional_object<Info>(info, "info"), "timeout");
  const std::optional<Nanoseconds> timeout = text ? parse_duration(*text, kSecond) : usual_timeout;
  if (!timeout) {
    fail(MPI_ERR_INFO_VALUE, "the info key timeout is '{}'; give seconds, or a time such as 500ms",
         text.value_or(""));
  }
  return deadline_after(*timeout);
}

std::string trade_over(int socket, std::string_view own) {
  constexpr std::string_view kGreeting = "tern-join-1";
  std::optional<std::string> theirs;
  if (send_bytes(socket, kGreeting) && send_frame(socket, own) &&
      receive_bytes(socket, kGreeting.size()) == kGreeting) {
    theirs = receive_frame(socket);
  }
  if (theirs) return *theirs;
  fail(MPI_ERR_OTHER,
       "the socket closed or carried other data; it must be connected and quiet, with Tern's "
       "MPI_Comm_join at its other end");
}

}  // namespace

void open_port(const Info* /*info*/, std::string& port_name) {
  const auto port = std::make_shared<Port>();
  open_ports()[port->name().secret] = port;
  port_name = port->name().text();
}

void close_port(std::string_view port_name) {
  const PortName name = parse_port(port_name);
  own_port(name)->close();
  open_ports().erase(name.secret);
}

void close_all_ports() {
  for (const auto& [secret, port] : open_ports()) port->close();
  open_ports().clear();
}

void comm_accept(const char* port_name, MPI_Info info, int root, Comm& comm, Ref<Comm>& newcomm) {
  newcomm = introduce(comm, root, [&](std::string_view own) {
    const std::shared_ptr<Port> port = own_port(parse_port(port_name));
    const std::optional<std::string> theirs = port->accept(own, deadline_from(info, kNever));
    if (!theirs) fail(MPI_ERR_PORT, "no client connected within the info key timeout");
    return *theirs;
  });
}

void comm_connect(const char* port_name, MPI_Info info, int root, Comm& comm, Ref<Comm>& newcomm) {
  newcomm = introduce(comm, root, [&](std::string_view own) {
    const std::optional<std::string> theirs =
        dial(parse_port(port_name), own, deadline_from(info, settings().connect_timeout));
    if (theirs) return *theirs;
    fail(MPI_ERR_PORT,
         "the server did not accept in time; the info key timeout, or else TERN_CONNECT_TIMEOUT, "
         "sets the limit");
  });
}

void comm_join(int fd, Ref<Comm>& intercomm) {
  int type = 0;
  socklen_t length = sizeof type;
  if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &length) != 0 || type != SOCK_STREAM) {
    fail(MPI_ERR_ARG, "fd is {}, which is not a stream socket", fd);
  }
  intercomm = introduce(self_comm(), 0, [&](std::string_view own) { return trade_over(fd, own); });
}

}  // namespace tern::mpi
