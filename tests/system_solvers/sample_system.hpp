#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "form/parser.hpp"
#include "model/given/piola.hpp"
#include "operators/concatenation.hpp"
#include "operators/systems/mirrors.hpp"
#include "solvers/systems/matrix_algebra.hpp"
#include "solvers/systems/system_plan.hpp"

namespace infem::testing {

struct SampleField {
  std::string name;
  Family family = Family::h1;
  int order = 1;  ///< -1 for a multiplier
  int components = 1;
  int fixed_sides = 0;  ///< of a box: the faces with attributes up to this
  double unit = 1;      ///< the size of its solution
};

/// Densities in the cells, on the boundary and between the cells.
struct SampleForm {
  std::vector<SampleField> fields;
  std::string cells, boundary = "0", facets = "0";
};

struct Messages final : Reporter {
  void warning(std::string_view message) override { warnings += message; }
  void note(std::string_view message) override { notes += message; }
  std::string warnings, notes;
};

/// A system whose loads come from a known rough solution, through the assembled blocks.
class SampleSystem {
 public:
  SampleSystem(const std::shared_ptr<const Mesh>& mesh, const SampleForm& sample, SolverKind kind,
               const std::shared_ptr<Device>& solves = cpu_device())
      : sample_(sample),
        form_(make_form(mesh, sample)),
        plan(SystemPlan::make(form_, {kind, solves, "A"}, messages)),
        solver(plan->solver({form_, {}})) {
    const std::size_t count = sample.fields.size();
    HostBlocks blocks(count, HostBlocks::value_type(count));
    std::vector<std::int32_t> sizes;
    std::vector<std::shared_ptr<const Layout>> layouts;
    for (std::size_t i = 0; i < count; ++i) {
      const SystemField& field = form_->fields()[i];
      const IndexMap& map = layouts.emplace_back(field.unknowns->layout())->map();
      sizes.push_back(map.owned());
      for (std::int32_t dof = 0; dof < map.owned(); ++dof) {
        const double value = random_uniform(i, map.global_number(dof)) + 0.5;
        solution_.push_back(field.is_fixed[dof] != 0 ? 0 : sample.fields[i].unit * value);
      }
      for (std::size_t j = 0; j < count; ++j) {
        if (form_->has_block(i, j)) blocks[i][j] = std::make_shared<HostMatrix>(form_->assemble(i, j, {}));
      }
    }
    matrix_ = joined(std::move(blocks), sizes, mesh->communicator);
    layout_ = Concatenation(layouts).layout();
  }

  [[nodiscard]] Vector solution() const { return Vector::from_host(layout_, solution_); }
  [[nodiscard]] Vector load(bool is_transposed = false) const {
    Vector product(layout_);
    SparseMatrix(is_transposed ? transposed(matrix_) : matrix_, cpu_device()).apply(solution(), product);
    return product;
  }

  /// The largest of any field, in its own unit.
  [[nodiscard]] double error(const Vector& found) const {
    const std::vector<double> values = found.to_host();
    double largest = 0;
    for (std::size_t i = 0, next = 0; i < sample_.fields.size(); ++i) {
      for (std::int32_t dof = 0; dof < form_->fields()[i].unknowns->layout()->map().owned(); ++dof, ++next)
        largest = std::max(largest, std::abs(values[next] - solution_[next]) / sample_.fields[i].unit);
    }
    return std::isfinite(largest_magnitude(found)) ? layout_->communicator().max(largest) : INFINITY;
  }
  [[nodiscard]] double solve(const SolveOptions& options = {}) const {
    return error(solver->solve(load(options.transposed), options));
  }
  [[nodiscard]] std::int64_t iterations() const { return plan->counters().iterations; }

 private:
  static SystemField make_field(const std::shared_ptr<const Mesh>& mesh, const SampleField& sample) {
    const auto unknowns =
        std::make_shared<FieldUnknowns>(sample.order < 0 ? FieldUnknowns::constant(sample.name, mesh, cpu_device())
                                                         : FieldUnknowns(sample.name, mesh, cpu_device(), sample.family,
                                                                         sample.order, sample.components));
    const IndexMap& map = unknowns->layout()->map();
    SystemField field{unknowns, sample.name, form::test_name(sample.name), std::vector<std::uint8_t>(map.stored()), {}};
    std::vector<BoundaryFace> faces = mesh->boundary;
    std::erase_if(faces, [&](const BoundaryFace& face) { return face.attribute > sample.fixed_sides; });
    if (unknowns->family() == Family::h1) {
      field.constraints = std::make_shared<Constraints>(*unknowns->carrier(), FixedFaces(sample.components, faces));
      field.is_fixed = field.constraints->is_fixed();
    } else if (const auto& space = unknowns->vector_space()) {
      for (const BoundaryFace& face : faces) {
        for (const int i : space->unknowns_on_face(mesh->shape(face.cell), face.face))
          field.is_fixed[space->cell_dofs()[face.cell][i]] = 1;
      }
      map.merge_copies(field.is_fixed, std::bit_or<std::uint8_t>());
    }
    return field;
  }

  static std::shared_ptr<const SystemForm> make_form(const std::shared_ptr<const Mesh>& mesh,
                                                     const SampleForm& sample) {
    const auto geometry = std::make_shared<Geometry>(mesh, cpu_device());
    const HostField jacobian = make_jacobian_field(mesh);
    const auto jacobians = std::make_shared<FieldSpace>(jacobian.space, cpu_device());
    geometry->set_known(jacobian_name, jacobians, Vector::from_host(jacobians->layout(), jacobian.values));
    FormSpaces spaces{geometry, {}};
    form::Scope scope{mesh->dimension, {}, true, true, {}};
    scope.has_sides = true;
    std::vector<SystemField> fields;
    std::vector<StateDescription> states;
    int degree = 2;
    for (const SampleField& field : sample.fields) {
      const SystemField& made = fields.emplace_back(make_field(mesh, field));
      spaces.fields[made.trial] = spaces.fields[made.test] = made.unknowns->carrier();
      scope.fields[field.name] = field.components;
      states.emplace_back().name = field.name;
      states.back().family = field.family;
      degree = std::max(degree, 2 * field.order + 1);
    }
    const auto density = [&](const std::string& text) {
      return with_piola_maps(form::parse_scalar(text, scope, "density"), states, *mesh);
    };
    const std::vector<Integral> integrals = {{density(sample.cells), geometry->cells(), degree},
                                             {density(sample.boundary), face_domain(*mesh, mesh->boundary), degree}};
    std::vector<FacetIntegral> facets;
    const auto mirrors = sample.facets == "0" ? nullptr : std::make_shared<Mirrors>(geometry);
    for (int face = 0; mirrors && face < 2 * mesh->dimension; ++face) {
      Domain domain = face_domain(*mesh, mirrors->facets().sides_a());
      std::erase_if(domain, [&](const auto& cells) { return cells->face != face; });
      if (mesh->communicator.any(!domain.empty()))
        facets.push_back({density(sample.facets), mirrors, face, domain, degree});
    }
    return std::make_shared<SystemForm>(fields, integrals, facets, spaces);
  }

  SampleForm sample_;
  std::shared_ptr<const SystemForm> form_;
  HostMatrix matrix_;
  std::shared_ptr<const Layout> layout_;
  std::vector<double> solution_;

 public:
  Messages messages;
  std::shared_ptr<SystemPlan> plan;
  std::shared_ptr<const OperatorSolver> solver;
};

}  // namespace infem::testing
