#include "model/coarse_description.hpp"

#include <algorithm>
#include <optional>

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

std::optional<ModelDescription> with_lower_order(const ModelDescription& fine) {
  const int order = fine.pde.state.order, lower = (order + 1) / 2;
  if (lower == order) return std::nullopt;
  ModelDescription coarse = fine;
  coarse.pde.state.order = lower;
  return coarse;
}

/// The prior's solves, and the passes over the cells, do not shrink with the state's order.
double action_work(const ModelDescription& description) {
  const FieldDescription& state = description.pde.state;
  return state.components * description.mesh.node_count(state.order) + description.mesh.node_count(1);
}

}  // namespace

std::vector<ModelDescription> coarser_descriptions(const ModelDescription& fine, int ranks) {
  std::vector<ModelDescription> descriptions;
  for (const auto& coarse : {on_coarser_mesh(fine, ranks), with_lower_order(fine)}) {
    if (!coarse || coarse->mesh.node_count(coarse->pde.state.order) < fewest_coarse_nodes) continue;
    // The error of the smallest full rule is no larger than that of the level itself.
    PdeDescription& pde = descriptions.emplace_back(*coarse).pde;
    pde.quadrature_degree = std::min(pde.quadrature_degree, 2 * pde.state.order);
  }
  return descriptions;
}

double relative_cost(const ModelDescription& coarse, const ModelDescription& fine) {
  return action_work(coarse) / action_work(fine);
}

}  // namespace infem
