#include "model/state/balance.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/random.hpp"

namespace infem {
namespace {

/// With each entry changed by up to 1 %, so that the terms of an equation no longer cancel.
Vector roughened(const Vector& x) {
  const IndexMap& map = x.layout()->map();
  std::vector<double> values = x.to_host();
  for (std::int32_t i = 0; i < map.owned(); ++i) values[i] *= 1 + 0.01 * random_uniform(0, map.global_number(i));
  return Vector::from_host(x.layout(), values);
}

}  // namespace

void check_balances(const StateSpace& space, const Vector& solution, const Vector& start,
                    const std::function<Vector(const Vector&)>& residual, Reporter& reporter) {
  for (std::size_t field = 0; field < space.size(); ++field) {
    const auto total = [&](const Vector& state) {
      double sum = 0;
      for (const double entry : space.part(residual(state), field).to_host()) sum += std::abs(entry);
      return space.layout()->communicator().sum(sum);
    };
    for (std::size_t multiplier = 0; multiplier < space.size(); ++multiplier) {
      if (space[multiplier].name() != multiplier_name(space[field].name())) continue;
      Vector without = solution;
      without.add(-1, space.only(multiplier, space.part(solution, multiplier)));
      const double added = total(without), all = total(start);
      if (!(all > 0 && added > 0.01 * all && added > 1e-6 * total(roughened(solution)))) continue;
      reporter.warning(fmt::format(
          "the sources and fluxes in the equation of test({0}) do not balance, so the mean of {0} adds a uniform "
          "source of {1:.3g} % of them; balance them, or leave a part of the boundary open and remove `mean`",
          space[field].name(), 100 * added / all));
    }
  }
}

}  // namespace infem
