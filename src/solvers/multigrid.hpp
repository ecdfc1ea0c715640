#pragma once

#include <memory>
#include <vector>

#include "solvers/chebyshev.hpp"
#include "solvers/preconditioner.hpp"

namespace infem {

/// A symmetric V-cycle. Its levels may be matrix-free or sparse, in either precision; it never waits for the host.
class Multigrid final : public Preconditioner {
 public:
  struct Level {
    Chebyshev smoother;
    std::shared_ptr<const Transfer> from_coarser;  ///< null on a last level that is only smoothed
  };
  /// The exact solve below the last level.
  struct Bottom {
    std::shared_ptr<const Operator> inverse;
    std::shared_ptr<const Layout> layout;
  };

  /// The first level's operator is `scale` times the one to be inverted, to keep it within single precision.
  Multigrid(std::vector<Level> levels, Bottom bottom, double scale);

  [[nodiscard]] Precision precision() const override { return Precision::float32; }
  [[nodiscard]] double scale() const override { return scale_; }
  [[nodiscard]] std::vector<Vector> apply(std::span<const Vector> residuals) const override {
    return cycle(0, residuals);
  }

 private:
  [[nodiscard]] std::vector<Vector> make_block(std::size_t level, std::size_t width) const;
  [[nodiscard]] std::vector<Vector> restricted_residuals(std::size_t level, std::span<const Vector> bs,
                                                         std::span<const Vector> xs) const;
  [[nodiscard]] std::vector<Vector> cycle(std::size_t level, std::span<const Vector> bs) const;

  std::vector<Level> levels_;
  Bottom bottom_;
  double scale_;
};

}  // namespace infem
