#include "solvers/multigrid.hpp"

#include <utility>

namespace infem {

Multigrid::Multigrid(std::vector<Level> levels, Bottom bottom, double scale)
    : levels_(std::move(levels)), bottom_(std::move(bottom)), scale_(scale) {}

void Multigrid::apply(const Vector& x, Vector& y) const {
  Vector b = make_vector(0);
  b.assign(1, x);
  y.assign(scale_, cycle(0, b));
}

Vector Multigrid::make_vector(std::size_t level) const {
  return level < levels_.size() ? levels_[level].smoother.make_vector()
                                : Vector::uninitialized(bottom_.layout, Precision::float32);
}

Vector Multigrid::cycle(std::size_t level, const Vector& b) const {
  Vector x = make_vector(level);
  if (level == levels_.size()) {
    bottom_.inverse->apply(b, x);
    return x;
  }
  const auto& [smoother, from_coarser] = levels_[level];
  smoother.smooth(b, x, true);
  if (from_coarser) {
    Vector coarse_b = make_vector(level + 1);
    {
      Vector residual = make_vector(level);
      smoother.matrix().apply(x, residual);
      residual.combine(1, b, -1);
      from_coarser->apply_transpose(residual, coarse_b);
    }
    from_coarser->add_interpolation(cycle(level + 1, coarse_b), x);
  }
  smoother.smooth(b, x, false);
  return x;
}

}  // namespace infem
