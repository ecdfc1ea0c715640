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

std::vector<std::string> Variables::inputs() const {
  std::vector<std::string> names = parameters;
  names.insert(names.end(), earlier.begin(), earlier.end());
  return names;
}

std::vector<std::string> Variables::all() const {
  std::vector<std::string> names = inputs();
  names.insert(names.begin(), states.begin(), states.end());
  return names;
}

std::vector<std::string> Variables::tests() const {
  std::vector<std::string> names(states.size());
  std::ranges::transform(states, names.begin(), form::test_name);
  return names;
}

bool Variables::holds_parameter(std::span<const form::Expr> expressions) const {
  return std::ranges::any_of(form::symbols(expressions), [&](const form::Symbol& symbol) {
    return symbol.kind == form::Symbol::Kind::field && std::ranges::count(parameters, symbol.name) > 0;
  });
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

void Carriers::bind(FieldValues& values, const Alias& alias) const {
  for (const auto& [name, vector] : fields_) values[alias ? alias(name) : name] = vector;
}

FieldValues Carriers::added_to(FieldValues values, const Alias& alias) const {
  bind(values, alias);
  return values;
}

void Loads::add(const std::string& name, Vector load, double factor) {
  if (const auto found = vectors_.find(name); found != vectors_.end()) return found->second.add(factor, load);
  if (factor != 1) load.scale(factor);
  vectors_.emplace(name, std::move(load));
}

void Loads::add(Loads others) {
  for (auto& [name, load] : others.vectors_) add(name, std::move(load));
}

void Loads::move(const std::string& from, const std::string& to) {
  if (auto entry = vectors_.extract(from)) add(to, std::move(entry.mapped()));
}

Vector Loads::take(const std::string& name, const std::shared_ptr<const Layout>& layout) {
  auto entry = vectors_.extract(name);
  return entry ? std::move(entry.mapped()) : Vector(layout);
}

}  // namespace infem
