// MPI_Comm_accept's and MPI_Comm_connect's handshake, against a party that the input directs. It
// knows the secret, but only a message that it leaves intact may count as proof.
// Sources: mpi/dynamic/dial.cpp mpi/dynamic/port.cpp mpi/dynamic/stream.cpp netmod/tcp/address.cpp
// Sources: netmod/tcp/sockets.cpp netmod/interfaces.cpp netmod/proof.cpp netmod/tcp/probe.cpp
// Sources: util/controls.cpp util/error.cpp util/parse.cpp util/secret.cpp

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <deque>

#include "mpi/dynamic/dial.hpp"
#include "mpi/dynamic/handshake.hpp"
#include "mpi/dynamic/port.hpp"
#include "mpi/dynamic/stream.hpp"
#include "mpid/ch3/progress.hpp"
#include "netmod/loader.hpp"
#include "netmod/tcp/sockets.hpp"
#include "util/settings.hpp"

namespace {

using namespace tern;
using namespace tern::mpi;
using handshake::Step;

struct EndOfInput {};

Descriptor unix_socket() { return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0)); }

struct Party {
  void act() {
    if (input.remaining_bytes() == 0) throw EndOfInput{};
    const int choice = input.ConsumeIntegralInRange(0, 5);
    if (choice == 0 || sockets.empty()) return meet();
    if (choice == 1) return sockets.pop_back();
    if (choice == 2) return say(input.ConsumeRandomLengthString(40));
    if (choice == 3) {
      ByteWriter frame;
      frame.put_text(input.ConsumeRandomLengthString(40));
      return say((listener ? std::string(handshake::kYourTurn) : "") + frame.bytes());
    }
    std::string heard;
    receive_available(sockets.back().get(), heard, handshake::kMessageLength);
    const bool replying = heard.size() == handshake::kMessageLength;
    const auto nonces = replying ? ByteReader(heard).get<handshake::Nonces>() : handshake::Nonces{};
    const Step step = listener ? Step::challenge : replying ? Step::answer : Step::hello;
    std::string message = handshake::message(step, secret, nonces);
    if (choice == 4) {
      message[message.size() - input.ConsumeIntegralInRange(1, 8)] ^= 1;
    } else {
      proved |= replying;
    }
    say(message);
  }

  void meet() {
    if (sockets.size() == 40) sockets.pop_front();  // more than a port's lobby holds
    sockets.push_back(listener ? netmod::tcp::accept_from(listener.get()) : unix_socket());
    const nemesis::UnixName name = handshake::socket_name(secret);
    if (!listener && connect(sockets.back().get(), name.address(), name.length()) != 0)
      std::abort();
  }

  void say(std::string_view bytes) const {
    send(sockets.back().get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  FuzzedDataProvider input;
  Secret secret{};
  Descriptor listener{};  // if it plays the server
  std::deque<Descriptor> sockets{};
  bool proved = false;
};

Party* party = nullptr;

std::optional<std::string> serve() {
  Port port;
  party->secret = port.name().secret;
  return port.accept("server", kNever);
}

std::optional<std::string> call() {
  PortName port{party->secret = make_random<Secret>(), {}};
  port.address.network = netmod::network_identity();
  const nemesis::UnixName name = handshake::socket_name(port.secret);
  party->listener = unix_socket();
  if (bind(party->listener.get(), name.address(), name.length()) != 0) std::abort();
  listen(party->listener.get(), SOMAXCONN);
  return dial(port, "client", kNever);
}

}  // namespace

// The other party moves whenever Tern would wait.
bool tern::ch3::wait_for_descriptor(int /*descriptor*/, short /*events*/,
                                    Nanoseconds /*deadline*/) {
  party->act();
  return true;
}
bool tern::ch3::progress() noexcept { return false; }
tern::netmod::Options tern::netmod::read_options(bool /*several_hosts*/) { std::abort(); }

const tern::Settings& tern::settings() {
  static const Settings fixed = [] {
    Settings made;
    made.netmod = "none";  // so that a port is only a Unix socket
    made.peer_timeout = kNever;
    return made;
  }();
  return fixed;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Party other{{data, size}};
  party = &other;
  try {
    if ((other.input.ConsumeBool() ? serve() : call()) && !other.proved) std::abort();
  } catch (const EndOfInput&) {
    // Tern would have gone on waiting.
  } catch (const Error& error) {
    if (!other.listener) std::abort();  // nothing that a caller says may fail an accept
  }
  party = nullptr;
  return 0;
}
