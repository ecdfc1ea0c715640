// Stored operators of any structure and element, and transfers between orders.
#include "operators/cpu/simd/contraction.hpp"
#include "operators/cpu/simd/kernels.hpp"

namespace infem::cpu::INFEM_SIMD {
namespace {

template <class Real>
class CellOperator {
 public:
  CellOperator(const BilinearJob<Real>& job, void* scratch)
      : job_(job),
        tables_(job.field.tables),
        component_size_((tables_.dimension + 1) * tables_.points),
        nodes_(static_cast<Pack<Real>*>(scratch)),
        trial_(nodes_ + job.field.indices.width),
        test_(trial_ + job.field.components * component_size_),
        work_(test_ + job.field.components * component_size_) {}

  [[nodiscard]] Pack<Real>* nodes() const { return nodes_; }

  /// Multiplies `nodes()` by the cells' matrices, in place.
  void multiply(Cells cells) const {
    for (int component = 0; component < job_.field.components; ++component) {
      if (job_.trial_slots[component] == 0) continue;
      Pack<Real>* slots = trial_ + component * component_size_;
      const SlotMask wanted = reference_slots(job_.trial_slots[component]);
      evaluate(tables_, wanted, nodes_ + component * tables_.nodes, slots, work_);
      if (job_.maps != nullptr && wanted > 1) map_derivatives(cells, wanted, false, slots);
    }
    for (int i = 0; i < job_.term_count; ++i) {
      apply_term(job_.terms[i], cells, i > 0 && job_.terms[i - 1].test_slot == job_.terms[i].test_slot);
    }
    for (int component = 0; component < job_.field.components; ++component) {
      Pack<Real>* result = nodes_ + component * tables_.nodes;
      if (job_.test_slots[component] == 0) {
        for (int node = 0; node < tables_.nodes; ++node) result[node] = Pack<Real>{};
      } else {
        Pack<Real>* slots = test_ + component * component_size_;
        const SlotMask given = job_.test_slots[component];
        if (job_.maps != nullptr && given > 1) map_derivatives(cells, given, true, slots);
        integrate(tables_, reference_slots(given), slots, result, work_);
      }
    }
  }

  void add_diagonal(Cells cells) const {
    const int slots = tables_.dimension + 1;
    for (int entry = 0; entry < job_.field.indices.width; ++entry) nodes_[entry] = Pack<Real>{};
    for (int i = 0; i < job_.term_count; ++i) {
      const Term<Real>& term = job_.terms[i];
      if (term.test_slot / slots != term.trial_slot / slots) continue;
      const Real* coefficient = coefficients(term, cells);
      for (int point = 0; point < tables_.points; ++point) test_[point] = load(coefficient + point * lanes_per_batch);
      Pack<Real>* integrals = work_ + 2 * tables_.work_size;
      if (job_.maps != nullptr) {
        integrate_mapped_product(cells, term.test_slot % slots, term.trial_slot % slots, test_, integrals);
      } else {
        integrate(job_.products[i], 1, test_, integrals, work_);
      }
      Pack<Real>* diagonal = nodes_ + term.test_slot / slots * tables_.nodes;
      for (int node = 0; node < tables_.nodes; ++node) diagonal[node] += term.factor * integrals[node];
    }
    PackEntries<Real>(job_.field.indices, cells)
        .scatter(job_.y, 0, job_.field.indices.width, tables_.line_nodes, nodes_);
  }

 private:
  /// One physical derivative needs all those along the reference axes.
  [[nodiscard]] SlotMask reference_slots(SlotMask slots) const {
    return job_.maps != nullptr && slots > 1 ? slots | ((2U << tables_.dimension) - 2) : slots;
  }

  [[nodiscard]] Pack<Real> map_entry(Cells cells, int reference, int physical) const {
    const int dimension = tables_.dimension;
    return load(at_points(job_.maps, cells, dimension, reference, dimension) + physical * lanes_per_batch);
  }

  /// From reference derivatives to physical ones, or the transpose. Those not `given` count as zero.
  void map_derivatives(Cells cells, SlotMask given, bool transposed, Pack<Real>* slots) const {
    if (tables_.dimension == 2) return map_derivatives<2>(cells, given, transposed, slots);
    map_derivatives<3>(cells, given, transposed, slots);
  }

  template <int Dimension>
  void map_derivatives(Cells cells, SlotMask given, bool transposed, Pack<Real>* slots) const {
    const int points = tables_.points;
    Pack<Real> matrix[Dimension][Dimension];
    for (int i = 0; i < Dimension; ++i) {
      for (int j = 0; j < Dimension; ++j) matrix[i][j] = transposed ? map_entry(cells, i, j) : map_entry(cells, j, i);
      for (int point = 0; (given >> (1 + i) & 1U) == 0 && point < points; ++point) {
        slots[(1 + i) * points + point] = Pack<Real>{};
      }
    }
    for (Pack<Real>* at = slots + points; at != slots + 2 * points; ++at) {
      Pack<Real> sums[Dimension] = {};
#pragma GCC unroll 9
      for (int k = 0; k < Dimension * Dimension; ++k) {
        sums[k % Dimension] += matrix[k % Dimension][k / Dimension] * at[k / Dimension * points];
      }
#pragma GCC unroll 3
      for (int i = 0; i < Dimension; ++i) at[i * points] = sums[i];
    }
  }

  /// For each node, the integral of `coefficient` times two physical slots of its shape function.
  void integrate_mapped_product(Cells cells, int first_slot, int second_slot, const Pack<Real>* coefficient,
                                Pack<Real>* integrals) const {
    const int dimension = tables_.dimension;
    const int table = tables_.points * tables_.nodes;
    const auto physical = [&](int slot) {
      const int axis = slot > 0 ? slot - 1 : 0;
      return [=, shapes = tables_.dense, x = map_entry(cells, 0, axis), y = map_entry(cells, 1, axis),
              z = map_entry(cells, dimension - 1, axis)](int entry) {
        if (slot == 0) return broadcast(shapes[entry]);
        const Pack<Real> plane = shapes[table + entry] * x + shapes[2 * table + entry] * y;
        return dimension == 2 ? plane : plane + shapes[3 * table + entry] * z;
      };
    };
    const auto first = physical(first_slot);
    const auto second = physical(second_slot);
    for (int node = 0; node < tables_.nodes; ++node) {
      Pack<Real> sum = {};
      for (int point = 0, entry = node; point < tables_.points; ++point, entry += tables_.nodes) {
        const Pack<Real> left = first(entry);
        sum += coefficient[point] * left * (first_slot == second_slot ? left : second(entry));
      }
      integrals[node] = sum;
    }
  }

  [[nodiscard]] const Real* coefficients(const Term<Real>& term, Cells cells) const {
    return at_points(job_.coefficients, cells, job_.coefficient_count, term.coefficient, tables_.points);
  }

  void apply_term(const Term<Real> term, Cells cells, bool add) const {
    const int points = tables_.points;
    const Real* coefficient = coefficients(term, cells);
    const Pack<Real>* __restrict in = trial_ + term.trial_slot * points;
    Pack<Real>* __restrict out = test_ + term.test_slot * points;
    const auto product = [&](int point) {
      return term.factor * load(coefficient + point * lanes_per_batch) * in[point];
    };
    if (add) {
#pragma GCC unroll 4
      for (int point = 0; point < points; ++point) out[point] += product(point);
    } else {
#pragma GCC unroll 4
      for (int point = 0; point < points; ++point) out[point] = product(point);
    }
  }

  const BilinearJob<Real>& job_;
  const Tables<Real>& tables_;
  int component_size_;
  Pack<Real>*nodes_, *trial_, *test_, *work_;
};

template <class Real>
void apply(const BilinearJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch) {
  const CellOperator<Real> cell(job, scratch);
  const BatchIndices& indices = job.field.indices;
  for_packs<Real>(begin, end, indices.cell_count, [&](Cells cells) {
    const PackEntries<Real> entries(indices, cells);
    entries.gather(job.x, 0, indices.width, cell.nodes());
    cell.multiply(cells);
    entries.scatter(job.y, 0, indices.width, job.field.tables.line_nodes, cell.nodes());
  });
}

template <class Real>
void diagonal(const BilinearJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch) {
  const CellOperator<Real> cell(job, scratch);
  for_packs<Real>(begin, end, job.field.indices.cell_count, [&](Cells cells) { cell.add_diagonal(cells); });
}

void cell_matrices(const BilinearJob<double>& job, std::int32_t begin, std::int32_t end, void* scratch) {
  const CellOperator<double> cell(job, scratch);
  const int width = job.field.indices.width;
  for_packs<double>(begin, end, job.field.indices.cell_count, [&](Cells cells) {
    for (int column = 0; column < width; ++column) {
      for (int row = 0; row < width; ++row) cell.nodes()[row] = broadcast(row == column ? 1.0 : 0.0);
      cell.multiply(cells);
      for (int row = 0; row < width; ++row) {
        store(job.y + (column * width + row) * lanes_per_batch + cells.lane, cell.nodes()[row]);
      }
    }
  });
}

/// Calls body(fine entry, keep) for the entries that some of the cells serve; keep(pack) zeroes the other lanes.
template <class Real, class Body>
[[gnu::always_inline]] inline void for_served(const TransferJob<Real>& job, Cells cells, const Body& body) {
  using Bits = decltype(Pack<Real>{} < Pack<Real>{});
  Bits lane_bits;
  for (int lane = 0; lane < pack_lanes<Real>; ++lane) lane_bits[lane] = 1 << lane;
  const std::uint16_t* serves = job.serves + static_cast<std::int64_t>(cells.batch) * job.fine.width;
  for (int entry = 0; entry < job.fine.width; ++entry) {
    const int bits = (serves[entry] >> cells.lane) & ((1 << pack_lanes<Real>)-1);
    if (bits != 0) body(entry, [&](Pack<Real> pack) { return (lane_bits & bits) != 0 ? pack : Pack<Real>{}; });
  }
}

template <class Real>
void interpolate(const TransferJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch) {
  auto* coarse = static_cast<Pack<Real>*>(scratch);
  for_packs<Real>(begin, end, job.fine.cell_count, [&](Cells cells) {
    PackEntries<Real>(job.coarse, cells).gather(job.x, 0, job.coarse.width, coarse);
    const PackEntries<Real> fine(job.fine, cells);
    for_served(job, cells, [&](int entry, const auto& keep) {
      Pack<Real> sum = {};
      for (int k = job.offsets[entry]; k < job.offsets[entry + 1]; ++k) sum += job.values[k] * coarse[job.columns[k]];
      fine.add(job.y, entry, keep(sum));
    });
  });
}

template <class Real>
void transpose(const TransferJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch) {
  auto* coarse = static_cast<Pack<Real>*>(scratch);
  for_packs<Real>(begin, end, job.fine.cell_count, [&](Cells cells) {
    for (int entry = 0; entry < job.coarse.width; ++entry) coarse[entry] = Pack<Real>{};
    const PackEntries<Real> fine(job.fine, cells);
    for_served(job, cells, [&](int entry, const auto& keep) {
      const Pack<Real> value = keep(fine.read(job.x, entry));
      for (int k = job.offsets[entry]; k < job.offsets[entry + 1]; ++k) coarse[job.columns[k]] += job.values[k] * value;
    });
    PackEntries<Real>(job.coarse, cells).scatter(job.y, 0, job.coarse.width, job.coarse_line_nodes, coarse);
  });
}

template <class Real>
constexpr TypedKernels<Real> typed_kernels = {
    apply<Real>,     diagonal<Real>,      fused_diffusion<Real>,   quadratic_simplex<Real>, interpolate<Real>,
    transpose<Real>, apply_stencil<Real>, interpolate_lines<Real>, restrict_lines<Real>,    slices_times<Real>};

}  // namespace

const KernelTable& kernel_table() {
  static constexpr KernelTable table = {typed_kernels<float>, typed_kernels<double>, run_form<false>,
                                        run_form<true>,       cell_matrices,         slices_times_tile};
  return table;
}

}  // namespace infem::cpu::INFEM_SIMD
