#include "mpi/tools/transfer_event.hpp"

#include <cstddef>

#include "comm/comm.hpp"
#include "mpi/arguments/abi_traits.hpp"
#include "stats/names.hpp"

namespace tern::mpi::tools {
namespace {

constexpr std::array kDirections{"receive", "send"};
constexpr std::array kPurposes{"point-to-point", "one-sided", "file I/O", "internal", "collective"};

#define TERN_ELEMENT(name, datatype, codes) \
  { #name, datatype, offsetof(TransferEvent, name), sizeof(TransferEvent::name), codes }
constexpr Element kElements[] = {
    TERN_ELEMENT(transport, MPI_INT, stats::kTransportNames),
    TERN_ELEMENT(protocol, MPI_INT, stats::kProtocolNames),
    TERN_ELEMENT(send_memory, MPI_INT, ch3::kMemoryKindNames),
    TERN_ELEMENT(receive_memory, MPI_INT, ch3::kMemoryKindNames),
    TERN_ELEMENT(bytes, MPI_COUNT, {}),
    TERN_ELEMENT(seconds, MPI_DOUBLE, {}),
    TERN_ELEMENT(bytes_per_second, MPI_DOUBLE, {}),
    TERN_ELEMENT(direction, MPI_INT, kDirections),
    TERN_ELEMENT(purpose, MPI_INT, kPurposes),
    TERN_ELEMENT(comm, MPI_INT, {}),
    TERN_ELEMENT(rank, MPI_INT, {}),
    TERN_ELEMENT(tag, MPI_INT, {}),
};
#undef TERN_ELEMENT

constexpr EventType kTypes[] = {
    {"transfer_completed", "This process has sent or received the whole of a message.", false},
    {"comm_transfer_completed",
     "This process has sent or received the whole of a message on a communicator.", true},
};

}  // namespace

TransferEvent TransferEvent::of(const ch3::Transfer& transfer) noexcept {
  const auto* const comm = static_cast<const Comm*>(transfer.context);
  const bool is_users = comm != nullptr && comm->user_references > 0;
  const double seconds = static_cast<double>(transfer.ended - transfer.started) / kSecond;
  const ch3::Activity activity = std::min(transfer.activity, ch3::Activity::first_collective);
  return {
      .transport = stats::transport_code(transfer),
      .protocol = static_cast<int>(transfer.protocol),
      .send_memory = static_cast<int>(transfer.source_memory),
      .receive_memory = static_cast<int>(transfer.destination_memory),
      .bytes = static_cast<long long>(transfer.bytes),
      .seconds = seconds,
      .bytes_per_second = seconds > 0 ? static_cast<double>(transfer.bytes) / seconds : 0,
      .direction = transfer.sent ? 1 : 0,
      .purpose = static_cast<int>(activity) - static_cast<int>(ch3::Activity::point_to_point),
      .comm = abi_traits.handle_for_user(is_users ? comm->handle() : MPI_COMM_NULL),
      .rank = transfer.rank,
      .tag = activity == ch3::Activity::point_to_point ? transfer.tag : MPI_UNDEFINED,
  };
}

std::span<const Element> transfer_elements() noexcept { return kElements; }

std::span<const EventType> event_types() noexcept {
  return std::span(kTypes).first(ch3::kTrackingBuilt ? std::size(kTypes) : 0);
}

}  // namespace tern::mpi::tools
