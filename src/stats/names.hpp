// The words for a transfer's path. They are part of the JSON format, so none may change.
#pragma once

#include <string>

#include "mpid/ch3/tracking.hpp"
#include "stats/record.hpp"

namespace tern::stats {

Route route_of(const ch3::Transfer& transfer);

}  // namespace tern::stats
