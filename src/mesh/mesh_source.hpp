#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/communicator.hpp"
#include "mesh/box.hpp"
#include "mesh/shape.hpp"

namespace infem {

struct Mesh;
struct RootMesh;

/// What a mesh will be made from, and what can be said of it without making it. Counts are doubles, so that an absurd
/// mesh cannot overflow them. Copies are cheap.
class MeshSource {
 public:
  MeshSource(const Box& box = {});  // NOLINT(google-explicit-constructor): a box is a source
  MeshSource(std::shared_ptr<const RootMesh> root, int refinements);

  int dimension;
  Point lower = {}, upper = {};

  /// Empty for a mesh from a file.
  [[nodiscard]] const std::optional<Box>& box() const { return box_; }
  /// Null for a box.
  [[nodiscard]] const RootMesh* root() const { return root_.get(); }
  [[nodiscard]] int refinements() const { return refinements_; }
  /// The level below this one on so many ranks, unless this is the root.
  [[nodiscard]] std::optional<MeshSource> coarser(int ranks) const;

  [[nodiscard]] const std::map<Shape, double>& cells_by_shape() const { return cells_by_shape_; }
  [[nodiscard]] double cell_count() const;
  /// Of a scalar field of this order.
  [[nodiscard]] double node_count(int order) const;
  /// The mean extent of a cell along each axis.
  [[nodiscard]] const Point& cell_size() const { return cell_size_; }

  /// Uniform in the mesh, and nearly so within cells that are not affine. A larger count keeps the points of a smaller.
  [[nodiscard]] std::vector<Point> random_points(std::size_t count, std::uint64_t key) const;

  /// Throws InputError if some rank would get no cell. Collective.
  [[nodiscard]] std::shared_ptr<const Mesh> make(const Communicator& communicator) const;

 private:
  void count_entities();

  std::optional<Box> box_;
  std::shared_ptr<const RootMesh> root_;
  int refinements_ = 0;
  std::map<Shape, double> cells_by_shape_;
  Point cell_size_ = {};
  double edges_ = 0, triangles_ = 0, quadrilaterals_ = 0;  // of the root, its cells included in 2D
};

}  // namespace infem
