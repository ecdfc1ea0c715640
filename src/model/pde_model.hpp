#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/reporter.hpp"
#include "device/placement.hpp"
#include "model/description.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

struct Discretization;

enum class Field : std::uint8_t { state, parameter };

/// This rank's cells with points in each that resolve every field, for plots.
struct PlotMesh {
  struct Block {
    Shape shape;
    std::size_t points_per_cell;
    std::vector<int> linear_cells;    ///< what each cell is cut into: [linear cell][corner, in MFEM's order]
    std::vector<std::int32_t> cells;  ///< [cell][point of the cell], into `points`
  };
  int dimension = 0;
  std::vector<Point> points;
  std::vector<Block> blocks;
};

/// A PDE, its prior and its sensors on a mesh. Copies share it. Every method that computes is collective.
class PdeModel {
 public:
  /// Throws InputError for a sensor outside the mesh, an unknown or empty boundary, a residual that is not linear in
  /// the test function, and a value that is not finite. `reporter` must outlive the model and all that it returns.
  PdeModel(const ModelDescription& description, const Communicator& communicator, const Placement& placement,
           Reporter& reporter);

  [[nodiscard]] std::int64_t dofs(Field field) const;
  [[nodiscard]] bool is_linear() const;
  [[nodiscard]] bool is_symmetric() const;
  /// The solver in use, in words.
  [[nodiscard]] std::string solver_description() const;
  /// Where the PDE's solves really run: "cpu", "cuda" or "opencl".
  [[nodiscard]] std::string solves_backend() const;
  /// Right-hand sides solved so far with the PDE's operator, and the Krylov iterations that they took.
  [[nodiscard]] std::int64_t fine_solves() const;
  [[nodiscard]] std::int64_t krylov_iterations() const;

  [[nodiscard]] const Prior& prior() const;
  /// Throws InputError where the value is not finite.
  [[nodiscard]] Vector interpolate_parameter(const FieldValue& value) const;
  [[nodiscard]] double parameter_l2_norm(const Vector& parameter) const;
  /// For each point the vector b for which bᵀm is the parameter there. Throws InputError for points outside the mesh.
  [[nodiscard]] std::vector<Vector> parameter_probes(const PointSet& points) const;

  /// Whether later solves recompute the PDE's coefficients in the kernel instead of storing them, to fit a budget.
  void recompute_coefficients(bool recompute) const;

  /// Throws SolveError, or InputError if nothing fixes the level of the state.
  [[nodiscard]] Vector solve_state(const Vector& parameter) const;
  /// The state at the sensors, [sensor][component], on every rank.
  [[nodiscard]] std::vector<double> observe(const Vector& state) const;

  [[nodiscard]] std::shared_ptr<const InverseProblem> inverse_problem(const Readings& readings) const;
  /// The state held by a linearization of an `inverse_problem`.
  [[nodiscard]] static const Vector& state_at(const Linearization& linearization);

  [[nodiscard]] PlotMesh plot_mesh() const;
  /// [point of the plot mesh][component]
  [[nodiscard]] std::vector<double> plot_values(Field field, const Vector& values) const;

 private:
  std::shared_ptr<const Discretization> parts_;
};

}  // namespace infem
