#pragma once

#include <cstddef>
#include <vector>

#include "operators/systems/system_form.hpp"

namespace infem {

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
};

}  // namespace infem
