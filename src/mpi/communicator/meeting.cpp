#include "mpi/communicator/meeting.hpp"

#include <algorithm>

#include "util/bytes.hpp"

namespace tern::mpi {
namespace {

std::uint64_t digest_of(const ch3::RankMap& members, std::string_view occasion) {
  ByteWriter identity;
  identity.put_text(occasion);
  for (int rank = 0; rank < members.size(); ++rank) {
    identity.put(members.at(rank).job->id());
    identity.put(members.at(rank).rank);
  }
  return std::hash<std::string>()(identity.bytes());
}

}  // namespace

Meeting::Meeting(const Ref<ch3::RankMap>& members, std::string_view occasion)
    : room_(make_ref<Comm>(ch3::WellKnown::bootstrap)), digest_(digest_of(*members, occasion)) {
  room_->members = members;
  room_->bind(members, members->rank_of(ch3::self()));
}

std::vector<std::uint64_t> Meeting::share(std::uint64_t number) {
  struct Signed {
    std::uint64_t digest;
    std::uint64_t number;
  };
  const Signed own{digest_, number};
  Records<Signed> all(*room_);
  coll::allgather_with_tag(*room_, all.block(&own), all.block(all.local.data()),
                           coll::private_tag(digest_));
  std::vector<std::uint64_t> numbers;
  numbers.reserve(all.local.size());
  for (const Signed& each : all.local) {
    // A tag has room for only part of the digest.
    if (each.digest != digest_) {
      fail(MPI_ERR_OTHER,
           "the tag clashes with that of another communicator being made; choose another tag");
    }
    numbers.push_back(each.number);
  }
  return numbers;
}

Ref<Comm> Meeting::found(Draft& draft) {
  Side side{room_->members, {}};
  const ContextIds own = draft.ids();
  for (const std::uint64_t both : share(std::uint64_t{1} * own.channel << 32 | own.own)) {
    side.ids.push_back({static_cast<ch3::ContextId>(both), 0, static_cast<int>(both >> 32)});
  }
  return draft.finish(side, room_->rank());
}

std::string Meeting::trade(std::string_view text) {
  const std::vector<std::uint64_t> lengths = share(text.size());
  const std::size_t block = std::max(lengths[0], lengths[1]);
  std::string own(text);
  own.resize(block);
  std::string both(2 * block, '\0');
  coll::allgather_with_tag(*room_, Buffer::of_bytes(own.data(), block),
                           Buffer::of_bytes(both.data(), block), coll::private_tag(digest_));
  const int other = 1 - room_->rank();
  return both.substr(other * block, lengths[other]);
}

}  // namespace tern::mpi
