#include "pm/coordinator/spawn_request.hpp"

#include <algorithm>

#include "util/error.hpp"

namespace tern::pm {
namespace {

// As the standard says, a key that means nothing here is ignored.
void apply_info(App& app, std::string_view key, const std::string& value) {
  if (key == "wdir") app.directory = value;
  if (key == "path") app.path = value;
  if (key == "host" || key == "hosts") app.hosts = parse_host_list(value);
  if (key == "hostfile" && app.hosts.empty()) {
    const std::string path = value.starts_with('/') ? value : app.origin + '/' + value;
    app.hosts = parse_hostfile(read_text_file(path), value, false);
  }
}

// The value of "name=..." in the last block.
std::string_view last_value(const std::vector<std::string>& lines, std::string_view name) {
  const auto found = std::find_if(lines.rbegin(), lines.rend(),
                                  [&](const std::string& line) { return line.starts_with(name); });
  return found == lines.rend() ? "" : std::string_view(*found).substr(name.size());
}

}  // namespace

Job read_spawn_request(const Message& request) {
  Job job;
  job.parent_port = request.text("parent");
  for (const std::string& line : request.texts("app")) {
    const Message command = Message::parse(line);
    App app;
    app.program = command.text("program");
    app.arguments = command.texts("arg");
    app.count = parse_count(command.raw("count"), "the number of processes", 0);
    app.origin = request.text("directory");
    app.inherited = request.texts("env");
    const std::vector<std::string> keys = command.texts("key");
    const std::vector<std::string> values = command.texts("value");
    for (std::size_t i = 0; i < keys.size(); ++i) apply_info(app, keys[i], values.at(i));
    job.apps.push_back(std::move(app));
  }
  return job;
}

bool is_whole_spawn_request(const std::vector<std::string>& lines) {
  return lines.back() == "endcmd" &&
         last_value(lines, "spawnssofar=") == last_value(lines, "totspawns=");
}

Job read_spawn_request(const std::vector<std::string>& lines, const App& parent) {
  Job job;
  std::string key;
  for (const std::string& line : lines) {
    const std::size_t equals = line.find('=');
    const std::string name = line.substr(0, equals);
    const std::string value = line.substr(equals + 1);
    if (name == "mcmd") {
      App& fresh = job.apps.emplace_back();
      fresh.origin = parent.directory.starts_with('/') ? parent.directory
                                                       : parent.origin + '/' + parent.directory;
      fresh.inherited = parent.inherited;
      fresh.settings = parent.settings;
    }
    App& app = job.apps.back();
    if (name == "nprocs") app.count = parse_count(value, "the number of processes", 0);
    if (name == "execname") app.program = value;
    if (name.starts_with("arg") && name != "argcnt") app.arguments.push_back(value);
    if (name.starts_with("preput_key_") || name.starts_with("info_key_")) key = value;
    if (name.starts_with("preput_val_")) job.values[key] = value;
    if (name.starts_with("info_val_")) apply_info(app, key, value);
  }
  return job;
}

}  // namespace tern::pm
