// What a file's name and its file system demand, before and apart from any access.
#pragma once

#include <string_view>

namespace tern::io {

// Drops a prefix such as "ufs:", by which other MPIs choose a driver.
std::string_view without_driver(std::string_view name) noexcept;

// An NFS client remembers for up to a minute what a name led to, or that it led nowhere. This has
// it ask the server whether each directory on the way has changed.
void refresh_directories(std::string_view name);

// Forces the directory that holds an open file to the device, where it may be read.
void sync_directory_of(int descriptor) noexcept;

bool is_on_nfs(int descriptor) noexcept;

// Whether a lock that is granted may be unknown to other hosts, going by the mount alone.
bool locks_may_be_local(int descriptor);

}  // namespace tern::io
