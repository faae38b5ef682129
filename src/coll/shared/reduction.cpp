#include "coll/shared/reduction.hpp"

#include "coll/shared/exchange.hpp"

namespace tern::coll::shared {

namespace {

// Slicing takes a second round, and saves each member from reading everything.
bool slicing_pays(int members, std::size_t bytes) noexcept {
  return members > 2 && bytes * (members - 2) > 8192;
}

// They are dealt to the members in turn.
Pieces slices_of(std::size_t members, std::size_t bytes, std::size_t unit) noexcept {
  const std::size_t grain = kLine % unit == 0 ? kLine : unit;
  const std::size_t share = (bytes + members * grain - 1) / (members * grain) * grain;
  const std::size_t each = std::min(share, CollectiveSegment::kMostRoom / members / grain * grain);
  return {bytes, each, (bytes + each - 1) / each};
}

class Reduction {
 public:
  Reduction(CollectiveSegment& segment, const Call& call) noexcept
      : segment_(segment),
        kernel_(call.op->kernel(*call.send.type)),
        in_(call.send.first_byte()),
        out_(call.receive.first_byte()),
        bytes_(call.send.bytes()),
        unit_(call.send.type->size),
        signature_(sign(call.kind, bytes_, call.root)) {}

  int to_all() { return slicing_pays(segment_.size(), bytes_) ? by_slices(true) : everywhere(); }
  int to_root(int root);

 private:
  // `out` may be the operand of one of the last two members only.
  template <class Operands>
  void fold(const Operands& operand, std::byte* out, std::size_t length) const noexcept {
    const std::byte* right = operand(segment_.size() - 1);
    for (int member = segment_.size() - 2; member >= 0; --member) {
      kernel_(operand(member), right, out, length);
      right = out;
    }
  }

  // This member's operand comes from its input, unless the fold would overwrite that too early.
  template <class Operands>
  void fold_posts(const Operands& posts, Piece piece) const noexcept {
    const bool input_lasts = in_ != out_ || segment_.size() == 2;
    fold(
        [&](int member) {
          return member == segment_.rank() && input_lasts ? in_ + piece.start : posts(member);
        },
        out_ + piece.start, piece.length);
  }

  void write(Piece piece, std::byte* payload) const noexcept {
    if (piece.length != 0) copy_overlapping(payload, in_ + piece.start, piece.length);
  }

  int everywhere();
  int by_slices(bool wants_result);

  CollectiveSegment& segment_;
  Kernel kernel_;
  const std::byte* in_;
  std::byte* out_;
  std::size_t bytes_;
  std::size_t unit_;
  Signature signature_;
};

int Reduction::everywhere() {
  const Pieces pieces = Pieces::of(bytes_, CollectiveSegment::kMostRoom, unit_);
  return exchange(
      segment_, signature_, pieces.count, kAhead, pieces.each,
      [&](std::size_t index, std::byte* payload) { write(pieces[index], payload); }, kNothing,
      [&](std::size_t index, const auto& posts) { fold_posts(posts, pieces[index]); });
}

// The vector is cut into stripes of one slice for each member. A post has a place for each member:
// at the others' it holds the operands of stripe i, and at its own the result of stripe i - ahead.
int Reduction::by_slices(bool wants_result) {
  const int self = segment_.rank();
  const std::size_t members = segment_.size();
  const Pieces slices = slices_of(members, bytes_, unit_);
  const std::size_t each = slices.each;
  const std::size_t stripes = (slices.count + members - 1) / members;
  const Round ahead = std::min<Round>(kAhead, stripes);
  const std::size_t room = each * members;

  const auto reduce_stripe = [&](std::size_t stripe, const auto& posts) {
    const Piece slice = slices[stripe * members + self];
    // The posts of this round show that the room is free.
    std::byte* result = segment_.claim(segment_.round() + ahead, room) + self * each;
    fold(
        [&](int member) {
          return member == self ? in_ + slice.start : posts(member) + self * each;
        },
        result, slice.length);
    if (wants_result) copy_bytes(out_ + slice.start, result, slice.length);
  };
  return exchange(
      segment_, signature_, stripes + ahead, ahead, room,
      [&](std::size_t stripe, std::byte* payload) {
        for (int member = 0; member < segment_.size(); ++member) {
          if (member != self) write(slices[stripe * members + member], payload + member * each);
        }
      },
      kNothing,
      [&](std::size_t index, const auto& posts) {
        if (index < stripes) reduce_stripe(index, posts);
        if (index < ahead || !wants_result) return;
        for (int member = 0; member < segment_.size(); ++member) {
          if (member == self) continue;
          const Piece slice = slices[(index - ahead) * members + member];
          copy_bytes(out_ + slice.start, posts(member) + member * each, slice.length);
        }
      });
}

// Members of a short reduce do not wait, so they cannot learn of a mismatch. To keep everyone in
// step, a long one therefore starts with a round of signatures alone, and so does the root.
int Reduction::to_root(int root) {
  const bool is_root = segment_.rank() == root;
  const Pieces pieces = Pieces::of(bytes_, CollectiveSegment::kMostRoom, unit_);
  if (pieces.count > 1) {
    if (segment_.phase == 0) {
      const int error = compare_signatures(segment_, signature_, kNothing);
      if (error != kPaused) segment_.pass(segment_.round());
      if (error != MPI_SUCCESS) return error;
      segment_.phase = 1;
    }
    if (slicing_pays(segment_.size(), bytes_)) return by_slices(is_root);
  }
  int error = MPI_SUCCESS;
  const CollectiveSegment::Bookmark bookmark = segment_.resume();
  for (std::size_t index = bookmark.passed; index < pieces.count; ++index) {
    const Round round = segment_.round();
    if (index >= bookmark.posted) {
      const bool writes = !is_root || (in_ == out_ && segment_.size() > 2);
      std::byte* const payload = segment_.claim(round, writes ? pieces.each : 0);
      if (payload == nullptr) return segment_.pause(index, index);
      if (writes) write(pieces[index], payload);
      segment_.post(round, signature_);
    }
    if (is_root) error = await_all(segment_, round, signature_);
    if (error == kPaused) return segment_.pause(index, index + 1);
    if (!is_root || error != MPI_SUCCESS) {
      segment_.pass(round);
      continue;
    }
    fold_posts(Posts(segment_, round, pieces.each), pieces[index]);
    segment_.pass_read(round, pieces.each);
  }
  return error;
}

}  // namespace

std::optional<std::size_t> reduced_between(const CollectiveSegment& segment, const Call& call,
                                           int writer, int reader) noexcept {
  const std::size_t bytes = call.send.bytes();
  const std::size_t unit = call.send.type->size;
  const bool to_all = call.kind == Kind::allreduce;
  const bool wants_result = to_all || reader == call.root;
  if (!slicing_pays(segment.size(), bytes) ||
      (!to_all && Pieces::of(bytes, CollectiveSegment::kMostRoom, unit).count == 1)) {
    return wants_result ? std::optional(bytes) : std::nullopt;
  }
  const std::size_t each = slices_of(segment.size(), bytes, unit).each;
  const std::size_t stripe = each * segment.size();
  const auto dealt_to = [&](int member) {
    return bytes / stripe * each + Pieces{bytes % stripe, each, 0}[member].length;
  };
  return dealt_to(reader) + (wants_result ? dealt_to(writer) : 0);
}

int reduce(CollectiveSegment& segment, const Call& call) {
  return Reduction(segment, call).to_root(call.root);
}

int allreduce(CollectiveSegment& segment, const Call& call) {
  return Reduction(segment, call).to_all();
}

}  // namespace tern::coll::shared
