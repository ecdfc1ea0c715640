#include "operators/face_matrix.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace infem {
namespace {

/// Calls visit(place of the cell, term, test node, trial node, row, column) for each contribution of a part.
template <class Visitor>
void for_each_contribution(const Space& space, const OperatorPattern::Part& part, const Visitor& visit) {
  const Element& element = Element::of(part.cells->shape, space.order);
  const std::vector<int> nodes = element.nodes_on_face(part.cells->face);
  const int slots = space.mesh->dimension + 1;
  for (std::int32_t place = 0; place < part.cells->size(); ++place) {
    const auto dofs = space.cell_dofs[part.cells->cells[place]];
    for (const BilinearTerm& term : part.terms) {
      for (const int test : nodes) {
        for (const int trial : nodes) {
          visit(place, term, test, trial, dofs[term.test_slot / slots * element.size() + test],
                dofs[term.trial_slot / slots * element.size() + trial]);
        }
      }
    }
  }
}

}  // namespace

bool FaceMatrix::takes(const OperatorPattern::Part& part) {
  const int slots = dimension_of(part.cells->shape) + 1;
  return part.cells->face != whole_cell && std::ranges::all_of(part.terms, [&](const BilinearTerm& term) {
           return term.test_slot % slots == 0 && term.trial_slot % slots == 0;
         });
}

FaceMatrix::FaceMatrix(const OperatorPattern& pattern) {
  const Space& space = pattern.space()->space();
  using Entry = std::pair<std::int32_t, std::int32_t>;
  std::vector<Entry> contributions;
  for (const auto& part : pattern.parts()) {
    if (!takes(part)) continue;
    for_each_contribution(space, part,
                          [&](std::int32_t, const BilinearTerm&, int, int, std::int32_t row, std::int32_t column) {
                            contributions.emplace_back(row, column);
                          });
  }
  std::vector<Entry> entries = contributions;
  std::ranges::sort(entries);
  entries.erase(std::ranges::unique(entries).begin(), entries.end());
  sparsity_.offsets.assign(space.map->stored() + 1, 0);
  for (const auto& [row, column] : entries) {
    ++sparsity_.offsets[row + 1];
    sparsity_.add(column, 0);
  }
  std::partial_sum(sparsity_.offsets.begin(), sparsity_.offsets.end(), sparsity_.offsets.begin());
  for (const auto& [row, column] : contributions) {
    const auto first = sparsity_.columns.begin();
    places_.push_back(
        static_cast<std::int32_t>(std::find(first + sparsity_.offsets[row], sparsity_.columns.end(), column) - first));
  }
}

std::unique_ptr<const DeviceRows> FaceMatrix::assemble(const StoredOperator& stored) const {
  const Space& space = stored.pattern()->space()->space();
  HostMatrix matrix = sparsity_;
  auto next = places_.begin();
  for (std::size_t i = 0; i < stored.pattern()->parts().size(); ++i) {
    const auto& part = stored.pattern()->parts()[i];
    if (!takes(part)) continue;
    const std::vector<double> coefficients = stored.coefficients_on_host(i);
    std::vector<std::vector<double>> basis;
    for (const Point& point : part.rule.points)
      basis.push_back(Element::of(part.cells->shape, space.order).values(point));
    for_each_contribution(
        space, part,
        [&](std::int32_t place, const BilinearTerm& term, int test, int trial, std::int32_t, std::int32_t) {
          double sum = 0;
          for (std::size_t point = 0; point < basis.size(); ++point) {
            sum += coefficients[part.value_index(place, term.coefficient, point)] * basis[point][test] *
                   basis[point][trial];
          }
          matrix.values[*next++] += term.factor * sum;
        });
  }
  return DeviceRows::make(stored.layout()->device(), matrix, DeviceRows::Rows::filled);
}

}  // namespace infem
