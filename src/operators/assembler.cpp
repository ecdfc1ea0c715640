#include "operators/assembler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "operators/cpu/bilinear_kernel.hpp"
#include "operators/row_exchange.hpp"

namespace infem {
namespace {

/// The matrix of unit diffusion along `axis` by finite differences between the nodes, [column][row].
std::vector<double> edge_matrix(const Element& element, int axis) {
  const std::vector<double>& line = element.line_nodes();
  const int last = element.order();
  const int size = element.size();
  std::vector<double> matrix(static_cast<std::size_t>(size) * size, 0.0);
  for (int node = 0; node < size; ++node) {
    double weight = 1;
    int next = node;
    for (int other = 0, stride = 1; other < dimension_of(element.shape()); ++other, stride *= last + 1) {
      const int i = node / stride % (last + 1);
      if (other != axis) {
        weight *= 0.5 * (line[std::min(i + 1, last)] - line[std::max(i - 1, 0)]);
      } else if (i < last) {
        weight /= line[i + 1] - line[i];
        next = node + stride;
      }
    }
    if (next == node) continue;
    matrix[node * size + node] += weight;
    matrix[next * size + next] += weight;
    matrix[node * size + next] = matrix[next * size + node] = -weight;
  }
  return matrix;
}

}  // namespace

Assembler::Assembler(const OperatorPattern& pattern)
    : space_(pattern.space()->device() == cpu_device()
                 ? pattern.space()
                 : std::make_shared<FieldSpace>(pattern.space()->shared_space(), cpu_device())),
      constraints_(pattern.constraints()) {
  find_sparsity();
}

void Assembler::find_sparsity() {
  const Space& space = space_->space();
  // Small cells are many, and searching the rows for each costs more than all the rest. Large ones would need more
  // memory for the list than for the matrix, so they have one only in a small mesh.
  constexpr double widest_listed = 4, short_list = 1e6;
  for (const CellBlock& block : space.mesh->blocks) {
    const int width = Element::of(block.shape, space.order).size() * space.components;
    const bool is_listed = width <= widest_listed || 1.0 * space.mesh->cell_count() * width * width <= short_list;
    places_.add_block(block.count, is_listed ? width * width : 0);
  }
  HostMatrix cells;
  for (std::int32_t cell = 0; cell < space.mesh->cell_count(); ++cell) {
    int entry = 0;
    for (const std::int32_t dof : space.cell_dofs[cell]) cells.add(dof, entry++);
    cells.end_row();
  }
  const HostMatrix cells_of_dof = cells.local_transpose(space.map->stored());
  std::vector<std::int32_t> last_row(space.map->stored(), -1);
  std::vector<std::int32_t> place(space.map->stored());
  for (std::int32_t row = 0; row < space.map->stored(); ++row) {
    for (std::int32_t k = cells_of_dof.offsets[row]; k < cells_of_dof.offsets[row + 1]; ++k) {
      for (const std::int32_t column : space.cell_dofs[cells_of_dof.columns[k]]) {
        if (std::exchange(last_row[column], row) != row) sparsity_.columns.push_back(column);
      }
    }
    std::sort(sparsity_.columns.begin() + sparsity_.offsets.back(), sparsity_.columns.end());
    sparsity_.end_row();
    for (std::int32_t k = sparsity_.offsets[row]; k < sparsity_.offsets[row + 1]; ++k) place[sparsity_.columns[k]] = k;
    for (std::int32_t k = cells_of_dof.offsets[row]; k < cells_of_dof.offsets[row + 1]; ++k) {
      const auto dofs = space.cell_dofs[cells_of_dof.columns[k]];
      const auto places = places_[cells_of_dof.columns[k]];
      const auto entry = static_cast<std::size_t>(cells_of_dof.values[k]);
      for (std::size_t i = 0; !places.empty() && i < dofs.size(); ++i) places[i * dofs.size() + entry] = place[dofs[i]];
    }
  }
}

void Assembler::add_cell(std::int32_t cell, const double* matrix, std::size_t stride,
                         std::vector<double>& values) const {
  if (const auto places = places_[cell]; !places.empty()) {
    for (std::size_t i = 0; i < places.size(); ++i) values[places[i]] += matrix[i * stride];
    return;
  }
  const auto dofs = space_->space().cell_dofs[cell];
  thread_local std::vector<int> ascending;
  ascending.resize(dofs.size());
  std::iota(ascending.begin(), ascending.end(), 0);
  std::ranges::sort(ascending, {}, [&](int entry) { return dofs[entry]; });
  for (std::size_t row = 0; row < dofs.size(); ++row) {
    std::int32_t k = sparsity_.offsets[dofs[row]];
    for (const int column : ascending) {
      while (sparsity_.columns[k] != dofs[column]) ++k;
      values[k] += matrix[(column * dofs.size() + row) * stride];
    }
  }
}

HostMatrix Assembler::assemble(const StoredOperator& stored) const {
  std::vector<double> values(sparsity_.columns.size(), 0.0);
  const auto& parts = stored.pattern()->parts();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto& part = parts[i];
    cpu::for_each_cell_matrix(part.plan(*space_, Precision::float64), stored.coefficients_on_host(i),
                              [&](std::int32_t place, const double* matrix, std::size_t stride) {
                                add_cell(part.cells->cells[place], matrix, stride, values);
                              });
  }
  return finish(values);
}

HostMatrix Assembler::assemble_edge_laplacian(const StoredOperator& stored) const {
  const Space& space = space_->space();
  const int dimension = space.mesh->dimension;
  std::vector<double> values(sparsity_.columns.size(), 0.0);
  const auto& parts = stored.pattern()->parts();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const CellSet& cells = *parts[i].cells;
    if (cells.face != whole_cell) continue;
    const Element& element = Element::of(cells.shape, space.order);
    const int nodes = element.size();
    const std::vector<double> stiffness = axis_stiffness(stored, i);
    for (int axis = 0; axis < dimension; ++axis) {
      const std::vector<double> unit = edge_matrix(element, axis);
      for (int entry = 0; entry < nodes * nodes; ++entry) {
        for (std::int32_t place = 0; unit[entry] != 0 && place < cells.size() * space.components; ++place) {
          const auto dofs = space.cell_dofs[cells.cells[place / space.components]].subspan(
              static_cast<std::size_t>(place % space.components) * nodes);
          const auto row = sparsity_.offsets.begin() + dofs[entry % nodes];
          const auto columns = sparsity_.columns.begin();
          const auto k = std::lower_bound(columns + row[0], columns + row[1], dofs[entry / nodes]) - columns;
          values[k] += unit[entry] * stiffness[static_cast<std::size_t>(place) * dimension + axis];
        }
      }
    }
  }
  return finish(values);
}

HostMatrix Assembler::finish(const std::vector<double>& values) const {
  const MatrixAxis axis{*space_->space().map, constraints_->is_fixed()};
  return sum_into_owned_rows(sparsity_, values, axis, axis);
}

std::vector<double> axis_stiffness(const StoredOperator& stored, std::size_t part) {
  const OperatorPattern::Part& source = stored.pattern()->parts()[part];
  const auto& cells = source.cells;
  const int dimension = dimension_of(cells->shape);
  const std::size_t width = static_cast<std::size_t>(stored.pattern()->space()->space().components) * dimension;
  const std::size_t points = source.rule.points.size();
  const std::vector<double> coefficients = stored.coefficients_on_host(part);
  std::vector<double> stiffness(cells->size() * width, 0.0);
  for (const BilinearTerm& term : source.terms) {
    const int axis = term.test_slot % (dimension + 1) - 1;
    if (term.test_slot != term.trial_slot || axis < 0) continue;
    const int entry = term.test_slot / (dimension + 1) * dimension + axis;
    for (std::int32_t cell = 0; cell < cells->size(); ++cell) {
      for (std::size_t point = 0; point < points; ++point) {
        stiffness[cell * width + entry] +=
            term.factor * coefficients[source.value_index(cell, term.coefficient, point)];
      }
    }
  }
  return stiffness;
}

}  // namespace infem
