#include "model/plots.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/files/point_algebra.hpp"
#include "model/mesh_size.hpp"

namespace infem {
namespace {

std::vector<Point> linear_cell_centres(const Element& element) {
  const std::vector<int> corners = element.linear_cells();
  const std::size_t count = Element::of(element.shape(), 1).size();
  std::vector<Point> centres(corners.size() / count, Point{});
  for (std::size_t i = 0; i < corners.size(); ++i) {
    mesh_files::add_scaled(centres[i / count], 1.0 / static_cast<double>(count), element.nodes()[corners[i]]);
  }
  return centres;
}

std::vector<double> in_linear_cells(const Space& space, CellFunction& function) {
  std::vector<double> values;
  for (const CellBlock& block : space.mesh->blocks) {
    const auto centres = ReferencePoint::list(block.shape, linear_cell_centres(Element::of(block.shape, space.order)));
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      for (const ReferencePoint& centre : centres)
        std::ranges::copy(function(cell, centre), std::back_inserter(values));
    }
  }
  return values;
}

}  // namespace

PlotResolution PlotResolution::of(const ModelDescription& description) {
  const std::vector<StateDescription>& states = description.pde.states;
  const auto jumps = [](const StateDescription& state) { return state.family != Family::h1 && state.order > 0; };
  return {std::clamp(std::max(highest_order(states), highest_order(description.parameters)), 1, 4),
          std::ranges::any_of(states, jumps)};
}

Plotter::Plotter(std::shared_ptr<const ModelMesh> mesh, PlotResolution resolution, const std::vector<Point>& grid)
    : mesh_(std::move(mesh)), grid_size_(grid.size()), grid_(locate_points(mesh_->mesh(), grid)) {
  const int order = std::max(resolution.order, mesh_->mesh().geometry_order);
  plot_.space = (resolution.is_broken ? make_broken_space : make_space)(mesh_->geometry()->mesh(), order, 1);
  plot_.places = entry_places(*plot_.space);
}

PlotValues Plotter::on_mesh(const FieldValue& value, const HostFields& fields) const {
  CellFunction function = mesh_->function(value, fields);
  const auto components = static_cast<int>(value.components.size());
  if (!function.is_continuous() && !plot_.space->is_broken) {
    return {components, true, in_linear_cells(*plot_.space, function)};
  }
  return {components, false, function.at_nodes(*plot_.space, plot_.places)};
}

std::vector<double> Plotter::on_grid(const FieldValue& value, const HostFields& fields) const {
  CellFunction function = mesh_->function(value, fields);
  const std::size_t components = value.components.size();
  std::vector<double> values(grid_size_ * components, 0.0);
  for (const auto& [number, cell, reference] : grid_.owned) {
    std::ranges::copy(function(cell, {mesh_->mesh().shape(cell), reference}), &values[number * components]);
  }
  mesh_->mesh().communicator.sum_in_place(values);
  for (const std::int32_t number : grid_.outside) std::fill_n(&values[number * components], components, NAN);
  return values;
}

}  // namespace infem
