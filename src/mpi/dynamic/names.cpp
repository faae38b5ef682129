// Published names. The host's board serves the user's other jobs, and the launcher the job's other
// hosts.
#include "api/dynamic.hpp"
#include "mpi/dynamic/name_board.hpp"
#include "mpi/dynamic/shutdown.hpp"
#include "pmi/client.hpp"

namespace tern::mpi {
namespace {

// Never destroyed: users call MPI from exit handlers and static destructors.
NameBoard& board() {
  static auto* const instance = new NameBoard;
  return *instance;
}

void withdraw(const std::string& service) {
  board().withdraw(service);
  pmi::client().unpublish_name(service);
}

}  // namespace

void publish_name(std::string_view service_name, const Info* /*info*/, std::string_view port_name) {
  if (port_name.size() >= MPI_MAX_PORT_NAME) {
    fail(MPI_ERR_PORT, "port_name has {} characters, but a port has fewer than {}",
         port_name.size(), MPI_MAX_PORT_NAME);
  }
  const std::string service(service_name);
  if (board().post(service, std::string(port_name))) {
    if (pmi::client().publish_name(service, port_name)) return;
    board().withdraw(service);
  }
  fail(MPI_ERR_SERVICE,
       "the service '{}' is published already; unpublish it or choose another name", service);
}

void unpublish_name(std::string_view service_name, const Info* /*info*/,
                    std::string_view port_name) {
  const std::string service(service_name);
  const auto found = board().own().find(service);
  if (found == board().own().end() || found->second != port_name) {
    fail(MPI_ERR_SERVICE, "this process has not published the service '{}' with that port",
         service);
  }
  withdraw(service);
}

void lookup_name(std::string_view service_name, const Info* /*info*/, std::string& port_name) {
  std::optional<std::string> port = board().find(std::string(service_name));
  if (!port) port = pmi::client().lookup_name(service_name);
  if (!port) {
    fail(MPI_ERR_NAME,
         "the service '{}' is not published, by this job or on this host by this user",
         service_name);
  }
  port_name = *port;
}

void unpublish_all_names() {
  while (!board().own().empty()) withdraw(std::string(board().own().begin()->first));
}

}  // namespace tern::mpi
