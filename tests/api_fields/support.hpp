#pragma once

#include <doctest/doctest.h>
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <string>

#include "infem/infem.hpp"

namespace fields_test {

using namespace infem::api;
using Coordinates = std::span<const double>;

inline const Hardware all_ranks{.threads = 1};
inline const Hardware one_rank{.device = "cpu", .threads = 2, .communicator = MPI_COMM_SELF};

/// A problem that any mesh serves for, with the state u and the parameter m.
inline Definition on_mesh(const Value& mesh, const Space& state = {}, const Space& parameter = {}) {
  const bool is_on_faces = parameter.on.is_given() || parameter.where.is_given();
  const std::string reaction = is_on_faces ? "1" : "exp(inner(m, m))";
  return {.mesh = mesh,
          .state = Named{{"u", state}},
          .parameter = Named{{"m", parameter}},
          .pde = Pde{.residual = "inner(grad(u), grad(test(u))) + " + reaction + "*inner(u, test(u))"}};
}

inline Coordinates row_of(const Array& array, std::size_t row) {
  return std::span(array.values).subspan(row * array.shape[1], array.shape[1]);
}

/// Infinite if the sizes differ or an entry is not a number.
inline double largest_difference(Coordinates a, Coordinates b) {
  double largest = a.size() == b.size() ? 0 : INFINITY;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    largest = std::isnan(a[i] - b[i]) ? INFINITY : std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

inline Numbers at_rows(const Array& points, const std::function<double(Coordinates)>& function) {
  Numbers values;
  for (std::size_t row = 0; row < points.shape[0]; ++row) values.push_back(function(row_of(points, row)));
  return values;
}

inline NodeFunction pointwise(const std::function<double(Coordinates)>& function) {
  return {[function](const Array& points) { return Array{{points.shape[0]}, at_rows(points, function)}; }};
}

inline void check_refusal(const std::function<void()>& work, const std::string& words) {
  CHECK_THROWS_WITH_AS(work(), doctest::Contains(words.c_str()), infem::InputError);
}

inline void check_refusal(const Definition& definition, const std::string& words) {
  check_refusal([&] { const Problem problem(definition, all_ranks); }, words);
}

struct ArrayMesh {
  Array vertices;
  std::vector<Numbers> cells;

  [[nodiscard]] Mesh mesh() const { return {.vertices = vertices, .cells = cells}; }
  [[nodiscard]] Numbers centres() const {
    Numbers centres;
    for (const Numbers& cell : cells) {
      for (std::size_t axis = 0; axis < vertices.shape[1]; ++axis) {
        double sum = 0;
        for (const double vertex : cell) sum += row_of(vertices, static_cast<std::size_t>(vertex))[axis];
        centres.push_back(sum / static_cast<double>(cell.size()));
      }
    }
    return centres;
  }
};

/// The unit square or cube in a mix of cells, with vertices and cells in a random order. `cuts` has one list for each
/// brick in turn: the corners of its cells, where bit d of a corner says which end of axis d it is at.
inline ArrayMesh shuffled_mesh(std::size_t dimension, std::size_t bricks,
                               const std::vector<std::vector<std::vector<unsigned>>>& cuts, unsigned seed) {
  const std::size_t side = bricks + 1, count = side * side * (dimension == 3 ? side : 1);
  std::mt19937 random(seed);
  std::vector<std::size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, random);
  ArrayMesh mesh{{{count, dimension}, Numbers(count * dimension)}, {}};
  for (std::size_t i = 0; i < count; ++i) {
    const std::array<std::size_t, 3> at = {i % side, i / side % side, i / side / side};
    for (std::size_t axis = 0; axis < dimension; ++axis) {
      mesh.vertices.values[numbers[i] * dimension + axis] = static_cast<double>(at[axis]) / static_cast<double>(bricks);
    }
    if (std::ranges::max(at) == bricks) continue;
    for (const std::vector<unsigned>& corners : cuts[(at[0] + at[1]) % cuts.size()]) {
      Numbers& cell = mesh.cells.emplace_back();
      for (const unsigned bits : corners) {
        cell.push_back(static_cast<double>(numbers[i + bits % 2 + side * (bits / 2 % 2 + side * (bits / 4))]));
      }
    }
  }
  std::ranges::shuffle(mesh.cells, random);
  return mesh;
}

inline ArrayMesh quadrilaterals_and_triangles() {
  return shuffled_mesh(2, 3, {{{0, 1, 3, 2}}, {{0, 1, 3}, {0, 2, 3}}}, 1);
}

inline ArrayMesh hexahedra_and_prisms() {
  return shuffled_mesh(3, 2, {{{0, 1, 3, 2, 4, 5, 7, 6}}, {{0, 1, 3, 4, 5, 7}, {0, 3, 2, 4, 7, 6}}}, 2);
}

inline ArrayMesh tetrahedra() {
  return shuffled_mesh(3, 1, {{{0, 1, 3, 7}, {0, 1, 5, 7}, {0, 2, 3, 7}, {0, 2, 6, 7}, {0, 4, 5, 7}, {0, 4, 6, 7}}}, 3);
}

}  // namespace fields_test
