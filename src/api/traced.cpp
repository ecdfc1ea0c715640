#include "infem/traced.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/tracing.hpp"
#include "form/node.hpp"
#include "form/time_derivative.hpp"
#include "infem/errors.hpp"

namespace infem::api {
namespace {

using form::Expr;
using form::Tensor;

Tensor tensor_of_numbers(std::span<const double> numbers, std::optional<int> rows) {
  const auto count = static_cast<int>(numbers.size());
  if (count == 0 || rows.value_or(1) < 1 || count % rows.value_or(1) != 0) {
    throw InputError(fmt::format("{} numbers do not fill {} rows", count, rows.value_or(1)));
  }
  return {rows ? std::vector{*rows, count / *rows} : std::vector{count}, {numbers.begin(), numbers.end()}};
}

}  // namespace

Traced each_entry(const Traced& a, Expr (*function)(const Expr&)) {
  std::vector<Expr> entries = tensor_of(a).entries();
  for (Expr& entry : entries) entry = function(entry);
  return traced({a.shape(), std::move(entries)});
}

Traced each_pair(const Traced& a, const Traced& b, Expr (*function)(const Expr&, const Expr&)) {
  const Tensor &left = tensor_of(a), &right = tensor_of(b);
  if (left.rank() > 0 && right.rank() > 0 && left.shape() != right.shape()) {
    throw InputError(fmt::format("the two sides must have one shape, or be scalars, but they are {} and {}",
                                 describe_shape(left), describe_shape(right)));
  }
  const Tensor& larger = left.rank() > 0 ? left : right;
  std::vector<Expr> entries;
  for (std::size_t i = 0; i < larger.entries().size(); ++i) {
    entries.push_back(function(left.entries()[left.rank() > 0 ? i : 0], right.entries()[right.rank() > 0 ? i : 0]));
  }
  return traced({larger.shape(), std::move(entries)});
}

Traced::Traced(double number) : Traced(traced(number)) {}
Traced::Traced(std::initializer_list<Traced> parts) : Traced(stack(parts)) {}
Traced::Traced(std::span<const double> numbers, std::optional<int> rows)
    : Traced(traced(tensor_of_numbers(numbers, rows))) {}

const std::vector<int>& Traced::shape() const { return graph_->tensor.shape(); }
Traced Traced::operator[](int index) const { return traced(graph_->tensor[index]); }
std::optional<double> Traced::number() const {
  return shape().empty() ? graph_->tensor.scalar().number() : std::nullopt;
}

Traced& Traced::operator+=(const Traced& other) { return *this = *this + other; }
Traced& Traced::operator-=(const Traced& other) { return *this = *this - other; }
Traced& Traced::operator*=(const Traced& other) { return *this = *this * other; }
Traced& Traced::operator/=(const Traced& other) { return *this = *this / other; }

Traced operator+(const Traced& a, const Traced& b) { return traced(tensor_of(a) + tensor_of(b)); }
Traced operator-(const Traced& a, const Traced& b) { return traced(tensor_of(a) - tensor_of(b)); }
Traced operator-(const Traced& a) { return traced(-tensor_of(a)); }
Traced operator*(const Traced& a, const Traced& b) { return traced(tensor_of(a) * tensor_of(b)); }
Traced operator/(const Traced& a, const Traced& b) { return traced(tensor_of(a) / tensor_of(b)); }

Traced operator<(const Traced& a, const Traced& b) { return each_pair(a, b, form::less); }
Traced operator<=(const Traced& a, const Traced& b) { return each_pair(a, b, form::less_equal); }
Traced operator>(const Traced& a, const Traced& b) { return b < a; }
Traced operator>=(const Traced& a, const Traced& b) { return b <= a; }
Traced operator&&(const Traced& a, const Traced& b) { return each_pair(a, b, form::logical_and); }
Traced operator||(const Traced& a, const Traced& b) { return each_pair(a, b, form::logical_or); }
Traced operator!(const Traced& a) {
  return each_entry(a, [](const Expr& condition) { return form::where(condition, Expr(0), Expr(1)); });
}

Traced where(const Traced& condition, const Traced& if_true, const Traced& if_false) {
  return traced(form::where(tensor_of(condition), tensor_of(if_true), tensor_of(if_false)));
}

Traced test(const Traced& state) {
  traced_dimension("test");
  return each_entry(state, [](const Expr& entry) {
    const form::Symbol& symbol = entry.node().symbol;
    if (entry.node().operation != form::Operation::symbol || symbol.kind != form::Symbol::Kind::field ||
        symbol.derivative != form::Symbol::value || symbol.side != form::Symbol::Side::none ||
        symbol.name.find('(') != std::string::npos) {
      throw InputError("test takes a state and nothing else, as in test(u), test(u)[0] or grad(test(u))");
    }
    return form::field(form::test_name(symbol.name), symbol.component);
  });
}

Traced grad(const Traced& a) { return traced(form::grad(tensor_of(a), traced_dimension("grad"))); }
Traced div(const Traced& a) { return traced(form::div(tensor_of(a), traced_dimension("div"))); }
Traced curl(const Traced& a) { return traced(form::curl(tensor_of(a), traced_dimension("curl"))); }
Traced identity() { return traced(form::identity(traced_dimension("identity"))); }

Traced jump(const Traced& a) { return traced(form::jump(tensor_of(a))); }
Traced dt(const Traced& a) { return traced(form::dt(tensor_of(a))); }
Traced avg(const Traced& a) { return traced(form::avg(tensor_of(a))); }

Traced stack(std::span<const Traced> parts) {
  std::vector<Tensor> tensors;
  std::ranges::transform(parts, std::back_inserter(tensors), tensor_of);
  return traced(form::stack(tensors));
}

Traced sum(const Traced& a) {
  std::vector<form::Operand> terms;
  for (const Expr& entry : tensor_of(a).entries()) terms.push_back({entry});
  return traced(form::make_sum(0, std::move(terms)));
}

Traced inner(const Traced& a, const Traced& b) { return traced(form::inner(tensor_of(a), tensor_of(b))); }
Traced dot(const Traced& a, const Traced& b) { return traced(form::dot(tensor_of(a), tensor_of(b))); }
Traced transpose(const Traced& a) { return traced(form::transpose(tensor_of(a))); }
Traced sym(const Traced& a) { return traced(form::sym(tensor_of(a))); }
Traced tr(const Traced& a) { return traced(form::tr(tensor_of(a))); }

Traced pow(const Traced& base, const Traced& exponent) { return each_pair(base, exponent, form::pow); }
Traced min(const Traced& a, const Traced& b) { return each_pair(a, b, form::min); }
Traced max(const Traced& a, const Traced& b) { return each_pair(a, b, form::max); }
Traced exp(const Traced& a) { return each_entry(a, form::exp); }
Traced log(const Traced& a) { return each_entry(a, form::log); }
Traced sqrt(const Traced& a) { return each_entry(a, form::sqrt); }
Traced sin(const Traced& a) { return each_entry(a, form::sin); }
Traced cos(const Traced& a) { return each_entry(a, form::cos); }
Traced tanh(const Traced& a) { return each_entry(a, form::tanh); }
Traced abs(const Traced& a) { return each_entry(a, form::abs); }

}  // namespace infem::api
