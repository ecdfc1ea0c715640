#pragma once

#include <memory>
#include <vector>

#include "solvers/chebyshev.hpp"

namespace infem {

/// A symmetric V-cycle. Its levels may be matrix-free or sparse, in either precision; it never waits for the host.
class Multigrid final : public Operator {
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

  void apply(const Vector& x, Vector& y) const override;

 private:
  [[nodiscard]] Vector make_vector(std::size_t level) const;
  [[nodiscard]] Vector cycle(std::size_t level, const Vector& b) const;

  std::vector<Level> levels_;
  Bottom bottom_;
  double scale_;
};

}  // namespace infem
