#include "model/state/dirichlet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "infem/errors.hpp"
#include "model/given/field_values.hpp"
#include "model/state/sites.hpp"

namespace infem {
namespace {

/// Which rule sets an entry, and in which cell it is evaluated: the last, and that with the lowest id.
struct Claim {
  int rule = -1;
  std::uint64_t cell_id = 0;
  double value = 0;

  static Claim stronger(const Claim& a, const Claim& b) {
    return b.rule > a.rule || (b.rule == a.rule && b.cell_id < a.cell_id) ? b : a;
  }
};

/// One component of one condition, or the whole condition on a vector field's trace.
struct Rule {
  FieldValue value;
  std::vector<Site> sites;
  bool is_pin;
  bool moves = false;
};

/// The conditions on one field.
struct FieldRules {
  std::vector<Rule> rules;
  FixedFaces faces;  // with `points`, the same places as multigrid needs them
  std::vector<FixedPoint> points{};

  void add_components(const Space& space, const DirichletCondition& condition, const std::vector<BoundaryFace>& on,
                      Reporter& reporter) {
    const std::vector<Site> pinned = condition.pin ? pinned_sites(space, condition, reporter) : std::vector<Site>();
    require_components(condition.value, condition.components.empty() ? space.components : condition.components.size());
    for (int i = 0; const form::Expr& value : condition.value.components) {
      const int component = condition.components.empty() ? i : condition.components[i];
      rules.push_back({{{value}, condition.value.origin}, sites_on(space, on, component), condition.pin.has_value()});
      std::ranges::copy(on, std::back_inserter(faces[component]));
      if (!pinned.empty()) {
        rules.back().sites = {pinned[component]};
        points.push_back({pinned[component].place, component});
      }
      ++i;
    }
  }

  void add_trace(const VectorSpace& space, const FieldValue& value, const Faces& on) {
    const bool is_scalar = value.components.size() == 1;
    const bool is_zero = std::ranges::all_of(value.components, &form::Expr::is_zero);
    if (!is_zero && (!is_scalar || space.family() == Family::hcurl)) require_components(value, space.mesh()->dimension);
    if (is_scalar && !is_zero && on.has_inner) {
      throw InputError(value.origin +
                       ": some of these faces are inside the mesh, where no side is outward; give a vector");
    }
    rules.push_back({value, sites_on(space, on.all(), is_scalar && !is_zero), false});
  }
};

std::vector<Claim> claim_entries(const ModelMesh& mesh, const IndexMap& map, const std::vector<Rule>& rules) {
  std::vector<Claim> claims(map.stored());
  for (int number = 0; const Rule& rule : rules) {
    const std::vector<double> values = values_at(mesh, rule.sites, rule.moves ? FieldValue{{0.0}, {}} : rule.value);
    for (auto value = values.begin(); const Site& site : rule.sites) {
      claims[site.dof] = Claim::stronger(claims[site.dof], {number, mesh.mesh().cell_ids[site.place.cell], *value++});
    }
    ++number;
  }
  map.merge_copies(claims, Claim::stronger);
  return claims;
}

/// The sites at which this rank evaluates the entries that a rule has won.
std::vector<Site> sites_won(const Mesh& mesh, const Rule& rule, int number, const std::vector<Claim>& claims) {
  std::vector<Site> won;
  std::ranges::copy_if(rule.sites, std::back_inserter(won), [&](const Site& site) {
    return claims[site.dof].rule == number && claims[site.dof].cell_id == mesh.cell_ids[site.place.cell];
  });
  std::ranges::stable_sort(won, {}, &Site::dof);
  won.erase(std::ranges::unique(won, {}, &Site::dof).begin(), won.end());
  return won;
}

LinearMap picking(const std::vector<Site>& sites, const std::shared_ptr<const Layout>& from,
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

/// Of the owned unknowns; NaN where the mean of the fixed ones is to stand.
std::vector<double> first_guess(const ModelMesh& mesh, const FieldUnknowns& field, const StateDescription* state) {
  const std::int32_t owned = field.layout()->map().owned();
  const bool is_given = state != nullptr && state->initial_guess;
  if (field.is_its_carrier()) {
    return is_given ? nodal_values(mesh, field.carrier()->space(), *state->initial_guess)
                    : std::vector<double>(owned, state->mean.value_or(NAN));
  }
  std::vector<double> values(field.layout()->map().stored(), 0.0);
  if (is_given) {
    require_components(*state->initial_guess, state->components);
    const std::vector<Site> sites = sites_in_cells(*field.vector_space());
    for (std::size_t i = 0; const double value : values_at(mesh, sites, *state->initial_guess))
      values[sites[i++].dof] = value;
  }
  values.resize(owned);
  return values;
}

/// Puts the mean of the numbers of the same component wherever `values` has none.
void fill_with_means(const Space& space, std::vector<double>& values) {
  std::vector<double> sums(space.components, 0.0), counts(space.components, 0.0);
  for (std::int32_t dof = 0; dof < space.map->owned(); ++dof) {
    if (std::isnan(values[dof])) continue;
    sums[space.component_of_owned(dof)] += values[dof];
    ++counts[space.component_of_owned(dof)];
  }
  space.mesh->communicator.sum_in_place(sums);
  space.mesh->communicator.sum_in_place(counts);
  for (std::int32_t dof = 0; dof < space.map->owned(); ++dof) {
    const int component = space.component_of_owned(dof);
    if (std::isnan(values[dof])) values[dof] = sums[component] / std::max(1.0, counts[component]);
  }
}

}  // namespace

Dirichlet::Dirichlet(const PdeDescription& description, const ModelMesh& mesh, const StateSpace& space,
                     const ParameterSpace& parameters, const Variables& variables, Reporter& reporter)
    : space_(space) {
  std::vector<std::int32_t> owned_fixed;
  std::int32_t first = 0;
  for (std::size_t field = 0; field < space.size(); ++field) {
    add_field(description, mesh, parameters, variables, reporter);
    for (std::int32_t dof = 0; dof < space[field].layout()->map().owned(); ++dof) {
      if (fields_.back().is_fixed[dof] != 0) owned_fixed.push_back(first + dof);
    }
    first += space[field].layout()->map().owned();
  }
  owned_fixed_ = upload(space.layout()->device(), owned_fixed);
  if (!moves()) static_cast<void>(start({}));
}

void Dirichlet::add_field(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
                          const Variables& variables, Reporter& reporter) {
  const std::size_t index = fields_.size();
  const FieldUnknowns& unknowns = space_[index];
  FieldRules own{{}, FixedFaces(unknowns.carrier()->space().components)};
  for (const DirichletCondition& condition : description.dirichlet) {
    if (condition.state != index) continue;
    const Faces faces = condition.pin ? Faces() : select_faces(mesh, condition.faces);
    parameters.require_defined(condition.value, condition.pin ? nullptr : &faces);
    if (unknowns.vector_space()) {
      own.add_trace(*unknowns.vector_space(), condition.value, faces);
    } else {
      own.add_components(unknowns.carrier()->space(), condition, faces.all(), reporter);
    }
  }
  for (Rule& rule : own.rules) {
    rule.moves =
        mesh.is_adjustable(rule.value.components) ||
        std::ranges::any_of(rule.value.components, [&](const auto& value) { return variables.holds_parameter(value); });
  }
  const std::vector<Claim> claims = claim_entries(mesh, unknowns.layout()->map(), own.rules);
  for (int number = 0; number < std::ssize(own.rules); ++number) {
    const Rule& rule = own.rules[number];
    if (!rule.moves && !rule.is_pin) continue;
    const std::vector<Site> sites = sites_won(mesh.mesh(), rule, number, claims);
    const auto layout = plain_layout(*unknowns.layout(), sites.size());
    const Entries entries{index, layout, picking(sites, unknowns.layout(), layout), rule.value.origin};
    if (rule.is_pin) pins_.push_back(entries);
    if (rule.moves) moving_.push_back({entries, moving_values(mesh, sites, rule.value, variables)});
  }

  Field& field = fields_.emplace_back();
  if (unknowns.family() == Family::h1) {
    field.constraints = std::make_shared<Constraints>(*unknowns.carrier(), std::move(own.faces), std::move(own.points));
  }
  field.given = first_guess(mesh, unknowns, unknowns.is_constant() ? nullptr : &description.states[index]);
  field.is_fixed.resize(claims.size());
  for (std::size_t dof = 0; dof < claims.size(); ++dof) {
    field.is_fixed[dof] = claims[dof].rule >= 0 ? 1 : 0;
    if (claims[dof].rule >= 0 && dof < field.given.size()) field.given[dof] = claims[dof].value;
  }
}

void Dirichlet::set_zero(Vector& x) const {
  if (owned_fixed_.bytes() > 0) x.device().zero_at(x.owned(), owned_fixed_);
}

const Vector& Dirichlet::start(const FieldValues& at) const {
  if (start_.layout()) return start_;
  for (const auto& [entries, values] : moving_) {
    const std::vector<double> found = values.values(at);
    if (!space_.layout()->communicator().any(!std::isfinite(std::reduce(found.begin(), found.end())))) continue;
    throw InputError(entries.origin + ": the value is not finite at the first parameter");
  }
  const Vector moved = moves() ? jump(Vector(space_.layout()), at) : Vector();
  return start_ = space_.join([&](std::size_t i) {
    std::vector<double> given = std::exchange(fields_[i].given, {});
    if (moves()) std::ranges::transform(given, space_.part(moved, i).to_host(), given.begin(), std::plus());
    if (space_[i].is_its_carrier()) fill_with_means(space_[i].carrier()->space(), given);
    return Vector::from_host(space_[i].layout(), given);
  });
}

std::vector<double> Dirichlet::read(const Entries& entries, const Vector& whole) const {
  return entries.picking.apply(space_.part(whole, entries.field)).to_host();
}

Vector Dirichlet::scatter(const Reactions& values) const {
  return space_.join([&](std::size_t field) {
    Vector sum(space_[field].layout());
    for (std::size_t i = 0; i < moving_.size(); ++i) {
      const Entries& entries = moving_[i].entries;
      if (entries.field == field)
        sum.add(1, entries.picking.apply_transpose(Vector::from_host(entries.layout, values[i])));
    }
    return sum;
  });
}

Dirichlet::Reactions Dirichlet::reactions(const Vector& load) const {
  Reactions result;
  for (const Moving& part : moving_) result.push_back(read(part.entries, load));
  return result;
}

Vector Dirichlet::jump(const Vector& state, const FieldValues& at) const {
  Reactions gaps = reactions(state);
  for (std::size_t i = 0; i < moving_.size(); ++i) {
    std::ranges::transform(moving_[i].values.values(at), gaps[i], gaps[i].begin(), std::minus());
  }
  return scatter(gaps);
}

Vector Dirichlet::increment(const FieldValues& at) const {
  Reactions increments;
  for (const Moving& part : moving_) increments.push_back(part.values.increments(at));
  return scatter(increments);
}

void Dirichlet::add_transpose(Loads& loads, const FieldValues& at, const Reactions& reactions) const {
  for (std::size_t i = 0; i < moving_.size(); ++i) moving_[i].values.add_transpose(loads, at, reactions[i]);
}

void Dirichlet::add_curvature(Loads& loads, const FieldValues& at, const Reactions& reactions) const {
  for (std::size_t i = 0; i < moving_.size(); ++i) moving_[i].values.add_curvature(loads, at, reactions[i]);
}

void Dirichlet::check_pins(const Vector& residual, const Vector& load, Reporter& reporter) const {
  const Communicator& communicator = space_.layout()->communicator();
  const auto total = [&](const std::vector<double>& values) {
    return communicator.sum(
        std::accumulate(values.begin(), values.end(), 0.0, [](double sum, double x) { return sum + std::abs(x); }));
  };
  for (const Entries& pin : pins_) {
    const double all = total(space_.part(load, pin.field).to_host()), carried = total(read(pin, residual));
    if (all == 0 || carried <= 1e-3 * all) continue;
    reporter.warning(fmt::format(
        "{}: this point carries {:.3g} % of the loads, so it does more than fix a level, and the state near it depends "
        "on the mesh; balance the sources and fluxes, or fix the state on faces",
        pin.origin, 100 * carried / all));
  }
}

}  // namespace infem
