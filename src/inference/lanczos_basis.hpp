#pragma once

#include <memory>
#include <span>
#include <vector>

#include "inference/checkpoints.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

struct RitzPair {
  double value = 0;
  double residual = 0;  ///< of H v - value R v, in the norm of R⁻¹
  double noise = 0;     ///< what inexact actions add to the value, judged by how unsymmetric they were
  std::vector<double> coordinates;
};

/// An R-orthonormal basis of a block Krylov space of R⁻¹H, and H projected on it.
/// H has been applied to the first `expanded()` vectors; the others, at most a block, are waiting for it.
/// Every method that computes is collective.
class LanczosBasis {
 public:
  explicit LanczosBasis(const Prior& prior);
  ~LanczosBasis();

  [[nodiscard]] int size() const { return static_cast<int>(vectors_.size()); }
  [[nodiscard]] int expanded() const { return expanded_; }
  /// Nothing is waiting: H maps the space into itself.
  [[nodiscard]] bool is_invariant() const { return expanded_ == size(); }
  [[nodiscard]] std::span<const Vector> waiting() const { return std::span(vectors_).subspan(expanded_); }

  /// Widens the block by R⁻¹ of each of the `duals`, unless that lies in the space. `tolerance` is that of R⁻¹.
  void add_starts(std::vector<Vector> duals, double tolerance);
  /// Takes H times the first of the `waiting()` vectors, and perhaps their `images` under another linear map.
  void expand(std::vector<Vector> products, double tolerance, const std::vector<std::vector<double>>& images = {});
  /// Those of the expanded vectors, one after the other. Empty unless every `expand` has brought them.
  [[nodiscard]] std::vector<double> images() const;
  /// Of the expanded part, algebraically largest first.
  [[nodiscard]] std::vector<RitzPair> ritz_pairs() const;

  /// Shrinks the expanded part to the Ritz vectors `kept`, in that order.
  void restart(const std::vector<RitzPair>& kept);
  /// Likewise, but takes them for exact and drops the waiting vectors.
  void lock(const std::vector<RitzPair>& kept);

  void save(StateWriter& writer) const;
  void restore(const SavedState& saved);

  [[nodiscard]] std::vector<Vector> release_vectors() { return std::move(vectors_); }
  [[nodiscard]] std::vector<Vector> release_precision_vectors() { return std::move(precision_vectors_); }

 private:
  struct Projection;
  /// Returns, for each of the `duals`, the coordinates of R⁻¹ of it in the enlarged basis.
  std::vector<std::vector<double>> absorb(std::vector<Vector> duals, double tolerance);
  /// Takes the basis's part out of the `duals`, and adds it to their `coordinates`.
  void orthogonalize(std::span<Vector> duals, std::span<std::vector<double>> coordinates) const;
  /// Enters H times the first waiting vector into the projection.
  void record(std::vector<double> coordinates);

  const Prior* prior_;
  std::vector<Vector> vectors_, precision_vectors_;
  int expanded_ = 0;
  std::unique_ptr<Projection> projection_;
};

}  // namespace infem
