#include "operators/integral.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "form/calculus.hpp"

namespace infem {

using form::Symbol;

const std::shared_ptr<const FieldSpace>& FormSpaces::space_of(const std::string& name) const {
  if (name == Geometry::field_name) return geometry->space();
  const Geometry::Known* known = geometry->known(name);
  return known != nullptr ? known->space : fields.at(name);
}

const Vector& vector_of(const std::string& name, const FieldValues& values, const Geometry& geometry) {
  if (name == Geometry::field_name) return geometry.coordinates();
  const Geometry::Known* known = values.contains(name) ? nullptr : geometry.known(name);
  return known != nullptr ? known->values : *values.at(name);
}

std::vector<Symbol> slot_symbols(const std::string& name, const Space& space) {
  std::vector<Symbol> symbols;
  for (int component = 0; component < space.components; ++component) {
    for (int derivative = Symbol::value; derivative < space.mesh->dimension; ++derivative) {
      symbols.push_back({Symbol::Kind::field, name, component, derivative});
    }
  }
  return symbols;
}

GhostedFields::GhostedFields(const std::vector<Integral>& integrals, const std::vector<std::string>& except) {
  const auto holds = [](const std::vector<std::string>& names, const std::string& name) {
    return std::ranges::find(names, name) != names.end();
  };
  for (const Integral& integral : integrals) {
    for (const Symbol& symbol : form::symbols({&integral.density, 1})) {
      if (symbol.kind != Symbol::Kind::field || holds(except, symbol.name) || holds(names_, symbol.name)) continue;
      names_.push_back(symbol.name);
    }
  }
}

void GhostedFields::update(std::span<const FieldValues> columns) const {
  for (const std::string& name : names_) {
    const Vector* last = nullptr;
    for (const FieldValues& values : columns) {
      const auto found = values.find(name);  // a known field is not there
      if (found != values.end() && std::exchange(last, found->second) != found->second) last->update_ghosts();
    }
  }
}

PointFunction::PointFunction(const std::vector<form::Expr>& outputs, const FormSpaces& spaces,
                             const std::shared_ptr<const CellSet>& cells, const Quadrature& rule,
                             const FieldSpace* test, std::vector<int> test_slots)
    : geometry_(spaces.geometry) {
  FormPlan plan;
  plan.mesh = geometry_->mesh();
  plan.cells = cells;
  plan.weights = rule.weights;
  plan.tape = form::compile(outputs);
  for (const Symbol& symbol : plan.tape.inputs) {
    using Kind = FormPlan::Input::Kind;
    if (symbol.kind == Symbol::Kind::weight) {
      plan.inputs.push_back({Kind::weight});
    } else if (symbol.kind == Symbol::Kind::random) {
      plan.inputs.push_back({Kind::random, symbol.component});
    } else if (symbol.kind == Symbol::Kind::field) {
      if (field_names_.empty() || field_names_.back() != symbol.name) {  // the inputs are sorted by name
        field_names_.push_back(symbol.name);
        plan.fields.push_back(spaces.space_of(symbol.name)->access(cells, rule));
      }
      plan.inputs.push_back({Kind::field, static_cast<int>(plan.fields.size()) - 1,
                             slot_of(plan.mesh->dimension, symbol.component, symbol.derivative)});
    } else {
      throw std::logic_error("a point function holds a symbol that has no value on the reference cell");
    }
  }
  if (test != nullptr) plan.test = test->access(cells, rule);
  plan.test_slots = std::move(test_slots);
  kernel_ = spaces.fields.begin()->second->kernels().make(std::move(plan));
}

void PointFunction::run(std::span<const FieldValues> columns, std::uint64_t key, std::span<const Reals> outputs) const {
  std::vector<Reals> fields;
  fields.reserve(columns.size() * field_names_.size());
  for (const FieldValues& values : columns) {
    for (const std::string& name : field_names_) fields.push_back(vector_of(name, values, *geometry_).with_ghosts());
  }
  kernel_->run(fields, key, outputs);
}

}  // namespace infem
