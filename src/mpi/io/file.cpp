// Opening, closing and the calls on a file as a whole.
#include "mpi/io/file.hpp"

#include <fcntl.h>

#include <bit>

#include "api/io.hpp"
#include "comm/group.hpp"
#include "mpi/communicator/construct.hpp"
#include "mpi/io/agreement.hpp"
#include "mpi/io/file_system.hpp"
#include "mpi/memory/kinds.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/progress.hpp"

namespace tern {

void File::require(io::Direction direction) const {
  if (direction == io::Direction::write && has_mode(MPI_MODE_RDONLY)) {
    fail(MPI_ERR_READ_ONLY, "'{}' was opened with MPI_MODE_RDONLY; use MPI_MODE_RDWR to change it",
         storage.name());
  }
  if (direction == io::Direction::read && has_mode(MPI_MODE_WRONLY)) {
    fail(MPI_ERR_ACCESS, "'{}' was opened with MPI_MODE_WRONLY; use MPI_MODE_RDWR to read it",
         storage.name());
  }
}

void File::require_random_access() const {
  if (has_mode(MPI_MODE_SEQUENTIAL)) {
    fail(MPI_ERR_UNSUPPORTED_OPERATION,
         "'{}' was opened with MPI_MODE_SEQUENTIAL, which allows only shared and ordered access",
         storage.name());
  }
}

ch3::Status File::conclude(const io::Transfer& transfer, const io::Result& result) noexcept {
  if (transfer.follows_data && result.file_bytes < transfer.bytes &&
      pointer == etypes_in(transfer.position + transfer.bytes)) {
    pointer = etypes_in(transfer.position + result.file_bytes);
  }
  return result.status;
}

void File::settle() const {
  ch3::wait_until([this] { return pending_accesses == 0; },
                  [this](ch3::Explanation& why) { why.awaits("a nonblocking access", &comm()); });
}

void File::make_coherent() {
  io::together(comm(), [&] {
    const ch3::Unlocked unlocked;
    storage.publish();
  });
  const ch3::Unlocked unlocked;
  storage.refresh();
}

}  // namespace tern

namespace tern::mpi {
namespace {

void check_amode(int amode) {
  constexpr int kAccess = MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR;
  constexpr int kAll = kAccess | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE |
                       MPI_MODE_UNIQUE_OPEN | MPI_MODE_SEQUENTIAL | MPI_MODE_APPEND;
  if ((amode & ~kAll) != 0) fail(MPI_ERR_AMODE, "amode has bits that are no MPI_MODE_ of files");
  if (std::popcount(static_cast<unsigned>(amode & kAccess)) != 1) {
    fail(MPI_ERR_AMODE, "amode must have exactly one of MPI_MODE_RDONLY, _WRONLY and _RDWR");
  }
  if ((amode & MPI_MODE_RDONLY) != 0 && (amode & (MPI_MODE_CREATE | MPI_MODE_EXCL)) != 0) {
    fail(MPI_ERR_AMODE, "MPI_MODE_RDONLY does not go with MPI_MODE_CREATE or MPI_MODE_EXCL");
  }
  if ((amode & MPI_MODE_RDWR) != 0 && (amode & MPI_MODE_SEQUENTIAL) != 0) {
    fail(MPI_ERR_AMODE, "MPI_MODE_RDWR does not go with MPI_MODE_SEQUENTIAL");
  }
}

bool on_one_host(const ch3::RankMap& members) {
  for (int rank = 1; rank < members.size(); ++rank) {
    if (ch3::node_of(members.at(rank)) != ch3::node_of(members.at(0))) return false;
  }
  return true;
}

// What rank 0 finds out for all.
struct Opening {
  io::SharedPointer::Region region;
  io::Offset start = 0;
  Count is_pipe = 0;
};

Opening open_first(File& file, std::string_view name, mode_t permissions) {
  const bool alone = file.comm().size() == 1;
  const ch3::Unlocked unlocked;
  if (file.has_mode(MPI_MODE_DELETE_ON_CLOSE) && !name.starts_with('/')) {
    file.directory = Descriptor(open(".", O_PATH | O_CLOEXEC));
    if (!file.directory) io::fail_on_file("find the directory of", name);
  }
  file.storage.open(name, file.amode, true, permissions);
  const bool is_pipe = file.storage.is_pipe();
  return {alone ? io::SharedPointer::Region{} : file.shared_pointer.claim(),
          file.has_mode(MPI_MODE_APPEND) && !is_pipe ? file.storage.size() : 0, is_pipe ? 1 : 0};
}

// Says whether this process's locks and rank 0's know of each other.
bool open_rest(File& file, std::string_view name, const Opening& opening) {
  const bool first = file.comm().rank() == 0;
  bool locks_hold = first && (file.comm().size() > 1 || file.storage.has_locks());
  try {
    io::together(file.comm(), [&] {
      if (first) return;
      const ch3::Unlocked unlocked;
      if (opening.is_pipe != 0) {
        file.storage.join_pipe(name, file.amode);
      } else {
        file.storage.open(name, file.amode, false, 0);
      }
      locks_hold = file.shared_pointer.sees_claim(opening.region);
      if (opening.is_pipe != 0 && !locks_hold) file.storage.leave_pipe();
    });
  } catch (const Error&) {
    // Only then is the file known to be this call's own, and it would make a second try fail.
    if (first && file.has_mode(MPI_MODE_CREATE) && file.has_mode(MPI_MODE_EXCL)) {
      unlink(file.storage.name().c_str());
    }
    throw;
  }
  return locks_hold;
}

// A file that is about to be deleted has nothing to keep.
void sync_before_close(File& file) {
  if (file.has_mode(MPI_MODE_DELETE_ON_CLOSE) || !file.storage.needs_sync()) return;
  const ch3::Unlocked unlocked;
  if (file.hints.sync_on_close != 0) return file.storage.sync();
  file.storage.publish();
}

void close_here(File& file) {
  const ch3::Unlocked unlocked;
  file.shared_pointer.leave();
  file.storage.close();
}

// For the calls that rank 0 makes for all, once every rank has finished its earlier accesses.
void change_size(File& file, MPI_Offset size, void (io::Storage::*change)(io::Offset)) {
  file.require(io::Direction::write);
  file.require_random_access();
  file.settle();
  io::require_same(file.comm(), size, "size");
  check_not_negative(size, "size", MPI_ERR_ARG);
  file.make_coherent();
  io::together(file.comm(), [&] {
    if (file.comm().rank() != 0) return;
    const ch3::Unlocked unlocked;
    (file.storage.*change)(size);
  });
  file.make_coherent();
}

}  // namespace

// Never destroyed: users call MPI from exit handlers and static destructors.
Ref<ErrorHandler>& default_file_handler() {
  static auto* const handler = new Ref<ErrorHandler>(&ErrorHandler::predefined(MPI_ERRORS_RETURN));
  return *handler;
}

ErrorTarget file_error_target(int number) {
  if (auto* file = detail::held<File>(number)) return error_target(*file);
  return {default_file_handler(), File::kNullHandle, {}};
}

void file_open(Comm& comm, std::string_view filename, int amode, const Info* info, Ref<File>& fh) {
  check_intracommunicator(comm, "comm");
  const Ref<File> file = make_ref<File>(clone(comm), amode);
  Comm& own = file->comm();
  own.name = fmt::format("file '{}'", filename);
  file->error_handler = default_file_handler();
  file->one_host = on_one_host(*own.members);
  file->hints = io::Hints(file->one_host);
  io::require_same(own, amode, "amode");
  check_amode(amode);

  const std::string_view name = io::without_driver(filename);
  Opening opening;
  io::together(own, [&] {
    if (own.rank() == 0) opening = open_first(*file, name, io::permissions_of(info));
  });
  io::take_from_first(own, opening);
  const bool locks_hold = open_rest(*file, name, opening);
  if (io::greatest_of_all(own, {locks_hold ? 0 : 1})[0] != 0 || opening.is_pipe != 0) {
    file->arbiter = std::make_unique<io::Arbiter>(own);
    file->storage.arbiter = file->arbiter.get();
  }
  file->shared_pointer.use(opening.region);
  file->shared_pointer.reset(opening.start);
  file->pointer = opening.start;
  Datatype& byte = Datatype::predefined(MPI_BYTE);
  file->view = make_ref<io::View>(0, byte, byte, io::Representation::named("native"), true);
  file_set_info(*file, info);
  fh = file;
}

// The shared pointer's locks must stay until no rank can use it, and rank 0's claim to them
// longest. A file that cannot be synced is closed all the same.
void file_close(File& fh) {
  fh.settle();
  if (const auto split = std::exchange(fh.split, std::nullopt)) split->request->release();
  std::optional<Error> unsynced;
  try {
    io::together(fh.comm(), [&] { sync_before_close(fh); });
  } catch (const Error& error) {
    unsynced = error;
  }
  fh.storage.arbiter = nullptr;
  const bool first = fh.comm().rank() == 0;
  io::together(fh.comm(), [&] {
    if (const auto arbiter = std::move(fh.arbiter)) arbiter->close();
    if (!first) close_here(fh);
  });
  io::together(fh.comm(), [&] {
    if (!first) return;
    close_here(fh);
    if (!fh.has_mode(MPI_MODE_DELETE_ON_CLOSE)) return;
    const ch3::Unlocked unlocked;
    if (unlinkat(fh.directory.get(), fh.storage.name().c_str(), 0) != 0 && errno != ENOENT) {
      io::fail_on_file("delete", fh.storage.name());
    }
  });
  if (unsynced) throw Error(*unsynced);
}

void file_delete(std::string_view filename, const Info* /*info*/) {
  const ch3::Unlocked unlocked;
  const std::string name(io::without_driver(filename));
  io::refresh_directories(name);
  if (unlink(name.c_str()) != 0) io::fail_on_file("delete", name);
}

void file_set_size(File& fh, MPI_Offset size) { change_size(fh, size, &io::Storage::resize); }

void file_preallocate(File& fh, MPI_Offset size) { change_size(fh, size, &io::Storage::allocate); }

void file_get_size(File& fh, MPI_Offset& size) {
  const ch3::Unlocked unlocked;
  if (fh.atomic) fh.storage.refresh();
  size = fh.storage.size();
}

void file_get_group(File& fh, Ref<Group>& group) {
  group = Group::of(fh.comm().members, fh.comm().session);
}

void file_get_amode(File& fh, int& amode) { amode = fh.amode; }

void file_set_info(File& fh, const Info* info) {
  fh.settle();
  take_asserted_memory_kinds(info, fh.comm().hints.asserted_memory_kinds);
  fh.hints.apply(info);
  io::take_from_first(fh.comm(), fh.hints);
}

void file_get_info(File& fh, Ref<Info>& info_used) {
  info_used = make_ref<Info>();
  if (fh.storage.name().size() < MPI_MAX_INFO_VAL) info_used->set("filename", fh.storage.name());
  fh.hints.report(*info_used, fh.comm().size());
  report_memory_kinds(*info_used, fh.comm().session.get(), fh.comm().hints.asserted_memory_kinds);
}

void file_set_atomicity(File& fh, bool flag) {
  fh.settle();
  io::require_same(fh.comm(), flag ? 1 : 0, "flag");
  if (flag != fh.atomic) fh.make_coherent();
  fh.atomic = flag;
  fh.storage.atomic = flag && !fh.has_mode(MPI_MODE_RDONLY);
}

void file_get_atomicity(File& fh, bool& flag) { flag = fh.atomic; }

void file_sync(File& fh) {
  fh.settle();
  const ch3::Unlocked unlocked;
  fh.storage.sync();
  fh.storage.refresh();
}

}  // namespace tern::mpi
