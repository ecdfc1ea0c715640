// Newton's method on the total variation itself needs ever more steps as the mesh is refined or the smoothing lowered.
// The cure is to make the flux w = grad d / N an unknown of its own, where N = sqrt(|grad d|² + smoothing²) (Chan,
// Golub and Mulet). Only the Hessian holds w, so the cost and its gradient stay exact.
#include "model/priors/free_inverse.hpp"
#include "model/priors/priors.hpp"
#include "operators/assembler.hpp"
#include "solvers/systems/cell_blocks.hpp"

namespace infem {
namespace {

/// By component of the field, then by axis.
using Slopes = std::vector<form::Expr>;

form::Expr inner_of(const Slopes& a, const Slopes& b) {
  form::Expr sum;
  for (std::size_t i = 0; i < a.size(); ++i) sum = sum + a[i] * b[i];
  return sum;
}

/// Its rule has as many points as a cell has corners, so a broken field of order 1 can hold any values at them.
class VariationDensities {
 public:
  static constexpr int degree = 2;
  static constexpr const char *deviation = "(deviation)", *next_deviation = "(next deviation)", *flux = "(flux)";

  explicit VariationDensities(const ParameterBlock& block)
      : terms_(block.description().prior.variation),
        components_(block.description().components),
        dimension_(block.mesh().mesh().dimension),
        slopes_(slopes_of(deviation)),
        length_(sqrt(inner_of(slopes_, slopes_) + terms_.smoothing * terms_.smoothing)) {}

  [[nodiscard]] int flux_components() const { return components_ * dimension_; }

  /// Its integrals against the basis functions of the first component sum to the term.
  [[nodiscard]] form::Expr value() const {
    const form::Expr variation = inner_of(slopes_, slopes_) / (length_ + terms_.smoothing);
    return (terms_.weight * variation + mass(deviation, deviation) / 2) * form::field(test);
  }
  [[nodiscard]] form::Expr gradient() const {
    return terms_.weight * inner_of(slopes_, slopes_of(test)) / length_ + mass(deviation, test);
  }
  /// Symmetrised. It is positive for any flux, and the true one for the deviation's own.
  [[nodiscard]] form::Expr hessian() const {
    const Slopes u = slopes_of(trial), v = slopes_of(test), w = bounded_flux();
    const form::Expr along_edges = inner_of(w, u) * inner_of(slopes_, v) + inner_of(w, v) * inner_of(slopes_, u);
    return terms_.weight / length_ * (inner_of(u, v) - along_edges / (2 * length_)) + mass(trial, test);
  }
  /// The Newton step of N w = grad d, tested with the flux's own basis.
  [[nodiscard]] form::Expr next_flux() const {
    const Slopes next = slopes_of(next_deviation), tests = values_of(test, flux_components());
    const form::Expr growth = (inner_of(slopes_, next) - inner_of(slopes_, slopes_)) / length_;
    return (inner_of(next, tests) - growth * inner_of(bounded_flux(), tests)) / length_;
  }
  [[nodiscard]] form::Expr flux_mass() const {
    return inner_of(values_of(trial, flux_components()), values_of(test, flux_components()));
  }

 private:
  static constexpr const char *trial = ParameterBlock::trial, *test = ParameterBlock::test;

  [[nodiscard]] static Slopes values_of(const char* name, int count) {
    Slopes values;
    for (int i = 0; i < count; ++i) values.push_back(form::field(name, i));
    return values;
  }
  [[nodiscard]] Slopes slopes_of(const char* name) const {
    Slopes slopes;
    for (int i = 0; i < flux_components(); ++i) slopes.push_back(form::field(name, i / dimension_, i % dimension_));
    return slopes;
  }
  [[nodiscard]] Slopes bounded_flux() const {
    const Slopes w = values_of(flux, flux_components());
    const form::Expr excess = sqrt(max(1, inner_of(w, w)));
    return one_by_one(w, [&](const form::Expr& entry) { return entry / excess; });
  }
  [[nodiscard]] form::Expr mass(const char* a, const char* b) const {
    return terms_.delta * inner_of(values_of(a, components_), values_of(b, components_));
  }

  PriorDescription::Variation terms_;
  int components_, dimension_;
  Slopes slopes_;
  form::Expr length_;
};

class VariationForms {
 public:
  using Densities = VariationDensities;

  explicit VariationForms(const ParameterBlock& block)
      : block_(block),
        densities_(block),
        flux_space_(std::make_shared<FieldSpace>(
            make_broken_space(block.mesh().geometry()->mesh(), 1, densities_.flux_components()),
            block.layout()->device())),
        value_(linear(densities_.value(), false)),
        gradient_(linear(densities_.gradient(), false)),
        next_flux_(linear(densities_.next_flux(), true)),
        hessian_(bilinear(densities_.hessian(), false)) {}

  [[nodiscard]] PriorTerm term(const Vector& deviation) const {
    const FieldValues at = {{Densities::deviation, &deviation}};
    Vector ones(block_.layout());
    ones.fill(1);
    return {dot(value_.evaluate(at), ones), gradient_.evaluate(at)};
  }
  [[nodiscard]] StoredOperator hessian(const Vector& deviation, const Vector& flux) const {
    return hessian_.at({{Densities::deviation, &deviation}, {Densities::flux, &flux}});
  }
  [[nodiscard]] Vector zero_flux() const { return Vector(flux_space_->layout()); }

  [[nodiscard]] Vector next_flux(const Vector& deviation, const Vector& flux, const Vector& next_deviation) const {
    if (!inverse_flux_mass_) {
      const BilinearForm mass = bilinear(densities_.flux_mass(), true);
      inverse_flux_mass_.emplace(cell_inverses(Assembler(*mass.pattern()).assemble(mass.at({})), flux_space_->space()),
                                 flux_space_->device());
    }
    Vector result = zero_flux();
    inverse_flux_mass_->apply(next_flux_.evaluate({{Densities::deviation, &deviation},
                                                   {Densities::flux, &flux},
                                                   {Densities::next_deviation, &next_deviation}}),
                              result);
    return result;
  }

  [[nodiscard]] HostMatrix assemble(const StoredOperator& stored) const {
    if (!assembler_) assembler_.emplace(*hessian_.pattern());
    return assembler_->assemble(stored);
  }

 private:
  [[nodiscard]] FormSpaces spaces(const std::vector<Integral>& integrals, bool tests_flux) const {
    FormSpaces all = block_.form_spaces(integrals);
    all.fields[Densities::deviation] = all.fields[Densities::next_deviation] = all.fields.at(ParameterBlock::test);
    all.fields[Densities::flux] = flux_space_;
    if (tests_flux) all.fields[ParameterBlock::trial] = all.fields[ParameterBlock::test] = flux_space_;
    return all;
  }
  [[nodiscard]] LinearForm linear(const form::Expr& density, bool tests_flux) const {
    const std::vector<Integral> integrals = block_.integrals(density, Densities::degree);
    return {integrals, spaces(integrals, tests_flux), ParameterBlock::test};
  }
  [[nodiscard]] BilinearForm bilinear(const form::Expr& density, bool tests_flux) const {
    const std::vector<Integral> integrals = block_.integrals(density, Densities::degree);
    const FormSpaces all = spaces(integrals, tests_flux);
    return {integrals, all, ParameterBlock::trial, ParameterBlock::test,
            std::make_shared<Constraints>(*all.fields.at(ParameterBlock::test), FixedFaces{})};
  }

  const ParameterBlock& block_;
  Densities densities_;
  std::shared_ptr<const FieldSpace> flux_space_;
  LinearForm value_, gradient_, next_flux_;
  BilinearForm hessian_;
  // Made on first use.
  mutable std::optional<SparseMatrix> inverse_flux_mass_;
  mutable std::optional<Assembler> assembler_;
};

class TotalVariationPrior final : public Prior {
 public:
  TotalVariationPrior(const ParameterBlock& block, Reporter& reporter)
      : block_(block), stand_in_(make_elliptic_prior(block, reporter)), forms_(block) {}

  [[nodiscard]] bool is_quadratic() const override { return false; }
  [[nodiscard]] PriorTerm term_at(const Vector& parameter) const override {
    return forms_.term(deviation_of(parameter));
  }
  [[nodiscard]] PriorHessian hessian_at(const Vector& parameter, HessianKind kind) const override {
    const Vector deviation = deviation_of(parameter), zero = forms_.zero_flux();
    return hessian_with(deviation, kind == HessianKind::full ? forms_.next_flux(deviation, zero, deviation) : zero);
  }

  [[nodiscard]] const Vector& mean() const override { return stand_in_->mean(); }
  [[nodiscard]] Vector apply_precision(const Vector& v) const override { return stand_in_->apply_precision(v); }
  [[nodiscard]] Vector apply_covariance(const Vector& g, double tolerance) const override {
    return stand_in_->apply_covariance(g, tolerance);
  }
  [[nodiscard]] double variance(const Vector& b) const override { return stand_in_->variance(b); }
  [[nodiscard]] Vector sample(std::uint64_t key) const override { return stand_in_->sample(key); }

 private:
  [[nodiscard]] Vector deviation_of(Vector parameter) const {
    parameter.add(-1, mean());
    return parameter;
  }

  [[nodiscard]] PriorHessian hessian_with(const Vector& deviation, const Vector& flux) const {
    const StoredOperator stored = forms_.hessian(deviation, flux);
    const auto multiply = [stored](const Vector& v) {
      Vector product = Vector::uninitialized(v.layout());
      stored.apply(v, product);
      return product;
    };
    const auto inverse = [this, stored](const Vector* free) {
      return free_inverse(with_level_held(forms_.assemble(stored)), free, block_);
    };
    const auto moved_to = [this, deviation, flux](const Vector& parameter) {
      const Vector next = deviation_of(parameter);
      return hessian_with(next, forms_.next_flux(deviation, flux, next));
    };
    return {multiply, inverse, moved_to};
  }

  /// Without `delta` a constant has no curvature. It gets very little, since CG relies on a preconditioner that is no
  /// stiffer than the Hessian, and only the data hold the level of a plateau.
  [[nodiscard]] static HostMatrix with_level_held(HostMatrix matrix) {
    constexpr double growth = 1 + 1e-10;
    for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
      for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
        if (matrix.columns[k] == row) matrix.values[k] *= growth;
      }
    }
    return matrix;
  }

  const ParameterBlock& block_;
  std::unique_ptr<Prior> stand_in_;
  VariationForms forms_;
};

}  // namespace

std::unique_ptr<Prior> make_total_variation_prior(const ParameterBlock& block, Reporter& reporter) {
  return std::make_unique<TotalVariationPrior>(block, reporter);
}

}  // namespace infem
