// State that a higher layer keeps with a communicator or a session.
#pragma once

namespace tern {

class CommPart {
 public:
  virtual ~CommPart() = default;
};

}  // namespace tern
