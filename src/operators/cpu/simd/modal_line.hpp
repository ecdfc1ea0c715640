#pragma once

#include "operators/cpu/simd/pack.hpp"

namespace infem::cpu::INFEM_SIMD {

/// Lines of order 1 and 2 in powers of the centred coordinate t, which take few operations to evaluate at symmetric
/// points and none to differentiate.
/// The modes are the factors of 1, t/2 and t²/2 at order 2, and of 1/2 and t/2 at order 1, with t in [-1, 1].
template <class Real, int Nodes, int Points>
class ModalLine {
 public:
  using Lanes = Pack<Real>;
  /// What `to_points` leaves out.
  static constexpr Real value_scale = Nodes == 2 ? 0.5 : 1;

  /// `values` is the Lagrange basis, [point][node].
  explicit ModalLine(const Real* values) {
    for (int i = 0; i < pairs; ++i) {
      const Real t = values[upper(i) * Nodes + Nodes - 1] - values[upper(i) * Nodes];
      odd_[i] = broadcast(Nodes == 2 ? t : t / 2);
      even_[i] = broadcast(t * t / 2);
      slope_[i] = broadcast(2 * t);
      squared_slope_[i] = broadcast(4 * t * t);
    }
  }

  /// From the nodes of a hexahedron, in place.
  static void cube_to_modes(Lanes* cell) {
    each_line(cell, [](Lanes* line, int stride) { to_modes(line, stride); });
  }
  static void cube_to_modes_transposed(Lanes* cell) {
    each_line(cell, [](Lanes* line, int stride) { to_modes_transposed(line, stride); });
  }

  void to_points(const Lanes* modes, int stride, Lanes* points, int point_stride) const {
    unrolled<pairs>([&](int i) {
      Lanes even = modes[0];
      if constexpr (Nodes == 3) even += even_[i] * modes[2 * stride];
      points[i * point_stride] = even - odd_[i] * modes[stride];
      points[upper(i) * point_stride] = even + odd_[i] * modes[stride];
    });
    if constexpr (Points % 2 == 1) points[pairs * point_stride] = modes[0];
  }

  void to_points_transposed(const Lanes* points, int point_stride, Lanes* modes, int stride) const {
    const auto [constant, odd, even] = moments([&](int i) { return points[i * point_stride]; }, odd_, even_);
    modes[0] = constant;
    modes[stride] = odd;
    if constexpr (Nodes == 3) modes[2 * stride] = even;
  }

  /// The derivative along [0, 1], with the same scale left out.
  void to_slopes(const Lanes* modes, int stride, Lanes* points, int point_stride) const {
    const Lanes middle = modes[stride] * (1 / value_scale);
    unrolled<Points>([&](int i) {
      points[i * point_stride] = middle;
      if constexpr (Nodes == 3) {
        if (i < pairs) points[i * point_stride] -= slope_[i] * modes[2 * stride];
        if (upper(i) < pairs) points[i * point_stride] += slope_[upper(i)] * modes[2 * stride];
      }
    });
  }

  void add_slopes_transposed(const Lanes* points, int point_stride, Lanes* modes, int stride) const {
    const Moments sums = moments([&](int i) { return points[i * point_stride]; }, slope_, squared_slope_);
    modes[stride] += sums.zeroth * (1 / value_scale);
    if constexpr (Nodes == 3) modes[2 * stride] += sums.first;
  }

  /// The derivative, times the coefficient at each point, tested by the derivative. `modes` start with that of t.
  template <class Coefficient>
  void weigh_slopes(const Coefficient& coefficient, Lanes* modes, int stride) const {
    const auto [zeroth, first, second] = moments(coefficient, slope_, squared_slope_);
    const Lanes linear = modes[0];
    modes[0] = zeroth * linear;
    if constexpr (Nodes == 3) {
      modes[0] += first * modes[stride];
      modes[stride] = first * linear + second * modes[stride];
    }
  }

  template <class Coefficient>
  void weigh_values(const Coefficient& coefficient, Lanes* modes, int stride) const {
    Lanes values[Points];
    to_points(modes, stride, values, 1);
    unrolled<Points>([&](int i) { values[i] *= coefficient(i); });
    to_points_transposed(values, 1, modes, stride);
  }

 private:
  static constexpr int pairs = Points / 2;
  static constexpr int upper(int pair) { return Points - 1 - pair; }

  template <class Body>
  static void each_line(Lanes* cell, const Body& body) {
    unrolled<Nodes>([&](int z) {
      unrolled<Nodes>([&](int y) { body(cell + (z * Nodes + y) * Nodes, 1); });
      unrolled<Nodes>([&](int x) { body(cell + z * Nodes * Nodes + x, Nodes); });
    });
    unrolled<Nodes * Nodes>([&](int i) { body(cell + i, Nodes * Nodes); });
  }

  static void to_modes(Lanes* line, int stride) {
    const Lanes first = line[0];
    const Lanes last = line[(Nodes - 1) * stride];
    if constexpr (Nodes == 3) {
      line[0] = line[stride];
      line[2 * stride] = first + last - 2 * line[0];
    } else {
      line[0] = first + last;
    }
    line[stride] = last - first;
  }

  static void to_modes_transposed(Lanes* line, int stride) {
    const Lanes odd = line[stride];
    const Lanes ends = line[Nodes == 3 ? 2 * stride : 0];
    if constexpr (Nodes == 3) line[stride] = line[0] - 2 * ends;
    line[0] = ends - odd;
    line[(Nodes - 1) * stride] = ends + odd;
  }

  struct Moments {
    Lanes zeroth, first, second;
  };
  /// The sums of the values times 1, an odd function and an even one that is zero in the middle.
  template <class Value>
  static Moments moments(const Value& value, const Lanes* odd, const Lanes* even) {
    Moments sums{};
    unrolled<pairs>([&](int i) {
      const Lanes sum = value(upper(i)) + value(i);
      const Lanes difference = value(upper(i)) - value(i);
      sums = i == 0 ? Moments{sum, odd[i] * difference, even[i] * sum}
                    : Moments{sums.zeroth + sum, sums.first + odd[i] * difference, sums.second + even[i] * sum};
    });
    if constexpr (Points % 2 == 1) sums.zeroth += value(pairs);
    return sums;
  }

  Lanes odd_[pairs], even_[pairs], slope_[pairs], squared_slope_[pairs];
};

}  // namespace infem::cpu::INFEM_SIMD
