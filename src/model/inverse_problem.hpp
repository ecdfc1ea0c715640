#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "device/vector.hpp"

// All that inference knows of a model. Parameters and directions are primal vectors; gradients and Hessian actions are
// dual, so a plain `dot` of one with the other is the pairing. Every method that computes is collective.
namespace infem {

/// The relative tolerance of a solve that is as exact as it gets.
constexpr double full_accuracy = 1e-12;

/// `compute` of each item.
template <class Items, class Compute>
auto one_by_one(const Items& items, const Compute& compute) {
  std::vector<decltype(compute(items.front()))> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(compute(item));
  return results;
}

enum class HessianKind : std::uint8_t { full, gauss_newton };

/// On this rank's owned unknowns; infinite where there is none.
struct Bounds {
  std::vector<double> lower, upper;
};

/// The prior's term of the cost at one parameter.
struct PriorTerm {
  double value = 0;
  Vector gradient;
};

/// The curvature of that term, which is never negative. It borrows its prior.
struct PriorHessian {
  using Product = std::function<Vector(const Vector&)>;
  static constexpr double inverse_tolerance = 1e-7;

  Product multiply;
  /// Makes a definite preconditioner for the rows and columns where `free` is 1 and not 0, or all for null. What it is
  /// given must be zero in the other rows, and what it gives there means nothing.
  std::function<Product(const Vector* free)> inverse;
  /// The one for an optimiser's next iterate. Empty if it is the same everywhere.
  std::function<PriorHessian(const Vector& parameter)> moved_to{};
};

/// The Gaussian N(mean, R⁻¹), perhaps cut off at bounds. Unless it `is_quadratic`, only `term_at` and `hessian_at`
/// describe it, and the Gaussian is a stand-in that gives norms and scales.
class Prior {
 public:
  virtual ~Prior() = default;
  [[nodiscard]] virtual bool is_quadratic() const { return true; }
  /// Null if there are none.
  [[nodiscard]] virtual const Bounds* bounds() const { return nullptr; }
  [[nodiscard]] bool is_gaussian() const { return is_quadratic() && bounds() == nullptr; }
  /// These two ignore the bounds. The Gauss-Newton Hessian is that of a parabola that lies above the term.
  [[nodiscard]] virtual PriorTerm term_at(const Vector& parameter) const {
    Vector deviation = parameter;
    deviation.add(-1, mean());
    Vector gradient = apply_precision(deviation);
    return {dot(deviation, gradient) / 2, std::move(gradient)};
  }
  [[nodiscard]] virtual PriorHessian hessian_at(const Vector& /*parameter*/, HessianKind /*kind*/) const {
    const auto inverse = [this](const Vector& g) { return apply_covariance(g, PriorHessian::inverse_tolerance); };
    return {[this](const Vector& v) { return apply_precision(v); }, [inverse](const Vector*) { return inverse; }};
  }

  [[nodiscard]] virtual const Vector& mean() const = 0;
  /// R v. May cost a solve with the mass matrix, so iterations carry it along instead.
  [[nodiscard]] virtual Vector apply_precision(const Vector& v) const = 0;
  /// R⁻¹ g, with solves to the relative `tolerance`.
  [[nodiscard]] virtual Vector apply_covariance(const Vector& g, double tolerance) const = 0;
  /// bᵀ R⁻¹ b, for at most the cost of `apply_covariance`.
  [[nodiscard]] virtual double variance(const Vector& b) const = 0;
  /// A draw from N(0, R⁻¹) that depends on `key` alone, not on ranks, threads or the device.
  [[nodiscard]] virtual Vector sample(std::uint64_t key) const = 0;

  /// The same for several at once. That is cheapest in multiples of `block_width`.
  [[nodiscard]] virtual int block_width() const { return 1; }
  [[nodiscard]] virtual std::vector<Vector> apply_covariance_each(std::span<const Vector> gs, double tolerance) const {
    return one_by_one(gs, [&](const Vector& g) { return apply_covariance(g, tolerance); });
  }
  [[nodiscard]] virtual std::vector<double> variance_each(std::span<const Vector> bs) const {
    return one_by_one(bs, [&](const Vector& b) { return variance(b); });
  }
  [[nodiscard]] virtual std::vector<Vector> sample_each(std::span<const std::uint64_t> keys) const {
    return one_by_one(keys, [&](std::uint64_t key) { return sample(key); });
  }
};

/// The misfit and its derivatives at one parameter. It holds the state and the solver there, so it is large.
class Linearization {
 public:
  virtual ~Linearization() = default;
  [[nodiscard]] virtual const Vector& parameter() const = 0;
  [[nodiscard]] virtual double misfit() const = 0;
  /// The first call costs the adjoint solve. Throws SolveError.
  [[nodiscard]] virtual const Vector& misfit_gradient() const = 0;
  /// Costs two incremental solves, each to the relative `tolerance`. Throws SolveError.
  [[nodiscard]] virtual Vector apply_misfit_hessian(const Vector& direction, HessianKind kind,
                                                    double tolerance) const = 0;
  /// The same for several at once. That is cheapest in multiples of `block_width`.
  [[nodiscard]] virtual int block_width() const { return 1; }
  [[nodiscard]] virtual std::vector<Vector> apply_misfit_hessian_each(std::span<const Vector> directions,
                                                                      HessianKind kind, double tolerance) const {
    return one_by_one(directions, [&](const Vector& v) { return apply_misfit_hessian(v, kind, tolerance); });
  }
  /// Likewise, and sets `increments` to how each direction moves each predicted reading, which an action finds on its
  /// way. A problem that cannot tell leaves them empty.
  [[nodiscard]] virtual std::vector<Vector> apply_misfit_hessian_reading(
      std::span<const Vector> directions, HessianKind kind, double tolerance,
      std::vector<std::vector<double>>& /*increments*/) const {
    return apply_misfit_hessian_each(directions, kind, tolerance);
  }
  /// The gradients of `count` predicted readings over their noise, from number `first` of the problem's `data_count`
  /// on. The Gauss-Newton Hessian is the sum of the outer products of all. Each costs one adjoint solve. Throws
  /// SolveError.
  [[nodiscard]] virtual std::vector<Vector> sensitivities(std::int64_t first, std::int64_t count,
                                                          double tolerance) const = 0;
};

/// How to solve for the state, and later the adjoint, at a parameter.
struct PointOptions {
  const Linearization* nearby = nullptr;  ///< of the same problem; its solutions serve as first guesses
  bool trial = false;                     ///< A trial gives up early; otherwise a safer solver is tried first.
  double tolerance = full_accuracy;       ///< relative
};

class InverseProblem {
 public:
  virtual ~InverseProblem() = default;
  [[nodiscard]] virtual const Prior& prior() const = 0;
  /// How many numbers were observed: a bound on the rank of the Gauss-Newton Hessian.
  [[nodiscard]] virtual std::int64_t data_count() const = 0;
  /// Whether the misfit is a sum of squares, without which there are no `sensitivities`. It is never negative.
  [[nodiscard]] virtual bool is_least_squares() const { return true; }
  /// The length of the data, in units of their noise.
  [[nodiscard]] virtual double data_norm() const = 0;

  /// Solves the forward problem. Throws SolveError if the solve overflows or stalls.
  [[nodiscard]] virtual std::shared_ptr<const Linearization> linearize(Vector parameter,
                                                                       const PointOptions& options) const = 0;

  /// M v and M⁻¹ g, where M is the parameters' mass matrix.
  [[nodiscard]] virtual Vector apply_mass(const Vector& v) const = 0;
  [[nodiscard]] virtual Vector solve_mass(const Vector& g) const = 0;
  [[nodiscard]] virtual double gradient_norm(const Vector& g) const { return std::sqrt(dot(g, solve_mass(g))); }
  /// What an optimiser reduces.
  [[nodiscard]] virtual double stopping_norm(const Vector& g) const { return gradient_norm(g); }
};

/// A cheaper approximation of a problem, in a list that runs from the finest of them to the coarsest.
struct CoarseLevel {
  std::shared_ptr<const InverseProblem> problem;
  /// Interpolation of parameters to the next finer level, and its transpose. Empty if the two share them and their
  /// prior.
  std::function<Vector(const Vector&)> prolong, prolong_transpose;
  std::int64_t state_dofs = 0;
  double relative_cost = 0;  ///< of a Hessian action, roughly, where that of the problem itself is 1

  [[nodiscard]] bool has_same_parameters() const { return !prolong; }
};

}  // namespace infem
