#include <doctest/doctest.h>

#include <map>
#include <mfem.hpp>

#include "base/random.hpp"
#include "infem/errors.hpp"
#include "mesh/box_lattice.hpp"
#include "mesh/partition.hpp"
#include "mfem_truth.hpp"

namespace infem {
namespace {

using namespace testing;

const std::vector<Box> sample_boxes = {{2, {19, 5, 1}, {-1, 2, 0}, {2, 3, 1}},
                                       {2, {3, 7, 1}, {-1, 2, 0}, {2, 3, 1}, true},
                                       {2, {4, 12, 1}, {}, {1, 1, 1}, true, 2},
                                       {3, {3, 2, 5}, {-1, 2, 0}, {2, 3, 0.5}},
                                       {3, {17, 1, 1}, {}, {1, 1, 1}, true},
                                       {3, {2, 4, 4}, {}, {1, 2, 3}, false, 1},
                                       {3, {2, 2, 6}, {-1, 2, 0}, {2, 3, 0.5}, true, 1}};

/// Its cells are numbered as the box's ids are.
RootMesh whole_box(const Box& box) {
  if (box.simplices) return simplex_box(box);
  const auto count = [&](int axis) { return static_cast<int>(box.cells[axis]); };
  const mfem::Mesh unit =
      box.dimension == 2
          ? mfem::Mesh::MakeCartesian2D(count(0), count(1), mfem::Element::QUADRILATERAL, true, 1, 1, false)
          : mfem::Mesh::MakeCartesian3D(count(0), count(1), count(2), mfem::Element::HEXAHEDRON, 1, 1, 1, false);
  RootMesh root;
  root.dimension = box.dimension;
  root.vertices.resize(unit.GetNV());
  for (int vertex = 0; vertex < unit.GetNV(); ++vertex) {
    for (int axis = 0; axis < box.dimension; ++axis) {
      root.vertices[vertex][axis] = std::lerp(box.lower[axis], box.upper[axis], unit.GetVertex(vertex)[axis]);
    }
  }
  for (int cell = 0; cell < unit.GetNE(); ++cell) {
    root.cells.push_back({box.dimension == 2 ? Shape::quadrilateral : Shape::hexahedron, {}});
    std::copy_n(unit.GetElement(cell)->GetVertices(), 1 << box.dimension, root.cells.back().corners.begin());
  }
  return root;
}

TEST_CASE("a box is shared out as bisection of all its cells would do it") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const auto pick = [&](int i, std::int64_t most) {
      return 1 + static_cast<std::int64_t>(random_key(seed, i) % most);
    };
    const Position counts = {pick(0, 30), pick(1, 7), pick(2, 5)};
    std::vector<Position> bricks;
    std::vector<Point> centres;
    for (std::int64_t i = 0; i < counts[0] * counts[1] * counts[2]; ++i) {
      const auto [x, y, z] =
          bricks.emplace_back(Position{i % counts[0], i / counts[0] % counts[1], i / counts[0] / counts[1]});
      centres.push_back({static_cast<double>(x) / 4, static_cast<double>(y), static_cast<double>(z)});
    }
    const auto ranks = static_cast<int>(pick(3, std::min<std::int64_t>(std::ssize(bricks), 40)));
    const BoxPartition partition(counts, ranks);
    const std::vector<int> expected = bisect(centres, ranks);
    CHECK(partition.owners(bricks) == expected);
    std::vector<int> from_rows(bricks.size(), -1);
    std::int64_t nodes = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      for (const auto& [z, y, begin, end] : partition.rows(rank)) {
        std::fill_n(&from_rows[(z * counts[1] + y) * counts[0] + begin], end - begin, rank);
      }
      nodes += BoxLattice(partition, rank, 3, 2).owned();
    }
    CHECK(from_rows == expected);
    CHECK(nodes == (2 * counts[0] + 1) * (2 * counts[1] + 1) * (2 * counts[2] + 1));
  }
}

TEST_CASE("large shares of an odd box are whole rows, and nearly equal") {
  for (const int ranks : {2, 3, 7}) {
    const BoxPartition partition({31, 31, 31}, ranks);
    std::int64_t all_rows = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const std::vector<BrickRow> rows = partition.rows(rank);
      CHECK(std::ranges::all_of(rows, [](const BrickRow& row) { return row.begin == 0 && row.end == 31; }));
      CHECK(std::abs(std::ssize(rows) - 31 * 31 / ranks) <= 1);
      all_rows += std::ssize(rows);
    }
    CHECK(all_rows == 31 * 31);
  }
}

TEST_CASE("one of 300,007 ranks numbers its part of a box with more cells than 32 bits can count") {
  const Position counts = {1701, 1699, 1703};
  const std::int64_t cells = counts[0] * counts[1] * counts[2];
  constexpr int ranks = 300'007, rank = 287'654, order = 2;
  static_assert(std::int64_t{1701} * 1699 * 1703 > std::int64_t{1} << 32);
  const BoxPartition partition(counts, ranks);
  const BoxLattice own(partition, rank, 3, order);
  std::int64_t share = 0;
  std::map<std::int32_t, Position> nodes;
  for (const auto& [z, y, begin, end] : partition.rows(rank)) {
    share += end - begin;
    for (std::int64_t x = begin; x < end; ++x) {
      const std::int32_t number = own.number({x, y, z}, own.offset({2, 2, 2}));
      if (number >= own.owned()) nodes[number] = {2 * x + 2, 2 * y + 2, 2 * z + 2};
    }
  }
  CHECK(std::abs(share - cells / ranks) <= cells / ranks / 50);
  CHECK(own.owned() >= 8 * share);
  CHECK(own.ghosts().size() < own.owned() / 8);
  REQUIRE(nodes.size() > 1000);
  CHECK(std::ranges::all_of(nodes, [&](const auto& node) {
    return own.position(own.ghosts().at(node.first - own.owned()).key) == node.second;
  }));

  std::map<int, std::vector<std::int64_t>> keys_by_owner;
  for (const auto& [owner, key] : own.ghosts()) keys_by_owner[owner].push_back(key);
  CHECK(keys_by_owner.size() <= 20);
  CHECK_FALSE(keys_by_owner.contains(rank));
  for (auto& [owner, numbers] : keys_by_owner) {
    CHECK(numbers.front() > std::int64_t{1} << 32);
    const BoxLattice other(partition, owner, 3, order);
    for (std::int64_t& key : numbers) key = other.number(key);
    CHECK(numbers.back() < other.owned());
    CHECK(std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end());
  }
}

TEST_CASE("a box beyond one rank's indices is refused at once") {
  CHECK_THROWS_AS(make_mesh(Box{3, {513, 513, 513}}, Communicator::self()), ResourceError);
  CHECK_THROWS_AS(make_mesh(Box{3, {1LL << 40, 1LL << 40, 2}, {}, {1, 1, 1}, true}, Communicator::self()),
                  ResourceError);
}

TEST_SUITE("parallel") {
  TEST_CASE("a box has the cells, the boundary and the spaces that MFEM finds in the whole of it") {
    for (const Box& box : sample_boxes) {
      const auto mesh = make_mesh(box, Communicator::world());
      check_against_mfem(mesh, whole_box(box));
      CHECK(std::ranges::all_of(mesh->boundary, [&](const BoundaryFace& face) {
        const std::map<std::string, std::pair<int, Point>> sides = {{"left", {0, box.lower}},
                                                                    {"right", {0, box.upper}},
                                                                    {"front", {1, box.lower}},
                                                                    {"back", {1, box.upper}},
                                                                    {"bottom", {box.dimension - 1, box.lower}},
                                                                    {"top", {box.dimension - 1, box.upper}}};
        const auto [axis, corner] = sides.at(mesh->face_groups.at(face.attribute - 1).name);
        const Point centre = point_in(*mesh, face.cell, reference_faces(mesh->shape(0))[face.face].centre());
        return std::abs(centre[axis] - corner[axis]) < 1e-14;
      }));
    }
  }

  TEST_CASE("the cells of a box lie in their parents, on their rank") {
    for (const Box& box : sample_boxes) {
      int levels = 0;
      for (auto mesh = make_mesh(box, Communicator::world()); mesh->coarser; mesh = mesh->coarser, ++levels) {
        check_children(*mesh);
      }
      CHECK(levels == box.kept_levels);
    }
  }

  TEST_CASE("a batch of a box finds each of its nodes in consecutive entries") {
    for (const bool simplices : {false, true}) {
      const auto space = make_space(
          make_mesh(Box{3, {16, 3, 5 * std::int64_t{Communicator::world().size()}}, {}, {1, 1, 1}, simplices},
                    Communicator::world()),
          2, 1);
      int breaks = 0;
      for (std::int32_t cell = 0; cell < space->mesh->cell_count(); ++cell) {
        const int lane = cell % batch_size;
        const auto follows = [&](std::int32_t own, std::int32_t first) { return own == first + lane; };
        if (!std::ranges::equal(space->cell_dofs[cell], space->cell_dofs[cell - lane], follows)) ++breaks;
      }
      CHECK(breaks == 0);
    }
  }
}

}  // namespace
}  // namespace infem
