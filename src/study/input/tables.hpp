#pragma once

#include <filesystem>
#include <optional>

#include "study/input/problem_file.hpp"
#include "study/input/settings.hpp"

namespace infem {

// One function for each table of a problem file. Each may use what those above it have put in `problem`.
void read_mesh_table(const Setting& mesh, ProblemFile& problem);
void read_field_tables(const Setting& state, const Setting& parameter, ProblemFile& problem);
void read_known_tables(const std::optional<Setting>& known, ProblemFile& problem);
void read_curve_tables(const Setting& tables, ProblemFile& problem);
/// The part of [time] that comes before the PDE, which may hold `t`.
void read_time_steps(const Setting& time, ProblemFile& problem);
void read_experiment_tables(const Setting& experiments, ProblemFile& problem);
/// `pde.define`, the constant of a continuation, and the parts of the mesh that are named by conditions.
void read_names(const Setting& mesh, const Setting& pde, ProblemFile& problem);
/// Where each parameter lives: on which level, faces or regions.
void read_parameter_places(const Setting& parameter, ProblemFile& problem);
void read_pde_table(const Setting& pde, ProblemFile& problem);
DirichletCondition read_dirichlet_table(const Setting& dirichlet, ProblemFile& problem);
PointSources read_point_table(const Setting& term, ProblemFile& problem);
/// With the initial states.
void read_time_scheme(const Setting& time, ProblemFile& problem);
void read_prior_table(const Setting& prior, ProblemFile& problem);
/// Gives each parameter a prior that costs nothing to build.
void keep_only_prior_means(ProblemFile& problem);
/// `options` with the limit on iterations that suits their method and the priors.
MapOptions usual_map_options(const ProblemFile& problem, MapOptions options = {});
void read_map_table(const Setting& map, ProblemFile& problem);
void read_laplace_table(const Setting& laplace, ProblemFile& problem);
void read_predict_table(const Setting& predict, ProblemFile& problem);
void read_mcmc_table(const Setting& mcmc, ProblemFile& problem);
void read_solver_table(const Setting& solver, ProblemFile& problem);
void read_output_table(const Setting& output, ProblemFile& problem);
/// Unless it `needs_readings`, sensors may come without.
void read_data_table(const Setting& data, bool needs_readings, ProblemFile& problem);
void read_misfit(const Setting& misfit, ProblemFile& problem);

double read_chance(const Setting& chance);
Point read_point(const Setting& point, int dimension);
/// One point, or a list of them.
PointSet read_points(const Setting& points, int dimension);

/// Throws unless the key of `named` can be a new name in expressions.
void claim_name(const Setting& named, const form::Scope& scope);
void claim_name(const std::string& name, const Setting& place, const form::Scope& scope);

/// Each use of random numbers has a stream of its own, so that equal seeds in two tables do not correlate them.
/// Results depend on the order: add to the end.
enum class RandomStream : std::uint8_t {
  sensors,
  truth,
  noise,
  eigenpairs,
  variances,
  samples,
  prior_samples,
  gaussian_check,
  predictions,
  chains
};
/// The key of `stream` for the `seed` of `table`.
std::uint64_t read_random_key(const SettingsTable& table, RandomStream stream);

/// Of a file that exists, which is added to the problem's inputs.
std::filesystem::path read_path(const Setting& file, ProblemFile& problem);

}  // namespace infem
