#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "operators/systems/cell_matrices.hpp"
#include "operators/systems/system_form.hpp"

namespace infem {

/// Assembles integrals between the test functions of one field and the trial functions of another, or of the same.
class BlockAssembler {
 public:
  /// The densities hold no other trial or test functions. Collective, like `assemble`.
  BlockAssembler(const SystemField& rows, const SystemField& columns, const std::vector<Integral>& integrals,
                 const std::vector<FacetIntegral>& facets, FormSpaces spaces);

  [[nodiscard]] HostMatrix assemble(const FieldValues& values) const;

 private:
  struct Piece {
    PointFunction coefficients;
    CellMatrices matrices;
  };
  /// One integral. Every rank has it, even with no piece of it.
  struct Term {
    GhostedFields ghosted;
    std::optional<FacetIntegral> facet;  // on side a alone
    std::vector<Piece> pieces{};
  };
  struct Axis {
    std::shared_ptr<const IndexMap> map;  // with all that this rank's pieces reach
    std::vector<std::uint8_t> is_fixed;
  };
  /// Fields as a density names them, and what they reach.
  struct Functions {
    std::vector<form::Symbol> slots;
    std::vector<Reach> reaches;

    void add(const std::string& name, Reach reach);
  };

  void add_term(const Integral& integral, const Functions& test, const Functions& trial,
                std::optional<FacetIntegral> facet);
  void find_sparsity(const SystemField& rows, const SystemField& columns);
  void add_piece(const Piece& piece, const FieldValues& values, std::vector<double>& sums) const;
  void add_cell(const CellMatrices::Matrix& matrix, std::vector<double>& sums) const;

  FormSpaces spaces_;
  std::vector<std::string> functions_;  // the names of the test and the trial function
  std::vector<Term> terms_;
  Axis rows_, columns_;
  HostMatrix sparsity_;  // without values; the columns of a row ascend by their global numbers
};

}  // namespace infem
