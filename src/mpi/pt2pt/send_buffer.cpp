#include "mpi/pt2pt/send_buffer.hpp"

#include "datatype/cursor.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {

// The send is the library's own: released at once, and known to be over when it is destroyed.
struct SendBuffer::Message {
  struct Sending final : ch3::Operation {
    explicit Sending(std::shared_ptr<Message> message) : message(std::move(message)) {}
    ~Sending() override {
      message->sent = true;
      message->storage.reset();
    }
    [[nodiscard]] bool needs_library() const noexcept override { return false; }

    std::shared_ptr<Message> message;
  };

  std::size_t footprint = 0;
  std::unique_ptr<std::byte[]> storage;  // if automatic
  ch3::Request* request = nullptr;       // until it is sent
  bool sent = false;
};

class SendBuffer::Flush final : public ch3::Operation, public ch3::Task {
 public:
  bool advance() noexcept override {
    while (!unsent.empty() && unsent.back()->sent) unsent.pop_back();
    if (!unsent.empty()) return wait_for(*unsent.back()->request), false;
    stop_task();
    request->complete();
    return true;
  }

  void explain(ch3::Explanation& why) const override {
    for (const auto& message : unsent) {
      if (!message->sent) why.awaits(*message->request);
    }
  }

  std::vector<std::shared_ptr<Message>> unsent;
  ch3::Request* request = nullptr;
};

SendBuffer::SendBuffer(void* base, std::size_t size) noexcept
    : base_(base), size_(automatic() ? 0 : size) {}

void SendBuffer::forget_sent() noexcept {
  std::erase_if(messages_, [](const auto& entry) { return entry.second->sent; });
  count_to_tidy_at_ = 2 * messages_.size();
}

// Tries where the standard's circular model would put it, and then every gap.
std::optional<std::size_t> SendBuffer::find_room(std::size_t footprint) const noexcept {
  const auto fits_at = [&](std::size_t offset) {
    const auto next = messages_.lower_bound(offset);
    return offset + footprint <= (next == messages_.end() ? size_ : next->first);
  };
  if (!messages_.empty() && fits_at(next_place_)) return next_place_;
  if (fits_at(0)) return 0;
  for (const auto& [offset, message] : messages_) {
    if (fits_at(offset + message->footprint)) return offset + message->footprint;
  }
  return std::nullopt;
}

std::size_t SendBuffer::make_room(std::size_t bytes) {
  if (messages_.size() >= count_to_tidy_at_) forget_sent();
  if (automatic()) return next_place_++;
  const std::size_t footprint = bytes + MPI_BSEND_OVERHEAD;
  std::optional<std::size_t> offset = find_room(footprint);
  for (bool moving = true; !offset && moving;) {
    moving = ch3::progress_fully();
    forget_sent();
    offset = find_room(footprint);
  }
  if (!offset) {
    fail(MPI_ERR_BUFFER,
         "the attached buffer of {} bytes, which holds {} unsent messages, has no room for {} "
         "bytes and MPI_BSEND_OVERHEAD; attach a larger one, or MPI_BUFFER_AUTOMATIC",
         size_, messages_.size(), bytes);
  }
  next_place_ = *offset + footprint;
  return *offset;
}

void SendBuffer::send(const Buffer& data, int destination, int tag, Comm& comm) {
  const std::size_t bytes = data.bytes();
  const std::size_t place = make_room(bytes);
  if (ch3::try_send(comm, data, destination, tag)) return;

  auto message = std::make_shared<Message>();
  message->footprint = bytes + MPI_BSEND_OVERHEAD;
  if (automatic()) message->storage = std::make_unique_for_overwrite<std::byte[]>(bytes);
  const Buffer packed = Buffer::of_bytes(
      automatic() ? message->storage.get() : static_cast<std::byte*>(base_) + place, bytes);
  copy_buffer(data, packed, bytes);
  messages_.emplace(place, message);
  ch3::Request& request = ch3::Request::make(&comm, std::make_unique<Message::Sending>(message));
  message->request = &request;
  ch3::begin_send(request, packed, destination, tag, ch3::SendMode::standard);
  request.release();
  ch3::keep_helper_ready();
  // Nobody will wait for it, so it must not linger in a netmod.
  ch3::progress();
}

ch3::Request& SendBuffer::start_flush(Comm* comm) const {
  auto owned = std::make_unique<Flush>();
  Flush& flush = *owned;
  for (const auto& [place, message] : messages_) flush.unsent.push_back(message);
  flush.request = &ch3::Request::make(comm, std::move(owned));
  flush.start_task();
  return *flush.request;
}

}  // namespace tern::mpi
