#include "operators/cpu/box_stencil.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "operators/cpu/box_lines.hpp"
#include "operators/cpu/tables.hpp"
#include "operators/face_matrix.hpp"

namespace infem::cpu {
namespace {

using Part = OperatorPattern::Part;
/// [test corner][trial corner]
using CornerMatrix = std::array<std::array<double, 8>, 8>;

template <class Real>
bool is_uniform(const Part& part, const Real* coefficients) {
  const std::size_t arrays = part.coefficient_count * part.rule.points.size();
  for (std::int32_t first = 0; first < part.cells->size(); first += batch_size) {
    const int lanes = std::min(batch_size, part.cells->size() - first);
    const Real* batch = coefficients + first * arrays;
    for (std::size_t i = 0; i < arrays * batch_size; i += batch_size) {
      if (std::count(batch + i, batch + i + lanes, coefficients[i]) != lanes) return false;
    }
  }
  return true;
}

template <class Real>
CornerMatrix first_cell_matrix(const Part& part, const Real* coefficients) {
  const Element& element = Element::of(part.cells->shape, 1);
  CornerMatrix matrix{};
  for (std::size_t point = 0; point < part.rule.points.size(); ++point) {
    const auto values = element.values(part.rule.points[point]);
    const auto gradients = element.gradients(part.rule.points[point]);
    const auto shape = [&](int node, int slot) { return slot == 0 ? values[node] : gradients[node][slot - 1]; };
    for (const BilinearTerm& term : part.terms) {
      const double weight = term.factor * coefficients[part.value_index(0, term.coefficient, point)];
      for (int i = 0; i < element.size(); ++i) {
        for (int j = 0; j < element.size(); ++j) {
          matrix[i][j] += weight * shape(i, term.test_slot) * shape(j, term.trial_slot);
        }
      }
    }
  }
  return matrix;
}

/// Sums the parts of an operator into the three kinds of row of each line.
class StencilBuilder {
 public:
  /// [first node, between, last][neighbouring line][node before, beside, after]
  using Rows = std::array<double, std::size_t{3} * StencilLine::most_neighbours * 3>;

  StencilBuilder(const Space& space, const BoxLines& box) : space_(space), box_(box), rows_(box.stored) {
    for (std::int32_t line = 0; line < box.stored; ++line) {
      StencilLine& added = lines_.emplace_back(StencilLine{line * box.size, 0, {}});
      std::ranges::fill(added.neighbours, added.start);  // a missing one has no weight
    }
  }

  /// False if the part would make the nodes between the ends of a line differ.
  bool add(const Part& part, const CornerMatrix& matrix) {
    const bool is_across_x =
        FaceMatrix::takes(part) && reference_faces(part.cells->shape)[part.cells->face].axis() == 0;
    if (is_across_x) {
      const int side = Element::of(part.cells->shape, 1).nodes_on_face(part.cells->face).front() % 2;
      for (const std::int32_t cell : part.cells->cells) {
        if (space_.cell_dofs[cell][side] % box_.size != side * (box_.size - 1)) return false;
        add_corners(cell, matrix, side, 2 * side);
      }
      return true;
    }
    const std::vector<std::int32_t> rows = box_.rows_of(space_, *part.cells);
    for (const std::int32_t cell : rows) {
      for (const int side : {0, 1}) {
        add_corners(cell, matrix, side, 2 * side);
        add_corners(cell, matrix, side, 1);
      }
    }
    return !rows.empty();
  }

  /// Most lines have the same rows, which they then share.
  template <class Real>
  std::pair<std::vector<StencilLine>, std::vector<StencilWeights<Real>>> finish() && {
    std::vector<StencilWeights<Real>> weights;
    std::map<Rows, std::int32_t> places;
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      const auto [place, is_new] = places.try_emplace(rows_[line], static_cast<std::int32_t>(weights.size()));
      lines_[line].weights = place->second;
      if (!is_new) continue;
      const double* row = rows_[line].data();
      StencilWeights<Real>& added = weights.emplace_back();
      for (auto* kind : {added.first, added.between, added.last}) {
        for (int i = 0; i < row_size; ++i) kind[i / 3][i % 3] = static_cast<Real>(row[i]);
        kind[0][1] = static_cast<Real>(std::accumulate(row, row + row_size, 0.0));
        row += row_size;
      }
    }
    return {std::move(lines_), std::move(weights)};
  }

 private:
  static constexpr int row_size = StencilLine::most_neighbours * 3;

  /// Adds the rows of the cell's corners on one `side` along x to one `kind` of row of their lines.
  void add_corners(std::int32_t cell, const CornerMatrix& matrix, int side, int kind) {
    const auto dofs = space_.cell_dofs[cell];
    for (int i = side; i < std::ssize(dofs); i += 2) {
      const std::int32_t line = dofs[i] / box_.size;
      for (int j = 0; j < std::ssize(dofs); ++j) {
        const auto step = [&](int axis) { return (j >> axis & 1) - (i >> axis & 1); };
        const int neighbour = (step(1) + 3) % 3 + (step(2) + 3) % 3 * 3;
        lines_[line].neighbours[neighbour] = dofs[j] / box_.size * box_.size;
        rows_[line][kind * row_size + neighbour * 3 + 1 + step(0)] += matrix[i][j];
      }
    }
  }

  const Space& space_;
  const BoxLines& box_;
  std::vector<StencilLine> lines_;
  std::vector<Rows> rows_;
};

template <class Real>
class BoxStencil final : public DeviceRows {
 public:
  BoxStencil(StencilBuilder builder, int line_size, int dimension)
      : line_size_(line_size), neighbour_count_(dimension == 2 ? 3 : 9) {
    std::tie(lines_, weights_) = std::move(builder).finish<Real>();
  }

  void multiply(std::span<const Reals> ys, std::span<const Reals> xs, [[maybe_unused]] double b,
                const Sequel& sequel) const override {
    assert(b == 0);
    constexpr int chunk_entries = 1024;
    constexpr std::size_t worth_threads = 2048;
    const auto count = static_cast<std::int32_t>(lines_.size());
    const std::int32_t chunk = 1 + chunk_entries / line_size_;
    const auto kernel = typed_kernels<Real>().stencil;
#pragma omp parallel if (ys.front().size > worth_threads)
    for (std::size_t column = 0; column < xs.size(); ++column) {
      const StencilJob<Real> job{lines_.data(),
                                 weights_.data(),
                                 line_size_,
                                 neighbour_count_,
                                 static_cast<const Real*>(xs[column].handle),
                                 static_cast<Real*>(ys[column].handle)};
#pragma omp for schedule(static) nowait
      for (std::int32_t begin = 0; begin < count; begin += chunk) {
        const std::int32_t end = std::min(begin + chunk, count);
        kernel(job, begin, end, nullptr);
        const auto size = static_cast<std::size_t>(line_size_);
        if (sequel) sequel(column, {begin * size, end * size});
      }
    }
  }

 private:
  int line_size_, neighbour_count_;
  std::vector<StencilLine> lines_;
  std::vector<StencilWeights<Real>> weights_;
};

template <class Real>
std::unique_ptr<const DeviceRows> make_typed_stencil(const StoredOperator& stored) {
  const FieldSpace& field = *stored.pattern()->space();
  const std::vector<Part>& parts = stored.pattern()->parts();
  const auto coefficients = [&](std::size_t i) { return static_cast<const Real*>(stored.coefficients(i).handle); };
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!is_uniform(parts[i], coefficients(i))) return nullptr;
  }
  const std::optional<BoxLines> box = BoxLines::of(field);
  if (!box) return nullptr;
  StencilBuilder builder(field.space(), *box);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!builder.add(parts[i], first_cell_matrix(parts[i], coefficients(i)))) return nullptr;
  }
  return std::make_unique<BoxStencil<Real>>(std::move(builder), box->size, field.mesh().dimension);
}

}  // namespace

std::unique_ptr<const DeviceRows> make_box_stencil(const StoredOperator& stored) {
  const FieldSpace& field = *stored.pattern()->space();
  if (field.device() != cpu_device() || !field.mesh().spacing || field.space().order != 1 ||
      field.space().components != 1) {
    return nullptr;
  }
  return stored.pattern()->precision() == Precision::float32 ? make_typed_stencil<float>(stored)
                                                             : make_typed_stencil<double>(stored);
}

}  // namespace infem::cpu
