#include "model/operator_traits.hpp"

#include <algorithm>

#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "model/elliptic_prior.hpp"
#include "model/field_values.hpp"
#include "model/mesh_size.hpp"
#include "operators/bilinear_form.hpp"
#include "solvers/hierarchy.hpp"

namespace infem {
namespace {

using form::Expr;

constexpr const char* trial_name = "(trial)";

class Sample {
 public:
  explicit Sample(const ModelDescription& description)
      : spaces_{std::make_shared<Geometry>(sample_of(description.mesh).make(Communicator::self()), cpu_device()), {}},
        state_(add_field(description.pde.state)->layout()),
        parameter_(interpolate(*add_field(description.pde.parameter), description.prior.mean)) {
    // A residual that the model will refuse may hold a test function anywhere.
    for (const auto& [name, space] : spaces_.fields) {
      values_[name] = space == spaces_.fields.at(description.pde.state.name) ? &state_ : &parameter_;
    }
  }

  [[nodiscard]] const Mesh& mesh() const { return *spaces_.geometry->mesh(); }

  /// `density` is linear in `trial_name` and in the field's test function.
  OperatorTraits traits_of(const Expr& density, const FieldDescription& field, int degree) {
    const auto space = spaces_.fields[trial_name] = spaces_.fields.at(field.name);
    const BilinearForm form({{density, spaces_.geometry->cells(), degree}}, spaces_, trial_name,
                            form::test_name(field.name), std::make_shared<Constraints>(*space, FixedFaces{}));
    OperatorTraits traits{.order = field.order,
                          .components = field.components,
                          .symmetric = form.pattern()->is_symmetric(),
                          .stretched = is_too_stretched_to_smooth(form.at(values_))};
    for (const auto& part : form.pattern()->parts()) {
      traits.coefficients = part.coefficient_count;
      traits.points = static_cast<int>(part.rule.points.size());
    }
    return traits;
  }

 private:
  std::shared_ptr<const FieldSpace> add_field(const FieldDescription& field) {
    const auto space = make_space(spaces_.geometry->mesh(), field.order, field.components);
    return spaces_.fields[field.name] = spaces_.fields[form::test_name(field.name)] =
               std::make_shared<FieldSpace>(space, cpu_device());
  }

  FormSpaces spaces_;
  Vector state_, parameter_;
  FieldValues values_;
};

}  // namespace

ModelTraits sample_operators(const ModelDescription& description) {
  const PdeDescription& pde = description.pde;
  const auto linearized = [&](const Density& density) {
    return form::directional_derivative(density.expression, pde.state.name, trial_name);
  };
  const std::string tested = form::test_name(pde.parameter.name);
  const Expr mass = form::field(trial_name) * form::field(tested);
  Expr elliptic = mass;
  for (int axis = 0; axis < description.mesh.dimension; ++axis) {
    const double weight = description.prior.anisotropy[axis][axis];
    elliptic = elliptic + weight * form::field(trial_name, 0, axis) * form::field(tested, 0, axis);
  }

  Sample sample(description);
  const int prior_degree = EllipticPrior::quadrature_degree(pde.parameter.order, sample.mesh().is_affine());
  ModelTraits traits{.jacobian = sample.traits_of(linearized(pde.residual), pde.state, pde.quadrature_degree),
                     .prior = sample.traits_of(elliptic, pde.parameter, prior_degree),
                     .mass = sample.traits_of(mass, pde.parameter, prior_degree)};
  traits.jacobian.symmetric &= std::ranges::all_of(pde.boundary, [&](const BoundaryDensity& term) {
    return form::is_symmetric(linearized(term.residual), trial_name, form::test_name(pde.state.name));
  });
  return traits;
}

}  // namespace infem
