#pragma once

#include <pugixml.hpp>

#include <cstdint>
#include <optional>
#include <vector>

#include "mesh/files/source_file.hpp"

namespace infem::mesh_files {

/// A parsed XML file whose errors carry the line. No entity is expanded and no other file is opened.
class XmlFile {
 public:
  explicit XmlFile(const SourceFile& source);

  [[nodiscard]] const SourceFile& source() const { return source_; }
  [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }
  /// Where a VTU file's appended data starts. It is no XML, and is left unparsed.
  [[nodiscard]] std::optional<std::size_t> appended_data() const { return appended_data_; }

  [[noreturn]] void fail(pugi::xml_node node, std::string_view message) const;
  [[nodiscard]] pugi::xml_node child(pugi::xml_node parent, const char* name) const;
  [[nodiscard]] double real(pugi::xml_node node, const char* attribute) const;
  /// A whole number in [0, highest]; `fallback` if there is one and the attribute is missing.
  [[nodiscard]] std::int64_t whole(pugi::xml_node node, const char* attribute, std::int64_t highest,
                                   std::optional<std::int64_t> fallback = {}) const;
  /// The numbers in the element's text.
  [[nodiscard]] std::vector<double> numbers(pugi::xml_node node) const;

 private:
  const SourceFile& source_;
  pugi::xml_document document_;
  std::optional<std::size_t> appended_data_;
};

}  // namespace infem::mesh_files
