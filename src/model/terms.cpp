#include "model/terms.hpp"

#include "form/calculus.hpp"

namespace infem {

std::vector<form::Expr> Terms::densities() const {
  std::vector<form::Expr> all;
  for (const Integral& integral : integrals) all.push_back(integral.density);
  for (const PointTerm& term : points) all.push_back(term.density);
  for (const FacetIntegral& facet : facets) all.push_back(facet.density);
  return all;
}

Terms Terms::derived(const std::function<form::Expr(const form::Expr&)>& derive) const {
  Terms result = *this;
  const auto apply = [&](auto& terms) {
    for (auto& term : terms) term.density = derive(term.density);
    std::erase_if(terms, [](const auto& term) { return term.density.is_zero(); });
  };
  apply(result.integrals);
  apply(result.points);
  apply(result.facets);
  return result;
}

Load::Load(const Terms& terms, const FormSpaces& spaces, const std::string& test) : space_(spaces.fields.at(test)) {
  if (!terms.integrals.empty()) integrals_.emplace(terms.integrals, spaces, test);
  if (!terms.facets.empty()) facets_.emplace(terms.facets, spaces, test);
  for (const PointTerm& term : terms.points) {
    std::vector<form::Symbol> slots = form::symbols({&term.density, 1});
    std::erase_if(slots, [&](const form::Symbol& symbol) { return !symbol.is_of_field(test); });
    const std::vector<form::Expr> factors = form::partial_derivatives(term.density, slots);
    points_.push_back({std::move(slots), {term.cloud, factors, spaces}});
  }
}

Vector Load::evaluate(const FieldValues& values, const PointValues& constants) const {
  return std::move(evaluate_each({&values, 1}, constants).front());
}

std::vector<Vector> Load::evaluate_each(std::span<const FieldValues> columns, const PointValues& constants) const {
  std::vector<Vector> loads = integrals_ ? integrals_->evaluate_each(columns) : std::vector<Vector>(columns.size());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (!integrals_) loads[column] = Vector(space_->layout());
    if (facets_) facets_->add_to(loads[column], columns[column]);
  }
  if (points_.empty()) return loads;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    Vector load = integrals_ || facets_ ? Vector(space_->layout()) : std::move(loads[column]);
    for (const auto& [slots, factors] : points_) {
      const auto by_slot = factors.evaluate(columns[column], constants);
      for (std::size_t i = 0; i < slots.size(); ++i) factors.cloud().add_transpose(*space_, slots[i], by_slot[i], load);
    }
    load.sum_ghosts();
    if (integrals_ || facets_) load.add(1, loads[column]);
    loads[column] = std::move(load);
  }
  return loads;
}

Gradient::Gradient(const Terms& terms, const FormSpaces& spaces, const std::vector<std::string>& fields) {
  for (const std::string& name : fields) {
    const std::string test = form::test_name(name);
    const Terms derivative =
        terms.derived([&](const form::Expr& density) { return form::directional_derivative(density, name, test); });
    if (!derivative.empty()) loads_.emplace_back(name, Load(derivative, spaces, test));
  }
}

void Gradient::add_to_each(std::span<Loads> loads, std::span<const FieldValues> columns, const PointValues& constants,
                           double factor) const {
  for (const auto& [name, load] : loads_) {
    std::vector<Vector> results = load.evaluate_each(columns, constants);
    for (std::size_t i = 0; i < results.size(); ++i) loads[i].add(name, std::move(results[i]), factor);
  }
}

}  // namespace infem
