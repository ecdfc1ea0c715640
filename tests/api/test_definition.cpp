#include <fstream>

#include "api/small_problem.hpp"
#include "base/scratch_folder.hpp"

namespace infem::api {
namespace {

TEST_CASE("source-2d as a lambda and as a file has one cost") {
  const Definition file = load(INFEM_EXAMPLES "/source-2d/problem.toml", {"mesh.box.cells=[12,12]"});
  Definition program = file;
  program.pde = Pde{.residual =
                        [](const Names& at) {
                          const Traced u = at["u"];
                          const Traced f = 1 + 8 * exp(-30 * (pow(at["x"] - 0.5, 2) + pow(at["y"] - 0.5, 2)));
                          return exp(at["m"]) * inner(grad(u), grad(test(u))) - f * test(u);
                        },
                    .dirichlet = Dirichlet{.on = {"left", "right"}, .value = 0}};
  const double cost = Problem(program).find_map().cost;
  const ScratchFolder folder;
  Definition only_map = file;
  only_map.laplace = {};
  const std::string summary = run(only_map, folder.path()).json;
  const std::size_t at = summary.find("\"cost\":", summary.find("\"map\":"));
  CHECK(cost == doctest::Approx(std::stod(summary.substr(at + 7))).epsilon(1e-12));
}

TEST_CASE("a function is traced once, and stands wherever an expression does") {
  int calls = 0;
  Definition text = small_definition(), program = text;
  text.mesh["regions"] = Named{{"low", "y < 0.5"}};
  text.pde["define"] = Named{{"k", Named{{"low", "2 + x"}, {"default", 1}}}, {"w", {1, "x"}}};
  text.pde["residual"] = "k*exp(m)*inner(grad(u), grad(test(u))) + dot(w, grad(u))*test(u) - test(u)";
  text.data["observe"] = "u^2";
  program.mesh["regions"] = Named{{"low", [](const Names& at) { return at["y"] < 0.5; }}};
  program.pde["define"] = Named{{"k", Named{{"low", [](const Names& at) { return 2 + at["x"]; }}, {"default", 1}}},
                                {"w", {1, [&](const Names& at) { return ++calls, at["x"]; }}}};
  program.pde["residual"] = [&](const Names& at) {
    ++calls;
    const Traced u = at["u"];
    Traced flow = 0;
    for (int axis = 0; axis < at.dimension(); ++axis) flow += at["w"][axis] * grad(u)[axis];
    return at["k"] * exp(at["m"]) * sum(Traced{grad(u)[0] * grad(test(u))[0], grad(u)[1] * grad(test(u))[1]}) +
           (flow - 1) * test(u);
  };
  program.data["observe"] = [](const Names& at) { return at["u"] * at["u"]; };
  program.prior["mean"] = [](const Names& at) { return 0.1 * at["y"]; };
  const Numbers m = random_numbers(30, 1, 0.3);
  CHECK(Problem(program).cost(m) == doctest::Approx(Problem(text).cost(m)).epsilon(1e-11));
  CHECK(calls == 2);
}

TEST_CASE("errors name the line of the program and the key") {
  const auto with = [](Value Definition::* table, const char* key, const Value& value) {
    Definition definition = small_definition();
    (definition.*table)[key] = value;
    return Problem(definition);
  };
  const Value negative = -1;
  const std::string place = "test_definition.cpp:" + std::to_string(__LINE__ - 1);
  CHECK_REFUSED(with(&Definition::prior, "gamma", negative), place + ": prior.gamma");
  CHECK_REFUSED(with(&Definition::prior, "gama", 1), "the nearest known key is prior.gamma");
  CHECK_REFUSED(with(&Definition::pde, "residual", [](const Names& at) { return at["v"]; }),
                "pde.residual: unknown name \"v\"");
  CHECK_REFUSED(with(&Definition::pde, "residual", [](const Names& at) { return grad(at["u"]); }), "expected a scalar");
  CHECK_REFUSED(with(&Definition::pde, "residual", [](const Names& at) { return test(2 * at["u"]); }),
                "test takes a state");
  CHECK_REFUSED(with(&Definition::pde, "residual", [](const Names& at) { return NAN * test(at["u"]); }), "not finite");
  CHECK_REFUSED(with(&Definition::data, "observe", [](const Names& at) { return test(at["u"]); }),
                "only in a residual");
  CHECK_REFUSED(with(&Definition::pde, "define", Named{{"a", [](const Names& at) { return at["a"]; }}}), "cycle");
  CHECK_REFUSED(with(&Definition::output, "probes", Array{{2, 2}, {1, 2, 3}}), "an array of 2 by 2 holds 3 numbers");
  CHECK_REFUSED(grad(Traced(1)), "only inside a function");
  CHECK_REFUSED(Problem({}), "mesh is missing");
  CHECK_REFUSED(hardware({.threads = 0}), "threads is 0");

  Traced kept;
  static_cast<void>(Problem(small_definition())
                        .evaluate([&](const Names& at) { return kept = at["m"]; }, {{2}, {0, 0}}, Numbers(30)));
  Definition other = small_definition();
  other.parameter = Named{{"k", Space{}}};
  other.pde["residual"] = [&](const Names& at) { return kept * test(at["u"]); };
  CHECK_REFUSED(Problem(other), "unknown name \"m\"");
}

TEST_CASE("readings from arrays are those of a file") {
  const ScratchFolder folder;
  std::ofstream(folder.path() / "data.csv") << "x,y,value,noise_std\n0.2,0.3,0.11,0.01\n0.7,0.6,0.25,0.02\n";
  Definition file = small_definition(), arrays = file;
  file.data = Data{.file = folder.path() / "data.csv"};
  arrays.data = Data{.points = Array{{3, 2}, {0.2, 0.3, 0.5, 0.5, 0.7, 0.6}},
                     .value = Numbers{0.11, NAN, 0.25},
                     .noise_std = {0.01, 1, 0.02}};
  const Numbers m = random_numbers(30, 1, 0.3);
  CHECK(Problem(arrays).cost(m) == doctest::Approx(Problem(file).cost(m)).epsilon(1e-13));

  arrays.data["noise_std"] = {0.01, 1, 0};
  CHECK_REFUSED(Problem(arrays), "sensor 2 has 0");
  arrays.data["value"] = {1, 2};
  CHECK_REFUSED(Problem(arrays), "each of 3 sensors, but found 2");
  arrays.data["value"] = {};
  CHECK(Problem(arrays).observe(m).size() == 3);
  CHECK_REFUSED(Problem(arrays).find_map(), "needs readings");
  arrays.data["points"] = Array{{2, 3}, {0.2, 0.5, 0.7, 0.3, 0.5, 0.6}};
  CHECK_REFUSED(Problem(arrays), "points of 2 coordinates each, but found 2 by 3");
  arrays.data["points"] = {{0.5, 0.5}, {0.5, 7}};
  CHECK_REFUSED(Problem(arrays), "data.points[1]");
}

Traced over_readings(const Names& at, Traced (*loss)(const Traced&)) {
  const Traced residuals = at["predicted"] - at["observed"], noise_std = at["noise_std"];
  Traced total = 0;
  for (int i = 0; i < residuals.shape()[0]; ++i) total += loss(residuals[i] / noise_std[i]);
  return total;
}

TEST_CASE("a traced Gaussian misfit is the built-in one" * doctest::test_suite("parallel")) {
  Definition definition = small_definition();
  const Problem built_in(definition);
  definition.misfit = [](const Names& at) { return over_readings(at, [](const Traced& r) { return r * r / 2; }); };
  const Problem traced(definition);
  const MapPoint expected = built_in.find_map();
  CHECK(relative_distance(traced.find_map().parameter, expected.parameter) < 1e-6);
  const Laplace options{.rank = 5, .hessian = "gauss-newton"};
  CHECK(relative_distance(traced.laplace(expected.parameter, options).eigenvalues(),
                          built_in.laplace(expected.parameter, options).eigenvalues()) < 1e-6);
}

TEST_CASE("a heavy-tailed misfit has exact derivatives, and ignores an outlier") {
  Definition definition = small_definition();
  const Problem clean(definition);
  Numbers values = clean.observed();
  values[2] += 50 * clean.noise_std()[2];
  values[5] = NAN;
  definition.data = Data{.points = clean.sensors()[0].points, .value = values, .noise_std = clean.noise_std()};
  const MapPoint gaussian = Problem(definition).find_map();
  definition.misfit = [](const Names& at) {
    return over_readings(at, [](const Traced& r) { return 2 * log(1 + r * r / 3); });
  };
  const Problem robust(definition);
  CHECK(robust.verify().passed);
  const MapPoint fit = robust.find_map();
  CHECK(fit.converged);
  const auto error = [&](const MapPoint& of) {
    return std::abs(of.predicted[2] - clean.observed()[2]) / clean.noise_std()[2];
  };
  CHECK(error(fit) < 3);
  CHECK(error(gaussian) > 10);

  definition.misfit = [](const Names& at) { return sum(at["predicted"]) - 100; };
  CHECK_REFUSED(Problem(definition).find_map(), "must not be negative");
  definition.misfit = [](const Names& at) { return at["predicted"]; };
  CHECK_REFUSED(Problem(definition), "sum its entries");
}

}  // namespace
}  // namespace infem::api
