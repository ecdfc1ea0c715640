#include "study/output/vtu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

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
      "<VTKFile type=\"{}\" version=\"1.0\" byte_order=\"LittleEndian\" header_type=\"UInt64\" "
      "compressor=\"vtkZLibDataCompressor\">\n",
      format_key, result_format, type);
}

/// The linear cells of a plot mesh in VTK's terms, computed a piece at a time so that no second copy is held.
class LinearCells {
 public:
  explicit LinearCells(const Space& space) : space_(space) {
    for (const CellBlock& block : space.mesh->blocks) {
      if (block.count == 0) continue;
      const std::vector<int> nodes = Element::of(block.shape, space.order).linear_cells();
      const auto [type, corners] = vtk_cell(block.shape);
      Range range{block.first, type, corners.size(), {}, cell_count, entry_count};
      for (std::size_t first = 0; first < nodes.size(); first += corners.size()) {
        for (const int corner : corners) range.nodes.push_back(nodes[first + corner]);
      }
      ranges_.push_back(std::move(range));
      entry_count += block.count * nodes.size();
      cell_count += block.count * nodes.size() / corners.size();
    }
  }

  void fill_corners(std::size_t entry, std::span<std::int32_t> corners) const {
    while (!corners.empty()) {
      const Range& range = last_from(entry, &Range::first_entry);
      const std::size_t within = entry - range.first_entry;
      const auto points =
          space_.cell_dofs[range.first_of_mesh + static_cast<std::int32_t>(within / range.nodes.size())];
      const auto nodes = std::span(range.nodes).subspan(within % range.nodes.size());
      const std::size_t count = std::min(corners.size(), nodes.size());
      for (std::size_t i = 0; i < count; ++i) corners[i] = points[nodes[i]];
      corners = corners.subspan(count);
      entry += count;
    }
  }
  template <class Index>
  [[nodiscard]] CompressedArray ends() const {
    return for_cells<Index>([](const Range& range, std::size_t cell) {
      return range.first_entry + (cell - range.first_cell + 1) * range.corner_count;
    });
  }
  [[nodiscard]] CompressedArray types() const {
    return for_cells<std::uint8_t>([](const Range& range, std::size_t /*cell*/) { return range.type; });
  }

  std::size_t cell_count = 0, entry_count = 0;

 private:
  struct Range {
    std::int32_t first_of_mesh;
    std::uint8_t type;
    std::size_t corner_count;
    std::vector<int> nodes;  ///< of the element: [linear cell][corner]
    std::size_t first_cell, first_entry;
  };
  [[nodiscard]] const Range& last_from(std::size_t index, std::size_t Range::* first) const {
    const Range* range = &ranges_.back();
    while (range->*first > index) --range;
    return *range;
  }
  template <class T, class Value>
  [[nodiscard]] CompressedArray for_cells(Value value) const {
    return CompressedArray::generate<T>(cell_count, [&](std::size_t cell, std::span<T> block) {
      for (T& entry : block) {
        entry = static_cast<T>(value(last_from(cell, &Range::first_cell), cell));
        ++cell;
      }
    });
  }

  const Space& space_;
  std::vector<Range> ranges_;
};

}  // namespace

VtuPiece::VtuPiece(const PlotMesh& mesh) : dimension_(mesh.space->mesh->dimension), point_count_(mesh.places.size()) {
  const NodePositions position(*mesh.space);
  const auto coordinates = [&](std::size_t first, std::span<double> block) {
    for (std::size_t i = 0; i < block.size(); i += 3) {
      const Point point = position(mesh.places[(first + i) / 3]);
      std::memcpy(&block[i], point.data(), sizeof point);
    }
  };
  points_.push_back(
      {attributes("Float64", "points", 3), CompressedArray::generate<double>(3 * point_count_, coordinates)});

  const LinearCells linear(*mesh.space);
  cell_count_ = linear.cell_count;
  const auto corners = [&](std::size_t first, std::span<std::int32_t> block) { linear.fill_corners(first, block); };
  cells_.push_back(
      {attributes("Int32", "connectivity"), CompressedArray::generate<std::int32_t>(linear.entry_count, corners)});
  if (std::in_range<std::int32_t>(linear.entry_count)) {
    cells_.push_back({attributes("Int32", "offsets"), linear.ends<std::int32_t>()});
  } else {
    cells_.push_back({attributes("Int64", "offsets"), linear.ends<std::int64_t>()});
  }
  cells_.push_back({attributes("UInt8", "types"), linear.types()});
}

void VtuPiece::add_field(const std::string& name, const PlotValues& plot) {
  const int stored = plot.components == 2 && dimension_ == 2 ? 3 : plot.components;
  const auto entries = [&](std::size_t first, std::span<double> block) {
    if (stored == plot.components) {
      std::copy_n(&plot.values[first], block.size(), block.begin());
      return;
    }
    for (std::size_t i = 0; i < block.size(); ++i)
      block[i] = i % 3 == 2 ? 0.0 : plot.values[(first + i) / 3 * 2 + i % 3];
  };
  (plot.on_cells ? cell_fields_ : fields_)
      .push_back({attributes("Float64", name, stored),
                  CompressedArray::generate<double>((plot.on_cells ? cell_count_ : point_count_) * stored, entries)});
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
