#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "operators/bilinear_form.hpp"
#include "operators/linear_form.hpp"

namespace infem::testing {

inline constexpr const char* diffusion = "exp(m) * inner(grad(u), grad(test(u)))";
inline constexpr const char* nonlinear = "exp(m) * (1 + u^2) * inner(grad(u), grad(test(u))) - 2*test(u)";
inline constexpr const char* elasticity = "2*exp(m) * inner(sym(grad(u)), sym(grad(test(u)))) + 3*div(u)*div(test(u))";
inline constexpr const char* advection =
    "0.03*inner(grad(u), grad(test(u))) + (y*grad(u)[0] - x*grad(u)[1] + 0.3*u - m) * test(u)";
/// The table k, the rarer functions, and inner solves: with bounds, nested in a branch, and of a vector.
inline constexpr const char* programs =
    "(k(u) + solve(s, s + s^3 - m, 0, -2, 2)) * inner(grad(u), grad(test(u))) + (erf(u) + atan(m) + floor(x) + "
    "expm1(u) + log1p(m^2) + where(u > 0, solve(s, solve(r, r^2 - s, 1) - u, 1), 0) + "
    "solve(s, [s[0] + k(s[1])/9 - u, s[1] + s[0]^3/9 - m], [0, 0])[1]) * test(u)";

/// A residual in a state u and a parameter m.
struct Physics {
  std::string residual;
  int order = 1;
  int components = 1;
  int degree = 2 * order + 2;
  bool on_faces = false;
  int parameter_order = 1;
  bool has_fixed_faces = false;  ///< a third of the boundary
  bool has_robin_term = false;   ///< in the Jacobian, on all the boundary
};

/// Named arrays, each with the precision that it was computed in.
struct Result {
  std::vector<double> values;
  Precision precision;
};
using Results = std::map<std::string, Result>;

/// Runs the kernels that an inversion needs, on operands that do not depend on the device.
class Workload {
 public:
  Workload(const Physics& physics, const std::shared_ptr<const Mesh>& mesh, const std::shared_ptr<Device>& device);

  [[nodiscard]] const FieldSpace& state_space() const { return *spaces_.fields.at("u"); }
  [[nodiscard]] const Vector& state() const { return vectors_.at("u"); }
  [[nodiscard]] StoredOperator jacobian() const;
  [[nodiscard]] const Results& results() const { return results_; }

  void run_residual();
  /// The gradient, the two incremental loads and the Hessian's action.
  void run_derivatives();
  /// Uniform random numbers, stored at the points and integrated.
  void run_noise();
  /// The Jacobian's coefficients, action and diagonal.
  void run_jacobian();
  /// The same in single precision at this order, at order 1, and on the next coarser mesh if there is one.
  void run_levels();
  void run_transfers();
  /// Each kind of update after products of two columns, with the Jacobian and with its matrix, in both precisions.
  void run_updates();

 private:
  [[nodiscard]] std::vector<Integral> integrals(const form::Expr& density) const;
  void run_form(const std::string& name, const form::Expr& density, const std::string& field);
  void run_operator(const std::string& name, const StoredOperator& matrix);
  void run_updates_of(const std::string& name, const Operator& matrix, Precision precision);
  void keep(const std::string& name, Reals values);

  Physics physics_;
  FormSpaces spaces_;
  Domain domain_;
  form::Expr residual_;
  std::map<std::string, Vector> vectors_;
  FieldValues values_;
  Results results_;
};

std::shared_ptr<const Mesh> box_mesh(const std::vector<std::int64_t>& cells,
                                     const Communicator& communicator = Communicator::self());
/// A grid of 3 by 2 (by 1) distorted blocks, cut into cells of these shapes in turn and refined once.
std::shared_ptr<const Mesh> distorted_mesh(const std::vector<Shape>& shapes,
                                           const Communicator& communicator = Communicator::self());

}  // namespace infem::testing
