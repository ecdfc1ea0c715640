#pragma once

#include <string>
#include <vector>

#include "device/placement.hpp"
#include "model/description.hpp"
#include "model/mesh_size.hpp"
#include "model/operator_traits.hpp"
#include "model/survey/survey_load.hpp"

namespace infem {

/// What a stage holds besides the model itself.
struct Workload {
  int linearizations = 1;
  double parameter_vectors = 0;
  double output_bytes = 0;  ///< on the host, over all ranks
  bool recomputes = false;  ///< see PdeModel::recompute_coefficients
};

struct MemoryItem {
  std::string name;
  double host_bytes = 0, device_bytes = 0;
};

/// The peak of one rank, without the program itself. On the CPU everything counts as the host's.
struct MemoryEstimate {
  std::vector<MemoryItem> items;

  [[nodiscard]] double host_bytes() const;
  [[nodiscard]] double device_bytes() const;
};

/// Foretells the choices and the memory of a PdeModel. It builds only a few cells, so it answers at once.
class MemoryModel {
 public:
  /// Throws as `sample_operators` does. The first rank may need more than the others, since it alone factorises.
  MemoryModel(const ModelDescription& description, Placement placement, int ranks, bool is_first_rank);

  [[nodiscard]] double state_dofs() const;
  [[nodiscard]] double parameter_dofs() const;
  [[nodiscard]] bool is_symmetric() const;
  [[nodiscard]] bool is_direct() const;
  /// The most unknowns that the direct solver takes of such a PDE.
  [[nodiscard]] double most_direct_unknowns() const;
  /// The PDE's solver, in words.
  [[nodiscard]] std::string solver_description() const;
  /// Where the PDE's solves would really run.
  [[nodiscard]] std::string solves_backend() const;
  /// Whether `Workload::recomputes` has an effect.
  [[nodiscard]] bool can_recompute() const {
    return system() == nullptr && !survey_.is_explicit && !is_direct() && placement_.solves == placement_.kernels;
  }

  [[nodiscard]] MemoryEstimate estimate(const Workload& workload) const;

 private:
  class Tally;
  /// One of these two is null.
  [[nodiscard]] const SystemTraits* system() const { return std::get_if<SystemTraits>(&traits_.jacobian); }
  [[nodiscard]] const OperatorTraits* jacobian() const { return std::get_if<OperatorTraits>(&traits_.jacobian); }
  [[nodiscard]] std::shared_ptr<Device> solves_device() const;
  [[nodiscard]] double unknowns(const OperatorTraits& traits) const;
  /// On faces, a guess: those of one side of a cube.
  [[nodiscard]] double unknowns(const ParameterTraits& traits) const;
  [[nodiscard]] bool is_direct(const OperatorTraits& traits, SolverKind kind) const;

  std::vector<MeshSize> meshes_;
  ModelTraits traits_;
  SurveyLoad survey_;
  SolverKind solver_;
  Placement placement_;
  int ranks_;
  bool is_first_rank_;
};

}  // namespace infem
