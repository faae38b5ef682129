#include "mpi/io/storage.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "mpi/io/backoff.hpp"
#include "mpi/io/file_system.hpp"
#include "util/error.hpp"
#include "util/memory_limits.hpp"

namespace tern::io {
namespace {

// An open holds a shared lock on one of these while it patches, or while it writes without locks.
constexpr Range kPatchersNotice{INT64_MAX - 4, INT64_MAX - 3};
constexpr Range kPlainWritersNotice{INT64_MAX - 2, INT64_MAX - 1};
// Each open on NFS takes a shared lock on this one; see refresh().
constexpr Range kCacheLock{INT64_MAX - 6, INT64_MAX - 5};

int class_of_errno(int number) noexcept {
  switch (number) {
    case ENOENT:
      return MPI_ERR_NO_SUCH_FILE;
    case EACCES:
    case EPERM:
      return MPI_ERR_ACCESS;
    case EEXIST:
      return MPI_ERR_FILE_EXISTS;
    case ENOSPC:
      return MPI_ERR_NO_SPACE;
    case EDQUOT:
      return MPI_ERR_QUOTA;
    case EROFS:
      return MPI_ERR_READ_ONLY;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
      return MPI_ERR_BAD_FILE;
    case EBUSY:
    case ETXTBSY:
      return MPI_ERR_FILE_IN_USE;
    case ENOMEM:
      return MPI_ERR_NO_MEM;
    default:
      return MPI_ERR_IO;
  }
}

struct flock lock_of(Range range, short type) noexcept {
  struct flock lock {};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  lock.l_start = range.begin;
  lock.l_len = range.length();
  return lock;
}

// As write(2), but a pipe that has lost its reader raises no signal.
ssize_t write_to_pipe(int descriptor, const std::byte* from, std::size_t length) noexcept {
  sigset_t broken{};
  sigset_t before{};
  sigemptyset(&broken);
  sigaddset(&broken, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken, &before);
  const ssize_t put = write(descriptor, from, length);
  const int cause = errno;
  // A write that is cut short by the reader's going raises it too.
  const timespec at_once{};
  if (put != static_cast<ssize_t>(length)) sigtimedwait(&broken, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = cause;
  return put;
}

}  // namespace

void fail_on_file(std::string_view action, std::string_view name) {
  const int cause = errno;
  // The reason must survive the cut to MPI_MAX_ERROR_STRING.
  constexpr std::size_t kLongestName = 256;
  const std::size_t cut = name.size() > kLongestName ? name.size() - kLongestName : 0;
  const std::string what = fmt::format("{} '{}{}'", action, cut > 0 ? "..." : "", name.substr(cut));
  errno = cause;
  fail_system(what, class_of_errno(cause));
}

Storage::Exclusion::Exclusion(Storage& storage, Range range, Direction direction)
    : storage_(storage), range_(range), threads_(storage.exclusion_) {
  storage.await_lock(range, direction == Direction::write ? F_WRLCK : F_RDLCK);
}

void Storage::open(std::string_view name, int amode, bool creator, mode_t permissions) {
  name_ = name;
  int flags = O_CLOEXEC | O_NOCTTY;
  if (creator && (amode & MPI_MODE_CREATE) != 0) {
    flags |= O_CREAT | ((amode & MPI_MODE_EXCL) != 0 ? O_EXCL : 0);
  }
  const auto attempt = [&](int access) {
    return static_cast<int>(TEMP_FAILURE_RETRY(::open(name_.c_str(), flags | access, permissions)));
  };
  writable_ = (amode & MPI_MODE_RDONLY) == 0;
  unique_ = (amode & MPI_MODE_UNIQUE_OPEN) != 0;
  refresh_directories(name);
  struct stat status {};
  const bool exists = stat(name_.c_str(), &status) == 0;
  const bool sequential = (amode & MPI_MODE_SEQUENTIAL) != 0;
  if (S_ISFIFO(status.st_mode) && !sequential) {
    fail(MPI_ERR_AMODE, "'{}' is a pipe, which has no offsets; open it with MPI_MODE_SEQUENTIAL",
         name_);
  }
  pipe_ = sequential && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode));
  // Even a writer reads if it may, in order to patch. A pipe's writer must not count as its reader.
  const int access = !writable_ ? O_RDONLY : pipe_ ? O_WRONLY : O_RDWR;
  int number = attempt(access);
  readable_ = number >= 0 && access != O_WRONLY;
  if (number < 0 && errno == EACCES && (amode & MPI_MODE_WRONLY) != 0) number = attempt(O_WRONLY);
  if (number < 0) fail_on_file("open", name_);
  descriptor_ = Descriptor(number);
  if (fstat(number, &status) == 0 && S_ISDIR(status.st_mode)) {
    errno = EISDIR;
    fail_on_file("open", name_);
  }
  if (!S_ISREG(status.st_mode)) return;
  size_limit_ = file_size_limit();
  changed_ = name_is_new_ = creator && !exists;
  cached_ = on_nfs_ = is_on_nfs(number);
  refresh();
}

// It must not wait for the other end, which may have come and gone, or be on another host.
void Storage::join_pipe(std::string_view name, int amode) {
  name_ = name;
  pipe_ = true;
  writable_ = (amode & MPI_MODE_RDONLY) == 0;
  descriptor_ = Descriptor(
      ::open(name_.c_str(), (writable_ ? O_WRONLY : O_RDONLY) | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
  if (descriptor_) fcntl(descriptor_.get(), F_SETFL, 0);
}

void Storage::check_reached() const {
  if (descriptor_ || !pipe_) return;
  fail(MPI_ERR_UNSUPPORTED_OPERATION,
       "only rank 0's '{}' is open, and this rank cannot reach it; use the _ordered calls", name_);
}

// The kernel would end the process with SIGXFSZ. The limit may have been raised since the open.
void Storage::check_size_limit(Offset end) const {
  const auto needed = static_cast<std::uint64_t>(end);
  if (needed <= size_limit_ || needed <= file_size_limit()) return;
  fail(MPI_ERR_IO, "the file size limit of {} is too low for '{}'; raise it with 'ulimit -f'",
       size_text(file_size_limit()), name_);
}

void Storage::close() {
  // This host's own writes hide the others' from the check that its next open would make.
  if (writable_) refresh();
  // A forked child would otherwise keep the locks alive.
  if (cached_.exchange(false) && writable_) unlock(kCacheLock);
  withdraw_notice();
  if (descriptor_ && ::close(descriptor_.release()) != 0 && errno != EINTR) {
    fail_on_file("close", name_);
  }
}

Offset Storage::size() const {
  // Unlike fstat, this knows the size of a block device. No access uses the descriptor's offset.
  const Offset end = lseek(descriptor_.get(), 0, SEEK_END);
  if (end < 0) fail_on_file("find the size of", name_);
  return end;
}

void Storage::resize(Offset size) {
  if (size > this->size()) check_size_limit(size);
  if (TEMP_FAILURE_RETRY(ftruncate(descriptor_.get(), size)) != 0) {
    fail_on_file("resize", name_);
  }
  changed_ = true;
}

void Storage::allocate(Offset size) {
  if (size == 0) return;
  if (size > this->size()) check_size_limit(size);
  do {
    errno = posix_fallocate(descriptor_.get(), 0, size);
  } while (errno == EINTR);
  if (errno != 0) fail_on_file("allocate space for", name_);
  changed_ = true;
}

void Storage::flush() const {
  if (!writable_ || pipe_) return;
  // EINVAL is from a device that has nothing to flush.
  if (TEMP_FAILURE_RETRY(fdatasync(descriptor_.get())) != 0 && errno != EINVAL) {
    fail_on_file("flush", name_);
  }
}

void Storage::sync() {
  changed_ = false;
  flush();
  if (name_is_new_.exchange(false)) sync_directory_of(descriptor_.get());
}

void Storage::publish() const {
  if (on_nfs_ && descriptor_) flush();
}

// Taking a lock, even one that is held already, makes the client write back and drop its cache. A
// writer keeps it: with no lock on a file, the client widens a write to the whole cached page, and
// so undoes what another host has written there.
void Storage::refresh() noexcept {
  if (!cached_) return;
  struct flock lock = lock_of(kCacheLock, F_RDLCK);
  if (TEMP_FAILURE_RETRY(fcntl(descriptor_.get(), F_OFD_SETLK, &lock)) != 0) {
    // The other way to coherence, which on NFS needs no alignment.
    fcntl(descriptor_.get(), F_SETFL, O_DIRECT);
    cached_ = false;
  } else if (!writable_) {
    unlock(kCacheLock);
  }
}

Count Storage::read(Range range, std::byte* to) const {
  check_reached();
  Count done = 0;
  while (done < range.length()) {
    const Count got = TEMP_FAILURE_RETRY(
        pipe_ ? ::read(descriptor_.get(), to + done, range.length() - done)
              : pread(descriptor_.get(), to + done, range.length() - done, range.begin + done));
    if (got < 0) fail_on_file("read", name_);
    if (got == 0) break;
    done += got;
  }
  return done;
}

void Storage::read_padded(Range range, std::byte* to) const {
  const Count got = read(range, to);
  std::memset(to + got, 0, range.length() - got);
}

void Storage::write(Range range, const std::byte* from) {
  const std::optional<Exclusion> exclusion = exclude_patches(range);
  write_whole(range, from);
}

void Storage::write_whole(Range range, const std::byte* from) {
  check_reached();
  check_size_limit(range.end);
  for (Count done = 0; done < range.length();) {
    const Count put = TEMP_FAILURE_RETRY(
        pipe_ ? write_to_pipe(descriptor_.get(), from + done, range.length() - done)
              : pwrite(descriptor_.get(), from + done, range.length() - done, range.begin + done));
    if (put == 0) errno = ENOSPC;
    if (put <= 0) fail_on_file("write to", name_);
    done += put;
    changed_ = true;
  }
}

// A patch would undo another open's unlocked write. Each side posts its notice before it looks for
// the other's, so at least one gives way: by not patching, or by locking.
bool Storage::unopposed() {
  if (unique_) return true;
  const std::lock_guard lock(notice_);
  if (unopposed_) return *unopposed_;
  if (patching && locks_may_be_local(descriptor_.get())) return unopposed_.emplace(false);
  // A notice is a shared lock, which the system gives only to a descriptor that may read.
  if (!readable_) return unopposed_.emplace(!has_locks());
  const Range own = patching ? kPatchersNotice : kPlainWritersNotice;
  struct flock notice = lock_of(own, F_RDLCK);
  if (fcntl(descriptor_.get(), F_OFD_SETLK, &notice) != 0) return unopposed_.emplace(!patching);
  const std::optional<Range> rival = other_lock(patching ? kPlainWritersNotice : kPatchersNotice);
  // A lock that covers data too is some other program's, and no notice.
  unopposed_ = !rival || rival->begin < kDataLimit;
  if (!*unopposed_) unlock(own);
  return *unopposed_;
}

void Storage::withdraw_notice() noexcept {
  if (unopposed_.value_or(false)) unlock({kPatchersNotice.begin, kPlainWritersNotice.end});
  unopposed_.reset();
}

std::optional<Storage::Exclusion> Storage::exclude_patches(Range range) {
  if (pipe_ || (atomic && arbiter == nullptr) || (!patching && unopposed())) return std::nullopt;
  return std::optional<Exclusion>(std::in_place, *this, range, Direction::write);
}

short Storage::own_lock_type() const noexcept { return writable_ ? F_WRLCK : F_RDLCK; }

bool Storage::has_locks() const noexcept {
  struct flock lock = lock_of({0, 1}, F_WRLCK);
  return fcntl(descriptor_.get(), F_OFD_GETLK, &lock) == 0;
}

void Storage::await_lock(Range range, short type) const {
  struct flock lock = lock_of(range, type);
  // An NFS client that waits by itself may not ask again for 30 s.
  const int command = on_nfs_ ? F_OFD_SETLK : F_OFD_SETLKW;
  for (Backoff backoff; TEMP_FAILURE_RETRY(fcntl(descriptor_.get(), command, &lock)) != 0;
       backoff.pause()) {
    if (errno != EAGAIN) fail_on_file("lock part of", name_);
  }
}

void Storage::lock(Range range) const { await_lock(range, own_lock_type()); }

bool Storage::try_lock(Range range) const noexcept {
  struct flock lock = lock_of(range, own_lock_type());
  return fcntl(descriptor_.get(), F_OFD_SETLK, &lock) == 0;
}

void Storage::unlock(Range range) const noexcept {
  struct flock lock = lock_of(range, F_UNLCK);
  TEMP_FAILURE_RETRY(fcntl(descriptor_.get(), F_OFD_SETLK, &lock));
}

std::optional<Range> Storage::other_lock(Range range) const {
  struct flock lock = lock_of(range, F_WRLCK);
  if (fcntl(descriptor_.get(), F_OFD_GETLK, &lock) != 0) fail_on_file("test the locks of", name_);
  if (lock.l_type == F_UNLCK) return std::nullopt;
  return Range{lock.l_start, lock.l_len == 0 ? INT64_MAX : lock.l_start + lock.l_len};
}

}  // namespace tern::io
