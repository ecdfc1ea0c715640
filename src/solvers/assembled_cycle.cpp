#include "solvers/assembled_cycle.hpp"

#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "solvers/direct.hpp"
#include "solvers/gathering.hpp"
#include "solvers/upwinding.hpp"

namespace infem {
namespace {

/// The levels below some level, as the inverse at its bottom.
class InnerCycle final : public Operator {
 public:
  InnerCycle(std::vector<Multigrid::Level> levels, Multigrid::Bottom bottom)
      : precision_(levels.front().smoother.inverse_diagonal().precision()),
        cycle_(std::move(levels), std::move(bottom), 1) {}
  void apply(const Vector& x, Vector& y) const override {
    Vector b = Vector::uninitialized(x.layout(), precision_);
    b.assign(1, x);
    y.assign(1, cycle_.apply({&b, 1}).front());
  }

 private:
  Precision precision_;
  Multigrid cycle_;
};

class SparseTransfer final : public Transfer {
 public:
  SparseTransfer(const AlgebraicLevel& level, const std::shared_ptr<Device>& device)
      : interpolation_(level.interpolation, device), restriction_(level.restriction, device) {}
  void add_interpolation(std::span<const Vector> coarse, std::span<Vector> fine) const override {
    interpolation_.multiply(coarse, fine, 1, {});
  }
  void apply_transpose(std::span<const Vector> fine, std::span<Vector> coarse) const override {
    restriction_.apply_block(fine, coarse, {});
  }

 private:
  SparseMatrix interpolation_, restriction_;
};

bool is_spread(const HostMatrix& matrix) { return matrix.column_map->communicator().size() > 1; }

Multigrid::Bottom gathered_cycle(AssembledLevel top, std::span<AlgebraicLevel> below) {
  const std::shared_ptr<const Layout> spread = top.layout;
  top.matrix = gathered(top.matrix);
  top.layout = layout_of_rows(top.matrix, spread->device());
  top.fixed = spread->communicator().gather_all(top.fixed);
  for (AlgebraicLevel& level : below) {
    level = {gathered(level.interpolation), gathered(level.restriction), gathered(level.matrix)};
  }
  const std::shared_ptr<const Layout> whole = top.layout;
  std::vector<Multigrid::Level> levels;
  Multigrid::Bottom bottom = add_assembled_levels(std::move(top), below, levels);
  std::shared_ptr<const Operator> cycle = bottom.inverse;
  if (!levels.empty()) cycle = std::make_shared<InnerCycle>(std::move(levels), std::move(bottom));
  return {std::make_shared<GatheredOperator>(std::move(cycle), whole, spread->map()), spread};
}

}  // namespace

std::shared_ptr<const Layout> layout_of_rows(const HostMatrix& matrix, const std::shared_ptr<Device>& device) {
  const IndexMap& map = *matrix.column_map;
  return std::make_shared<Layout>(device, std::make_shared<IndexMap>(map.communicator(), map.owned()));
}

Chebyshev make_smoother(AssembledLevel level) {
  if (level.upwinds) {
    return upwind_smoother(upwinded(std::move(level.matrix)), level.layout, Precision::float64, level.fixed);
  }
  const IndexMap& map = *level.matrix.column_map;
  std::vector<double> diagonal = level.matrix.diagonal(), noise(map.owned());
  for (std::int32_t row = 0; row < map.owned(); ++row) {
    noise[row] = random_uniform(0, map.global_number(row)) - 0.5;
    if (!level.fixed.empty() && level.fixed[row] != 0) diagonal[row] = 0;
  }
  return {std::make_shared<SparseMatrix>(level.matrix, level.layout->device()),
          Vector::from_host(level.layout, diagonal), Vector::from_host(level.layout, noise), level.smoothing};
}

// Scaled by their sums, the rows of an upwinded matrix have all eigenvalues in the unit disc. These lie far from the
// real axis, where only a polynomial with its roots close together stays small.
Chebyshev upwind_smoother(const HostMatrix& matrix, const std::shared_ptr<const Layout>& layout, Precision precision,
                          const std::vector<std::uint8_t>& fixed) {
  std::vector<double> sums = matrix.diagonal();
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    double sum = 0;
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) sum += std::abs(matrix.values[k]);
    sums[row] = !fixed.empty() && fixed[row] != 0 ? 0 : std::copysign(sum, sums[row]);
  }
  Vector scales = Vector::uninitialized(layout, precision);
  scales.assign(1, Vector::from_host(layout, sums));
  return {std::make_shared<SparseMatrix>(matrix, layout->device()), std::move(scales), {}, {3, 4, 1}};
}

Multigrid::Bottom add_assembled_levels(AssembledLevel top, std::span<AlgebraicLevel> below,
                                       std::vector<Multigrid::Level>& levels) {
  const bool is_dense = top.layout->map().global_size() <= dense_size;
  const bool next_is_whole = !below.empty() && !is_spread(below.front().matrix);
  if (is_spread(top.matrix) && (is_dense || next_is_whole || is_worth_gathering(top.matrix))) {
    return gathered_cycle(std::move(top), below);
  }
  if (is_dense) {
    return {std::make_shared<SparseMatrix>(dense_inverse(top.matrix, top.fixed), top.layout->device()), top.layout};
  }
  const bool upwinds = top.upwinds;
  levels.push_back({make_smoother(std::move(top)), nullptr});
  return add_levels_below(below, upwinds, levels);
}

Multigrid::Bottom add_levels_below(std::span<AlgebraicLevel> below, bool upwinds,
                                   std::vector<Multigrid::Level>& levels) {
  if (below.empty()) return {};  // nothing was worth coarsening: the last level is diagonally dominant
  const std::shared_ptr<Device> device = levels.back().smoother.inverse_diagonal().layout()->device();
  levels.back().from_coarser = std::make_shared<SparseTransfer>(below.front(), device);
  HostMatrix matrix = std::exchange(below.front(), {}).matrix;
  std::shared_ptr<const Layout> layout = layout_of_rows(matrix, device);
  return add_assembled_levels({std::move(matrix), std::move(layout), upwinds}, below.subspan(1), levels);
}

}  // namespace infem
