#include "gpu/shim/call.hpp"

#include <map>
#include <utility>

#ifdef __SANITIZE_THREAD__
extern "C" void AnnotateIgnoreReadsBegin(const char* file, int line);
extern "C" void AnnotateIgnoreReadsEnd(const char* file, int line);
#endif

namespace shim {

namespace {

// A window is copied back whole at each synchronisation, even while other threads and ranks update
// parts of it. The program reads such a part only after a later one, which copies it again.
struct [[maybe_unused]] UnorderedReads {
#ifdef __SANITIZE_THREAD__
  UnorderedReads() { AnnotateIgnoreReadsBegin(__FILE__, __LINE__); }
  UnorderedReads(const UnorderedReads&) = delete;
  ~UnorderedReads() { AnnotateIgnoreReadsEnd(__FILE__, __LINE__); }
#endif
};

struct WindowState {
  Shared memory;
  std::map<Shared, int> targets;  // of the operations that await a flush
};

// Never destroyed, like the device.
struct Pending {
  std::mutex lock;
  std::map<MPI_Request, Shared> requests;
  std::map<MPI_Win, WindowState> windows;
  std::map<MPI_File, Shared> files;
  std::vector<Shared> abandoned;
}& pending = *new Pending;

template <class Map>
Shared lookup(const Map& map, typename Map::key_type key) {
  const std::lock_guard guard(pending.lock);
  const auto found = map.find(key);
  return found != map.end() ? found->second : nullptr;
}

// Null unless that is a mirrored partition.
Mirror* partition_of(const Shared& operation, int partition, Span& part) {
  if (!operation || operation->mirrors.empty()) return nullptr;
  if (partition < 0 || partition >= operation->partitions) return nullptr;
  part = operation->first_partition.shifted(partition * operation->partition_stride);
  return operation->mirrors[0].get();
}

}  // namespace

void Operation::download() const {
  for (const auto& each : mirrors) each->download_changes(each->span());
}

void Call::mirror() {
  const auto place = [](const Buffer& buffer) {
    return buffer.span.shifted(reinterpret_cast<MPI_Aint>(*buffer.argument));
  };
  for (const Buffer& a : buffers_) {
    for (const Buffer& b : buffers_) {
      if (&a != &b && place(a).begin < place(b).end && place(b).begin < place(a).end) return;
    }
  }
  for (const Buffer& each : buffers_) {
    if (auto made = Mirror::of(static_cast<char*>(*each.argument), each.span, each.writable)) {
      *each.argument = operation_->mirrors.emplace_back(std::move(made))->buffer();
    }
  }
}

int Call::done(int result) {
  operation_->download();
  return result;
}

int Call::until_request(int result, const MPI_Request* request, bool persistent) {
  if (result != MPI_SUCCESS) return result;
  operation_->persistent = persistent;
  operation_->active = !persistent;
  std::unique_lock guard(pending.lock);
  const Shared former = std::exchange(pending.requests[*request], operation_);
  guard.unlock();
  // Operations that are complete from the start may share a handle.
  if (former) former->download();
  return result;
}

int Call::until_partitions(int result, const MPI_Request* request, int partitions, MPI_Count count,
                           MPI_Datatype type) {
  if (result != MPI_SUCCESS) return result;
  operation_->partitions = partitions;
  operation_->first_partition = block(count, type);
  operation_->partition_stride = count * extent_of(type);
  return until_request(result, request, true);
}

int Call::until_flush(int result, MPI_Win win, int target) {
  const std::lock_guard guard(pending.lock);
  if (result == MPI_SUCCESS) pending.windows[win].targets.emplace(operation_, target);
  return result;
}

int Call::until_end(int result, MPI_File file) {
  const std::lock_guard guard(pending.lock);
  if (result == MPI_SUCCESS) pending.files[file] = operation_;
  return result;
}

int Call::until_free(int result, const MPI_Win* win) {
  const std::lock_guard guard(pending.lock);
  if (result == MPI_SUCCESS) pending.windows[*win].memory = operation_;
  return result;
}

Requests::Requests(const char* function, int count, const MPI_Request* requests)
    : watch_(function), requests_(requests) {
  for (int i = 0; requests != nullptr && i < count; ++i) {
    found_.emplace_back(requests[i], lookup(pending.requests, requests[i]));
  }
}

void Requests::start() {
  for (const auto& [handle, operation] : found_) {
    if (!operation || std::exchange(operation->active, true)) continue;
    for (const auto& each : operation->mirrors) each->upload(each->span());
  }
}

void Requests::ready(int first, int last) {
  Span part;
  for (int partition = first; partition <= last; ++partition) {
    Mirror* mirror = partition_of(found_[0].second, partition, part);
    if (mirror == nullptr || mirror->writable()) return;
    mirror->upload(part);
  }
}

int Requests::arrived(int result, int partition, const int* flag) {
  Span part;
  Mirror* mirror = partition_of(found_[0].second, partition, part);
  if (mirror != nullptr && result == MPI_SUCCESS && *flag != 0) mirror->download_changes(part);
  return result;
}

int Requests::freed(int result) {
  if (result != MPI_SUCCESS || !found_[0].second) return result;
  forget(0);
  const std::lock_guard guard(pending.lock);
  if (found_[0].second->active) pending.abandoned.push_back(found_[0].second);
  return result;
}

int Requests::tested(int result, bool completes, const int* flag, const int* count,
                     const int* indices) {
  int error_class = MPI_SUCCESS;
  PMPI_Error_class(result, &error_class);
  if (error_class == MPI_ERR_ARG || error_class == MPI_ERR_REQUEST) return result;
  if (flag != nullptr && *flag == 0) return result;
  const int number = count != nullptr ? *count : indices != nullptr ? 1 : std::ssize(found_);
  for (int i = 0; i < number; ++i) {
    const std::size_t index = indices != nullptr ? indices[i] : i;
    if (index >= found_.size() || !found_[index].second) continue;
    Operation& operation = *found_[index].second;
    operation.download();
    if (completes && operation.persistent) operation.active = false;
    if (requests_[index] == MPI_REQUEST_NULL) forget(index);
  }
  return result;
}

void Requests::forget(std::size_t index) {
  const std::lock_guard guard(pending.lock);
  const auto entry = pending.requests.find(found_[index].first);
  if (entry != pending.requests.end() && entry->second == found_[index].second) {
    pending.requests.erase(entry);
  }
}

Synchronisation::Synchronisation(const char* function, MPI_Win win, int target)
    : watch_(function), win_(win) {
  std::unique_lock guard(pending.lock);
  const WindowState& window = pending.windows[win];
  for (const auto& [operation, its_target] : window.targets) {
    if (target == kAll || target == its_target) completed_.push_back(operation);
  }
  if (window.memory && !window.memory->mirrors.empty()) memory_ = window.memory;
  guard.unlock();
  if (memory_) memory_->mirrors[0]->upload_changes();
}

int Synchronisation::done(int result) {
  for (const Shared& each : completed_) each->download();
  if (memory_) {
    const UnorderedReads unordered;
    memory_->download();
  }
  if (result != MPI_SUCCESS) return result;
  const std::lock_guard guard(pending.lock);
  for (const Shared& each : completed_) pending.windows[win_].targets.erase(each);
  return result;
}

int Synchronisation::freed(int result) {
  if (done(result) != MPI_SUCCESS) return result;
  const std::lock_guard guard(pending.lock);
  if (pending.windows[win_].memory == memory_) pending.windows[win_].memory = nullptr;
  return result;
}

SplitEnd::SplitEnd(const char* function, MPI_File file, const void** buffer)
    : watch_(function), file_(file), operation_(lookup(pending.files, file)) {
  if (operation_ && !operation_->mirrors.empty()) *buffer = operation_->mirrors[0]->buffer();
}

int SplitEnd::done(int result) {
  if (operation_) operation_->download();
  const std::lock_guard guard(pending.lock);
  if (result == MPI_SUCCESS) pending.files.erase(file_);
  return result;
}

}  // namespace shim

#pragma GCC visibility push(default)

int MPI_Init(int* argc, char*** argv) {
  const int result = PMPI_Init(argc, argv);
  if (result == MPI_SUCCESS) shim::start_mirroring();
  return result;
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  const int result = PMPI_Init_thread(argc, argv, required, provided);
  if (result == MPI_SUCCESS) shim::start_mirroring();
  return result;
}

int MPI_Finalize() {
  shim::check_that_the_job_mirrored();
  const shim::ContextWatch watch(__func__);
  return PMPI_Finalize();
}

#pragma GCC visibility pop
