#include <map>

#include "api_fields/support.hpp"

namespace fields_test {
namespace {

double wavy(Coordinates p) { return std::sin(5 * p[0]) + std::exp(p[1]); }

/// Keeps the points of each call on this rank.
struct Recorder {
  std::vector<Array> calls;

  NodeFunction around(const std::function<double(Coordinates)>& function) {
    return {[this, function](const Array& points) { return pointwise(function).values(calls.emplace_back(points)); }};
  }
  /// Over all ranks.
  [[nodiscard]] int point_count() const {
    int count = 0;
    for (const Array& points : calls) count += static_cast<int>(points.shape[0]);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return count;
  }
};

Definition with_known(const Known& known, const Value& cells = {4, 3}, const Space& parameter = {}) {
  Definition definition = on_mesh(Mesh{.box = Box{.cells = cells}}, {}, parameter);
  definition.known = Named{{"k", known}};
  return definition;
}

/// An inversion in which `given` supplies every field that is not solved for.
Definition inversion(int cells, const std::function<Value(const char*, double (*)(Coordinates))>& given) {
  return {.mesh = Mesh{.box = Box{.cells = {cells, cells}}},
          .state = Named{{"u", Space{.order = 2}}},
          .parameter = Named{{"m", Space{}}},
          .pde = Pde{.residual = "exp(m)*inner(grad(u), grad(test(u))) - f*test(u)",
                     .define = Named{{"f", given("1 + x^2*y", [](Coordinates p) { return 1 + p[0] * p[0] * p[1]; })}},
                     .dirichlet = Dirichlet{.on = {"left", "top"}, .value = given("sin(5*x) + exp(y)", wavy)}},
          .prior = Prior{.mean = given("0.2*y^3", [](Coordinates p) { return 0.2 * std::pow(p[1], 3); }),
                         .gamma = given("1 + x", [](Coordinates p) { return 1 + p[0]; }),
                         .delta = 5},
          .data = Data{.noise_std = 0.1,
                       .synthetic = Synthetic{
                           .truth = given("sin(3*x)", [](Coordinates p) { return std::sin(3 * p[0]); }), .points = 5}}};
}

Value as_text(const char* text, double (* /*function*/)(Coordinates)) { return text; }
Value as_function(const char* /*text*/, double (*function)(Coordinates)) { return pointwise(function); }

}  // namespace

TEST_CASE("values on axes are indexed by x first, whichever way the axes run") {
  const auto trilinear = [](Coordinates p) { return 1 + 2 * p[0] - 3 * p[1] * p[2] + p[0] * p[1] * p[2]; };
  const Numbers x = {0, 0.3, 1}, y = {1.5, 0.6, 0.5, 0}, z = {1, 0};
  Array values{{3, 4, 2}, {}};
  for (const double a : x) {
    for (const double b : y) {
      for (const double c : z) values.values.push_back(trilinear(Numbers{a, b, c}));
    }
  }
  const Problem solid(with_known({.axes = {x, y, z}, .values = values}, {3, 2, 2}), one_rank);
  const Array nodes = solid.coordinates("m");
  CHECK(largest_difference(solid.interpolate("k"), at_rows(nodes, trilinear)) < 1e-14);
  // With two axes the last index is the component, and the values hold at every depth.
  const Problem layers(with_known({.axes = {x, y}, .values = values}, {3, 2, 2}), one_rank);
  CHECK(largest_difference(layers.interpolate("k[0] - k[1]"),
                           at_rows(nodes, [](Coordinates p) { return (p[0] - 3) * p[1]; })) < 1e-14);

  Known quarters{.axes = {{0.25, 0.75}, {0.25, 0.75}}, .values = {{1, 2}, {3, 4}}, .interpolation = "nearest"};
  CHECK(Problem(with_known(quarters, {4, 2}, {.space = "L2"}), one_rank).interpolate("k") ==
        Numbers{1, 1, 3, 3, 2, 2, 4, 4});
  quarters.values = Array{{2, 2}, {1, 2, 3, NAN}};
  const Problem with_gap(with_known(quarters, {2, 2}), one_rank);
  check_refusal([&] { static_cast<void>(with_gap.interpolate("k")); }, "no value at (0.75, 0.75)");
}

TEST_CASE("slips in a known field are named") {
  const Value axes = {{0, 1}, {0.0, 0.5, 1.0}};
  check_refusal(with_known({.axes = axes, .values = Array{{3, 2}, Numbers(6)}}), "but found 3 by 2; transpose them");
  check_refusal(with_known({.axes = axes, .values = Numbers(6)}), "the axes need 2 by 3 values");
  check_refusal(with_known({.axes = axes}), "known.k.values is missing");
  check_refusal(with_known({.values = Numbers(6)}), "known.k.axes is missing");
  check_refusal(with_known({.axes = {{0, 1}, {0, 1, 1}}, .values = 1}),
                "known.k.axes[1]: the coordinates must all rise");
  check_refusal(with_known({.axes = {{0, 1}, {0, 1}, {0, 1}}, .values = 1}), "along x and along y, but found");
  check_refusal(with_known({.interpolation = "nearest", .function = pointwise(wavy)}), "does not go with `function`");
  check_refusal(with_known({.function = "x"}), "name it in pde.define");

  Definition definition = on_mesh(Mesh{.box = Box{.cells = {2, 2}}}, {.components = 2});
  definition.pde["dirichlet"] = Dirichlet{.on = "left", .value = pointwise(wavy)};
  check_refusal(definition, "value: for 3 points the function must give 3 by 2 numbers");
  definition.pde["dirichlet"] = Dirichlet{.where = pointwise(wavy), .value = 0};
  check_refusal(definition, "cannot select faces");
  definition.pde["residual"] = pointwise(wavy);
  check_refusal(definition, "pde.residual: a function of the nodes cannot stand here");
}

TEST_CASE("coarse levels call a function once each") {
  Recorder recorder;
  Definition definition = inversion(64, as_function);
  definition.pde["dirichlet"]["value"] = recorder.around(wavy);
  const Map options{.rel_tolerance = 1e-6};
  const double cost = Problem(definition, one_rank).find_map(options).cost;
  CHECK(cost == doctest::Approx(Problem(inversion(64, as_text), one_rank).find_map(options).cost).epsilon(1e-8));
  REQUIRE(recorder.calls.size() == 2);
  CHECK(recorder.calls[0].shape[0] == 2 * 128 + 1);
  CHECK(recorder.calls[1].shape[0] == 2 * 64 + 1);
}

TEST_SUITE_BEGIN("parallel");

TEST_CASE("functions and expressions give one posterior, in groups of ranks too") {
  Hardware in_groups = all_ranks;
  MPI_Comm_size(MPI_COMM_WORLD, &in_groups.groups);
  const Problem given(inversion(4, as_function), in_groups), written(inversion(4, as_text), one_rank);
  CHECK(largest_difference(given.observed(), written.observed()) < 1e-9);
  const Numbers point = written.find_map().parameter;
  CHECK(given.cost(point) == doctest::Approx(written.cost(point)).epsilon(1e-9));
  const Laplace options{.rank = 3};
  CHECK(largest_difference(given.laplace(point, options).eigenvalues(), written.laplace(point, options).eigenvalues()) <
        1e-6);
}

TEST_CASE("a known function is called once, with each node on one rank") {
  Recorder recorder;
  const Problem problem(with_known({.function = recorder.around(wavy), .order = 3}, {4, 3}, {.order = 3}), all_ranks);
  CHECK(recorder.calls.empty());
  CHECK(largest_difference(problem.interpolate("k"), problem.interpolate("sin(5*x) + exp(y)")) < 1e-14);
  CHECK(largest_difference(problem.interpolate("k - exp(y)"), problem.interpolate("sin(5*x)")) < 1e-14);
  CHECK(recorder.calls.size() == 1);
  CHECK(recorder.point_count() == 13 * 10);

  const NodeFunction places{[](const Array& points) { return points; }};
  const Problem cells(with_known({.function = places, .order = 0, .components = 2}, {4, 3}, {.space = "L2"}),
                      all_ranks);
  CHECK(largest_difference(cells.interpolate("k[0] + 3*k[1]"), cells.interpolate("x + 3*y")) < 1e-14);
}

TEST_CASE("a mean is its function at the parameter's nodes, and no others are asked for") {
  Mesh mesh = tetrahedra().mesh();
  mesh.refine = 1;
  for (const Space& space : {Space{.order = 3}, Space{.order = 2, .coarsen = 1}, Space{.space = "L2"},
                             Space{.order = 2, .where = "z > 0.99"}}) {
    Recorder recorder;
    Definition definition = on_mesh(mesh, {}, space);
    definition.prior = Prior{.kind = "independent", .mean = recorder.around(wavy), .std = 1};
    const Problem problem(definition, all_ranks);
    CHECK(recorder.point_count() == problem.parameter_dofs());
    CHECK(problem.prior_mean() == problem.interpolate(pointwise(wavy)));
  }
}

TEST_CASE("a function needs values only on its faces, at its point or in its region") {
  const auto only_where = [](bool (*holds)(Coordinates)) {
    return pointwise([holds](Coordinates p) { return holds(p) ? wavy(p) : NAN; });
  };
  const auto make = [](const Value& on_top, const Value& at_pin, const Value& is_west, const Value& in_west) {
    Definition definition =
        on_mesh(Mesh{.box = Box{.cells = {4, 3}, .element = "triangle"}, .regions = Named{{"west", is_west}}},
                {.order = 2, .components = 2});
    definition.pde["dirichlet"] = {Dirichlet{.on = "top", .value = {1, on_top}},
                                   Dirichlet{.at = {1, 0}, .component = 0, .value = at_pin}};
    definition.prior = Prior{.kind = "independent", .mean = Named{{"west", in_west}, {"default", 3}}, .std = 1};
    return Problem(definition, all_ranks);
  };
  const Problem given = make(only_where([](Coordinates p) { return p[1] > 1 - 1e-9; }),
                             only_where([](Coordinates p) { return p[0] - p[1] > 1 - 1e-9; }),
                             pointwise([](Coordinates p) { return p[0] < 0.5 ? 1 : 0; }),
                             only_where([](Coordinates p) { return p[0] < 0.5 + 1e-9; }));
  const char* text = "sin(5*x) + exp(y)";
  const Problem written = make(text, text, "x < 0.5", text);
  CHECK(largest_difference(given.prior_mean(), written.prior_mean()) < 1e-14);
  CHECK(largest_difference(given.forward(given.prior_mean()), written.forward(given.prior_mean())) < 1e-9);
}

TEST_CASE("a function's failure at one node reaches every rank") {
  Definition definition = on_mesh(Mesh{.box = Box{.cells = {4, 3}}});
  definition.pde["initial_guess"] = pointwise([](Coordinates p) { return 1 / (2 - p[0] - p[1]); });
  check_refusal(definition, "pde.initial_guess: the function is inf at (1, 1)");
  definition.pde["initial_guess"] = pointwise([](Coordinates p) {
    if (p[0] + p[1] == 2) throw infem::InputError("beyond the survey");
    return 0.0;
  });
  check_refusal(definition, "beyond the survey");
}

TEST_SUITE_END();

}  // namespace fields_test
