// What the parts of MPI_T tell each other. The categories are the sections of the settings.
#pragma once

#include <string_view>
#include <vector>

#include "util/settings.hpp"

namespace tern::mpi::tools {

// The control variables. Their `value` is not kept up to date.
const std::vector<SettingDescription>& control_variables();

// The category of each, by index. Performance variables are added as plug-in netmods are loaded.
std::vector<std::string_view> categories_of_performance_variables();
std::vector<std::string_view> categories_of_events();

// For the last MPI_T_finalize.
void free_control_handles() noexcept;
void free_performance_sessions() noexcept;
void free_event_registrations() noexcept;

}  // namespace tern::mpi::tools
