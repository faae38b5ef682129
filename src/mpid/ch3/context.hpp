// The device's part of a communicator: a mailbox to receive in, and where sends go.
//
// Each process picks its own mailbox id, and creation exchanges the ids. A mailbox receives from
// the moment it exists, so a peer that finishes creation first may send at once.
//
// Negative tags below MPI_ANY_TAG are the library's own: MPI_ANY_TAG never matches them.
#pragma once

#include <cstdint>
#include <vector>

#include "mpid/ch3/roster.hpp"

namespace tern::ch3 {

class CollectiveSeries;
class MatchQueues;
class Task;
struct Gauges;
using ContextId = std::uint32_t;

// Signed tags all match each other, so that a receive can tell from the tag that it got whether the
// sender is in the same collective. The signature has that many bits.
constexpr int kSignatureBits = 26;
constexpr int signed_tag(std::uint32_t signature) noexcept {
  return -(2 << kSignatureBits) + static_cast<int>(signature % (1U << kSignatureBits));
}
constexpr bool is_signed_tag(int tag) noexcept { return tag >> kSignatureBits == -2; }

// ContextIds that every process has from the start. The bootstrap one carries the creation of
// communicators that have no parent; its users tell their messages apart by tag.
enum class WellKnown : ContextId { bootstrap, world, self };

class Context : public Counted {
 public:
  // With a new mailbox.
  Context();
  // With a shared mailbox, which has the same id in every process.
  explicit Context(WellKnown mailbox);

  // Says where sends go: to the remote group, for an intercommunicator. `own_rank` is the source
  // that receivers see. `ids` has each destination's context_id(), or one that all share, or
  // none if all share this process's.
  void bind(Ref<RankMap> destinations, int own_rank, std::vector<ContextId> ids = {});

  [[nodiscard]] ContextId context_id() const noexcept { return context_id_; }
  [[nodiscard]] MatchQueues& queues() const noexcept { return *mailbox_; }
  [[nodiscard]] int rank() const noexcept { return rank_; }
  // The number of ranks that can be sent to and received from.
  [[nodiscard]] int peer_count() const noexcept { return peer_count_; }
  [[nodiscard]] RankMap& destinations() const noexcept { return *destinations_; }

  [[nodiscard]] ContextId context_id_at(int rank) const noexcept {
    return ids_.empty() ? shared_id_ : ids_[rank];
  }
  // Null until the first use of peer().
  [[nodiscard]] Vc* known_peer(int rank) const noexcept { return peers_[rank]; }
  Vc& peer(int rank) { return peers_[rank] != nullptr ? *peers_[rank] : destinations_->peer(rank); }

  [[nodiscard]] const Gauges& gauges() const noexcept;

  // Has that task started, unless it is running, whenever a message finds no receive here. It may
  // not all have arrived yet. Null ends that.
  void on_message(Task* task) noexcept;

  // Tells the device who knows of the collectives here. Null ends that.
  void set_series(CollectiveSeries* series) const noexcept;

  // Sends and receives that have been started and are not complete, even if freed.
  [[nodiscard]] bool has_transfers() const noexcept;

 protected:
  ~Context() override;

 private:
  MatchQueues* mailbox_;  // counted
  Vc* const* peers_ = nullptr;
  ContextId context_id_;
  ContextId shared_id_ = 0;
  int rank_ = 0;
  int peer_count_ = 0;
  std::vector<ContextId> ids_;
  Ref<RankMap> destinations_;
};

}  // namespace tern::ch3
