#include "form/equation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/random.hpp"
#include "form/curve.hpp"
#include "infem/errors.hpp"

namespace infem::form {
namespace {

/// The unknowns of an equation that is being traced. They are told from those around them by their level, and not by
/// a serial number, so that the graph does not depend on what was traced before.
class OpenUnknowns {
 public:
  explicit OpenUnknowns(std::size_t count) {
    const std::string level = std::to_string(open_count()++);
    for (std::size_t i = 0; i < count; ++i) {
      entries.emplace_back(Symbol{Symbol::Kind::unknown, level, static_cast<int>(i)});
    }
  }
  OpenUnknowns(const OpenUnknowns&) = delete;
  OpenUnknowns& operator=(const OpenUnknowns&) = delete;
  ~OpenUnknowns() { --open_count(); }

  std::vector<Expr> entries;

  static int& open_count() {
    thread_local int count = 0;
    return count;
  }
};

/// The largest parts of the residuals that do not hold the unknowns, which are computed once before the iteration.
std::vector<Expr> invariant_parts(std::span<const Expr> residuals, std::span<const Expr> unknowns) {
  std::unordered_set<Expr> varying(unknowns.begin(), unknowns.end());
  const auto varies = [&](const Expr& a) { return varying.contains(a); };
  std::vector<Operand> parts;
  for (const Expr& part : subexpressions(residuals)) {
    if (std::ranges::none_of(part.node().operands, varies, &Operand::value)) continue;
    varying.insert(part);
    for (const Expr& operand : operands_of(part)) {
      if (!varies(operand) && !operand.number() && !operand.node().attachment) parts.push_back({operand});
    }
  }
  if (!std::ranges::all_of(residuals, varies)) {
    throw InputError(unknowns.size() == 1 ? "the equation of solve does not hold its unknown"
                                          : "one of the equations of solve holds none of its unknowns");
  }
  collect(parts);
  std::vector<Expr> distinct;
  for (const Operand& part : parts) distinct.push_back(part.value);
  return distinct;
}

int deepest_solve(std::span<const Expr> expressions) {
  int depth = 0;
  for (const Expr& part : subexpressions(expressions)) {
    if (part.node().operation == Operation::root) depth = std::max(depth, Equation::of(part.node()).depth);
  }
  return depth;
}

void require_solvable(const Equation& equation) {
  if (equation.depth > max_solve_depth) throw InputError(fmt::format("solves nest more than {} deep", max_solve_depth));
  if (!std::ranges::all_of(equation.residuals, [](const Expr& residual) { return residual.node().is_finite; })) {
    throw InputError("the equation of solve holds a number that is not finite");
  }
  const int size = equation.size();
  for (int column = 0; column < size; ++column) {
    bool is_held = false;
    for (int row = 0; row < size; ++row) is_held |= !equation.linearization().jacobian[row * size + column].is_zero();
    if (is_held) continue;
    throw InputError(size == 1 ? "the equation of solve has no slope in its unknown"
                               : fmt::format("no equation of solve has a slope in entry {} of its unknown", column));
  }
}

}  // namespace

Tensor solve(const std::function<Tensor(const Tensor&)>& equation, const Tensor& guess,
             const std::optional<Bounds>& bounds) {
  if (std::ssize(guess.entries()) > max_unknowns) {
    throw InputError(
        fmt::format("solve takes at most {} unknowns, but its guess is {}", max_unknowns, describe_shape(guess)));
  }
  if (bounds && guess.rank() + bounds->lower.rank() + bounds->upper.rank() > 0) {
    throw InputError("with bounds, the guess and the bounds of solve must be scalars");
  }
  const OpenUnknowns unknowns(guess.entries().size());
  const Tensor residuals = equation({guess.shape(), unknowns.entries});
  if (residuals.shape() != guess.shape()) {
    throw InputError(fmt::format("the equation of solve needs the shape of its guess, which is {}, but it is {}",
                                 describe_shape(guess), describe_shape(residuals)));
  }
  const std::vector<Expr> parameters = invariant_parts(residuals.entries(), unknowns.entries);
  std::unordered_map<Expr, Expr> variables;
  for (const auto* list : {&unknowns.entries, &parameters}) {
    for (const Expr& part : *list) variables.emplace(part, Equation::variable(static_cast<int>(variables.size())));
  }
  const Expr leaf =
      intern({.operation = Operation::equation,
              .attachment = std::make_shared<const Equation>(replace(residuals.entries(), std::move(variables)),
                                                             parameters.size(), bounds.has_value())});
  require_solvable(dynamic_cast<const Equation&>(*leaf.node().attachment));

  std::vector<Operand> operands;
  for (const auto* list : {&guess.entries(), &parameters}) {
    for (const Expr& part : *list) operands.push_back({part});
  }
  if (bounds) operands.insert(operands.end(), {{guess.scalar()}, {bounds->lower.scalar()}, {bounds->upper.scalar()}});
  operands.push_back({leaf});
  std::vector<Expr> roots;
  while (roots.size() < guess.entries().size()) roots.push_back(make_root(static_cast<int>(roots.size()), operands));
  return {guess.shape(), std::move(roots)};
}

bool is_open_unknown(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::unknown && std::stoi(symbol.name) < OpenUnknowns::open_count();
}

Expr make_root(int component, std::vector<Operand> operands) {
  const bool is_constant = std::all_of(operands.begin(), operands.end() - 1,
                                       [](const Operand& operand) { return operand.value.number().has_value(); });
  const Expr root =
      intern({.operation = Operation::root, .number = static_cast<double>(component), .operands = std::move(operands)});
  return is_constant ? constant_value(root) : root;
}

std::string deliberate_nans(std::span<const Expr> expressions) {
  bool has_solve = false, has_table = false;
  std::vector<Expr> pending(expressions.begin(), expressions.end());
  while (!pending.empty()) {
    for (const Expr& part : subexpressions(std::exchange(pending, {}))) {
      if (part.node().operation == Operation::curve) has_table |= curve_of(part)->fails_outside();
      if (part.node().operation != Operation::root) continue;
      has_solve = true;
      std::ranges::copy(Equation::of(part.node()).residuals, std::back_inserter(pending));
    }
  }
  return fmt::format("{}{}{}",
                     has_solve ? "The inner solve(...) may have found no root, or one without a slope, at some point: "
                                 "give it a better guess, or bounds between which its equation changes sign"
                               : "",
                     has_solve && has_table ? ". " : "",
                     has_table ? "A table with outside = \"error\" may have been read beyond its ends" : "");
}

Equation::Equation(std::vector<Expr> residuals, int parameter_count, bool has_bounds)
    : residuals(std::move(residuals)),
      parameter_count(parameter_count),
      has_bounds(has_bounds),
      depth(1 + deepest_solve(this->residuals)) {}

Expr Equation::variable(int index) { return Expr(Symbol{Symbol::Kind::unknown, "variable", index}); }
Expr Equation::Iteration::state(int index) { return Expr(Symbol{Symbol::Kind::unknown, "state", index, 0}); }

const Equation& Equation::of(const Node& root) {
  return dynamic_cast<const Equation&>(*root.operands.back().value.node().attachment);
}

const Equation::Linearization& Equation::linearization() const {
  std::call_once(linearized_, [this] {
    std::vector<Symbol> by;
    for (int i = 0; i < size() + parameter_count; ++i) by.push_back(variable(i).node().symbol);
    Linearization result{
        .jacobian = {}, .sensitivities = {}, .noise = rounding_scales(residuals, std::span(by).first(size()))};
    for (int row = 0; row < size(); ++row) {
      for (int i = 0; const Guarded& slope : guarded_derivatives(residuals[row], by)) {
        if (i < size()) result.jacobian.push_back(slope.selected());
        if (i >= size() && !slope.value.is_zero()) result.sensitivities.push_back({row, i, slope});
        ++i;
      }
    }
    linearization_ = std::move(result);
  });
  return linearization_;
}

const Equation::Iteration& Equation::iteration() const {
  std::call_once(compiled_, [this] { iteration_.body = compile(newton_step(*this)); });
  return iteration_;
}

std::vector<Expr> Equation::at(const Node& root, std::span<const Expr> expressions) const {
  std::unordered_map<Expr, Expr> values;
  for (int i = 0; i < size() + parameter_count; ++i) {
    values.emplace(variable(i), i < size() ? make_root(i, root.operands) : root.operand(i));
  }
  return replace(expressions, std::move(values));
}

std::uint64_t Equation::hash() const {
  std::uint64_t key = random_key(parameter_count, has_bounds ? 1 : 0);
  for (const Expr& residual : residuals) key = random_key(key, residual.node().hash);
  return key;
}

bool Equation::equals(const Attachment& other) const {
  const auto& that = dynamic_cast<const Equation&>(other);
  return residuals == that.residuals && parameter_count == that.parameter_count && has_bounds == that.has_bounds;
}

}  // namespace infem::form
