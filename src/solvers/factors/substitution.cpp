// Compiled without fused multiply-adds, which the compiler might choose for vectors and not for single numbers.
#include <algorithm>

#include "solvers/factors/frontal_factors.hpp"
#include "solvers/factors/lanes.hpp"

namespace infem {
namespace {

/// SIMD lanes are loads, so each of them sees the same operations as it would alone.
template <int Loads>
class Substitution {
 public:
  explicit Substitution(const FrontTree& tree) : tree_(tree), storage_(tree.unknowns.size() * Loads) {}

  void solve(std::span<std::vector<double>> columns, const double* lower, const double* upper) const {
    double* const x = storage_.data();
    const std::size_t size = tree_.unknowns.size(), count = std::min<std::size_t>(columns.size(), Loads);
    for (std::size_t i = 0; i < size; ++i) {
      reinterpret_cast<Lanes*>(x)[i] = Lanes{};
      for (std::size_t j = 0; j < count; ++j) x[i * Loads + j] = columns[j][tree_.unknowns[i]];
    }
    for (const FrontTree::Strip& strip : tree_.strips) {
      with_width(strip, [&](auto width) { forward<width>(strip, lower); });
      lower += static_cast<std::size_t>(strip.size) * strip.width;
    }
    upper += tree_.factor_size;
    for (auto strip = tree_.strips.rbegin(); strip != tree_.strips.rend(); ++strip) {
      upper -= static_cast<std::size_t>(strip->size) * strip->width;
      with_width(*strip, [&](auto width) { backward<width>(*strip, upper); });
    }
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < count; ++j) columns[j][tree_.unknowns[i]] = x[i * Loads + j];
    }
  }

 private:
  using Lanes = typename LanesOf<Loads>::Type;

  static void with_width(const FrontTree::Strip& strip, const auto& body) {
    static_assert(FrontTree::strip_width == 4);
    if (strip.width == 4) return body(std::integral_constant<int, 4>());
    if (strip.width == 3) return body(std::integral_constant<int, 3>());
    if (strip.width == 2) return body(std::integral_constant<int, 2>());
    body(std::integral_constant<int, 1>());
  }

  template <int Width>
  void forward(FrontTree::Strip strip, const double* factor) const {
    auto* const x = reinterpret_cast<Lanes*>(storage_.data());
    const std::int32_t* const rows = &tree_.rows[strip.rows];
    Lanes* const own = x + rows[0];
    Lanes known[Width];
#pragma GCC unroll 4
    for (int i = 0; i < Width; ++i) {
      known[i] = own[i];
#pragma GCC unroll 4
      for (int j = 0; j < i; ++j) known[i] -= factor[i * Width + j] * known[j];
      own[i] = known[i] * factor[i * Width + i];
    }
    for (int i = Width; i < strip.size; ++i) {
      Lanes sum = x[rows[i]];
#pragma GCC unroll 4
      for (int j = 0; j < Width; ++j) sum -= factor[i * Width + j] * known[j];
      x[rows[i]] = sum;
    }
  }

  template <int Width>
  void backward(FrontTree::Strip strip, const double* factor) const {
    auto* const x = reinterpret_cast<Lanes*>(storage_.data());
    const std::int32_t* const rows = &tree_.rows[strip.rows];
    Lanes* const own = x + rows[0];
    Lanes sums[Width];
#pragma GCC unroll 4
    for (int j = 0; j < Width; ++j) sums[j] = own[j];
    for (int i = strip.size - 1; i >= Width; --i) {  // downwards, so that the whole pass is one stream
#pragma GCC unroll 4
      for (int j = 0; j < Width; ++j) sums[j] -= factor[i * Width + j] * x[rows[i]];
    }
#pragma GCC unroll 4
    for (int i = Width - 1; i >= 0; --i) {
      own[i] = sums[i];
#pragma GCC unroll 4
      for (int j = 0; j < i; ++j) sums[j] -= factor[i * Width + j] * sums[i];
    }
  }

  const FrontTree& tree_;
  AlignedNumbers storage_;
};

}  // namespace

void FrontalFactors::solve_block(std::span<std::vector<double>> columns, bool transposed) {
  const double *lower = factors_.get(), *upper = lower + (tree_->sides - 1) * tree_->factor_size;
  if (transposed) std::swap(lower, upper);
  with_widest_lanes([&](auto width) {
    for (; columns.size() > 1; columns = columns.subspan(std::min<std::size_t>(width, columns.size())))
      Substitution<width>(*tree_).solve(columns, lower, upper);
  });
  if (!columns.empty()) Substitution<1>(*tree_).solve(columns, lower, upper);
}

}  // namespace infem
