// Between the nodes and the slots of hexahedra of order 1 and 2, through the modes of `ModalLine`.
#include "operators/cpu/simd/contraction.hpp"
#include "operators/cpu/simd/modal_line.hpp"

namespace infem::cpu::INFEM_SIMD {
namespace {

constexpr SlotMask value_slot = 1, gradient_slots = 14;

template <class Real, int Nodes, int Points>
struct ModalBasis {
  using Lanes = Pack<Real>;
  using Line = ModalLine<Real, Nodes, Points>;
  static constexpr int plane_modes = Nodes * Nodes;
  static constexpr int point_count = Points * Points * Points;

  static void scale(Lanes* modes) {
    constexpr Real factor = Line::value_scale * Line::value_scale * Line::value_scale;
    if constexpr (factor != 1) unrolled<Nodes * plane_modes>([&](int i) { modes[i] *= factor; });
  }

  template <bool Gradient>
  [[gnu::flatten]] static void evaluate(const Tables<Real>& tables, bool has_value, const Lanes* __restrict nodes,
                                        Lanes* __restrict slots) {
    const Line line(tables.values[0]);
    Lanes modes[Nodes * plane_modes];
    unrolled<Nodes * plane_modes>([&](int i) { modes[i] = nodes[i]; });
    Line::cube_to_modes(modes);
    scale(modes);
    Lanes planes[2][Points * plane_modes];  // values, and derivatives along z
    for (int i = 0; i < plane_modes; ++i) {
      line.to_points(modes + i, plane_modes, planes[0] + i, plane_modes);
      if constexpr (Gradient) line.to_slopes(modes + i, plane_modes, planes[1] + i, plane_modes);
    }
    for (int z = 0; z < Points; ++z) {
      Lanes rows[3][Points * Nodes];  // values, and derivatives along y and z
      unrolled<Nodes>([&](int i) {
        line.to_points(planes[0] + z * plane_modes + i, Nodes, rows[0] + i, Nodes);
        if constexpr (!Gradient) return;
        line.to_slopes(planes[0] + z * plane_modes + i, Nodes, rows[1] + i, Nodes);
        line.to_points(planes[1] + z * plane_modes + i, Nodes, rows[2] + i, Nodes);
      });
      for (int y = 0; y < Points; ++y, slots += Points) {
        if (!Gradient || has_value) line.to_points(rows[0] + y * Nodes, 1, slots, 1);
        if constexpr (!Gradient) continue;
        line.to_slopes(rows[0] + y * Nodes, 1, slots + point_count, 1);
        line.to_points(rows[1] + y * Nodes, 1, slots + 2 * point_count, 1);
        line.to_points(rows[2] + y * Nodes, 1, slots + 3 * point_count, 1);
      }
    }
  }

  template <bool Gradient>
  [[gnu::flatten]] static void integrate(const Tables<Real>& tables, bool has_value, const Lanes* __restrict slots,
                                         Lanes* __restrict nodes) {
    const Line line(tables.values[0]);
    Lanes planes[2][Points * plane_modes];
    for (int z = 0; z < Points; ++z) {
      Lanes rows[3][Points * Nodes];
      for (int y = 0; y < Points; ++y, slots += Points) {
        if (has_value) {
          line.to_points_transposed(slots, 1, rows[0] + y * Nodes, 1);
        } else {
          unrolled<Nodes>([&](int i) { rows[0][y * Nodes + i] = Lanes{}; });
        }
        if constexpr (!Gradient) continue;
        line.add_slopes_transposed(slots + point_count, 1, rows[0] + y * Nodes, 1);
        line.to_points_transposed(slots + 2 * point_count, 1, rows[1] + y * Nodes, 1);
        line.to_points_transposed(slots + 3 * point_count, 1, rows[2] + y * Nodes, 1);
      }
      unrolled<Nodes>([&](int i) {
        line.to_points_transposed(rows[0] + i, Nodes, planes[0] + z * plane_modes + i, Nodes);
        if constexpr (!Gradient) return;
        line.add_slopes_transposed(rows[1] + i, Nodes, planes[0] + z * plane_modes + i, Nodes);
        line.to_points_transposed(rows[2] + i, Nodes, planes[1] + z * plane_modes + i, Nodes);
      });
    }
    for (int i = 0; i < plane_modes; ++i) {
      line.to_points_transposed(planes[0] + i, plane_modes, nodes + i, plane_modes);
      if constexpr (Gradient) line.add_slopes_transposed(planes[1] + i, plane_modes, nodes + i, plane_modes);
    }
    scale(nodes);
    Line::cube_to_modes_transposed(nodes);
  }
};

/// Calls body(basis) if there is one of these sizes. Multigrid uses as many points as nodes.
template <class Real, class Body>
bool with_modal_basis(const Tables<Real>& tables, const Body& body) {
  if (tables.dimension != 3 || tables.collocation == nullptr) return false;
  const auto fits = [&]<int Nodes, int Points>(ModalBasis<Real, Nodes, Points> basis) {
    if (tables.line_nodes != Nodes || tables.line_points[0] != Points) return false;
    body(basis);
    return true;
  };
  if constexpr (sizeof(Real) == sizeof(double)) {
    if (fits(ModalBasis<Real, 3, 4>()) || fits(ModalBasis<Real, 2, 4>()) || fits(ModalBasis<Real, 2, 3>())) return true;
  }
  return fits(ModalBasis<Real, 3, 3>()) || fits(ModalBasis<Real, 2, 2>());
}

}  // namespace

template <class Real>
bool evaluate_by_modes(const Tables<Real>& tables, SlotMask wanted, const Pack<Real>* nodes, Pack<Real>* slots) {
  return with_modal_basis(tables, [&]<class Basis>(Basis) {
    if (wanted == value_slot) return Basis::template evaluate<false>(tables, true, nodes, slots);
    Basis::template evaluate<true>(tables, (wanted & value_slot) != 0, nodes, slots);
  });
}

template <class Real>
bool integrate_by_modes(const Tables<Real>& tables, SlotMask given, const Pack<Real>* slots, Pack<Real>* nodes) {
  if (given != value_slot && (given & gradient_slots) != gradient_slots) return false;
  return with_modal_basis(tables, [&]<class Basis>(Basis) {
    if (given == value_slot) return Basis::template integrate<false>(tables, true, slots, nodes);
    Basis::template integrate<true>(tables, (given & value_slot) != 0, slots, nodes);
  });
}

template bool evaluate_by_modes(const Tables<float>&, SlotMask, const Pack<float>*, Pack<float>*);
template bool evaluate_by_modes(const Tables<double>&, SlotMask, const Pack<double>*, Pack<double>*);
template bool integrate_by_modes(const Tables<float>&, SlotMask, const Pack<float>*, Pack<float>*);
template bool integrate_by_modes(const Tables<double>&, SlotMask, const Pack<double>*, Pack<double>*);

}  // namespace infem::cpu::INFEM_SIMD
