#include "model/plots.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/files/point_algebra.hpp"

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

}  // namespace

Plotter::Plotter(std::shared_ptr<const ModelMesh> mesh, int order, const std::vector<Point>& grid)
    : mesh_(std::move(mesh)),
      order_(std::max(order, mesh_->mesh().geometry_order)),
      grid_size_(grid.size()),
      grid_(locate_points(mesh_->mesh(), grid)) {}

std::shared_ptr<const Space> Plotter::space() const { return make_space(mesh_->geometry()->mesh(), order_, 1); }

PlotMesh Plotter::mesh() const {
  const auto points = space();
  PlotMesh plot{points->mesh->dimension, points->node_coordinates(), {}};
  for (const CellBlock& block : points->mesh->blocks) {
    const Element& element = Element::of(block.shape, order_);
    plot.blocks.push_back({block.shape, element.nodes().size(), element.linear_cells(), {}});
    std::vector<std::int32_t>& cells = plot.blocks.back().cells;
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      cells.insert(cells.end(), points->cell_dofs[cell].begin(), points->cell_dofs[cell].end());
    }
  }
  return plot;
}

PlotValues Plotter::on_mesh(const FieldValue& value, const HostFields& fields) const {
  CellFunction function = mesh_->function(value, fields);
  const std::size_t components = value.components.size();
  PlotValues plot{static_cast<int>(components), !function.is_continuous(), {}};
  const auto points = plot.on_cells ? nullptr : space();
  std::vector<bool> done(points ? points->map->stored() : 0, false);
  plot.values.resize(done.size() * components);
  for (const CellBlock& block : mesh_->mesh().blocks) {
    const Element& element = Element::of(block.shape, order_);
    const auto places =
        ReferencePoint::list(block.shape, plot.on_cells ? linear_cell_centres(element) : element.nodes());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      for (std::size_t i = 0; i < places.size(); ++i) {
        if (plot.on_cells) {
          std::ranges::copy(function(cell, places[i]), std::back_inserter(plot.values));
        } else if (const std::size_t point = points->cell_dofs[cell][i]; !done[point]) {
          done[point] = true;
          std::ranges::copy(function(cell, places[i]), &plot.values[point * components]);
        }
      }
    }
  }
  return plot;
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
