#include "mesh/files/raw_mesh.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "mesh/files/limits.hpp"
#include "mesh/files/numbers.hpp"

namespace infem::mesh_files {
namespace {

/// What meshers and solvers call their markers, in lower case; an earlier name wins.
constexpr std::array<std::string_view, 14> marker_names = {
    "gmsh:physical", "cellentityids", "materialids", "material", "attribute",    "mat_id",  "medit:ref",
    "cell_tags",     "facet_tags",    "markers",     "region",   "name_to_read", "regions", "subdomains"};

/// More distinct values than this, in an array with no telling name, are numbers of cells rather than of groups.
constexpr std::size_t most_guessed_markers = 1000;

const RawArray* find_markers(const RawMesh& mesh) {
  for (const std::string_view name : marker_names) {
    for (const RawArray& array : mesh.element_data) {
      if (array.data.components != 1 || lower_case(array.data.name) != name) continue;
      if (std::ranges::all_of(array.data.values, [](double value) { return value == std::floor(value); }))
        return &array;
    }
  }
  const auto candidate = [](const RawArray& array) {
    const std::string name = lower_case(array.data.name);
    const bool bookkeeping = name.starts_with("vtk") || name.starts_with("bulk_") || name.starts_with("global");
    return array.integer && array.data.components == 1 && !bookkeeping;
  };
  if (std::ranges::count_if(mesh.element_data, candidate) != 1) return nullptr;
  const RawArray& only = *std::ranges::find_if(mesh.element_data, candidate);
  std::set<double> distinct;
  for (const double value : only.data.values) {
    if (std::isfinite(value)) distinct.insert(value);
    if (distinct.size() > most_guessed_markers) return nullptr;
  }
  return &only;
}

}  // namespace

int RawMesh::dimension() const {
  int highest = 0;
  for (const ElementType* type : types) highest = std::max(highest, type->dimension);
  return highest;
}

int RawMesh::close_element(const ElementType& type, std::int64_t number) {
  types.push_back(&type);
  numbers.push_back(number);
  offsets.push_back(std::ssize(connectivity));
  return element_count() - 1;
}

RawGroup& RawMesh::group(const SourceFile& file, const GroupKey& key) {
  RawGroup& found = groups[key];
  if (groups.size() > max_groups) file.fail(fmt::format("there are more than {} groups", max_groups));
  if (!key.number) found.name = key.name;
  return found;
}

void RawMesh::add_to_group(const SourceFile& file, const GroupKey& key, int element) {
  if (++memberships_ > max_groups + std::int64_t{max_groups_per_element} * element_count()) {
    file.fail(fmt::format("the average element is in more than {} groups", max_groups_per_element));
  }
  group(file, key).elements.push_back(element);
}

void RawMesh::check_size(const SourceFile& file) const {
  if (std::ssize(nodes) > max_nodes || std::ssize(types) > max_elements) {
    file.fail(fmt::format("the mesh is above the limit of {} nodes and {} elements", max_nodes, max_elements));
  }
}

void RawMesh::note(const std::string& text) {
  constexpr std::size_t most_notes = 100;
  if (notes.size() < most_notes && std::ranges::count(notes, text) == 0) notes.push_back(text);
}

RawArray& find_or_add_array(const SourceFile& file, std::vector<RawArray>& arrays, std::string_view name,
                            std::int64_t components) {
  if (components < 1 || components > max_components) {
    file.fail(fmt::format("array {} has {} components; the limit is {}", excerpt(name), components, max_components));
  }
  std::string text = to_utf8(name);
  for (RawArray& array : arrays) {
    if (array.data.name != text) continue;
    if (array.data.components == components) return array;
    file.fail(fmt::format("two arrays named {} differ in their number of components", excerpt(name)));
  }
  if (arrays.size() == max_data_arrays) file.fail(fmt::format("there are more than {} data arrays", max_data_arrays));
  return arrays.emplace_back(RawArray{{std::move(text), static_cast<int>(components), {}}});
}

void add_nodes(RawMesh& mesh, std::span<const double> coordinates, int axes) {
  for (std::size_t at = 0; at + axes <= coordinates.size(); at += axes) {
    std::ranges::copy(coordinates.subspan(at, axes), mesh.nodes.emplace_back().begin());
  }
}

void add_element(const SourceFile& file, RawMesh& mesh, const ElementType& type, std::span<const double> nodes) {
  for (const double node : nodes) {
    if (!is_index(node, static_cast<double>(mesh.nodes.size()))) {
      file.fail(fmt::format("cell {} has node {}, but there are {} nodes, counted from 0", mesh.element_count(), node,
                            mesh.nodes.size()));
    }
    mesh.connectivity.push_back(static_cast<int>(node));
  }
  mesh.close_element(type, mesh.element_count());
}

void group_by_markers(const SourceFile& file, RawMesh& mesh) {
  const RawArray* markers = find_markers(mesh);
  if (markers == nullptr) return;
  mesh.note(fmt::format("group numbers come from the array {}", excerpt(markers->data.name)));
  const bool zero_is_none = markers->data.name == marker_names[0];
  for (int element = 0; element < mesh.element_count(); ++element) {
    const double marker = markers->data.values[element];
    if (!is_index(marker, std::numeric_limits<int>::max()) || (marker == 0 && zero_is_none)) continue;
    mesh.add_to_group(file, {mesh.types[element]->dimension, static_cast<int>(marker)}, element);
  }
}

}  // namespace infem::mesh_files
