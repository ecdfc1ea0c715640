// Gradient terms on straight triangles and tetrahedra of order 2. The gradient is linear there, so its values at the
// corners hold all of it, and the condensed coefficients give the small matrix that weighs one corner against another.
#include "operators/cpu/simd/kernels.hpp"

namespace infem::cpu::INFEM_SIMD {
namespace {

template <class Real, int Dimension>
struct QuadraticSimplex {
  static constexpr int corners = Dimension + 1;
  static constexpr int node_count = corners * (corners + 1) / 2;
  /// A linear function, by its values at the corners.
  using Linear = Pack<Real>[corners];

  /// The node halfway between two corners.
  static constexpr int middle(int a, int b) {
    if (Dimension == 2) return a + b == 1 ? 3 : (a + b == 3 ? 4 : 5);
    return 3 + a + b + (a * b == 0 ? 0 : 1);
  }

  static void differentiate(const Pack<Real>* nodes, Linear* gradient) {
    unrolled<corners>([&](int at) {
      const auto by_barycentric = [&](int i) { return i == at ? 3 * nodes[i] : 4 * nodes[middle(i, at)] - nodes[i]; };
      const Pack<Real> first = by_barycentric(0);
      unrolled<Dimension>([&](int axis) { gradient[axis][at] = by_barycentric(axis + 1) - first; });
    });
  }

  /// The transpose of `differentiate`.
  static void test(const Linear* flux, Pack<Real>* nodes) {
    Linear sum;
    unrolled<corners>([&](int at) {
      sum[at] = flux[0][at] + flux[1][at];
      if constexpr (Dimension == 3) sum[at] += flux[2][at];
    });
    const auto by_barycentric = [&](int i, int at) { return i == 0 ? -sum[at] : flux[i - 1][at]; };
    unrolled<corners>([&](int i) {
      nodes[i] = 3 * by_barycentric(i, i);
      unrolled<corners>([&](int at) {
        if (at != i) nodes[i] -= by_barycentric(i, at);
        if (at > i) nodes[middle(i, at)] = 4 * (by_barycentric(i, at) + by_barycentric(at, i));
      });
    });
  }

  /// The integrals of a coefficient times two barycentric coordinates.
  class Weights {
   public:
    explicit Weights(const Real* at_nodes) {
      unrolled<node_count>([&](int node) {
        entries_[node] = Real(node < corners ? 1 : 0.25) * load(at_nodes + node * lanes_per_batch);
      });
      unrolled<corners>([&](int i) {
        unrolled<corners>([&](int j) {
          if (i != j) entries_[i] += entries_[middle(i, j)];
        });
      });
    }

    [[nodiscard]] Pack<Real> row_times(int i, const Linear& values) const {
      Pack<Real> sum = entries_[i] * values[i];
      unrolled<corners>([&](int j) {
        if (i != j) sum += entries_[middle(i, j)] * values[j];
      });
      return sum;
    }

   private:
    Pack<Real> entries_[node_count];
  };

  /// out[i] = sum over j of entry(i, j) in[j], with each entry's values `lanes_per_batch` apart in `matrix`.
  template <class Entry>
  static void transform(const Real* matrix, const Entry& entry, const Linear* in, Linear* out) {
    unrolled<Dimension>([&](int i) {
      unrolled<Dimension>([&](int j) {
        const Pack<Real> factor = load(matrix + entry(i, j) * lanes_per_batch);
        unrolled<corners>([&](int at) { out[i][at] = j == 0 ? factor * in[j][at] : out[i][at] + factor * in[j][at]; });
      });
    });
  }

  static void diffuse(const BilinearJob<Real>& job, Cells cells) {
    const PackEntries<Real> entries(job.field.indices, cells);
    Pack<Real> nodes[node_count];
    Linear gradient[Dimension];
    Linear weighted[Dimension];
    prefetch_share<1>(job.coefficients, cells, node_count, 0);
    prefetch_share<1>(job.metrics, cells, Dimension * corners / 2, 0);
    entries.template gather_fixed<node_count>(job.x, 0, nodes);
    differentiate(nodes, gradient);
    const Weights weights(at_points(job.coefficients, cells, 1, 0, node_count));
    unrolled<Dimension>([&](int axis) {
      unrolled<corners>([&](int at) { weighted[axis][at] = weights.row_times(at, gradient[axis]); });
    });
    const auto in_triangle = [](int i, int j) { return i + j + (i * j == 0 ? 0 : Dimension - 2); };
    transform(at_points(job.metrics, cells, 1, 0, Dimension * corners / 2), in_triangle, weighted, gradient);
    test(gradient, nodes);
    entries.template scatter_fixed<node_count>(job.y, 0, nodes);
  }

  /// `trial` and `flux` have room for every slot.
  static void apply_terms(const BilinearJob<Real>& job, Cells cells, Linear* __restrict trial,
                          Linear* __restrict flux) {
    const PackEntries<Real> entries(job.field.indices, cells);
    const Real* map = at_points(job.maps, cells, 1, 0, Dimension * Dimension);
    Pack<Real> nodes[node_count];
    Linear reference[Dimension];
    for (int component = 0; component < job.field.components; ++component) {
      entries.template gather_fixed<node_count>(job.x, component * node_count, nodes);
      differentiate(nodes, reference);
      transform(map, [](int i, int j) { return j * Dimension + i; }, reference, trial + component * corners + 1);
      unrolled<Dimension>([&](int axis) {
        unrolled<corners>([&](int at) { flux[component * corners + 1 + axis][at] = Pack<Real>{}; });
      });
    }
    for (int coefficient = 0; coefficient < job.coefficient_count; ++coefficient) {
      const Weights weights(at_points(job.coefficients, cells, job.coefficient_count, coefficient, node_count));
      const Term<Real>* term = job.terms_by_coefficient + job.coefficient_starts[coefficient];
      const Term<Real>* const end = job.terms_by_coefficient + job.coefficient_starts[coefficient + 1];
      while (term != end) {
        const int slot = term->test_slot;
        Linear sum = {};
        for (; term != end && term->test_slot == slot; ++term) {
          unrolled<corners>([&](int at) { sum[at] += term->factor * trial[term->trial_slot][at]; });
        }
        unrolled<corners>([&](int at) { flux[slot][at] += weights.row_times(at, sum); });
      }
    }
    for (int component = 0; component < job.field.components; ++component) {
      transform(map, [](int i, int j) { return i * Dimension + j; }, flux + component * corners + 1, reference);
      test(reference, nodes);
      entries.template scatter_fixed<node_count>(job.y, component * node_count, nodes);
    }
  }
};

template <class Real, int Dimension>
[[gnu::flatten]] void run_diffusion(const BilinearJob<Real>& job, std::int32_t begin, std::int32_t end,
                                    void* /*scratch*/) {
  for_packs<Real>(begin, end, job.field.indices.cell_count,
                  [&](Cells cells) { QuadraticSimplex<Real, Dimension>::diffuse(job, cells); });
}

template <class Real, int Dimension>
[[gnu::flatten]] void run_terms(const BilinearJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch) {
  using Simplex = QuadraticSimplex<Real, Dimension>;
  auto* trial = static_cast<Simplex::Linear*>(scratch);
  for_packs<Real>(begin, end, job.field.indices.cell_count, [&](Cells cells) {
    Simplex::apply_terms(job, cells, trial, trial + job.field.components * Simplex::corners);
  });
}

}  // namespace

template <class Real>
Kernel<BilinearJob<Real>> quadratic_simplex(int dimension, bool has_metrics) {
  if (has_metrics) return dimension == 2 ? run_diffusion<Real, 2> : run_diffusion<Real, 3>;
  return dimension == 2 ? run_terms<Real, 2> : run_terms<Real, 3>;
}

template Kernel<BilinearJob<float>> quadratic_simplex(int, bool);
template Kernel<BilinearJob<double>> quadratic_simplex(int, bool);

}  // namespace infem::cpu::INFEM_SIMD
