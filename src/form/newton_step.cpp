// Newton's method for an equation at a point, written as expressions, so that every device runs the same one. Each turn
// of the loop evaluates the equation once.
#include <cmath>
#include <limits>

#include "form/equation.hpp"
#include "form/small_matrix.hpp"

namespace infem::form {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr int max_damped_turns = 200;
/// Steps halve at least every second turn, and 2100 halvings span all doubles.
constexpr int max_bracketed_turns = 4500;

Expr both(const Expr& a, const Expr& b) { return logical_and(a, b); }
Expr either(const Expr& a, const Expr& b) { return logical_or(a, b); }
Expr is_false(const Expr& condition) { return where(condition, 0, 1); }
Expr is_a_number(const Expr& a) { return less_equal(abs(a), std::numeric_limits<double>::max()); }

/// The states of the loop, with the equation at the point that they propose.
class Turn {
 public:
  explicit Turn(const Equation& equation) : next_(1) {
    std::unordered_map<Expr, Expr> states;
    for (int i = 0; i < equation.size(); ++i) {
      x.push_back(new_state());
      states.emplace(Equation::variable(i), x.back());
    }
    residuals = replace(equation.residuals, states);
    jacobian = replace(equation.linearization().jacobian, states);
    noise = replace(equation.linearization().noise, states);
    count = new_state();
    set(count, count + 1);
  }

  Expr new_state() {
    next_.emplace_back();
    return Equation::Iteration::state(static_cast<int>(next_.size()) - 1);
  }
  void set(const Expr& state, const Expr& value) { next_[state.node().symbol.component] = value; }

  /// Each residual is no larger than the rounding error in computing it, which no choice of units changes.
  [[nodiscard]] Expr is_at_root() const {
    Expr all = 1;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Expr tolerance = where(is_a_number(noise[i]), 4 * epsilon * noise[i], 0);
      all = both(all, less_equal(abs(residuals[i]), max(tolerance, std::numeric_limits<double>::min())));
    }
    return all;
  }

  /// The last step is worth taking unless the slope is lost in the noise too.
  [[nodiscard]] Expr polished(std::size_t i, const Expr& step) const {
    return where(less_equal(abs(step), 1e-8 * abs(x[i])), x[i] - step, x[i]);
  }

  std::vector<Expr> finish(const Expr& has_converged, std::span<const Expr> root, const Expr& has_failed,
                           std::span<const Expr> proposal) {
    next_[0] = is_false(either(has_converged, has_failed));
    for (std::size_t i = 0; i < x.size(); ++i) {
      set(x[i], where(has_converged, root[i], where(has_failed, NAN, proposal[i])));
    }
    return std::move(next_);
  }

  std::vector<Expr> x, residuals, jacobian, noise;
  Expr count;

 private:
  std::vector<Expr> next_;
};

/// Backtracks until the residuals fall, each measured against the size of its terms where the step started.
std::vector<Expr> damped_step(const Equation& equation) {
  Turn turn(equation);
  const std::size_t size = turn.x.size();
  std::vector<Expr> row_sizes;
  for (const Expr& noise : turn.noise) row_sizes.push_back(max(noise, 1e-150));
  const std::vector<Expr> step = eliminate(turn.jacobian, turn.residuals, row_sizes);

  const Expr merit = turn.new_state(), length = turn.new_state();
  std::vector<Expr> weights, new_weights;
  Expr trial_merit = 0, new_merit = 0, has_step = 1;
  for (std::size_t i = 0; i < size; ++i) {
    Expr terms = turn.noise[i];
    for (std::size_t j = 0; j < size; ++j) terms = terms + abs(turn.jacobian[i * size + j] * step[j]);
    weights.push_back(turn.new_state());
    new_weights.push_back(where(less(std::numeric_limits<double>::min(), terms), 1 / terms, 0));
    trial_merit = trial_merit + weights[i] * abs(turn.residuals[i]);
    new_merit = new_merit + new_weights[i] * abs(turn.residuals[i]);
    has_step = both(has_step, is_a_number(step[i]));
  }
  // On the first turn the weights are zero, so the guess passes if it has a step. If it has none, nothing moves.
  const Expr accepts = both(has_step, less_equal(trial_merit, (1 - 1e-4 * length) * merit));
  const Expr new_length = where(accepts, 1, length * where(less_equal(trial_merit, 4 * merit), 0.5, 0.1));
  turn.set(merit, where(accepts, new_merit, merit));
  turn.set(length, new_length);

  std::vector<Expr> root, proposal;
  Expr moves = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const Expr old_start = turn.new_state(), old_direction = turn.new_state();
    const Expr start = where(accepts, turn.x[i], old_start), direction = where(accepts, step[i], old_direction);
    turn.set(old_start, start);
    turn.set(old_direction, direction);
    turn.set(weights[i], where(accepts, new_weights[i], weights[i]));
    root.push_back(turn.polished(i, step[i]));
    proposal.push_back(start - new_length * direction);
    moves = either(moves, less(epsilon / 4 * abs(start), new_length * abs(direction)));
  }
  return turn.finish(turn.is_at_root(), root, either(is_false(moves), less(max_damped_turns, turn.count)), proposal);
}

/// Visits the two bounds and the guess. Then it bisects whenever Newton's step leaves the bracket or shrinks slowly.
std::vector<Expr> bracketed_step(const Equation& equation) {
  Turn turn(equation);
  const auto given = [&](int i) { return Equation::variable(1 + equation.parameter_count + i); };
  const Expr guess = given(0), lower = given(1), upper = given(2);
  const Expr x = turn.x[0], residual = turn.residuals[0], step = residual / turn.jacobian[0];
  const Expr is_first = less(turn.count, 0.5), is_at_bound = less(turn.count, 1.5);

  const Expr at_lower = turn.new_state(), at_upper = turn.new_state();
  turn.set(at_lower, where(is_first, residual, at_lower));
  turn.set(at_upper, where(is_at_bound, residual, at_upper));
  const Expr old_negative = turn.new_state(), old_positive = turn.new_state();
  const Expr negative = where(either(is_first, less(residual, 0)), x, old_negative);
  const Expr positive = where(either(is_first, less(0, residual)), x, old_positive);
  turn.set(old_negative, negative);
  turn.set(old_positive, positive);
  const auto is_inside = [&](const Expr& a) {
    return both(less(min(negative, positive), a), less(a, max(negative, positive)));
  };

  const Expr last_move = turn.new_state(), earlier_move = turn.new_state();
  const Expr middle = 0.5 * negative + 0.5 * positive;
  const Expr takes_step = both(is_inside(x - step), less_equal(2 * abs(step), earlier_move));
  const Expr inner = where(is_at_bound, where(is_inside(guess), guess, middle), where(takes_step, x - step, middle));
  const Expr proposal = where(is_first, upper, inner);
  turn.set(last_move, where(is_at_bound, abs(upper - lower), abs(inner - x)));
  turn.set(earlier_move, where(is_at_bound, abs(upper - lower), last_move));

  // A bracket closes on a pole or a jump too. There the residual stays large.
  const Expr is_closed = both(is_false(is_first), is_false(is_inside(middle)));
  const Expr is_no_pole = either(is_at_bound, less_equal(abs(residual), max(abs(at_lower), abs(at_upper))));
  const Expr is_no_jump = less(abs(residual), 1e-8 * min(abs(at_lower), abs(at_upper)));
  const Expr has_converged =
      either(both(turn.is_at_root(), is_no_pole), both(both(is_closed, is_false(is_at_bound)), is_no_jump));
  const Expr is_nan = is_false(less_equal(0, abs(residual)));
  const Expr keeps_sign = both(is_at_bound, less(0, sign(at_lower) * sign(residual)));
  const Expr has_failed = either(either(is_closed, either(is_nan, keeps_sign)), less(max_bracketed_turns, turn.count));
  const Expr root = min(max(turn.polished(0, step), min(lower, upper)), max(lower, upper));
  return turn.finish(has_converged, {&root, 1}, has_failed, {&proposal, 1});
}

}  // namespace

std::vector<Expr> newton_step(const Equation& equation) {
  return equation.has_bounds ? bracketed_step(equation) : damped_step(equation);
}

}  // namespace infem::form
