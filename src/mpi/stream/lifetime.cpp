// Making streams, and communicators that have one.

#include <fmt/format.h>

#include <charconv>

#include "api/info.hpp"
#include "api/stream.hpp"
#include "comm/info.hpp"
#include "gpu/watch.hpp"
#include "mpi/communicator/construct.hpp"
#include "mpid/ch3/device.hpp"

namespace tern::mpi {
namespace {

gpu::Stream stream_in(const Info* info) {
  const std::string_view digits = hint(info, "value").value_or("");
  std::array<unsigned char, sizeof(gpu::Stream)> bytes{};
  bool valid = digits.size() == 2 * bytes.size();
  for (std::size_t i = 0; valid && i < bytes.size(); ++i) {
    const char* const pair = &digits[2 * i];
    valid = std::from_chars(pair, pair + 2, bytes[i], 16).ptr == pair + 2;
  }
  if (valid) return std::bit_cast<gpu::Stream>(bytes);
  fail(MPI_ERR_INFO_VALUE,
       "info's key 'value' does not hold a cudaStream_t; set it with MPIX_Info_set_hex");
}

}  // namespace

void info_set_hex(Info& info, std::string_view key, const void* value, int value_size) {
  check_array(value, value_size, "value");
  const auto* const bytes = static_cast<const unsigned char*>(value);
  info_set(info, key, fmt::format("{:02x}", fmt::join(bytes, bytes + value_size, "")));
}

void stream_create(const Info* info, Ref<Stream>& stream) {
  const std::optional<std::string_view> type = hint(info, "type");
  if (!type) return void(stream = make_ref<Stream>());
  if (*type != "cudaStream_t") {
    fail(MPI_ERR_INFO_VALUE, "info's key 'type' is '{}', but the only type is 'cudaStream_t'",
         *type);
  }
  if (gpu::driver() == nullptr) {
    fail(MPI_ERR_OTHER, "the program has not loaded CUDA's driver; make the CUDA stream first");
  }
  stream = make_ref<Stream>(stream_in(info));
  // Last, since this call may not hold the lock that the thread brings into use.
  ch3::start_progress_thread();
}

void stream_free(Stream& /*stream*/) {}

void stream_comm_create(Comm& comm, Stream* stream, Ref<Comm>& newcomm) {
  newcomm = clone(comm);
  if (stream != nullptr) stream->attach_to(*newcomm);
}

// As in MPICH, the handle is the one that the user has, not a new one to free.
void comm_get_stream(Comm& comm, int idx, MPIX_Stream* stream) {
  const Stream* const attached = idx == 0 ? Stream::of(comm) : nullptr;
  *stream = attached != nullptr ? attached->handle() : MPIX_STREAM_NULL;
}

void stream_progress(Stream* /*stream*/) {
  if (!ch3::progress()) ch3::found_nothing();
}

}  // namespace tern::mpi
