// An endpoint's fast paths: packets to and from an open connection.

#include <cerrno>
#include <cstring>

#include "netmod/tcp/endpoint.hpp"
#include "util/memcheck.hpp"

namespace tern::netmod::tcp {
namespace {

// Deferred packets are written once they come to this.
constexpr std::size_t kBatchBytes = std::size_t{64} * 1024;
// So that one fast sender cannot hold up the rest.
constexpr int kReadsPerPoll = 16;
// A sender that never finds its socket full is made to poll after this much, and so to read.
constexpr std::size_t kMostSentBetweenPolls = std::size_t{1} << 20;

msghdr message_of(std::span<iovec> entries) noexcept {
  msghdr message{};
  message.msg_iov = entries.data();
  message.msg_iovlen = entries.size();
  return message;
}

}  // namespace

Sent TcpEndpoint::send(const Header& header, std::span<const std::byte> payload, void* token,
                       bool may_defer) noexcept {
  const Frame frame{static_cast<std::uint32_t>(payload.size()), header};
  const std::size_t size = frame.size() + payload.size();
  const bool defer = may_defer && size < kBatchBytes && burst_.continues(exchange_.polls);
  std::size_t written = 0;
  if (writable_ && outbox_.empty() && !defer) [[likely]] {
    written = write_packet(frame, payload);
    if (may_defer) burst_.note_write();
    exchange_.sent_since_poll += written;
    if (written == size) {
      if (token == nullptr || exchange_.sent_since_poll < kMostSentBetweenPolls) return Sent::done;
      exchange_.receipts.add(token, true);
      return Sent::pending;
    }
  } else if (fate_ != Fate::living || (connection_ && connection_->said == Goodbye::for_good)) {
    if (token == nullptr) return Sent::done;
    exchange_.receipts.add(token, fate_ != Fate::failed);
    return Sent::pending;
  } else if (token == nullptr && outbox_.full()) {
    return Sent::retry;
  }

  if (outbox_.empty()) ++exchange_.backlogged;
  outbox_.add(frame, payload, token, written);
  if (!writable_) {
    if (!active()) dial();
  } else if (!defer || outbox_.size() >= kBatchBytes) {
    flush();
    burst_.note_write();
  } else if (!Link<Deferred>::linked()) {
    exchange_.deferred.push_back(*this);
  }
  return token == nullptr ? Sent::done : Sent::pending;
}

std::size_t TcpEndpoint::write_packet(const Frame& frame,
                                      std::span<const std::byte> payload) noexcept {
  if (payload.size() > Outbox::kCopyLimit) {
    iovec entries[] = {{const_cast<Frame*>(&frame), frame.size()},
                       {const_cast<std::byte*>(payload.data()), payload.size()}};
    return write(entries);
  }
  std::byte packet[sizeof frame + Outbox::kCopyLimit];
  std::memcpy(packet, &frame, sizeof frame);
  std::copy(payload.begin(), payload.end(), packet + frame.size());
  const std::size_t size = frame.size() + payload.size();
  const memcheck::Silence silence;
  return wrote(::send(connection_->socket.get(), packet, size, MSG_NOSIGNAL), size);
}

std::size_t TcpEndpoint::write(std::span<iovec> entries) noexcept {
  std::size_t size = 0;
  for (const iovec& entry : entries) size += entry.iov_len;
  const msghdr message = message_of(entries);
  const memcheck::Silence silence;
  return wrote(sendmsg(connection_->socket.get(), &message, MSG_NOSIGNAL), size);
}

// An error is acted on by the reading side, after the input, which may hold a goodbye.
std::size_t TcpEndpoint::wrote(ssize_t count, std::size_t wanted) noexcept {
  if (count == static_cast<ssize_t>(wanted)) return wanted;
  if (count < 0 && !only_early(errno) && connection_->write_error == 0) {
    connection_->write_error = errno;
    shutdown(connection_->socket.get(), SHUT_RD);
  }
  writable_ = false;
  connection_->socket.watch_output(true);
  return std::max<ssize_t>(count, 0);
}

void TcpEndpoint::flush() noexcept {
  if (!connection_) return;
  writable_ = connection_->said == Goodbye::none;
  while (writable_ && !outbox_.empty()) {
    iovec entries[128];
    outbox_.advance(write({entries, outbox_.gather(entries)}), exchange_.receipts);
    if (outbox_.empty()) --exchange_.backlogged;
  }
  if (connection_->said != Goodbye::none || (writable_ && connection_->leaving)) {
    say_goodbye();
  } else if (writable_) {
    connection_->socket.watch_output(false);
  }
}

bool TcpEndpoint::receive() noexcept {
  Connection& connection = *connection_;
  std::byte* const scratch = exchange_.scratch.get();
  for (int reads = 0; reads < kReadsPerPoll; ++reads) {
    const std::span<std::byte> gap = connection.inbox.gap();
    ssize_t result = 0;
    if (gap.empty()) {
      result = recv(connection.socket.get(), scratch, Exchange::kScratchBytes, 0);
    } else {
      iovec entries[] = {{gap.data(), gap.size()}, {scratch, Exchange::kScratchBytes}};
      msghdr message = message_of(entries);
      result = recvmsg(connection.socket.get(), &message, 0);
    }
    if (result < 0 && only_early(errno)) return reads != 0;
    if (result <= 0) {
      end_of_stream(result == 0 ? connection.write_error : errno);
      return true;
    }
    connection.socket.count_read();
    const auto count = static_cast<std::size_t>(result);
    const std::size_t placed = std::min(count, gap.size());
    if (placed != 0) connection.inbox.filled(placed);
    if (!connection.inbox.take({scratch, count - placed})) {
      fail("it sent a malformed packet");
      return true;
    }
    if (count < gap.size() + Exchange::kScratchBytes) break;
  }
  if (connection.inbox.goodbye() == Goodbye::for_good) {
    hang_up(Fate::departed);
  } else if (connection.inbox.goodbye() == Goodbye::for_now) {
    leave();
    finish_if_done();
  }
  return true;
}

}  // namespace tern::netmod::tcp
