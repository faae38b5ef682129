// What travels on a connection, in the host's byte order.
//
//   dialer    Hello ---->               Answer ---->              frames...
//   listener             <---- Challenge            <---- Verdict  frames...
//
// Neither side sends the secret, and the dialer sends no frame before the verdict, so a handshake
// may be dropped at any point and nothing is lost.
#pragma once

#include <cstdint>

#include "netmod/interfaces.hpp"
#include "netmod/proof.hpp"

namespace tern::netmod::tcp {

constexpr std::uint32_t kMagic = 0x6e726554;  // "Tern"
constexpr std::uint32_t kVersion = 2;

// What each side says of itself.
struct Introduction {
  ProcessName name;
  std::uint64_t nonce;
  std::int64_t peer_timeout;
  HostLabel host;
};

struct Hello {
  std::uint32_t magic;
  std::uint32_t version;
  ProcessName to;
  Introduction from;
  // A recording has this too, so it earns only a place among the callers that may take their time.
  std::uint64_t proof;
};

enum class Greeting : std::uint32_t { welcome, other_version, other_process };

struct Challenge {
  std::uint32_t magic;
  Greeting greeting;
  Introduction from;
  std::uint64_t proof;
};

struct Answer {
  std::uint64_t proof;
};

enum class Verdict : std::uint32_t {
  accepted = 1,
  later,  // another connection between the two is being made, or has not yet closed
  refused,
};

// Each step's proof covers all that was said before it, and serves for no other step.
enum class Step : std::uint64_t { hello, challenge, answer };

inline std::uint64_t proof_of(Step step, const Secret& secret, const Hello& hello,
                              const Introduction& listener = {}) noexcept {
  struct Transcript {
    Step step;
    ProcessName to;
    Introduction dialer, listener;
  };
  return prove(secret, Transcript{step, hello.to, hello.from, listener});
}

static_assert(sizeof(Hello) == 128 && sizeof(Challenge) == 112);

}  // namespace tern::netmod::tcp
