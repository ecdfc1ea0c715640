#include <fmt/format.h>

#include "base/random.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

constexpr int max_count = 1'000'000;
constexpr int max_written_samples = 1000;

}  // namespace

std::uint64_t read_random_key(const SettingsTable& table, RandomStream stream) {
  const auto seed = table.find("seed");
  return random_key(seed ? static_cast<std::uint64_t>(seed->large_integer(0)) : 1, static_cast<std::uint64_t>(stream));
}

void read_map_table(const Setting& map, ProblemFile& problem) {
  const SettingsTable table = map.table({"method", "rel_tolerance", "max_iterations", "gauss_newton_iterations"});
  MapOptions& options = problem.map.emplace();
  if (const auto method = table.find("method")) {
    options.plain = method->choice<bool>({{"newton-cg", false}, {"plain-newton-cg", true}});
  }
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
  const SettingsTable table =
      laplace.table({"rank", "threshold", "oversampling", "hessian", "samples", "variance_samples", "seed"});
  if (!problem.map) problem.map.emplace();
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
