#include "mesh/files/xml_file.hpp"

#include <fmt/format.h>

#include <charconv>

#include "mesh/files/scanner.hpp"

namespace infem::mesh_files {

XmlFile::XmlFile(const SourceFile& source) : source_(source) {
  std::string_view text = source.bytes;
  std::string closed;
  if (const std::size_t tag = text.find("<AppendedData"); tag != std::string_view::npos) {
    const std::size_t end = text.find('>', tag), marker = text.find('_', end);
    if (marker != std::string_view::npos) {
      appended_data_ = marker + 1;
      closed = std::string(text.substr(0, end + 1)) + (text[end - 1] == '/' ? "" : "</AppendedData>") + "</VTKFile>";
      text = closed;
    }
  }
  // Line ends are left alone, so that text keeps its length and place in the file.
  const pugi::xml_parse_result result =
      document_.load_buffer(text.data(), text.size(), pugi::parse_default & ~pugi::parse_eol, pugi::encoding_utf8);
  if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
  if (!result) {
    source.fail_at_line(result.offset, fmt::format("the XML is truncated or damaged ({})", result.description()));
  }
}

void XmlFile::fail(pugi::xml_node node, std::string_view message) const {
  source_.fail_at_line(std::max<std::ptrdiff_t>(node.offset_debug(), 0), message);
}

pugi::xml_node XmlFile::child(pugi::xml_node parent, const char* name) const {
  const pugi::xml_node found = parent.child(name);
  if (!found) fail(parent, fmt::format("<{}> lacks <{}>", parent.name(), name));
  return found;
}

double XmlFile::real(pugi::xml_node node, const char* attribute) const {
  const pugi::xml_attribute found = node.attribute(attribute);
  if (!found) fail(node, fmt::format("<{}> lacks the attribute {}", to_utf8(node.name()), attribute));
  std::string_view text = trimmed(found.value());
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) {
    fail(node, fmt::format("expected a number for {}, found {}", attribute, excerpt(found.value())));
  }
  return value;
}

std::int64_t XmlFile::whole(pugi::xml_node node, const char* attribute, std::int64_t highest,
                            std::optional<std::int64_t> fallback) const {
  if (fallback && !node.attribute(attribute)) return *fallback;
  const double value = real(node, attribute);
  if (!is_index(value, static_cast<double>(highest + 1))) {
    fail(node, fmt::format("expected a whole number from 0 to {} for {}, found {}", highest, attribute, value));
  }
  return static_cast<std::int64_t>(value);
}

std::vector<double> XmlFile::numbers(pugi::xml_node node) const {
  std::vector<double> values;
  for (const pugi::xml_node text : node.children()) {
    if (text.type() != pugi::node_pcdata && text.type() != pugi::node_cdata) continue;
    const auto begin = static_cast<std::size_t>(text.offset_debug());
    const std::string_view end = text.type() == pugi::node_cdata ? "]]>" : "<";
    Scanner scanner(source_, begin, source_.bytes.find(end, begin));
    while (!scanner.at_end()) values.push_back(scanner.real("a number"));
  }
  return values;
}

}  // namespace infem::mesh_files
