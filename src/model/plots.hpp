#pragma once

#include <memory>
#include <vector>

#include "mesh/point_location.hpp"
#include "model/given/model_mesh.hpp"

namespace infem {

/// This rank's cells with points in each that resolve every field.
struct PlotMesh {
  struct Block {
    Shape shape;
    std::size_t points_per_cell;
    std::vector<int> linear_cells;    ///< what each cell is cut into: [linear cell][corner, in MFEM's order]
    std::vector<std::int32_t> cells;  ///< [cell][point of the cell], into `points`
  };

  int dimension = 0;
  std::vector<Point> points;
  std::vector<Block> blocks;
};

struct PlotValues {
  int components = 1;
  bool on_cells = false;       ///< at the centres of the linear cells, since it may jump between cells
  std::vector<double> values;  ///< [point or linear cell][component]
};

/// Evaluates expressions of fields for output. Every method is collective.
class Plotter {
 public:
  /// `order` is the highest of the fields. `grid` may be empty, and may reach beyond the mesh.
  Plotter(std::shared_ptr<const ModelMesh> mesh, int order, const std::vector<Point>& grid);

  [[nodiscard]] PlotMesh mesh() const;
  [[nodiscard]] PlotValues on_mesh(const FieldValue& value, const HostFields& fields) const;
  /// [point][component] on every rank, NaN outside the mesh.
  [[nodiscard]] std::vector<double> on_grid(const FieldValue& value, const HostFields& fields) const;

 private:
  [[nodiscard]] std::shared_ptr<const Space> space() const;

  std::shared_ptr<const ModelMesh> mesh_;
  int order_;
  std::size_t grid_size_;
  PointLocations grid_;
};

}  // namespace infem
