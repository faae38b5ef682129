#include "pm/plan/options.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "pmi/own_process.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"

namespace tern::pm {
namespace {

using pmi::variable;
using Words = std::vector<std::string>;
using Value = const std::string&;

struct EnvironmentFlags {
  Words settings;
  std::optional<Words> only;  // the names to inherit; all if there is no list
  bool chosen = false;        // whether a flag said what to inherit

  void inherit(std::optional<Words> names) {
    only = std::move(names);
    chosen = true;
  }
};

// The flags and the program between two colons.
struct Segment {
  App app;
  EnvironmentFlags environment;
  std::string hostfile;
};

Words names_in(std::string_view list) {
  const std::vector<std::string_view> names = split(list, ',');
  return {names.begin(), names.end()};
}

Nanoseconds parse_timeout(std::string_view text, std::string_view what) {
  const std::optional<Nanoseconds> timeout = parse_duration(text, kSecond);
  if (!timeout) fail(MPI_ERR_ARG, "{} takes a time such as 90 or 10min, not {}", what, shown(text));
  return *timeout == 0 ? kNever : *timeout;
}

Bootstrap parse_bootstrap(std::string_view name) {
  if (name == "ssh") return Bootstrap::ssh;
  if (name == "rsh") return Bootstrap::rsh;
  if (name == "slurm") return Bootstrap::slurm;
  if (name == "fork") return Bootstrap::fork;
  fail(MPI_ERR_ARG, "the launcher must be ssh, rsh, slurm or fork, not {}", shown(name));
}

class Parser {
 public:
  explicit Parser(const Words& words) : rest_(words.begin(), words.end()) {}
  Options parse();

 private:
  struct Flag {
    // With spaces between. Those that begin with '*' are Open MPI's alone, and those with '+' are
    // Open MPI's when written with two dashes.
    std::string_view names;
    bool takes_value;
    void (*apply)(Parser&, Value);
  };
  static const std::vector<Flag>& flags();

  Segment& segment() { return segments_.back(); }
  std::string take_value();
  void take_flag(const std::string& word);
  void take_program(const std::string& word);
  void take_setting(EnvironmentFlags& environment, const std::string& name);
  void export_variable(const std::string& text);
  void take_parameter(const std::string& name);
  void include(const std::string& path);
  void choose_hosts();
  void complete(Segment& part);
  void take_environment();
  void take_word(const std::string& word);
  template <class Step>
  void attempt(Step step);

  std::deque<std::string> rest_;
  std::string flag_;  // being read
  Options options_;
  std::vector<Segment> segments_{1};
  EnvironmentFlags environment_;
  std::optional<Bootstrap> bootstrap_;
  std::string map_modifiers_;
  bool included_ = false;
  std::optional<Error> fault_;  // the first
};

const std::vector<Parser::Flag>& Parser::flags() {
  using P = Parser&;
  using Action = Options::Action;
  // clang-format off
  static const std::vector<Flag> table{
    {"n np *c", true, [](P p, Value v) { p.segment().app.count = parse_count(v, p.flag_); }},
    {"+host hosts hostlist *H", true, [](P p, Value v) {
       for (const Host& host : parse_host_list(v)) p.segment().app.hosts.push_back(host); }},
    {"f +hostfile +machinefile *default-hostfile", true,
     [](P p, Value v) { p.segment().hostfile = v; }},
    {"ppn perhost *N *npernode", true, 
     [](P p, Value v) { p.options_.ranks_per_host = parse_count(v, p.flag_); }},
    {"*pernode", false, [](P p, Value) { p.options_.ranks_per_host = 1; }},
    {"*npersocket", true, [](P p, Value v) { p.options_.layout.map_by = "ppr:" + v + ":socket"; }},
    {"map-by", true, [](P p, Value v) { p.options_.layout.map_by = v; }},
    {"*bynode", false, [](P p, Value) { p.options_.layout.map_by = "node"; }},
    {"*cpus-per-proc *cpus-per-rank", true, [](P p, Value v) { p.map_modifiers_ += ":pe=" + v; }},
    {"*nooversubscribe", false, [](P p, Value) { p.map_modifiers_ += ":nooversubscribe"; }},
    {"bind-to binding", true, [](P p, Value v) { p.options_.layout.bind_to = v; }},
    {"*use-hwthread-cpus", false, [](P p, Value) { p.options_.layout.threads_are_cpus = true; }},
    {"report-bindings *display-map", false, [](P p, Value) { p.options_.report_bindings = true; }},
    {"launcher bootstrap", true, [](P p, Value v) { p.bootstrap_ = parse_bootstrap(v); }},
    {"launcher-exec bootstrap-exec", true, [](P p, Value v) { p.options_.bootstrap_command = v; }},
    {"usize", true, [](P p, Value v) {
       p.options_.universe_size = lower_case(v) == "system" ? 0 : parse_count(v, p.flag_); }},
    {"iface", true, [](P p, Value v) { p.environment_.settings.push_back("TERN_INTERFACES=" + v); }},
    {"stats", false, [](P p, Value) { p.environment_.settings.emplace_back("TERN_STATS=1"); }},
    {"shared-malloc", false, [](P p, Value) {
       p.environment_.settings.emplace_back("TERN_SHARED_MALLOC=1"); }},
    {"memory-alloc-kinds", true, [](P p, Value v) {
       p.environment_.settings.push_back("TERN_MEMORY_ALLOC_KINDS=" + v); }},
    {"genv", true, [](P p, Value v) { p.take_setting(p.environment_, v); }},
    {"env", true, [](P p, Value v) { p.take_setting(p.segment().environment, v); }},
    {"*x", true, [](P p, Value v) { p.export_variable(v); }},
    {"genvlist", true, [](P p, Value v) { p.environment_.inherit(names_in(v)); }},
    {"genvnone", false, [](P p, Value) { p.environment_.inherit(Words()); }},
    {"genvall", false, [](P p, Value) { p.environment_.inherit(std::nullopt); }},
    {"envlist", true, [](P p, Value v) { p.segment().environment.inherit(names_in(v)); }},
    {"envnone", false, [](P p, Value) { p.segment().environment.inherit(Words()); }},
    {"envall", false, [](P p, Value) { p.segment().environment.inherit(std::nullopt); }},
    {"wdir *wd", true, [](P p, Value v) { p.segment().app.directory = v; }},
    {"path", true, [](P p, Value v) { p.segment().app.path = v; }},
    {"l prepend-rank", false, [](P p, Value) { p.options_.output.label = "[%r] "; }},
    {"*tag-output", false, [](P p, Value) { p.options_.output.label = "[%g,%r]<%s>:"; }},
    {"prepend-pattern", true, [](P p, Value v) { p.options_.output.label = v; }},
    {"outfile-pattern outfile", true, [](P p, Value v) { p.options_.output.output_file = v; }},
    {"errfile-pattern errfile", true, [](P p, Value v) { p.options_.output.error_file = v; }},
    {"stdin", true, [](P p, Value v) {
       p.options_.input_rank = v == "none" ? -1 : parse_count(v, p.flag_, 0); }},
    {"timeout", true, [](P p, Value v) { p.options_.timeout = parse_timeout(v, p.flag_); }},
    {"configfile *app", true, [](P p, Value v) { p.include(v); }},
    {"*mca *gmca *omca *prtemca *pmixmca", true, [](P p, Value v) { p.take_parameter(v); }},
    {"h help", false, [](P p, Value) { p.options_.action = Action::help; }},
    {"V version info", false, [](P p, Value) { p.options_.action = Action::version; }},
    // What these ask for is always so, or concerns only the other launcher's own workings.
    {"*oversubscribe *allow-run-as-root *q *quiet *enable-orterun-prefix-by-default *noprefix "
     "print-all-exitcodes disable-x disable-hostname-propagation v verbose *display-allocation",
     false, [](P, Value) {}},
    {"*prefix rmk demux", true, [](P, Value) {}},
  };
  // clang-format on
  return table;
}

std::string Parser::take_value() {
  if (rest_.empty()) fail(MPI_ERR_ARG, "{} needs a value", flag_);
  std::string value = std::move(rest_.front());
  rest_.pop_front();
  return value;
}

void Parser::take_flag(const std::string& word) {
  const std::size_t equals = word.find('=');
  flag_ = word.substr(0, equals);
  const bool two_dashes = flag_.starts_with("--");
  const std::string name = flag_.substr(two_dashes ? 2 : 1);
  std::vector<std::string_view> known;
  for (const Flag& flag : flags()) {
    for (std::string_view spelling : split(flag.names, ' ')) {
      const char mark = spelling[0];
      if (mark == '*' || mark == '+') spelling.remove_prefix(1);
      known.push_back(spelling);
      if (spelling != name) continue;
      options_.open_mpi |= mark == '*' || (mark == '+' && two_dashes);
      if (equals != std::string::npos) {
        if (!flag.takes_value) fail(MPI_ERR_ARG, "{} takes no value", flag_);
        rest_.push_front(word.substr(equals + 1));
      }
      flag.apply(*this, flag.takes_value ? take_value() : "");
      return;
    }
  }
  // A lone word between it and the next flag is more likely its value than the program.
  if (rest_.size() > 1 && !rest_[0].starts_with('-') && rest_[1].starts_with('-')) take_value();
  fail(MPI_ERR_ARG, "unknown flag {}; the nearest is -{}, and 'mpiexec --help' lists them",
       shown(flag_), nearest_name(name.substr(0, 40), known));
}

void Parser::take_program(const std::string& word) {
  App& app = segment().app;
  app.program = word;
  while (!rest_.empty() && rest_.front() != ":") app.arguments.push_back(take_value());
}

void Parser::take_setting(EnvironmentFlags& environment, const std::string& name) {
  if (name.empty() || name[0] == '=') fail(MPI_ERR_ARG, "{} needs a variable's name", flag_);
  const bool whole = name.find('=') != std::string::npos;
  environment.settings.push_back(whole ? name : name + '=' + take_value());
}

void Parser::export_variable(const std::string& text) {
  EnvironmentFlags& environment = segments_.size() == 1 ? environment_ : segment().environment;
  if (text.find('=') != std::string::npos) {
    take_setting(environment, text);
  } else if (const char* value = std::getenv(text.c_str())) {
    environment.settings.push_back(text + '=' + value);
  }
}

// Open MPI's parameters tune Open MPI. Only the one that names a replacement for ssh matters here.
void Parser::take_parameter(const std::string& name) {
  const std::string value = take_value();
  if (name == "plm_rsh_agent" || name == "plm_ssh_agent" || name == "orte_rsh_agent") {
    options_.bootstrap_command = value;
  }
}

void Parser::include(const std::string& path) {
  if (std::exchange(included_, true)) fail(MPI_ERR_ARG, "{} can be given only once", flag_);
  const Words words = read_configfile(path);
  rest_.insert(rest_.begin(), words.begin(), words.end());
}

void Parser::choose_hosts() {
  const std::string_view allocation = variable("SLURM_JOB_NODELIST");
  Segment& first = segments_.front();
  if (first.hostfile.empty()) first.hostfile = variable("HYDRA_HOST_FILE");
  for (Segment& part : segments_) {
    if (part.hostfile.empty() || !part.app.hosts.empty()) continue;
    part.app.hosts =
        parse_hostfile(read_text_file(part.hostfile), part.hostfile, options_.open_mpi);
  }
  options_.hosts = std::exchange(first.app.hosts, {});
  if (options_.hosts.empty() && !allocation.empty()) {
    const std::string_view tasks = variable("SLURM_TASKS_PER_NODE");
    options_.hosts =
        parse_slurm_hosts(allocation, tasks.empty() ? variable("SLURM_JOB_CPUS_PER_NODE") : tasks);
  }
  options_.hosts_given = !options_.hosts.empty();
  if (!options_.hosts_given) {
    options_.hosts = {{"localhost", "", options_.open_mpi ? Host::kAllCores : 1}};
  }

  if (options_.bootstrap_command.empty())
    options_.bootstrap_command = variable("HYDRA_LAUNCHER_EXEC");
  if (!bootstrap_ && !variable("HYDRA_LAUNCHER").empty()) {
    bootstrap_ = parse_bootstrap(variable("HYDRA_LAUNCHER"));
  }
  const bool use_srun = !allocation.empty() && options_.bootstrap_command.empty();
  options_.bootstrap = bootstrap_.value_or(use_srun ? Bootstrap::slurm : Bootstrap::ssh);
}

void Parser::complete(Segment& part) {
  App& app = part.app;
  app.origin = pmi::current_directory();
  // Hydra's -wdir is for the whole job, and Open MPI's for one program.
  if (app.directory.empty() && !options_.open_mpi) app.directory = segments_.front().app.directory;
  app.inherited = pmi::current_environment();
  if (const auto& only = (part.environment.chosen ? part.environment : environment_).only) {
    std::erase_if(app.inherited, [&](const std::string& entry) {
      return std::ranges::count(*only, entry.substr(0, entry.find('='))) == 0;
    });
  }
  app.settings = environment_.settings;
  const Words& own = part.environment.settings;
  app.settings.insert(app.settings.end(), own.begin(), own.end());
  options_.apps.push_back(app);
  if (app.program.empty()) fail(MPI_ERR_ARG, "no program was given; try 'mpiexec --help'");
}

void Parser::take_environment() {
  if (const std::string_view text = variable("MPIEXEC_TIMEOUT"); !text.empty()) {
    options_.timeout = parse_timeout(text, "MPIEXEC_TIMEOUT");
  }
  if (const std::string_view text = variable("MPIEXEC_UNIVERSE_SIZE"); !text.empty()) {
    options_.universe_size = parse_count(text, "MPIEXEC_UNIVERSE_SIZE");
  }
}

void Parser::take_word(const std::string& word) {
  if (word == ":") {
    if (!segment().app.program.empty()) segments_.emplace_back();
  } else if (word == "--") {
    take_program(rest_.empty() ? "" : take_value());
  } else if (word.starts_with('-')) {
    take_flag(word);
  } else {
    take_program(word);
  }
}

// Reading goes on past a fault, since later flags may say where the job's statistics were to go.
template <class Step>
void Parser::attempt(Step step) try {
  step();
} catch (const Error& error) {
  if (!fault_) fault_ = error;
}

Options Parser::parse() {
  attempt([this] { take_environment(); });
  while (!rest_.empty()) {
    attempt([this] { take_word(take_value()); });
    if (options_.action != Options::Action::run && !fault_) return options_;
  }

  options_.layout.map_by += map_modifiers_;
  attempt([this] {
    const RankLayout checked(options_.layout);
    if (!fault_) choose_hosts();
  });
  for (Segment& part : segments_) attempt([&] { complete(part); });
  if (!fault_) return options_;
  throw BadCommand(*fault_, std::move(options_.apps));
}

}  // namespace

Options parse_options(const Words& words) { return Parser(words).parse(); }

Options options_without_command() {
  Options options;
  options.hosts = {{"localhost", ""}};
  options.input_rank = -1;
  options.bootstrap_command = variable("HYDRA_LAUNCHER_EXEC");
  return options;
}

}  // namespace tern::pm
