// One process's descriptor of a file, and every system call on it. Nothing here needs the library
// lock, and callers give it up where they can. A failure throws its class and the system's reason.
//
// Data lies below kDataLimit. Locks above it keep the shared pointer (shared_pointer.hpp), and tell
// other opens of the file how this one writes.
//
// On NFS each host has a cache of its own. What is written is known to others after publish(), and
// what they have published is known here after refresh(). Elsewhere those do nothing.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "datatype/layout.hpp"
#include "util/descriptor.hpp"

namespace tern::io {

class Arbiter;

using Offset = MPI_Offset;

constexpr Offset kDataLimit = Offset{1} << 62;

// Bytes of the file, up to but not including `end`.
struct Range {
  [[nodiscard]] Count length() const noexcept { return end - begin; }
  [[nodiscard]] bool meets(const Range& other) const noexcept {
    return begin < other.end && other.begin < end && begin < end && other.begin < other.end;
  }

  Offset begin = 0;
  Offset end = 0;
};

enum class Direction : Count { read, write };

// Throws errno's class, with "cannot <action> '<name>': <errno's text>".
[[noreturn]] void fail_on_file(std::string_view action, std::string_view name);

class Storage {
 public:
  // Keeps other processes and threads from a range while it lasts; readers let in other readers.
  // A thread must not hold the library lock while it waits for one that is kept across MPI calls.
  class Exclusion {
   public:
    Exclusion(Storage& storage, Range range, Direction direction);
    Exclusion(const Exclusion&) = delete;
    Exclusion& operator=(const Exclusion&) = delete;
    ~Exclusion() { storage_.unlock(range_); }

   private:
    Storage& storage_;
    Range range_;
    std::lock_guard<std::mutex> threads_;  // the system's locks do not tell threads apart
  };

  // `amode` is MPI's. Only a `creator` heeds MPI_MODE_CREATE and MPI_MODE_EXCL.
  void open(std::string_view name, int amode, bool creator, mode_t permissions);
  // Opens a pipe that another process has open, if it can be reached from here.
  void join_pipe(std::string_view name, int amode);
  // For a pipe that has turned out to be another than that process's. Accesses then fail.
  void leave_pipe() noexcept { descriptor_ = {}; }
  // Does nothing the second time.
  void close();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  // A pipe, terminal or tape in sequential mode. Its accesses heed only the length of a range.
  [[nodiscard]] bool is_pipe() const noexcept { return pipe_; }
  [[nodiscard]] bool takes_turns() const noexcept {
    return arbiter != nullptr && (atomic || is_pipe());
  }
  [[nodiscard]] bool on_nfs() const noexcept { return on_nfs_; }
  [[nodiscard]] Offset size() const;
  void resize(Offset size);
  void allocate(Offset size);
  void sync();
  // Whether this process has made or changed the file since it last did that.
  [[nodiscard]] bool needs_sync() const noexcept { return changed_; }
  void publish() const;
  void refresh() noexcept;

  // Gives the bytes read, which are fewer than asked only at the end of the file.
  [[nodiscard]] Count read(Range range, std::byte* to) const;
  void write(Range range, const std::byte* from);

  // Reads a range into `scratch`, lets `change` alter it, and writes it back.
  template <class Change>
  void patch(Range range, std::byte* scratch, const Change& change) {
    const std::optional<Exclusion> exclusion = exclude_patches(range);
    read_padded(range, scratch);
    change();
    write_whole(range, scratch);
  }
  [[nodiscard]] bool may_patch() { return patching && readable_ && unopposed(); }
  // Before `patching` changes, while no access is under way.
  void withdraw_notice() noexcept;

  // The system's locks, which belong to this descriptor. They are exclusive unless the file is
  // read-only. try_lock leaves its reason in errno.
  [[nodiscard]] bool has_locks() const noexcept;
  void lock(Range range) const;
  [[nodiscard]] bool try_lock(Range range) const noexcept;
  void unlock(Range range) const noexcept;
  // Any one lock of another descriptor's that meets the range.
  [[nodiscard]] std::optional<Range> other_lock(Range range) const;

  // Collective calls set these, alike on every process, while no access is under way.
  // Some process may patch, and would undo a write to the bytes between its own: so all must lock.
  bool patching = false;
  // The caller holds an Exclusion for the whole of each access.
  bool atomic = false;
  // Not null where the system's locks will not do. Nobody then patches, and the caller has its turn
  // in place of an Exclusion.
  Arbiter* arbiter = nullptr;

 private:
  void check_reached() const;
  void flush() const;
  void check_size_limit(Offset end) const;
  bool unopposed();
  std::optional<Exclusion> exclude_patches(Range range);
  void read_padded(Range range, std::byte* to) const;
  void write_whole(Range range, const std::byte* from);
  void await_lock(Range range, short type) const;
  [[nodiscard]] short own_lock_type() const noexcept;

  Descriptor descriptor_;
  std::string name_;
  bool readable_ = false;
  bool writable_ = false;
  bool unique_ = false;
  bool pipe_ = false;
  bool on_nfs_ = false;
  // Any thread writes these, sequentially consistent.
  std::atomic<bool> cached_ = false;  // on NFS, unless accesses go straight to the server
  std::atomic<bool> changed_ = false;
  std::atomic<bool> name_is_new_ = false;
  std::uint64_t size_limit_ = UINT64_MAX;  // RLIMIT_FSIZE at the open, where it applies
  std::mutex exclusion_;
  std::mutex notice_;  // guards the next
  std::optional<bool> unopposed_;
};

}  // namespace tern::io
