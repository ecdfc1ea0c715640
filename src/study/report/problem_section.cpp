#include <sstream>

#include "study/report/sections.hpp"
#include "study/text/reports.hpp"
#include "study/text/words.hpp"

namespace infem::report {
namespace {

constexpr std::size_t most_lines = 300, most_listing_bytes = 40'000;

bool is_table(const TomlValue& value) { return value.type == TomlValue::Type::table; }

bool is_list_of_tables(const TomlValue& value) {
  return value.type == TomlValue::Type::list && !value.children.empty() &&
         std::ranges::all_of(value.children, is_table);
}

std::string written_key(const TomlValue& value) {
  const auto is_bare = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_' || c == '-'); };
  return !value.key.empty() && std::ranges::all_of(value.key, is_bare) ? value.key : '"' + value.key + '"';
}

/// Appends until `text` is too long to be shown.
void append_value(std::string& text, const TomlValue& value) {
  using Type = TomlValue::Type;
  constexpr std::size_t most_entries = 12;
  if (value.type == Type::text) {
    text += '"' + shortened(value.text, Html::most_text_bytes) + '"';
  } else if (value.type == Type::integer) {
    text += std::to_string(value.integer);
  } else if (value.type == Type::real) {
    text += fmt::format("{}", value.real);
  } else if (value.type == Type::boolean) {
    text += value.boolean ? "true" : "false";
  } else if (value.type != Type::table && value.type != Type::list) {
    text += "(a function of the program)";
  } else if (value.program && value.children.empty()) {
    text += "(an array of the program)";
  } else {
    text += is_table(value) ? "{ " : "[";
    for (std::size_t i = 0; i < value.children.size(); ++i) {
      if (i > 0) text += ", ";
      if (i == most_entries || text.size() > Html::most_text_bytes) {
        text += fmt::format("… {} more", value.children.size() - i);
        break;
      }
      if (is_table(value)) text += written_key(value.children[i]) + " = ";
      append_value(text, value.children[i]);
    }
    text += is_table(value) ? " }" : "]";
  }
}

void list_table(std::vector<Html>& lines, const TomlValue& table, const std::string& path, bool is_in_list) {
  const auto is_nested = [](const TomlValue& child) { return is_table(child) || is_list_of_tables(child); };
  if (!path.empty() && (is_in_list || table.children.empty() || !std::ranges::all_of(table.children, is_nested))) {
    lines.push_back(html("<b>{}</b>", is_in_list ? "[[" + path + "]]" : "[" + path + "]"));
  }
  for (const TomlValue& child : table.children) {
    if (is_nested(child) || lines.size() > most_lines) continue;
    std::string line = written_key(child) + " = ";
    append_value(line, child);
    lines.emplace_back(line);
  }
  for (const TomlValue& child : table.children) {
    if (!is_nested(child)) continue;
    for (const TomlValue& inner : is_table(child) ? std::span(&child, 1) : std::span(child.children)) {
      if (lines.size() > most_lines) return;
      list_table(lines, inner, (path.empty() ? "" : path + ".") + written_key(child), !is_table(child));
    }
  }
}

}  // namespace

Html definition_listing(const TomlValue& document) {
  std::vector<Html> lines;
  list_table(lines, document, "", false);
  Html listing;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (i == most_lines || listing.markup().size() > most_listing_bytes) return listing + "…";
    listing += lines[i] + "\n";
  }
  return listing;
}

Html problem_section(const Summary& summary, const Html& listing) {
  const std::size_t second_column = row("", "").size() - 1;
  std::istringstream lines(model_report(summary.problem));
  Html rows;
  std::size_t count = 0;
  for (std::string line; count++ < 2 * Table::most_rows && std::getline(lines, line);) {
    rows += fact(line.substr(0, second_column), line.substr(std::min(second_column, line.size())));
  }
  for (const std::string& note : std::span(summary.notes).first(std::min(summary.notes.size(), Table::most_rows))) {
    rows += fact("note", note);
  }
  return facts(rows) + (listing.empty() ? listing : html("<h3>As it was given</h3><pre>{}</pre>\n", listing));
}

}  // namespace infem::report
