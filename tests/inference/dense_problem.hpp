#pragma once

#include <Eigen/Core>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/reporter.hpp"
#include "model/inverse_problem.hpp"

// Small inverse problems whose vectors are spread over the ranks, while every rank holds the matrices.
namespace infem::test {

using Eigen::MatrixXd;
using Eigen::VectorXd;

VectorXd dense(const Vector& vector);
MatrixXd random_matrix(int rows, int columns, std::uint64_t key);
MatrixXd inverse(const MatrixXd& positive_definite);

/// The bi-Laplacian prior on an interval with an uneven mass matrix.
class DensePrior : public Prior {
 public:
  DensePrior(int size, const Communicator& communicator);
  [[nodiscard]] Vector spread(const VectorXd& values) const;
  /// A matrix H for which H v = lambda R v has the given eigenvalues and otherwise zeros.
  [[nodiscard]] MatrixXd with_spectrum(const std::vector<double>& values, std::uint64_t key) const;
  /// The eigenvalues of H v = lambda R v, largest first, and the eigenvectors with vᵀ R v = 1.
  [[nodiscard]] std::pair<VectorXd, MatrixXd> eigenpairs(const MatrixXd& hessian) const;

  [[nodiscard]] const Bounds* bounds() const override { return limits ? &*limits : nullptr; }
  [[nodiscard]] const Vector& mean() const override { return mean_; }
  [[nodiscard]] Vector apply_precision(const Vector& v) const override;
  [[nodiscard]] Vector apply_covariance(const Vector& g, double tolerance) const override;
  [[nodiscard]] double variance(const Vector& b) const override { return dot(b, apply_covariance(b, 0)); }
  [[nodiscard]] Vector sample(std::uint64_t key) const override;

  VectorXd mass;
  MatrixXd precision, covariance;
  mutable double solve_error = 0;  ///< of the covariance, as a multiple of the tolerance that was asked for
  mutable int precision_products = 0;
  mutable std::optional<Bounds> limits;

 private:
  MatrixXd root_;  // covariance = root rootᵀ
  std::shared_ptr<const Layout> layout_;
  Vector mean_;
  mutable std::uint64_t solves_ = 0;
};

/// What may be wrong with a model.
struct Faults {
  using Region = std::function<bool(const VectorXd&)>;
  Region forward_fails, adjoint_fails, hessian_fails;
  double noise = 0;         ///< relative, in the predicted data
  double action_error = 0;  ///< relative, as a multiple of the tolerance that was asked for
  double state_error = 0;   ///< likewise, in the predicted data
  std::uint64_t noise_key = 1;
  double gradient_factor = 1, second_derivative_factor = 1;
};

struct Usage {
  int alive = 0, most_alive = 0, linearizations = 0, failed_solves = 0;
  int actions = 0, full_actions = 0, sensitivities = 0;
};

/// misfit = |sensors f(m) - data|² / 2, where f is the identity or exp, entry by entry.
class DenseProblem : public InverseProblem {
 public:
  enum class Response : std::uint8_t { linear, exponential };

  /// Local averages of f(m), with noisy data from a draw of the prior.
  DenseProblem(Response response, int size, int readings, double noise_std, std::uint64_t key,
               const Communicator& communicator = Communicator::world());
  /// No readings, and a Hessian with the given eigenvalues.
  DenseProblem(int size, const std::vector<double>& spectrum, std::uint64_t key = 1);

  [[nodiscard]] VectorXd predict(const VectorXd& m) const;
  [[nodiscard]] double cost(const VectorXd& m) const;
  [[nodiscard]] VectorXd gradient(const VectorXd& m) const;
  [[nodiscard]] MatrixXd misfit_hessian(const VectorXd& m, HessianKind kind) const;

  [[nodiscard]] const DensePrior& prior() const override { return prior_; }
  [[nodiscard]] std::int64_t data_count() const override { return data.size(); }
  [[nodiscard]] double data_norm() const override { return data.norm(); }
  [[nodiscard]] std::shared_ptr<const Linearization> linearize(Vector parameter,
                                                               const PointOptions& options) const override;
  [[nodiscard]] Vector apply_mass(const Vector& v) const override;
  [[nodiscard]] Vector solve_mass(const Vector& g) const override;

  MatrixXd sensors;
  MatrixXd extra_hessian;  ///< added to both Hessians, and to nothing else
  VectorXd data;
  Faults faults;
  mutable Usage usage;

 private:
  class Point;
  [[nodiscard]] MatrixXd jacobian(const VectorXd& m) const;

  Response response_;
  DensePrior prior_;
};

struct RecordingReporter : Reporter {
  void note(std::string_view message) override { notes += message; }
  void warning(std::string_view message) override { warnings += message; }
  void progress(std::string_view /*task*/, std::int64_t done, std::int64_t total) override {
    steps.emplace_back(done, total);
  }
  /// Progress never goes back, and reaches its total in the last call alone.
  [[nodiscard]] bool progress_is_orderly() const;

  std::string notes, warnings;
  std::vector<std::pair<std::int64_t, std::int64_t>> steps;
};

}  // namespace infem::test
