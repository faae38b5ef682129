#pragma once

namespace tern::coll {

// What follows a nonblocking collective. It lives as long as the request, so it can own the
// buffers.
class Sequel {
 public:
  virtual ~Sequel() = default;
  // Called once, just before the request completes: from progress, or from the call that starts
  // the collective. It must not wait. It gets the error code and returns the one to report.
  virtual int finish(int error) noexcept = 0;
};

}  // namespace tern::coll
