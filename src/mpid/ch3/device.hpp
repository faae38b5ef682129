// The life of the channel device. It starts with the first session and stays until exit, since
// another session may follow the last.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/trace/explanation.hpp"

namespace tern::ch3 {

// Joins the job, at the first call. Under Tern's launcher it waits for other ranks only if all are
// bound to call it, and then only to agree on a hardware fabric.
void start_device(bool all_ranks_call = false);

// Whether start_device has been called; most settings are fixed from then on.
bool device_started() noexcept;
// Takes up a change to the settings of polling and waiting.
void retune();

// Whether several threads may call at once.
void set_threaded(bool threaded) noexcept;

// From now on they may, whatever set_threaded says.
void stay_threaded() noexcept;
bool is_threaded() noexcept;

// As progress/thread.hpp has it. It takes the place of the helper thread.
void start_progress_thread();
// Ends either, until the next start_device.
void stop_threads() noexcept;

// They may be set before the device starts.
LauncherHooks& launcher_hooks() noexcept;

// For the end of the last session: returns once nothing that was sent can be lost by exiting.
// `job_is_done` says that no rank of this job will receive any more.
void drain_device(bool job_is_done);

struct NetmodStatus {
  std::int64_t period;
  std::int64_t polls;
  bool connected;
};
// Nothing if no netmod of that name is loaded.
std::optional<NetmodStatus> netmod_status(std::string_view name);
// Those that are loaded.
std::vector<std::string> netmod_names();

}  // namespace tern::ch3
