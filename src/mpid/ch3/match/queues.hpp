// The two queues of a context: receives that await a message, and messages that await a receive.
//
// Each is one list in order, whose head is the usual match. A search that runs long builds a hash
// index, which is kept until the queue empties, so matching takes the same time at any depth.
// Without memory for an index, the list is walked.
#pragma once

#include <bit>
#include <map>

#include "mpid/ch3/match/rule.hpp"
#include "mpid/ch3/match/unexpected_message.hpp"

namespace tern::ch3 {

// Lists chosen by a hash of source and tag. Each keeps the order of insertion.
template <class T, class Tag>
class Buckets {
 public:
  explicit Buckets(std::size_t count)
      : shift_(64 - std::bit_width(count - 1)),
        lists_(std::make_unique<List<T, Tag>[]>(std::bit_ceil(count))) {}

  List<T, Tag>& of(int source, int tag) noexcept {
    const std::uint64_t key = std::uint64_t{static_cast<std::uint32_t>(source)} << 32 |
                              static_cast<std::uint32_t>(tag_key(tag));
    return lists_[key * 0x9e3779b97f4a7c15 >> shift_];
  }

 private:
  int shift_;
  std::unique_ptr<List<T, Tag>[]> lists_;
};

class PostedQueue {
 public:
  [[nodiscard]] bool empty() const noexcept { return length() == 0; }

  // The request's packet holds the source and tag that it wants.
  void add(Request& receive) noexcept {
    Gauges* const totals = gauges.totals;  // read before any store, so that none waits for it
    in_order_.push_back(receive);
    gauges.posted.rise(1);
    if constexpr (kTrackingBuilt) totals->posted.rise(1);
    if (index_) [[unlikely]] {
      add_to_index(receive);
    }
  }

  void remove(Request& receive) noexcept {
    receive.Link<>::unlink();
    gauges.lower(&Gauges::posted);
    if (index_) [[unlikely]] {
      receive.Link<Request>::unlink();
      if (empty()) index_.reset();
    }
  }

  // Removes the first receives for as long as take(receive) holds. Does nothing while there is an
  // index.
  template <class Take>
  [[gnu::always_inline]] void take_from_front(Take take) noexcept {
    if (index_) return;
    const std::size_t taken = in_order_.drop_while(take);
    gauges.lower(&Gauges::posted, static_cast<std::int64_t>(taken));
  }

  // The earliest receive that matches, or null.
  Request* find(const Header& message) noexcept {
    if (empty()) return nullptr;
    Request& first = in_order_.front();
    return matches(first.packet.source, first.packet.tag, message) ? &first : search(message);
  }

  Request* take(const Header& message) noexcept {
    Request* const receive = find(message);
    if (receive != nullptr) remove(*receive);
    return receive;
  }

  ContextGauges gauges;  // its context's, where the hot path finds them without a load

 private:
  [[nodiscard]] std::size_t length() const noexcept { return gauges.posted.now; }
  Request* search(const Header& message) noexcept;
  [[gnu::noinline]] void add_to_index(Request& receive) noexcept;
  void build_index() noexcept;

  List<Request> in_order_;
  std::uint64_t postings_ = 0;
  std::size_t index_capacity_ = 0;
  std::unique_ptr<Buckets<Request, Request>> index_;  // by what each wants, wildcards included
};

class UnexpectedQueue {
 public:
  explicit UnexpectedQueue(ContextGauges& gauges) noexcept : gauges_(gauges) {}
  ~UnexpectedQueue();

  [[nodiscard]] bool empty() const noexcept { return length_ == 0; }
  void add(UnexpectedMessage& message) noexcept;
  void remove(UnexpectedMessage& message) noexcept;
  // Puts a message where its RTS was.
  void replace(UnexpectedMessage& rts, UnexpectedMessage& message) noexcept;

  // The earliest message that matches, or null.
  UnexpectedMessage* find(int source, int tag) noexcept {
    if (empty()) return nullptr;
    UnexpectedMessage& first = in_order_.front();
    return matches(source, tag, first.header) ? &first : search(source, tag);
  }
  // The RTS of that send, or null if it has been matched.
  UnexpectedMessage* find_rts(const Vc& sender, std::uint32_t send) noexcept;
  // For looking only.
  List<UnexpectedMessage>& in_order() noexcept { return in_order_; }

 private:
  struct Index {
    Index(std::size_t count, Account& account);
    Index(const Index&) = delete;
    Index& operator=(const Index&) = delete;
    ~Index();
    void add(UnexpectedMessage& message) noexcept;

    Buckets<UnexpectedMessage, BySourceAndTag> exact;
    Buckets<UnexpectedMessage, BySource> by_source;
    Buckets<UnexpectedMessage, ByTag> by_tag;
    Account& account;
    std::int64_t charge;
  };
  using RtsIndex = std::map<std::pair<const Vc*, std::uint32_t>, UnexpectedMessage*>;

  [[gnu::noinline]] UnexpectedMessage* search(int source, int tag) noexcept;
  void build_index() noexcept;
  [[gnu::noinline]] void index_rts(UnexpectedMessage& rts) noexcept;
  [[gnu::noinline]] void forget_rts(const UnexpectedMessage& rts) noexcept;

  ContextGauges& gauges_;
  std::size_t length_ = 0;
  List<UnexpectedMessage> in_order_;
  std::size_t index_capacity_ = 0;
  std::unique_ptr<Index> index_;
  std::unique_ptr<RtsIndex> by_send_;  // from a cancel until no RTS is left
};

}  // namespace tern::ch3
