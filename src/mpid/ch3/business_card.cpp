// Business cards: how processes of different jobs introduce themselves.

#include "pmi/own_process.hpp"
#include "util/bytes.hpp"
#include "util/settings.hpp"

#include "mpid/ch3/instance.hpp"
#include "mpid/ch3/process.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {
namespace {

constexpr std::uint32_t kCardVersion = 3;
// Bounds the table that a card can make this process allocate.
constexpr int kMostRanks = 1 << 26;

// Empty if this process is not to share memory.
const std::string& link_domain() {
  static const std::string domain = settings().nolocal ? "" : pmi::sharing_domain();
  return domain;
}

}  // namespace

std::uint64_t own_memory_domain() {
  return link_domain().empty() ? 0 : std::hash<std::string>()(link_domain()) | 1;
}

std::string own_card() {
  const Device& all = device();
  if (!link_domain().empty()) all.network->links.listen();
  ByteWriter card;
  card.put(kCardVersion);
  card.put(all.job.id);
  card.put(all.job.rank);
  card.put(all.job.secret);
  card.put(all.placement.node_of(all.job.rank));
  card.put_text(link_domain());
  card.put_text(all.network->addresses(netmod::Reach::anywhere, /*required=*/false));
  return card.bytes();
}

Acquaintance read_card(std::string_view card) {
  ByteReader reader(card);
  if (reader.get<std::uint32_t>() != kCardVersion) {
    fail(MPI_ERR_OTHER, "the other job runs another version of Tern; use the same one for both");
  }
  Acquaintance met{job_named(reader.get<std::uint64_t>()), reader.get<int>()};
  const bool own = met.job.get() == &own_job();
  if (met.rank < 0 || met.rank >= (own ? own_job_size() : kMostRanks)) {
    fail(MPI_ERR_OTHER, "another process claims the impossible rank {}", met.rank);
  }
  if (own) return met;

  auto theirs = std::make_unique<BusinessCard>();
  theirs->secret = reader.get<netmod::Secret>();
  theirs->node = reader.get<int>();
  const std::string_view domain = reader.get_text();
  theirs->addresses = reader.get_text();
  Vc& vc = device().first.vc_of(met.process());
  vc.path = !domain.empty() && domain == link_domain() ? Path::link : Path::network;
  // Since the last introduction it may have forgotten this job, and stopped watching the reply
  // slot.
  if (vc.card) vc.reply_slot.stop_sending();
  vc.card = std::move(theirs);
  push_soon(vc);
  return met;
}

}  // namespace tern::ch3
