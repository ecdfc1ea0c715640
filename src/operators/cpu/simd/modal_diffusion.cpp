// Scalar diffusion along the axes of hexahedra of order 1 and 2, with or without a mass term. In the modes of
// `ModalLine` the coefficients along a line fold into three moments, which takes half the arithmetic of
// `fused_diffusion`.
#include "operators/cpu/simd/kernels.hpp"
#include "operators/cpu/simd/modal_line.hpp"

namespace infem::cpu::INFEM_SIMD {
namespace {

template <class Real, int Nodes, int Points>
class ModalDiffusion {
 public:
  explicit ModalDiffusion(const BilinearJob<Real>& job)
      : job_(job), line_(job.field.tables.values[0]), has_mass_(job.term_count > 3) {}

  void operator()(Cells cells) const {
    Lanes modes[node_count];
    Lanes result[node_count];
    const PackEntries<Real> entries(job_.field.indices, cells);
    entries.template gather_cube<node_count>(job_.x, modes);
    Line::cube_to_modes(modes);
    const Term<Real>* axis_terms = job_.terms + (has_mass_ ? 1 : 0);
    add_term<0, true>(cells, axis_terms[0], modes, result);
    add_term<1, true>(cells, axis_terms[1], modes, result);
    add_term<2, true>(cells, axis_terms[2], modes, result);
    if (has_mass_) add_term<0, false>(cells, job_.terms[0], modes, result);
    Line::cube_to_modes_transposed(result);
    entries.template scatter_cube<node_count, Nodes>(job_.y, result);
  }

 private:
  using Lanes = Pack<Real>;
  using Line = ModalLine<Real, Nodes, Points>;
  static constexpr int node_count = Nodes * Nodes * Nodes;
  static constexpr int point_count = Points * Points * Points;

  static constexpr int stride(int size, int axis) { return axis == 0 ? 1 : (axis == 1 ? size : size * size); }

  /// Evaluates the modes along `Axis` at the points of the two other axes, weighs each such line, and goes back. The
  /// first term starts the sums.
  template <int Axis, bool Slopes>
  void add_term(Cells cells, const Term<Real>& term, const Lanes* __restrict modes, Lanes* __restrict result) const {
    constexpr int outer = Axis == 2 ? 1 : 2;
    constexpr int inner = 3 - Axis - outer;
    constexpr int first = Slopes ? 1 : 0;
    constexpr int kept = Nodes - first;
    constexpr Real scale = Line::value_scale * Line::value_scale;
    const auto place = [](int k, int i) { return (first + k) * stride(Nodes, Axis) + i * stride(Nodes, inner); };
    const Real* coefficients =
        at_points(job_.coefficients, cells, job_.coefficient_count, term.coefficient, point_count);

    Lanes planes[Points * kept * Nodes];
    unrolled<kept * Nodes>([&](int i) {
      line_.to_points(modes + place(i / Nodes, i % Nodes), stride(Nodes, outer), planes + i, kept * Nodes);
    });
#pragma GCC unroll 2
    for (int plane = 0; plane < Points; ++plane) {
      if constexpr (Slopes)
        prefetch_share<3 * Points>(job_.coefficients, cells, job_.coefficient_count * point_count,
                                   Axis * Points + plane);
      Lanes lines[kept * Points];
      unrolled<kept>([&](int k) { line_.to_points(planes + (plane * kept + k) * Nodes, 1, lines + k * Points, 1); });
      unrolled<Points>([&](int i) {
        const Real* start =
            coefficients + (plane * stride(Points, outer) + i * stride(Points, inner)) * lanes_per_batch;
        const auto coefficient = [&](int along) {
          return load(start + along * stride(Points, Axis) * lanes_per_batch);
        };
        if constexpr (Slopes) {
          line_.weigh_slopes(coefficient, lines + i, Points);
        } else {
          line_.weigh_values(coefficient, lines + i, Points);
        }
      });
      unrolled<kept>(
          [&](int k) { line_.to_points_transposed(lines + k * Points, 1, planes + (plane * kept + k) * Nodes, 1); });
    }
    const Lanes factor = broadcast(term.factor * scale * scale * (Slopes ? 1 : scale));
    constexpr bool starts = Slopes && Axis == 0;
    if constexpr (starts) unrolled<Nodes * Nodes>([&](int i) { result[i * Nodes] = Lanes{}; });
    unrolled<kept * Nodes>([&](int i) {
      Lanes sums[Nodes];
      line_.to_points_transposed(planes + i, kept * Nodes, sums, 1);
      unrolled<Nodes>([&](int j) {
        Lanes& entry = result[place(i / Nodes, i % Nodes) + j * stride(Nodes, outer)];
        entry = starts ? factor * sums[j] : entry + factor * sums[j];
      });
    });
  }

  const BilinearJob<Real>& job_;
  Line line_;
  bool has_mass_;
};

template <class Real, int Nodes, int Points>
[[gnu::flatten]] void run_modal(const BilinearJob<Real>& job, std::int32_t begin, std::int32_t end, void* /*scratch*/) {
  for_packs<Real>(begin, end, job.field.indices.cell_count, ModalDiffusion<Real, Nodes, Points>(job));
}

}  // namespace

template <class Real>
Kernel<BilinearJob<Real>> modal_diffusion(int line_nodes, int line_points) {
  if (line_points == line_nodes) return line_nodes == 2 ? run_modal<Real, 2, 2> : run_modal<Real, 3, 3>;
  if constexpr (sizeof(Real) == sizeof(double)) {
    if (line_points == line_nodes + 1) return line_nodes == 2 ? run_modal<Real, 2, 3> : run_modal<Real, 3, 4>;
    if (line_nodes == 2 && line_points == 4) return run_modal<Real, 2, 4>;
  }
  return nullptr;
}

template Kernel<BilinearJob<float>> modal_diffusion(int, int);
template Kernel<BilinearJob<double>> modal_diffusion(int, int);

}  // namespace infem::cpu::INFEM_SIMD
