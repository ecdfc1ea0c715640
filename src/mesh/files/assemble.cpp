#include "mesh/files/assemble.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/random.hpp"
#include "mesh/files/cell_geometry.hpp"
#include "mesh/files/limits.hpp"
#include "mesh/files/point_algebra.hpp"

namespace infem::mesh_files {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

void check_dimension(const SourceFile& file, int dimension) {
  if (dimension >= 2) return;
  file.fail(fmt::format(
      "the file holds {}, and a mesh needs 2D or 3D cells. Gmsh saves only the elements in physical groups: add a "
      "Physical Surface or Physical Volume, and mesh with -2 or -3",
      dimension == 1 ? "only lines (1D)" : "no cells"));
}

/// For each element of full dimension, the first one on the same corners; -1 for the others.
std::vector<int> first_copies(const RawMesh& raw, int dimension) {
  std::vector<std::pair<std::uint64_t, int>> hashes;
  for (int element = 0; element < raw.element_count(); ++element) {
    if (raw.types[element]->dimension != dimension) continue;
    std::uint64_t hash = 0;
    for (const int corner : raw.corners_of(element)) hash += random_key(0, corner);
    hashes.emplace_back(hash, element);
  }
  std::ranges::sort(hashes);
  std::vector<int> first(raw.element_count(), -1);
  for (std::size_t begin = 0, at = 0; at < hashes.size(); ++at) {
    if (hashes[at].first != hashes[begin].first) begin = at;
    const int element = hashes[at].second;
    std::size_t copy = begin;
    while (copy < at && !std::ranges::is_permutation(raw.corners_of(hashes[copy].second), raw.corners_of(element))) {
      ++copy;
    }
    first[element] = hashes[copy].second;
  }
  return first;
}

class Assembler {
 public:
  Assembler(const SourceFile& file, RawMesh raw) : file_(file), raw_(std::move(raw)) {}

  MeshData run() {
    mesh_.format = raw_.format;
    mesh_.dimension = raw_.dimension();
    mesh_.notes = raw_.notes;
    raw_.check_size(file_);
    check_dimension(file_, mesh_.dimension);
    choose_cells();
    copy_cells();
    copy_data();
    complete_cells(mesh_, raw_, element_of_cell_);
    compact_nodes();
    check_coordinates();
    if (mesh_.dimension == 2) flatten();
    orient_cells(file_, mesh_);
    const FaceTable faces(mesh_);
    check_faces(file_, mesh_, faces);
    copy_groups(faces);
    return std::move(mesh_);
  }

 private:
  void choose_cells() {
    cell_of_element_ = first_copies(raw_, mesh_.dimension);
    for (int element = 0; element < raw_.element_count(); ++element) {
      int& cell = cell_of_element_[element];
      if (cell != element) {
        if (cell >= 0) cell = cell_of_element_[cell];
        continue;
      }
      if (element >= raw_.first_marker_element.value_or(raw_.element_count())) {
        file_.fail(fmt::format("{} of a marker file is no cell of this mesh; write both from the same mesh",
                               name_element(element)));
      }
      cell = static_cast<int>(element_of_cell_.size());
      element_of_cell_.push_back(element);
      mesh_.order = std::max(mesh_.order, raw_.types[element]->order);
    }
  }

  void copy_cells() {
    mesh_.nodes = raw_.nodes;
    for (const int element : element_of_cell_) {
      const ElementType& type = *raw_.types[element];
      const std::size_t start = mesh_.cell_nodes.size();
      mesh_.cell_nodes.resize(start + lattice_nodes(type.shape, mesh_.order).size(), -1);
      const std::span<const int> nodes = type.order == mesh_.order ? raw_.nodes_of(element) : raw_.corners_of(element);
      for (std::size_t node = 0; node < nodes.size(); ++node) {
        mesh_.cell_nodes[start + type.positions[node]] = nodes[node];
      }
      mesh_.shapes.push_back(type.shape);
      mesh_.cell_offsets.push_back(std::ssize(mesh_.cell_nodes));
      mesh_.cell_numbers.push_back(raw_.numbers[element]);
    }
  }

  /// Rows go to `destinations`, unless that is -1; the first value given for a place stays.
  static DataArray rearranged(const DataArray& array, std::span<const int> destinations, std::size_t rows) {
    const std::size_t width = array.components;
    DataArray result{array.name, array.components, std::vector(rows * width, missing)};
    for (std::size_t row = 0; row < array.values.size() / width; ++row) {
      if (destinations[row] < 0 || !std::isnan(result.values[destinations[row] * width])) continue;
      std::copy_n(&array.values[row * width], width, &result.values[destinations[row] * width]);
    }
    return result;
  }

  void copy_data() {
    for (RawArray& array : raw_.point_data) {
      array.data.values.resize(raw_.nodes.size() * array.data.components, missing);
      mesh_.point_data.push_back(std::move(array.data));
    }
    for (const RawArray& array : raw_.element_data) {
      DataArray on_cells = rearranged(array.data, cell_of_element_, element_of_cell_.size());
      const bool only_on_faces = std::ranges::all_of(on_cells.values, [](double value) { return std::isnan(value); });
      if (!only_on_faces) mesh_.cell_data.push_back(std::move(on_cells));
    }
  }

  void compact_nodes() {
    enum class Use : char { none, vertex, other };
    std::vector<Use> uses(mesh_.nodes.size(), Use::none);
    for (const int node : mesh_.cell_nodes) uses[node] = Use::other;
    for (int cell = 0; cell < mesh_.cell_count(); ++cell) {
      for (const int vertex : mesh_.vertices_of(cell)) uses[vertex] = Use::vertex;
    }
    new_node_.assign(uses.size(), -1);
    std::vector<Point> kept;
    for (const Use use : {Use::vertex, Use::other}) {
      mesh_.vertex_count = static_cast<int>(kept.size());
      for (std::size_t node = 0; node < uses.size(); ++node) {
        if (uses[node] != use) continue;
        new_node_[node] = static_cast<int>(kept.size());
        kept.push_back(mesh_.nodes[node]);
      }
    }
    mesh_.nodes = std::move(kept);
    for (int& node : mesh_.cell_nodes) node = new_node_[node];
    for (DataArray& array : mesh_.point_data) array = rearranged(array, new_node_, mesh_.nodes.size());
  }

  void check_coordinates() const {
    const auto usable = [](const Point& point) { return length(point) <= max_coordinate; };
    const auto bad = std::ranges::find_if_not(mesh_.nodes, usable);
    if (bad == mesh_.nodes.end()) return;
    const auto at = std::ranges::find(mesh_.cell_nodes, bad - mesh_.nodes.begin()) - mesh_.cell_nodes.begin();
    const auto cell = std::ranges::upper_bound(mesh_.cell_offsets, at) - mesh_.cell_offsets.begin() - 1;
    file_.fail(fmt::format("cell {} has a node at ({}, {}, {}); coordinates must be finite and below {}",
                           mesh_.cell_numbers[cell], (*bad)[0], (*bad)[1], (*bad)[2], max_coordinate));
  }

  void flatten() {
    const auto [lower, upper] = bounding_box(mesh_.nodes);
    const Point extent = difference(upper, lower);
    const auto constant = [&](int axis) {
      return extent[axis] <= 1e-9 * length(extent) + 1e-14 * std::abs(upper[axis]);
    };
    if (!constant(2) && (constant(0) || constant(1))) {
      file_.fail(fmt::format("the cells lie in a plane of constant {}; a 2D mesh must lie in the x-y plane: rotate it",
                             constant(0) ? 'x' : 'y'));
    }
    if (!constant(2)) {
      file_.fail(fmt::format(
          "the cells form a surface in space, with z from {:.10g} to {:.10g}. For a 2D mesh make z constant; for a "
          "solid save its 3D cells too (in Gmsh, add a Physical Volume and mesh with -3)",
          lower[2], upper[2]));
    }
    if (std::abs(upper[2]) > 1e-9 * length(extent)) {
      mesh_.notes.push_back(fmt::format("the cells lie in the plane z = {:.10g}, and z is left out", upper[2]));
    }
    for (Point& node : mesh_.nodes) node[2] = 0;
  }

  [[nodiscard]] std::string name_element(int element) const {
    return fmt::format("element {} near {}", raw_.numbers[element],
                       place_of(raw_.corners_of(element), raw_.nodes, mesh_.dimension));
  }

  static std::string name_group(const GroupLabel& label) {
    return "group " + (label.name.empty() && label.number ? std::to_string(*label.number) : excerpt(label.name));
  }

  [[nodiscard]] Region make_region(const GroupLabel& label, const RawGroup& group) const {
    Region region{label, {}};
    for (const int element : group.elements) region.cells.push_back(cell_of_element_[element]);
    if (!std::ranges::is_sorted(region.cells)) std::ranges::sort(region.cells);
    region.cells.erase(std::ranges::unique(region.cells).begin(), region.cells.end());
    return region;
  }

  [[nodiscard]] FaceGroup make_face_group(const GroupLabel& label, const RawGroup& group,
                                          const FaceTable& table) const {
    std::vector<Face> faces;
    std::vector<int> vertices;
    for (const int element : group.elements) {
      vertices.clear();
      for (const int corner : raw_.corners_of(element)) vertices.push_back(new_node_[corner]);
      const std::span<const FaceTable::Side> sides = table.find(vertices);
      if (sides.empty()) {
        file_.fail(fmt::format(
            "{} of {} is no face of any cell. Make the cells conform to it (in Gmsh, with Embed or BooleanFragments) "
            "and save all the cells, or remove the group",
            name_element(element), name_group(label)));
      }
      const int cell = sides[0].cell(), side = sides[0].side();
      faces.push_back({face_vertices(mesh_, cell, side), cell, static_cast<std::uint8_t>(side), sides.size() == 2});
    }
    const auto key = [](const Face& face) { return std::pair(face.cell, face.side); };
    std::ranges::sort(faces, {}, key);
    faces.erase(std::ranges::unique(faces, {}, key).begin(), faces.end());
    return {label, std::move(faces)};
  }

  void copy_groups(const FaceTable& faces) {
    std::vector<GroupLabel> left_out;
    for (const bool numbered : {true, false}) {
      for (const auto& [key, group] : raw_.groups) {
        if (key.number.has_value() != numbered) continue;
        const GroupLabel label{key.number, group.name};
        if (key.dimension == mesh_.dimension) {
          mesh_.regions.push_back(make_region(label, group));
        } else if (key.dimension == mesh_.dimension - 1) {
          mesh_.face_groups.push_back(make_face_group(label, group, faces));
        } else {
          left_out.push_back(label);
        }
      }
    }
    if (left_out.empty()) return;
    mesh_.notes.push_back(fmt::format("groups of neither cells nor faces are left out: {}{}", name_group(left_out[0]),
                                      left_out.size() > 1 ? fmt::format(" and {} more", left_out.size() - 1) : ""));
  }

  const SourceFile& file_;
  RawMesh raw_;
  MeshData mesh_;
  std::vector<int> element_of_cell_;
  std::vector<int> cell_of_element_;  // -1 for an element of lower dimension
  std::vector<int> new_node_;         // by node of the file; -1 for one in no cell
};

}  // namespace

MeshData assemble(const SourceFile& file, RawMesh raw) { return Assembler(file, std::move(raw)).run(); }

}  // namespace infem::mesh_files
