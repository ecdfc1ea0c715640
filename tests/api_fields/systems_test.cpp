#include "api_fields/support.hpp"

namespace fields_test {
namespace {

/// Each state is the projection of a linear field, which its space holds. The mean of p is then shifted to 2.
Definition projections(const ArrayMesh& given) {
  const bool is_plane = given.vertices.shape[1] == 2;
  return {.mesh = given.mesh(),
          .state = Named{{"e", Space{.space = "Hcurl", .order = 2}},
                         {"p", Space{.mean = 2}},
                         {"c", Space{.space = "L2", .order = 1, .components = 2}},
                         {"q", Space{.space = "Hdiv", .order = 2}}},
          .parameter = Named{{"m", Space{}}},
          .pde = Pde{.residual =
                         "dot(e - w, test(e)) + (p - x - m)*test(p) + dot(c - [y, 3*x], test(c)) + dot(q + w, test(q))",
                     .quadrature_degree = 4,
                     .define = Named{{"w", is_plane ? "[1 + y, 2*x - y]" : "[1 + y, 2*x - z, x + z]"}}}};
}

}  // namespace

TEST_SUITE_BEGIN("parallel");

TEST_CASE("the states of a system follow each other in an order that does not depend on the ranks") {
  for (const ArrayMesh& given : {quadrilaterals_and_triangles(), hexahedra_and_prisms(), tetrahedra()}) {
    const Problem spread(projections(given), all_ranks), whole(projections(given), one_rank);
    const Numbers parameter = whole.prior_mean(), state = spread.forward(parameter);
    CHECK(largest_difference(state, whole.forward(parameter)) < 1e-9);

    const Field &p = spread.fields()[1], &c = spread.fields()[2], &q = spread.fields()[3];
    CHECK(q.space == "Hdiv");
    CHECK(q.offset + q.nodes == std::ssize(state));
    CHECK(std::cmp_equal(spread.coordinates("q").shape[0], q.nodes));
    const auto part = [&](const Field& field, int component) {
      return std::span(state).subspan(field.offset + component * field.nodes, field.nodes);
    };
    CHECK(largest_difference(part(p, 0), at_rows(given.vertices, [](Coordinates x) { return x[0] + 1.5; })) < 1e-9);
    const Array nodes = spread.coordinates("c");
    CHECK(largest_difference(part(c, 1), at_rows(nodes, [](Coordinates x) { return 3 * x[0]; })) < 1e-9);

    const Array errors = spread.evaluate("dot(e - w, e - w) + dot(q + w, q + w)", spread.coordinates("e"), {}, state);
    CHECK(largest_difference(errors.values, Numbers(errors.shape[0])) < 1e-18);
  }
}

TEST_CASE("the nodes of L2 come cell by cell, in the order of the mesh") {
  const ArrayMesh given = quadrilaterals_and_triangles();
  const Array nodes = Problem(projections(given), all_ranks).coordinates("c");
  Numbers centres;
  for (std::size_t row = 0; const Numbers& cell : given.cells) {
    centres.resize(centres.size() + 2);
    for (std::size_t corner = 0; corner < cell.size(); ++corner, ++row) {
      for (const int axis : {0, 1})
        centres.end()[axis - 2] += row_of(nodes, row)[axis] / static_cast<double>(cell.size());
    }
  }
  CHECK(largest_difference(centres, given.centres()) < 1e-14);
}

TEST_CASE("a traced facet term gives the two-point fluxes of finite volumes") {
  const auto between = [](const Names& at) {
    return avg(exp(at["m"])) / at["face_size"] * jump(at["u"]) * jump(test(at["u"]));
  };
  Definition definition = on_mesh(Mesh{.box = Box{.cells = {4, 2}, .upper = {2, 1}}}, {.space = "L2"});
  definition.pde = Pde{.residual = "0",
                       .boundary = {Term{.on = "left", .residual = "2/face_size * u * test(u)"},
                                    Term{.on = "right", .residual = "-test(u)"}},
                       .facet = Term{.residual = between}};
  const Problem problem(definition, all_ranks);
  const Numbers expected = at_rows(problem.coordinates("u"), [](Coordinates x) { return x[0]; });
  CHECK(largest_difference(problem.forward(problem.prior_mean()), expected) < 1e-10);
  definition.pde["residual"] = [](const Names& at) { return jump(at["u"]) * test(at["u"]); };
  check_refusal(definition, "jump and avg exist only on faces between cells");
}

TEST_SUITE_END();

}  // namespace fields_test
