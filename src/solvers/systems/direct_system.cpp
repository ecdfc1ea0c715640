#include "solvers/systems/direct_system.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/random.hpp"
#include "solvers/systems/singularity.hpp"
#include "solvers/systems/system_scaling.hpp"

namespace infem {

DirectSystem::DirectSystem(const SystemOperator& system, const SystemStructure& structure, AnalysisCache& cache) {
  const SystemForm& form = system.form();
  const std::size_t count = form.fields().size();
  const Communicator& ranks = form.fields().front().unknowns->layout()->communicator();
  HostBlocks blocks(count, HostBlocks::value_type(count));
  std::vector<std::int32_t> sizes;
  FieldArrays magnitudes;
  for (std::size_t i = 0; i < count; ++i) {
    const SystemField& field = form.fields()[i];
    sizes.push_back(field.unknowns->layout()->map().owned());
    const bool has_fixed = ranks.any(std::ranges::count(field.is_fixed, 0) < std::ssize(field.is_fixed));
    for (std::size_t j = 0; j < count; ++j) {
      if (form.has_block(i, j) || (i == j && has_fixed))
        blocks[i][j] = std::make_shared<HostMatrix>(system.assemble(i, j));
    }
    magnitudes.push_back(blocks[i][i] ? row_magnitudes(*blocks[i][i]) : std::vector<double>(sizes[i], 0.0));
  }
  const SystemScaling scaling(form, structure, blocks, std::move(magnitudes));
  for (std::size_t i = 0; i < count; ++i) {
    row_factors_.insert(row_factors_.end(), scaling.rows[i].begin(), scaling.rows[i].end());
    column_factors_.insert(column_factors_.end(), scaling.columns[i].begin(), scaling.columns[i].end());
  }
  matrix_ = joined(std::move(blocks), sizes, ranks);
  scale_entries(matrix_, row_factors_, column_factors_);
  if (ranks.any(!std::ranges::all_of(matrix_.values, [](double value) { return std::isfinite(value); })))
    throw SolveError("the operator overflowed");
  try {
    factors_ = std::make_unique<Factorization>(matrix_, form.is_symmetric(), true, &cache);
  } catch (const SolveError&) {
    throw SingularSystem();
  }
  require_regular(form);
}

// Round-off leaves a singular matrix a tiny pivot instead of none. Inverse iteration finds it, and what it leaves free.
void DirectSystem::require_regular(const SystemForm& form) const {
  const IndexMap& map = *matrix_.column_map;
  std::vector<double> x(map.owned());
  for (std::int32_t row = 0; row < map.owned(); ++row) x[row] = random_uniform(0, map.global_number(row)) - 0.5;
  double growth = 0;
  for (const bool transposed : {true, false}) {
    factors_->solve_in_place({&x, 1}, transposed);
    growth = std::sqrt(map.communicator().sum(std::inner_product(x.begin(), x.end(), x.begin(), 0.0)));
    for (double& entry : x) entry /= growth;
  }
  if (!(growth < singular_growth)) throw singular_along(form, x, column_factors_);
}

double DirectSystem::subtract_product(std::vector<double>& b, const std::vector<double>& x, bool transposed) const {
  const IndexMap& map = *matrix_.column_map;
  const std::vector<double> input = transposed ? x : at_columns(matrix_, x);
  std::vector<double> sums(map.stored(), 0.0), sizes = sums;
  for (std::int32_t row = 0; row < matrix_.row_count(); ++row) {
    for (std::int32_t k = matrix_.offsets[row]; k < matrix_.offsets[row + 1]; ++k) {
      const std::int32_t from = transposed ? row : matrix_.columns[k], to = transposed ? matrix_.columns[k] : row;
      const double term = matrix_.values[k] * input[from];
      sums[to] += term;
      sizes[to] += std::abs(term);
    }
  }
  if (transposed) {
    map.merge_copies(sums, std::plus());
    map.merge_copies(sizes, std::plus());
  }
  double error = 0;
  for (std::size_t row = 0; row < b.size(); ++row) {
    const double size = sizes[row] + std::abs(b[row]);
    b[row] -= sums[row];
    if (size > 0) error = std::max(error, std::abs(b[row]) / size);
  }
  return map.communicator().max(error);
}

// Refinement gives a field its digits even where another is far larger.
std::vector<std::vector<double>> DirectSystem::refined_solutions(const std::vector<std::vector<double>>& loads,
                                                                 bool transposed) const {
  constexpr double round_off = 5e-14;
  std::vector<std::vector<double>> solutions = loads;
  factors_->solve_in_place(solutions, transposed);
  std::vector<double> errors(loads.size(), 4);
  std::vector<std::size_t> improving(loads.size());
  std::iota(improving.begin(), improving.end(), 0);
  while (!improving.empty()) {
    std::vector<std::vector<double>> corrections;
    for (const std::size_t column : std::exchange(improving, {})) {
      std::vector<double> residual = loads[column];
      const double error = subtract_product(residual, solutions[column], transposed);
      if (!(error > round_off && error < std::exchange(errors[column], error) / 2)) continue;
      improving.push_back(column);
      corrections.push_back(std::move(residual));
    }
    factors_->solve_in_place(corrections, transposed);
    for (std::size_t i = 0; i < improving.size(); ++i) {
      std::vector<double>& x = solutions[improving[i]];
      std::ranges::transform(x, corrections[i], x.begin(), std::plus());
    }
  }
  return solutions;
}

std::vector<Vector> DirectSystem::solve(std::span<const Vector> loads, bool transposed) const {
  std::vector<std::vector<double>> scaled;
  for (const Vector& load : loads) {
    std::vector<double>& b = scaled.emplace_back(load.to_host());
    std::ranges::transform(b, transposed ? column_factors_ : row_factors_, b.begin(), std::multiplies());
  }
  std::vector<Vector> solutions;
  for (std::vector<double>& x : refined_solutions(scaled, transposed)) {
    std::ranges::transform(x, transposed ? row_factors_ : column_factors_, x.begin(), std::multiplies());
    solutions.push_back(Vector::from_host(loads[solutions.size()].layout(), x));
    if (!std::isfinite(largest_magnitude(solutions.back()))) throw SolveError("the solve overflowed");
  }
  return solutions;
}

}  // namespace infem
