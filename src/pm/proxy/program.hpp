// An app as this host will run it: its file, its directory and its environment.
#pragma once

#include <string>

#include "pm/plan/app.hpp"
#include "pm/plan/threads.hpp"
#include "pm/processes.hpp"

namespace tern::pm {

// A launch that fails throws an Error whose code is the exit status.
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

struct Program {
  // With `logged_in`, the proxy's own environment comes from a login on this host, and shows
  // through wherever the app's says nothing.
  Program(const App& app, bool logged_in);

  ChildPlan plan;  // lacks what differs between ranks
  ThreadWishes threads;
  std::string notice;  // for the user, or empty
};

}  // namespace tern::pm
