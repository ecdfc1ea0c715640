#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "mesh/box.hpp"
#include "mesh/files/scanner.hpp"

namespace infem::mesh_files {

/// The fields of a Gmsh file, alike for text and binary.
class GmshInput : public Scanner {
 public:
  using Scanner::Scanner;

  bool binary = false;
  std::endian byte_order = std::endian::native;
  bool wide_sizes = false;  ///< tags and counts take 8 bytes

  int int_field(std::string_view what) {
    if (binary) return decode<std::int32_t>(bytes(4, what), byte_order);
    return integer_in(what, std::numeric_limits<int>::min(), std::numeric_limits<int>::max());
  }
  std::int64_t size_field(std::string_view what) {
    if (!binary) return integer(what);
    return wide_sizes ? decode<std::int64_t>(bytes(8, what), byte_order) : int_field(what);
  }
  std::size_t count_field(std::string_view what) { return checked_count(size_field(what), what); }
  double real_field(std::string_view what) { return binary ? decode<double>(bytes(8, what), byte_order) : real(what); }
  Point point_field() { return {real_field("a coordinate"), real_field("a coordinate"), real_field("a coordinate")}; }
  void skip_reals(int count) {
    for (int index = 0; index < count; ++index) real_field("a coordinate");
  }
  /// A count, then as many integers.
  std::vector<int> list_field() {
    std::vector<int> tags;
    for (std::size_t left = count_field("a number of tags"); left > 0; --left) tags.push_back(int_field("a tag"));
    return tags;
  }
  void end_record(std::string_view what) {
    if (!binary) end_line(what);
  }
};

/// From the tags of nodes or elements, which may be sparse and in any order, to their places in a list.
class TagIndex {
 public:
  TagIndex() = default;
  explicit TagIndex(const std::vector<std::int64_t>& tags) {
    const auto small = [&](std::int64_t tag) { return tag >= 0 && tag < 4 * std::ssize(tags) + 1024; };
    const bool dense = !tags.empty() && std::ranges::all_of(tags, small);
    if (dense) dense_.assign(std::ranges::max(tags) + 1, -1);
    for (int index = 0; index < std::ssize(tags); ++index) {
      if (!dense) {
        sparse_.emplace_back(tags[index], index);
      } else if (std::exchange(dense_[tags[index]], index) >= 0) {
        repeated_ = tags[index];
      }
    }
    std::ranges::sort(sparse_);
    const auto twice = std::ranges::adjacent_find(sparse_, {}, &Entry::first);
    if (twice != sparse_.end()) repeated_ = twice->first;
  }

  /// -1 for an unknown tag.
  [[nodiscard]] int find(std::int64_t tag) const {
    if (tag >= 0 && tag < std::ssize(dense_)) return dense_[tag];
    const auto found = std::ranges::lower_bound(sparse_, tag, {}, &Entry::first);
    return found != sparse_.end() && found->first == tag ? found->second : -1;
  }
  /// A tag that was given twice.
  [[nodiscard]] std::optional<std::int64_t> repeated() const { return repeated_; }

 private:
  using Entry = std::pair<std::int64_t, int>;
  std::vector<int> dense_;
  std::vector<Entry> sparse_;
  std::optional<std::int64_t> repeated_;
};

}  // namespace infem::mesh_files
