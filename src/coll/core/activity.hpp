// What a collective's transfers are labelled with, for those who track them.
#pragma once

#include <string_view>

#include "coll/core/call.hpp"
#include "mpid/ch3/tracking.hpp"

namespace tern::coll {

// That of the enclosing scope, if it has one. The blocking, nonblocking and persistent forms of a
// collective share theirs.
ch3::Activity activity_of(const Call& call) noexcept;

// Of any activity: "point-to-point", "allreduce".
std::string_view name_of(ch3::Activity activity) noexcept;

}  // namespace tern::coll
