#include "inference/lanczos_basis.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "infem/errors.hpp"
#include "inference/projection.hpp"

namespace infem {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

Eigen::Map<VectorXd> as_dense(std::vector<double>& values) { return {values.data(), std::ssize(values)}; }

/// The eigenvectors of a symmetric matrix, and in a last column its eigenvalues, ascending. One rank decides, since
/// ranks that round differently could choose different signs.
MatrixXd decompose(const MatrixXd& matrix, const Communicator& communicator) {
  MatrixXd result = MatrixXd::Zero(matrix.rows(), matrix.cols() + 1);
  if (communicator.rank() == 0) {
    const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(matrix);
    result << solver.eigenvectors(), solver.eigenvalues();
  }
  communicator.sum_in_place({result.data(), static_cast<std::size_t>(result.size())});
  return result;
}

/// Replaces the first `rotation.rows()` vectors by their combinations in its columns.
void rotate(std::vector<Vector>& vectors, const MatrixXd& rotation) {
  if (rotation.rows() == 0) return;
  const MatrixXd weights = rotation.transpose();
  std::vector<Vector> rotated(rotation.cols(), Vector(vectors.front().layout()));
  add_combinations(rotated, std::span(vectors).first(rotation.rows()),
                   {weights.data(), static_cast<std::size_t>(weights.size())});
  std::move(vectors.begin() + rotation.rows(), vectors.end(), std::back_inserter(rotated));
  vectors = std::move(rotated);
}

}  // namespace

struct LanczosBasis::Projection {
  MatrixXd hessian;   // [size][expanded]: v_i . H v_j, symmetric in its square part
  MatrixXd noise;     // [expanded][expanded]: squared differences between v_i . H v_j and v_j . H v_i
  int locked = 0;     // the first vectors, whose residuals were dropped
  MatrixXd images{};  // [number][expanded], or without rows
};

LanczosBasis::LanczosBasis(const Prior& prior) : prior_(&prior), projection_(std::make_unique<Projection>()) {}
LanczosBasis::~LanczosBasis() = default;

void LanczosBasis::orthogonalize(std::span<Vector> duals, std::span<std::vector<double>> coordinates) const {
  for (int pass = 0; pass < 2; ++pass) {
    const std::vector<double> components = remove_components(duals, precision_vectors_, vectors_);
    for (std::size_t i = 0; i < components.size(); ++i)
      coordinates[i % duals.size()][i / duals.size()] += components[i];
  }
}

// Orthogonalising a dual and only then solving with R keeps v and R v consistent however much cancels. Within a block
// the solves come first, so one is repeated where much cancels there. An inexact solve leaves a part along the basis,
// which is taken out too: otherwise no dual would ever prove dependent.
std::vector<std::vector<double>> LanczosBasis::absorb(std::vector<Vector> duals, double tolerance) {
  constexpr double harmless_cancellation = 0.02, dependent = 1e-11;
  const int old_size = size();
  std::vector coordinates(duals.size(), std::vector<double>(old_size + duals.size(), 0.0));
  orthogonalize(duals, coordinates);
  for (const Vector& dual : duals) {
    if (!std::isfinite(norm(dual))) throw SolveError("a Hessian action is not finite");
  }
  std::vector<Vector> primals = prior_->apply_covariance_each(duals, tolerance);
  remove_components(primals, vectors_, precision_vectors_);
  for (std::size_t i = 0; i < duals.size(); ++i) {
    Vector &dual = duals[i], &primal = primals[i];
    const auto measure = [&] { return std::sqrt(std::max(0.0, dot(primal, dual))); };
    double length = measure();
    if (size() > old_size) {
      const auto added = std::span(vectors_).subspan(old_size),
                 added_duals = std::span(precision_vectors_).subspan(old_size);
      std::ranges::copy(remove_components({&dual, 1}, added_duals, added), coordinates[i].begin() + old_size);
      remove_components({&primal, 1}, added, added_duals);
      if (const double before = std::exchange(length, measure()); length < harmless_cancellation * before) {
        orthogonalize({&dual, 1}, {&coordinates[i], 1});
        primal = prior_->apply_covariance(dual, tolerance);
        remove_components({&primal, 1}, vectors_, precision_vectors_);
        length = measure();
      }
    }
    if (size() == dual.global_size() || length <= dependent * as_dense(coordinates[i]).norm()) continue;
    coordinates[i][size()] = length;
    vectors_.emplace_back(std::move(primal)).scale(1 / length);
    precision_vectors_.emplace_back(std::move(dual)).scale(1 / length);
  }
  for (std::vector<double>& column : coordinates) column.resize(size());
  projection_->hessian.conservativeResizeLike(MatrixXd::Zero(size(), expanded_));
  return coordinates;
}

void LanczosBasis::add_starts(std::vector<Vector> duals, double tolerance) { absorb(std::move(duals), tolerance); }

std::vector<double> LanczosBasis::images() const {
  const MatrixXd& images = projection_->images;
  return {images.data(), images.data() + images.size()};
}

void LanczosBasis::expand(std::vector<Vector> products, double tolerance,
                          const std::vector<std::vector<double>>& images) {
  MatrixXd& kept = projection_->images;
  const bool has_all = images.size() == products.size() && (expanded_ == 0 || kept.rows() > 0);
  kept.conservativeResize(has_all ? std::ssize(images.front()) : 0, expanded_ + std::ssize(products));
  for (int i = 0; has_all && i < std::ssize(images); ++i) {
    kept.col(expanded_ + i) = Eigen::Map<const VectorXd>(images[i].data(), kept.rows());
  }
  for (std::vector<double>& coordinates : absorb(std::move(products), tolerance)) record(std::move(coordinates));
}

void LanczosBasis::record(std::vector<double> coordinates) {
  const int last = expanded_++;
  auto& [hessian, noise, locked, images] = *projection_;
  hessian.conservativeResize(size(), expanded_);
  hessian.col(last) = as_dense(coordinates);

  VectorXd asymmetry = hessian.col(last).head(expanded_) - hessian.row(last).transpose();
  asymmetry.head(locked).setZero();
  noise.conservativeResize(expanded_, expanded_);
  noise.col(last) = asymmetry.cwiseAbs2();
  noise.row(last) = asymmetry.cwiseAbs2();
  hessian.row(last) = as_dense(coordinates).head(expanded_);
}

std::vector<RitzPair> LanczosBasis::ritz_pairs() const {
  if (expanded_ == 0) return {};
  const MatrixXd& hessian = projection_->hessian;
  const MatrixXd eigen = decompose(hessian.topRows(expanded_), vectors_.front().layout()->communicator());
  std::vector<RitzPair> pairs;
  for (int i = expanded_ - 1; i >= 0; --i) {
    const VectorXd coordinates = eigen.col(i), weights = coordinates.cwiseAbs2();
    pairs.push_back({.value = eigen(i, expanded_),
                     .residual = (hessian.bottomRows(size() - expanded_) * coordinates).norm(),
                     .noise = std::sqrt(weights.dot(projection_->noise * weights)),
                     .coordinates = {coordinates.begin(), coordinates.end()}});
  }
  return pairs;
}

void LanczosBasis::restart(const std::vector<RitzPair>& kept) {
  const int count = static_cast<int>(kept.size()), waiting = size() - expanded_;
  MatrixXd rotation(expanded_, count), hessian = MatrixXd::Zero(count + waiting, count);
  for (int i = 0; i < count; ++i) {
    rotation.col(i) = Eigen::Map<const VectorXd>(kept[i].coordinates.data(), expanded_);
    hessian(i, i) = kept[i].value;
  }
  hessian.bottomRows(waiting) = projection_->hessian.bottomRows(waiting) * rotation;
  const MatrixXd weights = rotation.cwiseAbs2();
  projection_->hessian = hessian;
  projection_->noise = weights.transpose() * projection_->noise * weights;
  if (projection_->images.size() > 0) projection_->images = (projection_->images * rotation).eval();
  // The locked vectors may be anywhere among the kept ones.
  if (projection_->locked > 0) projection_->locked = count;
  rotate(vectors_, rotation);
  rotate(precision_vectors_, rotation);
  expanded_ = count;
}

void LanczosBasis::lock(const std::vector<RitzPair>& kept) {
  restart(kept);
  vectors_.resize(expanded_);
  precision_vectors_.resize(expanded_);
  projection_->hessian.conservativeResize(expanded_, expanded_);
  projection_->locked = expanded_;
}

void LanczosBasis::save(StateWriter& writer) const {
  const auto& [hessian, noise, locked, images] = *projection_;
  writer.vectors("basis/vectors", vectors_);
  writer.vectors("basis/precision_vectors", precision_vectors_);
  writer.array("basis/hessian", {hessian.data(), static_cast<std::size_t>(hessian.size())});
  writer.array("basis/noise", {noise.data(), static_cast<std::size_t>(noise.size())});
  if (images.size() > 0) writer.array("basis/images", {images.data(), static_cast<std::size_t>(images.size())});
  writer.number("basis/expanded", expanded_);
  writer.number("basis/locked", locked);
}

void LanczosBasis::restore(const SavedState& saved) {
  vectors_ = saved.vectors("basis/vectors");
  precision_vectors_ = saved.vectors("basis/precision_vectors");
  expanded_ = saved.integer("basis/expanded");
  const auto matrix = [&](const char* name, int rows) -> MatrixXd {
    std::vector<double> entries = saved.array(name);
    entries.resize(static_cast<std::size_t>(rows) * expanded_);
    return Eigen::Map<MatrixXd>(entries.data(), rows, expanded_);
  };
  *projection_ = {matrix("basis/hessian", size()), matrix("basis/noise", expanded_), saved.integer("basis/locked")};
  if (expanded_ == 0 || !saved.has("basis/images")) return;
  projection_->images = matrix("basis/images", static_cast<int>(saved.array("basis/images").size() / expanded_));
}

}  // namespace infem
