#include <fmt/format.h>

#include <algorithm>

#include "base/random.hpp"
#include "model/noise/noise.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

constexpr int max_count = 1'000'000;
constexpr int max_written_samples = 1000;

void read_answer_keys(const SettingsTable& table, const ProblemFile& problem, AnswersRequest& request) {
  using Spread = AnswersRequest::Spread;
  if (const auto credibility = table.find("credibility")) request.credibility = read_chance(*credibility);
  if (const auto wanted = table.find("interval_fields")) request.interval_fields = wanted->boolean();
  if (const auto count = table.find("eigenvector_fields")) {
    request.eigenvector_fields = count->integer(0, max_written_samples);
  }
  if (const auto traces = table.find("traces")) {
    request.exact_traces = traces->choice<bool>({{"auto", false}, {"exact", true}});
  }
  if (const auto spread = table.find("sensor_spread")) {
    request.sensor_spread = spread->choice<Spread>(
        {{"eigenvectors", Spread::eigenvectors}, {"exact", Spread::exact}, {"none", Spread::none}});
  }
  request.check_key = read_random_key(table, RandomStream::gaussian_check);
  const auto samples = table.find("check_samples");
  if (!samples) return;
  request.check_samples = samples->integer(0, max_count);
  if (request.check_samples == 0) return;
  if (request.check_samples < AnswersRequest::least_check_samples) {
    samples->fail_expecting(fmt::format("0 for no check, or at least {}", AnswersRequest::least_check_samples));
  }
  if (!std::ranges::all_of(problem.model.parameters, &ParameterDescription::has_gaussian_prior)) {
    samples->fail("the check needs Gaussian priors, and a parameter has bounds or total variation");
  }
}

void read_method(const Setting& method, const ProblemFile& problem, MapOptions& options) {
  constexpr std::array methods = {MapMethod::newton_cg, MapMethod::newton_cg, MapMethod::trust_region,
                                  MapMethod::lbfgs};
  const std::size_t choice = method.word({"newton-cg", "plain-newton-cg", "trust-region", "lbfgs"});
  options.method = methods.at(choice);
  options.plain = choice == 1;
  for (const ParameterDescription& parameter : problem.model.parameters) {
    if (parameter.has_total_variation() && options.method != MapMethod::newton_cg) {
      method.fail(fmt::format(R"(the total variation of {} needs "newton-cg")", parameter.name));
    }
    if (parameter.is_bounded() && options.method == MapMethod::trust_region) {
      method.fail(fmt::format(R"(the bounds of {} need "newton-cg" or "lbfgs")", parameter.name));
    }
  }
}

}  // namespace

MapOptions usual_map_options(const ProblemFile& problem, MapOptions options) {
  const bool is_gaussian = std::ranges::all_of(problem.model.parameters, &ParameterDescription::has_gaussian_prior);
  const bool has_heavy_tails = std::ranges::any_of(
      problem.sets, [](const DataSet& set) { return set.noise && set.noise->loss.kind != Loss::Kind::gaussian; });
  if (!is_gaussian || has_heavy_tails || options.method == MapMethod::trust_region) options.max_iterations = 100;
  if (options.method == MapMethod::lbfgs) options.max_iterations = 1000;
  return options;
}

double read_chance(const Setting& chance) {
  const double value = chance.real();
  if (!(value >= least_chance && value <= 1 - least_chance)) {
    chance.fail_expecting("a chance from 0.0001 to 0.9999, such as 0.95");
  }
  return value;
}

std::uint64_t read_random_key(const SettingsTable& table, RandomStream stream) {
  const auto seed = table.find("seed");
  return random_key(seed ? static_cast<std::uint64_t>(seed->large_integer(0)) : 1, static_cast<std::uint64_t>(stream));
}

void read_map_table(const Setting& map, ProblemFile& problem) {
  const SettingsTable table = map.table({"method", "rel_tolerance", "max_iterations", "gauss_newton_iterations"});
  MapOptions& options = problem.map.emplace();
  if (const auto method = table.find("method")) read_method(*method, problem, options);
  options = usual_map_options(problem, options);
  if (const auto tolerance = table.find("rel_tolerance")) {
    options.rel_tolerance = tolerance->positive();
    if (options.rel_tolerance >= 1) tolerance->fail_expecting("a number between 0 and 1, such as 1e-6");
  }
  if (const auto count = table.find("max_iterations")) options.max_iterations = count->integer(0, max_count);
  if (const auto count = table.find("gauss_newton_iterations")) {
    options.gauss_newton_iterations = count->integer(0, max_count);
  }
}

void read_laplace_table(const Setting& laplace, ProblemFile& problem) {
  const SettingsTable table = laplace.table({"rank", "threshold", "oversampling", "hessian", "samples",
                                             "variance_samples", "seed", "credibility", "interval_fields",
                                             "eigenvector_fields", "traces", "sensor_spread", "check_samples"});
  for (const ParameterDescription& parameter : problem.model.parameters) {
    if (!parameter.has_total_variation()) continue;
    laplace.fail(fmt::format(
        "under the total variation of {} the posterior is far from any Gaussian; take this out, and sample it with "
        "[mcmc] or report the MAP point alone",
        parameter.name));
  }
  if (!problem.map) problem.map = usual_map_options(problem);
  LaplaceRequest& request = problem.laplace.emplace(LaplaceRequest());
  EigenOptions& eigen = request.eigen;
  if (const auto rank = table.find("rank")) eigen.rank = rank->integer(1, max_count);
  if (const auto threshold = table.find("threshold")) {
    eigen.threshold = threshold->positive();
    // No error, since an override can add a rank but cannot take the threshold away.
    if (eigen.rank) problem.notes.push_back(threshold->origin() + ": not used, since laplace.rank is given");
  }
  if (const auto count = table.find("oversampling")) eigen.oversampling = count->integer(0, max_count);
  if (const auto hessian = table.find("hessian")) {
    eigen.hessian =
        hessian->choice<HessianKind>({{"full", HessianKind::full}, {"gauss-newton", HessianKind::gauss_newton}});
  }
  if (const auto count = table.find("samples")) request.samples = count->integer(0, max_written_samples);
  if (const auto count = table.find("variance_samples")) {
    request.variance.samples = count->integer(2, max_count);
    request.variance.exact_up_to = 0;
  }
  eigen.seed = read_random_key(table, RandomStream::eigenpairs);
  request.variance.seed = read_random_key(table, RandomStream::variances);
  request.sample_key = read_random_key(table, RandomStream::samples);
  read_answer_keys(table, problem, request.answers);
  eigen.keeps_responses = request.answers.sensor_spread != AnswersRequest::Spread::none;
}

void read_solver_table(const Setting& solver, ProblemFile& problem) {
  const SettingsTable table = solver.table({"kind", "tolerance"});
  if (const auto tolerance = table.find("tolerance")) {
    problem.model.solver_tolerance = tolerance->positive();
    if (problem.model.solver_tolerance < full_accuracy || problem.model.solver_tolerance >= 1) {
      tolerance->fail_expecting("a number from 1e-12 up to below 1");
    }
  }
  if (const auto kind = table.find("kind")) {
    problem.model.solver = kind->choice<SolverKind>({{"auto", SolverKind::automatic},
                                                     {"multigrid", SolverKind::multigrid},
                                                     {"amg", SolverKind::amg},
                                                     {"direct", SolverKind::direct}});
  }
}

}  // namespace infem
