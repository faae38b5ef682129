#include "mpi/io/pending.hpp"

namespace tern::io {
namespace {

class Alone final : public Pending {
 public:
  Alone(File& file, const Transfer& transfer)
      : Pending(file, transfer), access_(file.storage, *file.view, transfer) {}

  bool advance() noexcept override {
    if (!delegated()) {
      // The task stays suspended meanwhile, so no other thread advances it.
      if (!delegate(access_)) finish(run_alone(access_));
      return true;
    }
    const std::optional<int> error = hear_from_worker();
    if (error) finish(access_.result(*error));
    return error.has_value();
  }

 private:
  Access access_;
};

}  // namespace

ch3::Request& Pending::begin(std::unique_ptr<Pending> pending) {
  Pending& self = *pending;
  Comm& comm = self.file_->comm();
  ch3::Request& request = ch3::Request::make(&comm, std::move(pending));
  self.request_ = &request;
  ++self.file_->pending_accesses;
  // The helper thread may neither call the user nor wait for a turn.
  const File& file = *self.file_;
  const bool stays =
      file.view->representation.kind == Representation::Kind::user || file.storage.takes_turns();
  self.start_task(comm, stays ? Needs::program_thread : Needs::library);
  self.advance();
  return request;
}

void Pending::explain(ch3::Explanation& why) const {
  why.awaits("the file system", &file_->comm());
}

bool Pending::delegate(Access& access) noexcept {
  suspend();
  errand_ = {{}, &access, this, &file_->comm().vci()};
  if (give_to_worker(errand_)) return true;
  errand_ = {};
  return false;
}

std::optional<int> Pending::hear_from_worker() noexcept {
  if (!was_handed_over()) return suspend(), std::nullopt;
  return std::exchange(errand_, {}).error;
}

void Pending::finish(const Result& result) noexcept {
  stop_task();
  --file_->pending_accesses;
  request_->status = file_->conclude(transfer_, result);
  request_->complete();
}

ch3::Request& completed(File& file, const Transfer& transfer, const Result& result) {
  return ch3::Request::make_complete(&file.comm(), file.conclude(transfer, result));
}

ch3::Request& start_alone(File& file, const Transfer& transfer) {
  if (is_worth_overlap(file.storage, transfer.bytes)) {
    return Pending::begin(std::make_unique<Alone>(file, transfer));
  }
  return completed(file, transfer, run_alone(file.storage, *file.view, transfer));
}

}  // namespace tern::io
