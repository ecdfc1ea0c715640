#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "infem/answers.hpp"
#include "infem/chains.hpp"
#include "infem/definition.hpp"
#include "infem/hardware.hpp"

// A `parameter` is one vector with the unknowns of all the parameters, and a `state` likewise. Every rank passes and
// receives such vectors whole, in an order that does not depend on the ranks or the device. Unless it says otherwise,
// a method that computes is collective, and throws the errors of infem/errors.hpp on every rank. Copies of these
// classes share what they hold, and each keeps alive all that it needs. Calls from several threads take turns.
namespace infem::api {

using NumbersView = std::span<const double>;

/// A field's part of a state or a parameter: [component][node], from `offset` on. In Hcurl and Hdiv an unknown is
/// one number at one point, so these count as the nodes of one component; `Problem::evaluate` gives the vectors.
struct Field {
  std::string name;
  std::string space;  ///< as the key has it
  bool is_state = false;
  int order = 1, components = 1;
  std::int64_t offset = 0, nodes = 0;
  bool is_on_faces = false;
  std::vector<std::string> regions;  ///< stand for the nodes of a constant or of values by region
};

/// A set's part of the readings: [sensor][component], from `offset` on.
struct Sensors {
  std::string name;  ///< empty for an only set
  std::int64_t offset = 0, count = 0;
  int components = 1;
  Array points, ends;  ///< without rows for means over regions or boundaries, and `ends` unless they are boreholes
  std::vector<std::string> labels;
  // Of each sensor, if the problem has such. A place that is read several times counts as several sensors.
  Numbers times;
  std::vector<std::int32_t> experiments;  ///< counted as in `Problem::experiments`
};

struct NewtonStep {
  int iteration = 0;  ///< 0 is the start
  double cost = 0, misfit = 0, regularization = 0, gradient_norm = 0;
  int cg_iterations = 0;
  double step_length = 0;
  bool gauss_newton = true;
};

struct MapPoint {
  Numbers parameter;  ///< the best iterate, converged or not
  Numbers predicted;  ///< what the sensors read there
  bool converged = false;
  std::string failure;  ///< unless converged: what happened and what to try
  double cost = 0, misfit = 0, regularization = 0, gradient_norm = 0;
  int newton_iterations = 0, cg_iterations = 0;
  std::int64_t fine_solves = 0;
  double seconds = 0;
  std::vector<NewtonStep> history;
  std::string method;              ///< that did the work, as summary.json names it
  std::int64_t active_bounds = 0;  ///< unknowns that lie on a bound
};

/// Sees each iterate on the finest mesh, on every rank. If it returns false on any, the search ends there.
using Callback = std::function<bool(const NewtonStep& step, const Numbers& parameter)>;

struct FiniteDifference {
  double step = 0, slope = 0, slope_error = 0, curvature = 0, curvature_error = 0;
};

/// As `infem verify` reports it.
struct DerivativeCheck {
  bool passed = false;
  double cost = 0, misfit = 0, regularization = 0, gradient_norm = 0;
  double slope = 0, curvature = 0, gauss_newton_curvature = 0;
  double slope_error = 0, curvature_error = 0;
  std::vector<FiniteDifference> differences;
  std::string text;  ///< all of this, for people
};

struct Variances {
  Numbers prior, posterior;
  int samples = 0;            ///< that they were estimated from; 0 if they are exact
  double relative_error = 0;  ///< a bound on the standard error of each square root
};

enum class Operator : std::uint8_t { mass, mass_inverse, precision, covariance };

/// The Hessian of the cost, or of a quantity, at one parameter. It holds the state and the solver there, so it is
/// large.
class Hessian {
 public:
  struct Parts;
  explicit Hessian(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}
  /// Of one direction, or of several one after the other. Each costs two solves.
  [[nodiscard]] Numbers apply(NumbersView directions) const;

 private:
  std::shared_ptr<const Parts> parts_;
};

/// Quantities of interest as functions of the parameter. `index` counts as `names` does.
class Quantities {
 public:
  struct Parts;
  explicit Quantities(std::shared_ptr<Parts> parts) : parts_(std::move(parts)) {}

  /// Not collective.
  [[nodiscard]] const std::vector<std::string>& names() const;
  /// Of all, from one solve.
  [[nodiscard]] Numbers values(NumbersView parameter) const;
  /// The partial derivatives. As a field it is M⁻¹ times this.
  [[nodiscard]] Numbers gradient(NumbersView parameter, std::size_t index = 0) const;
  [[nodiscard]] Hessian hessian(NumbersView parameter, std::size_t index = 0) const;

 private:
  std::shared_ptr<Parts> parts_;
};

/// Laplace's approximation: the Gaussian with the covariance R⁻¹ - sum of lambda / (1 + lambda) v vᵀ.
class Posterior {
 public:
  struct Parts;
  explicit Posterior(std::shared_ptr<Parts> parts) : parts_(std::move(parts)) {}

  // Not collective.
  [[nodiscard]] const Numbers& mean() const;
  [[nodiscard]] const Numbers& eigenvalues() const;

  /// [pair][unknown], with vᵀ R v = 1.
  [[nodiscard]] Array eigenvectors() const;
  /// Of every unknown; `variance_samples` says how. They are computed once.
  [[nodiscard]] const Variances& variances() const;
  /// Exactly, of a parameter's value at each point, [point][component]. `name` may be left out for an only parameter.
  [[nodiscard]] Variances variances_at(const Array& points, const std::string& name = {}) const;
  /// [sample][unknown]. A larger count keeps the samples of a smaller. By default the seed is that of the options.
  [[nodiscard]] Array samples(int count, std::optional<std::int64_t> seed = {}) const;
  /// To one vector, or to several one after the other.
  [[nodiscard]] Numbers apply_covariance(NumbersView vectors) const;

  [[nodiscard]] Information information() const;
  /// Of each parameter. They come with `variances`, as the key `traces` says.
  [[nodiscard]] const std::vector<VarianceTrace>& traces() const;
  /// The lower and the upper end for every unknown, [2][unknown]. By default `credibility` is that of the options.
  [[nodiscard]] Array intervals(std::optional<double> credibility = {}) const;
  /// Along the eigenvectors, or if `exact` in all directions, at a solve for each reading.
  [[nodiscard]] SensorFit sensor_fit(bool exact = false) const;
  /// How far this is from the true posterior, at a forward solve for each sample. It warns if that is far.
  [[nodiscard]] GaussianCheck check(int samples = 100, std::optional<std::int64_t> seed = {}) const;
  /// `options` override those of the definition, and their quantities replace its own.
  [[nodiscard]] std::vector<Prediction> predict(const Predict& options = {}) const;
  /// Markov chains on the true posterior, which start from this one and propose with it.
  [[nodiscard]] Chains mcmc(const Mcmc& options = {}) const;

 private:
  std::shared_ptr<Parts> parts_;
};

/// A definition, built on some hardware. Without a prior or readings it serves for forward solves.
class Problem {
 public:
  struct Parts;
  /// Traces the functions, checks everything, builds the model and makes any synthetic data. Collective.
  explicit Problem(const Definition& definition, const Hardware& hardware = {}, const std::shared_ptr<Log>& log = {});

  // Nothing from here to `evaluate` is collective.
  [[nodiscard]] HardwareReport hardware() const;
  /// Mesh, fields, solver and data, for people.
  [[nodiscard]] const std::string& description() const;
  /// The mesh's lower and upper corner, [2][axis].
  [[nodiscard]] Array bounds() const;
  /// The states, then the parameters.
  [[nodiscard]] const std::vector<Field>& fields() const;
  [[nodiscard]] std::int64_t state_dofs() const;
  [[nodiscard]] std::int64_t parameter_dofs() const;
  /// 0 and the end of each step; none if the PDE is steady.
  [[nodiscard]] Numbers times() const;
  /// Their names; none unless the definition lists some.
  [[nodiscard]] std::vector<std::string> experiments() const;
  [[nodiscard]] const std::vector<Sensors>& sensors() const;
  /// Of every reading; NaN where one is missing.
  [[nodiscard]] const Numbers& observed() const;
  [[nodiscard]] const Numbers& noise_std() const;
  /// The parameter behind synthetic data; else empty.
  [[nodiscard]] const Numbers& truth() const;

  // On several ranks these two build a whole copy of the mesh on the rank that calls.
  /// [node][axis] of a field. Order 0 has the centres of the cells, and Hcurl and Hdiv the point of each unknown.
  [[nodiscard]] Array coordinates(const std::string& name) const;
  /// An expression of the fields, such as "m" or "exp(m)*grad(u)", [point][component], and NaN outside the mesh.
  /// `parameter` or `state` may be empty if it holds nothing of them.
  [[nodiscard]] Array evaluate(const Value& expression, const Array& points, NumbersView parameter,
                               NumbersView state = {}) const;

  /// An expression or a NodeFunction at the nodes of every parameter, or one for each by name. Those left out take
  /// their prior's mean.
  [[nodiscard]] Numbers interpolate(const Value& value) const;
  [[nodiscard]] Numbers prior_mean() const;
  /// [sample][unknown], mean included. A larger count keeps the samples of a smaller.
  [[nodiscard]] Array prior_samples(int count, std::int64_t seed = 1) const;
  /// M, M⁻¹, R or R⁻¹ on one vector, or on several one after the other.
  [[nodiscard]] Numbers apply(Operator which, NumbersView vectors) const;

  // These share one solve of the PDE as long as the parameter stays the same.
  /// The state at the end of an experiment, by default the first.
  [[nodiscard]] Numbers forward(NumbersView parameter, const std::string& experiment = {}) const;
  /// The state at each of `times`, [time][unknown].
  [[nodiscard]] Array trajectory(NumbersView parameter, const std::string& experiment = {}) const;
  /// What the sensors read.
  [[nodiscard]] Numbers observe(NumbersView parameter) const;
  /// The misfit plus the regularization.
  [[nodiscard]] double cost(NumbersView parameter) const;
  /// The partial derivatives of `cost`. As a field it is M⁻¹ times this.
  [[nodiscard]] Numbers gradient(NumbersView parameter) const;
  [[nodiscard]] Hessian hessian(NumbersView parameter, bool gauss_newton = false) const;

  /// By default at the prior's mean, along a draw from the prior.
  [[nodiscard]] DerivativeCheck verify(NumbersView at = {}, NumbersView direction = {}) const;
  /// `options` override those of the definition. Not to converge is a result, with a warning, and no error.
  [[nodiscard]] MapPoint find_map(const Map& options = {}, NumbersView start = {}, const Callback& callback = {}) const;
  /// Around a MAP point, wherever it came from. Throws SolveError if that is seen not to be a minimum.
  [[nodiscard]] Posterior laplace(NumbersView parameter, const Laplace& options = {}) const;

  // From the folder of a `run` of this problem, on any hardware. They throw InputError if it holds no such result.
  /// Costs one forward solve.
  [[nodiscard]] MapPoint load_map(const std::filesystem::path& folder) const;
  /// Solves no PDE.
  [[nodiscard]] Posterior load_posterior(const std::filesystem::path& folder) const;
  /// Like `Posterior::predict`, but under the prior alone, so it needs no readings.
  [[nodiscard]] std::vector<Prediction> predict(const Predict& options = {}) const;
  /// Like `Posterior::mcmc`, after finding what `run` would find first. Bounds and total variation need this one.
  [[nodiscard]] Chains mcmc(const Mcmc& options = {}) const;
  /// `named` is like `Predict::quantities`; by default they are the definition's.
  [[nodiscard]] Quantities quantities(const Value& named = {}) const;

 private:
  std::shared_ptr<Parts> parts_;
};

}  // namespace infem::api
