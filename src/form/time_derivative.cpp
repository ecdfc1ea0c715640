#include "form/time_derivative.hpp"

#include <algorithm>
#include <string_view>

#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "infem/errors.hpp"

namespace infem::form {
namespace {

constexpr std::string_view level_prefix = "(level ";

bool may_change_in_time(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::field && !symbol.name.starts_with("test(") && symbol.name != "face_size" &&
         symbol.name != rate_weights && !split_level(symbol.name);
}

Expr at_level(const Expr& expression, int level) {
  return substitute(expression, [&](const Symbol& symbol) -> std::optional<Expr> {
    if (!may_change_in_time(symbol)) return std::nullopt;
    return Expr(symbol.of_field(level_name(symbol.name, level)));
  });
}

Expr second_difference(const Expr& first) {
  if (depends_on_field(first, acceleration_weights)) throw InputError("a third derivative in time is not supported");
  if (!is_linear_in(first, rate_weights) || std::ranges::any_of(symbols({&first, 1}), may_change_in_time)) {
    throw InputError("write a second derivative in time as dt(dt(...)), with any other factor or term outside it");
  }
  return rename_field(first, rate_weights, acceleration_weights);
}

Expr difference_in_time(const Expr& expression) {
  if (depends_on_field(expression, rate_weights) || depends_on_field(expression, acceleration_weights)) {
    return second_difference(expression);
  }
  Expr sum;
  if (std::ranges::none_of(symbols({&expression, 1}), may_change_in_time)) return sum;
  for (int level = 0; level < time_levels; ++level)
    sum = sum + field(rate_weights, level) * at_level(expression, level);
  return sum;
}

}  // namespace

std::string level_name(const std::string& field, int level) {
  return std::string(level_prefix) + static_cast<char>('0' + level) + ')' + field;
}

std::optional<FieldAtLevel> split_level(const std::string& name) {
  if (!name.starts_with(level_prefix)) return std::nullopt;
  return FieldAtLevel{name.substr(level_prefix.size() + 2), name[level_prefix.size()] - '0'};
}

Tensor dt(const Tensor& a) {
  std::vector<Expr> entries = a.entries();
  std::ranges::transform(entries, entries.begin(), difference_in_time);
  return {a.shape(), std::move(entries)};
}

}  // namespace infem::form
