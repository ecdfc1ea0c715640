#include "operators/linear_form.hpp"

#include "form/calculus.hpp"
#include "operators/lobatto_rule.hpp"

namespace infem {

LinearForm::LinearForm(const std::vector<Integral>& integrals, const FormSpaces& spaces, const std::string& test)
    : test_space_(spaces.fields.at(test)), ghosted_(integrals, {test}) {
  const std::vector<form::Symbol> test_symbols = slot_symbols(test, test_space_->space());
  for (const Integral& integral : integrals) {
    for (const auto& cells : integral.domain) {
      const auto by_slot = form::partial_derivatives(
          spaces.geometry->pull_back(integral.density, cells->shape, cells->face), test_symbols);
      std::vector<form::Expr> outputs;
      std::vector<int> slots;
      for (std::size_t slot = 0; slot < by_slot.size(); ++slot) {
        if (by_slot[slot].is_zero()) continue;
        outputs.push_back(by_slot[slot]);
        slots.push_back(static_cast<int>(slot));
      }
      if (outputs.empty()) continue;
      const Quadrature rule = spaces.lobatto_order > 0 ? lobatto_rule(cells->shape, spaces.lobatto_order, cells->face)
                                                       : make_quadrature(cells->shape, integral.degree, cells->face);
      parts_.emplace_back(outputs, spaces, cells, rule, test_space_.get(), slots);
    }
  }
}

Vector LinearForm::evaluate(const FieldValues& values, std::uint64_t key) const {
  Vector result = Vector::uninitialized(test_space_->layout());
  evaluate(values, result, key);
  return result;
}

void LinearForm::evaluate(const FieldValues& values, Vector& result, std::uint64_t key) const {
  evaluate({&values, 1}, {&result, 1}, key);
}

std::vector<Vector> LinearForm::evaluate_each(std::span<const FieldValues> columns) const {
  std::vector<Vector> results = uninitialized_block(columns.size(), test_space_->layout());
  if (!results.empty()) evaluate(columns, results, 0);
  return results;
}

void LinearForm::evaluate(std::span<const FieldValues> columns, std::span<Vector> results, std::uint64_t key) const {
  ghosted_.update(columns);
  for (Vector& result : results) result.fill(0);
  for (const PointFunction& part : parts_) part.run(columns, key, stored_entries(results));
  sum_ghosts(results);
}

}  // namespace infem
