#include "model/state/state_load.hpp"

#include "form/structure.hpp"

namespace infem {

StateLoad::StateLoad(const Terms& terms, const Variables& variables, const StateSpace& space) : space_(space) {
  const std::vector<std::string> tests = variables.tests();
  for (const std::string& test : tests) {
    loads_.emplace_back(terms.derived([&](const form::Expr& density) { return form::only_of(density, test, tests); }),
                        variables.spaces, test);
  }
}

Vector StateLoad::evaluate(const FieldValues& values) const { return std::move(evaluate_each({&values, 1}).front()); }

std::vector<Vector> StateLoad::evaluate_each(std::span<const FieldValues> columns) const {
  std::vector<std::vector<Vector>> by_field;
  for (const Load& load : loads_) by_field.push_back(load.evaluate_each(columns));
  std::vector<Vector> results;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    results.push_back(
        space_.join([&](std::size_t i) { return space_[i].from_carrier(std::move(by_field[i][column])); }));
  }
  return results;
}

}  // namespace infem
