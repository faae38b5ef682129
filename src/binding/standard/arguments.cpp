#include "binding/standard/arguments.hpp"

#include "binding/entry.hpp"

namespace tern::standard {
namespace {

template <class Question>
int ask(Handle handle, Question question) noexcept {
  const ch3::ReadLock reading;
  const Comm* const comm = mpi::detail::held<Comm>(Comms::native(handle));
  return comm == nullptr ? 0 : static_cast<int>(question(*comm));
}

}  // namespace

StatusArray::StatusArray(Status* user, int length) : user_(user), room_(user, length) {
  std::fill_n(room_.data(), room_.size(), kUnwrittenStatus);
}

StatusArray::~StatusArray() {
  for (std::size_t i = 0; i < room_.size(); ++i) store_status(room_[i], user_[i]);
}

InStatus::InStatus(const Status* user) noexcept {
  if (user == nullptr) return;
  native_ = {user->count_lo, user->count_hi_and_cancelled, user->source, user->tag, user->error};
}

InOutStatus::~InOutStatus() {
  if (!native_) return;
  user_->source = native_->MPI_SOURCE;
  user_->tag = native_->MPI_TAG;
  user_->error = native_->MPI_ERROR;
  user_->count_lo = native_->count_lo;
  user_->count_hi_and_cancelled = native_->count_hi_and_cancelled;
}

int peer_count(Handle comm, const void* buffer) noexcept {
  if (Buffers::native(buffer) == MPI_IN_PLACE) return 0;
  return ask(comm, [](const Comm& found) { return found.peer_count(); });
}

int source_count(Handle comm) noexcept {
  return ask(comm,
             [](const Comm& found) { return found.topology ? found.topology->sources.size() : 0; });
}

int destination_count(Handle comm) noexcept {
  return ask(comm, [](const Comm& found) {
    return found.topology ? found.topology->destinations.size() : 0;
  });
}

bool is_root(int root, Handle comm) noexcept {
  return ask(comm, [root](const Comm& found) { return found.rank() == root; }) != 0;
}

int failed(const char* call, const std::exception& error) {
  const ch3::Locked locked;
  return Codes::standard(binding::report(call, error, binding::Via::comm, MPI_COMM_NULL));
}

}  // namespace tern::standard
