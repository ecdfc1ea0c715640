#include <fmt/format.h>

#include <charconv>

#include "mesh/files/formats.hpp"
#include "mesh/files/limits.hpp"
#include "mesh/files/scanner.hpp"
#include "mesh/files/vtk_cells.hpp"

namespace infem::mesh_files {
namespace {

using enum NumberType::Kind;
constexpr NumberType int_type{signed_integer, 4};

/// Spaces and other odd bytes are written as %20.
std::string decode_name(std::string_view text) {
  std::string name;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%' && at + 2 < text.size()) {
      const char* const digits = text.data() + at + 1;
      unsigned char code = 0;
      if (std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2) {
        byte = code;
        at += 2;
      }
    }
    name += static_cast<char>(byte);
  }
  return name;
}

class LegacyVtkReader {
 public:
  explicit LegacyVtkReader(const SourceFile& file) : file_(file), in_(file) {}

  RawMesh read() {
    read_header();
    while (!in_.at_end()) read_section(in_.word("a keyword"));
    add_vtk_cells(file_, std::move(cells_), mesh_);
    check_rows(mesh_.point_data, mesh_.nodes.size(), "points");
    check_rows(mesh_.element_data, mesh_.types.size(), "cells");
    group_by_markers(file_, mesh_);
    return std::move(mesh_);
  }

 private:
  void read_header() {
    for (const std::string_view keyword : {"#", "vtk", "DataFile", "Version"}) in_.expect(keyword);
    const double version = in_.real("a version");
    if (!(version <= 5.1)) in_.fail(fmt::format("legacy VTK {} is newer than 5.1; save the mesh as .vtu", version));
    in_.rest_of_line();
    in_.rest_of_line();  // the title, which may be empty
    const std::string encoding = lower_case(in_.word("ASCII or BINARY"));
    if (encoding != "ascii" && encoding != "binary") in_.fail_expecting("ASCII or BINARY", encoding);
    binary_ = encoding == "binary";
    mesh_.format = fmt::format("VTK {:.1f}{}", version, binary_ ? " binary" : "");
    in_.expect("DATASET");
    const std::string_view dataset = in_.word("a kind of data set");
    if (lower_case(dataset) != "unstructured_grid") {
      in_.fail(
          fmt::format("the VTK data set is {}, not UNSTRUCTURED_GRID; {}", excerpt(dataset), to_unstructured_grid));
    }
  }

  void read_section(std::string_view written) {
    const std::string keyword = lower_case(written);
    if (keyword == "points") {
      if (!mesh_.nodes.empty()) in_.fail("a second POINTS section");
      const std::size_t count = in_.count("the number of points");
      add_nodes(mesh_, read_values(3 * count, read_type()), 3);
    } else if (keyword == "cells") {
      read_cells();
    } else if (keyword == "cell_types") {
      cells_.types = read_values(in_.count("the number of cells"), int_type);
    } else if (keyword == "point_data" || keyword == "cell_data") {
      arrays_ = keyword == "point_data" ? &mesh_.point_data : &mesh_.element_data;
      rows_ = in_.integer_in("a number of values", 0, max_nodes);
    } else if (keyword == "field") {
      read_field();
    } else if (arrays_ == nullptr || !read_attribute(keyword)) {
      in_.fail_expecting("a keyword such as CELLS or CELL_DATA", written);
    }
  }

  NumberType read_type() {
    static const std::map<std::string, NumberType, std::less<>> types = {{"float", {real, 4}},
                                                                         {"double", {real, 8}},
                                                                         {"char", {signed_integer, 1}},
                                                                         {"signed_char", {signed_integer, 1}},
                                                                         {"short", {signed_integer, 2}},
                                                                         {"int", int_type},
                                                                         {"long", {signed_integer, 8}},
                                                                         {"idtype", int_type},
                                                                         {"int8", {signed_integer, 1}},
                                                                         {"int16", {signed_integer, 2}},
                                                                         {"int32", int_type},
                                                                         {"int64", {signed_integer, 8}},
                                                                         {"float32", {real, 4}},
                                                                         {"float64", {real, 8}}};
    const std::string written = lower_case(in_.word("a type of number"));
    std::string_view name = written;
    const auto strip = [&](std::string_view prefix) {
      const bool found = name.starts_with(prefix);
      if (found) name.remove_prefix(prefix.size());
      return found;
    };
    if (!strip("vtktype")) strip("vtk");
    const bool is_unsigned = strip("unsigned_") || strip("u");
    const auto found = types.find(name);
    if (found == types.end()) in_.fail_expecting("a type of number such as int or double", written);
    return is_unsigned ? NumberType{unsigned_integer, found->second.bytes} : found->second;
  }

  /// Binary values start on the next line, unless `at_line_start`.
  std::vector<double> read_values(std::size_t count, NumberType type, bool at_line_start = false) {
    std::vector<double> values;
    if (binary_) {
      if (!at_line_start) in_.rest_of_line();
      values = decode_numbers(in_.bytes(count * type.bytes, "an array"), type, std::endian::big);
    } else {
      for (std::size_t index = 0; index < count; ++index) values.push_back(in_.real("a number"));
    }
    if (lower_case(in_.peek()) == "metadata") {
      in_.word("METADATA");
      in_.rest_of_line();
      while (!in_.rest_of_line().empty()) continue;
    }
    return values;
  }

  void read_cells() {
    const std::size_t count = in_.count("the number of cells"), size = in_.count("the size of the cell list");
    cells_ = {};
    if (lower_case(in_.peek()) == "offsets") {
      in_.expect("OFFSETS");
      cells_.ends = read_values(count, read_type());
      if (cells_.ends.empty() || cells_.ends[0] != 0) in_.fail("the OFFSETS must start with 0");
      cells_.ends.erase(cells_.ends.begin());
      in_.expect("CONNECTIVITY");
      cells_.connectivity = read_values(size, read_type());
      return;
    }
    const std::vector<double> list = read_values(size, int_type);
    for (auto at = list.begin(); at != list.end();) {
      if (!is_index(*at, static_cast<double>(list.end() - at))) {
        in_.fail(fmt::format("cell {} has {} nodes, which overruns the list of CELLS", cells_.ends.size(), *at));
      }
      const auto end = at + 1 + static_cast<std::ptrdiff_t>(*at);
      cells_.connectivity.insert(cells_.connectivity.end(), at + 1, end);
      cells_.ends.push_back(static_cast<double>(cells_.connectivity.size()));
      at = end;
    }
    if (cells_.ends.size() != count)
      in_.fail(fmt::format("CELLS states {} cells but lists {}", count, cells_.ends.size()));
  }

  void keep(std::string_view name, int components, NumberType type, std::vector<double> values) {
    RawArray& array = find_or_add_array(file_, *arrays_, decode_name(name), components);
    array.data.values = std::move(values);
    array.integer = type.integer();
  }

  void read_field() {
    in_.word("the name of the field");
    for (std::size_t left = in_.count("the number of arrays"); left > 0; --left) {
      const std::string_view name = in_.word("the name of an array");
      if (name == "NULL_ARRAY") continue;
      const int components = in_.integer_in("a number of components", 1, max_components);
      const std::size_t rows = in_.count("the length of an array");
      if (lower_case(in_.peek()) == "string") {
        skip_strings(components * rows);
        continue;
      }
      const NumberType type = read_type();
      std::vector<double> values = read_values(components * rows, type);
      if (arrays_ != nullptr) keep(name, components, type, std::move(values));
    }
  }

  /// Text has a line for each. In binary a length comes first, whose top two bits tell how many bytes it takes.
  void skip_strings(std::size_t count) {
    in_.rest_of_line();
    for (std::size_t left = in_.checked_count(static_cast<std::int64_t>(count), "a length"); left > 0; --left) {
      if (!binary_) {
        in_.rest_of_line();
        continue;
      }
      const auto first = static_cast<unsigned char>(in_.bytes(1, "a string")[0]);
      std::size_t size = first & 0x3fU;
      for (const unsigned char byte : in_.bytes((8U >> (first >> 6U)) - 1, "a string")) size = size << 8U | byte;
      in_.bytes(size, "a string");
    }
  }

  void read_scalars(std::string_view name) {
    const NumberType type = read_type();
    const std::string_view stated = in_.rest_of_line();
    int components = 1;
    if (!stated.empty()) components = stated.size() == 1 ? stated[0] - '0' : 0;
    if (components < 1 || components > 9) in_.fail_expecting("a number of components", stated);
    const bool has_table = lower_case(in_.peek()) == "lookup_table";
    if (has_table) {
      in_.expect("LOOKUP_TABLE");
      in_.word("the name of a table");
    }
    keep(name, components, type, read_values(rows_ * components, type, !has_table));
  }

  bool read_attribute(const std::string& keyword) {
    static const std::map<std::string, int> widths = {{"vectors", 3},  {"normals", 3},    {"tensors", 9},
                                                      {"tensors6", 6}, {"global_ids", 1}, {"pedigree_ids", 1}};
    constexpr NumberType colour{unsigned_integer, 1};
    const auto name = [&] { return in_.word("the name of an array"); };
    if (keyword == "scalars") {
      read_scalars(name());
    } else if (keyword == "lookup_table" || keyword == "color_scalars") {
      name();
      read_values((keyword == "lookup_table" ? 4 : rows_) * in_.integer_in("a size", 0, max_nodes), colour);
    } else if (keyword == "texture_coordinates" || widths.contains(keyword)) {
      const std::string_view array = name();
      const int components = widths.contains(keyword) ? widths.at(keyword) : in_.integer_in("a dimension", 1, 3);
      const NumberType type = read_type();
      keep(array, components, {real, 8}, read_values(rows_ * components, type));  // none of these holds markers
    } else {
      return false;
    }
    return true;
  }

  void check_rows(const std::vector<RawArray>& arrays, std::size_t rows, std::string_view things) const {
    for (const RawArray& array : arrays) {
      const std::size_t found = array.data.values.size() / array.data.components;
      if (found == rows) continue;
      file_.fail(fmt::format("array {} has {} values for {} {}", excerpt(array.data.name), found, rows, things));
    }
  }

  const SourceFile& file_;
  Scanner in_;
  RawMesh mesh_;
  VtkCells cells_;
  bool binary_ = false;
  std::vector<RawArray>* arrays_ = nullptr;  // of the current POINT_DATA or CELL_DATA
  std::size_t rows_ = 0;
};

}  // namespace

RawMesh read_legacy_vtk(const SourceFile& file) { return LegacyVtkReader(file).read(); }

}  // namespace infem::mesh_files
