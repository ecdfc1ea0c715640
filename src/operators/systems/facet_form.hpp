#pragma once

#include <optional>
#include <string>
#include <vector>

#include "operators/linear_form.hpp"
#include "operators/systems/facet_integral.hpp"

namespace infem {

/// Integrals over facets that are linear in a test field, on either side.
class FacetForm {
 public:
  /// Collective.
  FacetForm(const std::vector<FacetIntegral>& integrals, FormSpaces spaces, std::string test);

  /// Adds the integrals for each basis function of the test field. Collective.
  void add_to(Vector& load, const FieldValues& values) const;

 private:
  struct Part {
    FacetIntegral integral;  // on side a alone
    std::optional<LinearForm> on_a{}, on_b{};
  };

  FormSpaces spaces_;
  std::string test_;
  std::vector<Part> parts_;
};

}  // namespace infem
