#include "model/coarse_description.hpp"

#include <algorithm>
#include <optional>

#include "model/mesh_size.hpp"

namespace infem {
namespace {

/// With fewer nodes of the state, a level resolves the sensors too poorly to guide the next, and saves little time.
constexpr double fewest_coarse_nodes = 4000;

/// Independent unknowns vary from cell to cell, and a covariance matrix is for the fine unknowns alone.
bool holds_on_any_mesh(const PriorDescription& prior) {
  return prior.kind != PriorDescription::Kind::independent && prior.covariance.empty();
}

std::optional<ModelDescription> on_coarser_mesh(const ModelDescription& fine, int ranks) {
  const std::optional<MeshSource> mesh = fine.mesh.coarser(ranks);
  if (!mesh) return std::nullopt;
  ModelDescription coarse = fine;
  coarse.mesh = *mesh;
  for (ParameterDescription& parameter : coarse.parameters) {
    if (parameter.coarsen > 0) {
      --parameter.coarsen;
    } else if (!parameter.regions && !holds_on_any_mesh(parameter.prior)) {
      return std::nullopt;
    }
  }
  return coarse;
}

/// A system's spaces may be stable together only at the orders that they were given.
std::optional<ModelDescription> with_lower_order(const ModelDescription& fine) {
  const int order = fine.pde.states.front().order, lower = (order + 1) / 2;
  if (lower == order || fine.pde.is_system()) return std::nullopt;
  ModelDescription coarse = fine;
  coarse.pde.states.front().order = lower;
  return coarse;
}

/// The prior's solves, and the passes over the cells, do not shrink with the state's order.
double action_work(const ModelDescription& description) {
  double work = description.mesh.node_count(1);
  for (const StateDescription& state : description.pde.states) work += unknown_count(description.mesh, state);
  return work;
}

/// Of the state that has most. The unknowns of a vector family count as nodes with a component for each axis.
double state_nodes(const ModelDescription& description) {
  double most = 0;
  for (const StateDescription& state : description.pde.states) {
    most = std::max(most, unknown_count(description.mesh, state) / state.components);
  }
  return most;
}

}  // namespace

std::vector<ModelDescription> coarser_descriptions(const ModelDescription& fine, int ranks, LevelChoice choice) {
  std::vector<ModelDescription> descriptions;
  // A mesh for waves has just enough nodes in a wavelength. With fewer, they arrive out of phase.
  if (fine.pde.time && fine.pde.time->is_second_order()) return descriptions;
  for (const auto& coarse : {on_coarser_mesh(fine, ranks), with_lower_order(fine)}) {
    if (!coarse || (choice == LevelChoice::all_worth_solving && state_nodes(*coarse) < fewest_coarse_nodes)) continue;
    // The error of the smallest full rule is no larger than that of the level itself.
    PdeDescription& pde = descriptions.emplace_back(*coarse).pde;
    pde.quadrature_degree = std::min(pde.quadrature_degree, 2 * std::max(1, highest_order(pde.states)));
  }
  return descriptions;
}

double relative_cost(const ModelDescription& coarse, const ModelDescription& fine) {
  return action_work(coarse) / action_work(fine);
}

}  // namespace infem
