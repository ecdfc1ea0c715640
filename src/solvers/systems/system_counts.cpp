#include "solvers/systems/system_counts.hpp"

#include <algorithm>
#include <cmath>

namespace infem {
namespace {

constexpr double bytes_an_entry = 12;

double block_entries(const SystemCounts& counts, const FieldCounts& row, const FieldCounts& column) {
  if (&row == &column && !row.has_block) return 0;
  const double neighbours = &row == &column && row.has_facets ? 1 + 2 * counts.dimension : 1;
  const double overlap = row.family == Family::l2 || column.family == Family::l2 ? 1 : 0.7;
  return counts.cells * row.cell_unknowns * column.cell_unknowns * neighbours * overlap;
}

}  // namespace

double SystemCounts::unknowns() const {
  double sum = 0;
  for (const FieldCounts& field : fields) sum += field.unknowns;
  return sum;
}

double system_direct_limit(int dimension) {
  if (has_mumps()) return direct_limit(dimension);
  return dimension == 2 ? 500'000 : 50'000;
}

// A restart forgets the outliers that inclusions cause, but each iteration until then costs memory and a longer pass.
std::size_t system_restart(double unknowns) {
  return static_cast<std::size_t>(std::clamp(5e7 / unknowns, 50.0, 150.0));
}

bool starts_direct(const SolverPlan::Options& options, const SystemCounts& counts) {
  if (options.kind != SolverKind::automatic || options.device != cpu_device())
    return options.kind == SolverKind::direct;
  return counts.unknowns() <= (counts.dimension == 2 ? 50'000 : 5'000);
}

bool iterates_on_host(const SystemCounts& counts) {
  const auto has = [&](Family family) { return std::ranges::count(counts.fields, family, &FieldCounts::family) > 0; };
  return has(Family::hcurl) || (has(Family::hdiv) && !has(Family::l2));  // beside L2, it is the flux of a mixed method
}

// The fill of factors and of AMG's levels, and hypre's arrays, are constants fitted to measurements.
SystemSolverMemory estimate_solver_memory(const SystemCounts& counts, bool direct) {
  const double unknowns = counts.unknowns();
  const double own_sizes = 8 * 6 * unknowns;  // the scaling, and the copies of the fields that coefficients read
  double own = 0, couplings = 0, levels = 0, stored = 0;
  for (const FieldCounts& row : counts.fields) {
    for (const FieldCounts& column : counts.fields)
      couplings += &row == &column ? 0 : block_entries(counts, row, column);
    const double entries = block_entries(counts, row, row);
    if (!direct && row.family == Family::h1 && row.has_block && !row.has_facets) {
      stored += counts.cells * row.values * (8 + 4 * 1.5) + 4 * 2 * row.unknowns;  // again in single, on each level
      continue;
    }
    own += entries;
    // A Schur complement is about as wide as a block with facets.
    const double schur = row.family == Family::l2 ? 1 + 2 * counts.dimension : 1;
    levels += row.has_block ? entries : counts.cells * row.cell_unknowns * row.cell_unknowns * schur;
  }
  const double sparsity = 4 * (own + couplings);  // which the assemblers keep
  if (direct) {
    const double entries = own + couplings;
    const double fill =
        entries * (counts.dimension == 2 ? 0.07 * std::pow(unknowns, 0.45) : 0.06 * std::sqrt(unknowns));
    return {own_sizes + bytes_an_entry * (entries + std::max(fill, 2 * entries)), sparsity,
            5 * bytes_an_entry * entries};
  }
  const double sides = counts.symmetric ? 1 : 2;  // the transpose has all its own
  const double cycles = bytes_an_entry * levels * (iterates_on_host(counts) ? 5 : 2.5);
  const bool takes_cg = counts.fields.size() == 1 && counts.symmetric;
  const double vectors = 12 + (takes_cg ? 0 : 2 * std::min(static_cast<double>(system_restart(unknowns)), 40.0));
  // Couplings seldom vary, and are then kept once on the device and once on the host, where half their entries are
  // round-off.
  return {own_sizes + sides * (stored + bytes_an_entry * own + cycles),
          sparsity + sides * bytes_an_entry * couplings + 8 * vectors * unknowns,
          bytes_an_entry * (3 * levels + couplings)};
}

}  // namespace infem
