#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <functional>
#include <numbers>
#include "base/random.hpp"
#include "infem/errors.hpp"
#include "model/priors/priors.hpp"
#include "solvers/dense.hpp"

namespace infem {
namespace {

/// For each unknown of a field, the value of an expression for its component.
Vector of_unknowns(const ParameterBlock& block, const std::function<form::Expr(int)>& value_of) {
  FieldValue value{{}, block.description().origin};
  for (int i = 0; i < block.description().components; ++i) value.components.push_back(value_of(i));
  return block.interpolate(value);
}

Vector components_of(const ParameterBlock& block) {
  return of_unknowns(block, [](int component) { return form::Expr(component); });
}

Vector coordinates_of(const ParameterBlock& block, int axis) {
  return of_unknowns(block, [&](int) { return form::coordinate(axis); });
}

/// The unknowns of all ranks in the order of the matrix: by component, then by region or by z, y and x.
class MatrixOrder {
 public:
  explicit MatrixOrder(const ParameterBlock& block) : layout_(block.layout()), order_(layout_->map().global_size()) {
    std::iota(order_.begin(), order_.end(), 0);
    if (block.description().regions) return;
    const Mesh& mesh = block.mesh().mesh();
    const auto sort_by = [&](const Vector& own, double start, double step) {
      const std::vector<double> all = layout_->communicator().gather_all(own.to_host());
      std::ranges::stable_sort(order_, {}, [&](std::size_t i) { return std::round((all[i] - start) / step); });
    };
    // Coordinates that differ by rounding count as one. The odd offset keeps nodes away from halfway.
    constexpr double steps = 1e7;
    for (int axis = 0; axis < mesh.dimension; ++axis) {
      const double step = (mesh.upper[axis] - mesh.lower[axis]) / steps;
      sort_by(coordinates_of(block, axis), mesh.lower[axis] - step / std::numbers::pi, step);
    }
    sort_by(components_of(block), 0, 1);
  }

  [[nodiscard]] std::size_t size() const { return order_.size(); }

  [[nodiscard]] std::vector<double> collect(const Vector& v) const {
    const std::vector<double> all = layout_->communicator().gather_all(v.to_host());
    std::vector<double> sorted(size());
    for (std::size_t i = 0; i < size(); ++i) sorted[i] = all[order_[i]];
    return sorted;
  }

  [[nodiscard]] Vector distribute(const std::vector<double>& sorted) const {
    std::vector<double> all(size());
    for (std::size_t i = 0; i < size(); ++i) all[order_[i]] = sorted[i];
    return Vector::from_host(layout_, std::span(all).subspan(layout_->map().first(), layout_->map().owned()));
  }

 private:
  std::shared_ptr<const Layout> layout_;
  std::vector<std::size_t> order_;
};

std::vector<double> covariance_by_distance(const ParameterBlock& block, const MatrixOrder& order) {
  const ParameterDescription& parameter = block.description();
  const std::vector<double> components = order.collect(components_of(block));
  std::vector<std::vector<double>> coordinates;
  for (int axis = 0; axis < block.mesh().mesh().dimension; ++axis) {
    coordinates.push_back(order.collect(coordinates_of(block, axis)));
  }
  const form::Tape tape = form::compile({&parameter.prior.covariance_function, 1});
  std::vector<double> slots(tape.slot_count());
  std::vector<double> matrix(order.size() * order.size(), 0.0);
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      if (components[i] != components[j]) continue;
      double squared = 0;
      for (const std::vector<double>& along : coordinates) squared += std::pow(along[i] - along[j], 2);
      slots.front() = std::sqrt(squared);
      form::evaluate(tape, slots);
      matrix[i * order.size() + j] = matrix[j * order.size() + i] = slots[tape.first_output()];
    }
  }
  return matrix;
}

DenseCholesky factorise_covariance(const ParameterBlock& block, const MatrixOrder& order) {
  const PriorDescription& prior = block.description().prior;
  const bool is_given = !prior.covariance.empty();
  if (is_given && prior.covariance.size() != order.size() * order.size()) {
    throw InputError(fmt::format("{}: the covariance matrix has {:.0f} rows, and {} has {} unknowns", prior.origin,
                                 std::sqrt(prior.covariance.size()), block.description().name, order.size()));
  }
  std::optional<DenseCholesky> factors =
      DenseCholesky::of(is_given ? prior.covariance : covariance_by_distance(block, order), order.size());
  if (factors) return std::move(*factors);
  throw InputError(fmt::format("{}: the covariance matrix is not positive definite, or too nearly singular to invert{}",
                               prior.origin,
                               is_given ? "" : "; a smooth function needs a nugget, such as + 1e-6*(r <= 0)"));
}

class DensePrior final : public Prior {
 public:
  explicit DensePrior(const ParameterBlock& block)
      : order_(block),
        mean_(block.interpolate(block.description().prior.mean)),
        factors_(factorise_covariance(block, order_)) {}

  [[nodiscard]] const Vector& mean() const override { return mean_; }
  [[nodiscard]] Vector apply_precision(const Vector& v) const override {
    return order_.distribute(factors_.solve(order_.collect(v)));
  }
  [[nodiscard]] Vector apply_covariance(const Vector& g, double /*tolerance*/) const override {
    return order_.distribute(factors_.times_factor(factors_.times_transpose(order_.collect(g))));
  }
  [[nodiscard]] double variance(const Vector& b) const override {
    const std::vector<double> half = factors_.times_transpose(order_.collect(b));
    return std::inner_product(half.begin(), half.end(), half.begin(), 0.0);
  }
  [[nodiscard]] Vector sample(std::uint64_t key) const override {
    std::vector<double> noise(order_.size());
    for (std::size_t i = 0; i < noise.size(); ++i) noise[i] = random_normal(key, i);
    return order_.distribute(factors_.times_factor(noise));
  }

 private:
  MatrixOrder order_;
  Vector mean_;
  DenseCholesky factors_;
};

}  // namespace

std::unique_ptr<Prior> make_dense_prior(const ParameterBlock& block, Reporter& reporter) {
  const ParameterDescription& parameter = block.description();
  if (const std::int64_t size = block.layout()->map().global_size(); size > PriorDescription::max_dense_size) {
    throw InputError(
        fmt::format("{}: a dense prior takes at most {} unknowns, and {} has {}; coarsen it, or use the "
                    "bilaplacian",
                    parameter.prior.origin, PriorDescription::max_dense_size, parameter.name, size));
  }
  if (block.layout()->device() != cpu_device()) {
    reporter.note(fmt::format("the dense prior of {} is applied on the host", parameter.name));
  }
  return std::make_unique<DensePrior>(block);
}

}  // namespace infem
