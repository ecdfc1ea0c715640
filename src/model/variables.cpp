#include "model/variables.hpp"

#include <algorithm>

#include "form/calculus.hpp"

namespace infem {

void Variables::add(const std::string& name, const std::shared_ptr<const FieldSpace>& space) {
  const std::string adjoint = adjoint_name(name);
  for (const auto& alias : {name, form::test_name(name), increment_name(name), adjoint, increment_name(adjoint)}) {
    spaces.fields[alias] = space;
  }
}

std::vector<std::string> Variables::all() const {
  std::vector<std::string> names = states;
  names.insert(names.end(), parameters.begin(), parameters.end());
  return names;
}

std::vector<std::string> Variables::tests() const {
  std::vector<std::string> names(states.size());
  std::ranges::transform(states, names.begin(), form::test_name);
  return names;
}

bool Variables::holds_parameter(const form::Expr& expression) const {
  return std::ranges::any_of(parameters, [&](const auto& name) { return form::depends_on_field(expression, name); });
}

form::Expr along_increments(const form::Expr& expression, const std::vector<std::string>& fields) {
  form::Expr sum;
  for (const std::string& name : fields) {
    sum = sum + form::directional_derivative(expression, name, increment_name(name));
  }
  return sum;
}

void Carriers::keep(const std::string& name, Vector field) {
  borrow(name, *storage_.emplace_back(std::make_unique<Vector>(std::move(field))));
}

void Carriers::bind(FieldValues& values, Alias alias) const {
  for (const auto& [name, vector] : fields_) values[alias != nullptr ? alias(name) : name] = vector;
}

FieldValues Carriers::added_to(FieldValues values, Alias alias) const {
  bind(values, alias);
  return values;
}

void Loads::add(const std::string& name, Vector load, double factor) {
  if (const auto found = vectors_.find(name); found != vectors_.end()) return found->second.add(factor, load);
  if (factor != 1) load.scale(factor);
  vectors_.emplace(name, std::move(load));
}

Vector Loads::take(const std::string& name, const std::shared_ptr<const Layout>& layout) {
  auto entry = vectors_.extract(name);
  return entry ? std::move(entry.mapped()) : Vector(layout);
}

}  // namespace infem
