// Computes a value for each node of a graph from its children's, once, and without recursion:
// datatypes nest to any depth and share their parts.
#pragma once

#include <unordered_map>
#include <vector>

namespace tern::io {

// children(node, visit) calls visit(child) for each. make(node, values) finds them in `values`.
template <class Value, class Node, class Children, class Make>
Value fold(Node& root, const Children& children, const Make& make) {
  std::unordered_map<const Node*, Value> values;
  std::vector<Node*> pending{&root};
  while (!pending.empty()) {
    Node* const node = pending.back();
    if (!values.contains(node)) {
      children(*node, [&](Node& child) {
        if (!values.contains(&child)) pending.push_back(&child);
      });
      if (pending.back() != node) continue;
      values.emplace(node, make(*node, values));
    }
    pending.pop_back();
  }
  return values.at(&root);
}

}  // namespace tern::io
