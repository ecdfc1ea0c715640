#include "study/input/mesh_arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "infem/errors.hpp"
#include "mesh/files/assemble.hpp"
#include "mesh/files/cell_geometry.hpp"
#include "mesh/files/numbers.hpp"
#include "mesh/files/point_algebra.hpp"
#include "study/input/selections.hpp"

namespace infem {
namespace {

using mesh_files::ElementType;

/// The numbers of the vertices of one cell or face.
struct VertexRow {
  std::span<const double> vertices;
  const Setting& list;
  std::optional<std::size_t> index;  ///< in `list`, unless the row is all of that
  std::size_t rows = 1;

  [[noreturn]] void fail(const std::string& message) const {
    throw InputError(fmt::format("{}{}: {}", list.origin(), index ? fmt::format("[{}]", *index) : "", message));
  }
};

/// Of an array, or of lists of arrays or rows, which may differ in width.
void for_each_row(const Setting& rows, const std::function<void(const VertexRow&)>& visit) {
  if (!rows.is_array()) {
    const std::vector<Setting> entries = rows.list();
    if (entries.empty() || entries.front().is_list()) {
      for (const Setting& entry : entries) for_each_row(entry, visit);
      return;
    }
  }
  const auto array = rows.array();
  const auto& [shape, numbers] = *array;
  if (shape.size() > 2) rows.fail_expecting("rows of vertex numbers");
  if (shape.size() == 1 && !numbers.empty()) visit({numbers, rows, std::nullopt});
  for (std::size_t row = 0; shape.size() == 2 && row < shape[0]; ++row) {
    visit({std::span(numbers).subspan(row * shape[1], shape[1]), rows, row, shape[0]});
  }
}

/// Null if no straight or quadratic element of this dimension has so many nodes.
const ElementType* type_by_width(int dimension, std::size_t width) {
  static const std::array<std::vector<int>, 3> vtk_codes = {
      {{3, 21}, {5, 9, 22, 23, 28}, {10, 13, 12, 24, 26, 32, 25, 29}}};
  for (const int code : vtk_codes.at(dimension - 1)) {
    if (const ElementType* type = mesh_files::vtk_type(code, width)) return type;
  }
  return nullptr;
}

class ArrayMeshReader {
 public:
  explicit ArrayMeshReader(const SettingsTable& mesh)
      : mesh_(mesh),
        vertices_(mesh.at("vertices")),
        cells_(mesh.at("cells", "give the vertices of each cell by their numbers, counted from 0")),
        source_{cells_.origin(), {}} {}

  mesh_files::MeshData read() {
    raw_.format = "arrays";
    read_vertices();
    for_each_row(cells_, [&](const VertexRow& row) { add_cell(row); });
    cell_count_ = raw_.element_count();
    if (cell_count_ == 0) cells_.fail_expecting("at least one cell");
    require_all_vertices_used();
    read_data("point_data", "vertices", raw_.nodes.size(), raw_.point_data);
    read_data("cell_data", "cells", cell_count_, raw_.element_data);
    mesh_files::group_by_markers(source_, raw_);
    for (const Setting& region : listed_parts(mesh_, "regions")) add_region(region);
    for (const char* key : {"boundaries", "interfaces"}) {
      for (const Setting& faces : listed_parts(mesh_, key)) add_faces(faces);
    }
    mesh_files::MeshData data = assemble();
    require_distinct_cells(data);
    require_common_face(data);
    return data;
  }

 private:
  void read_vertices() {
    const auto array = vertices_.array();
    const std::vector<std::size_t>& shape = array->shape;
    const auto is_axis_count = [](std::size_t size) { return size == 2 || size == 3; };
    if (shape.size() != 2 || !is_axis_count(shape[1]) || shape[0] < 3) {
      vertices_.fail(fmt::format("expected a row of 2 or 3 coordinates for each vertex, but found {} numbers{}",
                                 shape.empty() ? "no list of" : fmt::to_string(fmt::join(shape, " by ")),
                                 shape.size() == 2 && is_axis_count(shape[0]) ? "; transpose them" : ""));
    }
    mesh_files::add_nodes(raw_, array->values, static_cast<int>(shape[1]));
    raw_.check_size(source_);
    // Vertices in a plane make a 2D mesh; `assemble` refuses any plane but that of x and y.
    const auto [lower, upper] = mesh_files::bounding_box(raw_.nodes);
    const Point extent = mesh_files::difference(upper, lower);
    for (int axis = 0; axis < 3; ++axis) {
      if (extent[axis] <= 1e-9 * mesh_files::length(extent) + 1e-14 * std::abs(upper[axis])) dimension_ = 2;
    }
  }

  int add_element(const VertexRow& row, const ElementType& type, std::int64_t number) {
    const auto count = static_cast<double>(raw_.nodes.size());
    for (const double vertex : row.vertices) {
      if (!mesh_files::is_index(vertex, count)) {
        row.fail(fmt::format("there is no vertex {}; the vertices have the whole numbers from 0 to {}{}", vertex,
                             count - 1, vertex == count ? ". If yours count from 1, subtract 1" : ""));
      }
      raw_.connectivity.push_back(static_cast<int>(vertex));
    }
    return raw_.close_element(type, number);
  }

  [[nodiscard]] static const char* transposition_advice(const VertexRow& row, int dimension) {
    return type_by_width(dimension, row.rows) != nullptr && row.vertices.size() > row.rows
               ? "; if each is a column, transpose the array"
               : "";
  }

  void add_cell(const VertexRow& row) {
    const ElementType* type = type_by_width(dimension_, row.vertices.size());
    if (type == nullptr) {
      row.fail(fmt::format(
          "found {} vertices, but {}{}", row.vertices.size(),
          dimension_ == 2 ? "a cell in 2D is a row of 3 or 4 (6, 8 or 9 if quadratic), and edges go in mesh.boundaries"
                          : "z varies, and a cell in 3D is a row of 4, 6 or 8 (10, 15, 18, 20 or 27 if quadratic); "
                            "faces go in mesh.boundaries, and a surface in space is no mesh",
          transposition_advice(row, dimension_)));
    }
    is_curved_ = is_curved_ || type->order > 1;
    has_tensor_cells_ = has_tensor_cells_ || is_tensor_product(type->shape);
    add_element(row, *type, raw_.element_count());
  }

  void require_all_vertices_used() const {
    std::vector<bool> is_used(raw_.nodes.size(), false);
    for (const int vertex : raw_.connectivity) is_used[vertex] = true;
    const auto unused = std::ranges::count(is_used, false);
    if (unused == 0) return;
    vertices_.fail(fmt::format(
        "vertex {} is in no cell (unused vertices: {} of {}), so a field would have no value for it. Remove them and "
        "renumber the cells, in NumPy with `used, numbers = np.unique(cells, return_inverse=True)`, and then "
        "`vertices[used]` and `numbers.reshape(cells.shape)`",
        std::ranges::find(is_used, false) - is_used.begin(), unused, is_used.size()));
  }

  void read_data(const char* key, const char* items, std::size_t count,
                 std::vector<mesh_files::RawArray>& arrays) const {
    const auto table = mesh_.find(key);
    for (const Setting& entry : table ? table->entries() : std::vector<Setting>()) {
      const auto array = entry.array(true);
      const auto& [shape, values] = *array;
      if (shape.empty() || shape.size() > 2 || shape[0] != count) {
        entry.fail_expecting(fmt::format("a number, or a row of them, for each of the {} {}", count, items));
      }
      const auto components = static_cast<std::int64_t>(values.size() / count);
      mesh_files::find_or_add_array({entry.origin(), {}}, arrays, entry.key(), components).data.values = values;
    }
  }

  mesh_files::RawGroup& add_group(const Setting& part, int dimension) {
    const mesh_files::GroupKey key{dimension, std::nullopt, part.key()};
    const auto has_name = [&](const auto& group) {
      const auto& [number, name] = std::tie(group.first.number, group.first.name);
      return group.first.dimension == dimension && part.key() == (number ? std::to_string(*number) : name);
    };
    if (part.key().empty() || part.key() == "all" || part.key() == rest_of_cells ||
        std::ranges::any_of(raw_.groups, has_name)) {
      part.fail("this name has a meaning on the mesh already; choose another");
    }
    return raw_.group(source_, key);
  }

  void add_region(const Setting& region) {
    const auto array = region.array();
    const auto& [shape, numbers] = *array;
    if (shape.size() != 1) region.fail_expecting("a list of cell numbers");
    std::vector<int>& cells = add_group(region, dimension_).elements;
    // As numbers of cells, these would name the first two again and again.
    const bool is_mask = cell_count_ > 2 && std::ssize(numbers) == cell_count_ &&
                         std::ranges::all_of(numbers, [](double number) { return number == 0 || number == 1; });
    for (int i = 0; i < std::ssize(numbers); ++i) {
      if (!mesh_files::is_index(numbers[i], cell_count_)) {
        region.fail(fmt::format("there is no cell {}; the cells have the whole numbers from 0 to {}", numbers[i],
                                cell_count_ - 1));
      }
      if (!is_mask || numbers[i] == 1) cells.push_back(is_mask ? i : static_cast<int>(numbers[i]));
    }
  }

  void add_faces(const Setting& part) {
    std::vector<int>& faces = add_group(part, dimension_ - 1).elements;
    for_each_row(part, [&](const VertexRow& row) {
      const ElementType* type = type_by_width(dimension_ - 1, row.vertices.size());
      if (type == nullptr || (type->node_count > type->corner_count && !is_curved_)) {
        row.fail(fmt::format("found {} vertices, but a face is a row of {}{}", row.vertices.size(),
                             dimension_ == 2 ? "2" : "3 or 4", transposition_advice(row, dimension_ - 1)));
      }
      faces.push_back(add_element(row, *type, std::ssize(faces)));
    });
  }

  mesh_files::MeshData assemble() {
    try {
      return mesh_files::assemble({mesh_.self().origin(), {}}, std::move(raw_));
    } catch (const InputError& error) {
      if (!has_tensor_cells_ || std::string_view(error.what()).find("is tangled") == std::string_view::npos) throw;
      throw InputError(fmt::format(
          "{}. Check the order of its corners first: they go round a quadrilateral, and round the bottom and then the "
          "top of a hexahedron",
          error.what()));
    }
  }

  void require_distinct_cells(const mesh_files::MeshData& data) const {
    if (data.cell_count() == cell_count_) return;
    int repeated = 0;
    while (repeated < data.cell_count() && data.cell_numbers[repeated] == repeated) ++repeated;
    cells_.fail(
        fmt::format("cell {} has the same vertices as an earlier one (repeated cells: {} of {}); list each once",
                    repeated, cell_count_ - data.cell_count(), cell_count_));
  }

  /// The quadrilaterals of a curved surface would pass for tetrahedra.
  void require_common_face(const mesh_files::MeshData& data) const {
    // Nearly always the first cell settles it, without a table of all the faces.
    const auto is_in_first = [&](int vertex) { return std::ranges::count(data.vertices_of(0), vertex) > 0; };
    bool is_joined = cell_count_ == 1;
    for (int cell = 1; cell < cell_count_ && !is_joined; ++cell) {
      is_joined = std::ranges::count_if(data.vertices_of(cell), is_in_first) >= dimension_;
    }
    if (is_joined) return;
    mesh_files::FaceTable(data).for_each_face([&](auto sides) { is_joined = is_joined || sides.size() == 2; });
    if (is_joined) return;
    cells_.fail(fmt::format("no two cells share a face; neighbours must use the same vertices, not copies of them{}",
                            dimension_ == 3 ? ". Since z varies, a row of 4 is a tetrahedron" : ""));
  }

  const SettingsTable& mesh_;
  Setting vertices_, cells_;
  mesh_files::SourceFile source_;
  mesh_files::RawMesh raw_;
  int dimension_ = 3, cell_count_ = 0;
  bool is_curved_ = false, has_tensor_cells_ = false;
};

}  // namespace

mesh_files::MeshData read_mesh_arrays(const SettingsTable& mesh) { return ArrayMeshReader(mesh).read(); }

std::vector<Setting> listed_parts(const SettingsTable& mesh, std::string_view key) {
  const auto table = mesh.find(key);
  std::vector<Setting> parts = table ? table->entries() : std::vector<Setting>();
  std::erase_if(parts, [](const Setting& part) { return !part.is_list(); });
  return parts;
}

}  // namespace infem
