// The calls that read and write: each is a direction, a way to find the place, and a manner.
#include <algorithm>

#include "api/io.hpp"
#include "mpi/io/agreement.hpp"
#include "mpi/io/collective.hpp"
#include "mpi/io/pending.hpp"
#include "mpi/io/relay.hpp"
#include "mpi/pt2pt/status.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/progress.hpp"

namespace tern::mpi {
namespace {

using io::Direction;
using io::Offset;
using io::Result;
using io::Transfer;

constexpr Direction kRead = Direction::read;
constexpr Direction kWrite = Direction::write;

// An explicit offset, or nothing for the individual pointer.
using Place = std::optional<Offset>;
constexpr Place kPointer;

// A transfer that has no place yet.
Transfer measure(const File& file, Direction direction, const Buffer& buffer) {
  file.require(direction);
  const io::View& view = *file.view;
  const Count bytes = view.representation.size_of(buffer);
  if (view.representation.is_verbatim(direction) && bytes != static_cast<Count>(buffer.bytes())) {
    fail(MPI_ERR_CONVERSION, "'{}' changes the data's size, so it needs a conversion function",
         view.representation.name);
  }
  if (bytes % view.etype_size() != 0) {
    fail(MPI_ERR_TYPE, "the data has {} bytes, which is no whole number of etypes of {} bytes",
         bytes, view.etype_size());
  }
  return {direction, buffer, 0, direction == kRead && view.is_empty() ? 0 : bytes};
}

// The pointer moves at once, so that other threads and later calls go on from there.
Transfer locate(File& file, Direction direction, Place place, const Buffer& buffer) {
  file.require_random_access();
  Transfer transfer = measure(file, direction, buffer);
  transfer.position = file.view->position_of(place.value_or(file.pointer), transfer.bytes);
  transfer.follows_data = !place;
  if (!place) file.pointer += file.etypes_in(transfer.bytes);
  return transfer;
}

ch3::Status independent(File& file, Direction direction, Place place, const Buffer& buffer) {
  const Transfer transfer = locate(file, direction, place, buffer);
  return file.conclude(transfer, io::run_alone(file.storage, *file.view, transfer));
}

Transfer locate_shared(File& file, Direction direction, const Buffer& buffer) {
  Transfer transfer = measure(file, direction, buffer);
  const Count etypes = file.etypes_in(transfer.bytes);
  // Before the pointer moves for a transfer that could never fit.
  static_cast<void>(file.view->position_of(0, transfer.bytes));
  Offset offset = 0;
  {
    const ch3::Unlocked unlocked;
    offset = file.shared_pointer.advance(etypes);
  }
  transfer.position = file.view->position_of(offset, transfer.bytes);
  return transfer;
}

ch3::Status shared(File& file, Direction direction, const Buffer& buffer) {
  return io::run_alone(file.storage, *file.view, locate_shared(file, direction, buffer)).status;
}

// A process whose arguments are wrong takes part with no data, so that none waits for it.
template <class Make>
Transfer or_nothing(Direction direction, int& error, const Make& make) {
  try {
    return make();
  } catch (const Error& failure) {
    error = record_failure(failure);
    return {direction, Buffer::of_bytes(nullptr, 0)};
  }
}

ch3::Status collective(File& file, Direction direction, Place place, const Buffer& buffer) {
  int error = MPI_SUCCESS;
  const Transfer transfer =
      or_nothing(direction, error, [&] { return locate(file, direction, place, buffer); });
  const Result result = io::run_collective(file, transfer);
  if (error != MPI_SUCCESS) fail_recorded(error);
  return file.conclude(transfer, result);
}

// A pipe's data is relayed here, which gives a result.
std::pair<Transfer, std::optional<Result>> locate_ordered(File& file, Direction direction,
                                                          const Buffer& buffer) {
  int error = MPI_SUCCESS;
  Transfer transfer =
      or_nothing(direction, error, [&] { return measure(file, direction, buffer); });
  struct Turn {
    Offset known;
    Count etypes;
  };
  const std::vector<Turn> turns =
      io::from_all(file.comm(), Turn{file.shared_pointer.known(), file.etypes_in(transfer.bytes)});
  Offset next = 0;
  for (const Turn& turn : turns) next = std::max(next, turn.known);
  Offset offset = 0;
  for (int rank = 0; rank < file.comm().size(); ++rank) {
    if (rank == file.comm().rank()) offset = next;
    next += std::min(turns[rank].etypes, io::kDataLimit - next);
  }
  file.shared_pointer.reset(next);
  std::optional<Result> relayed;
  if (file.storage.is_pipe()) relayed = io::relay_in_order(file, transfer);
  if (error != MPI_SUCCESS) fail_recorded(error);
  if (!relayed) transfer.position = file.view->position_of(offset, transfer.bytes);
  return {transfer, relayed};
}

ch3::Status ordered(File& file, Direction direction, const Buffer& buffer) {
  const auto [transfer, relayed] = locate_ordered(file, direction, buffer);
  return (relayed ? *relayed : io::run_alone(file.storage, *file.view, transfer)).status;
}

ch3::Request* begin_ordered(File& file, Direction direction, const Buffer& buffer) {
  const auto [transfer, relayed] = locate_ordered(file, direction, buffer);
  return relayed ? &io::completed(file, transfer, *relayed) : &io::start_alone(file, transfer);
}

template <class Start>
ch3::Request* take_part(File& file, Direction direction, Place place, const Buffer& buffer,
                        const Start& start) {
  int error = MPI_SUCCESS;
  ch3::Request& request = start(
      file, or_nothing(direction, error, [&] { return locate(file, direction, place, buffer); }));
  if (error == MPI_SUCCESS) return &request;
  request.release();
  fail_recorded(error);
}

ch3::Request* start_all(File& file, Direction direction, Place place, const Buffer& buffer) {
  if (!file.may_aggregate() || file.view->representation.kind == io::Representation::Kind::user) {
    return &io::start_alone(file, locate(file, direction, place, buffer));
  }
  return take_part(file, direction, place, buffer, io::start_collective);
}

ch3::Request* begin_all(File& file, Direction direction, Place place, const Buffer& buffer) {
  return take_part(file, direction, place, buffer, io::begin_collective);
}

// `call` is what the two halves have in common in their names.
template <class Run>
void begin_split(File& file, std::string_view call, const Run& run) {
  if (file.split) {
    fail(MPI_ERR_IO, "a split collective is already active; call MPI_File_{}_end first",
         file.split->call);
  }
  file.split = {call, run()};
}

void end_split(File& file, std::string_view call, MPI_Status* status) {
  if (!file.split || file.split->call != call) {
    fail(MPI_ERR_IO, "there is no MPI_File_{}_begin to end", call);
  }
  ch3::Request& request = *file.split->request;
  file.split.reset();
  ch3::wait(request);
  const ch3::Status ended = request.status;
  request.release();
  report(status, ended);
}

}  // namespace

void file_read(File& fh, const Buffer& buf, MPI_Status* status) {
  report(status, independent(fh, kRead, kPointer, buf));
}

void file_iread(File& fh, const Buffer& buf, ch3::Request*& request) {
  request = &io::start_alone(fh, locate(fh, kRead, kPointer, buf));
}

void file_read_all(File& fh, const Buffer& buf, MPI_Status* status) {
  report(status, collective(fh, kRead, kPointer, buf));
}

void file_iread_all(File& fh, const Buffer& buf, ch3::Request*& request) {
  request = start_all(fh, kRead, kPointer, buf);
}

void file_read_all_begin(File& fh, const Buffer& buf) {
  begin_split(fh, "read_all", [&] { return begin_all(fh, kRead, kPointer, buf); });
}

void file_read_all_end(File& fh, void* /*buf*/, MPI_Status* status) {
  end_split(fh, "read_all", status);
}

void file_read_at(File& fh, MPI_Offset offset, const Buffer& buf, MPI_Status* status) {
  report(status, independent(fh, kRead, offset, buf));
}

void file_iread_at(File& fh, MPI_Offset offset, const Buffer& buf, ch3::Request*& request) {
  request = &io::start_alone(fh, locate(fh, kRead, offset, buf));
}

void file_read_at_all(File& fh, MPI_Offset offset, const Buffer& buf, MPI_Status* status) {
  report(status, collective(fh, kRead, offset, buf));
}

void file_iread_at_all(File& fh, MPI_Offset offset, const Buffer& buf, ch3::Request*& request) {
  request = start_all(fh, kRead, offset, buf);
}

void file_read_at_all_begin(File& fh, MPI_Offset offset, const Buffer& buf) {
  begin_split(fh, "read_at_all", [&] { return begin_all(fh, kRead, offset, buf); });
}

void file_read_at_all_end(File& fh, void* /*buf*/, MPI_Status* status) {
  end_split(fh, "read_at_all", status);
}

void file_read_shared(File& fh, const Buffer& buf, MPI_Status* status) {
  report(status, shared(fh, kRead, buf));
}

void file_iread_shared(File& fh, const Buffer& buf, ch3::Request*& request) {
  request = &io::start_alone(fh, locate_shared(fh, kRead, buf));
}

void file_read_ordered(File& fh, const Buffer& buf, MPI_Status* status) {
  report(status, ordered(fh, kRead, buf));
}

void file_read_ordered_begin(File& fh, const Buffer& buf) {
  begin_split(fh, "read_ordered", [&] { return begin_ordered(fh, kRead, buf); });
}

void file_read_ordered_end(File& fh, void* /*buf*/, MPI_Status* status) {
  end_split(fh, "read_ordered", status);
}

void file_write(File& fh, const Buffer& buf, MPI_Status* status) {
  report(status, independent(fh, kWrite, kPointer, buf));
}

void file_iwrite(File& fh, const Buffer& buf, ch3::Request*& request) {
  request = &io::start_alone(fh, locate(fh, kWrite, kPointer, buf));
}

void file_write_all(File& fh, const Buffer& buf, MPI_Status* status) {
  report(status, collective(fh, kWrite, kPointer, buf));
}

void file_iwrite_all(File& fh, const Buffer& buf, ch3::Request*& request) {
  request = start_all(fh, kWrite, kPointer, buf);
}

void file_write_all_begin(File& fh, const Buffer& buf) {
  begin_split(fh, "write_all", [&] { return begin_all(fh, kWrite, kPointer, buf); });
}

void file_write_all_end(File& fh, const void* /*buf*/, MPI_Status* status) {
  end_split(fh, "write_all", status);
}

void file_write_at(File& fh, MPI_Offset offset, const Buffer& buf, MPI_Status* status) {
  report(status, independent(fh, kWrite, offset, buf));
}

void file_iwrite_at(File& fh, MPI_Offset offset, const Buffer& buf, ch3::Request*& request) {
  request = &io::start_alone(fh, locate(fh, kWrite, offset, buf));
}

void file_write_at_all(File& fh, MPI_Offset offset, const Buffer& buf, MPI_Status* status) {
  report(status, collective(fh, kWrite, offset, buf));
}

void file_iwrite_at_all(File& fh, MPI_Offset offset, const Buffer& buf, ch3::Request*& request) {
  request = start_all(fh, kWrite, offset, buf);
}

void file_write_at_all_begin(File& fh, MPI_Offset offset, const Buffer& buf) {
  begin_split(fh, "write_at_all", [&] { return begin_all(fh, kWrite, offset, buf); });
}

void file_write_at_all_end(File& fh, const void* /*buf*/, MPI_Status* status) {
  end_split(fh, "write_at_all", status);
}

void file_write_shared(File& fh, const Buffer& buf, MPI_Status* status) {
  report(status, shared(fh, kWrite, buf));
}

void file_iwrite_shared(File& fh, const Buffer& buf, ch3::Request*& request) {
  request = &io::start_alone(fh, locate_shared(fh, kWrite, buf));
}

void file_write_ordered(File& fh, const Buffer& buf, MPI_Status* status) {
  report(status, ordered(fh, kWrite, buf));
}

void file_write_ordered_begin(File& fh, const Buffer& buf) {
  begin_split(fh, "write_ordered", [&] { return begin_ordered(fh, kWrite, buf); });
}

void file_write_ordered_end(File& fh, const void* /*buf*/, MPI_Status* status) {
  end_split(fh, "write_ordered", status);
}

}  // namespace tern::mpi
