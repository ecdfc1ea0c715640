#include <fmt/format.h>

#include <limits>
#include <numeric>

#include "mesh/files/formats.hpp"
#include "mesh/files/limits.hpp"
#include "mesh/files/numbers.hpp"
#include "mesh/files/xml_file.hpp"

namespace infem::mesh_files {
namespace {

/// The children called `name`, each at its `index`; they must be as many as `parent` states.
std::vector<pugi::xml_node> by_index(const XmlFile& xml, pugi::xml_node parent, const char* name) {
  const auto children = parent.children(name);
  const std::int64_t count = std::distance(children.begin(), children.end());
  const std::int64_t stated = xml.whole(parent, "size", max_elements, count);
  if (stated != count) xml.fail(parent, fmt::format("the size is {}, but {} <{}> follow", stated, count, name));
  std::vector<pugi::xml_node> nodes(count);
  for (const pugi::xml_node child : children) {
    pugi::xml_node& place = nodes[xml.whole(child, "index", count - 1)];
    if (place) xml.fail(child, fmt::format("a second <{}> has this index", name));
    place = child;
  }
  return nodes;
}

struct Mark {
  int cell;
  int facet;  // opposite to the cell's facet-th lowest vertex
  int marker;
};

class MarkerReader {
 public:
  MarkerReader(const XmlFile& xml, RawMesh& mesh) : xml_(xml), mesh_(mesh), dimension_(mesh.dimension()) {
    const auto is_simplex = [&](const ElementType* type) {
      return type->dimension == dimension_ && type->corner_count == dimension_ + 1;
    };
    cells_ = static_cast<int>(std::ranges::find_if_not(mesh.types, is_simplex) - mesh.types.begin());
    cells_ = std::min(cells_, mesh.first_marker_element.value_or(cells_));
  }

  /// Reads a <mesh_value_collection>, or a <mesh_function> with a value for each entity.
  void read(pugi::xml_node node) {
    const std::int64_t dimension = xml_.whole(node, "dim", 3);
    if (dimension != dimension_ && dimension != dimension_ - 1) {
      return mesh_.note(fmt::format("markers of dimension {} are left out", dimension));
    }
    const bool on_cells = dimension == dimension_;
    const bool collection = node.name() == std::string_view("mesh_value_collection");
    if (node.attribute("type").value() == std::string_view("double")) return read_field(node, collection, on_cells);
    for (const Mark& mark : collection ? read_collection(node) : read_function(node, on_cells)) {
      if (on_cells) {
        mesh_.add_to_group(xml_.source(), {dimension_, mark.marker}, mark.cell);
        continue;
      }
      const std::array<int, 3> vertices = facet_vertices(mark.cell, mark.facet);
      mesh_.connectivity.insert(mesh_.connectivity.end(), vertices.begin(), vertices.begin() + dimension_);
      const int facet = mesh_.close_element(dimension_ == 2 ? *line_type(2) : native_type(Shape::triangle), mark.cell);
      mesh_.add_to_group(xml_.source(), {dimension_ - 1, mark.marker}, facet);
    }
  }

 private:
  [[nodiscard]] std::array<int, 3> facet_vertices(int cell, int facet) const {
    std::array<int, 4> vertices{};
    vertices.fill(std::numeric_limits<int>::max());
    std::ranges::copy(mesh_.corners_of(cell), vertices.begin());
    std::ranges::sort(vertices);
    return {vertices[facet > 0 ? 0 : 1], vertices[facet > 1 ? 1 : 2], vertices[facet > 2 ? 2 : 3]};
  }

  /// DOLFIN leaves the largest integer where nothing is marked.
  void add_mark(std::vector<Mark>& marks, pugi::xml_node entry, int cell, int facet) const {
    const std::string_view text = entry.attribute("value").value();
    const double value = text == "true" ? 1 : text == "false" ? 0 : xml_.real(entry, "value");
    if (is_index(value, std::numeric_limits<int>::max())) marks.push_back({cell, facet, static_cast<int>(value)});
  }

  [[nodiscard]] std::vector<Mark> read_collection(pugi::xml_node node) const {
    std::vector<Mark> marks;
    for (const pugi::xml_node entry : node.children("value")) {
      add_mark(marks, entry, static_cast<int>(xml_.whole(entry, "cell_index", cells_ - 1)),
               static_cast<int>(xml_.whole(entry, "local_entity", dimension_)));
    }
    return marks;
  }

  [[nodiscard]] std::vector<pugi::xml_node> entities(pugi::xml_node node, std::size_t count) const {
    std::vector<pugi::xml_node> entries = by_index(xml_, node, "entity");
    if (entries.size() != count) {
      xml_.fail(node, fmt::format("there are {} values for {} cells or facets; these are for another mesh",
                                  entries.size(), count));
    }
    return entries;
  }

  void read_field(pugi::xml_node node, bool collection, bool on_cells) {
    if (!on_cells) return mesh_.note("real values on facets are left out");
    const std::string_view name = node.attribute("name").as_string("f");
    std::vector<double>& values = find_or_add_array(xml_.source(), mesh_.element_data, name, 1).data.values;
    values.resize(std::max<std::size_t>(values.size(), cells_), std::numeric_limits<double>::quiet_NaN());
    const auto children = node.children("value");
    for (const pugi::xml_node entry :
         collection ? std::vector(children.begin(), children.end()) : entities(node, cells_)) {
      values[xml_.whole(entry, collection ? "cell_index" : "index", cells_ - 1)] = xml_.real(entry, "value");
    }
  }

  /// One side of each facet, as cell * (dimension + 1) + facet, sorted by the facet's vertices.
  [[nodiscard]] std::vector<int> sorted_facets() const {
    std::vector<std::pair<std::array<int, 3>, int>> sides;
    for (int side = 0; side < cells_ * (dimension_ + 1); ++side) {
      sides.emplace_back(facet_vertices(side / (dimension_ + 1), side % (dimension_ + 1)), side);
    }
    std::ranges::sort(sides);
    std::vector<int> facets;
    for (std::size_t at = 0; at < sides.size(); ++at) {
      if (at == 0 || sides[at].first != sides[at - 1].first) facets.push_back(sides[at].second);
    }
    return facets;
  }

  /// How many vertices the groups touch: few for connected lines and surfaces, many for scattered facets.
  [[nodiscard]] std::size_t scatter(const std::vector<Mark>& marks) const {
    std::vector<std::pair<int, int>> touched;
    for (const Mark& mark : marks) {
      for (const int vertex : facet_vertices(mark.cell, mark.facet)) touched.emplace_back(mark.marker, vertex);
    }
    std::ranges::sort(touched);
    return touched.size() - std::ranges::unique(touched).size();
  }

  std::vector<Mark> read_function(pugi::xml_node node, bool on_cells) {
    std::vector<int> sides(on_cells ? cells_ : 0);
    std::iota(sides.begin(), sides.end(), 0);
    if (!on_cells) sides = sorted_facets();
    const std::vector<pugi::xml_node> entries = entities(node, sides.size());
    const int per_cell = on_cells ? 1 : dimension_ + 1;
    const auto marks = [&] {
      std::vector<Mark> all;
      for (std::size_t at = 0; at < sides.size(); ++at)
        add_mark(all, entries[at], sides[at] / per_cell, sides[at] % per_cell);
      return all;
    };
    std::vector<Mark> by_vertices = marks();
    if (on_cells) return by_vertices;
    // The file does not say how DOLFIN numbered the facets: by their vertices, or in old versions cell by cell.
    std::ranges::sort(sides);
    std::vector<Mark> by_cells = marks();
    const bool old = scatter(by_cells) < scatter(by_vertices);
    mesh_.note(
        fmt::format("DOLFIN's facets are taken as numbered {}, which scatters the groups least; check their sizes",
                    old ? "cell by cell" : "by their vertices"));
    return old ? std::move(by_cells) : std::move(by_vertices);
  }

  const XmlFile& xml_;
  RawMesh& mesh_;
  int dimension_;
  int cells_;
};

/// Returns whether `parent` holds any markers.
bool read_markers(const XmlFile& xml, pugi::xml_node parent, RawMesh& mesh) {
  MarkerReader reader(xml, mesh);
  int found = 0;
  for (const pugi::xml_node node : parent.children()) {
    const std::string_view name = node.name();
    if (name != "mesh_value_collection" && name != "mesh_function" && name != "meshfunction") continue;
    if (++found > max_marker_sets)
      xml.fail(node, fmt::format("there are more than {} sets of markers", max_marker_sets));
    const pugi::xml_node inner = node.child("mesh_value_collection");
    reader.read(inner ? inner : node);
  }
  return found > 0;
}

}  // namespace

void add_dolfin_markers(const XmlFile& xml, RawMesh& mesh) {
  if (mesh.format != "DOLFIN XML") xml.fail(xml.root(), "DOLFIN's markers need the DOLFIN XML mesh that they number");
  if (!read_markers(xml, xml.root(), mesh))
    xml.fail(xml.root(), "there is no <mesh_function> or <mesh_value_collection>");
}

RawMesh read_dolfin(const XmlFile& xml) {
  const pugi::xml_node root = xml.root().child("mesh");
  if (!root) xml.fail(xml.root(), "there is no <mesh>; give a mesh function as a marker file, with its mesh");
  const std::string_view shape = root.attribute("celltype").value();
  if (shape != "triangle" && shape != "tetrahedron") {
    xml.fail(root, fmt::format("the cell type {} is not read from DOLFIN XML, only triangle and tetrahedron",
                               excerpt(shape)));
  }
  const ElementType& type = native_type(shape == "triangle" ? Shape::triangle : Shape::tetrahedron);
  RawMesh mesh;
  mesh.format = "DOLFIN XML";
  for (const pugi::xml_node vertex : by_index(xml, xml.child(root, "vertices"), "vertex")) {
    const bool has_z = type.dimension == 3 || vertex.attribute("z");
    mesh.nodes.push_back({xml.real(vertex, "x"), xml.real(vertex, "y"), has_z ? xml.real(vertex, "z") : 0});
  }
  constexpr std::array<const char*, 4> corners = {"v0", "v1", "v2", "v3"};
  for (const pugi::xml_node cell : by_index(xml, xml.child(root, "cells"), root.attribute("celltype").value())) {
    for (const char* corner : std::span(corners).first(type.corner_count)) {
      mesh.connectivity.push_back(static_cast<int>(xml.whole(cell, corner, std::ssize(mesh.nodes) - 1)));
    }
    mesh.close_element(type, mesh.element_count());
  }
  read_markers(xml, root.child("domains"), mesh);
  read_markers(xml, xml.root(), mesh);
  if (root.child("data").first_child()) mesh.note("<data> is left out");
  return mesh;
}

}  // namespace infem::mesh_files
