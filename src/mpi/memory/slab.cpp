// Making a slab takes up to three exchanges. The ranks tell their sizes; each node's first rank
// checks the limits and tells the slab's place; and each rank commits its part and tells how that
// went. The last is left out where every node's slab is small or came from the cache.
#include "mpi/memory/slab.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "coll/coll.hpp"
#include "comm/info.hpp"
#include "mpi/memory/slab_store.hpp"
#include "mpid/ch3/shared_heap.hpp"
#include "mpid/nemesis/record.hpp"
#include "util/memory_limits.hpp"
#include "util/parse.hpp"

namespace tern::mpi {
namespace {

using nemesis::round_up;

// More than any machine has. Sizes stop here, so that sums of them cannot overflow.
constexpr std::uint64_t kHuge = std::uint64_t{1} << 52;
// A long part is committed in steps of this size, with a look at the limits between them.
constexpr std::uint64_t kCommitStep = std::uint64_t{16} << 20;

struct Wish {
  std::uint64_t size;
  std::uint32_t alignment_shift;
  std::uint16_t contiguous;
  std::uint16_t has_heap;
};

struct Outcome {
  enum class State : std::uint64_t { ready, uncommitted, failed };
  State state = State::ready;
  std::uint64_t offset = 0;  // of the slab, from a node's first rank
};

std::vector<Wish> exchange_wishes(Comm& comm, const SlabRequest& request) {
  const Wish own{request.size, static_cast<std::uint32_t>(std::countr_zero(request.alignment)),
                 request.contiguous, ch3::open_heap()};
  const std::size_t facts = request.own_facts.size();
  const std::size_t stride = sizeof own + facts;
  std::vector<std::byte> records(stride * (comm.size() + 1));
  std::byte* const own_record = &records[stride * comm.size()];
  std::memcpy(own_record, &own, sizeof own);
  std::ranges::copy(request.own_facts, own_record + sizeof own);
  coll::allgather(comm, Buffer::of_bytes(own_record, stride),
                  Buffer::of_bytes(records.data(), stride));

  std::vector<Wish> wishes(comm.size());
  for (std::size_t rank = 0; rank < wishes.size(); ++rank) {
    const std::byte* const record = &records[stride * rank];
    std::memcpy(&wishes[rank], record, sizeof own);
    std::copy_n(record + sizeof own, facts, request.all_facts.data() + facts * rank);
  }
  return wishes;
}

std::vector<int> ranks_on_own_node(const Comm& comm) {
  const ch3::Node own = ch3::node_of(ch3::self());
  std::vector<int> ranks;
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (ch3::node_of(comm.members->at(rank)) == own) ranks.push_back(rank);
  }
  return ranks;
}

SlabShape shape_of(const Comm& comm, const SlabRequest& request, std::span<const int> ranks,
                   std::span<const Wish> wishes) {
  const auto alignment_of = [](const Wish& wish) {
    // A part of a page or more shares none with the part before it.
    return std::clamp(std::uint64_t{1} << wish.alignment_shift, wish.size >= kPage ? kPage : kLine,
                      kHuge);
  };
  SlabShape shape;
  shape.kind = request.kind;
  shape.control_stride = round_up(request.control_size, kLine);
  bool contiguous = false;
  for (const int rank : ranks) {
    contiguous |= wishes[rank].contiguous != 0;
    shape.may_use_heap &= wishes[rank].has_heap != 0;
    shape.paged |= wishes[rank].size >= kPage;
    shape.alignment = std::max(shape.alignment, alignment_of(wishes[rank]));
  }

  std::uint64_t end = round_up((shape.control_stride + sizeof(Slab::Place)) * ranks.size(), kLine);
  if (contiguous) end = round_up(end, shape.alignment);
  shape.parts.reserve(ranks.size());
  for (const int rank : ranks) {
    const Wish& wish = wishes[rank];
    if (!contiguous) end = round_up(end, alignment_of(wish));
    shape.parts.push_back({comm.members->at(rank).rank, end, wish.size});
    end = std::min(end + std::min(wish.size, kHuge), kHuge);
    if (!contiguous && wish.size >= kPage) end = round_up(end, kPage);
  }
  shape.size = round_up(std::max(end, kLine), shape.paged ? kPage : kLine);
  return shape;
}

void commit(ch3::Extent extent, std::byte* address) {
  if (!ch3::commit_pages(extent, address)) {
    fail(MPI_ERR_NO_MEM, "the kernel has no pages to give; ask for less");
  }
}

// Other jobs may take memory meanwhile, which the check of the node's total could not know.
void commit_in_steps(ch3::Extent extent, std::byte* address, Promise& promise) {
  for (std::uint64_t done = 0; done < extent.size; done += kCommitStep) {
    const std::uint64_t rest = extent.size - done;
    const std::uint64_t step = std::min(rest, kCommitStep);
    if (done != 0) require_room(rest);
    commit({extent.offset + done, step}, address + done);
    promise.fulfil(step);
  }
}

// Each rank does a step and all learn every outcome. If any failed, all throw with its reason.
template <class Step>
std::vector<Outcome> together(Comm& comm, std::uint64_t slab_size, const Step& step) {
  Outcome own;
  std::array<char, MPI_MAX_ERROR_STRING> reason;
  try {
    own = step();
  } catch (const std::exception& error) {
    own.state = Outcome::State::failed;
    reason.fill('\0');
    fmt::format_to_n(reason.data(), reason.size() - 1,
                     "cannot get {}{} of shared memory on the node of rank {}: {}",
                     slab_size >= kHuge ? "over " : "", size_text(slab_size), comm.rank(),
                     error.what());
  }
  std::vector<Outcome> all(comm.size());
  coll::allgather(comm, Buffer::of_bytes(&own, sizeof own),
                  Buffer::of_bytes(all.data(), sizeof own));
  const auto failed = std::ranges::find(all, Outcome::State::failed, &Outcome::state);
  if (failed == all.end()) return all;
  coll::broadcast(comm, Buffer::of_bytes(reason.data(), reason.size()),
                  static_cast<int>(failed - all.begin()));
  reason.back() = '\0';
  fail(MPI_ERR_NO_MEM, "{}", reason.data());
}

}  // namespace

std::size_t alignment_for(const Info* info) {
  const auto asked = hint(info, "mpi_minimum_memory_alignment");
  if (!asked) return kLine;
  const auto alignment = static_cast<std::size_t>(parse_size(*asked).value_or(0));
  if (!std::has_single_bit(alignment)) {
    fail(MPI_ERR_INFO_VALUE, "mpi_minimum_memory_alignment is '{}'; it must be a power of two",
         *asked);
  }
  return std::max(alignment, kLine);  // whole cache lines copy fastest
}

struct Slab::Backing {
  Backing() = default;
  Backing(const Backing&) = delete;
  Backing& operator=(const Backing&) = delete;
  ~Backing() {
    if (mapping.base() != nullptr) ch3::unlabel_memory(mapping.base());
  }

  void attach(const SlabShape& shape, std::uint64_t offset) {
    if (offset < ch3::heap_size()) {
      base = ch3::heap_address(offset, shape.size);
      if (base == nullptr) fail(MPI_ERR_NO_MEM, "the heap cannot grow; raise vm.max_map_count");
      return;
    }
    mapping = ch3::map_extent({offset, shape.size}, shape.alignment);
    base = mapping.base();
    ch3::label_memory({base, shape.size}, shape.kind);
  }

  // The first rank's step.
  Outcome lead(const SlabShape& shape, std::span<const int> ranks) {
    const std::uint64_t offset = lease.emplace(shape).offset();
    attach(shape, offset);
    const std::size_t controls = shape.control_stride * shape.parts.size();
    const std::size_t head = controls + sizeof(Place) * ranks.size();
    if (!lease->committed()) commit({offset, shape.paged ? head : shape.size}, base);
    std::memset(base, 0, controls);
    auto* const places = reinterpret_cast<Place*>(base + controls);
    for (std::size_t index = 0; index < ranks.size(); ++index) {
      places[index] = {ranks[index], shape.parts[index].offset};
    }
    // Outside the heap, the others have yet to map it, which may fail.
    const bool ready = (lease->committed() || !shape.paged) && offset < ch3::heap_size();
    return {ready ? Outcome::State::ready : Outcome::State::uncommitted, offset};
  }

  std::optional<SlabLease> lease;  // of the first rank
  nemesis::Mapping mapping;        // if the slab lies beyond the heap
  std::byte* base = nullptr;
};

Slab::Slab(Comm& comm, const SlabRequest& request) : backing_(std::make_unique<Backing>()) {
  const std::vector<Wish> wishes = exchange_wishes(comm, request);
  const std::vector<int> ranks = ranks_on_own_node(comm);
  const SlabShape shape = shape_of(comm, request, ranks, wishes);
  const bool leads = ranks.front() == comm.rank();

  const std::vector<Outcome> grants =
      together(comm, shape.size, [&] { return leads ? backing_->lead(shape, ranks) : Outcome(); });
  const Outcome& grant = grants[ranks.front()];
  const auto& own = shape.parts[std::ranges::find(ranks, comm.rank()) - ranks.begin()];
  const bool owners_commit = grant.state == Outcome::State::uncommitted && shape.paged;
  if (leads && owners_commit) backing_->lease->hand_over_parts();
  const auto take_own_part = [&] {
    std::optional<Promise> promise;
    if (owners_commit) promise.emplace(Promise::TakenOver{}, own.size);
    if (!leads) backing_->attach(shape, grant.offset);
    // Unless it comes from the cache, its first rank may have replaced its pages.
    if (!leads && (owners_commit || (!shape.paged && shape.size > kPage))) {
      ch3::forget_pages({grant.offset, shape.size});
    }
    if (promise) {
      commit_in_steps({grant.offset + own.offset, own.size}, backing_->base + own.offset, *promise);
    }
    return Outcome();
  };
  if (std::ranges::find(grants, Outcome::State::uncommitted, &Outcome::state) != grants.end()) {
    together(comm, shape.size, take_own_part);
  } else {
    take_own_part();
  }
  if (leads) backing_->lease->set_committed();

  on_one_node_ = ranks.size() == wishes.size();
  base_ = backing_->base;
  control_stride_ = shape.control_stride;
  places_ = {reinterpret_cast<const Place*>(base_ + control_stride_ * ranks.size()), ranks.size()};
}

const Slab::Place* Slab::search(int rank) const noexcept {
  const auto found = std::ranges::lower_bound(places_, rank, {}, &Place::rank);
  return found != places_.end() && found->rank == rank ? &*found : nullptr;
}

Slab::Slab() noexcept = default;
Slab::Slab(Slab&& other) noexcept = default;
Slab& Slab::operator=(Slab&& other) noexcept = default;
Slab::~Slab() = default;

}  // namespace tern::mpi
