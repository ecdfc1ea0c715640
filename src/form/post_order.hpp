#pragma once

#include <cstddef>
#include <unordered_set>
#include <utility>
#include <vector>

namespace infem::form {

/// In place of a set, for vertices that are small numbers.
class SeenIndices {
 public:
  explicit SeenIndices(std::size_t count) : seen_(count) {}
  std::pair<int, bool> insert(int index) { return {index, std::exchange(seen_[index], 1) == 0}; }

 private:
  std::vector<char> seen_;
};

/// Each vertex below `roots` once, after its children, depth first. `children(vertex)` gives a vector of vertices.
/// The stack is on the heap, since a graph can be as deep as its text is long.
template <class Vertex, class Children, class Seen = std::unordered_set<Vertex>>
std::vector<Vertex> post_order(std::vector<Vertex> roots, const Children& children, Seen seen = {}) {
  struct Visit {
    std::vector<Vertex> siblings;
    std::size_t next = 0;
  };
  std::vector<Vertex> order;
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
