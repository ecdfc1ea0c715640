#pragma once

#include <cstddef>
#include <unordered_set>
#include <vector>

namespace infem::form {

/// Each vertex below `roots` once, after its children, depth first. `children(vertex)` gives a vector of vertices.
/// The stack is on the heap, since a graph can be as deep as its text is long.
template <class Vertex, class Children>
std::vector<Vertex> post_order(std::vector<Vertex> roots, const Children& children) {
  struct Visit {
    std::vector<Vertex> siblings;
    std::size_t next = 0;
  };
  std::vector<Vertex> order;
  std::unordered_set<Vertex> seen;
  std::vector<Visit> stack;
  stack.push_back({std::move(roots)});
  while (!stack.empty()) {
    Visit& top = stack.back();
    if (top.next == top.siblings.size()) {
      stack.pop_back();
      if (!stack.empty()) order.push_back(stack.back().siblings[stack.back().next - 1]);
    } else if (const Vertex& vertex = top.siblings[top.next++]; seen.insert(vertex).second) {
      stack.push_back({children(vertex)});
    }
  }
  return order;
}

}  // namespace infem::form
