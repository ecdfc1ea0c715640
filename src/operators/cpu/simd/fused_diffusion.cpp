// Scalar diffusion along the axes of the cell, with or without a mass term: the operator of most problems on a box and
// of every prior there. The gradient never reaches memory; each line is differentiated, weighted and tested in
// registers.
#include "operators/cpu/simd/kernels.hpp"

namespace infem::cpu::INFEM_SIMD {
namespace {

/// A matrix with m(Rows - 1 - i, Columns - 1 - j) = Sign m(i, j), as symmetric nodes and points give. Acting on the
/// even and odd parts of a line apart halves the products.
template <class Real, int Rows, int Columns, int Sign>
class EvenOddMatrix {
 public:
  EvenOddMatrix() = default;
  EvenOddMatrix(const Real* table, int row_stride, int column_stride, Real factor = 1) {
    for (int i = 0; i < (Rows + 1) / 2; ++i) {
      const auto entry = [&](int j) { return factor * table[i * row_stride + j * column_stride]; };
      for (int j = 0; j < half; ++j) {
        even_[i][j] = (entry(j) + entry(Columns - 1 - j)) / 2;
        odd_[i][j] = (entry(j) - entry(Columns - 1 - j)) / 2;
      }
      if (Columns % 2 == 1) even_[i][half] = entry(half);
    }
  }

  [[gnu::always_inline]] void apply(const Pack<Real>* in, int in_stride, Pack<Real>* out, int out_stride) const {
    Pack<Real> sums[(Columns + 1) / 2];
    Pack<Real> differences[half];
#pragma GCC unroll 3
    for (int j = 0; j < half; ++j) {
      sums[j] = in[j * in_stride] + in[(Columns - 1 - j) * in_stride];
      differences[j] = in[j * in_stride] - in[(Columns - 1 - j) * in_stride];
    }
    if constexpr (Columns % 2 == 1) sums[half] = in[half * in_stride];
#pragma GCC unroll 3
    for (int i = 0; i < Rows / 2; ++i) {
      const Pack<Real> even = row_times(even_[i], sums);
      const Pack<Real> odd = row_times(odd_[i], differences);
      out[i * out_stride] = even + odd;
      out[(Rows - 1 - i) * out_stride] = Sign > 0 ? even - odd : odd - even;
    }
    if constexpr (Rows % 2 == 1) {
      out[Rows / 2 * out_stride] = Sign > 0 ? row_times(even_[Rows / 2], sums) : row_times(odd_[Rows / 2], differences);
    }
  }

 private:
  static constexpr int half = Columns / 2;

  template <int Size>
  [[gnu::always_inline]] static Pack<Real> row_times(const Real (&row)[Size], const Pack<Real> (&x)[Size]) {
    Pack<Real> sum = row[0] * x[0];
#pragma GCC unroll 3
    for (int j = 1; j < Size; ++j) sum += row[j] * x[j];
    return sum;
  }

  Real even_[(Rows + 1) / 2][(Columns + 1) / 2];
  Real odd_[(Rows + 1) / 2][half];
};

constexpr int power(int base, int exponent) { return exponent <= 0 ? 1 : base * power(base, exponent - 1); }

/// Calls body(0) to body(Count - 1). Small cells are unrolled whole, so that they stay in registers.
template <int Count, bool Unrolled, class Body>
[[gnu::always_inline]] inline void repeat(const Body& body) {
  if constexpr (Unrolled) {
#pragma GCC unroll 27
    for (int i = 0; i < Count; ++i) body(i);
  } else {
#pragma GCC unroll 1
    for (int i = 0; i < Count; ++i) body(i);
  }
}

/// Applies the matrix along `Axis`; it has already been applied along the axes before.
template <int Dimension, int Axis, bool Unrolled, class Real, int Rows, int Columns>
[[gnu::always_inline]] inline void sweep_axis(const EvenOddMatrix<Real, Rows, Columns, 1>& matrix,
                                              const Pack<Real>* __restrict in, Pack<Real>* __restrict out) {
  constexpr int inner = power(Rows, Axis);
  repeat<power(Columns, Dimension - 1 - Axis), Unrolled>([&](int block) {
    repeat<inner, Unrolled || Axis == 1>([&](int line) {
      matrix.apply(in + block * Columns * inner + line, inner, out + block * Rows * inner + line, inner);
    });
  });
}

/// Applies the matrix along every axis. The result is in `spare` in 3D and in `in` in 2D; both are overwritten.
template <int Dimension, bool Unrolled, class Matrix, class Lanes>
[[gnu::always_inline]] inline void sweep(const Matrix& matrix, Lanes* in, Lanes* spare) {
  sweep_axis<Dimension, 0, Unrolled>(matrix, in, spare);
  sweep_axis<Dimension, 1, Unrolled>(matrix, spare, in);
  if constexpr (Dimension == 3) sweep_axis<Dimension, 2, Unrolled>(matrix, in, spare);
}

template <class Real, int Dimension, int Nodes, int Points>
class FusedDiffusion {
 public:
  explicit FusedDiffusion(const BilinearJob<Real>& job)
      : job_(job),
        to_points_(job.field.tables.values[0], Nodes, 1),
        to_nodes_(job.field.tables.values[0], 1, Nodes),
        differentiate_(job.field.tables.collocation, Points, 1),
        has_mass_(job.term_count > Dimension),
        axis_terms_(job.terms + (has_mass_ ? 1 : 0)) {
    for (int axis = 0; axis < Dimension; ++axis) {
      test_[axis] = {job.field.tables.collocation, 1, Points, axis_terms_[axis].factor};
    }
  }

  void operator()(Cells cells) const {
    Pack<Real> first[size];
    Pack<Real> second[size];
    Pack<Real>* values = Dimension == 3 ? second : first;
    Pack<Real>* tested = Dimension == 3 ? first : second;
    const PackEntries<Real> entries(job_.field.indices, cells);
    gather(entries, first);
    sweep<Dimension, unrolled>(to_points_, first, second);
    add_axis<0>(cells, values, tested);
    add_axis<1>(cells, values, tested);
    if constexpr (Dimension == 3) add_axis<2>(cells, values, tested);
    if (has_mass_) {
      const Real* mass = coefficients(cells, job_.terms[0]);
      const Real factor = job_.terms[0].factor;
      repeat<size, unrolled>(
          [&](int point) { tested[point] += factor * load(mass + point * lanes_per_batch) * values[point]; });
    }
    sweep<Dimension, unrolled>(to_nodes_, tested, values);
    scatter(entries, second);
  }

 private:
  static constexpr int size = power(Points, Dimension);
  static constexpr int node_count = power(Nodes, Dimension);
  static constexpr bool unrolled = size <= 9;

  // Scattered entries go through a copy, since an array whose address is passed on cannot live in registers.
  [[gnu::always_inline]] void gather(const PackEntries<Real>& entries, Pack<Real>* nodes) const {
    if (entries.are_consecutive()) {
      const Real* x = job_.x;
      return repeat<node_count, node_count <= 27>([&](int node) { nodes[node] = entries.read(x, node); });
    }
    Pack<Real> copy[node_count];
    PackEntries<Real>(entries).gather(job_.x, 0, node_count, copy);
    repeat<node_count, unrolled>([&](int node) { nodes[node] = copy[node]; });
  }

  [[gnu::always_inline]] void scatter(const PackEntries<Real>& entries, const Pack<Real>* nodes) const {
    if (entries.are_consecutive()) {
      Real* y = job_.y;
      return repeat<node_count / Nodes, unrolled>(
          [&](int line) { entries.add_line(y, line * Nodes, Nodes, nodes + line * Nodes); });
    }
    Pack<Real> copy[node_count];
    repeat<node_count, unrolled>([&](int node) { copy[node] = nodes[node]; });
    PackEntries<Real>(entries).scatter(job_.y, 0, node_count, Nodes, copy);
  }

  [[nodiscard]] const Real* coefficients(Cells cells, const Term<Real>& term) const {
    return at_points(job_.coefficients, cells, job_.coefficient_count, term.coefficient, size);
  }

  template <int Axis>
  [[gnu::always_inline]] void add_axis(Cells cells, const Pack<Real>* __restrict values,
                                       Pack<Real>* __restrict tested) const {
    constexpr int inner = power(Points, Axis);
    const Real* coefficient = coefficients(cells, axis_terms_[Axis]);
    repeat<size / (Points * inner), unrolled>([&](int block) {
      repeat<inner, unrolled>([&](int offset) {
        const int start = block * Points * inner + offset;
        Pack<Real> flux[Points];
        Pack<Real> line[Points];
        differentiate_.apply(values + start, inner, flux, 1);
#pragma GCC unroll 6
        for (int i = 0; i < Points; ++i) flux[i] *= load(coefficient + (start + i * inner) * lanes_per_batch);
        test_[Axis].apply(flux, 1, line, 1);
#pragma GCC unroll 6
        for (int i = 0; i < Points; ++i) {
          tested[start + i * inner] = Axis == 0 ? line[i] : tested[start + i * inner] + line[i];
        }
      });
    });
  }

  const BilinearJob<Real>& job_;
  EvenOddMatrix<Real, Points, Nodes, 1> to_points_;
  EvenOddMatrix<Real, Nodes, Points, 1> to_nodes_;
  EvenOddMatrix<Real, Points, Points, -1> differentiate_;
  EvenOddMatrix<Real, Points, Points, -1> test_[Dimension];
  bool has_mass_;
  const Term<Real>* axis_terms_;
};

template <class Real, int Dimension, int Nodes, int Points>
[[gnu::flatten]] void run(const BilinearJob<Real>& job, std::int32_t begin, std::int32_t end, void* /*scratch*/) {
  for_packs<Real>(begin, end, job.field.indices.cell_count, FusedDiffusion<Real, Dimension, Nodes, Points>(job));
}

/// Multigrid uses as many points as nodes; problems commonly ask for that or for one more.
template <class Real, int Dimension, int Nodes>
Kernel<BilinearJob<Real>> find(int line_nodes, int line_points) {
  if (line_nodes == Nodes && line_points == Nodes) return run<Real, Dimension, Nodes, Nodes>;
  if constexpr (sizeof(Real) == sizeof(double)) {
    if (line_nodes == Nodes && line_points == Nodes + 1) return run<Real, Dimension, Nodes, Nodes + 1>;
  }
  if constexpr (Nodes < 5) return find<Real, Dimension, Nodes + 1>(line_nodes, line_points);
  return nullptr;
}

}  // namespace

template <class Real>
Kernel<BilinearJob<Real>> fused_diffusion(int dimension, int line_nodes, int line_points) {
  if (dimension == 2) return find<Real, 2, 2>(line_nodes, line_points);
  return line_nodes < 4 ? modal_diffusion<Real>(line_nodes, line_points) : find<Real, 3, 4>(line_nodes, line_points);
}

template Kernel<BilinearJob<float>> fused_diffusion(int, int, int);
template Kernel<BilinearJob<double>> fused_diffusion(int, int, int);

}  // namespace infem::cpu::INFEM_SIMD
