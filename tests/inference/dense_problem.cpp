#include "dense_problem.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "infem/errors.hpp"

namespace infem::test {

VectorXd dense(const Vector& vector) {
  std::vector<double> all = vector.layout()->communicator().gather_all(vector.to_host());
  return Eigen::Map<VectorXd>(all.data(), std::ssize(all));
}

MatrixXd random_matrix(int rows, int columns, std::uint64_t key) {
  MatrixXd matrix(rows, columns);
  for (Eigen::Index i = 0; i < matrix.size(); ++i) matrix(i) = random_normal(key, i);
  return matrix;
}

MatrixXd inverse(const MatrixXd& positive_definite) {
  return positive_definite.llt().solve(MatrixXd::Identity(positive_definite.rows(), positive_definite.cols()));
}

DensePrior::DensePrior(int size, const Communicator& communicator) : mass(VectorXd::LinSpaced(size, 0.5, 1.5) / size) {
  MatrixXd elliptic = (2 * mass).asDiagonal();
  const double stiffness = 0.01 * size;
  for (int i = 0; i + 1 < size; ++i) elliptic.block<2, 2>(i, i) += stiffness * Eigen::Matrix2d{{1, -1}, {-1, 1}};
  precision = elliptic * mass.cwiseInverse().asDiagonal() * elliptic;
  root_ = inverse(elliptic) * mass.cwiseSqrt().asDiagonal();
  covariance = root_ * root_.transpose();

  const int rank = communicator.rank(), ranks = communicator.size();
  const int owned = size * (rank + 1) / ranks - size * rank / ranks;
  layout_ = std::make_shared<Layout>(cpu_device(), std::make_shared<IndexMap>(communicator, owned));
  mean_ = spread(VectorXd::LinSpaced(size, -0.2, 0.3));
}

Vector DensePrior::spread(const VectorXd& values) const {
  return Vector::from_host(layout_, std::span(values.data() + layout_->map().first(), layout_->map().owned()));
}

MatrixXd DensePrior::with_spectrum(const std::vector<double>& values, std::uint64_t key) const {
  const int size = static_cast<int>(mass.size());
  const MatrixXd random = random_matrix(size, size, key);
  const MatrixXd duals = precision * eigenpairs(random + random.transpose()).second;
  MatrixXd hessian = MatrixXd::Zero(size, size);
  for (int i = 0; i < std::ssize(values); ++i) hessian += values[i] * duals.col(i) * duals.col(i).transpose();
  return hessian;
}

std::pair<VectorXd, MatrixXd> DensePrior::eigenpairs(const MatrixXd& hessian) const {
  const MatrixXd whitened = root_.transpose() * hessian * root_;
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(whitened);
  return {solver.eigenvalues().reverse(), (root_ * solver.eigenvectors()).rowwise().reverse()};
}

Vector DensePrior::apply_precision(const Vector& v) const {
  ++precision_products;
  return spread(precision * dense(v));
}

Vector DensePrior::apply_covariance(const Vector& g, double tolerance) const {
  const VectorXd exact = covariance * dense(g);
  if (solve_error == 0) return spread(exact);
  const VectorXd error = root_ * random_matrix(static_cast<int>(mass.size()), 1, ++solves_).normalized();
  return spread(exact + solve_error * tolerance * std::sqrt(exact.dot(dense(g))) * error);
}

Vector DensePrior::sample(std::uint64_t key) const {
  return spread(root_ * random_matrix(static_cast<int>(mass.size()), 1, key));
}

class DenseProblem::Point : public Linearization {
 public:
  Point(const DenseProblem& problem, Vector parameter, double tolerance)
      : problem_(problem), parameter_(std::move(parameter)), m_(dense(parameter_)) {
    fail_in(problem.faults.forward_fails);
    const VectorXd residual =
        perturbed(problem.predict(m_), problem.faults.noise + problem.faults.state_error * tolerance) - problem.data;
    misfit_ = residual.squaredNorm() / 2;
    gradient_ = problem.prior_.spread(problem.faults.gradient_factor * problem.jacobian(m_).transpose() * residual);
    problem.usage.most_alive = std::max(problem.usage.most_alive, ++problem.usage.alive);
  }
  ~Point() override { --problem_.usage.alive; }

  [[nodiscard]] const Vector& parameter() const override { return parameter_; }
  [[nodiscard]] double misfit() const override { return misfit_; }
  [[nodiscard]] const Vector& misfit_gradient() const override {
    fail_in(problem_.faults.adjoint_fails);
    return gradient_;
  }
  [[nodiscard]] Vector apply_misfit_hessian(const Vector& direction, HessianKind kind,
                                            double tolerance) const override {
    fail_in(problem_.faults.hessian_fails);
    ++problem_.usage.actions;
    problem_.usage.full_actions += kind == HessianKind::full ? 1 : 0;
    MatrixXd& hessian = kind == HessianKind::full ? full_ : gauss_newton_;
    if (hessian.size() == 0) hessian = problem_.misfit_hessian(m_, kind);
    return problem_.prior_.spread(perturbed(hessian * dense(direction), problem_.faults.action_error * tolerance));
  }
  [[nodiscard]] std::vector<Vector> sensitivities(std::int64_t first, std::int64_t count,
                                                  double /*tolerance*/) const override {
    fail_in(problem_.faults.hessian_fails);
    const MatrixXd jacobian = problem_.jacobian(m_).middleRows(first, count);
    std::vector<Vector> rows;
    for (const auto& row : jacobian.rowwise()) rows.push_back(problem_.prior_.spread(row.transpose()));
    problem_.usage.sensitivities += static_cast<int>(rows.size());
    return rows;
  }

 private:
  void fail_in(const Faults::Region& region) const {
    if (!region || !region(m_)) return;
    ++problem_.usage.failed_solves;
    throw SolveError("the toy solver stalled");
  }

  [[nodiscard]] VectorXd perturbed(const VectorXd& values, double size) const {
    const Usage& usage = problem_.usage;
    const std::uint64_t key = random_key(problem_.faults.noise_key, usage.linearizations + usage.actions);
    return values + size * values.cwiseProduct(random_matrix(static_cast<int>(values.size()), 1, key));
  }

  const DenseProblem& problem_;
  Vector parameter_, gradient_;
  VectorXd m_;
  double misfit_ = 0;
  mutable MatrixXd full_, gauss_newton_;
};

DenseProblem::DenseProblem(Response response, int size, int readings, double noise_std, std::uint64_t key,
                           const Communicator& communicator)
    : sensors(readings, size),
      extra_hessian(MatrixXd::Zero(size, size)),
      response_(response),
      prior_(size, communicator) {
  const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(size, 0, 1);
  for (int i = 0; i < readings; ++i) {
    const VectorXd window = (-(x - random_uniform(key, i)).abs() * 15).exp();
    sensors.row(i) = window / (window.sum() * noise_std);
  }
  data = predict(dense(prior_.mean()) + dense(prior_.sample(key + 1000))) + random_matrix(readings, 1, key + 2000);
}

DenseProblem::DenseProblem(int size, const std::vector<double>& spectrum, std::uint64_t key)
    : DenseProblem(Response::linear, size, 0, 1, key) {
  extra_hessian = prior_.with_spectrum(spectrum, key);
}

VectorXd DenseProblem::predict(const VectorXd& m) const {
  return sensors * (response_ == Response::linear ? m : VectorXd(m.array().exp()));
}

MatrixXd DenseProblem::jacobian(const VectorXd& m) const {
  if (response_ == Response::linear) return sensors;
  return sensors * VectorXd(m.array().exp()).asDiagonal();
}

double DenseProblem::cost(const VectorXd& m) const {
  const VectorXd deviation = m - dense(prior_.mean());
  return ((predict(m) - data).squaredNorm() + deviation.dot(prior_.precision * deviation)) / 2;
}

VectorXd DenseProblem::gradient(const VectorXd& m) const {
  return jacobian(m).transpose() * (predict(m) - data) + prior_.precision * (m - dense(prior_.mean()));
}

MatrixXd DenseProblem::misfit_hessian(const VectorXd& m, HessianKind kind) const {
  const MatrixXd first = jacobian(m);
  MatrixXd hessian = first.transpose() * first + extra_hessian;
  if (kind == HessianKind::full && response_ == Response::exponential) {
    hessian.diagonal() += faults.second_derivative_factor * first.transpose() * (predict(m) - data);
  }
  return hessian;
}

std::shared_ptr<const Linearization> DenseProblem::linearize(Vector parameter, const PointOptions& options) const {
  ++usage.linearizations;
  return std::make_shared<Point>(*this, std::move(parameter), options.tolerance);
}

Vector DenseProblem::apply_mass(const Vector& v) const { return prior_.spread(dense(v).cwiseProduct(prior_.mass)); }

Vector DenseProblem::solve_mass(const Vector& g) const { return prior_.spread(dense(g).cwiseQuotient(prior_.mass)); }

bool RecordingReporter::progress_is_orderly() const {
  for (std::size_t i = 0; i + 1 < steps.size(); ++i) {
    if (steps[i].first >= steps[i].second || steps[i].first > steps[i + 1].first) return false;
  }
  return !steps.empty() && steps.back().first == steps.back().second;
}

}  // namespace infem::test
