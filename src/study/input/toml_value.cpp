#include "study/input/toml_value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "base/errors.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {
struct ParserAssertion : std::exception {};
[[noreturn]] void fail_parser_assertion() { throw ParserAssertion(); }
}  // namespace
}  // namespace infem

// Some malformed files, such as "[.]", trip an assertion in toml++, which would abort, or with NDEBUG be assumed true.
#undef NDEBUG
#define TOML_ASSERT(condition) ((condition) ? void() : ::infem::fail_parser_assertion())
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace infem {
namespace {

constexpr std::size_t max_file_mebibytes = 4;

using PlaceOfLine = std::function<std::string(std::size_t)>;

std::size_t line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

std::string_view line_text(std::string_view text, std::size_t line) {
  for (; line > 1 && text.find('\n') != std::string_view::npos; --line) text.remove_prefix(text.find('\n') + 1);
  return trimmed(text.substr(0, text.find('\n')));
}

/// The offset of the last quote of the string that opens at `start`.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  const char quote = text[start];
  const std::string triple(3, quote);
  const bool is_long = text.substr(start).starts_with(triple);
  std::size_t i = start + (is_long ? 3 : 1);
  while (i < text.size() && !(is_long ? text.substr(i).starts_with(triple) : text[i] == quote)) {
    i += quote == '"' && text[i] == '\\' ? 2 : 1;
  }
  while (is_long && i + 1 < text.size() && text[i + 1] == quote) ++i;
  return i;
}

/// toml++ recurses once for each part of a dotted key, without a limit.
void require_shallow(std::string_view text, const PlaceOfLine& place) {
  int brackets = 0;
  int dots = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' || c == '\'') i = end_of_string(text, i);
    if (c == '#') i = std::min(text.find('\n', i), text.size()) - 1;
    if (c == '[' || c == '{') ++brackets;
    if (c == ']' || c == '}') --brackets;
    if (c == '.') ++dots;
    if (c == '\n' || c == ',' || c == '=') dots = 0;
    if (std::max(brackets, dots) > TomlValue::max_nesting) {
      throw InputError(fmt::format("{}: nested deeper than the limit of {} levels", place(line_at(text, i)),
                                   TomlValue::max_nesting));
    }
  }
}

TomlValue convert(const toml::node& node, const PlaceOfLine& place) {
  using Type = TomlValue::Type;
  TomlValue value;
  value.place = place(node.source().begin.line);
  if (const auto* table = node.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, child] : *table) entries.emplace_back(&key, &child);
    std::ranges::sort(entries, [](auto a, auto b) { return a.first->source().begin < b.first->source().begin; });
    for (const auto& [key, child] : entries) value.children.emplace_back(convert(*child, place)).key = key->str();
  } else if (const auto* list = node.as_array()) {
    value.type = Type::list;
    for (const toml::node& child : *list) value.children.push_back(convert(child, place));
  } else if (const auto* text = node.as_string()) {
    value.type = Type::text;
    value.text = text->get();
  } else if (const auto* integer = node.as_integer()) {
    value.type = Type::integer;
    value.integer = integer->get();
  } else if (const auto* real = node.as_floating_point()) {
    value.type = Type::real;
    value.real = real->get();
  } else if (const auto* boolean = node.as_boolean()) {
    value.type = Type::boolean;
    value.boolean = boolean->get();
  } else {
    value.type = Type::date;
  }
  return value;
}

bool trips_assertion(std::string_view text) {
  try {
    (void)toml::parse(text);
  } catch (const ParserAssertion&) {
    return true;
  } catch (const toml::parse_error&) {
    return false;
  }
  return false;
}

/// An assertion has no position, so bisect for the shortest run of whole lines that trips one.
std::size_t line_of_assertion(std::string_view text) {
  std::size_t good = 0;
  std::size_t bad = text.size();
  while (good < bad) {
    const std::size_t middle = (good + bad) / 2;
    const std::size_t line_end = std::min(text.find('\n', middle), text.size());
    if (trips_assertion(text.substr(0, line_end + 1))) {
      bad = middle;
    } else {
      good = middle + 1;
    }
  }
  return line_at(text, bad);
}

std::string syntax_advice(std::string_view line) {
  const auto holds = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  if (holds("“") || holds("”") || holds("‘") || holds("’")) return "; use plain quotes (\")";
  if (holds("\u00A0")) return "; the line holds a no-break space, so type its blanks again";
  if (holds("\\")) return "; write / in a path";
  return "";
}

}  // namespace

TomlValue read_toml_file(const std::filesystem::path& path) {
  const std::string text = read_text_file(path, max_file_mebibytes);
  const PlaceOfLine place = [&](std::size_t line) { return fmt::format("{}:{}", path.string(), line); };
  const auto syntax_error = [&](std::size_t line, std::string_view cause) {
    const std::string_view source = line_text(text, line);
    return InputError(
        fmt::format("{}: {} is not valid TOML: {}{}", place(line), excerpt(source), cause, syntax_advice(source)));
  };
  require_shallow(text, place);
  try {
    TomlValue root = convert(toml::parse(text), place);
    root.place = path.string();
    return root;
  } catch (const toml::parse_error& error) {
    throw syntax_error(error.source().begin.line, error.description());
  } catch (const ParserAssertion&) {
    throw syntax_error(line_of_assertion(text), "a character is out of place");
  }
}

std::optional<TomlValue> parse_toml_value(std::string_view text, const std::string& place) {
  const PlaceOfLine same_place = [&](std::size_t) { return place; };
  require_shallow(text, same_place);
  try {
    TomlValue root = convert(toml::parse(fmt::format("value = {}\n", text)), same_place);
    if (root.children.size() != 1) return std::nullopt;
    return std::move(root.children.front());
  } catch (const toml::parse_error&) {
    return std::nullopt;
  } catch (const ParserAssertion&) {
    return std::nullopt;
  }
}

}  // namespace infem
