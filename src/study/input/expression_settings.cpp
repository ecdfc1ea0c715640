#include "study/input/expression_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/errors.hpp"
#include "form/calculus.hpp"

namespace infem {

std::string expression_text(const Setting& setting) {
  if (setting.is_text()) return setting.text();
  if (setting.is_number()) return fmt::to_string(setting.real());
  if (!setting.is_list()) setting.fail_expecting("an expression in quotes or a number");
  std::vector<std::string> parts;
  for (const Setting& item : setting.list()) parts.push_back(expression_text(item));
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

FieldValue parse_field_value(std::string_view text, int components, const form::Scope& scope,
                             const std::string& origin) {
  // The fields stay in scope so that using one is reported as that, and not as an unknown name.
  const form::Tensor value = form::parse(text, scope, origin);
  for (const form::Symbol& symbol : form::symbols(value.entries())) {
    if (symbol.kind != form::Symbol::Kind::field) continue;
    throw InputError(
        fmt::format("{}: this holds the field {}, but it may depend on the coordinates only", origin, symbol.name));
  }
  if (value.rank() == 0 && value.scalar().is_zero()) return {std::vector<form::Expr>(components), origin};
  if (value.rank() > 1 || std::ssize(value.entries()) != components) {
    throw InputError(fmt::format("{}: expected {}, but found {}", origin,
                                 components == 1 ? "a scalar" : fmt::format("a vector of {}", components),
                                 form::describe_shape(value)));
  }
  return {value.entries(), origin};
}

FieldValue read_field_value(const Setting& setting, int components, const form::Scope& scope) {
  return parse_field_value(expression_text(setting), components, scope, setting.origin());
}

}  // namespace infem
