#include "netmod/member.hpp"

#include <gtest/gtest.h>
#include <poll.h>

#include <algorithm>
#include <cstring>

#include "netmod/loader.hpp"
#include "util/settings.hpp"

namespace tern::netmod::test {
namespace {

constexpr std::uint32_t kMark = 0xfeedf00d;

std::vector<std::byte> payload_of(std::uint32_t number, std::size_t length) {
  std::vector<std::byte> payload(length);
  std::uint64_t word = number;
  for (std::size_t at = 0; at < length; at += sizeof word) {
    word = word * 6364136223846793005 + 1442695040888963407;
    std::memcpy(&payload[at], &word, std::min(sizeof word, length - at));
  }
  return payload;
}

}  // namespace

Member::Member(std::uint64_t rank) : rank_(rank) {
  netmod_ = std::move(load_netmods(*this, false).front().netmod);
  address_ = netmod_->address(Reach::this_host);
}

Member::~Member() = default;

std::string Member::setting(std::string_view name) const { return setting_text(name); }

Member::Other& Member::other(std::uint64_t rank) {
  others_[rank].rank = rank;
  return others_[rank];
}

int Member::attachments() const {
  int count = 0;
  for (const auto& [rank, other] : others_) count += other.attachments;
  return count;
}

void Member::connect(std::uint64_t rank, const std::string& address, const Secret& secret) {
  other(rank).endpoint = netmod_->connect({name().job, rank}, address, secret);
  ASSERT_NE(other(rank).endpoint, nullptr);
}

void Member::release(const Member& member) {
  if (Endpoint* endpoint = std::exchange(other(member).endpoint, nullptr)) {
    netmod_->release(*endpoint);
  }
}

Sent Member::send(const Member& member, std::size_t length, Manner manner) {
  if (other(member).endpoint == nullptr) connect(member);
  return send(member.rank_, length, manner);
}

Sent Member::send(std::uint64_t rank, std::size_t length, Manner manner) {
  Other& to = other(rank);
  const Header header{{to.sent, static_cast<std::uint32_t>(length), manner.place ? 1U : 0U, kMark}};
  std::vector<std::byte> payload = payload_of(to.sent, length);
  payload.reserve(1);
  void* token = manner.token ? payload.data() : nullptr;
  const Sent result = netmod_->send(*to.endpoint, header, payload, token, manner.may_defer);
  if (result != Sent::retry) ++to.sent;
  if (result == Sent::pending) {
    EXPECT_NE(token, nullptr);
    borrowed_[token] = std::move(payload);
  } else {
    explicit_bzero(payload.data(), payload.size());
  }
  return result;
}

bool Member::poll(Endpoint* expected) {
  ++polls_;
  polling_ = true;
  const bool happened = netmod_->poll(expected);
  polling_ = false;
  return happened;
}

Peer* Member::attach(ProcessName name) noexcept {
  Other& from = other(name.rank);
  if (from.refused) return nullptr;
  ++from.attachments;
  return &from;
}

void Member::detach(Peer& peer) noexcept { EXPECT_GE(--static_cast<Other&>(peer).attachments, 0); }

std::byte* Member::place(Peer& peer, const Header& header, std::size_t length) noexcept {
  auto& from = static_cast<Other&>(peer);
  EXPECT_TRUE(polling_ && !from.placing && from.failure.empty());
  EXPECT_EQ(header.words[0], from.received);
  if (header.words[2] == 0) return nullptr;
  from.placing = true;
  from.place.assign(length, std::byte{});
  return from.place.data();
}

void Member::deliver(Peer& peer, const Header& header,
                     std::span<const std::byte> payload) noexcept {
  auto& from = static_cast<Other&>(peer);
  EXPECT_TRUE(polling_ && from.attachments > 0 && from.failure.empty());
  if (std::exchange(from.placing, false)) {
    EXPECT_EQ(payload.data(), from.place.data());
  } else {
    EXPECT_LE(payload.size(), kMaxBufferedPayload);
  }
  EXPECT_EQ(header.words[0], from.received);
  EXPECT_EQ(header.words[3], kMark);
  const std::vector<std::byte> wanted = payload_of(from.received++, header.words[1]);
  EXPECT_TRUE(std::equal(wanted.begin(), wanted.end(), payload.begin(), payload.end()))
      << "packet " << header.words[0] << " of " << wanted.size() << " bytes";
  if (on_packet) on_packet(from);
}

void Member::sent(void* token, bool delivered) noexcept {
  EXPECT_TRUE(polling_);
  auto entry = borrowed_.extract(token);
  ASSERT_FALSE(entry.empty()) << "a token came back twice";
  explicit_bzero(entry.mapped().data(), entry.mapped().size());
  if (!delivered) ++undelivered_;
}

void Member::fail(Peer& peer, std::string_view reason) noexcept {
  auto& from = static_cast<Other&>(peer);
  EXPECT_TRUE(polling_ && !reason.empty());
  from.failure = reason;
  from.placing = false;
  ++failures_;
}

bool run_until(const Members& members, const std::function<bool()>& done, Nanoseconds limit) {
  const Nanoseconds deadline = now() + limit;
  int quiet_rounds = 0;
  while (!done()) {
    if (now() > deadline) return false;
    ++quiet_rounds;
    for (Member* member : members) {
      if (member->running() && member->poll()) quiet_rounds = 0;
    }
    if (quiet_rounds < 3) continue;
    if (done()) break;
    std::vector<pollfd> descriptors;
    int timeout = static_cast<int>(std::max<Nanoseconds>(deadline - now(), 0) / kMillisecond) + 1;
    for (Member* member : members) {
      if (!member->running()) continue;
      const Netmod::Sleep sleep = member->netmod().arm();
      descriptors.push_back({sleep.descriptor, POLLIN, 0});
      if (sleep.timeout_ms >= 0) timeout = std::min(timeout, sleep.timeout_ms);
    }
    ::poll(descriptors.data(), descriptors.size(), timeout);
  }
  return true;
}

void run_for(const Members& members, Nanoseconds time) {
  EXPECT_FALSE(run_until(
      members, [] { return false; }, time));
}

void introduce(Member& one, Member& two) {
  one.send(two, 1);
  two.send(one, 1);
  ASSERT_TRUE(run_until({&one, &two},
                        [&] {
                          return one.other(two).received == two.other(one).sent &&
                                 two.other(one).received == one.other(two).sent &&
                                 one.pending() + two.pending() == 0;
                        }))
      << one.other(two).failure << two.other(one).failure;
}

}  // namespace tern::netmod::test
