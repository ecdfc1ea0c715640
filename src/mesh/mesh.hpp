#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/communicator.hpp"
#include "mesh/element.hpp"

namespace infem {

/// Consecutive cells of one shape.
struct CellBlock {
  Shape shape;
  std::int32_t first, count;
};

/// Some indices for each cell, equally many within a block.
class CellTable {
 public:
  /// Appends the next block, filled with zeros.
  void add_block(std::int32_t cells, int width) {
    const std::int32_t first = blocks_.empty() ? 0 : blocks_.back().end;
    blocks_.push_back({first, first + cells, width, entries_.size()});
    entries_.resize(entries_.size() + static_cast<std::size_t>(cells) * width);
  }
  [[nodiscard]] std::span<const std::int32_t> operator[](std::int32_t cell) const {
    const Block& block = block_of(cell);
    return std::span(entries_).subspan(block.start(cell), block.width);
  }
  [[nodiscard]] std::span<std::int32_t> operator[](std::int32_t cell) {
    const Block& block = block_of(cell);
    return std::span(entries_).subspan(block.start(cell), block.width);
  }
  [[nodiscard]] std::span<std::int32_t> entries() { return entries_; }

 private:
  struct Block {
    std::int32_t first, end;
    int width;
    std::size_t offset;
    [[nodiscard]] std::size_t start(std::int32_t cell) const {
      return offset + static_cast<std::size_t>(cell - first) * width;
    }
  };
  [[nodiscard]] const Block& block_of(std::int32_t cell) const {
    const Block* block = blocks_.data();
    while (cell >= block->end) ++block;
    return *block;
  }

  std::vector<Block> blocks_;
  std::vector<std::int32_t> entries_;
};

struct CellPoint {
  std::int32_t cell;
  Point reference;
};

/// A face of the outer boundary, or one side of a face between two cells.
struct BoundaryFace {
  std::int32_t cell;
  int face;       ///< of the reference cell
  int attribute;  ///< stands for the set of groups that the face is in
};

struct FaceGroup {
  std::string name;  ///< may be empty
  std::optional<int> number;
  std::vector<int> attributes;
  bool has_interior_faces = false;
};

/// Kernels work on this many cells at once: the lanes of SIMD vectors, or neighbouring threads of a GPU.
constexpr int batch_size = 16;

/// A rank counts the corners of its cells in 32 bits.
constexpr std::int32_t max_cells_on_a_rank = 134'000'000;

/// One rank's part of a mesh, as plain arrays.
struct Mesh {
  explicit Mesh(Communicator ranks) : communicator(std::move(ranks)) {}

  Communicator communicator;
  int dimension = 0;
  std::vector<CellBlock> blocks;        ///< the same shapes on every rank, though a block may be empty here
  std::vector<std::uint64_t> cell_ids;  ///< independent of the ranks; they key random numbers and break ties

  int geometry_order = 1;
  Point origin = {};             ///< map coordinates in the millions would cost the geometry its digits
  Point lower = {}, upper = {};  ///< of the whole mesh
  std::vector<Point> nodes;      ///< relative to `origin`
  CellTable cell_nodes;          ///< in the order of `Element::of(shape, geometry_order)`

  /// In a box of quadrilaterals or hexahedra, the size of every cell; a cell's id is then its position, x fastest.
  std::optional<Point> spacing;
  std::array<std::int64_t, 3> box_cells = {};

  std::vector<BoundaryFace> boundary;
  std::vector<FaceGroup> face_groups;

  /// Parts of the mesh that do not touch. `bodies` has each cell's, and is empty if there is one.
  std::int32_t body_count = 1;
  std::vector<std::int32_t> bodies;

  /// The mesh that this one refines, or null. A cell and its parent are on the same rank.
  std::shared_ptr<const Mesh> coarser;
  std::vector<std::int32_t> parents;
  /// On tensor-product cells a child keeps its parent's axes, and bit d is set if it is the upper half along axis d.
  std::vector<std::uint8_t> child_numbers;
  /// By shape and child number, where the nodes of the child's linear element are in the parent.
  std::map<std::pair<Shape, int>, std::vector<Point>> child_corners;

  /// How the cells meet, from which spaces are made.
  struct Topology;
  std::shared_ptr<const Topology> topology;

  [[nodiscard]] std::int32_t cell_count() const { return static_cast<std::int32_t>(cell_ids.size()); }
  [[nodiscard]] Shape shape(std::int32_t cell) const;
  [[nodiscard]] bool is_tensor_product() const;
  /// A box, or straight triangles or tetrahedra.
  [[nodiscard]] bool is_affine() const;
  [[nodiscard]] std::array<std::int64_t, 3> box_position(std::int32_t cell) const;
  /// The values of the geometry's element at each of some points of the reference cell.
  [[nodiscard]] std::vector<std::vector<double>> shape_values(Shape shape, std::span<const Point> points) const;
  /// The point of `cell` at which the geometry's element has the `shape_values`, relative to `origin`.
  [[nodiscard]] Point local_point(std::int32_t cell, std::span<const double> shape_values) const;
  /// The same point in the user's coordinates.
  [[nodiscard]] Point point(std::int32_t cell, std::span<const double> shape_values) const;
  /// [physical axis][reference axis], where the geometry's element has the `gradients`; the identity beyond the
  /// dimension.
  [[nodiscard]] std::array<Point, 3> jacobian(std::int32_t cell, std::span<const Point> gradients) const;
  /// [reference axis][physical axis]
  [[nodiscard]] std::array<Point, 3> inverse_jacobian(std::int32_t cell, std::span<const Point> gradients) const;
  /// The same place on the next coarser mesh.
  [[nodiscard]] CellPoint in_parent(const CellPoint& point) const;
};

/// The box with half the cells along each axis, unless that leaves too few to give the ranks even shares.
std::optional<Box> halved(Box box, int ranks);

/// A box and its coarser levels, of which each rank computes only its own part. Throws InputError if some rank would
/// get no cell. Collective.
std::shared_ptr<const Mesh> make_mesh(const Box& box, const Communicator& communicator);

}  // namespace infem
