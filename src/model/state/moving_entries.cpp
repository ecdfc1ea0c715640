#include "model/state/moving_entries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "infem/errors.hpp"

namespace infem {
namespace {

Claim stronger_claim(const Claim& a, const Claim& b) {
  return b.rule > a.rule || (b.rule == a.rule && b.cell_id < a.cell_id) ? b : a;
}

LinearMap picking_of(const std::vector<Site>& sites, const std::shared_ptr<const Layout>& from,
                     std::shared_ptr<const Layout> to) {
  HostMatrix rows;
  for (const Site& site : sites) {
    rows.add(site.dof, 1);
    rows.end_row();
  }
  return {rows, from, std::move(to)};
}

/// The unknowns at some sites, as functions of the parameters.
PointMap moving_values(const ModelMesh& mesh, const std::vector<Site>& sites, const FieldValue& value,
                       const Variables& variables) {
  mesh.prepare(value.components);
  std::vector<CellPoint> places;
  for (const Site& site : sites) places.push_back(site.place);
  form::Expr sum;
  PointValues weights;
  for (std::size_t i = 0; i < value.components.size(); ++i) {
    const std::string name = fmt::format("(direction {})", i);
    sum = sum + form::Expr(form::Symbol{.kind = form::Symbol::Kind::constant, .name = name}) * value.components[i];
    std::ranges::transform(sites, std::back_inserter(weights[name]), [&](const Site& site) { return site.weights[i]; });
  }
  return {
      std::make_shared<PointCloud>(mesh.geometry()->mesh(), std::move(places), std::move(weights)), {sum}, variables};
}

}  // namespace

bool is_moving(const FieldValue& value, const ModelMesh& mesh, const Variables& variables) {
  return mesh.is_adjustable(value.components) || variables.holds_parameter(value.components);
}

std::vector<Claim> claim_entries(const ModelMesh& mesh, const IndexMap& map, const std::vector<Rule>& rules) {
  std::vector<Claim> claims(map.stored());
  for (int number = 0; const Rule& rule : rules) {
    const std::vector<double> values = values_at(mesh, rule.sites, rule.moves ? FieldValue{{0.0}, {}} : rule.value);
    for (auto value = values.begin(); const Site& site : rule.sites) {
      claims[site.dof] = stronger_claim(claims[site.dof], {number, mesh.mesh().cell_ids[site.place.cell], *value++});
    }
    ++number;
  }
  map.merge_copies(claims, stronger_claim);
  return claims;
}

std::vector<Site> sites_won(const Mesh& mesh, const Rule& rule, int number, const std::vector<Claim>& claims) {
  std::vector<Site> won;
  std::ranges::copy_if(rule.sites, std::back_inserter(won), [&](const Site& site) {
    return claims[site.dof].rule == number && claims[site.dof].cell_id == mesh.cell_ids[site.place.cell];
  });
  std::ranges::stable_sort(won, {}, &Site::dof);
  won.erase(std::ranges::unique(won, {}, &Site::dof).begin(), won.end());
  return won;
}

PickedEntries::PickedEntries(const StateSpace& space, std::size_t field, const std::vector<Site>& sites,
                             std::string origin)
    : field(field),
      layout(plain_layout(*space[field].layout(), sites.size())),
      picking(picking_of(sites, space[field].layout(), layout)),
      origin(std::move(origin)) {}

std::vector<double> PickedEntries::read(const StateSpace& space, const Vector& whole) const {
  return picking.apply(space.part(whole, field)).to_host();
}

void MovingEntries::add(std::size_t field, const std::vector<Site>& sites, const FieldValue& value,
                        const ModelMesh& mesh, const Variables& variables) {
  parts_.push_back({{space_, field, sites, value.origin}, moving_values(mesh, sites, value, variables)});
  hold_parameters_ = hold_parameters_ || variables.holds_parameter(value.components);
}

void MovingEntries::require_finite(const FieldValues& at) const {
  for (const auto& [entries, values] : parts_) {
    const std::vector<double> found = values.values(at);
    if (!space_.layout()->communicator().any(!std::isfinite(std::reduce(found.begin(), found.end())))) continue;
    throw InputError(entries.origin + ": the value is not finite at the first parameter");
  }
}

Vector MovingEntries::scatter(const Reactions& values) const {
  return space_.join([&](std::size_t field) {
    Vector sum(space_[field].layout());
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const PickedEntries& entries = parts_[i].entries;
      if (entries.field != field) continue;
      sum.add(1, entries.picking.apply_transpose(Vector::from_host(entries.layout, values[i])));
    }
    return sum;
  });
}

Reactions MovingEntries::reactions(const Vector& load) const {
  Reactions result;
  for (const Part& part : parts_) result.push_back(part.entries.read(space_, load));
  return result;
}

Vector MovingEntries::jump(const Vector& state, const FieldValues& at) const {
  Reactions gaps = reactions(state);
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    std::ranges::transform(parts_[i].values.values(at), gaps[i], gaps[i].begin(), std::minus());
  }
  return scatter(gaps);
}

Vector MovingEntries::increment(const FieldValues& at) const {
  Reactions increments;
  for (const Part& part : parts_) increments.push_back(part.values.increments(at));
  return scatter(increments);
}

void MovingEntries::add_transpose(Loads& loads, const FieldValues& at,
                                  std::span<const std::vector<double>> reactions) const {
  for (std::size_t i = 0; i < reactions.size(); ++i) parts_[i].values.add_transpose(loads, at, reactions[i]);
}

void MovingEntries::add_curvature(Loads& loads, const FieldValues& at,
                                  std::span<const std::vector<double>> reactions) const {
  for (std::size_t i = 0; i < reactions.size(); ++i) parts_[i].values.add_curvature(loads, at, reactions[i]);
}

}  // namespace infem
