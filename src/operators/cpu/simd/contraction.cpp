#include "operators/cpu/simd/contraction.hpp"

namespace infem::cpu::INFEM_SIMD {
namespace {

/// out[outer][i][inner] (+)= sum over j of matrix(i, j) in[outer][j][inner]
template <class Real>
struct Contraction {
  const Real* matrix;
  int row_stride, column_stride;
  int rows, columns;
  int inner, outer;
  bool add;
};

template <class Real, int Rows, int Columns>
void contract_fixed(const Contraction<Real>& c, const Pack<Real>* __restrict in, Pack<Real>* __restrict out) {
  Real matrix[Rows][Columns];
#pragma GCC unroll 6
  for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 6
    for (int j = 0; j < Columns; ++j) matrix[i][j] = c.matrix[i * c.row_stride + j * c.column_stride];
  }
  const std::ptrdiff_t inner = c.inner;
  const bool add = c.add;
  for (int block = c.outer; block > 0; --block, in += (Columns - 1) * inner, out += (Rows - 1) * inner) {
    for (std::ptrdiff_t line = 0; line < inner; ++line, ++in, ++out) {
      Pack<Real> x[Columns];
#pragma GCC unroll 6
      for (int j = 0; j < Columns; ++j) x[j] = in[j * inner];
#pragma GCC unroll 6
      for (int i = 0; i < Rows; ++i) {
        Pack<Real> sum = matrix[i][0] * x[0];
#pragma GCC unroll 6
        for (int j = 1; j < Columns; ++j) sum += matrix[i][j] * x[j];
        out[i * inner] = add ? out[i * inner] + sum : sum;
      }
    }
  }
}

/// `Rows` rows of one line at a time, so that their sums run side by side.
template <class Real, int Rows>
void contract_rows(const Contraction<Real>& c, int first, const Pack<Real>* in, Pack<Real>* out) {
  const Real* matrix = c.matrix + first * c.row_stride;
  Pack<Real> sums[Rows] = {};
  for (int j = 0; j < c.columns; ++j) {
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) sums[i] += matrix[i * c.row_stride + j * c.column_stride] * in[j * c.inner];
  }
#pragma GCC unroll 8
  for (int i = 0; i < Rows; ++i) {
    Pack<Real>& result = out[(first + i) * c.inner];
    result = c.add ? result + sums[i] : sums[i];
  }
}

template <class Real>
void contract_any(const Contraction<Real>& c, const Pack<Real>* in, Pack<Real>* out) {
  for (int block = 0; block < c.outer; ++block) {
    for (int line = 0; line < c.inner; ++line) {
      const Pack<Real>* from = in + block * c.columns * c.inner + line;
      Pack<Real>* to = out + block * c.rows * c.inner + line;
      int row = 0;
      for (; row + 8 <= c.rows; row += 8) contract_rows<Real, 8>(c, row, from, to);
      for (; row + 4 <= c.rows; row += 4) contract_rows<Real, 4>(c, row, from, to);
      for (; row + 2 <= c.rows; row += 2) contract_rows<Real, 2>(c, row, from, to);
      if (row < c.rows) contract_rows<Real, 1>(c, row, from, to);
    }
  }
}

template <class Real>
using Contract = void (*)(const Contraction<Real>&, const Pack<Real>*, Pack<Real>*);

constexpr int largest_fixed = 6;

template <class Real, int Rows>
constexpr Contract<Real> fixed_columns[largest_fixed] = {contract_fixed<Real, Rows, 1>, contract_fixed<Real, Rows, 2>,
                                                         contract_fixed<Real, Rows, 3>, contract_fixed<Real, Rows, 4>,
                                                         contract_fixed<Real, Rows, 5>, contract_fixed<Real, Rows, 6>};

template <class Real>
constexpr const Contract<Real>* fixed_sizes[largest_fixed] = {fixed_columns<Real, 1>, fixed_columns<Real, 2>,
                                                              fixed_columns<Real, 3>, fixed_columns<Real, 4>,
                                                              fixed_columns<Real, 5>, fixed_columns<Real, 6>};

/// `table` is [points][nodes]; it takes nodes to points, or back if `transposed`.
template <class Real>
void contract(const Real* table, int points, int nodes, bool transposed, int inner, int outer, bool add,
              const Pack<Real>* in, Pack<Real>* out) {
  const Contraction<Real> c = transposed ? Contraction<Real>{table, 1, nodes, nodes, points, inner, outer, add}
                                         : Contraction<Real>{table, nodes, 1, points, nodes, inner, outer, add};
  if (c.rows > largest_fixed || c.columns > largest_fixed) return contract_any(c, in, out);
  fixed_sizes<Real>[c.rows - 1][c.columns - 1](c, in, out);
}

/// Between the nodes and one slot, axis by axis.
template <class Real>
void sweep(const Tables<Real>& t, int slot, bool transposed, bool add, const Pack<Real>* in, Pack<Real>* out,
           Pack<Real>* work) {
  int inner = 1;
  int outer = transposed ? t.points : t.nodes;
  for (int axis = 0; axis < t.dimension; ++axis) {
    const bool last = axis + 1 == t.dimension;
    Pack<Real>* to = last ? out : work + axis * t.work_size;
    outer /= transposed ? t.line_points[axis] : t.line_nodes;
    contract(slot == 1 + axis ? t.slopes[axis] : t.values[axis], t.line_points[axis], t.line_nodes, transposed, inner,
             outer, add && last, in, to);
    inner *= transposed ? t.line_nodes : t.line_points[axis];
    in = to;
  }
}

/// Between the values at the points and their derivative along `axis`.
template <class Real>
void collocate(const Tables<Real>& t, int axis, bool transposed, bool add, const Pack<Real>* in, Pack<Real>* out) {
  const int size = t.line_points[0];
  const int inner = axis == 0 ? 1 : (axis == 1 ? size : size * size);
  contract(t.collocation, size, size, transposed, inner, t.points / (inner * size), add, in, out);
}

bool has(SlotMask mask, int slot) { return (mask >> slot & 1U) != 0; }

/// Calls body(first slot, count) for each run of slots in `mask`: their dense tables and arrays follow each other.
template <class Body>
void for_runs(SlotMask mask, const Body& body) {
  while (mask != 0) {
    const int first = __builtin_ctz(mask);
    const int count = __builtin_ctz(~(mask >> first));
    body(first, count);
    mask &= ~0U << (first + count);
  }
}

}  // namespace

template <class Real>
void evaluate(const Tables<Real>& tables, SlotMask wanted, const Pack<Real>* nodes, Pack<Real>* slots,
              Pack<Real>* work) {
  if (tables.line_nodes == 0) {
    return for_runs(wanted, [&](int first, int count) {
      contract(tables.dense + first * tables.points * tables.nodes, count * tables.points, tables.nodes, false, 1, 1,
               false, nodes, slots + first * tables.points);
    });
  }
  if (evaluate_by_modes(tables, wanted, nodes, slots)) return;
  const bool collocated = tables.collocation != nullptr;
  if (collocated || has(wanted, 0)) sweep(tables, 0, false, false, nodes, slots, work);
  for (int slot = 1; slot <= tables.dimension; ++slot) {
    if (!has(wanted, slot)) continue;
    if (collocated) {
      collocate(tables, slot - 1, false, false, slots, slots + slot * tables.points);
    } else {
      sweep(tables, slot, false, false, nodes, slots + slot * tables.points, work);
    }
  }
}

template <class Real>
void integrate(const Tables<Real>& tables, SlotMask given, Pack<Real>* slots, Pack<Real>* nodes, Pack<Real>* work) {
  if (tables.line_nodes == 0) {
    return for_runs(given, [&](int first, int count) {
      contract(tables.dense + first * tables.points * tables.nodes, count * tables.points, tables.nodes, true, 1, 1,
               (given & ((1U << first) - 1)) != 0, slots + first * tables.points, nodes);
    });
  }
  if (integrate_by_modes(tables, given, slots, nodes)) return;
  const bool collocated = tables.collocation != nullptr;
  bool started = collocated && has(given, 0);
  for (int slot = collocated ? 1 : 0; slot <= tables.dimension; ++slot) {
    if (!has(given, slot)) continue;
    if (collocated) {
      collocate(tables, slot - 1, true, started, slots + slot * tables.points, slots);
    } else {
      sweep(tables, slot, true, started, slots + slot * tables.points, nodes, work);
    }
    started = true;
  }
  if (collocated) sweep(tables, 0, true, false, slots, nodes, work);
}

template void evaluate(const Tables<float>&, SlotMask, const Pack<float>*, Pack<float>*, Pack<float>*);
template void evaluate(const Tables<double>&, SlotMask, const Pack<double>*, Pack<double>*, Pack<double>*);
template void integrate(const Tables<float>&, SlotMask, Pack<float>*, Pack<float>*, Pack<float>*);
template void integrate(const Tables<double>&, SlotMask, Pack<double>*, Pack<double>*, Pack<double>*);

}  // namespace infem::cpu::INFEM_SIMD
