#include "pm/proxy/streams.hpp"

#include <sys/stat.h>

#include <array>

#include "pm/link.hpp"
#include "util/unix_socket.hpp"

namespace tern::pm {
namespace {

ino_t inode_of(int descriptor) {
  struct stat facts {};
  fstat(descriptor, &facts);
  return facts.st_ino;
}

}  // namespace

Streams::Streams(LineStream& link) : link_(link), input_inode_(inode_of(STDIN_FILENO)) {}

Descriptor Streams::open_output(int job, int rank, int stream) {
  auto [ours, theirs] = make_pipe();
  outputs_[{job, rank, stream}].pipe = nonblocking(std::move(ours));
  return std::move(theirs);
}

Descriptor Streams::open_input() {
  auto [theirs, ours] = make_pipe();
  input_ = nonblocking(std::move(ours));
  input_inode_ = inode_of(input_.get());
  return std::move(theirs);
}

void Streams::take_credit(const Message& credit) {
  const auto found =
      outputs_.find({credit.number("job"), credit.number("rank"), credit.number("stream")});
  if (found != outputs_.end()) found->second.uncredited -= credit.number("bytes");
}

void Streams::take_input(const Message& input) {
  const std::string data = input.text("data");
  input_ended_ = data.empty();
  unwritten_.append(data);
}

void Streams::watch(EventLoop& loop) {
  std::erase_if(outputs_, [](const auto& entry) { return !entry.second.pipe; });
  for (auto& entry : outputs_) {
    if (entry.second.uncredited >= kStreamWindow) continue;
    loop.when_ready(entry.second.pipe.get(), POLLIN,
                    [this, &entry] { forward(entry.first, entry.second); });
  }
  if (input_ended_ && unwritten_.empty()) input_ = {};
  if (input_ && !unwritten_.empty()) {
    loop.when_ready(input_.get(), POLLOUT, [this] { write_input(); });
  }
}

void Streams::drain() {
  // Enough for the largest pipe that a user may make, and a bound if a writer has survived.
  constexpr int kMostReads = 17;
  for (auto& [key, output] : outputs_) {
    int reads = 0;
    while (reads < kMostReads && forward(key, output)) ++reads;
  }
}

bool Streams::forward(const Key& key, Output& output) {
  if (!output.pipe) return false;
  std::array<char, kStreamChunk> data;
  const ssize_t length = read(output.pipe.get(), data.data(), data.size());
  if (length < 0) return false;
  const auto& [job, rank, stream] = key;
  Message message("output");
  message.add("job", job).add("rank", rank).add("stream", stream);
  link_.send(message.add("data", std::string_view(data.data(), length)));
  output.uncredited += length;
  if (length == 0) output.pipe = {};
  return length > 0;
}

// Once the rank has closed its input no more credit is given, so mpiexec stops reading.
void Streams::write_input() {
  const std::size_t before = unwritten_.size();
  if (unwritten_.write_to(input_.get())) {
    link_.send(Message("credit").add("bytes", static_cast<int>(before - unwritten_.size())));
  } else {
    input_ = {};
  }
}

}  // namespace tern::pm
