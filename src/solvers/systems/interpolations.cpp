#include "solvers/systems/interpolations.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace infem {
namespace {

/// Beside the entries of order 1 that reference cells give.
constexpr double negligible = 1e-11;

/// A matrix that takes each of its rows from the first cell that has it.
class RowsFromCells {
 public:
  explicit RowsFromCells(const IndexMap& rows) : is_taken_(rows.owned(), false) {}

  /// Whether the row is this rank's and is new. If so, `add` fills it from now on.
  bool begin(std::int32_t row) {
    if (std::cmp_greater_equal(row, is_taken_.size()) || is_taken_[row]) return false;
    is_taken_[row] = true;
    entries_.end_row();
    rows_.push_back(row);
    return true;
  }
  void add(std::int32_t column, double value) { entries_.add(column, value); }

  HostMatrix finish(std::shared_ptr<const IndexMap> columns) {
    entries_.end_row();
    std::vector<std::size_t> places(is_taken_.size(), 0);  // the first row of `entries_` is empty
    for (std::size_t i = 0; i < rows_.size(); ++i) places[rows_[i]] = i + 1;
    HostMatrix matrix;
    matrix.column_map = std::move(columns);
    for (const std::size_t place : places) {
      for (std::int32_t k = entries_.offsets[place]; k < entries_.offsets[place + 1]; ++k)
        matrix.add(entries_.columns[k], entries_.values[k]);
      matrix.end_row();
    }
    return matrix;
  }

 private:
  std::vector<bool> is_taken_;
  std::vector<std::int32_t> rows_;
  HostMatrix entries_;
};

using FunctionalRow = std::function<void(std::int32_t cell, const Functional&, RowsFromCells&)>;

HostMatrix by_functionals(const VectorSpace& space, std::shared_ptr<const IndexMap> columns, const FunctionalRow& row) {
  RowsFromCells rows(*space.map());
  for (std::int32_t cell = 0; cell < space.mesh()->cell_count(); ++cell) {
    const std::vector<Functional> functionals = space.functionals(cell);
    for (std::size_t i = 0; i < functionals.size(); ++i) {
      if (rows.begin(space.cell_dofs()[cell][i])) row(cell, functionals[i], rows);
    }
  }
  return rows.finish(std::move(columns));
}

}  // namespace

HostMatrix order_interpolation(const Space& coarse, const Space& fine, std::vector<std::uint8_t>& fixed) {
  RowsFromCells rows(*fine.map);
  std::vector<std::uint8_t> coarse_fixed(coarse.map->stored(), 0);
  for (const auto& [shape, first, count] : fine.mesh->blocks) {
    std::vector<std::vector<double>> values;  // [fine node][coarse node]
    for (const Point& node : Element::of(shape, fine.order).nodes())
      values.push_back(Element::of(shape, coarse.order).values(node));
    for (std::int32_t cell = first; cell < first + count; ++cell) {
      const auto dofs = fine.cell_dofs[cell];
      for (std::size_t i = 0; i < dofs.size(); ++i) {
        if (!rows.begin(dofs[i])) continue;
        const std::vector<double>& weights = values[i % values.size()];
        for (std::size_t node = 0; node < weights.size(); ++node) {
          if (std::abs(weights[node]) < negligible) continue;
          const std::int32_t column = coarse.cell_dofs[cell][i / values.size() * weights.size() + node];
          rows.add(column, weights[node]);
          coarse_fixed[column] |= fixed[dofs[i]];
        }
      }
    }
  }
  coarse.map->merge_copies(coarse_fixed, std::bit_or<std::uint8_t>());
  HostMatrix matrix = rows.finish(coarse.map);
  for (std::size_t k = 0; k < matrix.columns.size(); ++k) {
    if (coarse_fixed[matrix.columns[k]] != 0) matrix.values[k] = 0;
  }
  fixed.assign(coarse_fixed.begin(), coarse_fixed.begin() + coarse.map->owned());
  return matrix;
}

HostMatrix discrete_gradient(const Space& scalars, const VectorSpace& vectors) {
  return by_functionals(vectors, scalars.map, [&](std::int32_t cell, const Functional& functional, auto& rows) {
    Point along = functional.direction;
    if (vectors.family() == Family::hdiv) along = {-along[1], along[0], 0};
    const std::vector<Point> gradients = scalars.element(cell).gradients(functional.at);
    for (std::size_t node = 0; node < gradients.size(); ++node) {
      double slope = 0;
      for (int axis = 0; axis < scalars.mesh->dimension; ++axis) slope += along[axis] * gradients[node][axis];
      if (std::abs(slope) > negligible) rows.add(scalars.cell_dofs[cell][node], slope);
    }
  });
}

HostMatrix discrete_curl(const VectorSpace& edges, const VectorSpace& faces) {
  std::int32_t known_cell = -1;
  std::vector<BasisEntry> basis;
  return by_functionals(faces, edges.map(), [&](std::int32_t cell, const Functional& functional, auto& rows) {
    if (std::exchange(known_cell, cell) != cell) basis = edges.basis(cell);
    const Element& element = Element::of(edges.mesh()->shape(cell), edges.order());
    const std::vector<Point> gradients = element.gradients(functional.at);
    const auto dofs = edges.cell_dofs()[cell];
    std::vector<double> curls(dofs.size(), 0.0);
    for (const auto& [entry, function, value] : basis) {
      // direction . (grad φ × e) = e . (direction × grad φ)
      const int next = (entry / element.size() + 1) % 3, last = (next + 1) % 3;
      const Point& gradient = gradients[entry % element.size()];
      curls[function] +=
          value * (functional.direction[next] * gradient[last] - functional.direction[last] * gradient[next]);
    }
    for (std::size_t function = 0; function < dofs.size(); ++function) {
      if (std::abs(curls[function]) > negligible) rows.add(dofs[function], curls[function]);
    }
  });
}

HostMatrix axis_interpolation(const Space& scalars, int axis, const VectorSpace& vectors) {
  return by_functionals(vectors, scalars.map, [&](std::int32_t cell, const Functional& functional, auto& rows) {
    const Point direction = vectors.physical_direction(cell, functional);
    const bool is_across =
        std::abs(direction[axis]) < negligible * std::hypot(direction[0], direction[1], direction[2]);
    const std::vector<double> values = scalars.element(cell).values(functional.at);
    for (std::size_t node = 0; node < values.size(); ++node) {
      // hypre needs the zeros, to find a diagonal in every row of its products.
      if (std::abs(values[node]) > negligible)
        rows.add(scalars.cell_dofs[cell][node], is_across ? 0 : direction[axis] * values[node]);
    }
  });
}

}  // namespace infem
