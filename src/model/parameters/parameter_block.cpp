#include "model/parameters/parameter_block.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "infem/errors.hpp"
#include "model/given/field_values.hpp"
#include "operators/assembler.hpp"

namespace infem {

ParameterBlock::ParameterBlock(ParameterDescription description, const ModelMesh& mesh, SolverPlan::Options solver,
                               Reporter& reporter)
    : description_(std::move(description)),
      mesh_(mesh.coarser(description_.coarsen)),
      solver_(std::move(solver)),
      reporter_(reporter),
      space_(mesh_.make_space(description_.order, description_.components)),
      carrier_(space_),
      embedding_{space_->layout(), {}} {
  if (description_.faces) {
    face_entries_ = entries_on(space_->space(), faces_.emplace(select_faces(mesh_, *description_.faces)));
    embedding_ = entry_embedding(*space_, face_entries_);
  }
  if (const auto& partition = description_.regions) {
    const auto count = static_cast<std::int32_t>(partition->names.size());
    const std::vector<std::int32_t> regions = assign_cells(mesh_, *partition);
    if (!mesh_.mesh().communicator.any(std::ranges::count(regions, count - 1) > 0)) {
      throw InputError(partition->origin + ": the other regions leave no cell for \"default\"; take it out");
    }
    embedding_ = region_embedding(*space_, regions, count);
  }
  if (description_.coarsen > 0) {
    carrier_ = mesh.make_space(description_.order, description_.components);
    prolongation_.emplace(prolongation(*space_, *carrier_));
  }
}

Vector ParameterBlock::to_carrier(Vector unknowns) const {
  for (const LinearMap& step : embedding_.steps) unknowns = step.apply(unknowns);
  return prolongation_ ? prolongation_->apply(unknowns) : std::move(unknowns);
}

Vector ParameterBlock::gather(Vector load) const {
  for (const LinearMap& step : std::views::reverse(embedding_.steps)) load = step.apply_transpose(load);
  return load;
}

Vector ParameterBlock::from_carrier(Vector load) const {
  return gather(prolongation_ ? prolongation_->apply_transpose(load) : std::move(load));
}

Vector ParameterBlock::interpolate(const FieldValue& value) const {
  Vector values = infem::interpolate(mesh_, *space_, value);
  if (!description_.regions) return gather(std::move(values));
  const Vector volumes = cell_volumes();
  const auto mean_of = [&](Vector cellwise) {
    cellwise.multiply_entries(1, cellwise, volumes, 0);
    return mass().solve(gather(std::move(cellwise)));
  };
  // The second pass takes out the rounding of the first, so that a region's one value is kept exactly.
  Vector means = mean_of(values);
  values.add(-1, to_carrier(means));
  means.add(1, mean_of(std::move(values)));
  return means;
}

std::vector<std::uint64_t> ParameterBlock::keys() const {
  std::vector<std::uint64_t> keys(layout()->map().owned());
  std::iota(keys.begin(), keys.end(), 0);
  if (description_.regions) return keys;
  const std::vector<std::uint64_t> of_space = space_->space().keys();
  for (std::uint64_t& key : keys) key = of_space[faces_ ? face_entries_[key] : key];
  return keys;
}

std::vector<Integral> ParameterBlock::integrals(const form::Expr& density, int degree) const {
  const Mesh& mesh = mesh_.mesh();
  if (!faces_) return {{density, mesh_.geometry()->cells(), degree}};
  return {{density, face_domain(mesh, faces_->outer), degree}, {density / 2, face_domain(mesh, faces_->inner), degree}};
}

form::Expr ParameterBlock::mass_density() const {
  form::Expr sum;
  for (int i = 0; i < description_.components; ++i) sum = sum + form::field(trial, i) * form::field(test, i);
  return sum;
}

FormSpaces ParameterBlock::form_spaces(const std::vector<Integral>& integrals) const {
  for (const Integral& integral : integrals) mesh_.prepare({&integral.density, 1});
  return {mesh_.geometry(), {{trial, space_}, {test, space_}}};
}

BilinearForm ParameterBlock::bilinear_form(const std::vector<Integral>& integrals) const {
  return {integrals, form_spaces(integrals), trial, test, std::make_shared<Constraints>(*space_, FixedFaces{})};
}

HostMatrix ParameterBlock::assemble(const std::vector<Integral>& integrals) const {
  const BilinearForm form = bilinear_form(integrals);
  HostMatrix matrix = Assembler(*form.pattern()).assemble(form.at({}));
  return faces_ ? submatrix(matrix, face_entries_, layout()->map()) : std::move(matrix);
}

std::unique_ptr<DefiniteOperator> ParameterBlock::make_operator(const std::vector<Integral>& integrals,
                                                                const std::string& name,
                                                                const std::optional<SeparableTerms>& separable) const {
  const BilinearForm form = bilinear_form(integrals);
  if (faces_) {
    if (solver_.device != cpu_device()) {
      reporter_.note(fmt::format("{} lives on faces, so the small systems of its prior are solved on the host",
                                 description_.name));
    }
    return submatrix_operator(form, face_entries_, layout());
  }
  if (separable && solver_.kind == SolverKind::automatic && solver_.device == cpu_device() &&
      SeparableSolver::suits(*space_)) {
    return separable_operator(form, *separable);
  }
  SolverPlan::Options options = solver_;
  options.name = name;
  options.is_mass_matrix = separable && separable->stiffness == Point{};
  return matrix_free_operator(form, std::move(options), reporter_);
}

LinearForm ParameterBlock::make_form(const std::vector<Integral>& integrals) const {
  return {integrals, form_spaces(integrals), test};
}

Vector ParameterBlock::cell_volumes() const {
  form::Expr density;
  for (int i = 0; i < description_.components; ++i) density = density + form::field(test, i);
  const Mesh& mesh = mesh_.mesh();
  return make_form(integrals(density, mesh.is_affine() ? 0 : mesh.dimension * mesh.geometry_order)).evaluate({});
}

const DefiniteOperator& ParameterBlock::mass() const {
  if (!mass_) {
    mass_ = description_.order == 0 ? diagonal_operator(gather(cell_volumes()))
                                    : make_operator(integrals(mass_density(), quadrature_degree()), "the mass matrix",
                                                    SeparableTerms{.mass = 1});
  }
  return *mass_;
}

}  // namespace infem
