// A port's name, as a user passes it to MPI_Comm_connect.
// Sources: mpi/dynamic/port_name.cpp netmod/tcp/address.cpp netmod/interfaces.cpp netmod/proof.cpp
// Sources: pmi/message.cpp util/controls.cpp util/error.cpp util/parse.cpp

#include "mpi/dynamic/port_name.hpp"

#include <tern/mpi_defs.h>

#include <cstdlib>

#include "util/parse.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto name = tern::mpi::PortName::parse(text);
  if (!name) return 0;
  if (name->text() != tern::lower_case(tern::trimmed(text))) std::abort();
  if (name->text().size() >= MPI_MAX_PORT_NAME) std::abort();
  for (const auto& route : name->address.routes_from({})) {
    if (route.text().empty()) std::abort();
  }
  return 0;
}
