#pragma once

#include <vector>

#include "operators/kernels.hpp"

// On a straight triangle or tetrahedron the change of variables is one matrix for the whole cell, and the gradients of
// order p are polynomials of degree p - 1. Operators use both to store a few numbers a cell.
namespace infem {

bool are_straight_simplices(const Mesh& mesh, const CellSet& cells);

/// The length in which `inverse_maps` measures, so that they fit single precision in any units.
double map_unit(const Mesh& mesh);

/// The derivatives of the reference coordinates by the physical ones, [batch][reference axis][physical axis][lane].
std::vector<double> inverse_maps(const Mesh& mesh, const CellSet& cells);

/// A short rule that integrates products of two gradients exactly as a longer one does, whatever the coefficient.
struct CondensedRule {
  /// Up to this order such a rule has no more points than the usual ones.
  static constexpr int highest_order = 2;

  /// The points are those that interpolate the products: the centre at order 1, and the nodes at order 2.
  CondensedRule(const Quadrature& source, Shape shape, int order);

  Quadrature rule;
  std::vector<LocalEntry> shares;  ///< from weighted coefficients at the source's points to those at `rule`'s
};

/// Whether the plan has only gradients of order 2, with coefficients on the condensed rule.
bool is_condensed_quadratic(const BilinearPlan& plan);

/// For such a plan with one scalar field, one coefficient and symmetric terms: the upper triangle by rows of each
/// cell's matrix between reference gradients, [batch][entry][lane]. Empty for any other plan.
std::vector<double> diffusion_metrics(const BilinearPlan& plan);

}  // namespace infem
