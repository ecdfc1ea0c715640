#include "solvers/krylov.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

namespace infem {
namespace {

using Stop = KrylovResult::Stop;

/// The system with b scaled to order 1, and the state of its solution.
class Iteration {
 public:
  Iteration(const Vector& b, const KrylovOptions& options)
      : options_(options), scale_(largest_magnitude(b)), x(b.layout()), residual(Vector::uninitialized(b.layout())) {
    if (!ends_at_once()) residual.assign(1 / scale_, b);
  }

  [[nodiscard]] bool ends_at_once() const { return !std::isnormal(scale_); }
  KrylovResult trivial_result() {
    return {std::isfinite(scale_) ? Stop::converged : Stop::overflow, 0, 0, std::move(x)};
  }

  /// Starts from the best multiple of the guess, so that a poor guess does no harm. Returns x . A x.
  double start_from_guess(const Operator& matrix, bool symmetric) {
    if (options_.guess == nullptr) return 0;
    Vector product = Vector::uninitialized(x.layout());
    matrix.apply(*options_.guess, product);
    const Vector& test = symmetric ? *options_.guess : product;
    const double load = dot(test, residual);
    const double factor = load / dot(test, product);
    if (!std::isnormal(factor)) return 0;
    x.assign(factor, *options_.guess);
    residual.add(-factor, product);
    return factor * load;
  }

  /// Why to stop at this reduction, if at all.
  std::optional<Stop> check(double reduction) {
    reduction_ = reduction;
    if (!std::isfinite(reduction)) return Stop::overflow;
    if (reduction <= options_.tolerance) return Stop::converged;
    // Krylov methods speed up as they go, so only a third of the needed pace is asked for.
    const double used = static_cast<double>(count) / options_.max_iterations;
    const bool hopeless = used > 0.25 && std::log(reduction) > used / 3 * std::log(options_.tolerance);
    return used >= 1 || hopeless ? std::optional(Stop::stalled) : std::nullopt;
  }

  KrylovResult finish(Stop stop) {
    x.scale(scale_);
    return {stop, count, reduction_, std::move(x)};
  }

 private:
  const KrylovOptions& options_;
  double scale_;
  double reduction_ = 1;

 public:
  Vector x, residual;
  int count = 0;
};

/// Tells when a step of CG has met the tolerance without the preconditioner's cycle that would measure it, which is a
/// large share of a short solve. The error must fall fast and steadily, and the residual's own norm must bear that out.
class Forecast {
 public:
  explicit Forecast(double tolerance) : tolerance_(tolerance) {}

  /// Before each step, with the measured error.
  void observe(double error, const Vector& residual) {
    const double rate = error / std::exchange(error_, error);
    rate_ = std::max(rate, std::exchange(last_rate_, rate));
    residual_norm_ = rate_ < 0.5 && margin * rate_ * error_ <= tolerance_ ? norm(residual) : 0;
  }

  /// After the step: a bound on the error, which is 1 if there is none.
  [[nodiscard]] double error(const Vector& residual) const {
    return residual_norm_ > 0 ? margin * error_ * std::max(rate_, norm(residual) / residual_norm_) : 1;
  }

 private:
  static constexpr double margin = 1.5;

  double tolerance_;
  double error_ = std::numeric_limits<double>::min(), last_rate_ = 1, rate_ = 1, residual_norm_ = 0;
};

/// The least-squares problem of GMRES, kept triangular by Givens rotations.
class Hessenberg {
 public:
  explicit Hessenberg(double residual_norm) : load_{residual_norm} {}

  /// Returns the norm of the new residual.
  double add_column(std::vector<double> column) {
    for (std::size_t i = 0; i < rotations_.size(); ++i) rotate(rotations_[i], column[i], column[i + 1]);
    const std::size_t last = rotations_.size();
    const double length = std::hypot(column[last], column[last + 1]);
    rotations_.emplace_back(column[last] / length, column[last + 1] / length);
    column[last] = length;
    load_.push_back(0);
    rotate(rotations_.back(), load_[last], load_[last + 1]);
    columns_.push_back(std::move(column));
    return std::abs(load_.back());
  }

  [[nodiscard]] std::vector<double> solve() const {
    std::vector<double> y(load_.begin(), load_.end() - 1);
    for (std::size_t j = y.size(); j-- > 0;) {
      y[j] /= columns_[j][j];
      for (std::size_t i = 0; i < j; ++i) y[i] -= columns_[j][i] * y[j];
    }
    return y;
  }

 private:
  static void rotate(std::pair<double, double> rotation, double& a, double& b) {
    const auto [cosine, sine] = rotation;
    b = cosine * b - sine * std::exchange(a, cosine * a + sine * b);
  }

  std::vector<std::vector<double>> columns_;
  std::vector<std::pair<double, double>> rotations_;
  std::vector<double> load_;
};

/// Classical Gram-Schmidt, twice. Returns the coefficients and then the length of what is left.
std::vector<double> orthogonalize(Vector& w, const std::vector<Vector>& basis) {
  std::vector<double> column(basis.size(), 0.0);
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<double> weights = inner_products(basis, {&w, 1});
    for (std::size_t i = 0; i < weights.size(); ++i) column[i] += std::exchange(weights[i], -weights[i]);
    add_combinations({&w, 1}, basis, weights);
  }
  column.push_back(norm(w));
  return column;
}

}  // namespace

KrylovResult conjugate_gradient(const Operator& matrix, const Operator& preconditioner, const Vector& b,
                                const KrylovOptions& options) {
  Iteration state(b, options);
  if (state.ends_at_once()) return state.trivial_result();
  double energy = std::abs(state.start_from_guess(matrix, true));  // of x, which grows to the solution's
  Vector direction = Vector::uninitialized(b.layout());
  Vector work = Vector::uninitialized(b.layout());
  Forecast forecast(options.tolerance);
  for (double previous = 0;;) {
    preconditioner.apply(state.residual, work);
    const double product = dot(state.residual, work);
    const double error = std::sqrt(std::abs(product) / (energy + std::abs(product)));
    if (const auto stop = state.check(error)) return state.finish(*stop);
    forecast.observe(error, state.residual);
    if (state.count == 0) {
      std::swap(direction, work);
    } else {
      direction.combine(1, work, product / previous);
    }
    matrix.apply(direction, work);
    const double step = product / dot(direction, work);
    if (!std::isfinite(step)) return state.finish(Stop::overflow);
    if (step <= 0 || product * previous < 0) return state.finish(Stop::breakdown);
    state.x.add(step, direction);
    state.residual.add(-step, work);
    energy += step * std::abs(product);
    previous = product;
    ++state.count;
    if (const double bound = forecast.error(state.residual); bound <= options.tolerance) {
      return state.finish(*state.check(bound));
    }
  }
}

KrylovResult gmres(const Operator& matrix, const Operator& preconditioner, const Vector& b,
                   const KrylovOptions& options) {
  constexpr std::size_t restart = 30;
  Iteration state(b, options);
  if (state.ends_at_once()) return state.trivial_result();
  const double reference = norm(state.residual);
  state.start_from_guess(matrix, false);
  while (true) {
    double length = norm(state.residual);
    std::optional<Stop> stop = state.check(length / reference);
    Hessenberg hessenberg(length);
    std::vector<Vector> basis;
    std::vector<Vector> directions;
    Vector next = state.residual;
    while (!stop && basis.size() < restart) {
      next.scale(1 / length);
      basis.push_back(std::exchange(next, Vector::uninitialized(b.layout())));
      preconditioner.apply(basis.back(), directions.emplace_back(Vector::uninitialized(b.layout())));
      matrix.apply(directions.back(), next);
      std::vector<double> column = orthogonalize(next, basis);
      length = column.back();
      ++state.count;
      stop = state.check(hessenberg.add_column(std::move(column)) / reference);
    }
    Vector update(b.layout());
    add_combinations({&update, 1}, directions, hessenberg.solve());
    state.x.add(1, update);
    if (stop) return state.finish(*stop);
    matrix.apply(update, next);
    state.residual.add(-1, next);
  }
}

}  // namespace infem
