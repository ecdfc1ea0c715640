#include "api/document.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "api/tracing.hpp"
#include "infem/errors.hpp"
#include "study/input/problem_file.hpp"
#include "study/input/text_file.hpp"

namespace infem::api {
namespace {

using Type = TomlValue::Type;

/// A larger array is read only by the keys that expect one.
constexpr std::size_t most_listed_numbers = 4096;

constexpr auto definition_tables = std::to_array<std::pair<const char*, Value Definition::*>>({
    {"mesh", &Definition::mesh},
    {"known", &Definition::known},
    {"table", &Definition::table},
    {"state", &Definition::state},
    {"parameter", &Definition::parameter},
    {"pde", &Definition::pde},
    {"time", &Definition::time},
    {"experiments", &Definition::experiments},
    {"prior", &Definition::prior},
    {"data", &Definition::data},
    {"misfit", &Definition::misfit},
    {"map", &Definition::map},
    {"laplace", &Definition::laplace},
    {"predict", &Definition::predict},
    {"mcmc", &Definition::mcmc},
    {"solver", &Definition::solver},
    {"output", &Definition::output},
});

void list_numbers(TomlValue& list, std::span<const std::size_t> shape, std::span<const double> numbers) {
  list.type = shape.empty() ? Type::real : Type::list;
  if (shape.empty()) list.real = numbers.front();
  for (std::size_t i = 0; !shape.empty() && i < shape.front(); ++i) {
    TomlValue& child = list.children.emplace_back();
    child.place = list.place;
    const std::size_t size = numbers.size() / shape.front();
    list_numbers(child, shape.subspan(1), numbers.subspan(i * size, size));
  }
}

TomlValue convert(const Value& value, const std::string& outer_place, int depth);

/// Fills `result` from each kind of content.
struct Converter {
  TomlValue& result;
  int depth;

  [[noreturn]] void fail(const std::string& message) const { throw InputError(result.place + ": " + message); }
  void set(Type type, TomlValue::Program program) const {
    result.type = type;
    result.program = std::make_shared<TomlValue::Program>(std::move(program));
  }

  void operator()(std::monostate /*nothing*/) const { fail("a list has an entry without a value"); }
  void operator()(bool flag) const {
    result.type = Type::boolean;
    result.boolean = flag;
  }
  void operator()(std::int64_t number) const {
    result.type = Type::integer;
    result.integer = number;
  }
  void operator()(double number) const { list_numbers(result, {}, {&number, 1}); }
  void operator()(const std::string& text) const {
    result.type = Type::text;
    result.text = text;
  }
  void operator()(const Value::List& list) const {
    result.type = Type::list;
    for (const Value& entry : list) result.children.push_back(convert(entry, result.place, depth + 1));
  }
  void operator()(const Named& table) const {
    for (const auto& [key, entry] : table) {
      if (!entry.is_given()) continue;
      if (std::ranges::count(result.children, key, &TomlValue::key) > 0) fail(excerpt(key) + " is given twice");
      result.children.emplace_back(convert(entry, result.place, depth + 1)).key = key;
    }
  }
  void operator()(const std::shared_ptr<const Array>& array) const {
    const auto& [shape, numbers] = *array;
    if (std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies()) != numbers.size()) {
      fail(fmt::format("an array of {} holds {} numbers", fmt::join(shape, " by "), numbers.size()));
    }
    if (!shape.empty()) set(Type::list, {.array = array});
    const auto is_short = [](std::size_t size) { return size <= most_listed_numbers; };
    if (is_short(numbers.size()) && std::ranges::all_of(shape, is_short)) list_numbers(result, shape, numbers);
  }
  void operator()(const Function& function) const { set(Type::function, {.function = traced_once(function)}); }
  void operator()(const NodeFunction& function) const { set(Type::node_function, {.node_function = function}); }
};

TomlValue convert(const Value& value, const std::string& outer_place, int depth) {
  TomlValue result;
  result.place = value.place().empty() ? outer_place : value.place();
  result.folder = value.folder();
  const Converter converter{result, depth};
  if (depth > TomlValue::max_nesting) {
    converter.fail(fmt::format("nested deeper than the limit of {} levels", TomlValue::max_nesting));
  }
  std::visit(converter, value.content());
  return result;
}

Value value_of(const TomlValue& node, const std::string& path) {
  const auto holding = [&](Value::Content content) { return Value(std::move(content), node.place, node.folder); };
  Value::List list;
  Named table;
  switch (node.type) {
    case Type::table:
      for (const TomlValue& child : node.children)
        table.emplace_back(child.key, value_of(child, path + "." + child.key));
      return holding(std::move(table));
    case Type::list:
      for (const TomlValue& child : node.children) list.push_back(value_of(child, path));
      return holding(std::move(list));
    case Type::text:
      return holding(node.text);
    case Type::integer:
      return holding(node.integer);
    case Type::real:
      return holding(node.real);
    case Type::boolean:
      return holding(node.boolean);
    default:
      throw InputError(
          fmt::format("{}: {}: found a date or a time, which no key takes; put text in quotes", node.place, path));
  }
}

}  // namespace

TomlValue to_document(const Value& value) { return convert(value, "infem::Value", 0); }

TomlValue to_document(const Definition& definition) {
  Named tables;
  for (const auto& [key, member] : definition_tables) tables.emplace_back(key, definition.*member);
  return to_document(Value(std::move(tables), definition.place.empty() ? "infem::Definition" : definition.place, {}));
}

Definition load(const std::filesystem::path& file, const std::vector<std::string>& overrides) {
  const TomlValue document = read_document(file, overrides);
  Definition definition{.place = document.place};
  for (const auto& [key, member] : definition_tables) {
    const auto table = std::ranges::find(document.children, key, &TomlValue::key);
    if (table != document.children.end()) definition.*member = value_of(*table, key);
  }
  return definition;
}

}  // namespace infem::api
