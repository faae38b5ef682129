#include "pm/proxy/proxy.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <list>

#include "config.h"
#include "pm/addresses.hpp"
#include "pm/link.hpp"
#include "pm/plan/layout.hpp"
#include "pm/proxy/launch.hpp"
#include "pm/proxy/leftovers.hpp"
#include "pm/proxy/program.hpp"
#include "pmi/ticket.hpp"
#include "util/error.hpp"
#include "util/secret.hpp"

namespace tern::pm {
namespace {

class Proxy {
 public:
  Proxy(LineStream& link, Descriptor adopted);
  void run();
  void clean_up();

 private:
  using RankKey = std::pair<int, int>;  // job, rank

  void watch();
  void obey(const Message& order);
  [[nodiscard]] Nanoseconds due_time(const Message& order);
  void obey_due();
  void launch(const Message& order);
  void finish(const Message& order);
  [[nodiscard]] std::size_t descriptors_needed() const;
  void check_descriptors() const;
  void count(const Message& order);
  void hear(LineStream& caller);
  void reap();
  Rank& add_rank(const std::shared_ptr<LocalJob>& job, int number, int appnum);
  Rank* find_rank(const Message& message);
  Rank* find_rank(RankKey key);
  std::vector<Rank*> ranks_for(const Message& order);

  LineStream& link_;
  EventLoop loop_;
  Signals signals_{{SIGCHLD, SIGPIPE, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}};
  std::string name_ = fmt::format("tern-proxy-{:x}", make_random<std::uint64_t>());
  Descriptor listener_ = listen_at(name_);
  DescriptorPair lifeline_ = make_pipe();  // never written; it closes when we end
  Streams streams_{link_};
  bool streams_merge_ = false;
  Ledgers ledgers_;
  std::map<RankKey, Rank> ranks_;
  std::map<pid_t, Rank*> children_;
  std::vector<Descriptor> new_callers_;
  std::list<LineStream> callers_;  // they have not yet said who they are
  std::list<Message> deferred_;    // orders that may kill, which wait for ranks to flush
  Nanoseconds next_heartbeat_ = awake_time() + kHeartbeatPeriod;
  std::optional<Leftovers> leftovers_;  // once the jobs are over
};

Proxy::Proxy(LineStream& link, Descriptor adopted) : link_(link) {
  if (adopted) {
    add_rank(std::make_shared<LocalJob>(0, Message("none"), 1), 0, 0).adopt(std::move(adopted));
  }
}

Rank& Proxy::add_rank(const std::shared_ptr<LocalJob>& job, int number, int appnum) {
  const Rank::Surroundings surroundings{link_, new_callers_, ledgers_, lifeline_.first.get()};
  return ranks_.try_emplace({job->number(), number}, surroundings, job, number, appnum)
      .first->second;
}

Rank* Proxy::find_rank(const Message& message) {
  return find_rank(RankKey{message.number("job"), message.number("rank")});
}

Rank* Proxy::find_rank(RankKey key) {
  const auto found = ranks_.find(key);
  return found == ranks_.end() || found->second.exited() ? nullptr : &found->second;
}

// Those of the order's job, or all if it names none.
std::vector<Rank*> Proxy::ranks_for(const Message& order) {
  std::vector<Rank*> ranks;
  for (auto& [key, rank] : ranks_) {
    if (!order.find("job") || order.number("job") == key.first) ranks.push_back(&rank);
  }
  return ranks;
}

void Proxy::run() {
  while (link_.open() && !(leftovers_ && leftovers_->over())) {
    watch();
    loop_.turn();
    obey_due();
  }
}

void Proxy::clean_up() {
  // Stopped first, so that none sees another die and complains of it.
  for (const auto& [key, rank] : ranks_) rank.signal(SIGSTOP);
  for (const auto& [key, rank] : ranks_) rank.signal(SIGKILL);
  kill_descendants();
  streams_.drain();
  ledgers_.hand_in(link_);
}

void Proxy::watch() {
  std::erase_if(ranks_, [](const auto& entry) { return entry.second.exited(); });
  callers_.remove_if([](const LineStream& caller) { return !caller.open(); });
  for (Descriptor& socket : new_callers_) callers_.emplace_back(std::move(socket));
  new_callers_.clear();
  ledgers_.keep_at_most(std::max(descriptor_limit() - static_cast<int>(descriptors_needed()), 0));

  streams_.watch(loop_);
  for (auto& [key, rank] : ranks_) rank.watch(loop_);
  for (LineStream& caller : callers_) caller.watch(loop_, [this, &caller] { hear(caller); });
  loop_.when_ready(listener_.get(), POLLIN, [this] {
    if (Descriptor socket = accept_own_user(listener_.get())) {
      new_callers_.push_back(std::move(socket));
    }
  });
  signals_.watch(loop_, [this](int number) {
    if (number == SIGCHLD) reap();
    if (number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT) {
      fail(1, "its proxy got {}", describe_signal(number));
    }
  });
  link_.watch(loop_, [this] {
    link_.receive();
    while (const auto line = link_.next_line()) {
      Message order = Message::parse(*line);
      const std::string_view command = order.command();
      if (command == "signal" || command == "end" || command == "finish") {
        deferred_.push_back(std::move(order));
        obey_due();
      } else {
        obey(order);
      }
    }
  });
  if (!deferred_.empty()) loop_.at(due_time(deferred_.front()), [] {});
  loop_.at(next_heartbeat_, [this] {
    link_.send(Message("alive"));
    next_heartbeat_ = awake_time() + kHeartbeatPeriod;
  });
  if (leftovers_) leftovers_->watch(loop_);
}

Nanoseconds Proxy::due_time(const Message& order) {
  Nanoseconds due = 0;
  for (const Rank* rank : ranks_for(order)) due = std::max(due, rank->spared_until());
  return due;
}

void Proxy::obey_due() {
  for (; !deferred_.empty() && due_time(deferred_.front()) <= awake_time(); deferred_.pop_front()) {
    obey(deferred_.front());
  }
}

void Proxy::obey(const Message& order) {
  const std::string_view command = order.command();
  if (command == "reply") {
    if (Rank* rank = find_rank(order)) rank->reply(order.text("line"));
  } else if (command == "credit") {
    streams_.take_credit(order);
  } else if (command == "input") {
    streams_.take_input(order);
  } else if (command == "launch") {
    launch(order);
  } else if (command == "count") {
    count(order);
  } else if (command == "signal") {
    for (const Rank* rank : ranks_for(order)) rank->signal(order.number("number"));
  } else if (command == "ask") {
    for (Rank* rank : ranks_for(order)) rank->ask(order.number("number"));
  } else if (command == "end") {
    for (const Rank* rank : ranks_for(order)) rank->end();
  } else if (command == "finish") {
    finish(order);
  } else if (command == "reported") {
    ledgers_.forget(order.text("id"));
  } else if (command == "locate") {
    link_.send(own_whereabouts());
  } else if (command != "ping") {
    fail(1, "its proxy does not know the order '{}'", command);
  }
}

void Proxy::finish(const Message& order) {
  if (!leftovers_) {
    leftovers_.emplace(link_, streams_.input_inode());
    if (!children_.empty()) {
      for (const auto& [key, rank] : ranks_) rank.signal(SIGSTOP);
      for (const auto& [key, rank] : ranks_) rank.kill_program();
      leftovers_->kill_all_but_filters();
      for (const auto& [key, rank] : ranks_) rank.signal(SIGCONT);
    }
    ledgers_.hand_in(link_);
  }
  leftovers_->wait_at_most(parse_integer(order.raw("patience")).value_or(0));
}

void Proxy::count(const Message& order) {
  const Domain kind = kDomains.at(order.number("domain"));
  link_.send(Message(order).add("value", std::ssize(allowed_domains(kind))));
}

void Proxy::launch(const Message& order) {
  const std::vector<std::string> places = order.texts("place");  // "rank,app"
  const auto job = std::make_shared<LocalJob>(order.number("job"),
                                              Message::parse(order.text("welcome")), places.size());
  std::vector<Rank*> ranks;
  for (const std::string& place : places) {
    const std::vector<std::string_view> numbers = split(place, ',');
    ranks.push_back(&add_rank(job, parse_count(numbers.front(), "a rank", 0),
                              parse_count(numbers.back(), "an app", 0)));
  }
  try {
    streams_merge_ = order.number("merge") != 0;
    check_descriptors();
    start_ranks(order, ranks, static_cast<int>(children_.size()), name_, link_, streams_);
  } catch (const Error& error) {
    const int status =
        error.code() == kNotFound || error.code() == kCannotExecute ? error.code() : 1;
    link_.send(Message("failed")
                   .add("job", job->number())
                   .add("status", status)
                   .add("cause", error.what()));
  }
  for (Rank* rank : ranks) {
    if (rank->child() == 0) {
      rank->report_exit(0);
    } else {
      children_[rank->child()] = rank;
    }
  }
}

std::size_t Proxy::descriptors_needed() const {
  return ranks_.size() * (streams_merge_ ? 2 : 3) + 16;
}

void Proxy::check_descriptors() const {
  const std::size_t descriptors = descriptors_needed();
  if (std::cmp_greater(descriptors, descriptor_limit())) {
    fail(1, "{} ranks need {} descriptors, but the hard limit ('ulimit -Hn') is {}", ranks_.size(),
         descriptors, descriptor_limit());
  }
}

void Proxy::hear(LineStream& caller) {
  caller.receive();
  try {
    const std::optional<std::string_view> line = caller.next_line();
    if (!line) return;
    const Message request = Message::parse(*line);
    if (request.command() == "tern_bind") {
      const pmi::Ticket ticket = pmi::Ticket::read(request.text("ticket"));
      const Rank* rank = find_rank(RankKey{ticket.job, ticket.rank});
      if (rank != nullptr) rank->bind_if_pinning(peer_of(caller.socket()).pid);
      caller = {};
      return;
    }
    Rank* rank = find_rank(request);
    if (rank == nullptr) fail(1, "the rank that this process was started as has already exited");
    if (caller.open()) rank->join(std::exchange(caller, {}));
  } catch (const Error& error) {
    caller.send(Message("tern_refusal").add("cause", error.what()));
    caller.flush();
    caller = {};
  }
}

void Proxy::reap() {
  int status = 0;
  for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (const auto entry = children_.extract(child)) entry.mapped()->report_exit(status);
  }
}

}  // namespace

int run_proxy(LineStream link, Descriptor adopted) {
  setsid();
  prctl(PR_SET_NAME, "tern-proxy");
  adopt_orphans();
  raise_descriptor_limit();
  // The newline ends whatever a login script has printed.
  link.send_line("");
  link.send(Message("hello").add("version", PACKAGE_VERSION));

  int status = 0;
  std::optional<Proxy> proxy;
  try {
    proxy.emplace(link, std::move(adopted)).run();
  } catch (const std::exception& error) {
    link.send(Message("fatal").add("cause", error.what()));
    status = 1;
  }
  if (proxy) proxy->clean_up();
  link.flush();
  return status;
}

}  // namespace tern::pm
