// What a client's root and a port's owner say to each other:
//
//   client  hello        a nonce, and a proof that marks it out from strangers
//   server  challenge    a nonce, and a proof over both
//   client  answer       a proof over both
//   server  kYourTurn    only to the one client that it is accepting
//   client  its group    from here on it does not give up
//   server  its group
//
// Until its last message the server may hang up, and the client then calls again.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "mpid/nemesis/unix_name.hpp"
#include "netmod/proof.hpp"
#include "util/bytes.hpp"
#include "util/secret.hpp"

namespace tern::mpi::handshake {

// A release that changes what is said, here or in packets, must change these numbers.
enum class Step : std::uint64_t { socket_name = 0x7465726e'02000000, hello, challenge, answer };

constexpr std::string_view kYourTurn = ">";

struct Nonces {
  std::uint64_t client = 0;
  std::uint64_t server = 0;  // 0 in a hello
};

// A hello, a challenge and an answer each have the nonces and then the proof.
constexpr std::size_t kMessageLength = sizeof(Nonces) + sizeof(std::uint64_t);

inline std::uint64_t proof(Step step, const Secret& secret, Nonces nonces) {
  return netmod::prove(secret,
                       std::array{static_cast<std::uint64_t>(step), nonces.client, nonces.server});
}

inline std::string message(Step step, const Secret& secret, Nonces nonces) {
  ByteWriter writer;
  writer.put(nonces);
  writer.put(proof(step, secret, nonces));
  return writer.bytes();
}

// Whether a whole message is that step's, with those nonces.
inline bool proves(std::string_view heard, Step step, const Secret& secret, Nonces nonces) {
  return ByteReader(heard.substr(sizeof nonces)).get<std::uint64_t>() ==
         proof(step, secret, nonces);
}

// It comes from the secret without giving it away, so a mistyped secret is refused at once.
inline nemesis::UnixName socket_name(const Secret& secret) {
  return {"port", proof(Step::socket_name, secret, {}), 0};
}

}  // namespace tern::mpi::handshake
