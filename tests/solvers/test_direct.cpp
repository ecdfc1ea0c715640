#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/random.hpp"
#include "device/instruction_set.hpp"
#include "infem/errors.hpp"
#include "operators/row_exchange.hpp"
#include "solvers/direct.hpp"
#include "solvers/factors/frontal_factors.hpp"
#include "solvers/factors/pivot_order.hpp"

namespace infem {
namespace {

using Rows = std::vector<std::map<std::int32_t, double>>;
using Columns = std::vector<std::vector<double>>;

/// Dominant on the diagonal. Without symmetry, some entries have no mirror image at all.
Rows random_rows(std::uint64_t seed, int size, int links, bool symmetric) {
  Rows rows(size);
  std::uint64_t draws = 0;
  const auto draw = [&] { return random_uniform(seed, draws++); };
  for (int link = 0; link < links; ++link) {
    const int i = static_cast<int>(draw() * size), j = static_cast<int>(draw() * size);
    const double value = 2 * draw() - 1;
    rows[i][j] += value;
    if (symmetric) rows[j][i] += value;
    for (const int k : {i, j}) rows[k][k] += 1.1 * std::abs(value);
  }
  for (int i = 0; i < size; ++i) rows[i][i] += 0.1;
  return rows;
}

/// This rank's share of the rows. The last of several ranks has none.
HostMatrix share_of(const Rows& rows, const Communicator& ranks = Communicator::self()) {
  const int holders = std::max(ranks.size() - 1, 1), size = static_cast<int>(rows.size());
  const int first = std::min(size * ranks.rank() / holders, size);
  const int end = std::min(size * (ranks.rank() + 1) / holders, size);
  std::vector<std::int64_t> seen;
  for (int i = first; i < end; ++i) {
    for (const auto& [j, value] : rows[i]) seen.push_back(j);
  }
  HostMatrix matrix;
  matrix.column_map = map_with_ghosts(IndexMap(ranks, end - first), seen);
  for (int i = first; i < end; ++i) {
    for (const auto& [j, value] : rows[i]) matrix.add(local_number(*matrix.column_map, j), value);
    matrix.end_row();
  }
  return matrix;
}

double known_entry(std::size_t column, std::int64_t row) { return random_uniform(100 + column, row) - 0.5; }

Columns loads_of(const Rows& rows, const IndexMap& map, std::size_t count, bool transposed) {
  Columns loads;
  for (std::size_t column = 0; column < count; ++column) {
    std::vector<double> whole(rows.size(), 0.0);
    for (int i = 0; i < std::ssize(rows); ++i) {
      for (const auto& [j, value] : rows[i])
        whole[transposed ? j : i] += value * known_entry(column, transposed ? i : j);
    }
    loads.emplace_back(whole.begin() + map.first(), whole.begin() + map.first() + map.owned());
  }
  return loads;
}

double largest_error(const Columns& solutions, const IndexMap& map) {
  double largest = 0;
  for (std::size_t column = 0; column < solutions.size(); ++column) {
    for (std::int32_t i = 0; i < map.owned(); ++i) {
      const double error = std::abs(solutions[column].at(i) - known_entry(column, map.first() + i));
      largest = std::isnan(error) ? INFINITY : std::max(largest, error);
    }
  }
  return largest;
}

FrontalFactors on_the_diagonal(const HostMatrix& matrix, bool symmetric, bool is_saddle_point = false) {
  const Sparsity sparsity{matrix.offsets, matrix.columns};
  const auto sequence = minimum_degree_sequence(sparsity);
  const auto places = is_saddle_point ? places_with_pivots(sequence, sparsity, matrix.values) : places_in(sequence);
  return {std::make_shared<FrontTree>(sparsity, places, symmetric), matrix.values};
}

TEST_CASE("Fronts solve any sparsity on every instruction set, and a block changes no bit") {
  for (int set = 0; set <= static_cast<int>(widest_instruction_set()); ++set) {
    use_instruction_set(static_cast<InstructionSet>(set));
    for (int seed = 0; seed < 24; ++seed) {
      CAPTURE(set);
      CAPTURE(seed);
      const bool symmetric = seed % 2 == 0, transposed = seed % 4 < 2;
      const int size = 1 + seed * seed / 3;
      const Rows rows = random_rows(seed, size, size * (seed % 3 == 0 ? 1 : 12) / 2, symmetric);  // forests, or dense
      const HostMatrix matrix = share_of(rows);
      FrontalFactors factors = on_the_diagonal(matrix, symmetric);
      CHECK(factors.is_stable(1));
      Columns block = loads_of(rows, *matrix.column_map, 1 + seed % 11, transposed), alone = block;
      factors.solve_block(block, transposed);
      for (std::vector<double>& column : alone) factors.solve(column, transposed);
      CHECK(largest_error(block, *matrix.column_map) < 1e-13);
      CHECK(block == alone);
    }
  }
}

TEST_CASE("A saddle point with a mean keeps its pivots on the diagonal") {
  // Flow round a ring of cells, whose pressures are fixed by their mean alone.
  constexpr int cells = 100, multiplier = 2 * cells;
  Rows rows(multiplier + 1);
  const auto couple = [&](int i, int j, double value) { rows[i][j] = rows[j][i] = value; };
  for (int face = 0; face < cells; ++face) {
    couple(face, face, 1);
    couple(face, cells + face, 0.7);
    couple(face, cells + (face + 1) % cells, -0.7);
    couple(multiplier, cells + face, 0.04);  // as in a large mesh, too weak to give a pivot
  }
  const HostMatrix matrix = share_of(rows);
  FrontalFactors factors = on_the_diagonal(matrix, true, true);
  CHECK(factors.is_stable(1e-3));
  Columns columns = loads_of(rows, *matrix.column_map, 1, false);
  factors.solve_block(columns, false);
  CHECK(largest_error(columns, *matrix.column_map) < 1e-9);
}

TEST_SUITE("parallel") {
  TEST_CASE("Rows are exchanged where the diagonal is too small, and a singular matrix fails on every rank") {
    for (const double tiny : {0.0, 1e-14}) {
      for (const bool symmetric : {true, false}) {
        const Rows rows = {{{0, tiny}, {1, 1}}, {{0, symmetric ? 1 : -2}, {1, tiny}}, {{2, 3}}};
        CHECK_FALSE(on_the_diagonal(share_of(rows), symmetric).is_stable(1e-3));
        const HostMatrix matrix = share_of(rows, Communicator::world());
        Columns columns = loads_of(rows, *matrix.column_map, 2, true);
        Factorization(matrix, symmetric).solve_in_place(columns, true);
        CHECK(largest_error(columns, *matrix.column_map) < 1e-15);
      }
    }
    const Rows singular = {{{0, 1}, {1, 1}}, {{0, 1}, {1, 1}}};
    CHECK_THROWS_WITH_AS(Factorization(share_of(singular, Communicator::world()), true), "the operator is singular",
                         SolveError);
  }

  TEST_CASE("What one factorisation leaves for the next changes no bit, whether the sparsity stays or not") {
    AnalysisCache cache;
    for (int step = 0; step < 6; ++step) {
      Rows rows = random_rows(step / 3, 60, 150, step % 3 < 2);
      for (int i = 0; i < std::ssize(rows); ++i) rows[i][i] += step;
      const HostMatrix matrix = share_of(rows, Communicator::world());
      Columns fresh = loads_of(rows, *matrix.column_map, 3, false), reused = fresh;
      const AnalysisCache before = cache;
      Factorization(matrix, step % 3 < 2).solve_in_place(fresh, false);
      Factorization(matrix, step % 3 < 2, false, &cache).solve_in_place(reused, false);
      CHECK(largest_error(fresh, *matrix.column_map) < 1e-13);
      CHECK(reused == fresh);
      if (Communicator::world().rank() == 0 && !has_mumps()) CHECK((cache == before) == (step % 3 == 1));
    }
  }
}

}  // namespace
}  // namespace infem
