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

/// Of the owned unknowns; NaN where the mean of the fixed ones is to stand.
std::vector<double> first_guess(const ModelMesh& mesh, const FieldUnknowns& field, const StateDescription* state) {
  if (state != nullptr && state->initial_guess) return owned_values(mesh, field, *state->initial_guess);
  const double value = state != nullptr && field.is_its_carrier() ? state->mean.value_or(NAN) : 0;
  return std::vector<double>(field.layout()->map().owned(), value);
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
    : space_(space), moving_(space) {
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
  for (Rule& rule : own.rules) rule.moves = is_moving(rule.value, mesh, variables);
  const std::vector<Claim> claims = claim_entries(mesh, unknowns.layout()->map(), own.rules);
  for (int number = 0; number < std::ssize(own.rules); ++number) {
    const Rule& rule = own.rules[number];
    if (!rule.moves && !rule.is_pin) continue;
    const std::vector<Site> sites = sites_won(mesh.mesh(), rule, number, claims);
    if (rule.is_pin) pins_.emplace_back(space_, index, sites, rule.value.origin);
    if (rule.moves) moving_.add(index, sites, rule.value, mesh, variables);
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
  moving_.require_finite(at);
  const Vector moved = moves() ? moving_.jump(Vector(space_.layout()), at) : Vector();
  return start_ = space_.join([&](std::size_t i) {
    std::vector<double> given = std::exchange(fields_[i].given, {});
    if (moves()) std::ranges::transform(given, space_.part(moved, i).to_host(), given.begin(), std::plus());
    if (space_[i].is_its_carrier()) fill_with_means(space_[i].carrier()->space(), given);
    return Vector::from_host(space_[i].layout(), given);
  });
}

void Dirichlet::check_pins(const Vector& residual, const Vector& load, Reporter& reporter) const {
  const Communicator& communicator = space_.layout()->communicator();
  const auto total = [&](const std::vector<double>& values) {
    return communicator.sum(
        std::accumulate(values.begin(), values.end(), 0.0, [](double sum, double x) { return sum + std::abs(x); }));
  };
  for (const PickedEntries& pin : pins_) {
    const double all = total(space_.part(load, pin.field).to_host()), carried = total(pin.read(space_, residual));
    if (all == 0 || carried <= 1e-3 * all) continue;
    reporter.warning(fmt::format(
        "{}: this point carries {:.3g} % of the loads, so it does more than fix a level, and the state near it depends "
        "on the mesh; balance the sources and fluxes, or fix the state on faces",
        pin.origin, 100 * carried / all));
  }
}

}  // namespace infem
