#include "study/input/overrides.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <variant>

#include "infem/errors.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

using Type = TomlValue::Type;

/// A key of a table or an index of a list, and the path that leads to that table or list.
struct Step {
  std::variant<std::string_view, std::size_t> selector;
  std::string_view parent;
};

template <typename Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Empty if `path` is malformed.
std::vector<Step> split_path(std::string_view path) {
  std::vector<Step> steps;
  for (std::size_t at = 0; at < path.size();) {
    const std::string_view parent = path.substr(0, at);
    if (at > 0 && path[at] == '[') {
      const std::size_t close = path.find(']', at);
      const auto index = whole_text_as<std::size_t>(path.substr(at + 1, close - at - 1));
      if (close == std::string_view::npos || !index) return {};
      steps.push_back({*index, parent});
      at = close + 1;
    } else {
      if (at > 0 && path[at] != '.') return {};
      if (at > 0) ++at;
      const std::size_t end = std::min(path.find_first_of(".[", at), path.size());
      if (end == at) return {};
      steps.push_back({path.substr(at, end - at), parent});
      at = end;
    }
  }
  return steps;
}

/// The items of "[a, f(b, c)]". Empty unless all of `text` is one such list.
std::vector<std::string_view> split_list(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return {};
  std::vector<std::string_view> items;
  int depth = 0;
  std::size_t start = 1;
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] == '[' || text[i] == '(') ++depth;
    if ((text[i] == ']' || text[i] == ')') && --depth < 0) return {};
    if (text[i] == ',' && depth == 0) {
      items.push_back(text.substr(start, i - start));
      start = i + 1;
    }
  }
  items.push_back(text.substr(start, text.size() - 1 - start));
  return items;
}

TomlValue parse_shell_value(std::string_view text, const std::string& place, int depth = 0) {
  text = trimmed(text);
  if (auto value = parse_toml_value(text, place); value && value->type != Type::date) return std::move(*value);
  TomlValue value;
  value.place = place;
  if (const auto real = whole_text_as<double>(text)) {  // ".5" and "1." are no TOML, but plain enough
    value.type = Type::real;
    value.real = *real;
  } else if (const auto items = split_list(text); !items.empty() && depth < TomlValue::max_nesting) {
    value.type = Type::list;
    for (const std::string_view item : items) value.children.push_back(parse_shell_value(item, place, depth + 1));
  } else {
    value.type = Type::text;
    value.text = text;
  }
  return value;
}

TomlValue& add_child(TomlValue& parent, std::string_view key, const std::string& place) {
  TomlValue& child = parent.children.emplace_back();
  child.key = key;
  child.place = place;
  return child;
}

TomlValue& child_of_table(TomlValue& table, std::string_view key, std::string_view path, const std::string& place) {
  if (table.type == Type::list) {
    throw InputError(fmt::format("{0}: {1} is a list; pick an entry, as in {1}[0].{2}", place, path, key));
  }
  if (table.type != Type::table) throw InputError(fmt::format("{}: {} is not a table", place, path));
  const auto found = std::ranges::find(table.children, key, &TomlValue::key);
  return found != table.children.end() ? *found : add_child(table, key, place);
}

TomlValue& child_of_list(TomlValue& list, std::size_t index, std::string_view path, const std::string& place) {
  if (list.type == Type::table && list.children.empty()) list.type = Type::list;  // it was made on the way
  if (list.type != Type::list) throw InputError(fmt::format("{}: {} is not a list", place, path));
  const std::size_t size = list.children.size();
  if (index > size) {
    throw InputError(
        fmt::format("{0}: {1} has length {2}; entries count from 0, and [{2}] adds one", place, path, size));
  }
  return index < size ? list.children[index] : add_child(list, "", place);
}

}  // namespace

void apply_override(TomlValue& root, const std::string& assignment) {
  // Every part of the value keeps a copy of the place, so a long one is cut.
  const std::string place = "--set " + (assignment.size() <= 80 ? assignment : excerpt(assignment));
  const std::string_view text = assignment;
  const std::size_t equals = text.find('=');
  const std::vector<Step> steps = split_path(trimmed(text.substr(0, equals)));
  if (equals == std::string_view::npos || steps.empty() || trimmed(text.substr(equals + 1)).empty()) {
    throw InputError(place + ": expected table.key=value, such as prior.gamma=0.5 or pde.dirichlet[0].value=1");
  }
  if (steps.size() > TomlValue::max_nesting) {
    throw InputError(fmt::format("{}: nested deeper than the limit of {} levels", place, TomlValue::max_nesting));
  }

  TomlValue* target = &root;
  for (const auto& [selector, parent] : steps) {
    const auto* key = std::get_if<std::string_view>(&selector);
    target = key != nullptr ? &child_of_table(*target, *key, parent, place)
                            : &child_of_list(*target, std::get<std::size_t>(selector), parent, place);
  }
  TomlValue value = parse_shell_value(text.substr(equals + 1), place);
  value.key = std::move(target->key);
  *target = std::move(value);
}

}  // namespace infem
