#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "infem/value.hpp"

// A problem as plain values. Each struct is a table of the problem file, with the same keys, meanings and defaults:
// see docs/problem-file.md. Set them with designated initialisers, as in Prior{.gamma = 1, .delta = 8}.
// NOLINTBEGIN(google-explicit-constructor): each stands wherever a table does
namespace infem::api {

struct Box {
  Value cells{}, element{}, lower{}, upper{};
  operator Value() const;
};

/// From a `box`, a `file`, the `text` of such a file, or `vertices` and `cells`.
struct Mesh {
  Value box{}, file{}, markers{}, text{}, vertices{}, cells{}, point_data{}, cell_data{};
  Value refine{}, regions{}, boundaries{}, interfaces{};
  operator Value() const;
};

/// Of a state, which takes the first four keys, or of a parameter, which takes all but `mean`.
struct Space {
  Value space{}, order{}, components{}, mean{}, coarsen{}, on{}, where{}, regions{}, lower{}, upper{};
  operator Value() const;
};

/// From an `array` of the mesh, a `grid` file, `values` on a grid with `axes`, or a NodeFunction.
struct Known {
  Value array{}, grid{}, columns{}, axes{}, values{}, interpolation{}, function{}, order{}, components{};
  operator Value() const;
};

/// An integral over some cells or faces.
struct Term {
  Value on{}, where{}, residual{};
  operator Value() const;
};

struct PointTerm {
  Value at{}, file{}, columns{}, experiment{}, snap{}, residual{};
  operator Value() const;
};

struct Dirichlet {
  Value field{}, on{}, where{}, at{}, component{}, value{};
  operator Value() const;
};

struct Continuation {
  Value constant{}, from{}, steps{};
  operator Value() const;
};

struct Pde {
  Value residual{}, quadrature_degree{}, define{};
  Value region{}, boundary{}, facet{}, point{}, dirichlet{};  ///< each one, or a list
  Value initial_guess{}, continuation{};
  operator Value() const;
};

struct Time {
  Value end{}, steps{}, scheme{}, theta{}, initial{}, initial_rate{}, memory_gib{}, stored_states{};
  operator Value() const;
};

struct ExperimentFile {
  Value file{}, columns{};
  operator Value() const;
};

struct Prior {
  Value kind{}, mean{}, std{}, correlation_length{}, gamma{}, delta{}, anisotropy{}, robin{};
  Value covariance{}, covariance_file{}, weight{}, smoothing{};
  operator Value() const;
};

/// How the errors of a set of readings differ from additive, independent and Gaussian ones.
struct Noise {
  Value relative{}, multiplicative{}, covariance{}, covariance_file{}, student_t{}, huber{};
  operator Value() const;
};

struct Synthetic {
  Value truth{}, points{}, relative_noise{}, seed{};
  operator Value() const;
};

struct Data {
  Value file{}, columns{}, points{}, ends{}, t{}, times{}, experiment{}, experiments{}, observe{}, average{}, on{},
      value{}, noise_std{}, snap{}, synthetic{};
  Value noise{}, integral{}, over{}, grid{}, axes{};
  operator Value() const;
};

struct Map {
  Value method{}, rel_tolerance{}, max_iterations{}, gauss_newton_iterations{};
  operator Value() const;
};

struct Laplace {
  Value rank{}, threshold{}, oversampling{}, hessian{}, samples{}, variance_samples{}, seed{};
  Value credibility{}, interval_fields{}, eigenvector_fields{}, traces{}, sensor_spread{}, check_samples{};
  operator Value() const;
};

/// A quantity of interest: a `value` at points, or its `integral` or `average` over a part of the mesh.
struct Quantity {
  Value value{}, at{}, ends{}, integral{}, average{}, on{}, where{}, snap{}, t{}, times{}, experiment{}, experiments{},
      thresholds{};
  operator Value() const;
};

struct Predict {
  Value quantities{};  ///< the tables [predict.NAME], as in Named{{"flux", Quantity{...}}}
  Value under{}, order{}, rank{}, samples{}, levels{}, gradient_fields{}, seed{};
  operator Value() const;
};

struct Mcmc {
  Value kernel{}, samples{}, burn_in{}, chains{}, thin{}, step_size{}, target_acceptance{}, leapfrog_steps{};
  Value delayed_acceptance{}, keep_parameter{}, side_by_side{}, seed{};
  operator Value() const;
};

struct Solver {
  Value kind{}, tolerance{};
  operator Value() const;
};

struct Output {
  Value probes{}, fields{}, grid{}, slices{}, frames{}, experiments{};
  operator Value() const;
};

/// The tables of a problem file.
struct Definition {
  Value mesh{};
  Value known{}, table{}, state{}, parameter{};  ///< each by name, as in Named{{"u", Space{.order = 2}}}
  Value pde{}, time{};
  Value experiments{};    ///< an ExperimentFile, or by name the values of each, as in Named{{"low", Named{{"f", 2}}}}
  Value prior{}, data{};  ///< each one, or several by name
  /// In place of the Gaussian misfit: a scalar function of the vectors `predicted`, `observed` and `noise_std`.
  Value misfit{};
  Value map{}, laplace{}, predict{}, mcmc{}, solver{}, output{};
  std::string place{};  ///< starts the errors about the whole, such as that a table is missing
};

/// Each override is like the argument of `--set`. Throws InputError if the file cannot be read or is not TOML.
[[nodiscard]] Definition load(const std::filesystem::path& file, const std::vector<std::string>& overrides = {});

}  // namespace infem::api
// NOLINTEND(google-explicit-constructor)
