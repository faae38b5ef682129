#include "mpi/dynamic/introduce.hpp"

#include <cstdint>

#include "mpi/arguments/checks.hpp"
#include "mpi/communicator/intercomm.hpp"
#include "util/bytes.hpp"
#include "util/secret.hpp"

namespace tern::mpi {

Ref<Comm> introduce(Comm& comm, int root, const Trade& trade, int* remote_root) {
  check_intracommunicator(comm, "comm");
  IntercommBuilder builder(comm, root);
  const std::string outcome = from_leader(comm, root, [&] {
    // The lower ticket's group is the low one, since the two sides of a join are alike.
    ByteWriter ticket;
    ticket.put(make_random<std::uint64_t>());
    ByteWriter own = ticket;
    own.put(root);
    own.put_text(builder.description());
    return ticket.bytes() + trade(own.bytes());
  });
  ByteReader reader(outcome);
  const auto own_ticket = reader.get<std::uint64_t>();
  const auto their_ticket = reader.get<std::uint64_t>();
  const int their_root = reader.get<int>();
  Ref<Comm> inter = builder.finish(reader.get_text(), own_ticket < their_ticket);
  if (comm.rank() == root) {
    check_rank(their_root, *inter, "the other group's root");
    ch3::watch(inter->destinations().at(their_root));
  }
  if (remote_root != nullptr) *remote_root = their_root;
  return inter;
}

}  // namespace tern::mpi
