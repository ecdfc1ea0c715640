#include "model/coarse_levels.hpp"

#include <optional>
#include <utility>

#include "infem/errors.hpp"
#include "model/coarse_description.hpp"

namespace infem {
namespace {

/// Interpolates the parameters of one level to those of the next finer.
class ParameterTransfer {
 public:
  ParameterTransfer(std::shared_ptr<const Discretization> coarse, std::shared_ptr<const Discretization> fine)
      : coarse_(std::move(coarse)), fine_(std::move(fine)), prolongations_(fine_->parameters.size()) {
    for (std::size_t i = 0; i < prolongations_.size(); ++i) {
      const ParameterBlock &from = coarse_->parameters[i], &to = fine_->parameters[i];
      if (to.description().regions || &from.mesh() == &to.mesh()) continue;
      prolongations_[i].emplace(prolongation(*from.carrier(), *to.carrier()));
    }
  }

  [[nodiscard]] Vector apply(const Vector& coarse) const {
    return carry(coarse, coarse_->parameters, fine_->parameters, &LinearMap::apply);
  }
  [[nodiscard]] Vector apply_transpose(const Vector& fine) const {
    return carry(fine, fine_->parameters, coarse_->parameters, &LinearMap::apply_transpose);
  }

 private:
  [[nodiscard]] Vector carry(const Vector& whole, const ParameterSpace& from, const ParameterSpace& to,
                             Vector (LinearMap::*product)(const Vector&) const) const {
    return to.join([&](std::size_t i) {
      Vector part = from.part(whole, i);
      if (const auto& map = prolongations_[i])
        return to[i].from_carrier(((*map).*product)(from[i].to_carrier(std::move(part))));
      Vector same = Vector::uninitialized(to[i].layout());
      same.assign(1, part);
      return same;
    });
  }

  std::shared_ptr<const Discretization> coarse_, fine_;
  std::vector<std::optional<LinearMap>> prolongations_;  // none for a parameter with the same unknowns on both
};

struct BuiltLevel {
  ModelDescription description;
  std::shared_ptr<const Discretization> parts;
};

/// Outside symmetric problems in boxes, `auto` factorises up to sizes at which that takes more time and memory than
/// multigrid does on the next finer level. A system keeps `auto`, since not every one has a multigrid.
SolverKind solver_below(const BuiltLevel& fine) {
  const Pde& pde = fine.parts->pde;
  const bool keeps_choice = fine.description.solver != SolverKind::automatic || fine.description.pde.is_system() ||
                            pde.solver_plan().is_direct() || (pde.is_symmetric() && fine.parts->mesh->mesh().spacing);
  return keeps_choice ? fine.description.solver : SolverKind::multigrid;
}

std::optional<BuiltLevel> build_below(const BuiltLevel& fine, const std::shared_ptr<Device>& solves,
                                      LevelChoice choice) {
  const std::shared_ptr<const ModelMesh>& fine_mesh = fine.parts->mesh;
  for (ModelDescription& description :
       coarser_descriptions(fine.description, fine_mesh->mesh().communicator.size(), choice)) {
    const int levels = description.pde.states.front().order == fine.description.pde.states.front().order ? 1 : 0;
    if (levels > 0 && !fine_mesh->mesh().coarser) continue;
    description.solver = solver_below(fine);
    try {
      const std::shared_ptr<const ModelMesh> mesh(fine_mesh, &fine_mesh->coarser(levels));
      auto parts = std::make_shared<Discretization>(description, mesh, solves, Reporter::silent(),
                                                    levels == 0 ? fine.parts.get() : nullptr);
      return BuiltLevel{std::move(description), std::move(parts)};
    } catch (const InputError&) {
      continue;
    } catch (const SolveError&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<CoarseLevel> make_coarse_levels(const ModelDescription& description,
                                            const std::shared_ptr<const Discretization>& finest,
                                            const std::shared_ptr<Device>& solves, const Readings& readings,
                                            LevelChoice choice) {
  std::vector<CoarseLevel> levels;
  // Only Newton-CG under a Gaussian prior starts from coarse levels.
  if (choice != LevelChoice::next_of_any_size && !finest->prior->is_gaussian()) return levels;
  BuiltLevel fine{description, finest};
  while (std::optional<BuiltLevel> coarse = build_below(fine, solves, choice)) {
    CoarseLevel& level = levels.emplace_back();
    level.problem = make_reduced_problem(coarse->parts, readings);
    for (std::size_t i = 0; i < description.pde.states.size(); ++i) {
      level.state_dofs += coarse->parts->pde.state_space()[i].layout()->map().global_size();
    }
    level.relative_cost = relative_cost(coarse->description, description);
    if (coarse->parts->prior != fine.parts->prior) {
      const auto transfer = std::make_shared<ParameterTransfer>(coarse->parts, fine.parts);
      level.prolong = [transfer](const Vector& v) { return transfer->apply(v); };
      level.prolong_transpose = [transfer](const Vector& g) { return transfer->apply_transpose(g); };
    }
    if (choice == LevelChoice::next_of_any_size) break;
    fine = std::move(*coarse);
  }
  return levels;
}

}  // namespace infem
