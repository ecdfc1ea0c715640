#include "study/report/sections.hpp"

namespace infem::report {

Html fit_section(const Summary& summary, const Html& figures) {
  Table sets({"data", "noise", "readings", "noise_std", "residual over noise (rms)", "beyond 3"}, 2);
  for (const DataSummary& set : summary.problem.data) {
    if (!set.misfit) continue;
    sets.add({shortened(set.name, 120), set.noise, fmt::format("{}", fmt::group_digits(set.readings)),
              set.noise_std ? number(*set.noise_std) : "varies", number(set.rms_standardized_residual(), 3),
              std::to_string(set.outliers)});
  }
  Html tests;
  const auto add_test = [&](const char* name, const std::optional<ChiSquare>& test) {
    if (!test) return;
    tests += fact(name, fmt::format("{} with {} degrees of freedom; the chance of more is {}", number(test->value),
                                    number(test->degrees_of_freedom),
                                    test->p_value < 1e-5 ? "below 0.00001" : number(test->p_value, 2)));
  };
  if (summary.posterior && summary.posterior->fit) {
    add_test("χ² of the residuals", summary.posterior->fit->residuals);
    add_test("χ² with the prior", summary.posterior->fit->cost);
  }
  return sets.finish() + facts(tests) + figures;
}

}  // namespace infem::report
