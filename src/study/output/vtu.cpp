#include "study/output/vtu.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "study/output/result_folder.hpp"

namespace infem {
namespace {

constexpr int vtk_quadrilateral = 9;
constexpr int vtk_hexahedron = 12;

std::string xml_escaped(const std::string& text) {
  std::string escaped;
  for (const char letter : text) {
    const bool is_markup = letter == '&' || letter == '<' || letter == '>' || letter == '"';
    escaped += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return escaped;
}

std::string attributes(const char* type, const std::string& name, int components = 1) {
  return fmt::format(R"(type="{}" Name="{}"{})", type, xml_escaped(name),
                     components == 1 ? "" : fmt::format(R"( NumberOfComponents="{}")", components));
}

std::string opening(const char* type) {
  return fmt::format(
      "<?xml version=\"1.0\"?>\n<!-- {} {} -->\n"
      "<VTKFile type=\"{}\" version=\"1.0\" byte_order=\"{}\" header_type=\"UInt64\" "
      "compressor=\"vtkZLibDataCompressor\">\n",
      format_key, result_format, type, std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian");
}

/// [linear cell][corner, in VTK's order], into the lattice of one cell.
std::vector<int> lattice_corners(int dimension, int order) {
  constexpr std::array<std::array<int, 2>, 4> around = {{{0, 0}, {1, 0}, {1, 1}, {0, 1}}};
  const int side = order + 1;
  const bool solid = dimension == 3;
  std::vector<int> corners;
  for (int cell = 0; cell < order * order * (solid ? order : 1); ++cell) {
    const int x = cell % order;
    const int y = cell / order % order;
    const int z = cell / (order * order);
    for (int up = 0; up < (solid ? 2 : 1); ++up) {
      for (const auto [right, back] : around) corners.push_back(x + right + side * (y + back + side * (z + up)));
    }
  }
  return corners;
}

}  // namespace

VtuPiece::VtuPiece(const PlotMesh& mesh) : dimension_(mesh.dimension), point_count_(mesh.points.size()) {
  const std::size_t side = mesh.order + 1;
  const std::size_t lattice = side * side * (dimension_ == 3 ? side : 1);
  const std::size_t corner_count = dimension_ == 3 ? 8 : 4;
  const std::vector<int> corners = lattice_corners(dimension_, mesh.order);
  const std::size_t entries = mesh.cells.size() / lattice * corners.size();
  cell_count_ = entries / corner_count;

  const auto coordinate = [&](std::size_t i) { return mesh.points[i / 3][i % 3]; };
  const auto corner = [&](std::size_t i) {
    return mesh.cells[i / corners.size() * lattice + corners[i % corners.size()]];
  };
  const auto end_of_cell = [&](std::size_t cell) { return (cell + 1) * corner_count; };
  const auto type = [&](std::size_t) { return dimension_ == 3 ? vtk_hexahedron : vtk_quadrilateral; };
  points_.push_back(
      {attributes("Float64", "points", 3), CompressedArray::generate<double>(3 * point_count_, coordinate)});
  cells_.push_back({attributes("Int32", "connectivity"), CompressedArray::generate<std::int32_t>(entries, corner)});
  cells_.push_back({attributes("Int64", "offsets"), CompressedArray::generate<std::int64_t>(cell_count_, end_of_cell)});
  cells_.push_back({attributes("UInt8", "types"), CompressedArray::generate<std::uint8_t>(cell_count_, type)});
}

void VtuPiece::add_field(const std::string& name, int components, std::span<const double> values) {
  const int stored = components == 2 && dimension_ == 2 ? 3 : components;
  const auto entry = [&](std::size_t i) {
    if (stored == components) return values[i];
    return i % 3 == 2 ? 0.0 : values[i / 3 * 2 + i % 3];
  };
  fields_.push_back(
      {attributes("Float64", name, stored), CompressedArray::generate<double>(point_count_ * stored, entry)});
}

void VtuPiece::write(const std::filesystem::path& path) const {
  AtomicFile file(path);
  const auto write_section = [&](const char* tag, const std::vector<Array>& arrays) {
    file.write(fmt::format("<{}>\n", tag));
    for (const Array& array : arrays) {
      file.write(fmt::format("<DataArray {} format=\"binary\">\n", array.attributes));
      array.data.write_base64(file);
      file.write("\n</DataArray>\n");
    }
    file.write(fmt::format("</{}>\n", tag));
  };
  file.write(opening("UnstructuredGrid"));
  file.write(fmt::format("<UnstructuredGrid>\n<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n", point_count_,
                         cell_count_));
  write_section("Points", points_);
  write_section("Cells", cells_);
  write_section("PointData", fields_);
  file.write("</Piece>\n</UnstructuredGrid>\n</VTKFile>\n");
  file.commit();
}

std::string VtuPiece::index(const std::vector<std::string>& pieces) const {
  std::string text = opening("PUnstructuredGrid") + "<PUnstructuredGrid GhostLevel=\"0\">\n";
  const auto add_section = [&](const char* tag, const std::vector<Array>& arrays) {
    text += fmt::format("<{}>\n", tag);
    for (const Array& array : arrays) text += fmt::format("<PDataArray {}/>\n", array.attributes);
    text += fmt::format("</{}>\n", tag);
  };
  add_section("PPoints", points_);
  add_section("PPointData", fields_);
  for (const std::string& piece : pieces) text += fmt::format("<Piece Source=\"{}\"/>\n", xml_escaped(piece));
  return text + "</PUnstructuredGrid>\n</VTKFile>\n";
}

}  // namespace infem
