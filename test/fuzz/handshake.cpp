// Both ends of the TCP handshake, and the address blob, against a party without the secret.
// Sources: netmod/tcp/address.cpp netmod/tcp/dialer.cpp netmod/tcp/listener.cpp
// Sources: netmod/tcp/poller.cpp netmod/tcp/sockets.cpp netmod/interfaces.cpp netmod/proof.cpp
// Sources: netmod/tcp/probe.cpp util/controls.cpp util/error.cpp util/parse.cpp util/secret.cpp

#include <cstdlib>

#include "netmod/tcp/listener.hpp"

namespace {

using namespace tern;
using namespace tern::netmod;
using namespace tern::netmod::tcp;

constexpr Secret kSecret{0x5e, 0xc2, 0xe7};
constexpr Introduction kSelf{{0, 0}, 0, kNever, {}};

struct Rig final : Listener::Owner, Watcher {
  void admit(Proven& /*caller*/) noexcept override { std::abort(); }
  void ready(int descriptor, bool /*readable*/) noexcept override { dialer->ready(descriptor); }

  Poller poller;
  Listener listener{poller, *this, kSelf, kSecret};
  Route to_listener{IpAddress::loopback(), listener.listen_on_loopback()};
  Descriptor impostor = listen_on({IpAddress::loopback(), 0});
  std::optional<Dialer> dialer;

  // In two parts, then a reset, which leaves no port waiting.
  void feed(Descriptor socket, std::string_view bytes) {
    for (const std::string_view part :
         {bytes.substr(0, bytes.size() / 2), bytes.substr(bytes.size() / 2)}) {
      send(socket.get(), part.data(), part.size(), MSG_NOSIGNAL);
      for (int i = 0; i < 3; ++i) poller.dispatch();
    }
    const linger reset{1, 0};
    setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    socket = {};
    poller.dispatch();
  }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static Rig rig;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (const std::optional<Address> address = Address::decode(bytes)) {
    if (address->encode() != bytes) std::abort();
    for (const Route& route : address->routes_from({})) {
      if (route.text().empty()) std::abort();
    }
  }

  // The fuzzer cannot forge a hello, so half of its inputs follow a recorded one.
  Hello recorded{kMagic, kVersion, kSelf.name, kSelf, 0};
  recorded.proof = proof_of(Step::hello, kSecret, recorded);
  std::string stream(reinterpret_cast<const char*>(&recorded), size % 2 == 0 ? 0 : sizeof recorded);
  rig.feed(start_dialing(rig.to_listener), stream.append(bytes));

  const std::vector<Route> routes{{IpAddress::loopback(), port_of(rig.impostor.get())}};
  rig.dialer.emplace(rig.poller, rig, kSelf, ProcessName{1, 1}, kSecret, routes);
  rig.feed(accept_from(rig.impostor.get()), bytes);
  if (rig.dialer->committed()) std::abort();
  rig.dialer.reset();
  return 0;
}
