#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "operators/systems/system_form.hpp"

namespace infem {

/// What stands in for the inverse of a field's block, or of its Schur complement.
enum class FieldMethod : std::uint8_t {
  matrix_free,  ///< multigrid on the unassembled block
  multigrid,    ///< on the assembled matrix: cell blocks if it is broken, lower orders, then AMG
  auxiliary,    ///< hypre's AMS or ADS
  mass,         ///< for a matrix without derivatives
  multiplier,   ///< of a mean, which is eliminated exactly
  none,         ///< the field has no block and constrains nothing, so only the direct solver serves
};

/// The order in which a system's fields are eliminated, from which blocks the form has.
struct SystemStructure {
  explicit SystemStructure(const SystemForm& form);

  /// A field comes after its primals, and if it can, after the other fields that its equation reads.
  std::vector<std::size_t> order;
  /// For each field, those that it constrains: a pressure has its velocity, and a multiplier its pressure. Their
  /// elimination gives the field its Schur complement.
  std::vector<std::vector<std::size_t>> primals;
  /// For each field, the first of those that are tied to it as constraints or primals.
  std::vector<std::size_t> groups;
  std::vector<FieldMethod> methods;
  /// Whether a field's block or Schur complement is like a Laplacian. What constrains it then has one like a mass.
  std::vector<bool> is_stiff;
  /// Whether a multiplier sets a field's mean, so that its own matrix may annul constants.
  std::vector<bool> has_mean;

  [[nodiscard]] bool uses(FieldMethod method) const { return std::ranges::count(methods, method) > 0; }

 private:
  void choose_methods(const SystemForm& form);
};

}  // namespace infem
