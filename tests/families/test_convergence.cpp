// Each residual holds the strong form of a known solution, and each condition that solution's values.
#include <doctest/doctest.h>

#include "form/parser.hpp"
#include "model/pde_model.hpp"
#include "samples.hpp"

namespace infem::testing {
namespace {

/// A problem with the solutions `vector` and `scalar`, and the coefficient k.
class Manufactured {
 public:
  Manufactured(const MeshSource& mesh, std::vector<StateDescription> states, const std::string& residual) {
    const bool is_flat = mesh.dimension == 2;
    scope_.dimension = mesh.dimension;
    scope_.has_test_functions = scope_.has_normal = scope_.has_sides = true;
    scope_.known_fields["face_size"] = 1;
    scope_.definitions["k"] = {"1 + x*x/2", "k"};
    scope_.definitions["scalar"] = {is_flat ? "sin(2*x + y)" : "sin(2*x + y) * exp(z/2)", "scalar"};
    scope_.definitions["vector"] = {
        is_flat ? "[cos(x - 2*y), exp(x) * sin(y)]" : "[cos(x - 2*y + z), exp(x) * sin(y - z), sin(x*y + z)]",
        "vector"};
    for (const StateDescription& state : states) scope_.fields[state.name] = state.components;
    model_.mesh = mesh;
    model_.known = {{"face_size", "face_size", KnownField::FaceSize{}}};
    model_.parameters = {{{"m", 1}}};
    model_.parameters[0].prior.mean = value("0");
    model_.pde.quadrature_degree = 2 * states.front().order + 2;
    model_.pde.states = std::move(states);
    model_.pde.residual = {value(residual).components.front(), "residual"};
  }

  void fix(const Selection& faces, const std::string& text) { model_.pde.dirichlet.push_back({faces, value(text)}); }
  void add(const Selection& faces, const std::string& text) {
    model_.pde.boundary.push_back({faces, {value(text).components.front(), "density"}});
  }

  [[nodiscard]] Selection boundary(const std::string& where = "1") const {
    return {{"all"}, value(where).components.front(), "on"};
  }
  [[nodiscard]] static Selection facets() { return {{}, {}, "on", {{1, true}}}; }

  /// Over the mesh, of each entry of a list.
  [[nodiscard]] std::vector<double> means(const std::string& list) {
    model_.sensors = {{value(list), {}, SensorSet::Kind::region, {}, {{{"all"}, {}, "region"}}}};
    const PdeModel model(model_, Communicator::world(), {}, Reporter::silent());
    const Vector parameter = model.interpolate_parameter({value("0")});
    return model.predict(parameter);
  }

 private:
  [[nodiscard]] FieldValue value(const std::string& text) const {
    return {form::parse(text, scope_, "text").entries(), "value"};
  }

  form::Scope scope_;
  ModelDescription model_;
};

std::string squared(const std::string& text) { return "inner(" + text + ", " + text + ")"; }

/// A mesh and the next finer one, and an order to try on them.
struct Halving {
  std::string name;
  MeshSource coarse, fine;
  int order;
};

Halving of_root(const std::string& name, const RootMesh& root, int refinements, int order) {
  const auto shared = std::make_shared<RootMesh>(root);
  return {name, {shared, refinements}, {shared, refinements + 1}, order};
}

Halving of_box(int dimension, bool simplices, std::int64_t cells, int order) {
  const auto box = [&](std::int64_t count) {
    return Box{dimension, {count, count, dimension == 3 ? count : 1}, {}, {0.5, 0.4, 0.6}, simplices};
  };
  return {simplices ? "box of simplices" : "box", box(cells), box(2 * cells), order};
}

/// Each of `squared_errors(mesh, order)` must fall at `order` plus its entry of `gains`.
template <class Errors>
void check_orders(const Errors& squared_errors, const std::vector<int>& gains,
                  std::vector<Halving> halvings = {of_box(3, false, 2, 2), of_root("mixed", mixed_in_space(), 1, 1)}) {
  for (int order = 1; order <= 3; ++order) {
    halvings.push_back(of_root("curved", curved(mixed_in_plane()), 1, order));
    halvings.push_back(of_box(2, true, order < 3 ? 8 : 4, order));
  }
  for (const Halving& halving : halvings) {
    CAPTURE(halving.name);
    CAPTURE(halving.fine.dimension);
    CAPTURE(halving.order);
    const std::vector<double> before = squared_errors(halving.coarse, halving.order);
    const std::vector<double> after = squared_errors(halving.fine, halving.order);
    for (std::size_t i = 0; i < gains.size(); ++i) {
      CAPTURE(i);
      CHECK(std::log2(before[i] / after[i]) / 2 > halving.order + gains[i] - 0.25);
    }
  }
}

TEST_CASE("H(curl) converges at its order, with given tangential values") {
  const auto squared_errors = [](const MeshSource& mesh, int order) {
    const std::string flux = "k * curl(vector)";
    const std::string source =
        mesh.dimension == 2 ? "[grad(" + flux + ")[1], -grad(" + flux + ")[0]]" : "curl(" + flux + ")";
    Manufactured problem(mesh, {{{"u", order, mesh.dimension, Family::hcurl}}},
                         "k * inner(curl(u), curl(test(u))) + dot(u - vector - " + source + ", test(u))");
    problem.fix(problem.boundary(), "vector");
    return problem.means("[" + squared("u - vector") + ", " + squared("curl(u - vector)") + "]");
  };
  check_orders(squared_errors, {0, 0});
}

TEST_CASE("H(div) with L2 converges at its order, with given fluxes and pressures") {
  const auto squared_errors = [](const MeshSource& mesh, int order) {
    Manufactured problem(mesh, {{{"u", order, mesh.dimension, Family::hdiv}}, {{"p", order - 1, 1, Family::l2}}},
                         "dot(u, test(u)) / k - p * div(test(u)) - div(u + k * grad(scalar)) * test(p)");
    problem.fix(problem.boundary("x > 0.25"), "-k * grad(scalar)");
    problem.add(problem.boundary(), "scalar * dot(n, test(u))");
    return problem.means("[" + squared("u + k * grad(scalar)") + ", " + squared("div(u + k * grad(scalar))") +
                         ", (p - scalar)^2]");
  };
  check_orders(squared_errors, {0, 0, 0});
}

TEST_CASE("the interior penalty method converges at its order") {
  const auto squared_errors = [](const MeshSource& mesh, int order) {
    const std::string penalty = std::to_string(6 * (order + 1) * (order + 1)) + " / face_size";
    Manufactured problem(mesh, {{{"u", order, 1, Family::l2}}},
                         "k * dot(grad(u), grad(test(u))) + div(k * grad(scalar)) * test(u)");
    problem.add(Manufactured::facets(), "k * (" + penalty +
                                            " * jump(u) * jump(test(u)) - dot(avg(grad(u)) * jump(test(u)) + "
                                            "avg(grad(test(u))) * jump(u), n))");
    problem.add(problem.boundary(), "k * (" + penalty +
                                        " * (u - scalar) * test(u) - dot(grad(u) * test(u) + grad(test(u)) * (u - "
                                        "scalar), n))");
    return problem.means("[(u - scalar)^2, " + squared("grad(u - scalar)") + "]");
  };
  check_orders(squared_errors, {1, 0});
}

TEST_CASE("Taylor-Hood elements converge at their order in enclosed flow, and keep the mean of the pressure") {
  const auto squared_errors = [](const MeshSource& mesh, int order) {
    Manufactured problem(mesh, {{{"u", order + 1, mesh.dimension}}, {{"p", order}, 0.7}},
                         "2*k * inner(sym(grad(u)), sym(grad(test(u)))) - p * div(test(u)) - div(u - vector) * test(p) "
                         "+ dot(div(2*k * sym(grad(vector))) - grad(scalar), test(u))");
    problem.fix(problem.boundary(), "vector");
    std::vector<double> means = problem.means("[" + squared("u - vector") + ", " + squared("grad(u - vector)") + ", " +
                                              squared("grad(p - scalar)") + ", p]");
    CHECK(means.back() == doctest::Approx(0.7).epsilon(1e-9));
    return means;
  };
  check_orders(squared_errors, {2, 1, 0}, {of_box(3, false, 2, 1), of_box(3, true, 2, 1)});
}

}  // namespace
}  // namespace infem::testing
