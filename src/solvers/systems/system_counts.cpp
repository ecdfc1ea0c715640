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

double system_direct_limit(int dimension) { return dimension == 2 ? 500'000 : 50'000; }

bool starts_direct(const SolverPlan::Options& options, const SystemCounts& counts) {
  if (options.kind != SolverKind::automatic || options.device != cpu_device())
    return options.kind == SolverKind::direct;
  return counts.unknowns() <= (counts.dimension == 2 ? 50'000 : 5'000);
}

bool iterates_on_host(const SystemCounts& counts) {
  return counts.fields.size() == 1 && is_vector_family(counts.fields.front().family);
}

SystemSolverMemory estimate_solver_memory(const SystemCounts& counts, bool direct) {
  double entries = 0;
  for (const FieldCounts& row : counts.fields) {
    for (const FieldCounts& column : counts.fields) entries += block_entries(counts, row, column);
  }
  const double unknowns = counts.unknowns();
  if (direct) {
    const double fill = entries * (counts.dimension == 2 ? 0.5 * std::log2(unknowns) : 0.3 * std::cbrt(unknowns));
    return {bytes_an_entry * (entries + fill), 0, 4 * bytes_an_entry * entries};
  }
  return {bytes_an_entry * entries, 8 * 70 * unknowns, bytes_an_entry * entries};
}

}  // namespace infem
