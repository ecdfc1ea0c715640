#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "mesh/files/element_type.hpp"
#include "mesh/files/mesh_data.hpp"
#include "mesh/files/source_file.hpp"

namespace infem::mesh_files {

struct GroupKey {
  int dimension;
  std::optional<int> number;
  std::string name = {};  ///< only for a group without a number

  auto operator<=>(const GroupKey&) const = default;
};

struct RawGroup {
  std::string name;
  std::vector<int> elements;
};

struct RawArray {
  DataArray data;
  bool integer = false;  ///< stored as integers, so that it may hold markers
};

/// What a reader finds in a file, before any check of geometry: elements of every dimension, in the file's order.
struct RawMesh {
  std::string format;
  std::vector<Point> nodes;

  std::vector<const ElementType*> types;
  std::vector<std::int64_t> numbers;
  std::vector<std::int64_t> offsets = {0};
  std::vector<int> connectivity;  ///< valid indices into `nodes`
  /// Elements from here on come from files of markers, and may only repeat cells.
  std::optional<int> first_marker_element;

  std::map<GroupKey, RawGroup> groups;
  std::vector<RawArray> point_data, element_data;  ///< may stop short of the last nodes or elements
  std::vector<std::string> notes;

  [[nodiscard]] int element_count() const { return static_cast<int>(types.size()); }
  [[nodiscard]] int dimension() const;
  [[nodiscard]] std::span<const int> nodes_of(int element) const {
    return std::span(connectivity).subspan(offsets[element], types[element]->node_count);
  }
  [[nodiscard]] std::span<const int> corners_of(int element) const {
    return nodes_of(element).first(types[element]->corner_count);
  }

  /// Ends an element whose nodes have been appended to `connectivity`, and returns its index.
  int close_element(const ElementType& type, std::int64_t number);
  /// Throws InputError if the group is new and there are too many.
  RawGroup& group(const SourceFile& file, const GroupKey& key);
  /// Throws InputError if groups overlap so much that a small file could fill the memory.
  void add_to_group(const SourceFile& file, const GroupKey& key, int element);
  /// Throws InputError if there are too many nodes or elements.
  void check_size(const SourceFile& file) const;
  /// Adds the note unless it is there.
  void note(const std::string& text);

 private:
  std::int64_t memberships_ = 0;
};

/// The array of that name, added without values if it is new.
RawArray& find_or_add_array(const SourceFile& file, std::vector<RawArray>& arrays, std::string_view name,
                            std::int64_t components);

/// Appends nodes from [node][axis] with `axes` of 1 to 3.
void add_nodes(RawMesh& mesh, std::span<const double> coordinates, int axes);

/// Appends an element from node indices counted from 0, which are checked.
void add_element(const SourceFile& file, RawMesh& mesh, const ElementType& type, std::span<const double> nodes);

/// Makes groups from the array of element data that holds markers, for formats that have no other groups.
void group_by_markers(const SourceFile& file, RawMesh& mesh);

}  // namespace infem::mesh_files
