// The data of the event for a completed transfer. Tools rely on its layout and its codes, so both
// may only grow at the end.
#pragma once

#include <span>
#include <string_view>

#include "mpid/ch3/tracking.hpp"

namespace tern::mpi::tools {

struct TransferEvent {
  static TransferEvent of(const ch3::Transfer& transfer) noexcept;

  int transport;
  int protocol;
  int send_memory;
  int receive_memory;
  long long bytes;
  double seconds;
  double bytes_per_second;
  int direction;
  int purpose;
  int comm;
  int rank;
  int tag;
};

struct Element {
  std::string_view name;
  int datatype;
  std::size_t offset;
  std::size_t size;
  std::span<const char* const> codes;  // the names of the values from 0 up, if they have any
};

std::span<const Element> transfer_elements() noexcept;

struct EventType {
  std::string_view name;
  std::string_view meaning;
  bool of_comm;
};

// Every one carries a TransferEvent.
std::span<const EventType> event_types() noexcept;

}  // namespace tern::mpi::tools
