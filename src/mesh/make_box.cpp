// The levels of a box, of which each rank computes its own part from the partition alone.
#include <algorithm>
#include <cmath>
#include <utility>

#include "mesh/box_lattice.hpp"
#include "mesh/brick.hpp"
#include "mesh/files/point_algebra.hpp"
#include "mesh/root_mesh.hpp"
#include "mesh/topology.hpp"

namespace infem {
namespace {

/// Below this many cells, waking the other threads costs more than it saves.
constexpr std::int32_t cells_worth_threads = 2048;

/// A cell's id is its brick's position, x fastest, times the cells in a brick, plus its number among those.
class BoxTopology final : public Mesh::Topology {
 public:
  BoxTopology(const BoxPartition& partition, std::vector<BrickCell> cells)
      : partition_(partition), bricks_(partition.bricks()), cells_(std::move(cells)) {}

  struct Place {
    Position brick;
    std::size_t part;  ///< among the cells of the brick
  };
  [[nodiscard]] Place place(std::uint64_t id) const {
    const auto brick = static_cast<std::int64_t>(id / cells_.size());
    return {{brick % bricks_[0], brick / bricks_[0] % bricks_[1], brick / bricks_[0] / bricks_[1]}, id % cells_.size()};
  }
  [[nodiscard]] const BoxPartition& partition() const { return partition_; }
  [[nodiscard]] const std::vector<BrickCell>& cells() const { return cells_; }

  [[nodiscard]] BoxLattice lattice(const Mesh& mesh, int order) const {
    return {partition_, mesh.communicator.rank(), mesh.dimension, order};
  }

  [[nodiscard]] CellTable cell_nodes(const Mesh& mesh, const BoxLattice& lattice, int order) const {
    const Element& element = Element::of(cells_.front().shape, order);
    std::vector<std::vector<BoxLattice::Offset>> offsets(cells_.size());
    for (std::size_t part = 0; part < cells_.size(); ++part) {
      for (const Point& node : element.nodes())
        offsets[part].push_back(lattice.offset(cells_[part].steps(node, order)));
    }
    CellTable table;
    table.add_block(mesh.cell_count(), element.size());
#pragma omp parallel for schedule(static) if (mesh.cell_count() > cells_worth_threads)
    for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
      const Place at = place(mesh.cell_ids[cell]);
      std::int32_t* node = table[cell].data();
      for (const BoxLattice::Offset& offset : offsets[at.part]) *node++ = lattice.number(at.brick, offset);
    }
    return table;
  }

  [[nodiscard]] NodeNumbers number_nodes(const Mesh& mesh, int order) const override {
    const Communicator& communicator = mesh.communicator;
    const BoxLattice nodes = lattice(mesh, order);
    const std::int64_t first = first_numbers(communicator, nodes.owned())[communicator.rank()];
    std::vector<std::vector<std::int64_t>> questions(communicator.size());
    for (const auto& [owner, key] : nodes.ghosts()) questions[owner].push_back(key);
    std::vector<std::vector<std::int64_t>> answers = communicator.exchange(questions);
    for (std::vector<std::int64_t>& keys : answers) {
      for (std::int64_t& key : keys) key = first + nodes.number(key);
    }
    NodeNumbers result{nodes.owned(), {}, cell_nodes(mesh, nodes, order)};
    for (const auto& numbers : communicator.exchange(answers))
      std::ranges::copy(numbers, std::back_inserter(result.ghosts));
    return result;
  }

 private:
  BoxPartition partition_;
  Position bricks_;
  std::vector<BrickCell> cells_;
};

/// Whole batches of neighbours along x, and batches of the bricks that the rows leave over. A batch has the same
/// simplex of each of its bricks, so that simplices need no gathers either.
std::vector<std::uint64_t> batched_ids(const BoxTopology& topology, int rank) {
  const Position bricks = topology.partition().bricks();
  const std::size_t parts = topology.cells().size();
  const std::vector<BrickRow> rows = topology.partition().rows(rank);
  std::size_t count = 0;
  for (const BrickRow& row : rows) count += (row.end - row.begin) * parts;
  std::vector<std::uint64_t> ids, whole, left_over;
  ids.reserve(count);
  const auto add_batch = [&](std::vector<std::uint64_t>& batch) {
    for (std::size_t part = 0; part < parts; ++part) {
      for (const std::uint64_t brick : batch) ids.push_back(brick * parts + part);
    }
    batch.clear();
  };
  for (const auto& [z, y, begin, end] : rows) {
    const std::int64_t end_of_whole = end - (end - begin) % batch_size;
    for (std::int64_t x = begin; x < end; ++x) {
      std::vector<std::uint64_t>& batch = x < end_of_whole ? whole : left_over;
      batch.push_back((z * bricks[1] + y) * bricks[0] + x);
      if (batch.size() == batch_size) add_batch(batch);
    }
  }
  add_batch(left_over);
  return ids;
}

void add_vertices(const BoxTopology& topology, const BoxLattice& vertices, Mesh& mesh) {
  mesh.cell_nodes = topology.cell_nodes(mesh, vertices, 1);
  mesh.nodes.resize(vertices.owned() + vertices.ghosts().size());
  const Position bricks = topology.partition().bricks();
  const auto coordinate = [&](int axis, std::int64_t steps) {
    return (mesh.upper[axis] - mesh.lower[axis]) * (static_cast<double>(steps) / static_cast<double>(bricks[axis]));
  };
  for (const auto& [z, y, begin, end] : topology.partition().rows(mesh.communicator.rank())) {
    for (int corner = 0; corner < 1 << (mesh.dimension - 1); ++corner) {
      const BoxLattice::Offset offset = vertices.offset({0, corner % 2, corner / 2});
      const double at_y = coordinate(1, y + offset.y), at_z = coordinate(2, z + offset.z);
      for (std::int64_t x = begin; x <= end; ++x)
        mesh.nodes[vertices.number({x, y, z}, offset)] = {coordinate(0, x), at_y, at_z};
    }
  }
}

void add_boundary(const BoxTopology& topology, Mesh& mesh) {
  const Position bricks = topology.partition().bricks();
  std::vector<std::vector<std::pair<int, BrickCell::Side>>> outer_faces;
  for (const BrickCell& cell : topology.cells()) {
    auto& faces = outer_faces.emplace_back();
    for (int face = 0; face < std::ssize(reference_faces(cell.shape)); ++face) {
      if (const auto side = cell.side_of(face)) faces.emplace_back(face, *side);
    }
  }
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const auto [brick, part] = topology.place(mesh.cell_ids[cell]);
    for (const auto& [face, side] : outer_faces[part]) {
      if (brick[side.axis] != (side.is_upper ? bricks[side.axis] - 1 : 0)) continue;
      mesh.boundary.push_back({cell, face, side.attribute(mesh.dimension)});
    }
  }
}

/// Fills `child_corners`, and returns for each child number which cell of the coarse brick is the parent. That number
/// is the child's half along each axis, as bits, times the cells in a brick, plus its number among those.
std::vector<std::size_t> place_children(const std::vector<BrickCell>& cells, Mesh& mesh) {
  const Shape shape = cells.front().shape;
  std::vector<std::size_t> parent_parts;
  for (int halves = 0; halves < 1 << mesh.dimension; ++halves) {
    for (const BrickCell& child : cells) {
      std::vector<Point> corners = Element::of(shape, 1).nodes();
      Point centre{};
      for (Point& corner : corners) {
        const Position steps = child.steps(corner, 1);
        for (int axis = 0; axis < 3; ++axis) corner[axis] = static_cast<double>(steps[axis] + (halves >> axis & 1)) / 2;
        mesh_files::add_scaled(centre, 1 / static_cast<double>(corners.size()), corner);
      }
      const auto parent = std::ranges::min_element(
          cells, {}, [&](const BrickCell& cell) { return distance_outside(shape, cell.to_reference(centre)); });
      for (Point& corner : corners) corner = parent->to_reference(corner);
      mesh.child_corners[{shape, static_cast<int>(parent_parts.size())}] = std::move(corners);
      parent_parts.push_back(parent - cells.begin());
    }
  }
  return parent_parts;
}

void add_parents(const BoxTopology& topology, const BoxTopology& coarse, Mesh& mesh) {
  const std::size_t parts = topology.cells().size();
  // A rank owns the lower vertex of each of its bricks, so that vertex's number can stand for the brick.
  const BoxLattice vertices = coarse.lattice(mesh, 1);
  const auto slot = [&](const Position& brick, std::size_t part) { return vertices.number(brick, {}) * parts + part; };
  std::vector<std::int32_t> coarse_cells(vertices.owned() * parts);
  for (std::int32_t cell = 0; cell < mesh.coarser->cell_count(); ++cell) {
    const auto [brick, part] = coarse.place(mesh.coarser->cell_ids[cell]);
    coarse_cells[slot(brick, part)] = cell;
  }
  const std::vector<std::size_t> parent_parts = place_children(topology.cells(), mesh);
  mesh.parents.resize(mesh.cell_count());
  mesh.child_numbers.resize(mesh.cell_count());
#pragma omp parallel for schedule(static) if (mesh.cell_count() > cells_worth_threads)
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const BoxTopology::Place at = topology.place(mesh.cell_ids[cell]);
    const auto [x, y, z] = at.brick;
    const std::size_t child = (x % 2 + y % 2 * 2 + z % 2 * 4) * parts + at.part;
    mesh.child_numbers[cell] = static_cast<std::uint8_t>(child);
    mesh.parents[cell] = coarse_cells[slot({x / 2, y / 2, z / 2}, parent_parts[child])];
  }
}

/// All but the links to a coarser level.
std::shared_ptr<Mesh> make_box_level(const Box& box, const std::shared_ptr<const BoxTopology>& topology,
                                     const Communicator& communicator) {
  auto mesh = std::make_shared<Mesh>(communicator);
  mesh->dimension = box.dimension;
  mesh->face_groups = box_sides(box.dimension);
  mesh->topology = topology;
  Point spacing{};
  for (int axis = 0; axis < box.dimension; ++axis) {
    mesh->origin[axis] = mesh->lower[axis] = box.lower[axis];
    mesh->upper[axis] = box.upper[axis];
    spacing[axis] = (box.upper[axis] - box.lower[axis]) / static_cast<double>(topology->partition().bricks()[axis]);
  }
  if (!box.simplices) {
    mesh->spacing = spacing;
    mesh->box_cells = topology->partition().bricks();
  }
  mesh->cell_ids = batched_ids(*topology, communicator.rank());
  mesh->blocks = {{topology->cells().front().shape, 0, mesh->cell_count()}};
  add_vertices(*topology, topology->lattice(*mesh, 1), *mesh);
  add_boundary(*topology, *mesh);
  return mesh;
}

}  // namespace

std::shared_ptr<const Mesh> make_mesh(const Box& box, const Communicator& communicator) {
  const int ranks = communicator.size();
  Box root = box;
  int refinements = 0;
  for (; const std::optional<Box> half = halved(root, ranks); ++refinements) root = *half;
  const std::vector<BrickCell> cells = brick_cells(box.dimension, box.simplices);
  double root_bricks = 1;
  for (const std::int64_t count : root.cells) root_bricks *= static_cast<double>(count);
  require_room_on_a_rank(std::ldexp(std::ceil(root_bricks / ranks), box.dimension * refinements) *
                         static_cast<double>(cells.size()));
  require_cell_for_each_rank(std::llround(root_bricks), ranks);

  auto topology = std::make_shared<const BoxTopology>(BoxPartition(root.cells, ranks), cells);
  std::shared_ptr<Mesh> mesh = make_box_level(box, topology, communicator);
  for (; refinements > 0; --refinements) {
    const auto coarse = std::exchange(
        topology, std::make_shared<const BoxTopology>(topology->partition().refined(box.dimension), cells));
    std::shared_ptr<Mesh> fine = make_box_level(box, topology, communicator);
    fine->coarser = std::move(mesh);
    add_parents(*topology, *coarse, *fine);
    mesh = std::move(fine);
  }
  return mesh;
}

}  // namespace infem
