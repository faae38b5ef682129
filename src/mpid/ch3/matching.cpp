#include "mpid/ch3/matching.hpp"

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

template <auto kMove>
void move_gauges(Gauges& gauges, const Arrival& message) noexcept {
  const auto bytes = static_cast<std::int64_t>(message.terms.bytes);
  kMove(gauges, &Gauges::unexpected, 1);
  if (!message.is_offer()) return kMove(gauges, &Gauges::unexpected_bytes, bytes);
  kMove(gauges, &Gauges::rendezvous, 1);
  kMove(gauges, &Gauges::rendezvous_bytes, bytes);
}

}  // namespace

void PostedQueue::build_index() {
  index_capacity_ = kRoomToGrow * length_;
  index_ = std::make_unique<Buckets<Request, Request>>(index_capacity_);
  for (Request& each : in_order_) {
    each.posting = ++postings_;
    index_->of(each.packet.source, each.packet.tag).push_back(each);
  }
}

void PostedQueue::add_to_index(Request& receive) {
  if (length_ > index_capacity_) return build_index();
  receive.posting = ++postings_;
  index_->of(receive.packet.source, receive.packet.tag).push_back(receive);
}

Request* PostedQueue::search(const Header& message) noexcept {
  if (!index_) {
    if (length_ <= kShortQueue) {
      return first_of(in_order_, [&](const Request& each) {
        return matches(each.packet.source, each.packet.tag, message);
      });
    }
    build_index();
  }
  Request* earliest = nullptr;
  for (const int source : {message.source, MPI_ANY_SOURCE}) {
    for (const int tag : {message.tag, MPI_ANY_TAG}) {
      if (!tag_matches(tag, message.tag)) continue;
      Request* const found = first_of(index_->of(source, tag), [&](const Request& each) {
        return each.packet.source == source && each.packet.tag == tag;
      });
      if (found != nullptr && (earliest == nullptr || found->posting < earliest->posting)) {
        earliest = found;
      }
    }
  }
  return earliest;
}

UnexpectedQueue::~UnexpectedQueue() {
  for (Arrival& message : in_order_) {
    remove(message);
    message.discard();
  }
}

void UnexpectedQueue::Index::add(Arrival& message) noexcept {
  exact.of(message.header.source, message.header.tag).push_back(message);
  by_source.of(message.header.source, MPI_ANY_TAG).push_back(message);
  by_tag.of(MPI_ANY_SOURCE, message.header.tag).push_back(message);
}

void UnexpectedQueue::build_index() {
  index_capacity_ = kRoomToGrow * length_;
  index_ = std::make_unique<Index>(index_capacity_);
  for (Arrival& each : in_order_) index_->add(each);
}

void UnexpectedQueue::add(Arrival& message) {
  in_order_.push_back(message);
  ++length_;
  move_gauges<raise_gauge>(gauges_, message);
  if (!index_) return;
  if (length_ > index_capacity_) return build_index();
  index_->add(message);
}

void UnexpectedQueue::remove(Arrival& message) noexcept {
  message.Link<>::unlink();
  --length_;
  move_gauges<lower_gauge>(gauges_, message);
  if (!index_) return;
  message.Link<BySourceAndTag>::unlink();
  message.Link<BySource>::unlink();
  message.Link<ByTag>::unlink();
  if (empty()) index_.reset();
}

Arrival* UnexpectedQueue::search(int source, int tag) noexcept {
  const auto wanted = [&](const Arrival& each) { return matches(source, tag, each.header); };
  if ((!index_ && length_ <= kShortQueue) || (source == MPI_ANY_SOURCE && tag == MPI_ANY_TAG)) {
    return first_of(in_order_, wanted);
  }
  if (!index_) build_index();
  if (source == MPI_ANY_SOURCE) return first_of(index_->by_tag.of(source, tag), wanted);
  if (tag == MPI_ANY_TAG) return first_of(index_->by_source.of(source, tag), wanted);
  return first_of(index_->exact.of(source, tag), wanted);
}

Arrival* UnexpectedQueue::find_offer(const Peer& sender, std::uint32_t request) noexcept {
  return first_of(in_order_, [&](const Arrival& each) {
    return each.is_offer() && each.sender.get() == &sender && each.terms.request == request;
  });
}

}  // namespace tern::ch3
