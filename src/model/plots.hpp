#pragma once

#include <memory>
#include <vector>

#include "mesh/entry_places.hpp"
#include "mesh/point_location.hpp"
#include "model/given/model_mesh.hpp"

namespace infem {

/// The space whose nodes are the points of a plot.
struct PlotResolution {
  int order = 1;
  bool is_broken =
      false;  ///< each cell has points of its own, since a state varies in the cells and jumps between them

  static PlotResolution of(const ModelDescription& description);
};

/// This rank's cells with points in each that resolve every field.
struct PlotMesh {
  std::shared_ptr<const Space> space;  ///< scalar; its stored entries are the points
  std::vector<EntryPlace> places;
};

struct PlotValues {
  int components = 1;
  bool on_cells = false;       ///< at the centres of the linear cells, since it may jump between cells
  std::vector<double> values;  ///< [point or linear cell][component]
};

/// Evaluates expressions of fields for output. Every method is collective.
class Plotter {
 public:
  /// `grid` may be empty, and may reach beyond the mesh.
  Plotter(std::shared_ptr<const ModelMesh> mesh, PlotResolution resolution, const std::vector<Point>& grid);

  [[nodiscard]] const PlotMesh& mesh() const { return plot_; }
  [[nodiscard]] const ModelMesh& model_mesh() const { return *mesh_; }
  [[nodiscard]] PlotValues on_mesh(const FieldValue& value, const HostFields& fields) const;
  /// [point][component] on every rank, NaN outside the mesh.
  [[nodiscard]] std::vector<double> on_grid(const FieldValue& value, const HostFields& fields) const;

 private:
  std::shared_ptr<const ModelMesh> mesh_;
  PlotMesh plot_;
  std::size_t grid_size_;
  PointLocations grid_;
};

}  // namespace infem
