#pragma once

#include "model/description.hpp"
#include "solvers/systems/system_counts.hpp"

namespace infem {

/// What decides the memory of an operator and of its solver, besides the mesh.
struct OperatorTraits {
  int order = 1, components = 1;
  int coefficients = 0;        ///< stored at each point
  int values = 0;              ///< stored for each cell
  int uncondensed_values = 0;  ///< computed for each cell on the way to those
  int map_values = 0;          ///< of each cell's geometry, which all linearizations share
  bool symmetric = true;
  bool stretched = false;  ///< so much that multigrid assembles the finest level
  std::size_t mesh = 0;    ///< how many levels below the finest mesh it is
};

struct ParameterTraits {
  int order = 1, components = 1, coarsen = 0;
  int regions = 0;  ///< or 0 for a field
  bool on_faces = false, is_dense = false;
  std::optional<OperatorTraits> elliptic{}, mass{};  ///< those that are matrix-free
};

/// How forms reach a field of a system, for each cell.
struct CarrierTraits {
  double entries = 0;
  double mirrors = 0;  ///< how many images of it facet terms read
};

struct SystemTraits {
  SystemCounts counts;
  std::vector<CarrierTraits> carriers;  ///< of each field
  double piola_entries = 0;             ///< of the cells' Jacobians, for each cell
};

struct ModelTraits {
  std::variant<OperatorTraits, SystemTraits> jacobian;
  std::vector<ParameterTraits> parameters;
};

/// Builds the operators on a few cells, at the prior's mean. Throws InputError if that is not finite there. Makes no
/// collective call.
ModelTraits sample_operators(const ModelDescription& description);

}  // namespace infem
