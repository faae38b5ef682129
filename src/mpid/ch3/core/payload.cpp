#include "mpid/ch3/core/payload.hpp"

namespace tern::ch3 {
namespace {

class Scattered final : public IndirectPayload {
 public:
  explicit Scattered(const Buffer& buffer) : cursor_(buffer) {}

  void pack(std::byte* to, std::size_t length) noexcept override { cursor_.pack(to, length); }
  void unpack(nemesis::Bytes bytes) noexcept override {
    cursor_.unpack(bytes.data(), bytes.size());
  }

 private:
  Cursor cursor_;
};

}  // namespace

nemesis::Bytes IndirectPayload::stage(std::size_t length) {
  if (!piece_) piece_ = std::make_unique_for_overwrite<std::byte[]>(length);
  if (staged_ == 0) pack(piece_.get(), staged_ = length);
  return {piece_.get(), staged_};
}

void Payload::open_scattered(Buffer buffer) { indirect_ = std::make_unique<Scattered>(buffer); }

bool Payload::close(Request* request, int& error) noexcept {
  if (request != nullptr && indirect_->postpone(*request)) return false;
  indirect_->finish();
  if (error == MPI_SUCCESS) error = indirect_->error;
  indirect_.reset();
  return true;
}

}  // namespace tern::ch3
