// A stand-in for a network file system, in place of the C library's calls in this program. Each
// descriptor is a host of its own. STAND_IN chooses one, for the files that the library opens:
//
//   nfs            caches pages and the size, as Linux's NFS client does
//   nfs-nolock     the same, with locks that are granted but that no other host sees
//   nfs-no-lockd   the same, with no locks
//   fuse           no cache, and locks as for nfs-nolock
#pragma once

#include <atomic>
#include <string>
#include <string_view>

namespace test {

// Empty if there is none.
std::string_view stand_in();

// Opens of that name fail here, until its directory has been asked for afresh.
void remember_as_missing(const std::string& path);

// The calls so far, with or without a stand-in.
extern std::atomic<int> data_syncs;
extern std::atomic<int> directory_syncs;
extern std::atomic<int> file_reads;
// If not zero, fdatasync fails with it.
extern std::atomic<int> sync_error;

}  // namespace test
