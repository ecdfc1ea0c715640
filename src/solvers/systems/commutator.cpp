#include "solvers/systems/commutator.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "solvers/systems/matrix_algebra.hpp"

namespace infem {
namespace {

/// The least that any node of the cell has, since the nodes on its faces also see the neighbours. The sum over the
/// components is the same for the symmetric gradient as for the whole. Infinity if every node is fixed.
double cell_viscosity(std::span<const std::int32_t> dofs, int components, const std::vector<double>& ratios) {
  const std::size_t nodes = dofs.size() / components;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t node = 0; node < nodes; ++node) {
    double sum = 0, free = 0;
    for (std::size_t entry = node; entry < dofs.size(); entry += nodes) {
      sum += ratios[dofs[entry]];
      free += ratios[dofs[entry]] > 0 ? 1 : 0;
    }
    if (free > 0) least = std::min(least, sum / free);
  }
  return least;
}

/// C⁻¹, and zero at the fixed entries. It must be smooth where the viscosity is, which the diagonal of A is not.
std::vector<double> inverse_weights(const Space& space, const std::vector<double>& diagonal,
                                    const SystemSetup::UnitDiagonals& unit) {
  std::vector<double> ratios(space.map->stored(), 0.0), roots = ratios, counts = ratios;
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    if (unit.stiffness[i] > 0) ratios[i] = std::abs(diagonal[i]) / unit.stiffness[i];
  }
  space.map->update_ghosts(ratios);
  for (std::int32_t cell = 0; cell < space.mesh->cell_count(); ++cell) {
    const double root = std::sqrt(cell_viscosity(space.cell_dofs[cell], space.components, ratios));
    for (const std::int32_t dof : space.cell_dofs[cell]) {
      roots[dof] += root;
      ++counts[dof];
    }
  }
  space.map->merge_copies(roots, std::plus());
  space.map->merge_copies(counts, std::plus());
  std::vector<double> inverses(diagonal.size(), 0.0);
  for (std::size_t i = 0; i < inverses.size(); ++i) {
    if (ratios[i] > 0) inverses[i] = counts[i] / (roots[i] * unit.mass[i]);
  }
  return inverses;
}

}  // namespace

Commutator::Commutator(SystemSetup& setup, std::size_t pressure, const SystemSetup::Block& divergence,
                       const SystemSetup::Block& gradient, std::shared_ptr<const Operator> velocity_block,
                       const std::vector<double>& diagonal)
    : divergence_(divergence.on_device), gradient_(gradient.on_device), velocity_block_(std::move(velocity_block)) {
  const std::size_t velocity = setup.structure().primals[pressure].front();
  const std::vector<double> inverses = inverse_weights(setup.form().fields()[velocity].unknowns->carrier()->space(),
                                                       diagonal, setup.unit_diagonals(velocity));
  inverse_weights_ = Vector::from_host(setup.layout(velocity), inverses);
  HostMatrix laplacian = weighted_product(*divergence.on_host, inverses, *gradient.on_host);
  if (setup.structure().has_mean[pressure]) pin_level(laplacian);
  fill_diagonal(laplacian);
  laplacian_inverse_ = setup.inverses(pressure).of_stiffness(std::move(laplacian), true);
}

void Commutator::apply(const Vector& x, Vector& y) const {
  Vector pressure = Vector::uninitialized(x.layout());
  Vector velocity = Vector::uninitialized(inverse_weights_.layout()), force = Vector::uninitialized(velocity.layout());
  laplacian_inverse_->apply(x, pressure);
  gradient_->apply(pressure, force);
  velocity.multiply_entries(1, inverse_weights_, force, 0);
  velocity_block_->apply(velocity, force);
  velocity.multiply_entries(-1, inverse_weights_, force, 0);
  divergence_->apply(velocity, pressure);
  laplacian_inverse_->apply(pressure, y);
}

}  // namespace infem
