#include "mesh/files/xdmf_items.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <sstream>

#include "base/files_read.hpp"
#include "mesh/files/limits.hpp"
#include "mesh/files/numbers.hpp"

namespace infem::mesh_files {
namespace {

/// Writers use short paths with at most one search of the whole file; more could take for ever.
std::vector<pugi::xml_node> follow(const XmlFile& xml, pugi::xml_node from, std::string_view path) {
  const auto occurrences = [&](std::string_view part) {
    int count = 0;
    for (std::size_t at = path.find(part); at != std::string_view::npos; at = path.find(part, at + 1)) ++count;
    return count;
  };
  const bool simple = path.size() <= 500 && occurrences("//") <= 1 && occurrences("[") <= 4 &&
                      occurrences("::") == occurrences("self::") && occurrences("-or-") == 0;
  std::vector<pugi::xml_node> found;
  try {
    if (simple) {
      for (const pugi::xpath_node& match : from.root().select_nodes(std::string(path).c_str())) {
        if (match.node()) found.push_back(match.node());
      }
    }
  } catch (const pugi::xpath_exception& error) {
    xml.fail(from, fmt::format("the path {} is malformed ({})", excerpt(path), error.what()));
  }
  if (found.empty())
    xml.fail(from, fmt::format("the path {} {}", excerpt(path), simple ? "leads nowhere" : "is too involved"));
  return found;
}

pugi::xml_node resolve(const XmlFile& xml, pugi::xml_node item) {
  for (int depth = 0; item.attribute("Reference"); ++depth) {
    if (depth == max_nesting)
      xml.fail(item, fmt::format("references run in a circle, or more than {} deep", max_nesting));
    const std::string_view reference = item.attribute("Reference").value();
    item = follow(xml, item, reference == "XML" ? trimmed(item.child_value()) : reference)[0];
  }
  return item;
}

std::string beside(const XmlFile& xml, pugi::xml_node item, std::string_view name) {
  const std::filesystem::path path = std::filesystem::path(xml.source().path).parent_path() / name;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) {
    xml.fail(item, fmt::format("the data file {} is missing; keep it beside the XDMF file", excerpt(name)));
  }
  return path.string();
}

std::vector<double> read_binary(const XmlFile& xml, pugi::xml_node item, const std::string& kind, std::size_t count) {
  using enum NumberType::Kind;
  NumberType type{kind == "float"         ? real
                  : kind.starts_with('u') ? unsigned_integer
                                          : signed_integer,
                  kind.ends_with("char") ? 1 : static_cast<int>(xml.whole(item, "Precision", 8, 4))};
  if (!std::has_single_bit(static_cast<unsigned>(type.bytes)) || (!type.integer() && type.bytes < 4)) {
    xml.fail(item, fmt::format("there are no numbers of Precision {}", type.bytes));
  }
  if (lower_case(item.attribute("Compression").as_string("raw")) != "raw") {
    xml.fail(item, "compressed binary data is not read; save it raw or as HDF5");
  }
  const SourceFile file = load_bytes(beside(xml, item, trimmed(item.child_value())));
  note_file_read(file.path, file.bytes);
  const std::size_t seek = xml.whole(item, "Seek", max_file_bytes, 0), size = count * type.bytes;
  if (seek + size > file.bytes.size()) {
    file.fail_at_byte(file.bytes.size(), fmt::format("the file is truncated; {} bytes are needed", seek + size));
  }
  const std::string endian = lower_case(item.attribute("Endian").value());
  const std::endian order = endian == "big"      ? std::endian::big
                            : endian == "little" ? std::endian::little
                                                 : std::endian::native;
  return decode_numbers(std::string_view(file.bytes).substr(seek, size), type, order);
}

/// The number of rows, and of columns.
std::pair<std::size_t, std::size_t> read_dimensions(const XmlFile& xml, pugi::xml_node item) {
  const char* const text = item.attribute("Dimensions").value();
  std::istringstream stream(text);
  double rows = -1, columns = 1;
  stream >> rows;
  for (double extent = 0; stream >> extent;) columns *= extent;
  if (*text == 0 || !stream.eof() || !is_index(rows, max_file_bytes) || !is_index(columns, max_file_bytes) ||
      rows * columns > max_file_bytes) {
    xml.fail(item, fmt::format("expected the Dimensions of the data, found {}", excerpt(text)));
  }
  return {static_cast<std::size_t>(rows), static_cast<std::size_t>(columns)};
}

}  // namespace

XdmfItem read_xdmf_item(const XmlFile& xml, pugi::xml_node item) {
  item = resolve(xml, item);
  const std::string_view layout = item.attribute("ItemType").as_string("Uniform");
  if (lower_case(layout) != "uniform") {
    xml.fail(item,
             fmt::format("a DataItem of type {} is not read; convert the file to .vtu in ParaView", excerpt(layout)));
  }
  const auto [rows, columns] = read_dimensions(xml, item);
  const std::string kind = lower_case(item.attribute("NumberType").as_string(item.attribute("DataType").value()));
  const std::string format = lower_case(item.attribute("Format").as_string("XML"));
  const std::string_view text = trimmed(item.child_value());
  XdmfItem result;
  if (format == "xml") {
    // DOLFINx states no type for its tags.
    result = {xml.numbers(item), 1,
              kind.empty() ? text.find_first_of(".eEn") == std::string_view::npos : kind != "float"};
  } else if (format == "binary") {
    result = {read_binary(xml, item, kind.empty() ? "float" : kind, rows * columns), 1,
              !kind.empty() && kind != "float"};
  } else if (const std::size_t colon = text.find(':'); format == "hdf" && colon != std::string_view::npos) {
    result = read_hdf5_dataset(beside(xml, item, text.substr(0, colon)), std::string(text.substr(colon + 1)),
                               rows * columns);
  } else {
    xml.fail(item, "expected a Format of XML, Binary, or HDF with the text FILE:/DATASET");
  }
  if (result.values.size() != rows * columns) {
    xml.fail(item, fmt::format("the DataItem has {} values where its Dimensions need {}", result.values.size(),
                               rows * columns));
  }
  result.columns = columns;
  return result;
}

std::vector<pugi::xml_node> xdmf_children(const XmlFile& xml, pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> children;
  for (const pugi::xml_node child : parent.children()) {
    if (child.name() == name) children.push_back(resolve(xml, child));
    if (!std::string_view(child.name()).ends_with(":include")) continue;
    constexpr std::string_view opening = "xpointer(";
    const std::string_view pointer = child.attribute("xpointer").value();
    if (*child.attribute("href").value() != 0 || !pointer.starts_with(opening) || !pointer.ends_with(')')) {
      xml.fail(child,
               "only an include with xpointer(PATH) into the same file is read; convert the file to .vtu in ParaView");
    }
    for (const pugi::xml_node node :
         follow(xml, child, pointer.substr(opening.size(), pointer.size() - opening.size() - 1))) {
      if (node.name() == name) children.push_back(node);
    }
  }
  return children;
}

}  // namespace infem::mesh_files
