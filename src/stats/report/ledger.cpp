#include "stats/report/ledger.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "util/bytes.hpp"
#include "util/memory_limits.hpp"

namespace tern::stats {
namespace {

using Length = std::uint64_t;

constexpr std::size_t kSmallestPiece = 64 << 10;
constexpr std::size_t kLargestPiece = 1 << 20;

// The texts that follow an entry, in their order. `Self` may be const.
template <class Self>
auto texts_of_heading(Self& heading) {
  auto& files = heading.destinations.files;
  return std::array{&heading.host, &heading.program, &files[0], &files[1], &files[2]};
}

template <class Self>
auto texts_of_route(Self& route) {
  return std::array{&route.operation, &route.carrier.transport, &route.carrier.provider,
                    &route.protocol,  &route.send_memory,       &route.receive_memory};
}

std::string write_heading(const Heading& heading) {
  ByteWriter out;
  out.put(heading.job);
  out.put(std::array<int, 4>{heading.rank, heading.job_size, heading.spawned,
                             heading.destinations.table});
  for (const std::string* text : texts_of_heading(heading)) out.put_text(*text);
  return out.bytes();
}

void read_cover(ByteReader& in, Record& record) {
  const auto cover = in.get<Ledger::Cover>();
  record.wall_offset = cover.wall_offset;
  record.started = cover.started;
  record.ended = cover.ended;
  record.peaks = cover.peaks;
  record.dropped_events = cover.dropped_events;

  record.job = in.get<std::uint64_t>();
  const auto [rank, job_size, spawned, table] = in.get<std::array<int, 4>>();
  record.rank = rank;
  record.job_size = job_size;
  record.spawned = spawned != 0;
  record.destinations.table = table != 0;
  for (std::string* text : texts_of_heading(record)) *text = in.get_text();
}

Flow read_flow(ByteReader& in) {
  const auto tally = in.get<Ledger::Tally>();
  Flow flow;
  for (std::string* text : texts_of_route(flow.route)) *text = in.get_text();
  flow.direction = tally.direction;
  Total& total = flow.total;
  for (int width = 0; width < std::ssize(tally.sizes); ++width) {
    if (tally.sizes[width].messages != 0) total.volume += total.sizes[width] = tally.sizes[width];
  }
  // The sample stands for as many transfers as there really were.
  const double scale = static_cast<double>(total.volume.messages) /
                       static_cast<double>(std::max<std::uint64_t>(tally.timed, 1));
  total.time = static_cast<Nanoseconds>(static_cast<double>(tally.time) * scale);
  return flow;
}

// Sums the accounts by name, and has the events name those sums.
void settle_accounts(const std::vector<Ledger::Account>& accounts, Record& record) {
  const auto name_of = [](const Ledger::Account& account) {
    return std::string(account.name.begin(), std::ranges::find(account.name, '\0'));
  };
  std::map<std::string, CommTotal> sums;
  for (const Ledger::Account& account : accounts) sums[name_of(account)] += account.total;
  const auto& names = record.communicators = {sums.begin(), sums.end()};
  std::erase_if(record.events, [&](const Event& event) {
    return event.communicator >= accounts.size() || event.flow >= record.flows.size();
  });
  for (Event& event : record.events) {
    const std::string name = name_of(accounts[event.communicator]);
    const auto earlier = [&](const auto& named) { return named.first < name; };
    event.communicator = std::partition_point(names.begin(), names.end(), earlier) - names.begin();
  }
}

}  // namespace

Ledger::Ledger(const Heading& heading) : file_(memfd_create("tern-statistics", MFD_CLOEXEC)) {
  const std::string rest = write_heading(heading);
  grow(sizeof(Length) + sizeof(Header) + sizeof(Cover) + rest.size());
  room_ = room_.subspan(sizeof(Length));
  cover_ = &append(Kind::cover, Cover{now(CLOCK_REALTIME) - now(), now()}, rest);
}

Ledger::~Ledger() {
  for (const std::span<std::byte> piece : pieces_) munmap(piece.data(), piece.size());
}

Ledger::Tally& Ledger::add(const Tally& tally, const Route& route) {
  ByteWriter rest;
  for (const std::string* text : texts_of_route(route)) rest.put_text(*text);
  return append(Kind::tally, tally, rest.bytes());
}

std::byte* Ledger::append_bytes(Kind kind, std::span<const std::byte> entry,
                                std::string_view rest) {
  const std::size_t length = (entry.size() + rest.size() + 7) / 8 * 8;
  if (sizeof(Header) + length > room_.size()) grow(sizeof(Header) + length);
  new (room_.data()) Header{kind, static_cast<std::uint32_t>(length)};
  std::byte* const place = room_.data() + sizeof(Header);
  std::memcpy(place, entry.data(), entry.size());
  rest.copy(reinterpret_cast<char*>(place + entry.size()), rest.size());
  room_ = room_.subspan(sizeof(Header) + length);
  // Pairs with the reading of the file after this process has been killed, at any instruction.
  std::atomic_signal_fence(std::memory_order_release);
  new (pieces_.front().data()) Length(size_ - room_.size());
  return place;
}

void Ledger::grow(std::size_t least) {
  const std::size_t length =
      std::bit_ceil(std::max(least, std::clamp(size_, kSmallestPiece, kLargestPiece)));
  pieces_.reserve(pieces_.size() + 1);
  const auto offset = static_cast<off_t>(size_);
  const bool in_file = file_size_ == size_ && size_ + length <= file_size_limit() &&
                       fallocate(file(), 0, offset, static_cast<off_t>(length)) == 0;
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  void* const piece = in_file ? mmap(nullptr, length, kAccess, MAP_SHARED, file(), offset)
                              : mmap(nullptr, length, kAccess, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (piece == MAP_FAILED) throw std::bad_alloc();
  if (!room_.empty()) {
    new (room_.data()) Header{Kind::gap, static_cast<std::uint32_t>(room_.size() - sizeof(Header))};
  }
  room_ = pieces_.emplace_back(static_cast<std::byte*>(piece), length);
  size_ += length;
  if (in_file) file_size_ = size_;
}

std::string Ledger::bytes() const {
  std::string all;
  all.reserve(size_);
  for (const std::span<std::byte> piece : pieces_) {
    all.append(reinterpret_cast<const char*>(piece.data()), piece.size());
  }
  all.resize(size_ - room_.size());
  return all;
}

std::string Ledger::bytes_in(int file) {
  Length used = 0;
  struct stat facts {};
  if (pread(file, &used, sizeof used, 0) < 0 || fstat(file, &facts) != 0) return {};
  std::string all(std::min<Length>(used, facts.st_size), '\0');
  for (std::size_t done = 0; done < all.size();) {
    const ssize_t length = pread(file, &all[done], all.size() - done, static_cast<off_t>(done));
    if (length <= 0) return {};
    done += length;
  }
  return all;
}

Record Ledger::read(std::string_view bytes) {
  Record record;
  std::vector<Account> accounts;
  ByteReader in(bytes);
  for (in.get<Length>(); !in.finished();) {
    const auto kind = in.get<Kind>();
    ByteReader entry(in.get_text());
    if (kind == Kind::cover) read_cover(entry, record);
    if (kind == Kind::tally) record.flows.push_back(read_flow(entry));
    if (kind == Kind::share) record.shares.push_back(entry.get<Share>());
    if (kind == Kind::account) accounts.push_back(entry.get<Account>());
    if (kind == Kind::event) record.events.push_back(entry.get<Event>());
  }
  std::erase_if(record.shares,
                [&](const Share& share) { return share.flow >= record.flows.size(); });
  settle_accounts(accounts, record);
  return record;
}

}  // namespace tern::stats
