// Making a slab takes up to three exchanges. The ranks tell their sizes; each node's first rank
// checks the limits and tells the slab's place; and each rank commits its part and tells how that
// went. The last is left out where every node's slab is small or came from the cache.
// A shared window of several jobs has a file of its own, and takes two more.
#include "mpi/memory/slab.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <numeric>

#include "coll/coll.hpp"
#include "comm/info.hpp"
#include "mpi/memory/joint_file.hpp"
#include "mpi/memory/slab_store.hpp"
#include "mpid/ch3/memory.hpp"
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

struct StepResult {
  enum class State : std::uint64_t { ready, uncommitted, failed };
  State state = State::ready;
  std::uint64_t offset = 0;  // of the slab, from a node's first rank; or a JointFile's address
};

std::vector<Wish> exchange_wishes(Comm& comm, const SlabRequest& request) {
  const Wish own{request.size, static_cast<std::uint32_t>(std::countr_zero(request.alignment)),
                 request.contiguous, ch3::shared_heap().open()};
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

[[noreturn]] void fail_apart(int one, int other) {
  fail(MPI_ERR_RMA_SHARED,
       "ranks {} and {} of comm share no memory; use a communicator from MPI_Comm_split_type with "
       "MPI_COMM_TYPE_SHARED",
       one, other);
}

// All of them, or every rank throws. Each job must have one node, and the jobs one domain.
std::vector<int> ranks_that_share_memory(Comm& comm) {
  std::vector<int> ranks(comm.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::map<const ch3::Job*, int> firsts;
  for (const int rank : ranks) {
    const ch3::Process member = comm.members->at(rank);
    const int first = firsts.try_emplace(member.job, rank).first->second;
    if (ch3::node_of(member) != ch3::node_of(comm.members->at(first))) fail_apart(first, rank);
  }
  if (firsts.size() == 1) return ranks;
  const std::uint64_t own = ch3::own_memory_domain();
  std::vector<std::uint64_t> domains(comm.size());
  coll::allgather(comm, Buffer::of_bytes(&own, sizeof own),
                  Buffer::of_bytes(domains.data(), sizeof own));
  for (int rank = 1; rank < comm.size(); ++rank) {
    if (domains[rank] == 0 || domains[rank] != domains[0]) fail_apart(0, rank);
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

void check_committed(bool committed) {
  if (!committed) fail(MPI_ERR_NO_MEM, "the kernel has no pages to give; ask for less");
}

// Other jobs may take memory meanwhile, which the check of the node's total could not know.
template <class Commit>
void commit_in_steps(const SlabShape::Part& part, Promise& promise, const Commit& commit) {
  for (std::uint64_t done = 0; done < part.size; done += kCommitStep) {
    const std::uint64_t rest = part.size - done;
    const std::uint64_t step = std::min(rest, kCommitStep);
    if (done != 0) require_room(rest);
    check_committed(commit(part.offset + done, step));
    promise.fulfil(step);
  }
}

// The control areas and the table of places.
std::size_t head_size(const SlabShape& shape) {
  return (shape.control_stride + sizeof(Slab::Place)) * shape.parts.size();
}

void write_head(std::byte* base, const SlabShape& shape, std::span<const int> ranks) {
  const std::size_t controls = shape.control_stride * ranks.size();
  std::memset(base, 0, controls);
  auto* const places = reinterpret_cast<Slab::Place*>(base + controls);
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    places[index] = {ranks[index], shape.parts[index].offset};
  }
}

// Each rank does a step and all learn every result. If any failed, all throw with its reason.
template <class Step>
std::vector<StepResult> together(Comm& comm, std::uint64_t slab_size, const Step& step) {
  StepResult own;
  std::array<char, MPI_MAX_ERROR_STRING> reason;
  try {
    own = step();
  } catch (const std::exception& error) {
    own.state = StepResult::State::failed;
    reason.fill('\0');
    fmt::format_to_n(reason.data(), reason.size() - 1,
                     "cannot get {}{} of shared memory on the node of rank {}: {}",
                     slab_size >= kHuge ? "over " : "", size_text(slab_size), comm.rank(),
                     error.what());
  }
  std::vector<StepResult> all(comm.size());
  coll::allgather(comm, Buffer::of_bytes(&own, sizeof own),
                  Buffer::of_bytes(all.data(), sizeof own));
  const auto failed = std::ranges::find(all, StepResult::State::failed, &StepResult::state);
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
    if (mapping.base() != nullptr) ch3::address_map().unlabel(mapping.base());
    if (charged != 0) ch3::shared_heap().refund(charged);
  }

  void attach(const SlabShape& shape, std::uint64_t offset) {
    if (offset < ch3::shared_heap().size()) {
      base = ch3::shared_heap().address_of(offset, shape.size);
      if (base == nullptr) fail(MPI_ERR_NO_MEM, "the heap cannot grow; raise vm.max_map_count");
      return;
    }
    adopt(ch3::shared_heap().map({offset, shape.size}, shape.alignment), shape);
  }

  void adopt(nemesis::Mapping own, const SlabShape& shape) {
    mapping = std::move(own);
    base = mapping.base();
    ch3::address_map().label({base, shape.size}, shape.kind);
  }

  // The first rank's step.
  StepResult lead(const SlabShape& shape, std::span<const int> ranks) {
    const std::uint64_t offset = lease.emplace(shape).offset();
    attach(shape, offset);
    if (!lease->committed()) {
      check_committed(ch3::shared_heap().commit_pages(
          {offset, shape.paged ? head_size(shape) : shape.size}, base));
    }
    write_head(base, shape, ranks);
    // Outside the heap, the others have yet to map it, which may fail.
    const bool ready = (lease->committed() || !shape.paged) && offset < ch3::shared_heap().size();
    return {ready ? StepResult::State::ready : StepResult::State::uncommitted, offset};
  }

  void take_from_job(Comm& comm, const SlabShape& shape, std::span<const int> ranks);
  void take_jointly(Comm& comm, const SlabShape& shape, std::span<const int> ranks);

  std::optional<SlabLease> lease;  // of the first rank
  nemesis::Mapping mapping;        // unless the slab lies in the heap
  std::uint64_t charged = 0;       // for this rank's part of a joint file
  std::byte* base = nullptr;
};

void Slab::Backing::take_from_job(Comm& comm, const SlabShape& shape, std::span<const int> ranks) {
  const bool leads = ranks.front() == comm.rank();
  const std::vector<StepResult> grants =
      together(comm, shape.size, [&] { return leads ? lead(shape, ranks) : StepResult(); });
  const StepResult& grant = grants[ranks.front()];
  const auto& own = shape.parts[std::ranges::find(ranks, comm.rank()) - ranks.begin()];
  const bool owners_commit = grant.state == StepResult::State::uncommitted && shape.paged;
  if (leads && owners_commit) lease->hand_over_parts();
  const auto take_own_part = [&] {
    std::optional<Promise> promise;
    if (owners_commit) promise.emplace(Promise::TakenOver{}, own.size);
    if (!leads) attach(shape, grant.offset);
    // Unless it comes from the cache, its first rank may have replaced its pages.
    if (!leads && (owners_commit || (!shape.paged && shape.size > kPage))) {
      ch3::shared_heap().forget_pages({grant.offset, shape.size});
    }
    if (promise) {
      commit_in_steps(own, *promise, [&](std::uint64_t offset, std::uint64_t size) {
        return ch3::shared_heap().commit_pages({grant.offset + offset, size}, base + offset);
      });
    }
    return StepResult();
  };
  if (std::ranges::find(grants, StepResult::State::uncommitted, &StepResult::state) !=
      grants.end()) {
    together(comm, shape.size, take_own_part);
  } else {
    take_own_part();
  }
  if (leads) lease->set_committed();
}

// `ranks` has the whole communicator.
void Slab::Backing::take_jointly(Comm& comm, const SlabShape& shape, std::span<const int> ranks) {
  const bool leads = comm.rank() == 0;
  JointFile file;
  const std::vector<StepResult> takers =
      together(comm, shape.size, [&] { return StepResult{.offset = leads ? 0 : file.listen()}; });
  together(comm, shape.size, [&] {
    if (!leads) return StepResult();
    require_room(shape.size);
    file.make(shape.size);
    for (const StepResult& taker : std::span(takers).subspan(1)) file.send_to(taker.offset);
    return StepResult();
  });
  together(comm, shape.size, [&] {
    if (!leads) file.receive();
    const SlabShape::Part& own = shape.parts[comm.rank()];
    Promise promise(own.size);
    charge_or_fail(own.size);
    charged = own.size;
    adopt({file.get(), 0, shape.size, shape.alignment}, shape);
    const auto commit = [&](std::uint64_t offset, std::uint64_t size) {
      return nemesis::allocate_pages(file.get(), offset, size);
    };
    commit_in_steps(own, promise, commit);
    if (!leads) return StepResult();
    check_committed(commit(0, head_size(shape)));
    write_head(base, shape, ranks);
    return StepResult();
  });
}

Slab::Slab(Comm& comm, const SlabRequest& request) : backing_(std::make_unique<Backing>()) {
  const bool shared = request.kind == ch3::MemoryKind::win_allocate_shared;
  const std::vector<int> ranks = shared ? ranks_that_share_memory(comm) : ranks_on_own_node(comm);
  const std::vector<Wish> wishes = exchange_wishes(comm, request);
  const SlabShape shape = shape_of(comm, request, ranks, wishes);
  if (shared && !comm.members->within_own_job()) {
    backing_->take_jointly(comm, shape, ranks);
  } else {
    backing_->take_from_job(comm, shape, ranks);
  }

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
