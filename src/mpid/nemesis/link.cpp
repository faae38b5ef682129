#include "mpid/nemesis/link.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "mpid/nemesis/unix_name.hpp"
#include "util/error.hpp"
#include "util/secret.hpp"
#include "util/unix_socket.hpp"

namespace tern::nemesis {
namespace {

constexpr std::uint64_t kLinkVersion = 0x7465726e'00000003;
constexpr std::size_t kLargestCapacity = std::size_t{1} << 22;
// A real sender's hello follows its connect at once, so few are ever unproven.
constexpr std::ptrdiff_t kMostUnproven = 64;

struct Hello {
  std::uint64_t version;
  Secret secret;
  netmod::ProcessName sender;
  std::uint64_t capacity;
};
static_assert(sizeof(Hello) == 32 + sizeof(Secret));

// The first page of a link's memory has one for each Direction; the ring follows.
struct alignas(kApart) LinkEnd {
  std::atomic<WakeState> wake;    // by that end, and by the other when waking it
  std::atomic<int> cpu_plus_one;  // by that end
  std::atomic<bool> goodbye;      // by that end
};
static_assert(sizeof(LinkEnd) == 128);

constexpr std::size_t link_size(std::size_t capacity) { return kPage + ring_footprint(capacity); }

Descriptor packet_socket() {
  Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!made) fail_system("make a socket for another job");
  return made;
}

// A process with many partners needs more descriptors than the usual soft limit allows. The limit
// is raised a little early, since a link's memory needs one for a moment too.
void keep_room_above(int descriptor) noexcept {
  constexpr rlim_t kRoom = 16;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || descriptor + kRoom < limit.rlim_cur) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

struct Links::JobLink {
  [[nodiscard]] bool proven() const noexcept { return memory.has_value(); }
  [[nodiscard]] LinkEnd& end(bool own) const noexcept {
    return reinterpret_cast<LinkEnd*>(memory->base())[(direction == Direction::inward) == own];
  }
  [[nodiscard]] LinkEnd& own_end() const noexcept { return end(true); }
  [[nodiscard]] LinkEnd& other_end() const noexcept { return end(false); }
  [[nodiscard]] std::byte* ring() const noexcept { return memory->base() + kPage; }
  [[nodiscard]] Waker waker() const noexcept { return {other_end().wake, socket.get()}; }

  Descriptor socket;
  Direction direction = Direction::inward;
  netmod::ProcessName other{};
  std::optional<SharedMemory> memory;
};

Links::Links(LinkHost& host, Doorbell& doorbell, netmod::ProcessName name,
             const netmod::Secret& secret) noexcept
    : host_(host), doorbell_(doorbell), name_(name), secret_(secret) {}

Links::~Links() = default;

void Links::listen() {
  if (events_) return;
  const UnixName name("link", name_.job, name_.rank);
  Descriptor listener = packet_socket();
  Descriptor events(epoll_create1(EPOLL_CLOEXEC));
  epoll_event event{EPOLLIN, {nullptr}};
  spare_ = spare_descriptor();
  if (!events || !spare_ || bind(listener.get(), name.address(), name.length()) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0 ||
      epoll_ctl(events.get(), EPOLL_CTL_ADD, listener.get(), &event) != 0) {
    fail_system("listen for other jobs on this host");
  }
  listener_ = std::move(listener);
  events_ = std::move(events);
}

Links::JobLink& Links::add(Descriptor socket, Direction direction) {
  keep_room_above(socket.get());
  auto link = std::make_unique<JobLink>();
  link->socket = std::move(socket);
  link->direction = direction;
  epoll_event event{EPOLLIN, {link.get()}};
  if (epoll_ctl(events_.get(), EPOLL_CTL_ADD, link->socket.get(), &event) != 0) {
    fail_system("watch a link to another job");
  }
  return *links_.emplace_back(std::move(link));
}

void Links::remove(JobLink& link) noexcept {
  if (link.proven()) {
    link.own_end().goodbye = true;
    doorbell_.remove_state(link.own_end().wake);
  }
  // Closing is not enough while a new child still shares the socket.
  epoll_ctl(events_.get(), EPOLL_CTL_DEL, link.socket.get(), nullptr);
  shutdown(link.socket.get(), SHUT_RDWR);
  std::erase_if(links_, [&](const auto& each) { return each.get() == &link; });
}

ShmSender Links::connect(netmod::ProcessName receiver, const netmod::Secret& secret) {
  listen();
  const UnixName name("link", receiver.job, receiver.rank);
  Descriptor socket = packet_socket();
  if (::connect(socket.get(), name.address(), name.length()) != 0) {
    if (errno == EAGAIN) return {};
    fail(MPI_ERR_PROC_ABORTED, "it has ended");
  }
  // Anyone may take over an abstract name once its owner has gone.
  if (!is_same_user(socket.get())) fail(MPI_ERR_PROC_ABORTED, "it has ended");

  JobLink& link = add(std::move(socket), Direction::outward);
  link.other = receiver;
  const int partners = static_cast<int>(links_.size() + 1) / 2;
  const Hello hello{kLinkVersion, secret, name_, ring_capacity_for(partners + 1)};
  try {
    Descriptor file(memfd_create("tern-link", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!file) fail_system("make shared memory for another job");
    const std::size_t size = link_size(hello.capacity);
    SharedMemory& memory = link.memory.emplace(std::move(file), size);
    doorbell_.add_state(link.own_end().wake);
    if (!memory.commit({memory.base(), size})) fail_system("get shared memory for another job");
    if (fcntl(memory.file(), F_ADD_SEALS, F_SEAL_SHRINK) != 0 ||
        send_with_descriptors(link.socket.get(), std::as_bytes(std::span(&hello, 1)),
                              std::array{memory.file()}) < 0) {
      fail_system("pass shared memory to another job");
    }
    memory.close_file();
  } catch (...) {
    remove(link);
    throw;
  }
  return {RingWriter(link.ring(), hello.capacity), link.waker()};
}

void Links::close_outward(netmod::ProcessName receiver) noexcept {
  for (const auto& link : links_) {
    if (link->direction == Direction::outward && link->other == receiver) return remove(*link);
  }
}

void Links::close_all() noexcept {
  // A link that was never accepted would get no goodbye, and its maker would report a death.
  if (listener_) accept_all();
  while (!links_.empty()) end(*links_.front(), false);
}

void Links::end(JobLink& link, bool died) noexcept {
  if (link.proven()) host_.link_ended(link.other, link.direction, died);
  remove(link);
}

// False if the link is to be dropped.
bool Links::read_hello(JobLink& link) noexcept {
  Hello hello{};
  Descriptor file;
  const ssize_t length = receive_with_descriptors(
      link.socket.get(), std::as_writable_bytes(std::span(&hello, 1)), {&file, 1});
  if (length < 0) return errno == EAGAIN;
  if (length != sizeof hello || hello.version != kLinkVersion ||
      !same_secret(hello.secret, secret_) || !std::has_single_bit(hello.capacity) ||
      hello.capacity < kPage || hello.capacity > kLargestCapacity) {
    return false;
  }
  try {
    if (!file) fail(MPI_ERR_OTHER, "out of file descriptors; raise the limit with 'ulimit -n'");
    link.memory.emplace(std::move(file), link_size(hello.capacity)).close_file();
  } catch (const Error& error) {
    host_.link_refused(hello.sender, error.what());
    return false;
  }
  link.other = hello.sender;
  const auto earlier = std::find_if(links_.begin(), links_.end(), [&](const auto& each) {
    return each.get() != &link && each->direction == Direction::inward && each->other == link.other;
  });
  if (earlier != links_.end()) end(**earlier, false);
  doorbell_.add_state(link.own_end().wake);
  host_.link_arrived(link.other, {RingReader(link.ring(), hello.capacity), link.waker()});
  return true;
}

void Links::accept_all() noexcept {
  const auto accept = [this] {
    return Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  };
  // Hellos are read oldest first, which keeps one sender's successive links in order.
  for (bool more = true; more;) {
    Descriptor socket = accept();
    if (!socket && (errno == EMFILE || errno == ENFILE)) {
      // Left in the queue, the caller would wait for ever. Its hello tells whom to fail.
      spare_ = {};
      socket = accept();
    }
    more = static_cast<bool>(socket);
    try {
      if (more && is_same_user(socket.get())) add(std::move(socket), Direction::inward);
    } catch (const Error& error) {
      warn("{}", error.what());
    }
    std::vector<JobLink*> unproven;
    for (const auto& link : links_) {
      if (!link->proven()) unproven.push_back(link.get());
    }
    std::ptrdiff_t excess = std::ssize(unproven) - kMostUnproven;
    for (JobLink* link : unproven) {
      if (!read_hello(*link) || (!link->proven() && excess-- > 0)) remove(*link);
    }
  }
  if (!spare_) spare_ = spare_descriptor();
}

// False if the link has ended.
bool Links::serve(JobLink& link) noexcept {
  char ring = 0;
  const ssize_t length = recv(link.socket.get(), &ring, 1, 0);
  return length > 0 || (length < 0 && errno == EAGAIN);
}

bool Links::poll() noexcept {
  bool happened = false;
  // One event at a time, since handling it may remove other links. The bound ends a flood.
  for (std::size_t round = 0; events_ && round <= links_.size() + kMostUnproven; ++round) {
    epoll_event event{};
    if (epoll_wait(events_.get(), &event, 1, 0) != 1) break;
    happened = true;
    auto* const link = static_cast<JobLink*>(event.data.ptr);
    if (link == nullptr || !link->proven()) {
      accept_all();
    } else if (!serve(*link)) {
      // The dead may have spoken first, on a link that is still waiting to be accepted.
      if (link->direction == Direction::outward) accept_all();
      end(*link, !link->other_end().goodbye);
    }
  }
  return happened;
}

cpu_set_t Links::trade_cpus(int own) noexcept {
  cpu_set_t theirs{};
  for (const auto& link : links_) {
    if (!link->proven()) continue;
    link->own_end().cpu_plus_one = own + 1;
    const LinkEnd& other = link->other_end();
    if (!other.goodbye && other.wake != WakeState::asleep) CPU_SET(other.cpu_plus_one - 1, &theirs);
  }
  return theirs;
}

int Links::awake_count() const noexcept {
  return static_cast<int>(std::count_if(links_.begin(), links_.end(), [](const auto& link) {
    // Relaxed: a hint, which orders nothing.
    return link->direction == Direction::outward && !link->other_end().goodbye &&
           link->other_end().wake.load(std::memory_order_relaxed) != WakeState::asleep;
  }));
}

}  // namespace tern::nemesis
