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
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) result[i] = function(i);
  }

  template <class Function>
  [[gnu::flatten]] void each_batch(const Function& function) const {
    for (int i = 0; i < count; ++i) result[i] = function(Batch(a[i]), Batch(b[i])).data;
  }
};

void execute(form::Opcode opcode, const Operands operands) {
  const Lanes* a = operands.a;
  const Lanes* b = operands.b;
  const Lanes* c = operands.c;
  const Lanes zero = {};
  const Lanes one = broadcast(1.0);
  using enum form::Opcode;
  // clang-format off
  switch (opcode) {
    case copy: return operands.each([&](int i) { return a[i]; });
    case add: return operands.each([&](int i) { return a[i] + b[i]; });
    case subtract: return operands.each([&](int i) { return a[i] - b[i]; });
    case multiply: return operands.each([&](int i) { return a[i] * b[i]; });
    case divide: return operands.each([&](int i) { return a[i] / b[i]; });
    case multiply_add: return operands.each([&](int i) { return a[i] * b[i] + c[i]; });
    case negate: return operands.each([&](int i) { return -a[i]; });
    case abs: return operands.each([&](int i) { return a[i] < zero ? -a[i] : a[i]; });
    case min: return operands.each([&](int i) { return b[i] < a[i] ? b[i] : a[i]; });
    case max: return operands.each([&](int i) { return a[i] < b[i] ? b[i] : a[i]; });
    case less: return operands.each([&](int i) { return a[i] < b[i] ? one : zero; });
    case less_equal: return operands.each([&](int i) { return a[i] <= b[i] ? one : zero; });
    case select: return operands.each([&](int i) { return a[i] != zero ? b[i] : c[i]; });
    case power: return operands.each_batch([](Batch x, Batch y) { return xsimd::pow(x, y); });
    case exp: return operands.each_batch([](Batch x, Batch) { return xsimd::exp(x); });
    case log: return operands.each_batch([](Batch x, Batch) { return xsimd::log(x); });
    case sqrt: return operands.each_batch([](Batch x, Batch) { return xsimd::sqrt(x); });
    case sin: return operands.each_batch([](Batch x, Batch) { return xsimd::sin(x); });
    case cos: return operands.each_batch([](Batch x, Batch) { return xsimd::cos(x); });
    case tanh: return operands.each_batch([](Batch x, Batch) { return xsimd::tanh(x); });
  }
  // clang-format on
}

class FormPass {
 public:
  FormPass(const FormJob& job, void* scratch)
      : job_(job),
        arrays_(static_cast<Lanes*>(scratch)),
        registers_(arrays_ + job.array_count * job.points),
        nodes_(registers_ + (job.slot_count - job.first_number) * tape_points) {
    for (int point = 0; point < job.points; ++point) array(job.weight_array)[point] = broadcast(job.weights[point]);
    for (int i = 0; i < (job.first_output - job.first_number) * tape_points; ++i) {
      registers_[i] = broadcast(job.numbers[i / tape_points]);
    }
  }

  void operator()(Cells cells) const {
    for (int i = 0; i < job_.field_count; ++i) evaluate_field(job_.fields[i], cells);
    for (int i = 0; i < job_.random_count; ++i) draw(job_.randoms[i], cells);
    for (int first = 0; first < job_.points; first += tape_points) run_tape(first);
    if (job_.test != nullptr) return integrate_field(*job_.test, cells);
    const int outputs = job_.first_temporary - job_.first_output;
    for (int output = 0; output < outputs; ++output) {
      double* to = at_points(job_.stored, cells, outputs, output, job_.points);
      const Lanes* from = array(job_.slot_arrays[job_.first_output + output]);
      for (int point = 0; point < job_.points; ++point) store(to + point * lanes_per_batch, from[point]);
    }
  }

 private:
  [[nodiscard]] Lanes* array(int number) const { return arrays_ + number * job_.points; }

  void evaluate_field(const FormField& input, Cells cells) const {
    const Tables<double>& tables = input.field.tables;
    const PackEntries<double> entries(input.field.indices, cells);
    for (int component = 0; component < input.field.components; ++component) {
      if (input.slots[component] == 0) continue;
      entries.gather(input.vector, component * tables.nodes, tables.nodes, nodes_);
      evaluate(tables, input.slots[component], nodes_, array(input.first_array + component * (tables.dimension + 1)),
               nodes_ + tables.nodes);
    }
  }

  void integrate_field(const FormField& test, Cells cells) const {
    const Tables<double>& tables = test.field.tables;
    const PackEntries<double> entries(test.field.indices, cells);
    for (int component = 0; component < test.field.components; ++component) {
      if (test.slots[component] == 0) continue;
      integrate(tables, test.slots[component], array(test.first_array + component * (tables.dimension + 1)), nodes_,
                nodes_ + tables.nodes);
      entries.scatter(test.vector, component * tables.nodes, tables.nodes, tables.line_nodes, nodes_);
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
      array(input.array)[point] = load(values);
    }
  }

  void run_tape(int first) const {
    const int count = job_.points - first < tape_points ? job_.points - first : tape_points;
    const auto slot = [&](int number) {
      const int whole = job_.slot_arrays[number];
      return whole >= 0 ? array(whole) + first : registers_ + (number - job_.first_number) * tape_points;
    };
    for (int i = 0; i < job_.instruction_count; ++i) {
      const form::Instruction& step = job_.code[i];
      execute(step.opcode, {slot(step.result), slot(step.a), slot(step.b), slot(step.c), count});
    }
  }

  const FormJob& job_;
  Lanes* arrays_;
  Lanes* registers_;  // the tape's numbers and temporaries
  Lanes* nodes_;      // followed by the work space of the contractions
};

}  // namespace

void run_form(const FormJob& job, std::int32_t begin, std::int32_t end, void* scratch) {
  // Stored values fill whole batches.
  const std::int32_t cell_count = job.test != nullptr ? job.cell_count : end * lanes_per_batch;
  for_packs<double>(begin, end, cell_count, FormPass(job, scratch));
}

}  // namespace infem::cpu::INFEM_SIMD
