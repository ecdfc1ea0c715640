#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace infem {

/// Finds the edges, faces or nodes that cells share. It keeps a few short lists for each vertex, which stay in the
/// cache while the cells around that vertex are visited.
class EntityTable {
 public:
  struct Key {
    /// The first three in an order that all cells agree on, or -1 for the third of an edge. Three tell faces apart.
    std::array<std::int32_t, 3> vertices;
    std::int32_t place;  ///< for what those leave open

    bool operator==(const Key&) const = default;
  };

  explicit EntityTable(std::size_t vertex_count) : latest_(vertex_count * lists_of_a_vertex, -1) {}

  /// The value that `key` has had since its first call.
  std::int32_t find_or_add(const Key& key, std::int32_t value) {
    const auto [first, second, third] = key.vertices;
    const std::size_t list =
        (static_cast<std::size_t>(second) + static_cast<std::size_t>(third) * 3) % lists_of_a_vertex;
    std::int32_t& latest = latest_[first * lists_of_a_vertex + list];
    for (std::int32_t i = latest; i >= 0; i = entries_[i].earlier) {
      if (entries_[i].key == key) return entries_[i].value;
    }
    entries_.push_back({key, value, latest});
    latest = static_cast<std::int32_t>(entries_.size()) - 1;
    return value;
  }

  struct Entry {
    Key key;
    std::int32_t value, earlier;
  };
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  static constexpr std::size_t lists_of_a_vertex = 16;

  std::vector<std::int32_t> latest_;
  std::vector<Entry> entries_;
};

}  // namespace infem
