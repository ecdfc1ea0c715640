#include "infem/programs.hpp"

#include <fmt/format.h>

#include "api/tracing.hpp"
#include "form/curve.hpp"
#include "form/equation.hpp"
#include "form/lexer.hpp"
#include "infem/errors.hpp"

namespace infem::api {
namespace {

/// Whether `word` is the `other` of a key's two words.
bool is_other_word(const char* key, std::string_view word, std::string_view usual, std::string_view other) {
  if (word == usual || word == other) return word == other;
  throw InputError(fmt::format(R"({} is "{}" or "{}", but found {})", key, usual, other, form::in_quotes(word)));
}

Traced root_of(const Equation& equation, const Traced& guess, const std::optional<form::Bounds>& bounds) {
  const auto on_tensors = [&](const form::Tensor& unknown) -> form::Tensor {
    return tensor_of(equation(traced(unknown)));
  };
  return traced(form::solve(on_tensors, tensor_of(guess), bounds));
}

}  // namespace

Traced tan(const Traced& a) { return each_entry(a, form::tan); }
Traced asin(const Traced& a) { return each_entry(a, form::asin); }
Traced acos(const Traced& a) { return each_entry(a, form::acos); }
Traced atan(const Traced& a) { return each_entry(a, form::atan); }
Traced sinh(const Traced& a) { return each_entry(a, form::sinh); }
Traced cosh(const Traced& a) { return each_entry(a, form::cosh); }
Traced asinh(const Traced& a) { return each_entry(a, form::asinh); }
Traced acosh(const Traced& a) { return each_entry(a, form::acosh); }
Traced atanh(const Traced& a) { return each_entry(a, form::atanh); }
Traced erf(const Traced& a) { return each_entry(a, form::erf); }
Traced log1p(const Traced& a) { return each_entry(a, form::log1p); }
Traced expm1(const Traced& a) { return each_entry(a, form::expm1); }
Traced floor(const Traced& a) { return each_entry(a, form::floor); }
Traced sign(const Traced& a) { return each_entry(a, form::sign); }
Traced atan2(const Traced& y, const Traced& x) { return each_pair(y, x, form::atan2); }

Traced det(const Traced& a) { return traced(form::det(tensor_of(a))); }
Traced inv(const Traced& a) { return traced(form::inv(tensor_of(a))); }

struct Table::Curve {
  form::Expr leaf;
  Value keys;
};

Table::Table(std::span<const double> x, std::span<const double> y, std::string_view interpolation,
             std::string_view outside) {
  using Interpolation = form::Curve::Interpolation;
  using Outside = form::Curve::Outside;
  const bool is_monotone = is_other_word("interpolation", interpolation, "spline", "monotone");
  const bool fails = is_other_word("outside", outside, "linear", "error");
  form::Curve curve(x, y, is_monotone ? Interpolation::monotone : Interpolation::spline,
                    fails ? Outside::error : Outside::linear);
  const auto placed = [](Value::Content content) { return Value(std::move(content), {}, {}); };
  const auto column = [&](std::span<const double> numbers) {
    return placed(std::make_shared<const Array>(Array{{numbers.size()}, {numbers.begin(), numbers.end()}}));
  };
  Named keys{{"x", column(x)},
             {"y", column(y)},
             {"interpolation", placed(std::string(interpolation))},
             {"outside", placed(std::string(outside))}};
  curve_ = std::make_shared<const Curve>(form::curve_leaf(std::move(curve)), Value(std::move(keys), "Table", {}));
}

Traced Table::operator()(const Traced& x) const {
  std::vector<form::Expr> entries = tensor_of(x).entries();
  for (form::Expr& entry : entries) entry = form::look_up(curve_->leaf, entry);
  return traced({x.shape(), std::move(entries)});
}

Table::operator Value() const { return curve_->keys; }

Traced solve(const Equation& equation, const Traced& guess) { return root_of(equation, guess, std::nullopt); }

Traced solve(const Equation& equation, const Traced& guess, const Traced& lower, const Traced& upper) {
  return root_of(equation, guess, form::Bounds{tensor_of(lower), tensor_of(upper)});
}

}  // namespace infem::api
