#include "study/input/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <ranges>
#include <span>

#include "base/nearest_name.hpp"
#include "infem/errors.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

using Type = TomlValue::Type;

bool holds(const Names& names, std::string_view name) { return std::ranges::find(names, name) != names.end(); }

std::string alternatives(const Names& words) {
  if (words.size() == 1) return excerpt(words.front());
  return fmt::format(R"("{}" or "{}")", fmt::join(words.begin(), words.end() - 1, "\", \""), words.back());
}

std::optional<std::size_t> find_word(const Names& words, std::string_view text) {
  const auto found = std::ranges::find(words, lower_case(trimmed(text)), lower_case);
  if (found == words.end()) return std::nullopt;
  return static_cast<std::size_t>(found - words.begin());
}

}  // namespace

std::string Setting::origin() const { return path_.empty() ? value_->place : value_->place + ": " + path_; }

std::string Setting::path_of(std::string_view key) const {
  const bool is_plain = !key.empty() && key.size() <= 80 &&
                        std::ranges::all_of(key, [](unsigned char c) { return c > ' ' && c != '.' && c != 0x7F; });
  return fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", is_plain ? std::string(key) : excerpt(key));
}

std::string Setting::description() const {
  switch (value_->type) {
    case Type::table:
      return "a table";
    case Type::list:
      if (value_->program) return fmt::format("an array of {}", fmt::join(value_->program->array->shape, " by "));
      return fmt::format("a list of {}", value_->children.size());
    case Type::function:
      return "a function";
    case Type::node_function:
      return "a function of the nodes";
    case Type::text:
      return "the text " + excerpt(value_->text);
    case Type::integer:
      return fmt::to_string(value_->integer);
    case Type::real:
      return fmt::to_string(value_->real);
    case Type::boolean:
      return fmt::to_string(value_->boolean);
    case Type::date:
      break;
  }
  return "a date or a time";
}

void Setting::fail(std::string_view message) const { throw InputError(fmt::format("{}: {}", origin(), message)); }

void Setting::fail_expecting(std::string_view expected) const {
  fail(fmt::format("expected {}, but found {}", expected, description()));
}

bool Setting::is_number() const { return value_->type == Type::integer || value_->type == Type::real; }

bool Setting::boolean() const {
  if (value_->type != Type::boolean) fail_expecting("true or false");
  return value_->boolean;
}

std::int64_t Setting::large_integer(std::int64_t least, std::int64_t most) const {
  std::optional<std::int64_t> number;
  if (value_->type == Type::integer) number = value_->integer;
  if (value_->type == Type::real && std::abs(value_->real) < 0x1p63 && std::floor(value_->real) == value_->real) {
    number = static_cast<std::int64_t>(value_->real);
  }
  if (number && *number >= least && *number <= most) return *number;
  fail_expecting(fmt::format("a whole number from {} to {}{}", least,
                             most == INT64_MAX ? "2^63 - 1" : fmt::to_string(most),
                             is_text() ? ", without quotes" : ""));
}

double Setting::real() const {
  if (value_->type == Type::integer) return static_cast<double>(value_->integer);
  if (value_->type != Type::real) fail_expecting(is_text() ? "a number, without quotes" : "a number");
  if (!std::isfinite(value_->real)) fail_expecting("a finite number");
  return value_->real;
}

double Setting::positive() const {
  const double number = real();
  if (number <= 0) fail_expecting("a positive number");
  // Most of these are squared or divided by.
  if (number < 1e-150 || number > 1e150) fail_expecting("a number from 1e-150 to 1e150");
  return number;
}

const std::string& Setting::text() const {
  if (!is_text()) fail_expecting("text in quotes");
  return value_->text;
}

const form::TracedFunction& Setting::function() const {
  if (!is_function()) fail_expecting("a function");
  return value_->program->function;
}

const api::NodeFunction& Setting::node_function() const {
  if (!is_node_function()) fail_expecting("a function of the nodes, which only a program can give");
  return value_->program->node_function;
}

void Setting::append_numbers(Array& array, std::size_t depth) const {
  if (depth == array.shape.size()) {
    if (!is_number()) fail_expecting("a number");
    array.values.push_back(value_->type == Type::real ? value_->real : real());
  } else if (is_list() && value_->program &&
             std::ranges::equal(value_->program->array->shape, std::span(array.shape).subspan(depth))) {
    std::ranges::copy(value_->program->array->values, std::back_inserter(array.values));
  } else {
    const char* of = depth + 1 == array.shape.size() ? "numbers, like the first" : "lists, like the first";
    for (const Setting& entry : list(static_cast<int>(array.shape[depth]), of)) entry.append_numbers(array, depth + 1);
  }
}

std::shared_ptr<const Array> Setting::array(bool has_gaps) const {
  std::shared_ptr<const Array> result = is_list() && value_->program ? value_->program->array : nullptr;
  if (!result) {
    Array nested;
    for (const TomlValue* first = value_; first->type == Type::list; first = first->children.data()) {
      if (first->program) {
        std::ranges::copy(first->program->array->shape, std::back_inserter(nested.shape));
        break;
      }
      if (nested.shape.emplace_back(first->children.size()) == 0) break;
    }
    append_numbers(nested, 0);
    result = std::make_shared<Array>(std::move(nested));
  }
  const auto is_bad = [&](double number) { return has_gaps ? std::isinf(number) : !std::isfinite(number); };
  const auto bad = std::ranges::find_if(result->values, is_bad);
  if (bad == result->values.end()) return result;
  std::string indices;
  for (std::size_t rest = bad - result->values.begin(); const std::size_t size : std::views::reverse(result->shape)) {
    indices.insert(0, fmt::format("[{}]", rest % size));
    rest /= size;
  }
  throw InputError(fmt::format("{}{}: expected a finite number, but found {}", origin(), indices, *bad));
}

std::size_t Setting::word(const Names& words, const Names& unsupported) const {
  if (is_text()) {
    if (const auto index = find_word(words, text())) return *index;
    if (find_word(unsupported, text())) {
      fail(fmt::format("{} is not supported by this version; use {}", excerpt(text()), alternatives(words)));
    }
  }
  fail_expecting(alternatives(words));
}

std::vector<Setting> Setting::list() const {
  if (!is_list()) fail_expecting("a list in [ ]");
  if (value_->program && value_->children.size() != value_->program->array->shape.front())
    fail_expecting("a short list");
  std::vector<Setting> items;
  items.reserve(value_->children.size());
  for (const TomlValue& child : value_->children) items.emplace_back(child, fmt::format("{}[{}]", path_, items.size()));
  return items;
}

std::vector<Setting> Setting::list(int size, std::string_view of) const {
  if (!is_list() || std::cmp_not_equal(value_->children.size(), size)) {
    fail_expecting(fmt::format("a list of {} {}", size, of));
  }
  return list();
}

std::vector<Setting> Setting::one_or_more() const { return is_list() ? list() : std::vector{*this}; }

std::vector<Setting> Setting::entries() const {
  if (!is_table()) fail_expecting("a table");
  std::vector<Setting> items;
  items.reserve(value_->children.size());
  for (const TomlValue& child : value_->children) items.emplace_back(child, path_of(child.key));
  return items;
}

SettingsTable Setting::table(const Names& keys, const Names& unsupported) const {
  for (const Setting& entry : entries()) {
    if (holds(keys, entry.key())) continue;
    const std::string& place = entry.value_->place;
    if (holds(unsupported, entry.key())) {
      throw InputError(fmt::format("{}: {} is not supported by this version", place, entry.path()));
    }
    const auto nearest = nearest_name(entry.key(), keys);
    const std::string advice = nearest ? "the nearest known key is " + path_of(*nearest)
                                       : fmt::format("the known keys here are {}", fmt::join(keys, ", "));
    throw InputError(fmt::format("{}: unknown key {}; {}", place, entry.path(), advice));
  }
  return SettingsTable(*this);
}

std::optional<Setting> SettingsTable::find(std::string_view key) const {
  const std::vector<TomlValue>& children = self_.value_->children;
  const auto found = std::ranges::find(children, key, &TomlValue::key);
  if (found == children.end()) return std::nullopt;
  return Setting(*found, self_.path_of(key));
}

void SettingsTable::refuse(const Names& keys, const std::string& reason) const {
  for (const std::string& key : keys) {
    if (const auto setting = find(key)) setting->fail(reason);
  }
}

Setting SettingsTable::at(std::string_view key, std::string_view advice) const {
  if (auto found = find(key)) return std::move(*found);
  throw InputError(fmt::format("{}: {} is missing{}{}", self_.value_->place, self_.path_of(key),
                               advice.empty() ? "" : "; ", advice));
}

}  // namespace infem
