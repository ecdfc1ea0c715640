#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "form/calculus.hpp"
#include "form/node.hpp"
#include "infem/errors.hpp"
#include "model/misfit.hpp"
#include "model/noise/noise.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

bool is_of_readings(const std::string& name) {
  return name == TracedMisfit::predicted || name == TracedMisfit::observed || name == TracedMisfit::noise_std;
}

/// `present` has the numbers of the readings that are not missing.
form::Expr trace_misfit(const form::TracedFunction& function, const std::vector<int>& present, int dimension) {
  const auto named = [&](const std::string& name) {
    if (!is_of_readings(name)) {
      throw InputError(
          fmt::format("unknown name {}; a misfit may use predicted, observed and noise_std", excerpt(name)));
    }
    std::vector<form::Expr> entries;
    for (const int reading : present) entries.emplace_back(form::Symbol{form::Symbol::Kind::constant, name, reading});
    return form::Tensor({static_cast<int>(present.size())}, std::move(entries));
  };
  const form::NodeBudget budget(form::max_traced_size);
  const form::Tensor value = function({dimension, named});
  if (value.rank() != 0)
    throw InputError("expected a scalar, but found " + describe_shape(value) + "; sum its entries");
  if (!value.scalar().node().is_finite) throw InputError("the function holds a number that is not finite");
  const std::vector<form::Symbol> used = form::symbols(value.entries());
  const auto is_own = [&](const form::Symbol& symbol) {
    return symbol.kind == form::Symbol::Kind::constant && is_of_readings(symbol.name) &&
           std::ranges::binary_search(present, symbol.component);
  };
  if (!std::ranges::all_of(used, is_own)) throw InputError("the function returns a traced value from elsewhere");
  if (std::ranges::count(used, TracedMisfit::predicted, &form::Symbol::name) == 0) {
    throw InputError("this does not depend on `predicted`, so the data would say nothing");
  }
  return value.scalar();
}

}  // namespace

void read_misfit(const Setting& misfit, ProblemFile& problem) {
  if (!misfit.is_function()) misfit.fail_expecting("a function, which only Python and C++ can give");
  for (const DataSet& set : problem.sets) {
    if (set.noise && !set.noise->is_plain()) misfit.fail(set.noise->origin + " gives a misfit too; keep one of them");
  }
  std::size_t count = 0;
  for (const SensorSet& set : problem.model.sensors) count += set.reading_count();
  const auto* measured = std::get_if<Readings>(&problem.data);
  std::vector<int> present;
  for (std::size_t i = 0; i < count; ++i) {
    if (measured == nullptr || !std::isnan(measured->values[i])) present.push_back(static_cast<int>(i));
  }
  if (present.empty()) misfit.fail("there are no readings; give `data` with their `value`");
  try {
    const form::Expr value = trace_misfit(misfit.function(), present, problem.scope.dimension);
    problem.model.misfit = std::make_shared<TracedMisfit>(value, count, misfit.origin());
  } catch (const InputError& error) {
    misfit.fail(error.what());
  }
}

}  // namespace infem
