// A communicator: data only. src/mpi/communicator constructs them.
#pragma once

#include <memory>
#include <string>

#include "comm/error_handler.hpp"
#include "mpid/ch3/context.hpp"
#include "util/attribute.hpp"
#include "util/handle.hpp"

namespace tern {

// State that a higher layer keeps with a communicator.
class CommPart {
 public:
  virtual ~CommPart() = default;
};

// Every Context is a Comm, so a request's context leads to its error handler.
class Comm : public ch3::Context, public Handled<Comm, MPI_COMM_NULL> {
 public:
  using Context::Context;

  // Of the local group. rank() and peer_count() come from Context.
  [[nodiscard]] int size() const noexcept { return members->size(); }
  [[nodiscard]] bool is_inter() const noexcept { return static_cast<bool>(local); }

  Ref<ch3::Roster> members;  // the local group
  Ref<Comm> local;           // an intercommunicator's intracommunicator over its local group
  bool is_low_group = true;  // of an intercommunicator: true on exactly one side

  std::string name;
  Attributes attributes;
  Ref<ErrorHandler> error_handler;

  std::unique_ptr<CommPart> collectives;  // src/coll's, made at first use
  std::unique_ptr<CommPart> send_buffer;  // src/mpi/pt2pt's, while one is attached
};

}  // namespace tern
