#include "model/elliptic_prior.hpp"

#include <cmath>
#include <numbers>
#include <utility>

#include "model/field_values.hpp"
#include "operators/bilinear_form.hpp"

namespace infem {
namespace {

using form::Expr;
using form::Symbol;

constexpr const char* trial = "trial";
constexpr const char* test = "test";

Integral over_cells(const Expr& density, const FormSpaces& spaces) {
  const Space& space = spaces.fields.at(test)->space();
  return {density, spaces.geometry->cells(), EllipticPrior::quadrature_degree(space.order, space.mesh->is_affine())};
}

Expr mass_density() { return form::field(trial) * form::field(test); }

std::vector<Integral> elliptic_integrals(const PriorDescription& prior, const FormSpaces& spaces) {
  const Mesh& mesh = *spaces.geometry->mesh();
  Expr density = prior.delta * mass_density();
  for (int i = 0; i < mesh.dimension; ++i) {
    for (int j = 0; j < mesh.dimension; ++j) {
      const double coefficient = prior.gamma * (prior.anisotropy[i][j] + prior.anisotropy[j][i]) / 2;
      density = density + coefficient * form::field(trial, 0, j) * form::field(test, 0, i);
    }
  }
  std::vector<Integral> integrals = {over_cells(density, spaces)};
  if (prior.robin) {
    // This coefficient keeps the variance near the boundary close to that inside (Daon and Stadler, 2018).
    const double beta = std::sqrt(prior.gamma * prior.delta) / 1.42;
    integrals.push_back({beta * mass_density(), face_domain(mesh, mesh.boundary), integrals.front().degree});
  }
  return integrals;
}

LinearSolver make_solver(const std::vector<Integral>& integrals, const FormSpaces& spaces, SolverPlan::Options options,
                         bool is_mass_matrix, Reporter& reporter) {
  const BilinearForm form(integrals, spaces, trial, test,
                          std::make_shared<Constraints>(*spaces.fields.at(test), FixedFaces{}));
  options.name = is_mass_matrix ? "the mass matrix" : "the prior's operator";
  options.is_mass_matrix = is_mass_matrix;
  return {std::make_shared<SolverPlan>(form.pattern(), std::move(options), reporter), form.at({})};
}

/// The `number`-th standard normal variable of a quadrature point, by the Box-Muller transform.
Expr standard_normal(int number) {
  const auto uniform = [](int i) { return Expr(Symbol{.kind = Symbol::Kind::random, .name = {}, .component = i}); };
  return sqrt(-2 * log(uniform(2 * number))) * cos(2 * std::numbers::pi * uniform(2 * number + 1));
}

Matrix3 cholesky_factor(const Matrix3& matrix, int dimension) {
  Matrix3 factor{};
  for (int i = 0; i < dimension; ++i) {
    for (int j = 0; j <= i; ++j) {
      double rest = matrix[i][j];
      for (int k = 0; k < j; ++k) rest -= factor[i][k] * factor[j][k];
      factor[i][j] = i == j ? std::sqrt(rest) : rest / factor[j][j];
    }
  }
  return factor;
}

/// A load whose covariance is M for the bilaplacian and A for the laplacian, so that A⁻¹ of it is a sample.
Expr noise_density(const PriorDescription& prior, int dimension) {
  Expr density = standard_normal(0) * form::field(test);
  if (prior.kind == PriorDescription::Kind::laplacian) {
    density = std::sqrt(prior.delta) * density;
    const Matrix3 factor = cholesky_factor(prior.anisotropy, dimension);
    for (int i = 0; i < dimension; ++i) {
      for (int j = 0; j <= i; ++j) {
        density = density + std::sqrt(prior.gamma) * factor[i][j] * standard_normal(1 + j) * form::field(test, 0, i);
      }
    }
  }
  return density / sqrt(Expr(Symbol{.kind = Symbol::Kind::measure, .name = {}}));
}

Vector product(const LinearSolver& solver, const Vector& v) {
  Vector result = Vector::uninitialized(v.layout());
  solver.multiply(v, result);
  return result;
}

}  // namespace

EllipticPrior::EllipticPrior(const PriorDescription& description, const std::shared_ptr<const Geometry>& geometry,
                             const std::shared_ptr<const FieldSpace>& space, const SolverPlan::Options& solver,
                             Reporter& reporter)
    : EllipticPrior(description, FormSpaces{geometry, {{trial, space}, {test, space}}}, solver, reporter) {}

EllipticPrior::EllipticPrior(const PriorDescription& description, const FormSpaces& spaces,
                             const SolverPlan::Options& solver, Reporter& reporter)
    : squared_(description.kind == PriorDescription::Kind::bilaplacian),
      mean_(interpolate(*spaces.fields.at(test), description.mean)),
      elliptic_(make_solver(elliptic_integrals(description, spaces), spaces, solver, false, reporter)),
      mass_(make_solver({over_cells(mass_density(), spaces)}, spaces, solver, true, reporter)),
      white_noise_({over_cells(noise_density(description, spaces.geometry->mesh()->dimension), spaces)}, spaces, test) {
}

Vector EllipticPrior::apply_mass(const Vector& v) const { return product(mass_, v); }

Vector EllipticPrior::apply_precision(const Vector& v) const {
  return squared_ ? product(elliptic_, mass_.solve(product(elliptic_, v))) : product(elliptic_, v);
}

Vector EllipticPrior::apply_covariance(const Vector& g) const {
  return squared_ ? elliptic_.solve(apply_mass(elliptic_.solve(g))) : elliptic_.solve(g);
}

double EllipticPrior::variance(const Vector& b) const {
  const Vector x = elliptic_.solve(b);
  return squared_ ? dot(x, apply_mass(x)) : dot(x, b);
}

Vector EllipticPrior::sample(std::uint64_t key) const { return elliptic_.solve(white_noise_.evaluate({}, key)); }

}  // namespace infem
