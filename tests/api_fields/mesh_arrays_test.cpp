#include "api_fields/support.hpp"

namespace fields_test {
namespace {

/// Three squares in a row, from x = 0 to 3.
Mesh strip() {
  return {.vertices = {{0, 0}, {1, 0}, {2, 0}, {3, 0}, {0, 1}, {1, 1}, {2, 1}, {3, 1}},
          .cells = {{0, 1, 5, 4}, {1, 2, 6, 5}, {2, 3, 7, 6}}};
}

void check_strip_refusal(Value Mesh::* key, const Value& value, const std::string& words) {
  Mesh mesh = strip();
  mesh.*key = value;
  check_refusal(on_mesh(mesh), words);
}

double area_of(const Mesh& mesh) {
  const Problem problem(on_mesh(mesh), one_rank);
  const Numbers shares = problem.apply(Operator::mass, problem.interpolate(1));
  return std::reduce(shares.begin(), shares.end());
}

}  // namespace

TEST_SUITE_BEGIN("parallel");

TEST_CASE("listed regions, boundaries and interfaces carry a layered solution") {
  Mesh mesh = strip();
  mesh.refine = 1;
  mesh.regions = Named{{"clay", Numbers{1}}, {"sand", Numbers{0, 0, 1}}, {"first", "x < 1"}};  // numbers, and a mask
  mesh.boundaries = Named{{"inlet", Array{{1, 2}, {4, 0}}}, {"outlet", {3, 7}}};
  mesh.interfaces = Named{{"drain", Array{{1, 2}, {1, 5}}}};
  Definition definition = on_mesh(mesh);
  definition.pde = Pde{.residual = "k*exp(m)*inner(grad(u), grad(test(u)))",
                       .define = Named{{"k", Named{{"first", 1}, {"clay", 0.5}, {"sand", 4}}}},
                       .boundary = Term{.on = "outlet", .residual = "-2*test(u)"},
                       .facet = Term{.on = "drain", .residual = "test(u)"},
                       .dirichlet = Dirichlet{.on = "inlet", .value = 0}};
  const Problem problem(definition, all_ranks);
  const Numbers state = problem.forward(problem.interpolate(0));
  // The flux is 1 up to the drain and 2 beyond it.
  CHECK(largest_difference(std::span(state).first(8), Numbers{0, 1, 5, 5.5, 0, 1, 5, 5.5}) < 1e-9);
}

TEST_CASE("point and cell data go by the user's numbers") {
  const ArrayMesh given = quadrilaterals_and_triangles();
  Numbers on_vertices(given.vertices.shape[0]), on_cells(given.cells.size()), markers;
  std::iota(on_vertices.begin(), on_vertices.end(), 10);
  std::iota(on_cells.begin(), on_cells.end(), 0);
  for (const double cell : on_cells) markers.push_back(cell < 5 ? 7 : 9);
  Mesh mesh = given.mesh();
  mesh.point_data = Named{{"head", on_vertices}, {"place", given.vertices}};
  mesh.cell_data = Named{{"number", on_cells}, {"material", markers}};
  Definition definition = on_mesh(mesh);
  definition.parameter["c"] = Space{.space = "L2"};
  definition.known =
      Named{{"h", Known{.array = "head"}}, {"p", Known{.array = "place"}}, {"k", Known{.array = "number"}}};
  definition.pde["define"] = Named{{"by_marker", Named{{"7", 7}, {"9", 9}}}};
  const Problem problem(definition, all_ranks);
  const auto joined = [](Numbers first, const Numbers& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  };
  CHECK(largest_difference(problem.interpolate(Named{{"m", "h + p[1] - y"}, {"c", "k"}}),
                           joined(on_vertices, on_cells)) < 1e-13);
  CHECK(largest_difference(problem.interpolate(Named{{"m", "h"}, {"c", "by_marker"}}), joined(on_vertices, markers)) <
        1e-13);
}

TEST_SUITE_END();

TEST_CASE("a mesh may have blocks of cells, a constant z, curved cells, or be the text of a file") {
  const Array flat{{5, 3}, {0, 0, 2, 1, 0, 2, 1, 1, 2, 0, 1, 2, 3, 0, 2}};
  CHECK(area_of({.vertices = flat, .cells = {Array{{1, 4}, {0, 3, 2, 1}}, Array{{1, 3}, {1, 4, 2}}}}) ==
        doctest::Approx(2).epsilon(1e-13));
  // A parabola that bulges by 1/4 over an edge of length 1 adds 1/6.
  CHECK(area_of({.vertices = {{0, 0}, {1, 0}, {0, 1}, {0.5, -0.25}, {0.5, 0.5}, {0.0, 0.5}},
                 .cells = Array{{1, 6}, {0, 1, 2, 3, 4, 5}},
                 .boundaries = Named{{"arc", Array{{1, 3}, {0, 1, 3}}}}}) ==
        doctest::Approx(0.5 + 1.0 / 6).epsilon(1e-13));
  const std::string text =
      "MFEM mesh v1.0\ndimension\n2\nelements\n1\n1 2 0 1 2\nboundary\n0\nvertices\n3\n2\n0 0\n3 0\n";
  CHECK(area_of({.text = text + "0 2\n"}) == doctest::Approx(3).epsilon(1e-13));
  check_refusal(on_mesh(Mesh{.text = text + "0 two\n"}), "mesh.text:14: ");
}

TEST_CASE("an array too large for a list is a mesh too") {
  const ArrayMesh given = shuffled_mesh(2, 48, {{{0, 1, 3, 2}}}, 5);
  Array cells{{given.cells.size(), 4}, {}};
  for (const Numbers& cell : given.cells) cells.values.insert(cells.values.end(), cell.begin(), cell.end());
  CHECK(area_of({.vertices = given.vertices, .cells = cells}) == doctest::Approx(1).epsilon(1e-12));
}

TEST_CASE("slips in the arrays of a mesh are named") {
  const auto cells = &Mesh::cells;
  check_strip_refusal(cells, {{1, 2, 6, 5}, {2, 3, 7, 6}, {3, 4, 8, 7}}, "mesh.cells[2]: there is no vertex 8");
  check_strip_refusal(cells, Array{{1, 4}, {3, 4, 8, 7}}, "If yours count from 1, subtract 1");
  check_strip_refusal(cells, Array{{1, 4}, {0, 1, 5, -1}}, "mesh.cells[0]: there is no vertex -1");
  check_strip_refusal(cells, Array{{1, 4}, {0, 1, 5, 4.5}}, "there is no vertex 4.5");
  check_strip_refusal(cells, Array{{1, 4}, {0, 1, 5, NAN}}, "mesh.cells[0][3]: expected a finite number");
  check_strip_refusal(cells, Array{{3, 5}, Numbers(15)}, "transpose the array");
  check_strip_refusal(cells, Array{{1, 2}, {0, 1}}, "edges go in mesh.boundaries");
  check_strip_refusal(cells, Array{{0, 3}, {}}, "expected at least one cell");
  check_strip_refusal(cells, 3, "expected a list");
  check_strip_refusal(cells, {}, "mesh.cells is missing");
  check_strip_refusal(cells, {{0, 1, 5, 4}, {1, 2, 6, 5}}, "vertex 3 is in no cell (unused vertices: 2 of 8)");
  check_strip_refusal(cells, {{0, 1, 5, 4}, {1, 5, 4, 0}, {1, 2, 6, 5}, {2, 3, 7, 6}}, "cell 1 has the same vertices");
  check_strip_refusal(cells, {{0, 1, 4, 5}, {1, 2, 6, 5}, {2, 3, 7, 6}}, "Check the order of its corners");
  check_strip_refusal(cells, {{0, 1, 5, 4}, {2, 3, 7, 6}}, "no two cells share a face");
  check_strip_refusal(&Mesh::vertices, Array{{2, 8}, Numbers(16)}, "found 2 by 8 numbers; transpose them");
  check_strip_refusal(&Mesh::vertices, {}, "this goes with mesh.vertices");
  check_strip_refusal(&Mesh::box, Box{.cells = {2, 2}}, "mesh.box is given too");
  check_strip_refusal(&Mesh::regions, Named{{"a", {1, 3}}}, "mesh.regions.a: there is no cell 3");
  check_strip_refusal(&Mesh::regions, Named{{"all", {0, 1}}}, "this name has a meaning");
  check_strip_refusal(&Mesh::boundaries, Named{{"a", {0, 5}}}, "is no face of any cell");
  check_strip_refusal(&Mesh::boundaries, Named{{"a", {0, 1, 2}}}, "a face is a row of 2");
  check_strip_refusal(&Mesh::point_data, Named{{"a", Numbers(3)}}, "for each of the 8 vertices");
  check_strip_refusal(&Mesh::cell_data, Named{{"a", Numbers(8)}}, "for each of the 3 cells");
  check_refusal(on_mesh(Mesh{.box = Box{.cells = {2, 2}}, .regions = Named{{"a", {0, 1}}}}),
                "a list goes with mesh.vertices");

  const Value tilted = {{0, 0, 0}, {1, 0, 0}, {2, 0, 1}, {0, 1, 1}, {1, 1, 0}, {2, 1, 0}};
  check_refusal(on_mesh(Mesh{.vertices = tilted, .cells = {0, 1, 4}}), "a surface in space is no mesh");
  check_refusal(on_mesh(Mesh{.vertices = tilted, .cells = {{0, 1, 4, 3}, {1, 2, 5, 4}}}),
                "a row of 4 is a tetrahedron");
  check_refusal(on_mesh(Mesh{.vertices = {{0, 0, 0}, {1, 0, 0}, {0, 0, 1}}, .cells = {0, 1, 2}}), "constant y");
}

}  // namespace fields_test
