#include "solvers/systems/block_preconditioner.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "base/random.hpp"
#include "solvers/systems/commutator.hpp"

namespace infem {

SystemBlocks::SystemBlocks(SystemSetup& setup, const SystemOperator& system, bool is_transposed) {
  const SystemForm& form = setup.form();
  const std::size_t count = form.fields().size();
  assembled.assign(count, std::vector<SystemSetup::Block>(count));
  matrix_free.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < count; ++j) {
      if (i == j && setup.structure().methods[i] == FieldMethod::matrix_free) {
        matrix_free[i] = std::make_shared<StoredOperator>(setup.matrix_free(system, i, is_transposed));
      } else if (is_transposed ? form.has_block(j, i) : form.has_block(i, j)) {
        assembled[i][j] = setup.block(system, i, j, is_transposed);
      }
    }
    diagonals.emplace_back(setup.layout(i)->map().owned(), 0.0);
    if (matrix_free[i]) diagonals[i] = matrix_free[i]->diagonal().to_host();
    if (assembled[i][i].on_host) diagonals[i] = assembled[i][i].on_host->diagonal();
  }
}

std::shared_ptr<const Operator> SystemBlocks::diagonal_block(std::size_t field) const {
  if (matrix_free[field]) return matrix_free[field];
  return assembled[field][field].on_device;
}

SystemScaling SystemBlocks::scaling(const SystemSetup& setup) const {
  HostBlocks blocks(assembled.size());
  FieldArrays magnitudes = diagonals;
  for (std::size_t i = 0; i < assembled.size(); ++i) {
    for (const SystemSetup::Block& block : assembled[i]) blocks[i].push_back(block.on_host);
    for (double& entry : magnitudes[i]) entry = std::abs(entry);
    if (blocks[i][i]) magnitudes[i] = row_magnitudes(*blocks[i][i]);
  }
  return {setup.form(), setup.structure(), blocks, std::move(magnitudes)};
}

BlockPreconditioner::BlockPreconditioner(SystemSetup& setup, const SystemBlocks& blocks, const SystemScaling& scaling,
                                         const Tactics& tactics)
    : setup_(setup), couplings_(blocks.assembled.size()), inverses_(blocks.assembled.size()) {
  const SystemStructure& structure = setup.structure();
  for (std::size_t i = 0; i < couplings_.size(); ++i) {
    for (const SystemSetup::Block& block : blocks.assembled[i]) couplings_[i].push_back(block.on_device);
  }
  FieldArrays diagonals = blocks.diagonals;  // they become those of the Schur complements
  for (const std::size_t i : structure.order) {
    if (structure.methods[i] == FieldMethod::multiplier) {
      add_mean(i);
    } else if (const auto& stored = blocks.matrix_free[i]) {
      inverses_[i] = as_operator(setup.hierarchy(*stored, tactics).make_cycle(*stored));
    } else if (tactics.commutes && setup.can_commute(i)) {
      const std::size_t j = structure.primals[i].front();
      inverses_[i] = std::make_shared<Commutator>(setup, i, blocks.assembled[i][j], blocks.assembled[j][i],
                                                  blocks.diagonal_block(j), diagonals[j]);
    } else {
      HostMatrix matrix = schur_complement(setup, blocks, scaling, diagonals, i);
      const bool is_mass = structure.methods[i] == FieldMethod::mass;
      if (structure.has_mean[i] && !is_mass) pin_level(matrix);
      fill_diagonal(matrix);
      diagonals[i] = matrix.diagonal();
      FieldInverses& inverses = setup.inverses(i);
      inverses_[i] =
          is_mass ? inverses.of_mass(matrix) : inverses.of_stiffness(std::move(matrix), setup.form().is_symmetric(i));
    }
  }
  for (const std::size_t first : structure.order) {
    if (std::ranges::count(sweep_, first) > 0 || !inverses_[first]) continue;
    for (const std::size_t i : std::views::reverse(structure.order)) {
      if (structure.groups[i] == structure.groups[first] && inverses_[i]) sweep_.push_back(i);
    }
  }
}

// Eliminating a mass leaves the product with its diagonal, which is like a Laplacian. Eliminating a Laplacian leaves
// something like a mass over the viscosity, whose diagonal that product still has: so no viscosity need be known.
HostMatrix BlockPreconditioner::schur_complement(SystemSetup& setup, const SystemBlocks& blocks,
                                                 const SystemScaling& scaling, const FieldArrays& diagonals,
                                                 std::size_t field) const {
  std::optional<HostMatrix> total;
  if (const auto& own = blocks.assembled[field][field].on_host) total = *own;
  for (const std::size_t primal : setup.structure().primals[field]) {
    const HostMatrix &left = *blocks.assembled[field][primal].on_host,
                     &right = *blocks.assembled[primal][field].on_host;
    std::vector<double> factors = diagonals[primal];
    HostMatrix term;
    if (setup.structure().is_stiff[primal]) {
      for (double& factor : factors) factor = factor == 0 ? 0 : 1 / std::sqrt(std::abs(factor));
      std::vector<double> roots = product_magnitudes(left, factors, right);
      for (double& root : roots) root = std::sqrt(root);
      term = setup.unit_mass(field);
      scale_entries(term, roots, roots);
      const double factor = mass_factor(scaling, field, primal, term);
      for (double& value : term.values) value *= factor;
    } else {
      for (double& factor : factors) factor = factor == 0 ? 0 : -1 / factor;
      term = weighted_product(left, factors, right);
    }
    total = total ? sum(*total, term) : std::move(term);
  }
  return std::move(total.value());
}

// The multiple that agrees with the true term on noise, which also gives it its sign.
double BlockPreconditioner::mass_factor(const SystemScaling& scaling, std::size_t field, std::size_t primal,
                                        const HostMatrix& mass) const {
  const IndexMap& map = setup_.layout(field)->map();
  std::vector<double> values = scaling.columns[field];
  for (std::int32_t i = 0; i < map.owned(); ++i) values[i] *= random_uniform(0, map.global_number(i)) - 0.5;
  const Vector noise = Vector::from_host(setup_.layout(field), values);
  Vector response = Vector::uninitialized(setup_.layout(primal)), image = Vector::uninitialized(noise.layout());
  inverses_[primal]->apply(multiply(primal, field, noise), response);
  SparseMatrix(mass, noise.layout()->device()).apply(noise, image);
  const double exact = -dot(noise, multiply(field, primal, response));
  return exact == 0 ? 0 : exact / dot(noise, image);
}

void BlockPreconditioner::add_mean(std::size_t multiplier) {
  const std::size_t field = setup_.structure().primals[multiplier].front();
  Vector ones = setup_.part(setup_.is_free(), field), unit = setup_.part(setup_.is_free(), multiplier);
  const double column_sum = dot(ones, multiply(field, multiplier, unit));
  const double row_sum = dot(unit, multiply(multiplier, field, ones));
  means_.push_back({multiplier, field, std::move(ones), std::move(unit), column_sum, row_sum});
}

Vector BlockPreconditioner::multiply(std::size_t row, std::size_t column, const Vector& x) const {
  Vector y = Vector::uninitialized(setup_.layout(row));
  couplings_[row][column]->apply(x, y);
  return y;
}

Vector BlockPreconditioner::remainder(const Vector& load, std::size_t field,
                                      const std::vector<Vector>& solutions) const {
  Vector rest = setup_.part(load, field);
  for (std::size_t j = 0; j < solutions.size(); ++j) {
    if (solutions[j].layout() && couplings_[field][j]) rest.add(-1, multiply(field, j, solutions[j]));
  }
  return rest;
}

void BlockPreconditioner::apply(const Vector& x, Vector& y) const {
  std::vector<Vector> solutions(inverses_.size());
  for (const std::size_t field : sweep_) {
    Vector load = remainder(x, field, solutions);
    const auto mean = std::ranges::find(means_, field, &Mean::field);
    if (mean != means_.end()) {
      Vector& multiplier = solutions[mean->multiplier] = mean->unit;
      multiplier.scale(dot(mean->ones, load) / mean->column_sum);
      load.add(-1, multiply(field, mean->multiplier, multiplier));
    }
    solutions[field] = Vector::uninitialized(load.layout());
    inverses_[field]->apply(load, solutions[field]);
    if (mean != means_.end())
      solutions[field].add(dot(mean->unit, remainder(x, mean->multiplier, solutions)) / mean->row_sum, mean->ones);
  }
  for (std::size_t field = 0; field < solutions.size(); ++field) setup_.set_part(y, field, solutions[field]);
  y.multiply_entries(1, y, setup_.is_free(), 0);
}

}  // namespace infem
