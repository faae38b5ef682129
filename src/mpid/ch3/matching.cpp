#include "mpid/ch3/matching.hpp"

#include <map>

#include "mpid/ch3/engine.hpp"
#include "util/lasting.hpp"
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
template <class Index>
std::unique_ptr<Index> index_if_possible(std::size_t count) noexcept {
  try {
    return restore_reserve() ? std::make_unique<Index>(count) : nullptr;
  } catch (const std::bad_alloc&) {
    restore_reserve();
    return nullptr;
  }
}

template <auto kMove>
void move_gauges(Gauges& gauges, const UnexpectedMessage& message) noexcept {
  const auto bytes = static_cast<std::int64_t>(message.terms.bytes);
  kMove(gauges, &Gauges::unexpected, 1);
  if (!message.is_offer()) return kMove(gauges, &Gauges::unexpected_bytes, bytes);
  kMove(gauges, &Gauges::rendezvous, 1);
  kMove(gauges, &Gauges::rendezvous_bytes, bytes);
}

// A queue's offers by their senders' requests, from a cancel until none is left. Few programs
// cancel sends, so this is kept outside the queues.
using Offers = std::map<std::pair<const Vc*, std::uint32_t>, UnexpectedMessage*>;

std::map<const UnexpectedQueue*, Offers>& offer_indices() noexcept {
  return lasting<std::map<const UnexpectedQueue*, Offers>>();
}

Offers::key_type key_of(const UnexpectedMessage& offer) noexcept {
  return {offer.sender.get(), offer.terms.request};
}

[[gnu::noinline]] void index_offer(const UnexpectedQueue& queue,
                                   UnexpectedMessage& offer) noexcept {
  const auto index = offer_indices().find(&queue);
  if (index == offer_indices().end()) return;
  try {
    index->second.emplace(key_of(offer), &offer);
  } catch (const std::bad_alloc&) {
    offer_indices().erase(index);
  }
}

[[gnu::noinline]] void forget_offer(const UnexpectedQueue& queue,
                                    const UnexpectedMessage& offer) noexcept {
  const auto index = offer_indices().find(&queue);
  if (index == offer_indices().end()) return;
  index->second.erase(key_of(offer));
  if (index->second.empty()) offer_indices().erase(index);
}

}  // namespace

void PostedQueue::build_index() noexcept {
  index_capacity_ = kRoomToGrow * length_;
  index_ = index_if_possible<Buckets<Request, Request>>(index_capacity_);
  if (!index_) return;
  for (Request& each : in_order_) {
    each.posting = ++postings_;
    index_->of(each.packet.source, each.packet.tag).push_back(each);
  }
}

void PostedQueue::add_to_index(Request& receive) noexcept {
  if (length_ > index_capacity_) return build_index();
  receive.posting = ++postings_;
  index_->of(receive.packet.source, receive.packet.tag).push_back(receive);
}

Request* PostedQueue::search(const Header& message) noexcept {
  if (!index_ && length_ > kShortQueue) build_index();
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

UnexpectedQueue::Index::Index(std::size_t count)
    : exact(count),
      by_source(count),
      by_tag(count),
      charge(
          static_cast<std::int64_t>(3 * std::bit_ceil(count) * sizeof(List<UnexpectedMessage>))) {
  engine().budget.charge += charge;
}

UnexpectedQueue::Index::~Index() { engine().budget.charge -= charge; }

void UnexpectedQueue::Index::add(UnexpectedMessage& message) noexcept {
  exact.of(message.header.source, message.header.tag).push_back(message);
  by_source.of(message.header.source, MPI_ANY_TAG).push_back(message);
  by_tag.of(MPI_ANY_SOURCE, message.header.tag).push_back(message);
}

void UnexpectedQueue::build_index() noexcept {
  index_capacity_ = kRoomToGrow * length_;
  index_ = index_if_possible<Index>(index_capacity_);
  if (!index_) return;
  for (UnexpectedMessage& each : in_order_) index_->add(each);
}

void UnexpectedQueue::add(UnexpectedMessage& message) noexcept {
  in_order_.push_back(message);
  ++length_;
  move_gauges<raise_gauge>(gauges_, message);
  if (message.is_offer()) index_offer(*this, message);
  if (!index_) return;
  if (length_ > index_capacity_) return build_index();
  index_->add(message);
}

void UnexpectedQueue::remove(UnexpectedMessage& message) noexcept {
  message.Link<>::unlink();
  --length_;
  move_gauges<lower_gauge>(gauges_, message);
  if (message.is_offer()) forget_offer(*this, message);
  if (!index_) return;
  message.Link<BySourceAndTag>::unlink();
  message.Link<BySource>::unlink();
  message.Link<ByTag>::unlink();
  if (empty()) index_.reset();
}

void UnexpectedQueue::replace(UnexpectedMessage& offer, UnexpectedMessage& message) noexcept {
  move_gauges<lower_gauge>(gauges_, offer);
  move_gauges<raise_gauge>(gauges_, message);
  forget_offer(*this, offer);
  offer.Link<>::give_place_to(message);
  if (!index_) return;
  offer.Link<BySourceAndTag>::give_place_to(message);
  offer.Link<BySource>::give_place_to(message);
  offer.Link<ByTag>::give_place_to(message);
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

UnexpectedMessage* UnexpectedQueue::find_offer(const Vc& sender, std::uint32_t request) noexcept {
  try {
    if (!offer_indices().contains(this)) {
      for (UnexpectedMessage& each : in_order_) {
        if (each.is_offer()) offer_indices()[this].emplace(key_of(each), &each);
      }
    }
  } catch (const std::bad_alloc&) {
    offer_indices().erase(this);
    return first_of(in_order_, [&](const UnexpectedMessage& each) {
      return each.is_offer() && key_of(each) == Offers::key_type{&sender, request};
    });
  }
  const auto index = offer_indices().find(this);
  if (index == offer_indices().end()) return nullptr;
  const auto found = index->second.find({&sender, request});
  return found != index->second.end() ? found->second : nullptr;
}

}  // namespace tern::ch3
