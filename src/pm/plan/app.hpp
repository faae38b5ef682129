// One program of a job, and how it travels to a proxy.
#pragma once

#include <string>
#include <vector>

#include "pm/plan/hosts.hpp"
#include "pmi/message.hpp"

namespace tern::pm {

struct App {
  std::string program;
  std::vector<std::string> arguments;
  std::vector<std::string> inherited;  // "NAME=value", from whoever asked for the job
  std::vector<std::string> settings;   // "NAME=value", asked for by name; the last wins
  std::string origin;                  // the directory of whoever asked
  std::string directory;               // -wdir, or empty
  std::string path;                    // folders to search before PATH

  // These two stay with mpiexec.
  int count = 0;   // 0 fills the slots
  HostList hosts;  // empty for the default

  // As the program will see it; empty if it is not set.
  [[nodiscard]] std::string_view variable(std::string_view name) const {
    std::string_view value;
    for (const std::vector<std::string>* entries : {&inherited, &settings}) {
      for (const std::string_view entry : *entries) {
        if (entry.size() > name.size() && entry.starts_with(name) && entry[name.size()] == '=') {
          value = entry.substr(name.size() + 1);
        }
      }
    }
    return value;
  }

  [[nodiscard]] std::string write() const {
    return pmi::Message("app")
        .add("program", program)
        .add("origin", origin)
        .add("directory", directory)
        .add("path", path)
        .add_each("arg", arguments)
        .add_each("env", inherited)
        .add_each("set", settings)
        .line();
  }

  static App read(std::string_view line) {
    const auto message = pmi::Message::parse(line);
    App app;
    app.program = message.text("program");
    app.origin = message.text("origin");
    app.directory = message.text("directory");
    app.path = message.text("path");
    app.arguments = message.texts("arg");
    app.inherited = message.texts("env");
    app.settings = message.texts("set");
    return app;
  }
};

}  // namespace tern::pm
