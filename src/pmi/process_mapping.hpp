// Which host each rank is on, in the form of PMI_process_mapping: "(vector,(0,2,4),...)". A triple
// gives a first host, a count of hosts and the ranks on each; the list repeats as far as needed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tern::pmi {

std::string write_process_mapping(const std::vector<int>& host_of);
// Throws if the text is malformed.
std::vector<int> read_process_mapping(std::string_view text, int size);

}  // namespace tern::pmi
