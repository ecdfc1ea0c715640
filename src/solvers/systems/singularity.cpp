#include "solvers/systems/singularity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace infem {
namespace {

std::string singular_advice(const FieldUnknowns& field, bool by_a_constant) {
  if (field.is_constant()) {
    return "the system is singular: the equations already decide what `mean` prescribes; remove `mean`";
  }
  if (by_a_constant) {
    return fmt::format(
        "the system is singular: it decides {0} only up to a constant, as it does the pressure of an enclosed flow; "
        "set mean = 0 in [state.{0}], or give a boundary condition that fixes its level",
        field.name());
  }
  const char* advice = "give it a Dirichlet condition or a term without derivatives";
  if (field.family() == Family::hcurl) {
    advice =
        "curl does not see gradients, so it needs a term without derivatives that is nowhere zero, nor lost in "
        "round-off: keep its coefficient above 1e-12 times that of the curls over the square of the cell size";
  } else if (field.carrier()->space().components == 1) {
    advice =
        "check its boundary conditions; if it is a pressure, set its mean in an enclosed flow, and choose a stable "
        "pair of spaces, such as order 2 for the velocity and order 1 for the pressure";
  }
  return fmt::format("the system is singular: it does not decide {}; {}", field.name(), advice);
}

}  // namespace

SingularSystem::SingularSystem()
    : SolveError(
          "the system is singular; check that every state has an equation and enough boundary conditions, that the "
          "pressure of an enclosed flow has mean = 0, and that the spaces are a stable pair") {}

SingularSystem::SingularSystem(const FieldUnknowns& field, bool by_a_constant)
    : SolveError(singular_advice(field, by_a_constant)) {}

SingularSystem singular_along(const SystemForm& form, const std::vector<double>& scaled,
                              const std::vector<double>& factors) {
  const FieldUnknowns* freest = nullptr;
  double largest_share = 0;
  bool is_level = false;
  std::size_t next = 0;
  for (const SystemField& field : form.fields()) {
    const IndexMap& map = field.unknowns->layout()->map();
    std::array<double, 3> sums = {};
    auto& [share, sum, squares] = sums;
    for (std::int32_t row = 0; row < map.owned(); ++row, ++next) {
      const double value = scaled[next] * factors[next];
      share += scaled[next] * scaled[next];
      sum += value;
      squares += value * value;
    }
    map.communicator().sum_in_place(sums);
    if (!(share > largest_share)) continue;
    freest = field.unknowns.get();
    largest_share = share;
    is_level = sum * sum > 0.999 * squares * static_cast<double>(map.global_size());
  }
  return freest != nullptr ? SingularSystem(*freest, is_level) : SingularSystem();
}

}  // namespace infem
