#include "study/report/pictures/view.hpp"

#include <array>
#include <utility>

#include "study/report/draw/bitmap.hpp"

namespace infem::report {
namespace {

/// A pixel on the edge between two pieces must fall to one of them.
constexpr double overlap = 1e-7;

/// The pixels within `range` of the `count` along an axis, as the first and the last.
std::pair<int, int> pixels_within(const Range& range, int count) {
  return {static_cast<int>(std::ceil(std::clamp(range.lower - overlap, 0.0, 1.0 * count))),
          static_cast<int>(std::floor(std::clamp(range.upper + overlap, -1.0, count - 1.0)))};
}

/// Every rank's values on rank 0, in the order of the ranks.
template <class T>
std::vector<T> join_on_rank_zero(std::vector<T> own, const Communicator& communicator) {
  if (communicator.size() == 1) return own;
  std::vector<std::vector<T>> outgoing(communicator.size());
  outgoing[0] = std::move(own);
  std::vector<T> all;
  for (const std::vector<T>& part : communicator.exchange(outgoing)) all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace

View::View(Frame frame, const Point& origin, int side)
    : frame_(std::move(frame)),
      side_(side),
      left_(frame_.horizontal.lower - origin[frame_.across]),
      top_(frame_.up ? frame_.vertical.upper - origin[*frame_.up] : 0),
      x_scale_(frame_.width / frame_.horizontal.length()),
      y_scale_(frame_.up ? frame_.height / frame_.vertical.length() : 0),
      hit_of_pixel_(frame_.width * frame_.height, -1) {}

View::Projected View::project(const Point& position) const {
  return {(position[frame_.across] - left_) * x_scale_ - 0.5,
          frame_.up ? (top_ - position[*frame_.up]) * y_scale_ - 0.5 : 0, side_ * position[frame_.depth]};
}

bool View::may_show(const Point& lower, const Point& upper) const {
  const Projected from = project(lower), to = project(upper);
  const auto [left, right] = pixels_within({from.x, to.x}, frame_.width);
  const auto [top, bottom] = pixels_within({to.y, from.y}, frame_.height);
  return left <= right && top <= bottom;
}

bool View::try_to_claim(const Claim& claim, const Hit& hit) {
  std::int32_t& holder = hit_of_pixel_[claim.pixel];
  if (holder < 0) {
    holder = static_cast<std::int32_t>(hits_.size());
    hits_.push_back(hit);
    claims_.push_back(claim);
    return true;
  }
  if (!claim.hides(claims_[holder])) return false;
  hits_[holder] = hit;
  claims_[holder] = claim;
  return true;
}

void View::add_piece(std::span<const Corner> corners, std::span<const Projected> at, std::int64_t linear_cell,
                     std::uint64_t cell_id) {
  const auto count = static_cast<int>(at.size());
  Range xs, ys;
  Projected centre{};
  for (const Projected& corner : at) {
    xs.add(corner.x);
    ys.add(corner.y);
    centre = {centre.x + corner.x, centre.y + corner.y, centre.depth + corner.depth};
  }
  centre = {centre.x / count, centre.y / count, centre.depth / count};
  bool is_seen = false;
  const auto claim = [&](int pixel, int edge, double weight, double next_weight) {
    const double depth = centre.depth + weight * (at[edge].depth - centre.depth) +
                         next_weight * (at[edge + 1 < count ? edge + 1 : 0].depth - centre.depth);
    is_seen |= try_to_claim({depth, cell_id, pixel}, {static_cast<std::int32_t>(pieces_.size()), edge,
                                                      static_cast<float>(weight), static_cast<float>(next_weight)});
  };
  const auto claim_if_inside = [&](int column, int row) {
    const double x = column - centre.x, y = row - centre.y;
    for (int edge = 0; edge < count; ++edge) {
      const Projected &a = at[edge], &b = at[edge + 1 < count ? edge + 1 : 0];
      const double ax = a.x - centre.x, ay = a.y - centre.y, bx = b.x - centre.x, by = b.y - centre.y;
      const double area = ax * by - ay * bx;
      if (area == 0) continue;
      const double weight = (x * by - y * bx) / area, next_weight = (ax * y - ay * x) / area;
      if (weight < -overlap || next_weight < -overlap || weight + next_weight > 1 + overlap) continue;
      claim(row * frame_.width + column, edge, weight, next_weight);
      return;
    }
  };
  const auto [left, right] = pixels_within(xs, frame_.width);
  const auto [top, bottom] = pixels_within(ys, frame_.height);
  for (int row = top; row <= bottom; ++row) {
    for (int column = left; column <= right; ++column) {
      if (frame_.up) {
        claim_if_inside(column, row);
      } else if (xs.length() > overlap) {
        const double share = (column - at[0].x) / (at[1].x - at[0].x);
        claim(column, 0, 1 - share, share);
      }
    }
  }
  if (!is_seen) return;
  pieces_.push_back({linear_cell, static_cast<std::int32_t>(corners_.size()), count});
  corners_.insert(corners_.end(), corners.begin(), corners.end());
}

bool View::finish(const Communicator& communicator) {
  const std::vector<Claim> claims = join_on_rank_zero(std::exchange(claims_, {}), communicator);
  hit_of_pixel_ = std::vector<std::int32_t>(communicator.rank() == 0 ? hit_of_pixel_.size() : 0, -1);
  for (std::int32_t i = 0; i < std::ssize(claims); ++i) {
    std::int32_t& holder = hit_of_pixel_[claims[i].pixel];
    if (holder < 0 || claims[i].hides(claims[holder])) holder = i;
  }
  return communicator.any(!hits_.empty());
}

std::vector<double> View::at_hits(const PlotValues& field, int component) const {
  const double* values = field.values.data() + component;
  const std::int64_t stride = field.components;
  std::vector<double> result;
  result.reserve(hits_.size());
  std::int32_t loaded = -1;
  double centre = 0;
  std::array<double, most_corners + 1> at_corners{};  // and the first again
  for (const Hit& hit : hits_) {
    const Piece& piece = pieces_[hit.piece];
    if (field.on_cells) {
      result.push_back(values[piece.linear_cell * stride]);
      continue;
    }
    if (std::exchange(loaded, hit.piece) != hit.piece) {
      centre = 0;
      for (int i = 0; i < piece.corner_count; ++i) {
        const auto [from, to, share] = corners_[piece.first_corner + i];
        centre += at_corners[i] = values[from * stride] + share * (values[to * stride] - values[from * stride]);
      }
      centre /= piece.corner_count;
      at_corners[piece.corner_count] = at_corners[0];
    }
    result.push_back(centre + hit.weight * (at_corners[hit.edge] - centre) +
                     hit.next_weight * (at_corners[hit.edge + 1] - centre));
  }
  return result;
}

std::vector<double> View::sample(const PlotValues& field, std::optional<int> component,
                                 const Communicator& communicator) const {
  std::vector<double> own = at_hits(field, component.value_or(0));
  if (!component) {
    for (double& value : own) value *= value;
    for (int part = 1; part < field.components; ++part) {
      for (std::size_t i = 0; const double value : at_hits(field, part)) own[i++] += value * value;
    }
    for (double& value : own) value = std::sqrt(value);
  }
  const std::vector<double> all = join_on_rank_zero(std::move(own), communicator);
  std::vector<double> pixels(hit_of_pixel_.size(), Bitmap::blank);
  for (std::size_t pixel = 0; pixel < pixels.size(); ++pixel) {
    if (hit_of_pixel_[pixel] >= 0) pixels[pixel] = all[hit_of_pixel_[pixel]];
  }
  return pixels;
}

}  // namespace infem::report
