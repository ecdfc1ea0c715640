#include "operators/systems/cell_matrices.hpp"

#include <algorithm>
#include <utility>

namespace infem {
namespace {

void add_multiple(double* to, double factor, const double* from, std::size_t count) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

}  // namespace

CellMatrices::Functions::Functions(std::vector<Reach> spaces, const OperatorPattern::Part& part)
    : reaches(std::move(spaces)) {
  for (const Reach& reach : reaches) {
    const Element& element = Element::of(part.cells->shape, reach.space->order);
    for (int component = 0; component < reach.space->components; ++component) {
      components.push_back({entries, element.size(), tables.size()});
      entries += element.size();
    }
    tables.push_back(dense_tables(element, part.rule.points));
  }
}

CellMatrices::CellMatrices(OperatorPattern::Part part, std::vector<Reach> test, std::vector<Reach> trial)
    : part_(std::move(part)), test_(std::move(test), part_), trial_(std::move(trial), part_) {
  std::ranges::stable_sort(part_.terms, {},
                           [](const BilinearTerm& term) { return std::pair(term.test_slot, term.trial_slot); });
}

// The terms of one test slot and one trial component are summed at the points, and then share one matrix product.
void CellMatrices::integrate(std::int32_t place, std::span<const double> coefficients, Matrix& matrix) const {
  const int slots = dimension_of(part_.cells->shape) + 1;
  const std::size_t points = part_.rule.points.size();
  matrix.between_entries.assign(static_cast<std::size_t>(test_.entries) * trial_.entries, 0.0);
  for (auto term = part_.terms.begin(); term != part_.terms.end();) {
    const int test_slot = term->test_slot, trial_component = term->trial_slot / slots;
    const Functions::Component &rows = test_.components[test_slot / slots],
                               &columns = trial_.components[trial_component];
    matrix.work.assign(points * columns.nodes, 0.0);
    for (; term != part_.terms.end() && term->test_slot == test_slot && term->trial_slot / slots == trial_component;
         ++term) {
      const double* shapes = &trial_.tables[columns.table][term->trial_slot % slots * points * columns.nodes];
      for (std::size_t point = 0; point < points; ++point) {
        add_multiple(&matrix.work[point * columns.nodes],
                     term->factor * coefficients[part_.value_index(place, term->coefficient, point)],
                     shapes + point * columns.nodes, columns.nodes);
      }
    }
    const double* shapes = &test_.tables[rows.table][test_slot % slots * points * rows.nodes];
    for (int node = 0; node < rows.nodes; ++node) {
      double* row = &matrix.between_entries[(rows.first_entry + node) * trial_.entries + columns.first_entry];
      for (std::size_t point = 0; point < points; ++point) {
        const double shape = shapes[point * rows.nodes + node];
        if (shape != 0) add_multiple(row, shape, &matrix.work[point * columns.nodes], columns.nodes);
      }
    }
  }
}

void CellMatrices::compute(std::int32_t place, std::span<const double> coefficients, Matrix& matrix) const {
  integrate(place, coefficients, matrix);
  matrix.rows.find(test_.reaches, part_.cells->cells[place]);
  matrix.columns.find(trial_.reaches, part_.cells->cells[place]);
  const std::size_t height = matrix.rows.numbers.size(), width = matrix.columns.numbers.size();
  const std::size_t entries = trial_.entries;
  matrix.work.assign(height * entries, 0.0);
  for (const auto& [entry, row, weight] : matrix.rows.weights) {
    add_multiple(&matrix.work[row * entries], weight, &matrix.between_entries[entry * entries], entries);
  }
  matrix.values.assign(height * width, 0.0);
  for (std::size_t row = 0; row < height; ++row) {
    for (const auto& [entry, column, weight] : matrix.columns.weights) {
      matrix.values[row * width + column] += weight * matrix.work[row * entries + entry];
    }
  }
}

}  // namespace infem
