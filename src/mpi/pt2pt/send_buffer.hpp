// An attached buffer, and the buffered sends that it holds.
#pragma once

#include <map>
#include <optional>

#include "comm/comm.hpp"
#include "mpid/ch3/core/request.hpp"

namespace tern::mpi {

class SendBuffer final : public CommPart {
 public:
  // The base may be MPI_BUFFER_AUTOMATIC.
  SendBuffer(void* base, std::size_t size) noexcept;

  [[nodiscard]] void* base() const noexcept { return base_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  // Throws MPI_ERR_BUFFER if there is no room.
  void send(const Buffer& data, int destination, int tag, Comm& comm);

  // A request that completes when every message now in the buffer has left it.
  ch3::Request& start_flush(Comm* comm) const;

 private:
  struct Message;
  class Flush;

  [[nodiscard]] bool automatic() const noexcept { return base_ == MPI_BUFFER_AUTOMATIC; }
  void forget_sent() noexcept;
  [[nodiscard]] std::optional<std::size_t> find_room(std::size_t footprint) const noexcept;
  std::size_t make_room(std::size_t bytes);

  void* base_;
  std::size_t size_;
  // By offset in the buffer, or by serial number if it is automatic.
  std::map<std::size_t, std::shared_ptr<Message>> messages_;
  std::size_t next_place_ = 0;
  std::size_t count_to_tidy_at_ = 0;
};

}  // namespace tern::mpi
