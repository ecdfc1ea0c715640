#include "model/pde_model.hpp"

#include <algorithm>
#include <cmath>

#include "model/reduced_problem.hpp"

namespace infem {

namespace {

const FieldSpace& space_of(const Pde& pde, Field field) {
  return field == Field::state ? *pde.state_space() : *pde.parameter_space();
}

/// The scalar space whose nodes are the points of plots.
std::shared_ptr<const Space> plot_space(const Pde& pde) {
  const Space& state = pde.state_space()->space();
  return make_space(state.mesh,
                    std::max({state.order, pde.parameter_space()->space().order, state.mesh->geometry_order}), 1);
}

}  // namespace

PdeModel::PdeModel(const ModelDescription& description, const Communicator& communicator, const Placement& placement,
                   Reporter& reporter)
    : parts_(std::make_shared<Discretization>(
          description, std::make_shared<Geometry>(description.mesh.make(communicator), placement.kernels),
          placement.solves, reporter)) {}

std::int64_t PdeModel::dofs(Field field) const { return space_of(parts_->pde, field).space().map->global_size(); }
bool PdeModel::is_linear() const { return parts_->pde.is_linear(); }
bool PdeModel::is_symmetric() const { return parts_->pde.is_symmetric(); }
std::string PdeModel::solver_description() const { return parts_->pde.solver_plan().description(); }
std::string PdeModel::solves_backend() const { return parts_->pde.solver_plan().device()->backend(); }
std::int64_t PdeModel::fine_solves() const { return parts_->pde.solver_plan().counters().solves; }
std::int64_t PdeModel::krylov_iterations() const { return parts_->pde.solver_plan().counters().iterations; }
const Prior& PdeModel::prior() const { return parts_->prior; }

Vector PdeModel::interpolate_parameter(const FieldValue& value) const {
  return interpolate(*parts_->pde.parameter_space(), value);
}

double PdeModel::parameter_l2_norm(const Vector& parameter) const {
  return std::sqrt(dot(parameter, parts_->prior.apply_mass(parameter)));
}

std::vector<Vector> PdeModel::parameter_probes(const PointSet& points) const {
  const PointSampler sampler(parts_->pde.parameter_space(), points);
  std::vector<Vector> probes;
  for (std::size_t i = 0; i < points.points.size(); ++i) {
    std::vector<double> unit(points.points.size(), 0.0);
    unit[i] = 1;
    probes.push_back(sampler.apply_transpose(sampler.distribute(unit)));
  }
  return probes;
}

void PdeModel::recompute_coefficients(bool recompute) const { parts_->pde.recompute_coefficients(recompute); }

Vector PdeModel::solve_state(const Vector& parameter) const {
  return parts_->pde.solve(parameter, nullptr, false).state;
}

std::vector<double> PdeModel::observe(const Vector& state) const {
  return parts_->sensors.collect(parts_->sensors.apply(state));
}

std::shared_ptr<const InverseProblem> PdeModel::inverse_problem(const Readings& readings) const {
  return make_reduced_problem(parts_, readings);
}

const Vector& PdeModel::state_at(const Linearization& linearization) { return state_of(linearization); }

PlotMesh PdeModel::plot_mesh() const {
  const auto space = plot_space(parts_->pde);
  PlotMesh plot{space->mesh->dimension, space->node_coordinates(), {}};
  for (const CellBlock& block : space->mesh->blocks) {
    const Element& element = Element::of(block.shape, space->order);
    plot.blocks.push_back({block.shape, element.nodes().size(), element.linear_cells(), {}});
    std::vector<std::int32_t>& cells = plot.blocks.back().cells;
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      cells.insert(cells.end(), space->cell_dofs[cell].begin(), space->cell_dofs[cell].end());
    }
  }
  return plot;
}

std::vector<double> PdeModel::plot_values(Field field, const Vector& values) const {
  const auto plot = plot_space(parts_->pde);
  const Space& space = space_of(parts_->pde, field).space();
  const std::vector<double> entries = values.to_host_with_ghosts();
  std::vector<double> result(static_cast<std::size_t>(plot->map->stored()) * space.components);
  std::vector<bool> done(plot->map->stored(), false);
  for (const CellBlock& block : space.mesh->blocks) {
    const Element& element = Element::of(block.shape, space.order);
    std::vector<std::vector<double>> shape_values;
    for (const Point& node : Element::of(block.shape, plot->order).nodes())
      shape_values.push_back(element.values(node));
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      for (std::size_t node = 0; node < shape_values.size(); ++node) {
        const std::size_t point = plot->cell_dofs[cell][node];
        if (done[point]) continue;
        done[point] = true;
        auto dof = space.cell_dofs[cell].begin();
        for (int component = 0; component < space.components; ++component) {
          for (const double weight : shape_values[node])
            result[point * space.components + component] += weight * entries[*dof++];
        }
      }
    }
  }
  return result;
}

}  // namespace infem
