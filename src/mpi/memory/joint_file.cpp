#include "mpi/memory/joint_file.hpp"

#include <array>

#include "mpid/nemesis/shared_memory.hpp"
#include "pmi/connection.hpp"
#include "pmi/host_memory.hpp"
#include "util/error.hpp"
#include "util/secret.hpp"

namespace tern::mpi {
namespace {

std::string socket_name(std::uint64_t address) { return fmt::format("tern-window-{:x}", address); }

}  // namespace

std::uint64_t JointFile::listen() {
  const auto address = make_random<std::uint64_t>();
  listener_ = listen_at(socket_name(address));
  return address;
}

void JointFile::make(std::uint64_t size) {
  file_ = pmi::make_host_memory();
  nemesis::grow(file_.get(), size);
}

void JointFile::send_to(std::uint64_t address) const {
  const pmi::Connection taker(connect_own_user(socket_name(address)));
  if (!taker.try_send(pmi::Message("memory"), std::array{file_.get()})) {
    fail_system("pass shared memory to another job");
  }
}

void JointFile::receive() {
  Descriptor socket;
  while (!socket) socket = accept_own_user(listener_.get());
  pmi::Connection giver(std::move(socket));
  giver.receive();
  file_ = std::move(giver.take_descriptors(1)[0]);
}

}  // namespace tern::mpi
