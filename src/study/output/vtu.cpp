#include "study/output/vtu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "study/output/result_folder.hpp"

namespace infem {
namespace {

struct VtkCell {
  std::uint8_t type;
  std::vector<int> corners;  ///< MFEM's number of each
};

VtkCell vtk_cell(Shape shape) {
  const std::array<VtkCell, 5> cells = {{{5, {0, 1, 2}},
                                         {9, {0, 1, 2, 3}},
                                         {10, {0, 1, 2, 3}},
                                         {12, {0, 1, 2, 3, 4, 5, 6, 7}},
                                         {13, {0, 2, 1, 3, 5, 4}}}};
  return cells.at(static_cast<std::size_t>(shape));
}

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

/// The linear cells of a plot mesh in VTK's terms, computed entry by entry so that no second copy is held.
class LinearCells {
 public:
  explicit LinearCells(const PlotMesh& mesh) {
    for (const PlotMesh::Block& block : mesh.blocks) {
      const std::size_t entries = block.cells.size() / block.points_per_cell * block.linear_cells.size();
      if (entries == 0) continue;
      ranges_.push_back({&block, vtk_cell(block.shape), cell_count, entry_count});
      entry_count += entries;
      cell_count += entries / ranges_.back().cell.corners.size();
    }
  }

  [[nodiscard]] std::int32_t corner(std::size_t entry) const {
    const Range& range = last_from(entry, &Range::first_entry);
    const std::vector<int>& pattern = range.block->linear_cells;
    const std::size_t i = entry - range.first_entry;
    const std::size_t corner = i % range.cell.corners.size();
    const int point = pattern[i % pattern.size() - corner + range.cell.corners[corner]];
    return range.block->cells[i / pattern.size() * range.block->points_per_cell + point];
  }
  [[nodiscard]] std::size_t end_of(std::size_t cell) const {
    const Range& range = last_from(cell, &Range::first_cell);
    return range.first_entry + (cell - range.first_cell + 1) * range.cell.corners.size();
  }
  [[nodiscard]] std::uint8_t type_of(std::size_t cell) const { return last_from(cell, &Range::first_cell).cell.type; }

  std::size_t cell_count = 0, entry_count = 0;

 private:
  struct Range {
    const PlotMesh::Block* block;
    VtkCell cell;
    std::size_t first_cell, first_entry;
  };
  [[nodiscard]] const Range& last_from(std::size_t index, std::size_t Range::* first) const {
    return *(std::ranges::upper_bound(ranges_, index, {}, first) - 1);
  }

  std::vector<Range> ranges_;
};

}  // namespace

VtuPiece::VtuPiece(const PlotMesh& mesh) : dimension_(mesh.dimension), point_count_(mesh.points.size()) {
  const LinearCells linear(mesh);
  const std::size_t entries = linear.entry_count;
  cell_count_ = linear.cell_count;
  const auto coordinate = [&](std::size_t i) { return mesh.points[i / 3][i % 3]; };
  const auto corner = [&](std::size_t i) { return linear.corner(i); };
  const auto end_of_cell = [&](std::size_t cell) { return linear.end_of(cell); };
  const auto type = [&](std::size_t cell) { return linear.type_of(cell); };
  points_.push_back(
      {attributes("Float64", "points", 3), CompressedArray::generate<double>(3 * point_count_, coordinate)});
  cells_.push_back({attributes("Int32", "connectivity"), CompressedArray::generate<std::int32_t>(entries, corner)});
  cells_.push_back({attributes("Int64", "offsets"), CompressedArray::generate<std::int64_t>(cell_count_, end_of_cell)});
  cells_.push_back({attributes("UInt8", "types"), CompressedArray::generate<std::uint8_t>(cell_count_, type)});
}

void VtuPiece::add_field(const std::string& name, const PlotValues& plot) {
  const int components = plot.components;
  const std::vector<double>& values = plot.values;
  const int stored = components == 2 && dimension_ == 2 ? 3 : components;
  const auto entry = [&](std::size_t i) {
    if (stored == components) return values[i];
    return i % 3 == 2 ? 0.0 : values[i / 3 * 2 + i % 3];
  };
  (plot.on_cells ? cell_fields_ : fields_)
      .push_back({attributes("Float64", name, stored),
                  CompressedArray::generate<double>((plot.on_cells ? cell_count_ : point_count_) * stored, entry)});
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
  write_section("CellData", cell_fields_);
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
  add_section("PCellData", cell_fields_);
  for (const std::string& piece : pieces) text += fmt::format("<Piece Source=\"{}\"/>\n", xml_escaped(piece));
  return text + "</PUnstructuredGrid>\n</VTKFile>\n";
}

}  // namespace infem
