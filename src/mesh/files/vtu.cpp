#include <fmt/format.h>

#include "mesh/files/formats.hpp"
#include "mesh/files/limits.hpp"
#include "mesh/files/piece_joiner.hpp"
#include "mesh/files/vtk_cells.hpp"
#include "mesh/files/vtu_arrays.hpp"

namespace infem::mesh_files {
namespace {

VtkCells read_cells(const XmlFile& xml, pugi::xml_node piece) {
  const std::int64_t count = xml.whole(piece, "NumberOfCells", max_elements);
  if (count == 0) return {};
  const pugi::xml_node parent = xml.child(piece, "Cells");
  const auto array = [&](const char* name) {
    const pugi::xml_node found = parent.find_child_by_attribute("DataArray", "Name", name);
    if (!found) xml.fail(parent, fmt::format("<Cells> lacks the array {}", name));
    return found;
  };
  VtkCells cells;
  cells.old_hexahedra = xml.root().attribute("version").as_double() < 2.1;
  cells.types = read_vtu_array(xml, array("types"), count);
  cells.ends = read_vtu_array(xml, array("offsets"), count);
  const double size = cells.ends.back();
  if (!is_index(size, max_file_bytes)) xml.fail(array("offsets"), fmt::format("the last offset is {}", size));
  cells.connectivity = read_vtu_array(xml, array("connectivity"), static_cast<std::size_t>(size));
  return cells;
}

void read_data(const XmlFile& xml, pugi::xml_node parent, std::size_t rows, std::vector<RawArray>& arrays) {
  for (const pugi::xml_node node : parent.children("DataArray")) {
    const std::optional<NumberType> type = vtu_number_type(node);
    const std::string kind = lower_case(node.attribute("type").value());
    if (kind == "string" || kind == "bit") continue;
    const std::int64_t components = xml.whole(node, "NumberOfComponents", max_components, 1);
    RawArray& array = find_or_add_array(xml.source(), arrays, node.attribute("Name").value(), components);
    array.data.values = read_vtu_array(xml, node, rows * components);
    array.integer = type && type->integer();
  }
}

RawMesh read_piece(const XmlFile& xml, pugi::xml_node piece) {
  RawMesh mesh;
  const std::int64_t count = xml.whole(piece, "NumberOfPoints", max_nodes);
  if (count > 0) {
    const pugi::xml_node points = xml.child(xml.child(piece, "Points"), "DataArray");
    const auto axes = static_cast<int>(xml.whole(points, "NumberOfComponents", 3, 3));
    if (axes < 2) xml.fail(points, "the points need 2 or 3 components");
    add_nodes(mesh, read_vtu_array(xml, points, count * axes), axes);
  }
  add_vtk_cells(xml.source(), read_cells(xml, piece), mesh);
  read_data(xml, piece.child("PointData"), mesh.nodes.size(), mesh.point_data);
  read_data(xml, piece.child("CellData"), mesh.types.size(), mesh.element_data);
  group_by_markers(xml.source(), mesh);
  return mesh;
}

}  // namespace

RawMesh read_vtu(const XmlFile& xml) {
  const std::string_view type = xml.root().attribute("type").value();
  if (type != "UnstructuredGrid") {
    xml.fail(xml.root(),
             fmt::format("the VTK file is a {}, not an UnstructuredGrid; {}", excerpt(type), to_unstructured_grid));
  }
  RawMesh mesh;
  PieceJoiner joiner(mesh);
  for (const pugi::xml_node node : xml.child(xml.root(), "UnstructuredGrid").children("Piece")) {
    RawMesh piece = read_piece(xml, node);
    for (std::int64_t& number : piece.numbers) number += mesh.element_count();  // as ParaView shows them
    joiner.add(xml.source(), std::move(piece));
  }
  mesh.format = "VTU";
  return mesh;
}

}  // namespace infem::mesh_files
