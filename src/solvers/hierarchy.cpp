#include "solvers/hierarchy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "operators/transfer.hpp"
#include "solvers/algebraic_levels.hpp"
#include "solvers/direct.hpp"
#include "solvers/upwinding.hpp"

namespace infem {
namespace {

/// A level of at most this many unknowns is inverted.
constexpr std::int64_t dense_size = 130;
/// Up to this stretch, a smoother of higher degree is cheaper than assembling for AMG.
constexpr double largest_smoothed_stretch = 12;

class SparseTransfer final : public Transfer {
 public:
  SparseTransfer(const AlgebraicLevel& level, const std::shared_ptr<Device>& device)
      : interpolation_(level.interpolation, device), restriction_(level.restriction, device) {}
  void add_interpolation(const Vector& coarse, Vector& fine) const override {
    interpolation_.multiply(coarse, fine, 1);
  }
  void apply_transpose(const Vector& fine, Vector& coarse) const override { restriction_.apply(fine, coarse); }

 private:
  SparseMatrix interpolation_, restriction_;
};

/// [component][axis]. With one coefficient every cell has these proportions, and no value need be read.
std::vector<double> axis_factors(const OperatorPattern::Part& part, const Space& space) {
  const int dimension = space.mesh->dimension;
  std::vector<double> factors(static_cast<std::size_t>(space.components) * dimension, 0.0);
  for (const BilinearTerm& term : part.terms) {
    const int axis = term.test_slot % (dimension + 1) - 1;
    if (term.test_slot == term.trial_slot && axis >= 0)
      factors[term.test_slot / (dimension + 1) * dimension + axis] += term.factor;
  }
  return factors;
}

/// The root mean square over the cells of their aspect ratio, as the operator sees it: anisotropic coefficients count.
double measure_stretch(const StoredOperator& stored) {
  const OperatorPattern& pattern = *stored.pattern();
  const Mesh& mesh = pattern.space()->mesh();
  if (!mesh.is_tensor_product()) return 1;
  const auto dimension = static_cast<std::size_t>(mesh.dimension);
  double sum = 0;
  double count = 0;
  for (std::size_t part = 0; part < pattern.parts().size(); ++part) {
    if (pattern.parts()[part].cells->face != whole_cell) continue;
    const auto& source = pattern.parts()[part];
    const std::vector<double> stiffness =
        source.coefficient_count == 1 ? axis_factors(source, pattern.space()->space()) : axis_stiffness(stored, part);
    for (std::size_t first = 0; first < stiffness.size(); first += dimension) {
      const auto [weak, strong] =
          std::ranges::minmax(std::span(stiffness).subspan(first, dimension), {}, [](double x) { return std::abs(x); });
      sum += strong == 0 ? 1 : std::min(std::abs(strong / weak), 1e12);
      ++count;
    }
  }
  count = mesh.communicator.sum(count);
  return count == 0 ? 1 : std::sqrt(mesh.communicator.sum(sum) / count);
}

double largest_factor(const OperatorPattern& pattern) {
  double largest = 0;
  for (const auto& part : pattern.parts()) {
    for (const BilinearTerm& term : part.terms) largest = std::max(largest, std::abs(term.factor));
  }
  return pattern.space()->mesh().communicator.max(largest);
}

/// The space of the level after `fine`, or null.
std::shared_ptr<const Space> coarser_space(const Space& fine, Hierarchy::AmgBelow amg) {
  if (fine.map->global_size() <= dense_size) return nullptr;
  if (fine.order > 1) return make_space(fine.mesh, (fine.order + 1) / 2, fine.components);
  if (amg == Hierarchy::AmgBelow::order_one) return nullptr;
  if (fine.mesh->coarser && fine.mesh->is_tensor_product()) return make_space(fine.mesh->coarser, 1, fine.components);
  return nullptr;
}

Vector single_precision(const std::shared_ptr<const Layout>& layout, const std::vector<double>& values) {
  Vector single = Vector::uninitialized(layout, Precision::float32);
  single.assign(1, Vector::from_host(layout, values));
  return single;
}

Chebyshev algebraic_smoother(const HostMatrix& matrix, const std::shared_ptr<const Layout>& layout,
                             Chebyshev::Options options) {
  const IndexMap& map = *matrix.column_map;
  std::vector<double> noise(map.owned());
  for (std::int32_t row = 0; row < map.owned(); ++row) noise[row] = random_uniform(0, map.global_number(row)) - 0.5;
  return {std::make_shared<SparseMatrix>(matrix, layout->device()), Vector::from_host(layout, matrix.diagonal()),
          Vector::from_host(layout, noise), options};
}

/// Scaled by their sums, the rows of an upwinded matrix have all eigenvalues in the unit disc. These lie far from the
/// real axis, where only a polynomial with its roots close together stays small.
Chebyshev upwind_smoother(const HostMatrix& matrix, const std::shared_ptr<const Layout>& layout, Precision precision,
                          const std::vector<std::uint8_t>& fixed) {
  std::vector<double> sums = matrix.diagonal();
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    double sum = 0;
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) sum += std::abs(matrix.values[k]);
    sums[row] = !fixed.empty() && fixed[row] != 0 ? 0 : std::copysign(sum, sums[row]);
  }
  Vector scales = Vector::uninitialized(layout, precision);
  scales.assign(1, Vector::from_host(layout, sums));
  return {std::make_shared<SparseMatrix>(matrix, layout->device()), std::move(scales), {}, {3, 4, 1}};
}

/// The smoother leaves alone an entry whose diagonal is zero, so the solve would seem to converge without it.
void require_regular_diagonal(const Vector& diagonal, double free_count) {
  Vector inverse = diagonal;  // NOLINT(performance-unnecessary-copy-initialization): the device changes it
  inverse.device().invert_entries(inverse.owned());
  if (!(std::abs(dot(diagonal, inverse) - free_count) < 0.5)) {
    throw SolveError("the operator has a zero on its diagonal, or coefficients that differ by a factor above 1e35");
  }
}

}  // namespace

bool multiplies_assembled(const Space& space) { return space.order == 1 && !space.mesh->is_tensor_product(); }

bool is_too_stretched_to_smooth(const StoredOperator& sample) {
  return measure_stretch(sample) > largest_smoothed_stretch;
}

Hierarchy::Hierarchy(const StoredOperator& sample, AmgBelow amg) {
  const OperatorPattern& pattern = *sample.pattern();
  const IndexMap& map = pattern.space()->layout()->map();
  const auto& fixed = pattern.constraints()->is_fixed();
  free_count_ = map.communicator().sum(static_cast<double>(std::count(fixed.begin(), fixed.begin() + map.owned(), 0)));
  factor_ = 1 / largest_factor(pattern);
  stretch_ = measure_stretch(sample);
  add_level(pattern, pattern.space(), factor_);
  if (amg == AmgBelow::first_level || stretch_ > largest_smoothed_stretch) {
    smoothing_ = {3, 16};
  } else {
    // Stretching by s pushes the modes that the coarser level cannot hold down to 1 / s² of the spectrum.
    smoothing_ = {static_cast<int>(std::lround(2 * stretch_)), 4 * stretch_ * stretch_};
    // The eigenvalues of simplices spread further.
    if (!pattern.space()->mesh().is_tensor_product()) smoothing_.range = 7;
    while (auto space = coarser_space(levels_.back().space()->space(), amg)) {
      add_level(*levels_.back().coarsening.pattern(), std::make_shared<FieldSpace>(space, pattern.space()->device()),
                1);
    }
  }
  const OperatorPattern& last = *levels_.back().coarsening.pattern();
  assembler_.emplace(last);
  const Space& space = last.space()->space();
  // Elasticity on cubes counts as stretched: 2:1 at a Poisson's ratio of 1/3, and 4:1 at 0.47.
  const bool is_compact = !space.mesh->is_tensor_product() || (space.order == 1 && stretch_ <= 4);
  if (space.components == space.mesh->dimension && is_compact && ends_in_amg()) {
    rigid_motions_ = rigid_motions(space, last.constraints()->is_fixed());
  }
}

void Hierarchy::add_level(const OperatorPattern& finer, const std::shared_ptr<const FieldSpace>& space, double factor) {
  if (!levels_.empty()) levels_.back().from_coarser = make_transfer(*space, *finer.space(), Precision::float32);
  levels_.push_back({Coarsening(finer, space, factor), single_precision(space->layout(), space->space().noise()), {}});
}

bool Hierarchy::ends_in_amg() const { return levels_.back().noise.global_size() > dense_size; }

bool Hierarchy::has_coarser_meshes() const {
  return &levels_.back().space()->mesh() != &levels_.front().space()->mesh();
}

bool Hierarchy::upwinds() const {
  const Space& space = levels_.back().space()->space();
  return !levels_.back().coarsening.pattern()->is_symmetric() && space.components == 1 && space.order == 1;
}

bool Hierarchy::needs_guide() const {
  const Space& space = levels_.back().space()->space();
  return space.mesh->is_tensor_product() && (stretch_ > 1.5 || space.order > 1);
}

std::shared_ptr<const Multigrid> Hierarchy::make_cycle(const StoredOperator& stored) const {
  const double scale = 1 / stored.largest_coefficient();
  if (!std::isnormal(scale)) throw SolveError("the operator's coefficients overflowed, or are all zero");
  std::vector<Multigrid::Level> levels;
  std::shared_ptr<const StoredOperator> current;
  HostMatrix last_matrix;
  for (const Level& level : levels_) {
    const bool first = !current;
    current = std::make_shared<StoredOperator>(level.coarsening.apply(first ? stored : *current, first ? scale : 1));
    const bool is_last = &level == &levels_.back();
    if (is_last) last_matrix = assembler_->assemble(*current);
    if (is_last && !ends_in_amg()) break;
    if (is_last && upwinds()) {
      last_matrix = upwinded(std::move(last_matrix));
      levels.push_back({upwind_smoother(last_matrix, current->layout(), Precision::float32,
                                        current->pattern()->constraints()->is_fixed()),
                        nullptr});
      if (first) require_regular_diagonal(levels.back().smoother.inverse_diagonal(), free_count_);
      break;
    }
    Vector diagonal = current->diagonal();
    if (first) require_regular_diagonal(diagonal, free_count_);
    std::shared_ptr<const Operator> matrix = current;
    if (multiplies_assembled(level.space()->space()))
      matrix = std::make_shared<SparseMatrix>(last_matrix, level.space()->device());
    levels.push_back({Chebyshev(matrix, std::move(diagonal), level.noise, smoothing_), level.from_coarser});
  }
  Multigrid::Bottom bottom;
  if (ends_in_amg()) {
    bottom = add_algebraic_levels(*current, std::move(last_matrix), levels);
  } else {
    const HostMatrix inverse = dense_inverse(last_matrix, current->pattern()->constraints()->is_fixed());
    bottom = {std::make_shared<SparseMatrix>(inverse, current->layout()->device()), current->layout()};
  }
  return std::make_shared<Multigrid>(std::move(levels), std::move(bottom), factor_ * scale);
}

Multigrid::Bottom Hierarchy::add_algebraic_levels(const StoredOperator& last, HostMatrix matrix,
                                                  std::vector<Multigrid::Level>& levels) const {
  const Space& space = last.pattern()->space()->space();
  const std::shared_ptr<Device>& device = last.layout()->device();
  // Aggregates end at the ranks' borders, so each rank may keep two of them, with six unknowns each.
  const std::int64_t coarsest_size = std::max<std::int64_t>(dense_size, 12 * space.mesh->communicator.size());
  std::vector<AlgebraicLevel> below;
  if (rigid_motions_.count > 0) {
    below = aggregated_levels(std::exchange(matrix, {}), rigid_motions_, coarsest_size);
  } else {
    auto guide = needs_guide() ? std::optional(assembler_->assemble_edge_laplacian(last)) : std::nullopt;
    below =
        algebraic_levels(std::move(matrix), std::move(guide), {space.mesh->dimension, space.components, dense_size});
  }
  for (AlgebraicLevel& level : below) {
    levels.back().from_coarser = std::make_shared<SparseTransfer>(level, device);
    const IndexMap& map = *level.matrix.column_map;
    const auto layout = std::make_shared<Layout>(device, std::make_shared<IndexMap>(map.communicator(), map.owned()));
    if (map.global_size() <= coarsest_size) {
      return {std::make_shared<SparseMatrix>(dense_inverse(level.matrix, {}), device), layout};
    }
    levels.push_back({upwinds() ? upwind_smoother(upwinded(std::move(level.matrix)), layout, Precision::float64, {})
                                : algebraic_smoother(level.matrix, layout, {2, 5}),
                      nullptr});
    level = {};
  }
  return {};  // nothing was worth coarsening: the last level is diagonally dominant
}

std::string Hierarchy::description() const {
  std::vector<int> orders;
  int meshes = 0;
  for (const Level& level : levels_) {
    if (&level.space()->mesh() == &levels_.front().space()->mesh()) {
      orders.push_back(level.space()->space().order);
    } else {
      ++meshes;
    }
  }
  std::string text = fmt::format("order {}", orders.front());
  if (orders.size() > 1) text += fmt::format(" to {}", orders.back());
  if (meshes > 0) text += fmt::format(", {} coarser mesh{}", meshes, meshes > 1 ? "es" : "");
  if (ends_in_amg()) text += ", AMG";
  if (stretch_ > largest_smoothed_stretch) text += fmt::format(" for cells stretched {:.0f}:1", stretch_);
  return text;
}

}  // namespace infem
