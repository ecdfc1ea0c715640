#include "operators/coarsening.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "operators/straight_simplex.hpp"

namespace infem {
namespace {

/// Each point of a Gauss rule stands for an interval as long as its weight. Gives the share of each fine interval
/// that falls in each coarse one, when the fine rule covers [start, start + length].
std::vector<LocalEntry> line_shares(const std::vector<double>& coarse, const std::vector<double>& fine, double start,
                                    double length) {
  std::vector<LocalEntry> shares;
  double coarse_begin = 0;
  for (std::size_t i = 0; i < coarse.size(); coarse_begin += coarse[i++]) {
    double fine_begin = start;
    for (std::size_t j = 0; j < fine.size(); fine_begin += length * fine[j++]) {
      const double overlap =
          std::min(coarse_begin + coarse[i], fine_begin + length * fine[j]) - std::max(coarse_begin, fine_begin);
      if (overlap > 1e-12) shares.push_back({static_cast<int>(i), static_cast<int>(j), overlap / (length * fine[j])});
    }
  }
  return shares;
}

/// `child` is negative if both rules are on the same cell.
std::vector<LocalEntry> tensor_shares(const Quadrature& coarse, const Quadrature& fine, int dimension, int child) {
  std::vector<LocalEntry> shares = {{0, 0, 1}};
  for (int axis = dimension - 1; axis >= 0; --axis) {
    const auto& to = coarse.line_weights[axis];
    const auto& from = fine.line_weights[axis];
    const auto line = child < 0 ? line_shares(to, from, 0, 1) : line_shares(to, from, 0.5 * ((child >> axis) & 1), 0.5);
    std::vector<LocalEntry> product;
    for (const LocalEntry& outer : shares) {
      for (const LocalEntry& inner : line) {
        product.push_back({outer.row * static_cast<int>(to.size()) + inner.row,
                           outer.column * static_cast<int>(from.size()) + inner.column, outer.value * inner.value});
      }
    }
    shares = std::move(product);
  }
  std::ranges::stable_sort(shares, {}, &LocalEntry::row);
  return shares;
}

/// Shares that fall with the distance, scaled in turn so that each coarse point gets its weight and each fine point
/// gives all of its own (Sinkhorn's iteration).
std::vector<LocalEntry> nearby_shares(const Quadrature& coarse, const Quadrature& fine) {
  std::vector<LocalEntry> shares;
  for (int i = 0; std::cmp_less(i, coarse.points.size()); ++i) {
    for (int j = 0; std::cmp_less(j, fine.points.size()); ++j) {
      const Point& a = coarse.points[i];
      const Point& b = fine.points[j];
      shares.push_back({i, j, std::exp(-std::pow(std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) / 0.3, 2))});
    }
  }
  for (int round = 0; round < 200; ++round) {
    std::vector<double> received(coarse.points.size(), 0.0);
    std::vector<double> given(fine.points.size(), 0.0);
    for (const LocalEntry& share : shares) received[share.row] += share.value * std::abs(fine.weights[share.column]);
    for (LocalEntry& share : shares)
      given[share.column] += share.value *= std::abs(coarse.weights[share.row]) / received[share.row];
    for (LocalEntry& share : shares) share.value /= given[share.column];
  }
  return shares;
}

/// The lowest degree that integrates the terms exactly when the coefficients are constant.
int full_degree(const OperatorPattern::Part& part, int order) {
  const Shape shape = part.cells->shape;
  const bool lowers_degree =
      (shape == Shape::triangle || shape == Shape::tetrahedron) && have_only_gradients(part.terms, dimension_of(shape));
  return 2 * (lowers_degree ? order - 1 : order);
}

/// The parents of `fine`, and where each of their children is in `fine`.
std::shared_ptr<const CellSet> find_parents(const Mesh& mesh, const CellSet& fine,
                                            std::vector<AveragingPlan::Child>& children) {
  std::vector<std::int32_t> place(mesh.coarser->cell_count(), -1);
  for (const std::int32_t cell : fine.cells) place[mesh.parents[cell]] = 0;
  std::vector<std::int32_t> parents;
  for (std::int32_t parent = 0; parent < mesh.coarser->cell_count(); ++parent) {
    if (place[parent] < 0) continue;
    place[parent] = static_cast<std::int32_t>(parents.size());
    parents.push_back(parent);
  }
  children.assign(std::size_t{1} << mesh.dimension, {std::vector<std::int32_t>(parents.size(), -1), {}});
  for (std::int32_t i = 0; i < fine.size(); ++i) {
    children[mesh.child_numbers[fine.cells[i]]].sources[place[mesh.parents[fine.cells[i]]]] = i;
  }
  return std::make_shared<CellSet>(fine.shape, fine.face, std::move(parents));
}

}  // namespace

Coarsening::Coarsening(const OperatorPattern& fine, const std::shared_ptr<const FieldSpace>& space, double factor) {
  const Mesh& mesh = fine.space()->mesh();
  const bool same_mesh = &space->mesh() == &mesh;
  std::vector<OperatorPattern::Part> parts;
  for (const auto& source : fine.parts()) {
    OperatorPattern::Part& part = parts.emplace_back(source);
    part.rule = make_quadrature(source.cells->shape, full_degree(source, space->space().order), source.cells->face);
    AveragingPlan plan;
    if (source.is_mapped && space->space().order <= CondensedRule::highest_order &&
        have_only_gradients(source.terms, mesh.dimension)) {
      const CondensedRule condensed(source.rule, source.cells->shape, space->space().order);
      part.rule = condensed.rule;
      plan.children.push_back({{}, condensed.shares});
    } else if (!is_tensor_product(source.cells->shape)) {
      plan.children.push_back({{}, nearby_shares(part.rule, source.rule)});
    } else if (same_mesh) {
      plan.children.push_back({{}, tensor_shares(part.rule, source.rule, mesh.dimension, -1)});
    } else {
      part.cells = find_parents(mesh, *source.cells, plan.children);
      for (std::size_t child = 0; child < plan.children.size(); ++child) {
        plan.children[child].weights = tensor_shares(part.rule, source.rule, mesh.dimension, static_cast<int>(child));
      }
    }
    // A derivative on the parent is twice that on the child.
    const auto slot_factor = [&](int slot) { return same_mesh || slot % (mesh.dimension + 1) == 0 ? 1.0 : 0.5; };
    for (BilinearTerm& term : part.terms) {
      term.factor *= factor * slot_factor(term.test_slot) * slot_factor(term.trial_slot);
    }
    plan.coarse_cells = part.cells->size();
    plan.coefficient_count = part.coefficient_count;
    plan.fine_points = static_cast<int>(source.rule.points.size());
    plan.coarse_points = static_cast<int>(part.rule.points.size());
    kernels_.push_back(space->kernels().make(std::move(plan)));
  }
  auto constraints = space == fine.space() ? fine.constraints() : fine.constraints()->on(*space);
  pattern_ = std::make_shared<OperatorPattern>(space, std::move(constraints), std::move(parts), Precision::float32,
                                               fine.is_symmetric());
}

StoredOperator Coarsening::apply(const StoredOperator& fine, double scale) const {
  StoredOperator coarse(pattern_);
  for (std::size_t part = 0; part < kernels_.size(); ++part) {
    kernels_[part]->run(fine.coefficients(part), scale, coarse.coefficients(part));
  }
  return coarse;
}

}  // namespace infem
