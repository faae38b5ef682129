// The device's part of a communicator: its channel, the queues that it receives in, and where its
// sends go. It is fixed once bound, and its channel guards its count of references.
//
// Each process picks its own context id, and creation exchanges the ids. The queues receive from
// the moment they exist, so a process that finishes creation first may send at once.
//
// Negative tags below MPI_ANY_TAG are the library's own: MPI_ANY_TAG never matches them.
#pragma once

#include <cstdint>
#include <vector>

#include "mpid/ch3/core/channel_set.hpp"
#include "mpid/ch3/core/packet.hpp"
#include "mpid/job/rank_map.hpp"
#include "mpid/trace/gauges.hpp"

namespace tern::ch3 {

class CollectiveSeries;
class Device;
class MatchQueues;
class Task;
class Vc;
struct Vci;

// Signed tags all match each other, so that a receive can tell from the tag that it got whether the
// sender is in the same collective. The signature has that many bits.
constexpr int kSignatureBits = 26;
constexpr int signed_tag(std::uint32_t signature) noexcept {
  return -(2 << kSignatureBits) + static_cast<int>(signature % (1U << kSignatureBits));
}
constexpr bool is_signed_tag(int tag) noexcept { return tag >> kSignatureBits == -2; }

// Ids that every process has from the start, on channel 0. The bootstrap one carries the creation
// of communicators that have no parent; its users tell their messages apart by tag.
enum class WellKnown : ContextId { bootstrap, world, self };

// ch3/context.cpp and vci/vci.cpp define the members that need more than this data.
class Context : public Counted {
 public:
  // With a new id.
  Context();
  explicit Context(Device& device);
  // With queues that it shares.
  explicit Context(WellKnown id);

  // Says where sends go: to the remote group, for an intercommunicator. `own_rank` is the source
  // that receivers see. `ids` has each destination's context_id(), or one that all share, or none
  // if all share this process's. Every member names the same channel, and any but 0 only if all are
  // of one node.
  void bind(Ref<RankMap> destinations, int own_rank, std::vector<ContextId> ids = {},
            int channel = 0);
  // For destinations that all share an id, which was not known then.
  void set_destination_id(ContextId id) noexcept { shared_id_ = id; }

  [[nodiscard]] ContextId context_id() const noexcept { return context_id_; }
  [[nodiscard]] MatchQueues& queues() const noexcept { return *queues_; }
  [[nodiscard]] ContextGauges& gauges() const noexcept { return *gauges_; }
  [[nodiscard]] Vci& vci() const noexcept { return *vci_; }
  [[nodiscard]] int channel() const noexcept { return channel_; }
  [[nodiscard]] int rank() const noexcept { return rank_; }
  // The number of ranks that can be sent to and received from.
  [[nodiscard]] int peer_count() const noexcept { return peer_count_; }
  [[nodiscard]] RankMap& destinations() const noexcept { return *destinations_; }
  [[nodiscard]] ContextId context_id_at(int rank) const noexcept {
    return ids_.empty() ? shared_id_ : ids_[rank];
  }
  // Null until the first use of vc().
  [[nodiscard]] Vc* known_vc(int rank) const noexcept { return vcs_[rank]; }
  Vc& vc(int rank) const { return vcs_[rank] != nullptr ? *vcs_[rank] : find_vc(rank); }

  // Has that task started, unless it is running, whenever a message finds no receive here. It may
  // not all have arrived yet. Null ends that.
  void on_message(Task* task) const noexcept;
  // Tells the device who knows of the collectives here. Null ends that.
  void set_series(CollectiveSeries* series) const noexcept;
  // Sends and receives that have been started and are not complete, even if freed.
  [[nodiscard]] bool has_transfers() const noexcept;

 protected:
  ~Context() override;

 private:
  Context(Device& device, MatchQueues& queues) noexcept;
  Vc& find_vc(int rank) const;

  MatchQueues* queues_;  // counted
  Vci* vci_;
  Vc** vcs_ = nullptr;  // by rank
  ContextId context_id_;
  ContextId shared_id_ = 0;
  int rank_ = 0;
  int peer_count_ = 0;
  int channel_ = 0;
  std::vector<ContextId> ids_;
  ContextGauges* gauges_;
  Ref<RankMap> destinations_;
  std::vector<Vc*> own_vcs_;  // empty for consecutive ranks of this job: the channel's table serves
};

}  // namespace tern::ch3
