#include <fmt/format.h>

#include <set>
#include <utility>

#include "mesh/files/formats.hpp"
#include "mesh/files/limits.hpp"
#include "mesh/files/numbers.hpp"
#include "mesh/files/piece_joiner.hpp"
#include "mesh/files/xdmf_items.hpp"

namespace infem::mesh_files {
namespace {

/// XDMF orders nodes as VTK does.
struct Topology {
  int code;  // in a mixed list
  std::string_view name, short_name;
  int vtk_code;
  int node_count;  // 0 if the file states it
};

constexpr std::array<Topology, 20> topologies = {{
    {1, "polyvertex", "polyvertex", 1, 0},    {2, "polyline", "polyline", 4, 0},
    {3, "polygon", "polygon", 7, 0},          {4, "triangle", "tri", 5, 3},
    {5, "quadrilateral", "quad", 9, 4},       {6, "tetrahedron", "tet", 10, 4},
    {7, "pyramid", "pyramid", 14, 5},         {8, "wedge", "wedge", 13, 6},
    {9, "hexahedron", "hex", 12, 8},          {34, "edge_3", "edge_3", 21, 3},
    {35, "quadrilateral_9", "quad_9", 28, 9}, {36, "triangle_6", "tri_6", 22, 6},
    {37, "quadrilateral_8", "quad_8", 23, 8}, {38, "tetrahedron_10", "tet_10", 24, 10},
    {39, "pyramid_13", "pyramid_13", 27, 13}, {40, "wedge_15", "wedge_15", 26, 15},
    {41, "wedge_18", "wedge_18", 32, 18},     {48, "hexahedron_20", "hex_20", 25, 20},
    {49, "hexahedron_24", "hex_24", 33, 24},  {50, "hexahedron_27", "hex_27", 29, 27},
}};

/// Version 2 says TopologyType where version 3 may say Type.
std::string type_of(pugi::xml_node node, const char* attribute, const char* fallback) {
  return lower_case(node.attribute(attribute).as_string(node.attribute("Type").as_string(fallback)));
}

class XdmfReader {
 public:
  explicit XdmfReader(const XmlFile& xml) : xml_(xml) {}

  RawMesh read() {
    for (const pugi::xml_node grid : children(xml_.child(xml_.root(), "Domain"), "Grid")) read_grid(grid, 0);
    mesh_.format = "XDMF";
    if (has_later_steps_) mesh_.note("only the first time step is read");
    return std::move(mesh_);
  }

 private:
  [[nodiscard]] std::vector<pugi::xml_node> children(pugi::xml_node parent, std::string_view name) const {
    return xdmf_children(xml_, parent, name);
  }

  [[nodiscard]] pugi::xml_node first_child(pugi::xml_node parent, std::string_view name) const {
    const std::vector<pugi::xml_node> all = children(parent, name);
    if (all.empty()) xml_.fail(parent, fmt::format("<{}> lacks <{}>", to_utf8(parent.name()), name));
    return all[0];
  }

  [[nodiscard]] XdmfItem item_of(pugi::xml_node parent) const {
    return read_xdmf_item(xml_, first_child(parent, "DataItem"));
  }

  // Every grid is a piece: one of markers repeats cells or faces of the first, and merges with it.
  void read_grid(pugi::xml_node grid, int depth) {
    if (depth == max_nesting) xml_.fail(grid, fmt::format("grids are nested more than {} deep", max_nesting));
    if (!visited_.insert(grid).second) return;
    const std::string kind = lower_case(grid.attribute("GridType").value());
    if (kind == "collection" || kind == "tree") {
      std::vector<pugi::xml_node> members = children(grid, "Grid");
      if (lower_case(grid.attribute("CollectionType").value()) == "temporal" && members.size() > 1) {
        members.resize(1);
        has_later_steps_ = true;
      }
      for (const pugi::xml_node member : members) read_grid(member, depth + 1);
      return;
    }
    RawMesh piece;
    read_geometry(first_child(grid, "Geometry"), piece);
    read_topology(first_child(grid, "Topology"), piece);
    for (const pugi::xml_node attribute : children(grid, "Attribute")) read_attribute(attribute, piece);
    if (!children(grid, "Set").empty())
      piece.note("<Set> is left out; store markers as an integer <Attribute> of cells");
    group_by_markers(xml_.source(), piece);
    joiner_.add(xml_.source(), std::move(piece));
  }

  void read_geometry(pugi::xml_node geometry, RawMesh& piece) const {
    const std::string type = type_of(geometry, "GeometryType", "XYZ");
    if (type == "xy" || type == "xyz") {
      const XdmfItem item = item_of(geometry);
      if (item.values.size() % type.size() != 0 || (item.columns != 1 && item.columns != type.size())) {
        xml_.fail(geometry, fmt::format("the data does not have {} coordinates for each point", type.size()));
      }
      return add_nodes(piece, item.values, static_cast<int>(type.size()));
    }
    const std::vector<pugi::xml_node> items = children(geometry, "DataItem");
    if (!(type == "x_y" && items.size() == 2) && !(type == "x_y_z" && items.size() == 3)) {
      xml_.fail(geometry,
                fmt::format("the geometry {} is not read; use XY, XYZ, or X_Y_Z with three items", excerpt(type)));
    }
    for (std::size_t axis = 0; axis < items.size(); ++axis) {
      const std::vector<double> values = read_xdmf_item(xml_, items[axis]).values;
      if (axis == 0) piece.nodes.resize(values.size());
      if (values.size() != piece.nodes.size()) xml_.fail(items[axis], "the coordinates differ in length");
      for (std::size_t node = 0; node < values.size(); ++node) piece.nodes[node][axis] = values[node];
    }
  }

  /// Takes one cell's nodes off the front of `list`.
  void take_cell(pugi::xml_node node, const Topology& topology, double node_count, std::span<const double>& list,
                 RawMesh& piece) const {
    if (!is_index(node_count, static_cast<double>(list.size() + 1))) {
      xml_.fail(node, fmt::format("the topology ends within cell {}", piece.element_count()));
    }
    const auto count = static_cast<std::size_t>(node_count);
    const ElementType* type = vtk_type(topology.vtk_code, count);
    if (type == nullptr) xml_.fail(node, refuse_type(fmt::format("{} with {} nodes", topology.name, count)));
    add_element(xml_.source(), piece, *type, list.first(count));
    list = list.subspan(count);
  }

  void read_mixed(pugi::xml_node node, std::span<const double> list, RawMesh& piece) const {
    const auto next = [&] { return list.empty() ? -1 : std::exchange(list, list.subspan(1))[0]; };
    while (!list.empty()) {
      const double code = next();
      const auto* const topology = std::ranges::find(topologies, code, [](const Topology& t) { return 1.0 * t.code; });
      if (topology == topologies.end()) xml_.fail(node, refuse_type(fmt::format("{} of XDMF", code)));
      take_cell(node, *topology, topology->node_count > 0 ? topology->node_count : next(), list, piece);
    }
  }

  void read_topology(pugi::xml_node node, RawMesh& piece) const {
    const std::string name = type_of(node, "TopologyType", "");
    const auto* const topology =
        std::ranges::find_if(topologies, [&](const Topology& t) { return name == t.name || name == t.short_name; });
    if (topology == topologies.end() && name != "mixed") xml_.fail(node, refuse_type(excerpt(name)));
    if (node.attribute("Order")) xml_.fail(node, "a topology with an Order of its own is not read; save it without");
    XdmfItem item = item_of(node);
    if (name == "mixed") {
      read_mixed(node, item.values, piece);
    } else {
      const auto base = static_cast<double>(xml_.whole(node, "BaseOffset", max_nodes, 0));
      for (double& index : item.values) index -= base;
      const std::int64_t count = topology->node_count > 0
                                     ? topology->node_count
                                     : xml_.whole(node, "NodesPerElement", max_nodes, item.columns);
      for (std::span<const double> list = item.values; !list.empty();) {
        take_cell(node, *topology, static_cast<double>(count), list, piece);
      }
    }
    const std::int64_t stated = xml_.whole(node, "NumberOfElements", max_elements, piece.element_count());
    if (stated != piece.element_count()) {
      xml_.fail(node, fmt::format("the topology states {} cells but lists {}", stated, piece.element_count()));
    }
  }

  void read_attribute(pugi::xml_node node, RawMesh& piece) const {
    const std::string_view name = node.attribute("Name").value();
    const std::string centre = lower_case(node.attribute("Center").as_string("Node"));
    if ((centre != "node" && centre != "cell") || node.attribute("ElementFamily")) {
      return piece.note(fmt::format("{} is neither point data nor cell data, and is left out", excerpt(name)));
    }
    XdmfItem item = item_of(node);
    const std::size_t rows = centre == "node" ? piece.nodes.size() : piece.types.size();
    if (rows == 0) return;
    if (item.values.empty() || item.values.size() % rows != 0) {
      xml_.fail(node, fmt::format("{} has {} values for {} {}s", excerpt(name), item.values.size(), rows, centre));
    }
    RawArray& array = find_or_add_array(xml_.source(), centre == "node" ? piece.point_data : piece.element_data, name,
                                        static_cast<std::int64_t>(item.values.size() / rows));
    array.data.values = std::move(item.values);
    array.integer = item.integer;
  }

  const XmlFile& xml_;
  RawMesh mesh_;
  PieceJoiner joiner_{mesh_};
  std::set<pugi::xml_node> visited_;
  bool has_later_steps_ = false;
};

}  // namespace

RawMesh read_xdmf(const XmlFile& xml) { return XdmfReader(xml).read(); }

}  // namespace infem::mesh_files
