#pragma once

#include <cstddef>
#include <cstdint>

#include "form/tape.hpp"

// What the SIMD kernels are handed. They are compiled once for each instruction set, so these are plain structs: an
// inline function from a shared header could reach the linker in a form that the processor lacks.
namespace infem::cpu {

constexpr int lanes_per_batch = 16;
/// Scratch space is counted in vectors of the widest instruction set.
constexpr std::size_t pack_bytes = 64;

/// A batch with `width` indices has consecutive entries in its lanes and lists only the first; any other lists
/// [entry][lane], with the last cell repeated to fill the batch.
struct BatchIndices {
  const std::int64_t* offsets;
  const std::int32_t* indices;
  int width;
  std::int32_t cell_count;
};

template <class Real>
struct Tables {
  int dimension, nodes, points;
  int line_nodes;  ///< 0 if `dense` is used
  int line_points[3];
  const Real* values[3];
  const Real* slopes[3];
  const Real* collocation;  ///< may be null
  const Real* dense;
  int work_size;  ///< of each of the two arrays that a contraction alternates between
};

/// Which slots of a component are wanted: bit 0 is the value and bit 1 + d the derivative along d.
using SlotMask = unsigned;

template <class Real>
struct Field {
  BatchIndices indices;
  Tables<Real> tables;
  int components;
};

template <class Real>
struct Term {
  int test_slot, trial_slot, coefficient;
  Real factor;
};

template <class Real>
struct BilinearJob {
  Field<Real> field;
  const Term<Real>* terms;  ///< sorted by test slot
  int term_count;
  const SlotMask* trial_slots;  ///< by component
  const SlotMask* test_slots;
  const Tables<Real>* products;  ///< by term, for the diagonal
  const Term<Real>* terms_by_coefficient;
  const int* coefficient_starts;
  const Real* maps;     ///< null unless the terms hold physical derivatives
  const Real* metrics;  ///< null unless `diffusion_metrics` gives them
  int coefficient_count;
  const Real* coefficients;
  const Real* x;
  Real* y;
};

// A form's values are arrays of vectors in the scratch space, named by their offsets. On tensor-product cells
// an entry is one vector. On others it is a whole batch, since most of their steps are too short to pay for themselves.

/// Entry `targets[i]` becomes the weighted sum of the entries `sources[k]`, for k from `starts[i]` to the next start.
struct EntrySums {
  int count;
  const int *targets, *starts, *sources;
  const double* weights;
};

/// Some slots of a field at the points.
struct Sampling {
  Tables<double> tables;
  const SlotMask* slots;  ///< by component
  int offset;             ///< all the field's slots are consecutive arrays
};

struct FormField {
  BatchIndices indices;
  int components;
  double* const* vectors;  ///< by column
  bool is_shared;          ///< by all columns
  Sampling sampling;       ///< of tensor-product cells
  EntrySums sums;          ///< of others: from the nodes to the slots, or for the test field back
};

struct RandomInput {
  int offset;
  std::uint64_t key;
};

struct FormStep {
  enum class Kind : std::uint8_t {
    entrywise,      ///< the opcode on `count` entries of each operand
    with_constant,  ///< the same, but `a` has one entry; only to copy, add and multiply
    with_detail,    ///< an opcode that reads a curve or makes a loop
    spread,         ///< from the corners of a simplex to the points
    collect,        ///< its transpose
  };
  Kind kind;
  form::Opcode opcode;
  int count, result, a, b, c;
  int detail = 0;  ///< as in form::Instruction
};

/// See form::Curve.
struct CurveNumbers {
  const double* numbers;
  int break_count, piece_size;
};

struct FormJob {
  int points, corners, column_count;
  std::int32_t cell_count;
  const FormField* fields;
  int field_count;
  const FormField* test;  ///< if null, the outputs go to `stored`
  double* const* stored;
  const int* outputs;
  int output_count;
  const double* weights;
  int weight_offset;
  const double* numbers;
  int number_offset, number_count;
  const CurveNumbers* curves;
  const RandomInput* randoms;
  int random_count;
  const std::uint64_t* cell_ids;  ///< filled up to whole batches
  const double* barycentric;      ///< [point][corner]
  const FormStep* steps;
  int shared_step_count, step_count;  ///< the first ones serve all columns
  int work_offset;                    ///< of the nodes, which the contractions' work space follows
};

template <class Real>
struct TransferJob {
  BatchIndices fine, coarse;
  int coarse_line_nodes;
  const int* offsets;  ///< the cell's matrix by compressed rows
  const int* columns;
  const Real* values;
  const std::uint16_t* serves;
  const Real* x;
  Real* y;
};

constexpr std::size_t slice_rows = 8;
/// A tile holds so many columns of a block side by side.
constexpr std::size_t tile_columns = 4;

/// The entries of a slice are [place in the row][row].
struct SlicedMatrix {
  const std::int64_t* offsets;
  const std::int32_t* columns;
  const double* values;
};

/// Writes the products of the rows of the slices [begin, end) to `sums`.
using SliceKernel = void (*)(const SlicedMatrix& matrix, std::size_t begin, std::size_t end, const void* x,
                             double* sums);

/// A line of nodes along x, and the lines beside it.
struct StencilLine {
  static constexpr int most_neighbours = 9;
  std::int32_t start;
  std::int32_t weights;                      ///< its place among the distinct `StencilWeights`
  std::int32_t neighbours[most_neighbours];  ///< their starts; the line's own comes first
};

/// For the first node of a line, those between and the last: [neighbouring line][node before, beside, after]. The
/// weights multiply differences from the node's own value, which itself takes the sum of the row, so that rounding them
/// spoils no zero row sum.
template <class Real>
struct StencilWeights {
  Real first[StencilLine::most_neighbours][3], between[StencilLine::most_neighbours][3],
      last[StencilLine::most_neighbours][3];
};

template <class Real>
struct StencilJob {
  const StencilLine* lines;
  const StencilWeights<Real>* weights;
  int line_size, neighbour_count;
  const Real* x;
  Real* y;
};

/// The scratch space holds a fine line for each line of a call.
template <class Real>
struct LineTransferJob {
  const std::int32_t* offsets;  ///< the lines of y from those of x, by compressed rows
  const std::int32_t* sources;
  const double* weights;
  int coarse_size;
  bool middles_follow;  ///< a fine line has the coarse nodes first, and not in turn with those between them
  const Real* x;
  Real* y;
};

/// Works on the batches or lines [begin, end).
template <class Job>
using Kernel = void (*)(const Job& job, std::int32_t begin, std::int32_t end, void* scratch);

template <class Real>
struct TypedKernels {
  Kernel<BilinearJob<Real>> apply, diagonal;
  /// The kernel for scalar diffusion along the axes with these sizes fixed at compile time, or null.
  Kernel<BilinearJob<Real>> (*fused)(int dimension, int line_nodes, int line_points);
  /// The kernel for condensed gradient terms on simplices of order 2.
  Kernel<BilinearJob<Real>> (*quadratic_simplex)(int dimension, bool has_metrics);
  Kernel<TransferJob<Real>> interpolate, transpose;
  Kernel<StencilJob<Real>> stencil;
  Kernel<LineTransferJob<Real>> interpolate_lines, restrict_lines;
  SliceKernel slices_times;
};

struct KernelTable {
  TypedKernels<float> single;
  TypedKernels<double> full;
  Kernel<FormJob> tensor_form, dense_form;
  /// Writes one batch's matrices to `job.y`, [column][row][lane].
  Kernel<BilinearJob<double>> cell_matrices;
  /// `x` is a tile in double, and the sums are [row][column].
  SliceKernel slices_times_tile;
};

namespace portable {
const KernelTable& kernel_table();
}
namespace avx2 {
const KernelTable& kernel_table();
}
namespace avx512 {
const KernelTable& kernel_table();
}

}  // namespace infem::cpu
