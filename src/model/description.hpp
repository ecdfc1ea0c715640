#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "form/expression.hpp"
#include "mesh/family.hpp"
#include "mesh/mesh_source.hpp"
#include "model/given/grid.hpp"
#include "solvers/solver_kind.hpp"

namespace infem::api {
struct NodeFunction;
}  // namespace infem::api

// A problem as plain values, the same on every rank. Each `origin` ("file:line: key") starts the errors about its part.
namespace infem {

struct FieldDescription {
  std::string name;
  int order = 1;               ///< 1 to 4 in H1; a parameter of order 0 is constant in each cell
  int components = 1;          ///< in H(curl) and H(div), one for each axis
  Family family = Family::h1;  ///< of a state
};

/// An expression for each component of a field.
struct FieldValue {
  std::vector<form::Expr> components;
  std::string origin;
};

/// Cells, or faces. Conditions hold the coordinates and known fields, and are tested at the centre of each.
struct Selection {
  struct Condition {
    form::Expr holds;
    bool is_interior = false;  ///< of faces: whether it picks among those between cells, or on the outer boundary
  };

  std::vector<std::string> on;      ///< the mesh's names, its numbers in decimal, or "all" (of faces, the outer ones)
  std::optional<form::Expr> where;  ///< keeps only some of those selected
  std::string origin;
  std::vector<Condition> also{};  ///< selected besides `on`
};

/// Regions that hold each cell once.
struct Partition {
  std::vector<std::string> names;
  std::vector<Selection> regions;  ///< one fewer than the names if the last stands for all the other cells
  std::string origin;
};

/// The nodes at which a user's function is called. It may be costly, or have no value elsewhere.
struct FunctionNodes {
  int order = 1;
  std::optional<Selection> faces{};    ///< only those on these
  std::optional<Point> pin{};          ///< only the vertex nearest to this, at order 1
  std::optional<Partition> regions{};  ///< only those of the cells in `region`
  std::int32_t region = 0;
};

/// A field that expressions may use and that nothing solves for.
struct KnownField {
  struct MeshArray {
    bool of_cells;
    std::size_t index;
  };
  struct OnGrid {
    std::shared_ptr<const std::vector<Grid>> components;
    int order;  ///< of the space at whose nodes the grid is read
  };
  struct FromFunction {
    std::shared_ptr<const api::NodeFunction> function;
    FunctionNodes nodes;  ///< the field is 0 at all others
  };
  struct ByRegion {
    Partition partition;
    std::vector<double> values;
  };
  struct Indicator {
    Selection cells;
  };
  struct CellSize {};
  /// The length of a face, or the root of its area. Only densities on faces may hold it, and on no side.
  struct FaceSize {};
  /// A number that changes: with the time, with the experiment, or in a continuation.
  struct Adjustable {
    double value;
  };

  std::string name, origin;
  std::variant<MeshArray, OnGrid, FromFunction, ByRegion, Indicator, CellSize, FaceSize, Adjustable> source;
  int components = 1;
};

/// An integrand that is linear in the states' test functions, the fields `form::test_name(state.name)`.
struct Density {
  form::Expr expression;
  std::string origin;
};

/// On a face between two cells, a density with sides or the normal is integrated once. Of any other, the mean of the
/// two sides is.
struct BoundaryDensity {
  Selection faces;
  Density residual;
};

struct PointSet {
  std::vector<Point> points;
  std::vector<std::string> origins;  ///< one for each point
  double snap = 0;                   ///< a point at most so far outside the mesh is moved onto its boundary
};

/// By the name of a constant in an expression, its value at each point.
using PointValues = std::map<std::string, std::vector<double>>;

/// Terms of the residual at single points. They do not hold the state.
struct PointSources {
  PointSet places;
  PointValues constants;
  Density residual;
};

/// Where conditions meet, the later one holds. In H(curl) it sets the tangential part of a vector. In H(div) it sets
/// the normal part of a vector, or gives that part as one number, positive outwards. Those two take no `components` and
/// no `pin`, and L2 takes only a `pin`.
struct DirichletCondition {
  Selection faces;
  FieldValue value;               ///< may hold parameters
  std::vector<int> components{};  ///< those that the values are for; all if empty
  std::optional<Point> pin{};     ///< in place of faces: the vertex nearest to this point
  std::size_t state = 0;
};

/// The first solve of a nonlinear PDE moves an adjustable known field from another value to its own.
struct Continuation {
  std::string constant;
  double from = 0, to = 1;
  int steps = 4;  ///< to start with; a step that fails is halved
};

struct StateDescription : FieldDescription {
  std::optional<double> mean{};               ///< of a scalar field over the mesh, which a multiplier enforces
  std::optional<FieldValue> initial_guess{};  ///< by default its mean Dirichlet value
  std::string origin{};
  /// At t = 0, and its derivative in time there; by default zero. They may hold parameters.
  std::optional<FieldValue> initial{}, initial_rate{};
};

/// Equal steps from t = 0.
struct TimeDescription {
  /// The last two are for equations of second order.
  enum class Scheme : std::uint8_t { theta, bdf2, explicit_spectral, newmark };

  double end = 1;
  int steps = 1;
  Scheme scheme = Scheme::theta;
  double theta = 1;
  std::optional<int> stored_states{};  ///< of each experiment; by default as many as fit in
  double memory_bytes = 0x1p31;        ///< on each rank
  std::string origin{};

  [[nodiscard]] double step() const { return end / steps; }
  /// The end of a step.
  [[nodiscard]] double at(int step) const { return end * step / steps; }
  [[nodiscard]] bool is_second_order() const { return scheme >= Scheme::explicit_spectral; }
};

/// As the key `scheme` has it.
inline const char* name_of(TimeDescription::Scheme scheme) {
  return std::array{"theta", "bdf2", "explicit", "newmark"}.at(static_cast<std::size_t>(scheme));
}

struct PdeDescription {
  std::vector<StateDescription> states;
  int quadrature_degree = 0;  ///< 0 to 31
  Density residual;
  std::vector<BoundaryDensity> boundary;
  std::vector<DirichletCondition> dirichlet;
  std::vector<PointSources> sources{};
  std::optional<Continuation> continuation{};
  std::optional<TimeDescription> time{};

  /// How many earlier states a step reads.
  [[nodiscard]] int history() const { return !time ? 0 : (time->scheme == TimeDescription::Scheme::theta ? 1 : 2); }
  [[nodiscard]] bool is_explicit() const { return time && time->scheme == TimeDescription::Scheme::explicit_spectral; }
  /// Whether the Jacobian is a system of blocks, and not the matrix-free operator of one H1 field.
  [[nodiscard]] bool is_system() const;
};

using ExprMatrix = std::array<std::array<form::Expr, 3>, 3>;

/// Its expressions hold the coordinates and known fields. The components of a field are independent, except under a
/// dense matrix.
struct PriorDescription {
  enum class Kind : std::uint8_t { bilaplacian, laplacian, independent, dense, total_variation };
  /// The integral of weight (sqrt(|grad d|² + smoothing²) - smoothing) + delta d² / 2, for d = m - mean.
  struct Variation {
    form::Expr weight;
    double smoothing = 1, delta = 0;
  };
  static constexpr int max_dense_size = 5000;
  static constexpr const char* distance = "r";

  Kind kind = Kind::bilaplacian;
  form::Expr gamma = 1, delta = 1;                              ///< positive
  ExprMatrix anisotropy = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};  ///< symmetric positive definite
  bool robin = false;                                           ///< for the bilaplacian only
  FieldValue mean;
  FieldValue std{};                  ///< for the independent prior
  std::vector<double> covariance{};  ///< for the dense prior: a matrix by rows, or else
  form::Expr covariance_function{};  ///< a function of the constant `distance`
  std::string origin{};
  Variation variation{};  ///< With it, `gamma` and `delta` give a laplacian prior that only sets norms and scales.
};

struct ParameterDescription : FieldDescription {
  int coarsen = 0;                     ///< it lives so many refinements below the state's mesh
  std::optional<Selection> faces{};    ///< it lives on these alone
  std::optional<Partition> regions{};  ///< it has one value in each, and order 0; a constant has one region
  PriorDescription prior{};
  std::string origin{};
  std::optional<FieldValue> lower{}, upper{};  ///< bounds on each unknown

  [[nodiscard]] bool is_constant() const { return regions && regions->regions.empty(); }
  [[nodiscard]] bool is_bounded() const { return lower || upper; }
  [[nodiscard]] bool has_total_variation() const { return prior.kind == PriorDescription::Kind::total_variation; }
  [[nodiscard]] bool has_gaussian_prior() const { return !is_bounded() && !has_total_variation(); }
};

/// A value for each parameter, in their order.
using ParameterValue = std::vector<FieldValue>;

/// Sensors that each read every component of one expression.
struct SensorSet {
  enum class Kind : std::uint8_t { point, borehole, region, boundary, ray };

  FieldValue observed;
  PointSet places;
  Kind kind = Kind::point;
  std::vector<Point> ends{};       ///< of the boreholes or rays that start at `places`
  std::vector<Selection> parts{};  ///< in place of points: the cells or faces of each mean
  bool is_total = false;           ///< of parts: the integral and not the mean
  /// Of each sensor, so one that reads several times is several. If empty: the end, and the first experiment.
  std::vector<double> times{};
  std::vector<std::int32_t> experiments{};

  [[nodiscard]] std::size_t size() const { return places.points.size() + parts.size(); }
  [[nodiscard]] std::size_t reading_count() const { return size() * observed.components.size(); }
};

/// One of several runs of the PDE, which share the parameters.
struct Experiment {
  /// The adjustable field that holds its place in the list.
  static constexpr const char* number = "(uniform experiment number)";

  std::string name;
  std::map<std::string, double> constants;  ///< of adjustable fields; all give the same ones, and `number`
};

class TracedMisfit;

struct ModelDescription {
  MeshSource mesh;
  std::vector<KnownField> known;
  std::vector<ParameterDescription> parameters;
  PdeDescription pde;
  std::vector<SensorSet> sensors;
  std::shared_ptr<const TracedMisfit> misfit{};  ///< null for the Gaussian one
  SolverKind solver = SolverKind::automatic;
  double solver_tolerance = 1;            ///< no solve with the PDE is looser, whatever inference asks for
  std::vector<Experiment> experiments{};  ///< or none, for one without a name

  [[nodiscard]] std::size_t experiment_count() const { return std::max<std::size_t>(1, experiments.size()); }
};

class Noise;

/// The vectors are [set][sensor][component].
struct Readings {
  std::vector<double> values;            ///< NaN where one is missing
  std::vector<double> noise_std;         ///< positive
  std::shared_ptr<const Noise> noise{};  ///< null if all errors are additive, independent and Gaussian
};

}  // namespace infem
