#include "solvers/hierarchy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/host_limits.hpp"
#include "infem/errors.hpp"
#include "operators/transfer.hpp"
#include "solvers/assembled_cycle.hpp"
#include "solvers/box_halvings.hpp"
#include "solvers/gathering.hpp"
#include "solvers/upwinding.hpp"

namespace infem {
namespace {

/// Up to this stretch, a smoother of higher degree is cheaper than assembling for AMG.
constexpr double largest_smoothed_stretch = 12;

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

/// Whether the operator carries each component along. In a vector field, a lack of symmetry may have other causes.
bool has_advection(const OperatorPattern& pattern) {
  const Space& space = pattern.space()->space();
  if (pattern.is_symmetric()) return false;
  if (space.components == 1) return true;
  const int slots = space.mesh->dimension + 1;
  const auto advects = [&](const BilinearTerm& term) {
    const bool has_one_derivative = (term.test_slot % slots == 0) != (term.trial_slot % slots == 0);
    return has_one_derivative && term.test_slot / slots == term.trial_slot / slots;
  };
  return space.mesh->communicator.any(std::ranges::any_of(pattern.parts(), [&](const OperatorPattern::Part& part) {
    return part.cells->face == whole_cell && std::ranges::any_of(part.terms, advects);
  }));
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

bool has_room_for_amg(const FieldSpace& field) {
  constexpr double bytes_an_entry = 120;  // of the matrix at order 1, with the coarse levels of two operators
  const Space& space = field.space();
  const Mesh& mesh = *space.mesh;
  const double entries = mesh.cell_count() * std::pow(3, mesh.dimension) * space.components * space.components;
  const double needed = mesh.communicator.node().sum(bytes_an_entry * entries);
  const auto limit = shared_memory_limit();
  return !mesh.communicator.any((limit && needed > limit->bytes) ||
                                bytes_an_entry / 2 * entries > static_cast<double>(field.device()->available_bytes()));
}

Hierarchy::Hierarchy(const StoredOperator& sample, AmgBelow amg) {
  const OperatorPattern& pattern = *sample.pattern();
  const IndexMap& map = pattern.space()->layout()->map();
  const auto& fixed = pattern.constraints()->is_fixed();
  free_count_ = map.communicator().sum(static_cast<double>(std::count(fixed.begin(), fixed.begin() + map.owned(), 0)));
  factor_ = 1 / largest_factor(pattern);
  stretch_ = measure_stretch(sample);
  advects_ = has_advection(pattern);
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
  const bool is_scalar_in_box = space.mesh->spacing && space.mesh->is_tensor_product() && space.components == 1;
  if (amg == AmgBelow::coarsest_mesh && is_scalar_in_box && !needs_guide() && !upwinds()) {
    halvings_ = box_halvings(space, last.constraints()->is_fixed(), dense_size);
  }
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

bool Hierarchy::ends_in_amg() const {
  return (halvings_.empty() ? levels_.back().noise.global_size() : halvings_.back().column_map->global_size()) >
         dense_size;
}

bool Hierarchy::has_coarser_meshes() const {
  return &levels_.back().space()->mesh() != &levels_.front().space()->mesh() || !halvings_.empty();
}

bool Hierarchy::upwinds() const { return advects_ && levels_.back().space()->space().order == 1; }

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
    if (is_last && level.noise.global_size() <= dense_size) break;
    if (is_last && upwinds()) {
      last_matrix = upwinded(std::move(last_matrix));
      if (!first && is_worth_gathering(last_matrix)) break;
      levels.push_back({upwind_smoother(last_matrix, current->layout(), Precision::float32,
                                        current->pattern()->constraints()->is_fixed()),
                        nullptr});
      if (first) require_regular_diagonal(levels.back().smoother.inverse_diagonal(), free_count_);
      break;
    }
    Vector diagonal = current->diagonal();
    if (first) require_regular_diagonal(diagonal, free_count_);
    if (is_last && is_worth_gathering(last_matrix)) break;
    std::shared_ptr<const Operator> matrix = current;
    if (multiplies_assembled(level.space()->space()))
      matrix = std::make_shared<SparseMatrix>(last_matrix, level.space()->device());
    levels.push_back({Chebyshev(matrix, std::move(diagonal), level.noise, smoothing_), level.from_coarser});
  }
  Multigrid::Bottom bottom;
  if (levels.size() == levels_.size()) {
    std::vector<AlgebraicLevel> below = levels_below(*current, std::move(last_matrix));
    bottom = add_levels_below(below, upwinds(), levels);
  } else {
    std::vector<AlgebraicLevel> below = levels_below(*current, last_matrix);
    std::vector<std::uint8_t> fixed = current->pattern()->constraints()->is_fixed();
    fixed.resize(last_matrix.row_count());
    bottom = add_assembled_levels({std::move(last_matrix), current->layout(), upwinds(), smoothing_, std::move(fixed)},
                                  below, levels);
  }
  return std::make_shared<Multigrid>(std::move(levels), std::move(bottom), factor_ * scale);
}

std::vector<AlgebraicLevel> Hierarchy::levels_below(const StoredOperator& last, HostMatrix matrix) const {
  std::vector<AlgebraicLevel> levels;
  for (const HostMatrix& interpolation : halvings_) {
    matrix = levels.emplace_back(galerkin_level(std::move(matrix), interpolation)).matrix;
  }
  if (!ends_in_amg()) return levels;
  if (!levels.empty() && is_worth_gathering(matrix)) matrix = gathered(matrix);  // then hypre sends nothing
  if (rigid_motions_.count > 0) return aggregated_levels(matrix, rigid_motions_, dense_size);
  const Space& space = last.pattern()->space()->space();
  auto guide = needs_guide() ? std::optional(assembler_->assemble_edge_laplacian(last)) : std::nullopt;
  std::ranges::move(
      algebraic_levels(std::move(matrix), std::move(guide), {space.mesh->dimension, space.components, dense_size}),
      std::back_inserter(levels));
  return levels;
}

std::string Hierarchy::description() const {
  std::vector<int> orders;
  std::size_t meshes = halvings_.size();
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
