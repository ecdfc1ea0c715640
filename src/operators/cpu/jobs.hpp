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
/// A tape runs on this many points at a time, so that its temporaries stay in the first cache.
constexpr int tape_points = 16;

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
  int coefficient_count;
  const Real* coefficients;
  const Real* x;
  Real* y;
};

struct FormField {
  Field<double> field;
  const SlotMask* slots;  ///< by component
  int first_array;        ///< its slots are consecutive arrays of the scratch space
  double* vector;
};

struct RandomInput {
  int array;
  std::uint64_t key;
};

struct FormJob {
  int points;
  std::int32_t cell_count;
  const FormField* fields;
  int field_count;
  const FormField* test;  ///< if null, the outputs go to `stored`
  double* stored;
  const double* weights;
  int weight_array;
  const RandomInput* randoms;
  int random_count;
  const std::uint64_t* cell_ids;  ///< filled up to whole batches
  int array_count;                ///< arrays of one vector for each point

  const form::Instruction* code;
  int instruction_count;
  const double* numbers;
  int first_number, first_output, first_temporary, slot_count;
  const int* slot_arrays;  ///< for the tape's inputs and outputs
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

/// Works on the batches [begin, end).
template <class Job>
using Kernel = void (*)(const Job& job, std::int32_t begin, std::int32_t end, void* scratch);

template <class Real>
struct TypedKernels {
  Kernel<BilinearJob<Real>> apply, diagonal;
  /// The kernel for scalar diffusion along the axes with these sizes fixed at compile time, or null.
  Kernel<BilinearJob<Real>> (*fused)(int dimension, int line_nodes, int line_points);
  Kernel<TransferJob<Real>> interpolate, transpose;
};

struct KernelTable {
  TypedKernels<float> single;
  TypedKernels<double> full;
  Kernel<FormJob> form;
  /// Writes one batch's matrices to `job.y`, [column][row][lane].
  Kernel<BilinearJob<double>> cell_matrices;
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
