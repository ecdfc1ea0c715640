#include "solvers/krylov.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "base/interruption.hpp"

namespace infem {
namespace {

using Stop = KrylovResult::Stop;

constexpr int iterations_between_checks = 4;  // for Ctrl-C, each of which is a reduction

/// The progress of one solve. Its residuals and directions belong to the load scaled to order 1.
class Iteration {
 public:
  Iteration(std::span<const Vector> loads, std::size_t column, const KrylovOptions& options)
      : options_(&options),
        load_(&loads[column]),
        guess_(options.guess != nullptr ? options.guess + column : nullptr),
        scale_(largest_magnitude(*load_)) {}

  [[nodiscard]] bool ends_at_once() const { return !std::isnormal(scale_); }
  KrylovResult trivial_result() { return finish(std::isfinite(scale_) ? Stop::converged : Stop::overflow); }

  [[nodiscard]] Vector scaled_load() const {
    Vector scaled = Vector::uninitialized(load_->layout());
    scaled.assign(1 / scale_, *load_);
    return scaled;
  }

  /// Starts from the best multiple of the guess, so that a poor guess does no harm. Returns x . A x.
  double start_from_guess(const Operator& matrix, bool symmetric, Vector& residual) {
    if (guess_ == nullptr) return 0;
    Vector product = Vector::uninitialized(load_->layout());
    matrix.apply(*guess_, product);
    const Vector& test = symmetric ? *guess_ : product;
    const double load = dot(test, residual);
    const double factor = load / dot(test, product);
    if (!std::isnormal(factor)) return 0;
    advance(factor, *guess_);
    residual.add(-factor, product);
    return factor * load;
  }

  void advance(double step, const Vector& direction) {
    if (x_.layout()) return x_.add(scale_ * step, direction);
    x_ = Vector::uninitialized(load_->layout());
    x_.assign(scale_ * step, direction);
  }

  /// `advance` along with the residual's update, for the device to run.
  CgStep cg_step(double step, const Vector& direction, Vector& residual, const Vector& image) {
    const bool x_is_zero = !x_.layout();
    if (x_is_zero) x_ = Vector::uninitialized(load_->layout());
    return {x_.owned(), direction.owned(), residual.owned(), image.owned(), scale_ * step, -step, x_is_zero};
  }

  /// Why to stop at this reduction, if at all.
  std::optional<Stop> check(double reduction) {
    reduction_ = reduction;
    if (!std::isfinite(reduction)) return Stop::overflow;
    if (reduction <= options_->tolerance) return Stop::converged;
    // Krylov methods speed up as they go, so only a third of the needed pace is asked for.
    const double used = static_cast<double>(count) / options_->max_iterations;
    const bool hopeless = used > 0.25 && std::log(reduction) > used / 3 * std::log(options_->tolerance);
    return used >= 1 || hopeless ? std::optional(Stop::stalled) : std::nullopt;
  }

  KrylovResult finish(Stop stop) {
    return {stop, count, reduction_, x_.layout() ? std::move(x_) : Vector(load_->layout())};
  }

  int count = 0;

 private:
  const KrylovOptions* options_;
  const Vector *load_, *guess_;
  double scale_;
  double reduction_ = 0;
  Vector x_;  // empty while it is zero
};

/// The residuals in the preconditioner's precision: themselves, or their copies in `storage`.
std::span<const Vector> rounded_for(const Preconditioner& preconditioner, std::span<const Vector> residuals,
                                    std::vector<Vector>& storage) {
  if (preconditioner.precision() == Precision::float64) return residuals;
  storage = uninitialized_block(residuals.size(), residuals.front().layout(), preconditioner.precision());
  for (std::size_t i = 0; i < residuals.size(); ++i) storage[i].assign(1, residuals[i]);
  return storage;
}

/// Tells when a step of CG has met the tolerance without the preconditioner's cycle that would measure it, which is a
/// large share of a short solve. The error must fall fast and steadily, and the residual's own norm must bear that out.
class Forecast {
 public:
  explicit Forecast(double tolerance) : tolerance_(tolerance) {}

  /// Before each step, with the measured error.
  void observe(double error) {
    const double rate = error / std::exchange(error_, error);
    rate_ = std::max(rate, std::exchange(last_rate_, rate));
  }

  /// Whether the step may be the last.
  [[nodiscard]] bool is_hopeful() const { return rate_ < 0.5 && margin * rate_ * error_ <= tolerance_; }

  /// A bound on the error after such a step, which has scaled the residual's norm by `fall`.
  [[nodiscard]] double error(double fall) const { return margin * error_ * std::max(rate_, fall); }

 private:
  static constexpr double margin = 1.5;

  double tolerance_;
  double error_ = std::numeric_limits<double>::min(), last_rate_ = 1, rate_ = 1;
};

/// CG on several columns, each with its own coefficients. A column leaves the block when it ends.
class LockStepCg {
 public:
  LockStepCg(const Operator& matrix, const Preconditioner& preconditioner, std::span<const Vector> loads,
             const KrylovOptions& options)
      : matrix_(matrix), preconditioner_(preconditioner), tolerance_(options.tolerance), results_(loads.size()) {
    for (std::size_t place = 0; place < loads.size(); ++place) {
      Iteration state(loads, place, options);
      if (state.ends_at_once()) {
        results_[place] = state.trivial_result();
        continue;
      }
      const double energy = state.start_from_guess(matrix, true, residuals_.emplace_back(state.scaled_load()));
      columns_.push_back({place, std::move(state), Forecast(options.tolerance), std::abs(energy)});
    }
    directions_.resize(columns_.size());
  }

  std::vector<KrylovResult> run() && {
    for (int pass = 1; !columns_.empty(); ++pass) {
      if (pass % iterations_between_checks == 0) stop_if_interrupted(residuals_.front().layout()->communicator());
      choose_directions();
      drop_stopped();
      if (columns_.empty()) break;
      take_steps();
      drop_stopped();
    }
    return std::move(results_);
  }

 private:
  struct Column {
    std::size_t place;
    Iteration state;
    Forecast forecast;
    double energy;                     // of x, which grows to the solution's
    double product = 0, previous = 0;  // of the residual and its preconditioned form, now and a step ago
    std::optional<Stop> stop{};
  };

  void choose_directions() {
    std::vector<Vector> storage = std::exchange(rounded_, {});
    const std::span<const Vector> rounded =
        storage.empty() ? rounded_for(preconditioner_, residuals_, storage) : std::span<const Vector>(storage);
    const std::vector<Vector> corrections = preconditioner_.apply(rounded);
    const std::vector<double> products = column_products(rounded, corrections);
    const double scale = preconditioner_.scale();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      Column& column = columns_[i];
      column.previous = std::exchange(column.product, scale * products[i]);
      const double error = std::sqrt(std::abs(column.product) / (column.energy + std::abs(column.product)));
      column.stop = column.state.check(error);
      if (column.stop) continue;
      column.forecast.observe(error);
      if (column.state.count == 0) {
        directions_[i] = Vector::uninitialized(residuals_[i].layout());
        directions_[i].assign(scale, corrections[i]);
      } else {
        directions_[i].combine(scale, corrections[i], column.product / column.previous);
      }
    }
  }

  void take_steps() {
    std::vector<Vector> images = uninitialized_block(columns_.size(), residuals_.front().layout());
    matrix_.apply_block(directions_, images, {});
    const std::vector<double> curvatures = column_products(directions_, images);
    std::vector<CgStep> steps;
    if (preconditioner_.precision() == Precision::float32) {
      rounded_ = uninitialized_block(columns_.size(), residuals_.front().layout(), Precision::float32);
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      Column& column = columns_[i];
      const double step = column.product / curvatures[i];
      if (!std::isfinite(step)) {
        column.stop = Stop::overflow;
      } else if (step <= 0 || column.product * column.previous < 0) {
        column.stop = Stop::breakdown;
      } else {
        steps.push_back(column.state.cg_step(step, directions_[i], residuals_[i], images[i]));
        if (!rounded_.empty()) steps.back().rounded = rounded_[i].owned();
        column.energy += step * std::abs(column.product);
        ++column.state.count;
      }
    }
    const bool has_hope = std::ranges::any_of(columns_, [](const Column& c) { return c.forecast.is_hopeful(); });
    std::vector<double> squares(has_hope ? 2 * steps.size() : 0);
    residuals_.front().device().take_steps(steps, squares);
    if (squares.empty()) return;
    residuals_.front().layout()->communicator().sum_in_place(squares);
    stop_on_forecasts(squares);
  }

  /// `squares` has the residual's before and after the step, for each column that took one.
  void stop_on_forecasts(const std::vector<double>& squares) {
    auto next = squares.begin();
    for (Column& column : columns_) {
      if (column.stop) continue;
      const double before = *next++;
      const double after = *next++;
      if (!column.forecast.is_hopeful() || !(before > 0)) continue;
      const double bound = column.forecast.error(std::sqrt(after / before));
      if (bound <= tolerance_) column.stop = column.state.check(bound);
    }
  }

  void drop_stopped() {
    for (std::ptrdiff_t i = std::ssize(columns_); i-- > 0;) {
      Column& column = columns_[i];
      if (!column.stop) continue;
      results_[column.place] = column.state.finish(*column.stop);
      columns_.erase(columns_.begin() + i);
      residuals_.erase(residuals_.begin() + i);
      directions_.erase(directions_.begin() + i);
      if (!rounded_.empty()) rounded_.erase(rounded_.begin() + i);
    }
  }

  const Operator& matrix_;
  const Preconditioner& preconditioner_;
  double tolerance_;
  std::vector<KrylovResult> results_;
  std::vector<Column> columns_;
  std::vector<Vector> residuals_, directions_;
  std::vector<Vector> rounded_;  // the residuals in single precision, from a step to the cycle after it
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

KrylovResult restarted_gmres(const Operator& matrix, const Preconditioner& preconditioner, Iteration state,
                             std::size_t restart) {
  if (state.ends_at_once()) return state.trivial_result();
  Vector residual = state.scaled_load();
  const double reference = norm(residual);
  state.start_from_guess(matrix, false, residual);
  while (true) {
    double length = norm(residual);
    std::optional<Stop> stop = state.check(length / reference);
    Hessenberg hessenberg(length);
    std::vector<Vector> basis;
    std::vector<Vector> directions;
    Vector next = residual;
    while (!stop && basis.size() < restart) {
      next.scale(1 / length);
      basis.push_back(std::exchange(next, Vector::uninitialized(residual.layout())));
      std::vector<Vector> storage;
      const auto corrections = preconditioner.apply(rounded_for(preconditioner, {&basis.back(), 1}, storage));
      directions.emplace_back(Vector::uninitialized(residual.layout())).assign(preconditioner.scale(), corrections[0]);
      matrix.apply(directions.back(), next);
      std::vector<double> column = orthogonalize(next, basis);
      length = column.back();
      if (++state.count % iterations_between_checks == 0) stop_if_interrupted(next.layout()->communicator());
      stop = state.check(hessenberg.add_column(std::move(column)) / reference);
    }
    Vector update(residual.layout());
    add_combinations({&update, 1}, directions, hessenberg.solve());
    state.advance(1, update);
    if (stop) return state.finish(*stop);
    matrix.apply(update, next);
    residual.add(-1, next);
  }
}

}  // namespace

std::string KrylovResult::failure() const {
  if (stop == Stop::overflow) return "the solve overflowed";
  if (stop == Stop::breakdown) return "CG found that the operator is not definite";
  return fmt::format("the solve stalled at a relative error of {:.1e} after {} iterations", reduction, iterations);
}

double KrylovResult::pace() const { return iterations / std::max(-std::log10(reduction), 0.01); }

std::vector<KrylovResult> conjugate_gradient(const Operator& matrix, const Preconditioner& preconditioner,
                                             std::span<const Vector> loads, const KrylovOptions& options) {
  return LockStepCg(matrix, preconditioner, loads, options).run();
}

std::vector<KrylovResult> gmres(const Operator& matrix, const Preconditioner& preconditioner,
                                std::span<const Vector> loads, const KrylovOptions& options) {
  std::vector<KrylovResult> results;
  results.reserve(loads.size());
  for (std::size_t column = 0; column < loads.size(); ++column) {
    results.push_back(restarted_gmres(matrix, preconditioner, {loads, column, options}, options.restart));
  }
  return results;
}

}  // namespace infem
