#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "mesh/files/mesh_data.hpp"

namespace infem::mesh_files {

/// The gradients of a cell's Lagrange functions at a reference point, and the point's quadrature weight.
struct Sample {
  std::vector<Point> gradients;
  double weight = 0;
};

struct FaceSamples {
  std::array<Point, 2> directions;  ///< span the face in the reference cell; in 2D the second is along z
  std::vector<Sample> quadrature;
};

/// Where the Jacobian of one kind of cell is looked at.
struct CellSamples {
  bool affine = false;
  std::vector<Sample> quadrature;  ///< Gauss points that give the volume exactly
  std::vector<Sample> lattice;     ///< the corners first, then points on edges, on faces and inside
  std::vector<FaceSamples> faces;
};

/// The coordinates and samples of one cell after another.
class CellGeometry {
 public:
  explicit CellGeometry(const MeshData& mesh);

  void select(int cell);
  [[nodiscard]] std::span<const Point> nodes() const { return std::span(nodes_).first(node_count_); }
  [[nodiscard]] const CellSamples& samples() const { return samples_[static_cast<int>(shape_)]; }
  [[nodiscard]] Jacobian jacobian(const Sample& sample) const;
  /// Negative for a mirrored cell.
  [[nodiscard]] double volume() const;
  [[nodiscard]] double face_measure(int side) const;

 private:
  const MeshData& mesh_;
  std::array<CellSamples, shape_count> samples_;
  std::array<Point, max_cell_nodes> nodes_{};
  std::size_t node_count_ = 0;
  Shape shape_ = Shape::triangle;
};

/// The lower and upper corner of the box around the points, of which there must be one.
[[nodiscard]] std::array<Point, 2> bounding_box(std::span<const Point> points);

/// The mean of some nodes, as "(x, y)" or "(x, y, z)".
[[nodiscard]] std::string place_of(std::span<const int> nodes, std::span<const Point> points, int dimension);
/// Such as "triangle 17 near (0.5, 2)", with the file's number.
[[nodiscard]] std::string name_cell(const MeshData& mesh, int cell);

}  // namespace infem::mesh_files
