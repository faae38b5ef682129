#include "pm/coordinator/kernel_probe.hpp"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "pm/addresses.hpp"

namespace tern::pm {
namespace {

constexpr std::size_t kMostCalls = 8;

bool is_answer(int error) { return error == 0 || error == ECONNREFUSED; }

}  // namespace

KernelProbe::KernelProbe(Message location) : location_(std::move(location)) {}

void KernelProbe::ask() {
  answered_at_once_ = !own_kernel().empty() && location_.text("kernel") == own_kernel();
  // A loopback or a container bridge has the same address on every host.
  const std::vector<std::string> own = own_addresses();
  for (const std::string& address : location_.texts("address")) {
    if (answered_at_once_ || calls_.size() == kMostCalls) return;
    const bool link_local = address.find('%') != std::string::npos;
    if (link_local || std::ranges::count(own, address) != 0) continue;
    addrinfo wanted{};
    wanted.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
    wanted.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    if (getaddrinfo(address.c_str(), location_.text("port").c_str(), &wanted, &found) != 0)
      continue;
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
    Descriptor call(socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int error = connect(call.get(), found->ai_addr, found->ai_addrlen) == 0 ? 0 : errno;
    answered_at_once_ = is_answer(error);
    if (error == EINPROGRESS) calls_.push_back(std::move(call));
  }
}

void KernelProbe::watch(EventLoop& loop, const EventLoop::Handler& answered) {
  if (!std::exchange(asking_, true)) ask();
  if (answered_at_once_) loop.at(0, answered);
  std::erase_if(calls_, [](const Descriptor& call) { return !call; });
  for (Descriptor& call : calls_) {
    loop.when_ready(call.get(), POLLOUT, [&call, answered] {
      int error = EBADF;
      socklen_t length = sizeof error;
      getsockopt(call.get(), SOL_SOCKET, SO_ERROR, &error, &length);
      call = {};
      if (is_answer(error)) answered();
    });
  }
}

}  // namespace tern::pm
