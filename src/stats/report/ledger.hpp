// A rank's counters, in shared memory that outlives it. The rank counts in place, and its record is
// read from these bytes: by itself at the end, or by mpiexec if it never gets there.
//
// The first word is the length in use. Entries follow, and never move.
#pragma once

#include <tern/mpi_defs.h>

#include <new>
#include <span>

#include "stats/report/record.hpp"
#include "util/descriptor.hpp"

namespace tern::stats {

class Ledger {
 public:
  struct Cover {
    Nanoseconds wall_offset = 0;
    Nanoseconds started = 0;
    Nanoseconds ended = 0;  // 0 while the program runs
    QueuePeaks peaks{};
    std::uint64_t dropped_events = 0;
  };

  // A flow as it is being counted.
  struct Tally {
    std::array<Volume, 64> sizes{};
    Nanoseconds time = 0;
    std::uint64_t timed = 0;  // the transfers that `time` stands for
    // The latest stretch during which some transfer was under way.
    Nanoseconds busy_from = 0;
    Nanoseconds busy_until = 0;
    Direction direction;
    std::uint32_t number = 0;  // its place among the tallies
  };

  // Traffic under a communicator's name. A record has the sum of those with the same name.
  struct Account {
    CommTotal total;
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    std::uint32_t number = 0;  // its place among the accounts, by which events name it
    std::uint32_t users = 0;   // the communicator and the events
  };

  explicit Ledger(const Heading& heading);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  [[nodiscard]] Cover& cover() const noexcept { return *cover_; }
  // These throw std::bad_alloc.
  Tally& add(const Tally& tally, const Route& route);
  Share& add(const Share& share) { return append(Kind::share, share); }
  Account& add(const Account& account) { return append(Kind::account, account); }
  Event& add(const Event& event) { return append(Kind::event, event); }

  // The memfd, or -1. It lacks the later entries if the process's limits did not let it grow.
  [[nodiscard]] int file() const noexcept { return file_.get(); }
  [[nodiscard]] std::string bytes() const;
  // The same, from another process's file.
  static std::string bytes_in(int file);
  // Throws if the bytes are malformed.
  static Record read(std::string_view bytes);

 private:
  enum class Kind : std::uint32_t { gap, cover, tally, share, account, event };
  struct Header {
    Kind kind;
    std::uint32_t length;  // of what follows
  };

  template <class Entry>
  Entry& append(Kind kind, const Entry& entry, std::string_view rest = {}) {
    return *std::launder(
        reinterpret_cast<Entry*>(append_bytes(kind, std::as_bytes(std::span(&entry, 1)), rest)));
  }
  std::byte* append_bytes(Kind kind, std::span<const std::byte> entry, std::string_view rest);
  void grow(std::size_t least);

  Descriptor file_;
  std::vector<std::span<std::byte>> pieces_;
  std::size_t size_ = 0;       // of all the pieces
  std::size_t file_size_ = 0;  // of those that are in the file
  std::span<std::byte> room_;  // at the end of the last
  Cover* cover_ = nullptr;
};

}  // namespace tern::stats
