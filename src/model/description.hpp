#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "form/expression.hpp"
#include "mesh/mesh_source.hpp"
#include "solvers/solver_kind.hpp"

// A problem as plain values, the same on every rank. Each `origin` ("file:line: key") starts the errors about its part.
namespace infem {

/// A continuous (H1) field.
struct FieldDescription {
  std::string name;
  int order = 1;  ///< 1 to 4
  int components = 1;
};

/// A function of the coordinates, interpolated at the nodes.
struct FieldValue {
  std::vector<form::Expr> components;
  std::string origin;
};

/// Faces of the outer boundary.
struct BoundarySelection {
  std::vector<std::string> on;      ///< names, attribute numbers in decimal, or "all"
  std::optional<form::Expr> where;  ///< of those, the faces whose centre meets this condition on the coordinates
  std::string origin;
};

/// An integrand that is linear in the field `form::test_name(state.name)`.
struct Density {
  form::Expr expression;
  std::string origin;
};

struct BoundaryDensity {
  BoundarySelection faces;
  Density residual;
};

/// Where conditions meet, the later one holds.
struct DirichletCondition {
  BoundarySelection faces;
  FieldValue value;
};

struct PdeDescription {
  FieldDescription state, parameter;
  int quadrature_degree = 0;  ///< 0 to 31
  Density residual;
  std::vector<BoundaryDensity> boundary;
  std::vector<DirichletCondition> dirichlet;
  std::optional<FieldValue> initial_guess = std::nullopt;  ///< of the state; by default its mean Dirichlet value
};

using Matrix3 = std::array<std::array<double, 3>, 3>;

struct PriorDescription {
  enum class Kind : std::uint8_t { bilaplacian, laplacian };
  Kind kind = Kind::bilaplacian;
  double gamma = 1, delta = 1;                               ///< positive
  Matrix3 anisotropy = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};  ///< symmetric positive definite
  bool robin = false;                                        ///< for the bilaplacian only
  FieldValue mean;
};

struct PointSet {
  std::vector<Point> points;
  std::vector<std::string> origins;  ///< one for each point
};

struct ModelDescription {
  MeshSource mesh;
  PdeDescription pde;
  PriorDescription prior;
  PointSet sensors;  ///< each reads every component of the state
  SolverKind solver = SolverKind::automatic;
};

struct Readings {
  std::vector<double> values;  ///< [sensor][component]
  double noise_std = 1;        ///< positive
};

}  // namespace infem
