// Takes mpiexec's standard input to the rank that reads it.
#pragma once

#include <memory>

#include "pm/coordinator/site.hpp"

namespace tern::pm {

// Whether a rank there can be given the descriptor itself, so that nothing is copied or read
// ahead. A terminal cannot be read from outside its session.
bool shares_input(const Site& site);

class Input {
 public:
  void send_to(std::shared_ptr<Site> site);
  void stop() { site_.reset(); }
  void take_credit(const Message& credit) { uncredited_ -= credit.number("bytes"); }
  void watch(EventLoop& loop);

 private:
  void forward();

  std::shared_ptr<Site> site_;
  std::size_t uncredited_ = 0;
  Nanoseconds resume_ = 0;
};

}  // namespace tern::pm
