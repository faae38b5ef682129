#include "mpid/ch3/match/queues.hpp"

#include "util/memory_reserve.hpp"

namespace tern::ch3 {
namespace {

// Up to this length, walking the list is cheaper than keeping an index.
constexpr std::size_t kShortQueue = 12;
// An index is built with this many buckets an entry, and rebuilt when it has only one.
constexpr std::size_t kRoomToGrow = 2;

template <class Elements, class Predicate>
auto* first_of(Elements& elements, Predicate wanted) noexcept {
  for (auto& element : elements) {
    if (wanted(element)) return &element;
  }
  return static_cast<decltype(&elements.front())>(nullptr);
}

// Null if there is no memory.
template <class Index, class... Arguments>
std::unique_ptr<Index> index_if_possible(Arguments&... arguments) noexcept {
  try {
    return restore_reserve() ? std::make_unique<Index>(arguments...) : nullptr;
  } catch (const std::bad_alloc&) {
    restore_reserve();
    return nullptr;
  }
}

template <auto kMove>
void move_gauges(ContextGauges& gauges, const UnexpectedMessage& message) noexcept {
  const auto bytes = static_cast<std::int64_t>(message.length());
  (gauges.*kMove)(&Gauges::unexpected, 1);
  if (!message.is_rts()) return (gauges.*kMove)(&Gauges::unexpected_bytes, bytes);
  (gauges.*kMove)(&Gauges::rendezvous, 1);
  (gauges.*kMove)(&Gauges::rendezvous_bytes, bytes);
}

std::pair<const Vc*, std::uint32_t> key_of(const UnexpectedMessage& rts) noexcept {
  return {rts.sender.get(), std::uint32_t{rts.rts.send}};
}

}  // namespace

void PostedQueue::build_index() noexcept {
  index_capacity_ = kRoomToGrow * length();
  index_ = index_if_possible<Buckets<Request, Request>>(index_capacity_);
  if (!index_) return;
  for (Request& each : in_order_) {
    each.posting = ++postings_;
    index_->of(each.packet.source, each.packet.tag).push_back(each);
  }
}

void PostedQueue::add_to_index(Request& receive) noexcept {
  if (length() > index_capacity_) return build_index();
  receive.posting = ++postings_;
  index_->of(receive.packet.source, receive.packet.tag).push_back(receive);
}

Request* PostedQueue::search(const Header& message) noexcept {
  if (!index_ && length() > kShortQueue) build_index();
  if (!index_) {
    return first_of(in_order_, [&](const Request& each) {
      return matches(each.packet.source, each.packet.tag, message);
    });
  }
  Request* earliest = nullptr;
  for (const int source : {message.source, MPI_ANY_SOURCE}) {
    for (const int tag : {message.tag, MPI_ANY_TAG}) {
      if (!tag_matches(tag, message.tag)) continue;
      Request* const found = first_of(index_->of(source, tag), [&](const Request& each) {
        return each.packet.source == source && tag_key(each.packet.tag) == tag_key(tag);
      });
      if (found != nullptr && (earliest == nullptr || found->posting < earliest->posting)) {
        earliest = found;
      }
    }
  }
  return earliest;
}

UnexpectedQueue::~UnexpectedQueue() {
  for (UnexpectedMessage& message : in_order_) {
    remove(message);
    message.discard();
  }
}

UnexpectedQueue::Index::Index(std::size_t count, Account& account)
    : exact(count),
      by_source(count),
      by_tag(count),
      account(account),
      charge(
          static_cast<std::int64_t>(3 * std::bit_ceil(count) * sizeof(List<UnexpectedMessage>))) {
  account.charge += charge;
}

UnexpectedQueue::Index::~Index() { account.charge -= charge; }

void UnexpectedQueue::Index::add(UnexpectedMessage& message) noexcept {
  exact.of(message.header.source, message.header.tag).push_back(message);
  by_source.of(message.header.source, MPI_ANY_TAG).push_back(message);
  by_tag.of(MPI_ANY_SOURCE, message.header.tag).push_back(message);
}

void UnexpectedQueue::build_index() noexcept {
  index_capacity_ = kRoomToGrow * length_;
  index_ = index_if_possible<Index>(index_capacity_, in_order_.front().sender->account);
  if (!index_) return;
  for (UnexpectedMessage& each : in_order_) index_->add(each);
}

void UnexpectedQueue::add(UnexpectedMessage& message) noexcept {
  in_order_.push_back(message);
  ++length_;
  move_gauges<&ContextGauges::raise>(gauges_, message);
  if (by_send_ && message.is_rts()) index_rts(message);
  if (!index_) return;
  if (length_ > index_capacity_) return build_index();
  index_->add(message);
}

void UnexpectedQueue::remove(UnexpectedMessage& message) noexcept {
  message.Link<>::unlink();
  --length_;
  move_gauges<&ContextGauges::lower>(gauges_, message);
  if (by_send_ && message.is_rts()) forget_rts(message);
  if (!index_) return;
  message.Link<BySourceAndTag>::unlink();
  message.Link<BySource>::unlink();
  message.Link<ByTag>::unlink();
  if (empty()) index_.reset();
}

void UnexpectedQueue::replace(UnexpectedMessage& rts, UnexpectedMessage& message) noexcept {
  move_gauges<&ContextGauges::lower>(gauges_, rts);
  move_gauges<&ContextGauges::raise>(gauges_, message);
  if (by_send_) forget_rts(rts);
  rts.Link<>::give_place_to(message);
  if (!index_) return;
  rts.Link<BySourceAndTag>::give_place_to(message);
  rts.Link<BySource>::give_place_to(message);
  rts.Link<ByTag>::give_place_to(message);
}

UnexpectedMessage* UnexpectedQueue::search(int source, int tag) noexcept {
  const auto wanted = [&](const UnexpectedMessage& each) {
    return matches(source, tag, each.header);
  };
  if (source == MPI_ANY_SOURCE && tag == MPI_ANY_TAG) return first_of(in_order_, wanted);
  if (!index_ && length_ > kShortQueue) build_index();
  if (!index_) return first_of(in_order_, wanted);
  if (source == MPI_ANY_SOURCE) return first_of(index_->by_tag.of(source, tag), wanted);
  if (tag == MPI_ANY_TAG) return first_of(index_->by_source.of(source, tag), wanted);
  return first_of(index_->exact.of(source, tag), wanted);
}

void UnexpectedQueue::index_rts(UnexpectedMessage& rts) noexcept {
  try {
    by_send_->emplace(key_of(rts), &rts);
  } catch (const std::bad_alloc&) {
    by_send_.reset();
  }
}

void UnexpectedQueue::forget_rts(const UnexpectedMessage& rts) noexcept {
  by_send_->erase(key_of(rts));
  if (by_send_->empty()) by_send_.reset();
}

UnexpectedMessage* UnexpectedQueue::find_rts(const Vc& sender, std::uint32_t send) noexcept {
  if (!by_send_) {
    by_send_ = index_if_possible<RtsIndex>();
    for (UnexpectedMessage& each : in_order_) {
      if (by_send_ && each.is_rts()) index_rts(each);
    }
  }
  const RtsIndex::key_type key{&sender, send};
  if (!by_send_) {
    return first_of(in_order_, [&](const UnexpectedMessage& each) {
      return each.is_rts() && key_of(each) == key;
    });
  }
  const auto found = by_send_->find(key);
  return found != by_send_->end() ? found->second : nullptr;
}

}  // namespace tern::ch3
