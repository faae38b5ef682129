#include "netmod/tcp/probe.hpp"

#include <linux/filter.h>
#include <linux/tcp.h>
#include <netinet/in.h>

#include <cerrno>
#include <span>

#include "netmod/tcp/sockets.hpp"

namespace tern::netmod::tcp {
namespace {

// A probe's mark is its maximum segment size, which is too small for a path to lower or a real
// caller to have. Linux makes that the first option of a SYN.
constexpr std::uint32_t kProbeSegmentSize = 101;
constexpr std::uint32_t kProbeOption = 0x02'04'0000 | kProbeSegmentSize;  // kind, length, value
constexpr auto kIpHeader = static_cast<std::uint32_t>(SKF_NET_OFF);
constexpr std::uint32_t kIpv6Bit = 0x20;  // of the version
constexpr std::uint32_t kIpv6HeaderBytes = 40;
constexpr std::uint32_t kTcpFlagsAt = 13;
constexpr std::uint32_t kTcpOptionsAt = 20;
constexpr std::uint32_t kSynOrReset = 0x06;

// Gives a socket's place among those of the port: the listener is first.
constexpr sock_filter kChooseSocket[] = {
    BPF_STMT(BPF_LD | BPF_B | BPF_ABS, kIpHeader),
    BPF_STMT(BPF_LDX | BPF_IMM, kIpv6HeaderBytes),
    BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, kIpv6Bit, 1, 0),
    BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, kIpHeader),  // an IPv4 header's length
    BPF_STMT(BPF_LD | BPF_W | BPF_IND, kIpHeader + kTcpOptionsAt),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kProbeOption, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, 1),
    BPF_STMT(BPF_RET | BPF_K, 0)};

// The last step of a handshake is dropped.
constexpr sock_filter kCompleteNothing[] = {BPF_STMT(BPF_LD | BPF_B | BPF_ABS, kTcpFlagsAt),
                                            BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, kSynOrReset, 0, 1),
                                            BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
                                            BPF_STMT(BPF_RET | BPF_K, 0)};

bool attach(int socket, int option, std::span<const sock_filter> code) noexcept {
  sock_fprog program{};
  program.len = static_cast<unsigned short>(code.size());
  program.filter = const_cast<sock_filter*>(code.data());
  return setsockopt(socket, SOL_SOCKET, option, &program, sizeof program) == 0;
}

// The listener shares its port only now that it has it, or two ranks could take the same one.
Descriptor responder_for(int listener) noexcept {
  const Route route = bound_route(listener);
  Descriptor responder = make_tcp_socket(route);
  set_option(listener, SOL_SOCKET, SO_REUSEPORT, 1);
  set_option(responder.get(), SOL_SOCKET, SO_REUSEPORT, 1);
  const bool ready = attach(responder.get(), SO_ATTACH_FILTER, kCompleteNothing) &&
                     start_listening(responder.get(), route) &&
                     attach(responder.get(), SO_ATTACH_REUSEPORT_CBPF, kChooseSocket);
  return ready ? std::move(responder) : Descriptor();
}

}  // namespace

void add_responders(std::vector<Descriptor>& listeners) {
  const std::size_t count = listeners.size();
  for (std::size_t i = 0; i < count; ++i) {
    if (Descriptor responder = responder_for(listeners[i].get())) {
      listeners.push_back(std::move(responder));
    }
  }
}

// On loopback the kernel is this one, and its refusal of port 0 is answer enough. That spares a job
// on one host the making of responders.
Probe::Probe(const Route& route) noexcept
    : socket_(make_tcp_socket(route)), sent_(true), to_loopback_(route.ip.is_loopback()) {
  set_option(socket_.get(), IPPROTO_TCP, TCP_MAXSEG, kProbeSegmentSize);
  const linger reset_at_close{1, 0};
  setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset_at_close, sizeof reset_at_close);
  refused_ = !start_connecting(socket_.get(), to_loopback_ ? Route{route.ip, 0} : route) &&
             errno == ECONNREFUSED;
}

bool Probe::answered() const noexcept {
  if (!socket_) return false;
  int error = 0;
  socklen_t length = sizeof error;
  getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &length);
  if (to_loopback_) return refused_ || error == ECONNREFUSED;
  return error == ECONNRESET || peer_route(socket_.get()).port != 0;
}

}  // namespace tern::netmod::tcp
