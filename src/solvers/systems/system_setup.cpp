#include "solvers/systems/system_setup.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "solvers/systems/matrix_algebra.hpp"

namespace infem {
namespace {

/// Of the product of the trial and the test function of the carrier, or of their gradients, over the cells.
std::vector<Integral> unit_integral(const SystemField& field, const FormSpaces& spaces, bool of_gradients) {
  const Space& space = field.unknowns->carrier()->space();
  form::Expr density;
  for (int component = 0; component < space.components; ++component) {
    for (int axis = of_gradients ? 0 : form::Symbol::value; axis < (of_gradients ? space.mesh->dimension : 0); ++axis)
      density = density + form::field(field.trial, component, axis) * form::field(field.test, component, axis);
  }
  return {{density, spaces.geometry->cells(), 2 * space.order}};
}

}  // namespace

SystemSetup::SystemSetup(const SystemForm& form, const SystemStructure& structure, SolverKind kind,
                         const std::shared_ptr<Device>& device)
    : form_(form), structure_(structure), kind_(kind) {
  std::vector<double> is_free;
  for (const SystemField& field : form.fields()) {
    const auto layout = std::make_shared<Layout>(device, field.unknowns->layout()->shared_map());
    const std::size_t size = layout->map().owned();
    std::vector<std::int32_t> places(size), counting(size + 1);
    std::iota(places.begin(), places.end(), static_cast<std::int32_t>(is_free.size()));
    std::iota(counting.begin(), counting.end(), 0);
    SparseRows placing{size, size, upload(device, places), upload(device, counting), upload(device, counting), {}};
    fields_.push_back({layout, upload(device, places), std::move(placing), {field, layout, kind == SolverKind::amg}});
    for (std::size_t i = 0; i < size; ++i) is_free.push_back(field.is_fixed[i] == 0 ? 1 : 0);
  }
  layout_ = plain_layout(*layout(0), is_free.size());
  is_free_ = Vector::from_host(layout_, is_free);
}

Vector SystemSetup::part(const Vector& whole, std::size_t field) const {
  Vector part = Vector::uninitialized(layout(field));
  part.device().gather(part.owned(), whole.owned(), fields_[field].places);
  return part;
}

void SystemSetup::set_part(Vector& whole, std::size_t field, const Vector& part) const {
  whole.device().multiply_sparse(whole.owned(), 1, fields_[field].placing, part.owned(), 0);
}

SystemSetup::Block SystemSetup::block(const SystemOperator& system, std::size_t row, std::size_t column,
                                      bool is_transposed) {
  const std::tuple key(row, column, is_transposed);
  if (const auto known = constant_blocks_.find(key); known != constant_blocks_.end()) return known->second;
  if (is_transposed) std::swap(row, column);
  HostMatrix matrix = system.assemble(row, column);
  if (row != column) drop_round_off(matrix);
  if (is_transposed) matrix = transposed(matrix);
  const auto on_device = std::make_shared<SparseMatrix>(matrix, layout_->device());
  Block block{std::make_shared<HostMatrix>(std::move(matrix)), on_device};
  if (!form_.varies(row, column)) constant_blocks_[key] = block;
  return block;
}

StoredOperator SystemSetup::matrix_free(const SystemOperator& system, std::size_t field, bool is_transposed) {
  const StoredOperator stored = system.matrix_free(field);
  auto& [plain, turned] = fields_[field].patterns;
  if (!plain) plain = stored.pattern();
  if (plain->space()->device() != layout_->device()) plain = plain->on(layout_->device());
  if (!is_transposed || plain->is_symmetric()) return stored.with_pattern(plain);
  if (!turned) turned = plain->transposed();
  return stored.with_pattern(turned);
}

const Hierarchy& SystemSetup::hierarchy(const StoredOperator& sample, const Tactics& tactics) {
  using enum Hierarchy::AmgBelow;
  const auto amg =
      kind_ == SolverKind::amg ? first_level : (tactics.has_amg_below_order_one ? order_one : coarsest_mesh);
  return hierarchies_.try_emplace({sample.pattern().get(), tactics.has_amg_below_order_one}, sample, amg).first->second;
}

void SystemSetup::keep_only(const Tactics& tactics) {
  std::erase_if(hierarchies_, [&](const auto& entry) { return entry.first.second != tactics.has_amg_below_order_one; });
}

const HostMatrix& SystemSetup::unit_mass(std::size_t field) {
  std::optional<HostMatrix>& mass = fields_[field].unit_mass;
  if (mass) return *mass;
  const SystemField& own = form_.fields()[field];
  mass = SystemForm({own}, unit_integral(own, form_.spaces(), false), {}, form_.spaces()).assemble(0, 0, {});
  std::vector<double> factors = mass->diagonal();
  for (double& factor : factors) factor = 1 / std::sqrt(factor);
  scale_entries(*mass, factors, factors);
  return *mass;
}

const SystemSetup::UnitDiagonals& SystemSetup::unit_diagonals(std::size_t field) {
  std::optional<UnitDiagonals>& diagonals = fields_[field].unit_diagonals;
  if (diagonals) return *diagonals;
  const SystemField& own = form_.fields()[field];
  const auto diagonal = [&](bool of_gradients) {
    const BilinearForm unit(unit_integral(own, form_.spaces(), of_gradients), form_.spaces(), own.trial, own.test,
                            own.constraints);
    return unit.at({}).diagonal().to_host();
  };
  return diagonals.emplace(UnitDiagonals{diagonal(true), diagonal(false)});
}

bool SystemSetup::can_commute(std::size_t field) const {
  const std::vector<std::size_t>& primals = structure_.primals[field];
  return structure_.methods[field] == FieldMethod::mass && !form_.has_block(field, field) && primals.size() == 1 &&
         form_.fields()[primals.front()].unknowns->family() == Family::h1 &&
         structure_.primals[primals.front()].empty() && !form_.fields()[field].unknowns->vector_space();
}

bool SystemSetup::can_move_to_amg() const {
  return std::ranges::any_of(fields_, [&](const Field& field) {
    return std::ranges::any_of(field.patterns, [&](const auto& pattern) {
      const auto known = hierarchies_.find({pattern.get(), false});
      return known != hierarchies_.end() && known->second.has_coarser_meshes() && has_room_for_amg(*pattern->space());
    });
  });
}

std::string SystemSetup::description(std::size_t field, const Tactics& tactics) const {
  const FieldUnknowns& unknowns = *form_.fields()[field].unknowns;
  const Space& space = unknowns.carrier()->space();
  const FieldMethod method = structure_.methods[field];
  if (method == FieldMethod::auxiliary) return AuxiliarySpaces::takes_ads(*unknowns.vector_space()) ? "ADS" : "AMS";
  if (method == FieldMethod::mass) {
    if (structure_.primals[field].empty())
      return space.is_broken && !unknowns.vector_space() ? "cell blocks" : "Chebyshev";
    return tactics.commutes && can_commute(field) ? "weighted BFBT" : "a weighted mass";
  }
  const auto known = hierarchies_.find({fields_[field].patterns.front().get(), tactics.has_amg_below_order_one});
  if (known != hierarchies_.end()) return fmt::format("multigrid ({})", known->second.description());
  if (kind_ == SolverKind::amg) return "AMG";
  if (method == FieldMethod::matrix_free) return "multigrid";
  if (space.is_broken && space.order > 0) return "multigrid (cell blocks, continuous spaces, AMG)";
  return space.order > 1 ? fmt::format("assembled multigrid (order {} to 1, AMG)", space.order) : "AMG";
}

std::string SystemSetup::description(const Tactics& tactics) const {
  if (fields_.size() == 1) return description(0, tactics);
  std::vector<std::string> parts;
  for (const std::size_t field : structure_.order) {
    if (structure_.methods[field] == FieldMethod::multiplier) continue;
    parts.push_back(fmt::format("{} for {}", description(field, tactics), form_.fields()[field].unknowns->name()));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace infem
