#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "operators/constraints.hpp"
#include "operators/operator.hpp"

namespace infem {

class DeviceRows;
class FaceMatrix;

/// All of a matrix-free operator but its coefficients. Every linearization shares it.
class OperatorPattern {
 public:
  struct Part {
    std::shared_ptr<const CellSet> cells;
    Quadrature rule;
    std::vector<BilinearTerm> terms;
    int coefficient_count = 0;
    bool is_mapped = false;  ///< the terms hold physical derivatives, in the unit of `inverse_maps`

    [[nodiscard]] BilinearPlan plan(const FieldSpace& space, Precision precision) const;
    [[nodiscard]] std::size_t value_index(std::int32_t place, int coefficient, std::size_t point) const {
      const std::size_t array = static_cast<std::size_t>(place / batch_size) * coefficient_count + coefficient;
      return (array * rule.points.size() + point) * batch_size + place % batch_size;
    }
    [[nodiscard]] std::size_t value_count() const {
      return static_cast<std::size_t>(cells->batch_count()) * coefficient_count * rule.points.size() * batch_size;
    }
  };

  OperatorPattern(std::shared_ptr<const FieldSpace> space, std::shared_ptr<const Constraints> constraints,
                  std::vector<Part> parts, Precision precision, bool symmetric);

  [[nodiscard]] const std::shared_ptr<const FieldSpace>& space() const { return space_; }
  [[nodiscard]] const std::shared_ptr<const Constraints>& constraints() const { return constraints_; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] const BilinearKernel& kernel(std::size_t part) const { return *kernels_[part]; }
  /// The parts whose products their kernels compute, and the matrix of the others, which is null if there are none.
  [[nodiscard]] const std::vector<std::size_t>& kernel_parts() const { return kernel_parts_; }
  [[nodiscard]] const FaceMatrix* face_matrix() const { return face_matrix_.get(); }
  [[nodiscard]] Precision precision() const { return precision_; }
  [[nodiscard]] bool is_symmetric() const { return symmetric_; }

  /// For the same coefficients.
  [[nodiscard]] std::shared_ptr<const OperatorPattern> transposed() const;
  /// Collective.
  [[nodiscard]] std::shared_ptr<const OperatorPattern> on(const std::shared_ptr<Device>& device) const;

 private:
  std::shared_ptr<const FieldSpace> space_;
  std::shared_ptr<const Constraints> constraints_;
  std::vector<Part> parts_;
  std::vector<std::unique_ptr<BilinearKernel>> kernels_;
  std::vector<std::size_t> kernel_parts_;
  std::shared_ptr<const FaceMatrix> face_matrix_;
  Precision precision_;
  bool symmetric_;
};

/// A matrix-free operator with its coefficients stored at the quadrature points. Copies share them.
class StoredOperator final : public BlockOperator {
 public:
  /// The coefficients are yet to be written.
  explicit StoredOperator(std::shared_ptr<const OperatorPattern> pattern);

  [[nodiscard]] const std::shared_ptr<const OperatorPattern>& pattern() const { return pattern_; }
  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return pattern_->space()->layout(); }
  [[nodiscard]] Reals coefficients(std::size_t part) const;
  [[nodiscard]] std::vector<double> coefficients_on_host(std::size_t part) const;
  /// Infinity if one is not finite. Collective.
  [[nodiscard]] double largest_coefficient() const;

  /// These coefficients in the pattern's transpose or its twin on another device, to which they are copied.
  [[nodiscard]] StoredOperator with_pattern(std::shared_ptr<const OperatorPattern> pattern) const;

  void apply_block(std::span<const Vector> xs, std::span<Vector> ys, const Sequel& sequel) const override;
  /// Zero at the fixed entries. Collective.
  [[nodiscard]] Vector diagonal() const;

 private:
  /// What is derived from the coefficients at the first product.
  struct Matrices {
    std::shared_ptr<const DeviceRows> stencil;  // if there is one, it is the whole operator
    std::shared_ptr<const DeviceRows> faces;
  };
  [[nodiscard]] const Matrices& matrices() const;
  /// Sums this rank's share of the products. Returns where it has not run the sequel, or null if it has run none.
  const std::vector<EntryRange>* apply_locally(std::span<const Vector> xs, std::span<Vector> ys,
                                               const Sequel& sequel) const;

  std::shared_ptr<const OperatorPattern> pattern_;
  std::shared_ptr<const std::vector<Buffer>> coefficients_;
  mutable std::optional<Matrices> matrices_;
};

}  // namespace infem
