#include "solvers/systems/cell_blocks.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace infem {
namespace {

/// Gauss-Jordan elimination with pivoting on [A I], by rows, which leaves [I A⁻¹].
void invert_beside_identity(std::vector<double>& rows, std::size_t size) {
  const std::size_t width = 2 * size;
  const auto row = [&](std::size_t i) { return rows.data() + i * width; };
  for (std::size_t k = 0; k < size; ++k) {
    std::size_t pivot = k;
    for (std::size_t i = k + 1; i < size; ++i) pivot = std::abs(row(i)[k]) > std::abs(row(pivot)[k]) ? i : pivot;
    if (pivot != k) std::swap_ranges(row(k), row(k + 1), row(pivot));
    const double inverse = 1 / row(k)[k];
    for (std::size_t j = k; j < width; ++j) row(k)[j] *= inverse;
    for (std::size_t i = 0; i < size; ++i) {
      const double factor = i == k ? 0 : row(i)[k];
      for (std::size_t j = k; factor != 0 && j < width; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
}

}  // namespace

HostMatrix cell_inverses(const HostMatrix& matrix, const Space& space) {
  HostMatrix inverses;
  inverses.column_map = space.map;
  inverses.offsets.assign(matrix.row_count() + 1, 0);
  for (std::int32_t cell = 0; cell < space.mesh->cell_count(); ++cell) {
    for (const std::int32_t dof : space.cell_dofs[cell])
      inverses.offsets[dof + 1] = static_cast<std::int32_t>(space.cell_dofs[cell].size());
  }
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) inverses.offsets[row + 1] += inverses.offsets[row];
  inverses.columns.resize(inverses.offsets.back());
  inverses.values.resize(inverses.offsets.back());
  std::vector<std::int32_t> places(matrix.column_map->stored(), -1);
  std::vector<double> block;
  for (std::int32_t cell = 0; cell < space.mesh->cell_count(); ++cell) {
    const auto dofs = space.cell_dofs[cell];
    const std::size_t size = dofs.size();
    block.assign(2 * size * size, 0.0);
    for (std::size_t i = 0; i < size; ++i) places[dofs[i]] = static_cast<std::int32_t>(i);
    for (std::size_t i = 0; i < size; ++i) {
      block[2 * size * i + size + i] = 1;
      for (std::int32_t k = matrix.offsets[dofs[i]]; k < matrix.offsets[dofs[i] + 1]; ++k) {
        if (const std::int32_t j = places[matrix.columns[k]]; j >= 0) block[2 * size * i + j] = matrix.values[k];
      }
    }
    invert_beside_identity(block, size);
    for (std::size_t i = 0; i < size; ++i) {
      places[dofs[i]] = -1;
      std::ranges::copy(dofs, &inverses.columns[inverses.offsets[dofs[i]]]);
      std::copy_n(&block[2 * size * i + size], size, &inverses.values[inverses.offsets[dofs[i]]]);
    }
  }
  return inverses;
}

CellBlockCycle::CellBlockCycle(const HostMatrix& matrix, const Space& space,
                               const std::shared_ptr<const Layout>& layout, bool symmetric,
                               const AlgebraicLevel& coarser, std::shared_ptr<const Layout> coarse_layout,
                               std::shared_ptr<const Operator> below)
    : matrix_(matrix, layout->device()),
      inverses_(cell_inverses(matrix, space), layout->device()),
      interpolation_(coarser.interpolation, layout->device()),
      restriction_(coarser.restriction, layout->device()),
      coarse_layout_(std::move(coarse_layout)),
      below_(std::move(below)) {
  // Cells that meet only across faces have eigenvalues within 1 of 1. Advection moves them off the real axis, where
  // only a polynomial with its roots close together stays small.
  const double largest = std::max(2.0, 1.1 * largest_eigenvalue(Vector::from_host(layout, space.noise())));
  const double smallest = largest / (symmetric ? 12 : 4);
  constexpr int degree = 3;
  for (int k = 0; k < degree; ++k) {
    roots_.push_back(std::lerp(smallest, largest, (1 + std::cos(std::numbers::pi * (k + 0.5) / degree)) / 2));
  }
}

double CellBlockCycle::largest_eigenvalue(Vector noise) const {
  Vector image = Vector::uninitialized(noise.layout());
  double growth = norm(noise);
  for (int step = 0; step < 12; ++step) {
    noise.scale(1 / growth);
    matrix_.apply(noise, image);
    inverses_.apply(image, noise);
    growth = norm(noise);
  }
  return growth;
}

void CellBlockCycle::apply(const Vector& x, Vector& y) const {
  Vector excess = Vector::uninitialized(x.layout());  // A y - x
  const auto find_excess = [&] {
    excess.assign(1, x);
    matrix_.multiply(y, excess, -1);
  };
  const auto relax = [&](double root) {
    find_excess();
    excess.scale(-1 / root);
    inverses_.multiply(excess, y, 1);
  };
  inverses_.apply(x, y);
  y.scale(1 / roots_.front());
  std::for_each(roots_.begin() + 1, roots_.end(), relax);
  find_excess();
  Vector load = Vector::uninitialized(coarse_layout_), correction = Vector::uninitialized(coarse_layout_);
  restriction_.apply(excess, load);
  below_->apply(load, correction);
  correction.scale(-1);
  interpolation_.multiply(correction, y, 1);
  std::ranges::for_each(roots_, relax);
}

}  // namespace infem
