#include "pm/proxy/launch.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "pm/proxy/program.hpp"
#include "pm/proxy/seating.hpp"
#include "pmi/ticket.hpp"
#include "util/error.hpp"

namespace tern::pm {
namespace {

// PMI_FD, clear of the numbers that shell scripts use.
int pmi_descriptor() { return std::min(childrens_descriptor_limit() - 1, 127); }

struct Launch {
  void run();
  void find_programs();
  void start(int local_rank, ChildPlan plan);
  void add_variables(ChildPlan& plan, int local_rank, int socket) const;
  [[noreturn]] void report(const Nursery::Failure& failure) const;
  void notify(const std::string& text) { link.send(Message("notice").add("text", text)); }

  const Message& order;
  const std::vector<Rank*>& ranks;
  const int others;
  const std::string& proxy;
  LineStream& link;
  Streams& streams;

  // Read once, since the order is as long as the environment.
  const int job = order.number("job");
  const int size = order.number("size");
  const int input_rank = order.number("input_rank");
  const bool shares_input = order.number("share_input") != 0;
  const bool merges_output = order.number("merge") != 0;
  const bool spawned = order.number("spawned") != 0;

  const Descriptor nothing{open("/dev/null", O_RDONLY | O_CLOEXEC)};
  std::map<int, Program> programs{};  // by app
  Nursery nursery{};
};

void Launch::run() {
  find_programs();
  const int count = static_cast<int>(ranks.size());
  std::vector<ThreadWishes> wishes;
  wishes.reserve(count);
  for (const Rank* rank : ranks) wishes.push_back(programs.at(rank->appnum()).threads);
  const LayoutFlags flags{order.text("map_by"), order.text("bind_to"),
                          order.number("threads") != 0};
  const Seating& seating =
      ranks.front()->job().seating.emplace(flags, wishes, others, order.number("launcher"));
  const bool reports = order.number("report") != 0;
  for (int local_rank = 0; local_rank < count; ++local_rank) {
    const Rank& rank = *ranks[local_rank];
    ChildPlan plan = programs.at(rank.appnum()).plan;
    plan.cpus = seating.cpus[local_rank];
    if (const int threads = seating.threads[local_rank]; threads != 0) {
      for (const char* name : {kThreadCountVariable, kFittedCountVariable}) {
        plan.environment.push_back(fmt::format("{}={}", name, threads));
      }
    }
    if (reports) {
      notify(plan.cpus.empty() ? fmt::format("rank {} is not bound, and may use CPUs {}",
                                             rank.number(), describe_cpus(bound_cpus()))
                               : fmt::format("rank {} is bound to CPUs {}", rank.number(),
                                             describe_cpus(plan.cpus)));
    }
    // A made-up topology names CPUs that this host may not have.
    if (!plan.cpus.empty() && !std::ranges::includes(bound_cpus(), plan.cpus) &&
        !topology_is_real()) {
      plan.cpus.clear();
    }
    start(local_rank, std::move(plan));
  }
  if (const std::optional<Nursery::Failure> failure = nursery.first_failure()) report(*failure);
}

void Launch::find_programs() {
  const std::vector<std::string> apps = order.texts("app");
  for (const Rank* rank : ranks) {
    if (programs.contains(rank->appnum())) continue;
    const Program program(App::read(apps.at(rank->appnum())), order.number("login") != 0);
    if (!program.notice.empty()) notify(program.notice);
    programs.emplace(rank->appnum(), program);
  }
}

void Launch::start(int local_rank, ChildPlan plan) {
  Rank& rank = *ranks[local_rank];
  const bool reads = rank.number() == input_rank;
  const Descriptor input = reads && !shares_input ? streams.open_input() : Descriptor();
  const Descriptor output = streams.open_output(job, rank.number(), STDOUT_FILENO);
  const Descriptor errors =
      merges_output ? Descriptor() : streams.open_output(job, rank.number(), STDERR_FILENO);
  auto [ours, theirs] = make_socket_pair();
  if (input || !reads) plan.descriptors.emplace_back((reads ? input : nothing).get(), STDIN_FILENO);
  plan.descriptors.emplace_back(output.get(), STDOUT_FILENO);
  plan.descriptors.emplace_back((errors ? errors : output).get(), STDERR_FILENO);
  plan.descriptors.emplace_back(theirs.get(), pmi_descriptor());
  add_variables(plan, local_rank, theirs.get());
  rank.start(local_rank, nursery.start(plan), std::move(ours));
}

void Launch::add_variables(ChildPlan& plan, int local_rank, int socket) const {
  const auto set = [&plan](std::string_view name, const auto& value) {
    plan.environment.push_back(fmt::format("{}={}", name, value));
  };
  const int rank = ranks[local_rank]->number();
  struct stat facts {};
  fstat(socket, &facts);
  set(pmi::kTicketVariable, pmi::Ticket{proxy, job, rank, pmi_descriptor(), facts.st_ino}.write());
  set("PMI_FD", pmi_descriptor());
  set("PMI_RANK", rank);
  set("PMI_SIZE", size);
  if (spawned) set("PMI_SPAWNED", 1);
  set("MPI_LOCALRANKID", local_rank);
  set("MPI_LOCALNRANKS", ranks.size());
  set("OMPI_COMM_WORLD_RANK", rank);
  set("OMPI_COMM_WORLD_SIZE", size);
  set("OMPI_COMM_WORLD_LOCAL_RANK", local_rank);
  set("OMPI_COMM_WORLD_LOCAL_SIZE", ranks.size());
}

void Launch::report(const Nursery::Failure& failure) const {
  const Rank& rank = **std::ranges::find(ranks, failure.child, &Rank::child);
  const std::string& file = programs.at(rank.appnum()).plan.file;
  errno = failure.error;
  if (failure.in_binding) fail_system(fmt::format("bind rank {}", rank.number()), 1);
  if (failure.error == ENOENT) {
    fail(kNotFound, "cannot run '{}': its interpreter is missing (does its #! line end in CR?)",
         file);
  }
  fail_system(fmt::format("run '{}'", file), kCannotExecute);
}

}  // namespace

void start_ranks(const Message& order, const std::vector<Rank*>& ranks, int others,
                 const std::string& proxy, LineStream& link, Streams& streams) {
  Launch{order, ranks, others, proxy, link, streams}.run();
}

}  // namespace tern::pm
