#include "solvers/systems/field_inverse.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "solvers/assembled_cycle.hpp"
#include "solvers/systems/cell_blocks.hpp"
#include "solvers/systems/interpolations.hpp"
#include "solvers/systems/matrix_algebra.hpp"
#include "solvers/upwinding.hpp"

namespace infem {
namespace {

class CycleOperator final : public Operator {
 public:
  /// `input` is the precision of the cycle's first level.
  CycleOperator(std::shared_ptr<const Multigrid> cycle, Precision input) : cycle_(std::move(cycle)), input_(input) {}

  void apply(const Vector& x, Vector& y) const override {
    const double size = largest_magnitude(x);
    if (!std::isnormal(size)) return y.fill(size > 1 ? size : 0);
    Vector load = Vector::uninitialized(x.layout(), input_);
    load.assign(1 / size, x);
    y.assign(size * cycle_->scale(), cycle_->apply({&load, 1}).front());
  }

 private:
  std::shared_ptr<const Multigrid> cycle_;
  Precision input_;
};

class ScaledOperator final : public Operator {
 public:
  ScaledOperator(std::shared_ptr<const Operator> inner, double factor) : inner_(std::move(inner)), factor_(factor) {}

  void apply(const Vector& x, Vector& y) const override {
    inner_->apply(x, y);
    y.scale(factor_);
  }

 private:
  std::shared_ptr<const Operator> inner_;
  double factor_;
};

class ChebyshevInverse final : public Operator {
 public:
  explicit ChebyshevInverse(Chebyshev polynomial) : polynomial_(std::move(polynomial)) {}

  void apply(const Vector& x, Vector& y) const override {
    std::vector<Vector> result = polynomial_.make_block(1);
    polynomial_.smooth({&x, 1}, result, true);
    y = std::move(result.front());
  }

 private:
  Chebyshev polynomial_;
};

/// Makes the diagonal positive and at most 1. Returns the factor.
double normalize(HostMatrix& matrix) {
  const Communicator& ranks = matrix.column_map->communicator();
  double trace = 0, largest = 0;
  for (const double entry : matrix.diagonal()) {
    trace += entry;
    largest = std::max(largest, std::abs(entry));
  }
  const double sign = ranks.sum(trace) < 0 ? -1 : 1;
  const double factor = sign / ranks.max(largest);
  for (double& value : matrix.values) value *= factor;
  return factor;
}

/// Down the `interpolations`, and on by AMG.
std::shared_ptr<const Operator> assembled_cycle(AssembledLevel top, std::span<const HostMatrix> interpolations,
                                                const Space& space) {
  if (top.upwinds) top.matrix = upwinded(std::move(top.matrix));
  std::vector<AlgebraicLevel> below;
  const auto last = [&]() -> HostMatrix& { return below.empty() ? top.matrix : below.back().matrix; };
  for (const HostMatrix& interpolation : interpolations) {
    below.push_back(galerkin_level(last(), interpolation));
    fill_diagonal(last());
  }
  if (last().column_map->global_size() > dense_size) {
    std::ranges::move(algebraic_levels(last(), std::nullopt, {space.mesh->dimension, space.components, dense_size}),
                      std::back_inserter(below));
  }
  std::vector<Multigrid::Level> levels;
  Multigrid::Bottom bottom = add_assembled_levels(std::move(top), below, levels);
  if (levels.empty()) return bottom.inverse;
  return std::make_shared<CycleOperator>(std::make_shared<Multigrid>(std::move(levels), std::move(bottom), 1),
                                         Precision::float64);
}

}  // namespace

std::shared_ptr<const Operator> as_operator(std::shared_ptr<const Multigrid> cycle) {
  return std::make_shared<CycleOperator>(std::move(cycle), Precision::float32);
}

std::shared_ptr<const Operator> FieldInverses::of_mass(const HostMatrix& matrix) const {
  const Space& space = field_.unknowns->carrier()->space();
  const Family family = field_.unknowns->family();
  if (family == Family::l2) return std::make_shared<SparseMatrix>(cell_inverses(matrix, space), layout_->device());
  // Beside its diagonal, the mass of order 1 has eigenvalues that spread by 3 for each axis of continuity.
  const int axes = family == Family::h1 ? space.mesh->dimension : (family == Family::hcurl ? 2 : 1);
  const double range = std::max(std::pow(3, axes), space.mesh->is_tensor_product() ? 4.0 : 4.0 * space.order);
  const Chebyshev::Options options{static_cast<int>(std::ceil(1.3 * std::sqrt(range))), range};
  return std::make_shared<ChebyshevInverse>(make_smoother({matrix, layout_, false, options}));
}

std::shared_ptr<const Operator> FieldInverses::of_stiffness(HostMatrix matrix, bool symmetric) {
  const double factor = normalize(matrix);
  const auto& vectors = field_.unknowns->vector_space();
  if (!vectors) return std::make_shared<ScaledOperator>(multigrid(std::move(matrix), symmetric), factor);
  if (!auxiliary_) auxiliary_.emplace(*vectors);
  return std::make_shared<ScaledOperator>(auxiliary_->make_cycle(std::move(matrix)), factor);
}

const std::vector<HostMatrix>& FieldInverses::interpolations(bool symmetric) {
  auto& known = interpolations_[symmetric ? 1 : 0];
  if (known) return *known;
  known.emplace();
  std::shared_ptr<const Space> fine = field_.unknowns->carrier()->shared_space();
  std::vector<std::uint8_t> fixed = field_.is_fixed;
  while (!is_amg_alone_ && fine->order > (fine->is_broken ? 0 : 1)) {
    // A large penalty on jumps hides every continuous function from the smoother, so the next level has them all.
    // Advection, though, is stable among continuous functions only at order 1, where it can be upwinded.
    const int order = !fine->is_broken ? (fine->order + 1) / 2 : (symmetric ? fine->order : 1);
    auto coarse = make_space(fine->mesh, order, fine->components);
    known->push_back(order_interpolation(*coarse, *fine, fixed));
    fine = std::move(coarse);
  }
  return *known;
}

std::shared_ptr<const Operator> FieldInverses::multigrid(HostMatrix matrix, bool symmetric) {
  const Space& space = field_.unknowns->carrier()->space();
  const std::span<const HostMatrix> steps = interpolations(symmetric);
  const bool advects = !symmetric && space.components == 1;
  if (!space.is_broken || steps.empty()) {
    std::vector<std::uint8_t> fixed(field_.is_fixed.begin(), field_.is_fixed.begin() + matrix.row_count());
    return assembled_cycle({std::move(matrix), layout_, advects && space.order <= 1, {3, 10}, std::move(fixed)}, steps,
                           space);
  }
  AlgebraicLevel continuous = galerkin_level(matrix, steps.front());
  fill_diagonal(continuous.matrix);
  const auto layout = layout_of_rows(continuous.matrix, layout_->device());
  auto below = assembled_cycle({std::move(continuous.matrix), layout, advects, {3, 10}}, steps.subspan(1), space);
  return std::make_shared<CellBlockCycle>(matrix, space, layout_, symmetric, continuous, layout, std::move(below));
}

}  // namespace infem
