#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "operators/bilinear_form.hpp"
#include "operators/sparse_matrix.hpp"
#include "operators/systems/facet_integral.hpp"
#include "operators/systems/field_unknowns.hpp"

namespace infem {

/// A field of a system, with the names that its trial and test functions have in densities.
struct SystemField {
  std::shared_ptr<const FieldUnknowns> unknowns;
  std::string trial, test;
  std::vector<std::uint8_t> is_fixed;              ///< for each stored unknown
  std::shared_ptr<const Constraints> constraints;  ///< the same for an H1 field, and else null
};

/// Integrals that are linear in the trial and in the test functions of several fields. Block (i, j) has the test
/// functions of field i for its rows. The vectors of the whole are a `Concatenation` of the fields' unknowns.
class SystemForm {
 public:
  /// Collective.
  SystemForm(std::vector<SystemField> fields, const std::vector<Integral>& integrals,
             const std::vector<FacetIntegral>& facets, FormSpaces spaces);
  ~SystemForm();

  [[nodiscard]] const std::vector<SystemField>& fields() const { return fields_; }
  [[nodiscard]] const FormSpaces& spaces() const { return spaces_; }

  // The structure, which is the same on every rank.
  /// Whether the block has any term.
  [[nodiscard]] bool has_block(std::size_t row, std::size_t column) const;
  /// Whether it has one on the faces between cells.
  [[nodiscard]] bool has_facets(std::size_t row, std::size_t column) const;
  /// Whether one of its terms in the cells holds derivatives of both functions, as diffusion does and a mass does not.
  [[nodiscard]] bool has_stiffness(std::size_t row, std::size_t column) const;
  /// Whether it reads any field, so that it may differ from one operator to the next.
  [[nodiscard]] bool varies(std::size_t row, std::size_t column) const;
  [[nodiscard]] bool is_symmetric() const { return is_symmetric_; }
  /// Of a block on the diagonal.
  [[nodiscard]] bool is_symmetric(std::size_t field) const;

  /// The block at these values of the other fields. Its coefficients are computed on the fields' device, and summed on
  /// the host. Its rows are the owned unknowns of one field, and `column_map` numbers those of the other. A fixed
  /// unknown keeps only a diagonal entry, which is not zero. Zeros off the diagonal are left out. Collective.
  [[nodiscard]] HostMatrix assemble(std::size_t row, std::size_t column, const FieldValues& values) const;
  /// A block on the diagonal, of an H1 field and without its terms on facets, as a matrix-free form. Collective.
  [[nodiscard]] const BilinearForm& matrix_free(std::size_t field) const;

 private:
  struct Block;
  [[nodiscard]] Block& block(std::size_t row, std::size_t column) const;

  std::vector<SystemField> fields_;
  FormSpaces spaces_;
  std::vector<std::unique_ptr<Block>> blocks_;  // [row][column]
  bool is_symmetric_;
};

/// A form with its own copy of the fields that its coefficients depend on, so that blocks can be made when needed.
class SystemOperator {
 public:
  SystemOperator(std::shared_ptr<const SystemForm> form, const FieldValues& values);

  [[nodiscard]] const SystemForm& form() const { return *form_; }
  // Each call computes anew. Collective.
  [[nodiscard]] HostMatrix assemble(std::size_t row, std::size_t column) const {
    return form_->assemble(row, column, values_);
  }
  [[nodiscard]] StoredOperator matrix_free(std::size_t field) const { return form_->matrix_free(field).at(values_); }

 private:
  std::shared_ptr<const SystemForm> form_;
  std::shared_ptr<const std::map<std::string, Vector>> copies_;
  FieldValues values_;
};

}  // namespace infem
