#include "study/input/expression_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "form/calculus.hpp"
#include "infem/errors.hpp"
#include "study/input/selections.hpp"

namespace infem {
namespace {

using Definition = form::Scope::Definition;

std::string expression_text(const Setting& setting) {
  if (setting.is_text()) return setting.text();
  if (setting.is_number()) return fmt::to_string(setting.real());
  if (!setting.is_list()) setting.fail_expecting("an expression in quotes or a number");
  std::vector<std::string> parts;
  for (const Setting& item : setting.list()) parts.push_back(expression_text(item));
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

bool holds_function(const Setting& setting) {
  return setting.is_function() || (setting.is_list() && std::ranges::any_of(setting.list(), holds_function));
}

Definition read_by_region(const Setting& table, ProblemFile& problem) {
  std::vector<Setting> entries = table.entries();
  std::ranges::stable_partition(entries, [](const Setting& entry) { return entry.key() != rest_of_cells; });
  std::vector<GivenName> names;
  for (const Setting& entry : entries) names.push_back({entry.key(), entry.origin()});
  KnownField::ByRegion source{make_partition(names, table, problem), {}};

  Definition definition{{}, table.origin(), fmt::format("(by region {})", problem.model.known.size())};
  const bool are_numbers = std::ranges::all_of(entries, &Setting::is_number);
  for (const Setting& entry : entries) {
    source.values.push_back(are_numbers ? entry.real() : static_cast<double>(definition.cases.size()));
    if (!are_numbers) definition.cases.push_back(read_plain_source(entry));
  }
  problem.model.known.push_back({definition.field, table.origin(), std::move(source)});
  return definition;
}

/// The fields stay in scope while it is parsed, so that using one is reported as that, and not as an unknown name.
void refuse_unknowns(const form::Tensor& value, const form::Scope& scope, const std::string* only,
                     const std::string& origin) {
  for (const form::Symbol& symbol : form::symbols(value.entries())) {
    if (!scope.fields.contains(symbol.name) || (only != nullptr && symbol.name != *only)) continue;
    throw InputError(fmt::format("{}: this holds the field {}, but it may depend on the coordinates{} only", origin,
                                 symbol.name, only != nullptr ? ", known fields and parameters" : " and known fields"));
  }
}

FieldValue with_components(const form::Tensor& value, int components, const std::string& origin) {
  if (value.rank() == 0 && value.scalar().is_zero()) return {std::vector<form::Expr>(components), origin};
  if (value.rank() > 1 || std::ssize(value.entries()) != components) {
    throw InputError(fmt::format("{}: expected {}, but found {}", origin,
                                 components == 1 ? "a scalar" : fmt::format("a vector of {}", components),
                                 form::describe_shape(value)));
  }
  return {value.entries(), origin};
}

}  // namespace

Definition read_plain_source(const Setting& setting) {
  if (!holds_function(setting)) return {expression_text(setting), setting.origin()};
  if (setting.is_function()) return {.text = {}, .origin = setting.origin(), .function = setting.function()};
  Definition vector{{}, setting.origin()};
  std::ranges::transform(setting.list(), std::back_inserter(vector.entries), read_plain_source);
  return vector;
}

Definition read_source(const Setting& setting, ProblemFile& problem) {
  return setting.is_table() ? read_by_region(setting, problem) : read_plain_source(setting);
}

FieldValue read_field_value(const Setting& setting, int components, ProblemFile& problem, Unknowns allowed) {
  const form::Tensor value = form::parse(read_source(setting, problem), problem.scope);
  refuse_unknowns(value, problem.scope, allowed == Unknowns::none ? nullptr : &problem.model.pde.state.name,
                  setting.origin());
  return with_components(value, components, setting.origin());
}

FieldValue parameter_field_value(const Definition& source, int components, const form::Scope& scope) {
  const form::Tensor value = form::parse(source, scope);
  refuse_unknowns(value, scope, nullptr, source.origin);
  if (value.rank() == 0) return {std::vector(components, value.scalar()), source.origin};
  return with_components(value, components, source.origin);
}

FieldValue read_quantity(const Setting& setting, ProblemFile& problem, bool on_faces) {
  form::Scope scope = problem.scope;
  scope.has_normal = on_faces;
  return {form::parse(read_source(setting, problem), scope).entries(), setting.origin()};
}

}  // namespace infem
