// The fused pass of a form: fields to the points, the tape on arrays of points, and its outputs to the test functions.
#include <xsimd/xsimd.hpp>

#include "base/random.hpp"
#include "operators/cpu/simd/contraction.hpp"
#include "operators/cpu/simd/kernels.hpp"

namespace infem::cpu::INFEM_SIMD {
namespace {

using Lanes = Pack<double>;
using Batch = xsimd::make_sized_batch_t<double, pack_lanes<double>>;

/// An entry is `Width` packs.
template <int Width>
struct Operands {
  Lanes* result;
  const Lanes *a, *b, *c;
  int count;

  /// result[i] = function(i, the place of pack i in its entry)
  template <class Function>
  [[gnu::always_inline]] void each(const Function& function) const {
    constexpr int stride = Width == 1 ? 4 : Width;
    const std::ptrdiff_t end = std::ptrdiff_t{count} * Width;
    std::ptrdiff_t i = 0;
    for (; i + stride <= end; i += stride) unrolled<stride>([&](int j) { result[i + j] = function(i + j, j % Width); });
    for (; Width == 1 && i < end; ++i) result[i] = function(i, 0);
  }
};

[[gnu::noinline, gnu::cold]] Lanes exponential_of_extremes(Lanes x) { return xsimd::exp(Batch(x)).data; }

/// xsimd's divides, and would take a third of most forms' time. x = k ln 2 + r, and Taylor's series gives exp(r). The
/// chain of operations is long, so `Count` of them run side by side.
template <int Count>
[[gnu::always_inline]] inline void exponentials(Lanes* result, const Lanes* x) {
  constexpr double rounder = 0x1.8p52;  // leaves the nearest whole number in the lowest bits of a sum
  constexpr double log2_e = 0x1.71547652b82fep0, ln2_head = 0x1.62e42feep-1, ln2_tail = 0x1.a39ef35793c76p-33;
  constexpr double factorials[] = {1,    1,     2,      6,       24,       120,       720,
                                   5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800};
  Lanes r[Count];
  Lanes series[Count];
  unrolled<Count>([&](int i) {
    const Lanes k = (x[i] * log2_e + rounder) - rounder;
    r[i] = x[i] - k * ln2_head - k * ln2_tail;
    series[i] = broadcast(1 / factorials[13]);
  });
  unrolled<13>([&](int n) { unrolled<Count>([&](int i) { series[i] = series[i] * r[i] + 1 / factorials[12 - n]; }); });
  using Bits [[gnu::vector_size(vector_bytes)]] = std::uint64_t;
  unrolled<Count>([&](int i) {
    const Bits power = __builtin_bit_cast(Bits, x[i] * log2_e + rounder) << 52U;
    result[i] = __builtin_bit_cast(Lanes, __builtin_bit_cast(Bits, series[i]) + power);
  });
}

[[gnu::flatten, gnu::noinline]] void each_exponential(Lanes* result, const Lanes* x, int count) {
  constexpr int together = 4;
  const auto is_moderate = [&](int i) { return xsimd::abs(Batch(x[i])) < 700.0; };
  int i = 0;
  for (; i + together <= count; i += together) {
    if (!xsimd::all(is_moderate(i) & is_moderate(i + 1) & is_moderate(i + 2) & is_moderate(i + 3))) break;
    exponentials<together>(result + i, x + i);
  }
  for (; i < count; ++i) {
    Lanes usual;
    exponentials<1>(&usual, x + i);
    // No lane's digits may depend on its neighbours.
    result[i] = xsimd::all(is_moderate(i))
                    ? usual
                    : xsimd::select(is_moderate(i), Batch(usual), Batch(exponential_of_extremes(x[i]))).data;
  }
}

template <class Function>
[[gnu::flatten, gnu::noinline]] void each_batch(Lanes* result, const Lanes* a, const Lanes* b, int count,
                                                Function function) {
  for (int i = 0; i < count; ++i) result[i] = function(Batch(a[i]), Batch(b[i])).data;
}

template <int Width>
[[gnu::always_inline]] inline void execute(form::Opcode opcode, const Operands<Width>& operands) {
  const Lanes* a = operands.a;
  const Lanes* b = operands.b;
  const Lanes* c = operands.c;
  const Lanes zero = {};
  const Lanes one = broadcast(1.0);
  const auto call = [&](auto function) { each_batch(operands.result, a, b, operands.count * Width, function); };
  using enum form::Opcode;
  // clang-format off
  switch (opcode) {
    case copy: return operands.each([&](auto i, int) { return a[i]; });
    case add: return operands.each([&](auto i, int) { return a[i] + b[i]; });
    case subtract: return operands.each([&](auto i, int) { return a[i] - b[i]; });
    case multiply: return operands.each([&](auto i, int) { return a[i] * b[i]; });
    case divide: return operands.each([&](auto i, int) { return a[i] / b[i]; });
    case multiply_add: return operands.each([&](auto i, int) { return a[i] * b[i] + c[i]; });
    case negate: return operands.each([&](auto i, int) { return -a[i]; });
    case abs: return operands.each([&](auto i, int) { return a[i] < zero ? -a[i] : a[i]; });
    case min: return operands.each([&](auto i, int) { return b[i] < a[i] ? b[i] : a[i]; });
    case max: return operands.each([&](auto i, int) { return a[i] < b[i] ? b[i] : a[i]; });
    case less: return operands.each([&](auto i, int) { return a[i] < b[i] ? one : zero; });
    case less_equal: return operands.each([&](auto i, int) { return a[i] <= b[i] ? one : zero; });
    case select: return operands.each([&](auto i, int) { return a[i] != zero ? b[i] : c[i]; });
    case power: return call([](Batch x, Batch y) { return xsimd::pow(x, y); });
    case exp: return each_exponential(operands.result, a, operands.count * Width);
    case log: return call([](Batch x, Batch) { return xsimd::log(x); });
    case sqrt: return call([](Batch x, Batch) { return xsimd::sqrt(x); });
    case sin: return call([](Batch x, Batch) { return xsimd::sin(x); });
    case cos: return call([](Batch x, Batch) { return xsimd::cos(x); });
    case tanh: return call([](Batch x, Batch) { return xsimd::tanh(x); });
    case atan: return call([](Batch x, Batch) { return xsimd::atan(x); });
    case erf: return call([](Batch x, Batch) { return xsimd::erf(x); });
    case log1p: return call([](Batch x, Batch) { return xsimd::log1p(x); });
    case expm1: return call([](Batch x, Batch) { return xsimd::expm1(x); });
    case floor: return call([](Batch x, Batch) { return xsimd::floor(x); });
    case locate: case fetch: case loop: case repeat: return;  // these have a detail
  }
  // clang-format on
}

template <int Width>
[[gnu::always_inline]] inline void execute_with_constant(form::Opcode opcode, const Operands<Width>& operands) {
  Lanes a[Width];
  unrolled<Width>([&](int j) { a[j] = operands.a[j]; });
  const Lanes* b = operands.b;
  const Lanes* c = operands.c;
  using enum form::Opcode;
  if (opcode == multiply) return operands.each([&](auto i, int j) { return a[j] * b[i]; });
  if (opcode == multiply_add) return operands.each([&](auto i, int j) { return a[j] * b[i] + c[i]; });
  if (opcode == add) return operands.each([&](auto i, int j) { return a[j] + b[i]; });
  operands.each([&](auto, int j) { return a[j]; });
}

/// A bisection without branches, in which the lanes' loads overlap. A NaN ends in the first piece.
void locate_pieces(const CurveNumbers& curve, const Lanes* x, Lanes* places, int count) {
  constexpr int lanes = pack_lanes<double>;
  for (int i = 0; i < count; ++i) {
    const Lanes at = x[i];
    int first[lanes] = {};
    for (int size = curve.break_count; size > 1; size -= size / 2) {
      unrolled<lanes>([&](int j) { first[j] += curve.numbers[first[j] + size / 2] <= at[j] ? size / 2 : 0; });
    }
    Lanes place = {};
    unrolled<lanes>([&](int j) {
      place[j] = curve.break_count + curve.piece_size * (first[j] + (curve.numbers[first[j]] <= at[j] ? 1 : 0));
    });
    places[i] = place;
  }
}

void fetch_numbers(const CurveNumbers& curve, const Lanes* places, Lanes* numbers, int count) {
  for (int i = 0; i < count; ++i) {
    Lanes fetched = {};
    unrolled<pack_lanes<double>>([&](int j) { fetched[j] = curve.numbers[static_cast<int>(places[i][j])]; });
    numbers[i] = fetched;
  }
}

/// Returns how many steps to go back.
[[gnu::noinline]] int execute_with_detail(const FormStep& step, const CurveNumbers* curves, Lanes* result,
                                          const Lanes* a, int count) {
  if (step.opcode == form::Opcode::locate) locate_pieces(curves[step.detail], a, result, count);
  if (step.opcode == form::Opcode::fetch) fetch_numbers(curves[step.detail], a, result, count);
  for (int i = 0; step.opcode == form::Opcode::repeat && i < count; ++i) {
    if (xsimd::any(Batch(a[i]) != 0.0)) return step.detail + 1;
  }
  return 0;
}

constexpr int batch_packs = lanes_per_batch / pack_lanes<double>;

// These two take two packs at a time, which share the coordinates and fit the registers.
template <int Corners>
void spread(const double* barycentric, int points, const Lanes* __restrict corners, Lanes* __restrict values) {
  for (int first = 0; first < batch_packs; first += 2) {
    Lanes slopes[2][Corners];
    unrolled<2 * Corners>([&](int k) {
      const Lanes* at = corners + first + k % 2;
      slopes[k % 2][k / 2] = k < 2 ? at[0] : at[k / 2 * batch_packs] - at[0];
    });
    for (std::ptrdiff_t point = 0; point < points; ++point) {
      Lanes sums[2] = {slopes[0][0], slopes[1][0]};
      unrolled<2 * (Corners - 1)>(
          [&](int k) { sums[k % 2] += barycentric[point * Corners + 1 + k / 2] * slopes[k % 2][1 + k / 2]; });
      unrolled<2>([&](int j) { values[point * batch_packs + first + j] = sums[j]; });
    }
  }
}

template <int Corners>
void collect(const double* barycentric, int points, const Lanes* __restrict values, Lanes* __restrict corners) {
  for (int first = 0; first < batch_packs; first += 2) {
    Lanes sums[2 * Corners] = {};
    for (std::ptrdiff_t point = 0; point < points; ++point) {
      unrolled<2 * Corners>([&](int k) {
        sums[k] += barycentric[point * Corners + k / 2] * values[point * batch_packs + first + k % 2];
      });
    }
    unrolled<2 * Corners>([&](int k) { corners[k / 2 * batch_packs + first + k % 2] = sums[k]; });
  }
}

[[gnu::noinline]] void sum_entries(const EntrySums sums, Lanes* arrays) {
  for (int row = 0, k = 0; row < sums.count; ++row) {
    Lanes sum[batch_packs] = {};
    for (const int end = sums.starts[row + 1]; k < end; ++k) {
      const Lanes* source = arrays + std::ptrdiff_t{sums.sources[k]} * batch_packs;
      unrolled<batch_packs>([&](int j) { sum[j] += sums.weights[k] * source[j]; });
    }
    Lanes* target = arrays + std::ptrdiff_t{sums.targets[row]} * batch_packs;
    unrolled<batch_packs>([&](int j) { target[j] = sum[j]; });
  }
}

/// Works on one pack of tensor-product cells, or on one batch of cells with `Dense` tables.
template <bool Dense>
class FormPass {
 public:
  FormPass(const FormJob& job, void* scratch)
      : job_(job), arrays_(static_cast<Lanes*>(scratch)), nodes_(entry(job.work_offset)) {
    for (int i = 0; i < job.points * width; ++i) entry(job.weight_offset)[i] = broadcast(job.weights[i / width]);
    for (int i = 0; i < job.number_count * width; ++i) entry(job.number_offset)[i] = broadcast(job.numbers[i / width]);
  }

  void operator()(Cells cells) const {
    evaluate_fields(true, 0, cells);
    for (int i = 0; i < job_.random_count; ++i) draw(job_.randoms[i], cells);
    run_steps(0, job_.shared_step_count);
    for (int column = 0; column < job_.column_count; ++column) {
      evaluate_fields(false, column, cells);
      run_steps(job_.shared_step_count, job_.step_count);
      job_.test != nullptr ? integrate_field(*job_.test, column, cells) : store_outputs(column, cells);
    }
  }

 private:
  static constexpr int width = Dense ? batch_packs : 1;
  static constexpr int lanes = width * pack_lanes<double>;

  [[nodiscard]] Lanes* entry(std::ptrdiff_t offset) const { return arrays_ + offset * width; }

  [[nodiscard]] Lanes* slots_of(const Sampling& sampling, int component) const {
    return entry(sampling.offset + component * (sampling.tables.dimension + 1) * sampling.tables.points);
  }

  void evaluate_fields(bool shared, int column, Cells cells) const {
    for (int i = 0; i < job_.field_count; ++i) {
      if (job_.fields[i].is_shared == shared) evaluate_field(job_.fields[i], column, cells);
    }
  }

  void evaluate_field(const FormField& input, int column, Cells cells) const {
    const PackEntries<double> entries(input.indices, cells);
    if constexpr (Dense) {
      entries.gather_batch(input.vectors[column], input.indices.width, nodes_);
      return sum_entries(input.sums, arrays_);
    }
    const Sampling& sampling = input.sampling;
    const int nodes = sampling.tables.nodes;
    for (int component = 0; component < input.components; ++component) {
      if (sampling.slots[component] == 0) continue;
      entries.gather(input.vectors[column], component * nodes, nodes, nodes_);
      evaluate(sampling.tables, sampling.slots[component], nodes_, slots_of(sampling, component), nodes_ + nodes);
    }
  }

  void integrate_field(const FormField& test, int column, Cells cells) const {
    const PackEntries<double> entries(test.indices, cells);
    if constexpr (Dense) {
      sum_entries(test.sums, arrays_);
      return entries.scatter_batch(test.vectors[column], test.indices.width, nodes_);
    }
    const Sampling& sampling = test.sampling;
    const int nodes = sampling.tables.nodes;
    for (int component = 0; component < test.components; ++component) {
      if (sampling.slots[component] == 0) continue;
      integrate(sampling.tables, sampling.slots[component], slots_of(sampling, component), nodes_, nodes_ + nodes);
      entries.scatter(test.vectors[column], component * nodes, nodes, sampling.tables.line_nodes, nodes_);
    }
  }

  void store_outputs(int column, Cells cells) const {
    for (int output = 0; output < job_.output_count; ++output) {
      double* to = at_points(job_.stored[column], cells, job_.output_count, output, job_.points);
      const Lanes* from = entry(job_.outputs[output]);
      for (int point = 0; point < job_.points; ++point, to += lanes_per_batch, from += width) {
        unrolled<width>([&](int j) { store(to + j * pack_lanes<double>, from[j]); });
      }
    }
  }

  void draw(const RandomInput& input, Cells cells) const {
    const std::uint64_t* ids = job_.cell_ids + static_cast<std::int64_t>(cells.batch) * lanes_per_batch + cells.lane;
    std::uint64_t keys[lanes];
    for (int lane = 0; lane < lanes; ++lane) keys[lane] = random_key(input.key, ids[lane]);
    for (int point = 0; point < job_.points; ++point) {
      double values[lanes];
#pragma omp simd
      for (int lane = 0; lane < lanes; ++lane) values[lane] = random_uniform(keys[lane], point);
      unrolled<width>([&](int j) { entry(input.offset + point)[j] = load(values + j * pack_lanes<double>); });
    }
  }

  [[gnu::noinline]] void run_steps(int first, int last) const {
    const FormPass self = *this;  // a copy that the stores cannot touch
    const FormStep* const end = job_.steps + last;
    for (const FormStep* step = job_.steps + first; step != end; ++step) {
      const Operands<width> operands{self.entry(step->result), self.entry(step->a), self.entry(step->b),
                                     self.entry(step->c), step->count};
      if (step->kind == FormStep::Kind::entrywise) {
        execute(step->opcode, operands);
      } else if (step->kind == FormStep::Kind::with_constant) {
        execute_with_constant(step->opcode, operands);
      } else if (step->kind == FormStep::Kind::with_detail) {
        step -= execute_with_detail(*step, job_.curves, operands.result, operands.a, operands.count * width);
      } else if (step->kind == FormStep::Kind::spread) {
        (job_.corners == 3 ? spread<3> : spread<4>)(job_.barycentric, operands.count, operands.a, operands.result);
      } else {
        (job_.corners == 3 ? collect<3> : collect<4>)(job_.barycentric, operands.count, operands.a, operands.result);
      }
    }
  }

  const FormJob& job_;
  Lanes* arrays_;
  Lanes* nodes_;  // followed by the work space of the contractions
};

}  // namespace

template <bool Dense>
void run_form(const FormJob& job, std::int32_t begin, std::int32_t end, void* scratch) {
  // Stored values fill whole batches.
  const std::int32_t cell_count = job.test != nullptr ? job.cell_count : end * lanes_per_batch;
  const FormPass<Dense> pass(job, scratch);
  if constexpr (!Dense) return for_packs<double>(begin, end, cell_count, pass);
  for (std::int32_t batch = begin; batch < end; ++batch) {
    const std::int32_t left = cell_count - batch * lanes_per_batch;
    pass({batch, 0, left < lanes_per_batch ? left : lanes_per_batch});
  }
}

template void run_form<false>(const FormJob&, std::int32_t, std::int32_t, void*);
template void run_form<true>(const FormJob&, std::int32_t, std::int32_t, void*);

}  // namespace infem::cpu::INFEM_SIMD
