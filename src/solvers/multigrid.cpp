#include "solvers/multigrid.hpp"

#include <utility>

namespace infem {

Multigrid::Multigrid(std::vector<Level> levels, Bottom bottom, double scale)
    : levels_(std::move(levels)), bottom_(std::move(bottom)), scale_(scale) {}

std::vector<Vector> Multigrid::make_block(std::size_t level, std::size_t width) const {
  return level < levels_.size() ? levels_[level].smoother.make_block(width)
                                : uninitialized_block(width, bottom_.layout, Precision::float32);
}

std::vector<Vector> Multigrid::restricted_residuals(std::size_t level, std::span<const Vector> bs,
                                                    std::span<const Vector> xs) const {
  std::vector<Vector> residuals = make_block(level, bs.size());
  std::vector<EntryUpdate> updates(bs.size());
  for (std::size_t i = 0; i < bs.size(); ++i) updates[i] = {EntryUpdate::Kind::residual, bs[i].owned()};
  levels_[level].smoother.matrix().apply_block(xs, residuals, {residuals, updates});
  std::vector<Vector> restricted = make_block(level + 1, bs.size());
  levels_[level].from_coarser->apply_transpose(residuals, restricted);
  return restricted;
}

std::vector<Vector> Multigrid::cycle(std::size_t level, std::span<const Vector> bs) const {
  std::vector<Vector> xs = make_block(level, bs.size());
  if (level == levels_.size()) {
    bottom_.inverse->apply_block(bs, xs, {});
    return xs;
  }
  const auto& [smoother, from_coarser] = levels_[level];
  smoother.smooth(bs, xs, true);
  if (from_coarser) from_coarser->add_interpolation(cycle(level + 1, restricted_residuals(level, bs, xs)), xs);
  smoother.smooth(bs, xs, false);
  return xs;
}

}  // namespace infem
