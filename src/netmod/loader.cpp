#include "netmod/loader.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "netmod/interfaces.hpp"
#include "netmod/tcp/tcp.hpp"
#include "util/bytes.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"
#include "util/settings.hpp"
#include "util/shared_library.hpp"

namespace tern::netmod {
namespace {

constexpr Plugin kTcp{kInterfaceVersion, tcp::create, tcp::describe};
constexpr std::string_view kFilePrefix = "/tern-netmod-";
constexpr std::string_view kFileSuffix = ".so";

std::vector<std::string> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    const std::string_view word = trimmed(text.substr(0, end));
    if (!word.empty()) words.emplace_back(word);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return words;
}

std::vector<std::string> matches(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

struct PluginFile {
  std::string name;
  std::string path;
};

std::vector<std::string> plugin_folders() {
  std::vector<std::string> folders = words_of(settings().netmod_path, ":");
  std::ranges::move(own_plugin_folders(), std::back_inserter(folders));
  return folders;
}

std::vector<PluginFile> find_plugins() {
  std::vector<PluginFile> files;
  for (const std::string& folder : plugin_folders()) {
    std::string literal;
    for (const char letter : folder) literal += letter == '/' ? "/" : std::string{'\\', letter};
    for (std::string& path : matches(fmt::format("{}{}*{}", literal, kFilePrefix, kFileSuffix))) {
      const std::size_t start = path.rfind(kFilePrefix) + kFilePrefix.size();
      std::string name = lower_case(path.substr(start, path.size() - kFileSuffix.size() - start));
      const auto same = [&](const PluginFile& file) { return file.name == name; };
      if (name != "tcp" && std::none_of(files.begin(), files.end(), same)) {
        files.push_back({std::move(name), std::move(path)});
      }
    }
  }
  return files;
}

// Some of the libraries that libfabric links take over SIGINT, SIGSEGV and more as they load.
class SignalKeeper {
 public:
  SignalKeeper() noexcept {
    for (int number = 1; number < NSIG; ++number) sigaction(number, nullptr, &actions_[number]);
  }
  SignalKeeper(const SignalKeeper&) = delete;
  SignalKeeper& operator=(const SignalKeeper&) = delete;
  ~SignalKeeper() {
    for (int number = 1; number < NSIG; ++number) {
      struct sigaction current {};
      sigaction(number, nullptr, &current);
      if (current.sa_handler != actions_[number].sa_handler) {
        sigaction(number, &actions_[number], nullptr);
      }
    }
  }

 private:
  struct sigaction actions_[NSIG] = {};
};

// It is never unloaded, since a library that it uses may have left threads behind.
const Plugin& open_plugin(const PluginFile& file) {
  void* library = dlopen(file.path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* symbol = library == nullptr ? nullptr : dlsym(library, "tern_netmod");
  if (symbol == nullptr) fail(MPI_ERR_OTHER, "{}", dlerror());
  const Plugin& plugin = *static_cast<const Plugin*>(symbol);
  if (plugin.interface_version != kInterfaceVersion) {
    fail(MPI_ERR_OTHER, "{} was built for version {} of the netmod interface, not {}; rebuild it",
         file.path, plugin.interface_version, kInterfaceVersion);
  }
  return plugin;
}

Loaded load_named(const std::string& name, Host& host, const Options& options) {
  std::string available = "tcp";
  for (const PluginFile& file : find_plugins()) {
    available += ", " + file.name;
    if (file.name != name) continue;
    try {
      const SignalKeeper keeper;
      return {name, open_plugin(file).create(host, options), options.automatic};
    } catch (const std::exception& error) {
      fail(MPI_ERR_OTHER, "the {} netmod cannot start: {}", name, error.what());
    }
  }
  fail(MPI_ERR_OTHER,
       "TERN_NETMOD names \"{}\", which is no netmod; it accepts auto, none, or a list of: {} "
       "(TERN_NETMOD_PATH adds folders to search)",
       name, available);
}

// Loading libfabric takes a fifth of a second, so first look for what its hardware providers drive.
bool has_fabric_device() {
  const char* patterns[] = {"/sys/class/infiniband/*", "/sys/class/cxi/*", "/dev/hfi1*",
                            "/dev/kgni*"};
  return std::any_of(std::begin(patterns), std::end(patterns),
                     [](const char* pattern) { return !matches(pattern).empty(); });
}

void read_port_range(Options& options) {
  const std::string& text = settings().port_range;
  const std::size_t dash = text.find_first_of("-:");
  const auto first = parse_integer(text.substr(0, dash)).value_or(0);
  const auto last = parse_integer(text.substr(dash + 1)).value_or(0);  // npos + 1 is 0
  if (!text.empty() && (first < 1 || first > last || last > UINT16_MAX)) {
    fail(MPI_ERR_OTHER,
         "TERN_PORT_RANGE is \"{}\"; it accepts ports from 1 to 65535, as in 50000-50999", text);
  }
  options.first_port = static_cast<std::uint16_t>(first);
  options.last_port = static_cast<std::uint16_t>(last);
}

void read_interfaces(Options& options) {
  std::string_view text = trimmed(settings().interfaces);
  options.avoid_interfaces = text.starts_with('^');
  if (options.avoid_interfaces) text.remove_prefix(1);
  options.interfaces = words_of(text, ", \t");
  for (const std::string& entry : options.interfaces) {
    if (entry.starts_with('^') || (entry.find('/') != std::string::npos && !Subnet::parse(entry))) {
      fail(MPI_ERR_OTHER,
           "TERN_INTERFACES has \"{}\"; it accepts names, patterns and subnets, as in "
           "eth0,ib*,10.1.0.0/16, with one ^ before the whole list to avoid them",
           entry);
    }
  }
}

std::string indented(const std::string& lines) {
  std::string text;
  for (const std::string& line : words_of(lines, "\n")) text += "    " + line + "\n";
  return text;
}

}  // namespace

Options read_options(bool several_hosts) {
  Options options;
  options.peer_timeout = settings().peer_timeout;
  options.several_hosts = several_hosts;
  read_port_range(options);
  read_interfaces(options);
  return options;
}

std::vector<Loaded> load_netmods(Host& host, bool several_hosts) {
  using Names = std::vector<std::string>;
  Options options = read_options(several_hosts);
  const Names names = words_of(lower_case(settings().netmod), ", \t");
  std::vector<Loaded> loaded;
  if (names == Names{"none"}) return loaded;
  if (names.empty() || names == Names{"auto"}) {
    options.automatic = true;
    try {
      if (several_hosts && has_fabric_device()) loaded.push_back(load_named("ofi", host, options));
    } catch (const Error&) {
      // TCP serves instead; tern-info gives the reason.
    }
  } else {
    for (auto name = names.begin(); name != names.end(); ++name) {
      if (*name == "tcp" || std::find(names.begin(), name, *name) != name) continue;
      loaded.push_back(load_named(*name, host, options));
    }
  }
  loaded.push_back({"tcp", kTcp.create(host, options)});
  return loaded;
}

std::uint64_t fabric_dialect(std::string_view name, Netmod& netmod) {
  if (name != "ofi") return 0;
  const std::string address = netmod.address(Reach::anywhere);  // which begins with it
  return ByteReader(address).get<std::uint64_t>();
}

std::string describe_netmods() {
  const Options options = read_options(true);
  std::string text = "  tcp (built in)\n" + indented(kTcp.describe(options));
  for (const PluginFile& file : find_plugins()) {
    text += fmt::format("  {} ({})\n", file.name, file.path);
    if (file.name == "ofi" && !has_fabric_device()) {
      text += indented("passed over unless TERN_NETMOD names it: this host has no fabric device");
    }
    try {
      const SignalKeeper keeper;
      const Plugin& plugin = open_plugin(file);
      if (plugin.describe != nullptr) text += indented(plugin.describe(options));
    } catch (const std::exception& error) {
      text += indented(fmt::format("unusable: {}", error.what()));
    }
  }
  return text;
}

}  // namespace tern::netmod
