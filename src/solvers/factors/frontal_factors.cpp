#include "solvers/factors/frontal_factors.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "solvers/factors/lanes.hpp"

namespace infem {

/// Works on whole aligned vectors of each column. What that computes above the diagonal is never read into a result.
template <int Width>
class FrontalFactors::Elimination {
 public:
  Elimination(FrontalFactors& result, std::span<const double> values)
      : result_(result), tree_(*result.tree_), values_(values), work_(tree_.work_size) {}

  void run() {
    std::vector<const Front*> waiting;
    for (const Front& front : tree_.fronts) {
      start(front);
      for (const Front* child : std::span(waiting).last(front.children)) add_rest_of(*child, front);
      waiting.resize(waiting.size() - front.children);
      eliminate(front);
      waiting.push_back(&front);
    }
    for (int lane = 0; lane < Width; ++lane)
      result_.largest_multiplier_ = std::max(result_.largest_multiplier_, std::sqrt(largest_squares_[lane]));
  }

 private:
  using Front = FrontTree::Front;
  using Lanes = typename LanesOf<Width>::Type;
  static constexpr int strip = FrontTree::strip_width;
  static constexpr int panel = 32;  // so many pivots' columns stay in the cache while they update all others

  static Lanes& lanes(double* at) { return *reinterpret_cast<Lanes*>(at); }
  [[nodiscard]] double* column(const Front& front, int side, std::size_t index) const {
    return work_.data() + front.in_work + (static_cast<std::size_t>(side) * front.stride + index) * front.stride;
  }

  void start(const Front& front) {
    const std::size_t stride = front.stride;
    const int size = front.size;
    for (int side = 0; side < tree_.sides; ++side) {
      for (int first = 0; first < size; first += strip) {
        double* const target = column(front, side, first);
        for (int row = first / Width * Width; row < size; row += Width) {
#pragma GCC unroll 4
          for (int j = 0; j < strip; ++j) lanes(target + j * stride + row) = Lanes{};
        }
      }
    }
    double* const target = column(front, 0, 0);
    for (const FrontTree::Entry& entry : std::span(tree_.entries).first(front.entries).subspan(next_entry_))
      target[entry.in_front] += values_[entry.in_matrix];
    next_entry_ = front.entries;
  }

  void add_rest_of(const Front& child, const Front& parent) const {
    const std::int32_t* rows = &tree_.rows_in_parent[child.rows];
    for (int side = 0; side < tree_.sides; ++side) {
      int j = child.pivots;
      for (; j + 1 < child.size; j += 2) {
        const double *left = column(child, side, j), *right = column(child, side, j + 1);
        double *to_left = column(parent, side, rows[j]), *to_right = column(parent, side, rows[j + 1]);
        to_left[rows[j]] += left[j];
        for (int i = j + 1; i < child.size; ++i) {
          to_left[rows[i]] += left[i];
          to_right[rows[i]] += right[i];
        }
      }
      if (j < child.size) column(parent, side, rows[j])[rows[j]] += column(child, side, j)[j];
    }
  }

  void eliminate(const Front& front) {
    for (int begin = 0; begin < front.pivots; begin += panel) {
      const int end = std::min(begin + panel, front.pivots);
      for (int first = begin; first < front.size; first += strip) {
        for (int side = 0; side < tree_.sides && first > begin; ++side)
          update_strip(front, side, first, begin, std::min(first, end) - begin);
        for (int pivot = first; pivot < std::min(first + strip, end); ++pivot)
          eliminate_in_strip(front, pivot, first + strip);
        if (first < end) store_strip(front, first, std::min(strip, end - first));
      }
    }
  }

  /// Subtracts from the strip at `first` the share of `count` pivots, from `begin` on.
  void update_strip(const Front& front, int side, int first, int begin, int count) {
    const std::size_t stride = front.stride;
    const int size = front.size;
    const double* const across = column(front, tree_.sides - 1 - side, begin) + first;
    for (int p = 0; p < count; ++p) {
#pragma GCC unroll 4
      for (int j = 0; j < strip; ++j) weights_[p][j] = pivots_[p] * across[p * stride + j];
    }
    double *const source = column(front, side, begin), *const target = column(front, side, first);
    int row = first / Width * Width;
    for (; row + Width < size; row += 2 * Width) update_tile<2>(target + row, source + row, stride, count);
    if (row < size) update_tile<1>(target + row, source + row, stride, count);
  }

  template <int Height>
  void update_tile(double* target, double* source, std::size_t stride, int count) const {
    Lanes sums[strip * Height];
#pragma GCC unroll 8
    for (int k = 0; k < strip * Height; ++k) sums[k] = lanes(target + k / Height * stride + k % Height * Width);
    for (int p = 0; p < count; ++p, source += stride) {
#pragma GCC unroll 8
      for (int k = 0; k < strip * Height; ++k) sums[k] -= lanes(source + k % Height * Width) * weights_[p][k / Height];
    }
#pragma GCC unroll 8
    for (int k = 0; k < strip * Height; ++k) lanes(target + k / Height * stride + k % Height * Width) = sums[k];
  }

  /// Divides the pivot's column by it, and updates the columns after it up to `end`.
  void eliminate_in_strip(const Front& front, int pivot, int end) {
    const std::size_t stride = front.stride;
    const int size = front.size, later = end - pivot - 1;
    const double value = column(front, 0, pivot)[pivot], inverse = 1 / value;
    pivots_[pivot % panel] = value;
    inverses_[pivot % strip] = inverse;
    if (std::isnormal(value)) ++(value > 0 ? result_.positive_pivots_ : result_.negative_pivots_);
    std::array<std::array<double, strip>, 2> weights;
    for (int side = 0; side < tree_.sides; ++side) {
      for (int j = 0; j < later; ++j) weights[side][j] = column(front, tree_.sides - 1 - side, pivot)[pivot + 1 + j];
    }
    Lanes counting{}, largest = largest_squares_;
#pragma GCC unroll 8
    for (int lane = 0; lane < Width; ++lane) counting[lane] = lane;
    for (int side = 0; side < tree_.sides; ++side) {
      double* const own = column(front, side, pivot);
      for (int row = pivot / Width * Width; row < size; row += Width) {
        const Lanes multipliers = counting > static_cast<double>(pivot - row) ? lanes(own + row) * inverse : Lanes{};
        lanes(own + row) = multipliers;
        for (int j = 0; j < later; ++j) lanes(own + (j + 1) * stride + row) -= multipliers * weights[side][j];
        const Lanes squares = multipliers * multipliers;
        if (side == 0) largest = squares > largest ? squares : largest;
      }
    }
    largest_squares_ = largest;
  }

  void store_strip(const Front& front, int first, int width) {
    const int size = front.size - first;
    for (int side = 0; side < tree_.sides; ++side) {
      double* const target = result_.factors_.get() + side * tree_.factor_size + stored_;
      for (int j = 0; j < width; ++j) {
        const double* const source = column(front, side, first + j) + first;
#pragma GCC unroll 4
        for (int i = j + 1; i < size; ++i) target[i * width + j] = source[i];
        target[j * width + j] = inverses_[j];
      }
    }
    stored_ += static_cast<std::size_t>(size) * width;
  }

  FrontalFactors& result_;
  const FrontTree& tree_;
  std::span<const double> values_;
  AlignedNumbers work_;
  std::size_t next_entry_ = 0, stored_ = 0;
  std::array<double, panel> pivots_{};
  std::array<double, strip> inverses_{};
  std::array<std::array<double, strip>, panel> weights_{};
  Lanes largest_squares_{};
};

FrontalFactors::FrontalFactors(std::shared_ptr<const FrontTree> tree, std::span<const double> values)
    : tree_(std::move(tree)), factors_(std::make_unique_for_overwrite<double[]>(tree_->sides * tree_->factor_size)) {
  with_widest_lanes([&](auto width) { Elimination<width>(*this, values).run(); });
}

bool FrontalFactors::is_stable(double threshold) const {
  if (positive_pivots_ + negative_pivots_ < tree_->unknowns.size()) return false;
  const bool is_definite = tree_->sides == 1 && std::min(positive_pivots_, negative_pivots_) == 0;
  return is_definite || largest_multiplier_ * threshold <= 1;
}

}  // namespace infem
