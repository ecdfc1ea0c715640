#include "model/operator_traits.hpp"

#include <algorithm>

#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "form/time_derivative.hpp"
#include "mesh/root_mesh.hpp"
#include "model/given/field_values.hpp"
#include "model/mesh_size.hpp"
#include "model/parameters/parameter_block.hpp"
#include "model/time/schemes.hpp"
#include "model/variables.hpp"
#include "solvers/hierarchy.hpp"

namespace infem {
namespace {

using form::Expr;

constexpr const char* trial_name = ParameterBlock::trial;

/// A few cells with every field of a problem. Known fields, which such cells do not have, are 1. States of the other
/// families stand in H1, since they serve only in coefficients.
class Sample {
 public:
  explicit Sample(const ModelDescription& description)
      : mesh_(sample_of(description.mesh).make(Communicator::self()), cpu_device(), {}, {}),
        spaces_{mesh_.geometry(), {}} {
    for (const StateDescription& state : description.pde.states) {
      for (int level = 0; level <= description.pde.history(); ++level) {
        add_field({level == 0 ? state.name : form::level_name(state.name, level),
                   state.family == Family::h1 ? state.order : 1, state.components});
      }
    }
    for (const KnownField& known : description.known) add_field({known.name, 1, known.components}).fill(1);
    for (const ParameterDescription& parameter : description.parameters) {
      Vector& values = add_field(parameter);
      const auto is_field = [](const form::Symbol& symbol) { return symbol.kind == form::Symbol::Kind::field; };
      if (std::ranges::any_of(form::symbols(parameter.prior.mean.components), is_field) || parameter.faces) continue;
      values = interpolate(mesh_, *spaces_.fields.at(parameter.name), parameter.prior.mean);
    }
  }

  [[nodiscard]] const Mesh& mesh() const { return mesh_.mesh(); }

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
      if (part.cells != form.pattern()->parts().back().cells) continue;
      const auto points = static_cast<int>(part.rule.points.size());
      const auto given = static_cast<int>(make_quadrature(part.cells->shape, degree).points.size());
      traits.coefficients += part.coefficient_count;
      traits.values += part.coefficient_count * points;
      if (given != points) traits.uncondensed_values += part.coefficient_count * given;
      // A scalar field has a symmetric metric too.
      const int dimension = mesh().dimension;
      if (part.is_mapped)
        traits.map_values += dimension * dimension + (field.components == 1 ? 3 * (dimension - 1) : 0);
    }
    return traits;
  }

 private:
  Vector& add_field(const FieldDescription& field) {
    const auto space = mesh_.make_space(field.order, field.components);
    Vector& values = vectors_[field.name] = Vector(space->layout());
    // A residual that the model will refuse may hold a test function anywhere.
    for (const std::string& name : {field.name, form::test_name(field.name)}) {
      spaces_.fields[name] = space;
      values_[name] = &values;
    }
    return values;
  }

  ModelMesh mesh_;
  FormSpaces spaces_;
  std::map<std::string, Vector> vectors_;
  FieldValues values_;
};

ParameterTraits parameter_traits(const ParameterDescription& parameter, Sample& sample) {
  using Kind = PriorDescription::Kind;
  ParameterTraits traits{.order = parameter.order,
                         .components = parameter.components,
                         .coarsen = parameter.coarsen,
                         .regions = parameter.regions ? static_cast<int>(parameter.regions->names.size()) : 0,
                         .on_faces = parameter.faces.has_value(),
                         .is_dense = parameter.prior.kind == Kind::dense};
  if (parameter.order == 0 || parameter.faces) return traits;
  const PriorDescription& prior = parameter.prior;
  const std::string test = form::test_name(parameter.name);
  Expr mass, stiffness;
  for (int i = 0; i < parameter.components; ++i) {
    mass = mass + form::field(trial_name, i) * form::field(test, i);
    for (int axis = 0; axis < sample.mesh().dimension; ++axis) {
      stiffness =
          stiffness + prior.anisotropy[axis][axis] * form::field(trial_name, i, axis) * form::field(test, i, axis);
    }
  }
  const int degree = ParameterBlock::quadrature_degree(parameter.order, sample.mesh().is_affine());
  traits.mass = sample.traits_of(mass, parameter, degree);
  traits.mass->mesh = parameter.coarsen;
  if (prior.kind == Kind::bilaplacian || prior.kind == Kind::laplacian || parameter.has_total_variation()) {
    const bool varies = !prior.gamma.number() || !prior.delta.number();
    traits.elliptic =
        sample.traits_of(prior.delta * mass + prior.gamma * stiffness, parameter, degree + (varies ? 2 : 0));
    traits.elliptic->mesh = parameter.coarsen;
  }
  return traits;
}

OperatorTraits field_jacobian_traits(const PdeDescription& pde, Sample& sample) {
  const StateDescription& state = pde.states.front();
  const auto linearized = [&](const Density& density) {
    return form::directional_derivative(density.expression, state.name, trial_name);
  };
  OperatorTraits traits = sample.traits_of(linearized(pde.residual), state, pde.quadrature_degree);
  traits.symmetric &= std::ranges::all_of(pde.boundary, [&](const BoundaryDensity& term) {
    return form::is_symmetric(linearized(term.residual), trial_name, form::test_name(state.name));
  });
  return traits;
}

bool has_symmetric_jacobian(const Density& density, const std::vector<StateDescription>& states) {
  std::vector<std::string> trials, tests;
  Expr linearized;
  for (const StateDescription& state : states) {
    trials.push_back(increment_name(state.name));
    tests.push_back(form::test_name(state.name));
    linearized = linearized + form::directional_derivative(density.expression, state.name, trials.back());
  }
  const Expr merged = form::as_one_field(form::as_one_field(linearized, trials, trials[0]), tests, tests[0]);
  return form::is_symmetric(merged, trials[0], tests[0]);
}

/// The terms of the Jacobian in which one state meets its own test function.
Expr diagonal_block(const Density& density, const StateDescription& state) {
  const std::string test = form::test_name(state.name);
  return form::directional_derivative(form::directional_derivative(density.expression, state.name, trial_name), test,
                                      test);
}

bool holds_side_b(const Expr& density, const std::string& field) {
  return std::ranges::any_of(form::symbols({&density, 1}), [&](const form::Symbol& symbol) {
    return symbol.is_of_field(field) && symbol.side == form::Symbol::Side::b;
  });
}

double piola_entries(const MeshSource& source, const Mesh& sample) {
  if (sample.spacing) return 0;
  const int order = source.root() != nullptr ? source.root()->geometry_order : 1;
  const bool is_affine = order == 1 && sample.is_affine();
  return cell_unknown_count(source, {"", is_affine ? 0 : order, source.dimension * source.dimension, Family::l2});
}

SystemTraits system_traits(const PdeDescription& pde, const MeshSource& mesh, Sample& sample) {
  SystemTraits traits{{mesh.dimension, mesh.cell_count(), has_symmetric_jacobian(pde.residual, pde.states), {}}, {}};
  for (const BoundaryDensity& term : pde.boundary) {
    traits.counts.symmetric &= has_symmetric_jacobian(term.residual, pde.states);
  }
  for (const StateDescription& state : pde.states) {
    const Expr in_cells = diagonal_block(pde.residual, state);
    FieldCounts field{
        state.family,       state.order, state.components, unknown_count(mesh, state), cell_unknown_count(mesh, state),
        !in_cells.is_zero()};
    if (state.family == Family::h1 && field.has_block) {
      field.values = sample.traits_of(in_cells, state, pde.quadrature_degree).values;
    }
    CarrierTraits carrier{cell_unknown_count(mesh, {state.name, state.order, state.components, Family::l2})};
    for (const BoundaryDensity& term : pde.boundary) {
      const Expr on_faces = diagonal_block(term.residual, state);
      field.has_block |= !on_faces.is_zero();
      field.has_facets |= holds_side_b(on_faces, trial_name);
      const Expr& density = term.residual.expression;
      if (holds_side_b(density, state.name) || holds_side_b(density, form::test_name(state.name))) {
        carrier.mirrors = static_cast<double>(reference_faces(sample.mesh().shape(0)).size()) / 2;
      }
    }
    traits.counts.fields.push_back(field);
    traits.carriers.push_back(carrier);
    if (is_vector_family(state.family)) traits.piola_entries = piola_entries(mesh, sample.mesh());
  }
  return traits;
}

}  // namespace

ModelTraits sample_operators(const ModelDescription& description) {
  Sample sample(description);
  const PdeDescription step = one_step_of(description.pde);
  ModelTraits traits;
  if (step.is_system()) {
    traits.jacobian = system_traits(step, description.mesh, sample);
  } else {
    traits.jacobian = field_jacobian_traits(step, sample);
  }
  for (const ParameterDescription& parameter : description.parameters) {
    traits.parameters.push_back(parameter_traits(parameter, sample));
  }
  return traits;
}

}  // namespace infem
