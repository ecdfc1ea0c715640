#include <array>

#include "study/report/sections.hpp"
#include "study/text/words.hpp"

namespace infem::report {
namespace {

/// The gravest first.
enum class Grade : std::uint8_t { bad, doubt, warning, open, good };

struct Finding {
  Grade grade;
  std::string text;
};
using Findings = std::vector<Finding>;

void check_status(const Summary& summary, Findings& findings) {
  if (summary.status == Summary::Status::failed) {
    findings.push_back({Grade::bad, "The run stopped early: " + summary.error});
  } else if (summary.status == Summary::Status::unfinished) {
    findings.push_back(
        {Grade::doubt,
         fmt::format("The run is still going, or was stopped; then --resume goes on. Its last finished stage is {}.",
                     summary.stages.empty() ? stage::setup : summary.stages.back().name)});
  }
}

void check_convergence(const MapSummary& map, Findings& findings) {
  if (!map.converged) {
    findings.push_back(
        {Grade::bad, "The optimiser did not converge. What this page calls the MAP point is only its best iterate."});
    return;
  }
  findings.push_back(
      {Grade::good, fmt::format("The optimiser converged in {}.", count_of(map.newton_iterations, "step"))});
}

void check_fit(const Summary& summary, Findings& findings) {
  Range fitting;
  bool do_all_fit = true;
  for (const DataSummary& set : summary.problem.data) {
    if (!set.misfit || set.readings == 0 || set.is_robust) continue;
    const double rms = set.rms_standardized_residual();
    // The root of a chi-square of n degrees has the standard deviation 1 / sqrt(2).
    const double by_chance = 1 + std::max(0.2, 3.5 / std::sqrt(2.0 * static_cast<double>(set.readings)));
    if (rms <= std::min(by_chance, 3.0)) {
      fitting.add(rms);
      continue;
    }
    do_all_fit = false;
    findings.push_back({rms <= 3 ? Grade::doubt : Grade::bad,
                        fmt::format("The residuals{} are {} times the stated noise, more than chance explains. The "
                                    "uncertainties here are then too small.",
                                    set.name.empty() ? "" : " of " + set.name, number(rms, 3))});
  }
  if (!fitting.empty()) {
    findings.push_back({Grade::good, fmt::format("The residuals{} are {}{} times the stated noise (root mean square).",
                                                 do_all_fit ? "" : " of the other data",
                                                 fitting.is_flat() ? "" : "at most ", number(fitting.upper, 2))});
  }
  if (!summary.posterior || !summary.posterior->fit || !summary.posterior->fit->residuals) return;
  const double chance = summary.posterior->fit->residuals->p_value;
  if (chance < 1e-3) {
    findings.push_back({Grade::doubt,
                        "Fewer than one in a thousand sets of data with the stated noise would be fitted "
                        "this badly. Check the noise, the model and the prior."});
  } else if (chance > 1 - 1e-3) {
    findings.push_back({Grade::doubt,
                        "The fit is closer than the stated noise allows. The noise is probably smaller, "
                        "or correlated, and the uncertainties here are then wrong."});
  }
}

void check_spectrum(const LaplaceSummary& laplace, Findings& findings) {
  if (laplace.smallest_seen <= -1) {
    findings.push_back({Grade::bad, "The cost curves downwards at this point, so it is not a minimum."});
  } else if (laplace.largest_omitted > 1) {
    findings.push_back({Grade::doubt,
                        "Directions that the data inform were left out, so the standard deviations are "
                        "too large."});
  } else {
    findings.push_back({Grade::good, fmt::format("No eigenvalue above 1 is left out; the next is about {}.",
                                                 number(laplace.largest_omitted, 2))});
  }
  if (laplace.std_field && laplace.std_field->relative_error > 0.1) {
    findings.push_back(
        {Grade::doubt, fmt::format("The pictures of the standard deviation are sampled, with errors of up "
                                   "to {:.0f} %. Those at the probes are exact.",
                                   100 * laplace.std_field->relative_error)});
  }
}

void check_gaussian(const Summary& summary, Findings& findings) {
  if (!summary.posterior || !summary.posterior->check) {
    if (summary.mcmc) return;
    findings.push_back({Grade::open,
                        "The uncertainties are those of a Gaussian around the MAP point, which is exact only "
                        "for a linear problem. laplace.check_samples or [mcmc] tests it."});
    return;
  }
  const GaussianCheck& check = *summary.posterior->check;
  const auto verdict = static_cast<std::size_t>(check.verdict);
  findings.push_back({std::array{Grade::good, Grade::doubt, summary.mcmc ? Grade::doubt : Grade::bad}.at(verdict),
                      fmt::format("The Gaussian is a {} likeness of the posterior: {} of its draws are worth {}.{}",
                                  name_of(check.verdict), check.samples, number(check.effective_samples, 3),
                                  verdict == 0   ? ""
                                  : summary.mcmc ? " Go by the chains."
                                                 : " Use [mcmc] for the uncertainties.")});
}

void check_chains(const McmcSummary& mcmc, Findings& findings) {
  for (const std::string& doubt : mcmc.doubts) findings.push_back({Grade::bad, doubt});
  if (!mcmc.doubts.empty()) return;
  findings.push_back({Grade::good, fmt::format("The chains have mixed: R-hat is at most {:.3f}, with at least {:.0f} "
                                               "effective samples.",
                                               mcmc.r_hat, mcmc.effective_samples)});
}

Findings find_all(const Summary& summary, const ProblemFile& file) {
  Findings findings;
  check_status(summary, findings);
  if (summary.map) check_convergence(*summary.map, findings);
  if (summary.map && !file.model.misfit) check_fit(summary, findings);
  if (summary.laplace && (summary.laplace->std_field || !summary.mcmc)) check_spectrum(*summary.laplace, findings);
  if (summary.laplace && summary.laplace->std_field) check_gaussian(summary, findings);
  if (summary.mcmc) check_chains(*summary.mcmc, findings);
  if (summary.map && !file.laplace && !file.mcmc) {
    findings.push_back(
        {Grade::open, "No uncertainty was computed. [laplace] or [mcmc] tells how much the data really say."});
  }
  if (summary.map && summary.synthetic) {
    findings.push_back({Grade::open,
                        "The data were made by the same model on the same mesh, so they show no error of "
                        "either."});
  }
  for (const std::string& warning : summary.warnings) {
    if (std::ranges::count(findings, warning, &Finding::text) == 0) findings.push_back({Grade::warning, warning});
  }
  std::ranges::stable_sort(findings, {}, &Finding::grade);
  return findings;
}

const char* headline(const Summary& summary, Grade gravest) {
  if (summary.status == Summary::Status::failed) return "This run did not finish";
  if (gravest == Grade::bad) return "Do not rely on this result";
  if (summary.status == Summary::Status::unfinished) return "This run has not finished";
  if (gravest < Grade::open) return "Read this before you rely on the result";
  return summary.map || summary.mcmc ? "No check has found a fault" : "Nothing was inferred in this run";
}

}  // namespace

Html verdict_section(const Summary& summary, const ProblemFile& file) {
  constexpr std::array styles = {"bad", "doubt", "doubt", "open", "good"};
  constexpr std::array words = {"✗ Failed", "! Doubtful", "! Warning", "? Untested", "✓ Passed"};
  constexpr std::size_t most_findings = 40;
  const Findings findings = find_all(summary, file);
  Html items;
  for (const auto& [grade, text] : std::span(findings).first(std::min(findings.size(), most_findings))) {
    const auto index = static_cast<std::size_t>(grade);
    items += html("<li class={}><b>{}</b><span>{}</span></li>", styles.at(index), words.at(index), text);
  }
  Grade gravest = findings.empty() ? Grade::open : findings.front().grade;
  if (gravest == Grade::open && (summary.map || summary.mcmc)) gravest = Grade::good;
  return html("<section id=verdict class={}><h2>{}</h2><ul>{}</ul>{}</section>\n",
              styles.at(static_cast<std::size_t>(gravest)), headline(summary, gravest), items,
              remark(findings.size() > most_findings ? "summary.json has further warnings." : ""));
}

}  // namespace infem::report
