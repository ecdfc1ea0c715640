// The fused pass of a form: fields to the points, the tape on arrays of points, and its outputs to the test functions.
#include <xsimd/xsimd.hpp>

#include "base/random.hpp"
#include "operators/cpu/simd/contraction.hpp"
#include "operators/cpu/simd/kernels.hpp"

namespace infem::cpu::INFEM_SIMD {
namespace {

using Lanes = Pack<double>;
using Batch = xsimd::make_sized_batch_t<double, pack_lanes<double>>;

struct Operands {
  Lanes* result;
  const Lanes *a, *b, *c;
  int count;

  template <class Function>
  [[gnu::always_inline]] void each(const Function& function) const {
    std::ptrdiff_t i = 0;
    do {
      result[i] = function(i);
    } while (++i < count);
  }
};

[[gnu::noinline, gnu::cold]] Lanes exponential_of_extremes(Lanes x) { return xsimd::exp(Batch(x)).data; }

/// xsimd's divides, and would take a third of most forms' time. x = k ln 2 + r, and Taylor's series gives exp(r).
Batch exponential(Batch argument) {
  const Lanes x = argument.data;
  if (!xsimd::all(xsimd::abs(argument) < 700.0)) return exponential_of_extremes(x);
  constexpr double rounder = 0x1.8p52;  // leaves the nearest whole number in the lowest bits of a sum
  constexpr double log2_e = 0x1.71547652b82fep0, ln2_head = 0x1.62e42feep-1, ln2_tail = 0x1.a39ef35793c76p-33;
  const Lanes rounded = x * log2_e + rounder;
  const Lanes k = rounded - rounder;
  const Lanes r = x - k * ln2_head - k * ln2_tail;
  const Lanes square = r * r;
  constexpr double factorials[] = {2, 6, 24, 120, 720, 5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800};
  Lanes even = broadcast(1 / factorials[10]);
  Lanes odd = broadcast(1 / factorials[11]);
  unrolled<5>([&](int i) {
    even = even * square + 1 / factorials[8 - 2 * i];
    odd = odd * square + 1 / factorials[9 - 2 * i];
  });
  const Lanes series = 1 + (r + square * (even + r * odd));
  using Bits [[gnu::vector_size(vector_bytes)]] = std::uint64_t;
  return __builtin_bit_cast(Lanes, __builtin_bit_cast(Bits, series) + (__builtin_bit_cast(Bits, rounded) << 52U));
}

template <class Function>
[[gnu::flatten, gnu::noinline]] void each_batch(Lanes* result, const Lanes* a, const Lanes* b, int count,
                                                Function function) {
  for (int i = 0; i < count; ++i) result[i] = function(Batch(a[i]), Batch(b[i])).data;
}

[[gnu::always_inline]] inline void execute(form::Opcode opcode, const Operands& operands) {
  const Lanes* a = operands.a;
  const Lanes* b = operands.b;
  const Lanes* c = operands.c;
  const Lanes zero = {};
  const Lanes one = broadcast(1.0);
  const auto call = [&](auto function) { each_batch(operands.result, a, b, operands.count, function); };
  using enum form::Opcode;
  // clang-format off
  switch (opcode) {
    case copy: return operands.each([&](auto i) { return a[i]; });
    case add: return operands.each([&](auto i) { return a[i] + b[i]; });
    case subtract: return operands.each([&](auto i) { return a[i] - b[i]; });
    case multiply: return operands.each([&](auto i) { return a[i] * b[i]; });
    case divide: return operands.each([&](auto i) { return a[i] / b[i]; });
    case multiply_add: return operands.each([&](auto i) { return a[i] * b[i] + c[i]; });
    case negate: return operands.each([&](auto i) { return -a[i]; });
    case abs: return operands.each([&](auto i) { return a[i] < zero ? -a[i] : a[i]; });
    case min: return operands.each([&](auto i) { return b[i] < a[i] ? b[i] : a[i]; });
    case max: return operands.each([&](auto i) { return a[i] < b[i] ? b[i] : a[i]; });
    case less: return operands.each([&](auto i) { return a[i] < b[i] ? one : zero; });
    case less_equal: return operands.each([&](auto i) { return a[i] <= b[i] ? one : zero; });
    case select: return operands.each([&](auto i) { return a[i] != zero ? b[i] : c[i]; });
    case power: return call([](Batch x, Batch y) { return xsimd::pow(x, y); });
    case exp: return call([](Batch x, Batch) { return exponential(x); });
    case log: return call([](Batch x, Batch) { return xsimd::log(x); });
    case sqrt: return call([](Batch x, Batch) { return xsimd::sqrt(x); });
    case sin: return call([](Batch x, Batch) { return xsimd::sin(x); });
    case cos: return call([](Batch x, Batch) { return xsimd::cos(x); });
    case tanh: return call([](Batch x, Batch) { return xsimd::tanh(x); });
  }
  // clang-format on
}

[[gnu::always_inline]] inline void execute_with_constant(form::Opcode opcode, const Operands& operands) {
  const Lanes a = *operands.a;
  const Lanes* b = operands.b;
  const Lanes* c = operands.c;
  using enum form::Opcode;
  if (opcode == multiply) return operands.each([&](auto i) { return a * b[i]; });
  if (opcode == multiply_add) return operands.each([&](auto i) { return a * b[i] + c[i]; });
  if (opcode == add) return operands.each([&](auto i) { return a + b[i]; });
  operands.each([&](auto) { return a; });
}

template <int Corners>
void spread(const double* barycentric, int points, const Lanes* __restrict corners, Lanes* __restrict values) {
  Lanes slopes[Corners];
#pragma GCC unroll 4
  for (int i = 0; i < Corners; ++i) slopes[i] = i == 0 ? corners[0] : corners[i] - corners[0];
#pragma GCC unroll 2
  for (int point = 0; point < points; ++point, barycentric += Corners) {
    Lanes sum = slopes[0];
#pragma GCC unroll 4
    for (int i = 1; i < Corners; ++i) sum += barycentric[i] * slopes[i];
    values[point] = sum;
  }
}

template <int Corners>
void collect(const double* barycentric, int points, const Lanes* __restrict values, Lanes* __restrict corners) {
  Lanes even[Corners] = {};
  Lanes odd[Corners] = {};
  const auto add = [&](int point, Lanes* sums) {
#pragma GCC unroll 4
    for (int i = 0; i < Corners; ++i) sums[i] += barycentric[point * Corners + i] * values[point];
  };
  for (int point = 0; point + 1 < points; point += 2) {
    add(point, even);
    add(point + 1, odd);
  }
  if (points % 2 == 1) add(points - 1, even);
#pragma GCC unroll 4
  for (int i = 0; i < Corners; ++i) corners[i] = even[i] + odd[i];
}

class FormPass {
 public:
  FormPass(const FormJob& job, void* scratch)
      : job_(job), arrays_(static_cast<Lanes*>(scratch)), nodes_(arrays_ + job.work_offset) {
    for (int point = 0; point < job.points; ++point) arrays_[job.weight_offset + point] = broadcast(job.weights[point]);
    for (int i = 0; i < job.number_count; ++i) arrays_[job.number_offset + i] = broadcast(job.numbers[i]);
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
  void evaluate_fields(bool shared, int column, Cells cells) const {
    for (int i = 0; i < job_.field_count; ++i) {
      if (job_.fields[i].is_shared == shared) evaluate_field(job_.fields[i], column, cells);
    }
  }

  void store_outputs(int column, Cells cells) const {
    for (int output = 0; output < job_.output_count; ++output) {
      double* to = at_points(job_.stored[column], cells, job_.output_count, output, job_.points);
      const Lanes* from = arrays_ + job_.outputs[output];
      for (int point = 0; point < job_.points; ++point) store(to + point * lanes_per_batch, from[point]);
    }
  }

  [[nodiscard]] Lanes* slots_of(const Sampling& sampling, int component) const {
    return arrays_ + sampling.offset + component * (sampling.tables.dimension + 1) * sampling.tables.points;
  }

  void evaluate_field(const FormField& input, int column, Cells cells) const {
    const PackEntries<double> entries(input.indices, cells);
    for (int component = 0; component < input.components; ++component) {
      bool is_gathered = false;
      for (int i = 0; i < input.sampling_count; ++i) {
        const Sampling& sampling = input.samplings[i];
        const int nodes = sampling.tables.nodes;
        if (sampling.slots[component] == 0) continue;
        if (!is_gathered) entries.gather(input.vectors[column], component * nodes, nodes, nodes_);
        is_gathered = true;
        evaluate(sampling.tables, sampling.slots[component], nodes_, slots_of(sampling, component), nodes_ + nodes);
      }
    }
  }

  void integrate_field(const FormField& test, int column, Cells cells) const {
    const PackEntries<double> entries(test.indices, cells);
    for (int component = 0; component < test.components; ++component) {
      for (int i = 0; i < test.sampling_count; ++i) {
        const Sampling& sampling = test.samplings[i];
        const int nodes = sampling.tables.nodes;
        if (sampling.slots[component] == 0) continue;
        integrate(sampling.tables, sampling.slots[component], slots_of(sampling, component), nodes_, nodes_ + nodes);
        entries.scatter(test.vectors[column], component * nodes, nodes, sampling.tables.line_nodes, nodes_);
      }
    }
  }

  void draw(const RandomInput& input, Cells cells) const {
    const std::uint64_t* ids = job_.cell_ids + static_cast<std::int64_t>(cells.batch) * lanes_per_batch + cells.lane;
    std::uint64_t keys[pack_lanes<double>];
    for (int lane = 0; lane < pack_lanes<double>; ++lane) keys[lane] = random_key(input.key, ids[lane]);
    for (int point = 0; point < job_.points; ++point) {
      double values[pack_lanes<double>];
#pragma omp simd
      for (int lane = 0; lane < pack_lanes<double>; ++lane) values[lane] = random_uniform(keys[lane], point);
      arrays_[input.offset + point] = load(values);
    }
  }

  [[gnu::noinline]] void run_steps(int first, int last) const {
    Lanes* const arrays = arrays_;
    const FormStep* const end = job_.steps + last;
    for (const FormStep* step = job_.steps + first; step != end; ++step) {
      const Operands operands{arrays + step->result, arrays + step->a, arrays + step->b, arrays + step->c, step->count};
      if (step->kind == FormStep::Kind::entrywise) {
        execute(step->opcode, operands);
      } else if (step->kind == FormStep::Kind::with_constant) {
        execute_with_constant(step->opcode, operands);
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

void run_form(const FormJob& job, std::int32_t begin, std::int32_t end, void* scratch) {
  // Stored values fill whole batches.
  const std::int32_t cell_count = job.test != nullptr ? job.cell_count : end * lanes_per_batch;
  for_packs<double>(begin, end, cell_count, FormPass(job, scratch));
}

}  // namespace infem::cpu::INFEM_SIMD
