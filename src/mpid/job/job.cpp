#include "mpid/job/job.hpp"

namespace tern::ch3 {

Job::~Job() {
  if (own_) return;
  all_.foreign_.erase(id_);
  all_.forget_(id_);
}

Jobs::Jobs(std::uint64_t own_id, std::function<void(std::uint64_t)> forget)
    : forget_(std::move(forget)), own_(new Job(*this, own_id, true)) {}

Ref<Job> Jobs::named(std::uint64_t id) {
  if (id == own_->id()) return own_;
  Job*& known = foreign_[id];
  if (known == nullptr) known = new Job(*this, id, false);
  return known;
}

}  // namespace tern::ch3
