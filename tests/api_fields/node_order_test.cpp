#include "api_fields/support.hpp"

namespace fields_test {
namespace {

/// With x fastest, `counts` points along each axis of the unit square or cube: nodes, or else the centres of cells.
Numbers lattice(const std::vector<int>& counts, bool are_centres = false) {
  Numbers points;
  for (int i = 0; i < std::reduce(counts.begin(), counts.end(), 1, std::multiplies()); ++i) {
    for (int rest = i; const int count : counts) {
      points.push_back(are_centres ? (rest % count + 0.5) / count : rest % count / (count - 1.0));
      rest /= count;
    }
  }
  return points;
}

/// Of m on all the ranks. On one rank, `coordinates` gives them without the others.
Numbers spread_coordinates(const Problem& problem) {
  const std::size_t dimension = problem.bounds().shape[1];
  Numbers points(problem.parameter_dofs() * dimension);
  for (std::size_t axis = 0; axis < dimension; ++axis) {
    for (std::size_t i = axis; const double value : problem.interpolate(std::string(1, "xyz"[axis]))) {
      points[std::exchange(i, i + dimension)] = value;
    }
  }
  return points;
}

Numbers nodes_of(const Mesh& mesh, const Space& parameter) {
  const Problem problem(on_mesh(mesh, {}, parameter), all_ranks);
  Numbers points = spread_coordinates(problem);
  CHECK(largest_difference(points, problem.coordinates("m").values) < 1e-14);
  return points;
}

bool starts_with(Coordinates all, Coordinates start) {
  return all.size() > start.size() && largest_difference(all.first(start.size()), start) < 1e-14;
}

}  // namespace

TEST_SUITE_BEGIN("parallel");

TEST_CASE("the nodes of a box are a lattice with x fastest") {
  for (const char* element : {"quadrilateral", "triangle"}) {
    const Mesh mesh{.box = Box{.cells = {18, 4}, .element = element}};  // a whole batch and a rest in each row
    CHECK(largest_difference(nodes_of(mesh, {.order = 2}), lattice({37, 9})) < 1e-14);
    CHECK(largest_difference(nodes_of(mesh, {.coarsen = 1}), lattice({10, 3})) < 1e-14);
  }
  for (const char* element : {"hexahedron", "tetrahedron"}) {
    const Mesh mesh{.box = Box{.cells = {2, 1, 3}, .element = element}};
    CHECK(largest_difference(nodes_of(mesh, {.order = 2}), lattice({5, 3, 7})) < 1e-14);
    // Gauss-Lobatto nodes are nearer to their own place in an even lattice than to any other.
    CHECK(largest_difference(nodes_of(mesh, {.order = 4}), lattice({9, 5, 13})) < 0.1);
  }
  CHECK(largest_difference(nodes_of({.box = Box{.cells = {4, 3}}}, {.order = 2, .on = "top"}),
                           Numbers{0, 1, 0.125, 1, 0.25, 1, 0.375, 1, 0.5, 1, 0.625, 1, 0.75, 1, 0.875, 1, 1, 1}) <
        1e-14);
}

TEST_CASE("the cells of a box come with x fastest, and the simplices of a brick together") {
  CHECK(largest_difference(nodes_of({.box = Box{.cells = {17, 2, 3}}}, {.space = "L2"}), lattice({17, 2, 3}, true)) <
        1e-14);
  const Numbers centres = nodes_of({.box = Box{.cells = {17, 3}, .element = "triangle"}}, {.space = "L2"});
  Numbers of_pairs;
  for (std::size_t i = 0; i < centres.size(); i += 4) {
    of_pairs.insert(of_pairs.end(), {(centres[i] + centres[i + 2]) / 2, (centres[i + 1] + centres[i + 3]) / 2});
  }
  CHECK(largest_difference(of_pairs, lattice({17, 3}, true)) < 1e-14);
}

TEST_CASE("a mesh from arrays keeps the order of its vertices and cells, through orders and refinements") {
  for (const ArrayMesh& given : {quadrilaterals_and_triangles(), hexahedra_and_prisms(), tetrahedra()}) {
    Mesh refined = given.mesh();
    refined.refine = 1;
    CHECK(largest_difference(nodes_of(given.mesh(), {}), given.vertices.values) < 1e-14);
    CHECK(largest_difference(nodes_of(refined, {.space = "L2", .coarsen = 1}), given.centres()) < 1e-14);
    const Numbers vertices = nodes_of(refined, {});
    CHECK(starts_with(vertices, given.vertices.values));
    CHECK(largest_difference(nodes_of(given.mesh(), {.order = 2}), vertices) < 1e-14);
    CHECK(starts_with(nodes_of(refined, {.order = 3}), vertices));

    const std::size_t dimension = given.vertices.shape[1], siblings = std::size_t{1} << dimension;
    const Numbers children = nodes_of(refined, {.space = "L2"});
    Numbers means(children.size() / siblings);
    for (std::size_t i = 0; i < children.size(); ++i) {
      means[i / (siblings * dimension) * dimension + i % dimension] += children[i] / static_cast<double>(siblings);
    }
    CHECK(largest_difference(means, given.centres()) < 1e-14);
  }
}

TEST_CASE("other nodes follow the vertices as the cells meet them") {
  const Mesh mesh{.vertices = {{0, 0}, {4, 0}, {0, 4}, {4, 4}, {8, 0}}, .cells = {{1, 3, 2}, {1, 4, 3}, {0, 1, 2}}};
  CHECK(largest_difference(nodes_of(mesh, {.order = 2}),
                           Numbers{0, 0, 4, 0, 0, 4, 4, 4, 8, 0, 4, 2, 2, 4, 2, 2, 6, 0, 6, 2, 2, 0, 0, 2}) < 1e-14);
}

TEST_CASE("of curved cells the corners come first, and a refinement has their nodes of order 2") {
  Mesh mesh{
      .vertices =
          {{1.0, -0.2}, {0, 0}, {2, 0}, {1, 1}, {0, 2}, {0, 1}, {2, 2}, {2, 1}, {1.0, 2.3}, {4, 0}, {3, 0}, {3.1, 1.1}},
      .cells = {{2, 6, 4, 7, 8, 3}, {1, 2, 4, 0, 3, 5}, {2, 9, 6, 10, 11, 7}}};
  const Numbers quadratic = nodes_of(mesh, {.order = 2});
  CHECK(largest_difference(quadratic, Numbers{0, 0,   2, 0, 0, 2,    2, 2, 4, 0, 2,   1,
                                              1, 2.3, 1, 1, 1, -0.2, 0, 1, 3, 0, 3.1, 1.1}) < 1e-14);
  mesh.refine = 2;
  CHECK(starts_with(nodes_of(mesh, {}), quadratic));
}

TEST_CASE("the two sides of a crack keep their places on any ranks") {
  // Vertices 3 and 9 are at the mouth of a crack along y = 1, from x = 0 to 1.
  const Mesh mesh{.vertices = {{0, 0}, {1, 0}, {2, 0}, {0, 1}, {1, 1}, {2, 1}, {0, 2}, {1, 2}, {2, 2}, {0, 1}},
                  .cells = {{9, 4, 7, 6}, {0, 1, 4, 3}, {1, 2, 5, 4}, {4, 5, 8, 7}},
                  .refine = 2};
  Definition definition = on_mesh(mesh, {.order = 2}, {.order = 2});
  definition.pde["residual"] = "inner(grad(u), grad(test(u))) + (u - y - m)*test(u)";
  const Problem spread(definition, all_ranks), whole(definition, one_rank);
  Numbers parameter(whole.parameter_dofs());
  std::mt19937 random(4);
  std::ranges::generate(parameter, [&] { return std::uniform_real_distribution(0.0, 0.1)(random); });
  const Numbers state = spread.forward(parameter);
  CHECK(largest_difference(state, whole.forward(parameter)) < 1e-9);
  CHECK(state[9] > state[3] + 0.1);
}

TEST_CASE("the components of a field come one after the other") {
  const ArrayMesh given = quadrilaterals_and_triangles();
  Numbers expected = at_rows(given.vertices, [](Coordinates p) { return p[1]; });
  std::ranges::copy(at_rows(given.vertices, [](Coordinates p) { return 2 * p[0]; }), std::back_inserter(expected));
  const Problem problem(on_mesh(given.mesh(), {}, {.components = 2}), all_ranks);
  CHECK(largest_difference(problem.interpolate("[y, 2*x]"), expected) < 1e-14);
}

TEST_SUITE_END();

}  // namespace fields_test
