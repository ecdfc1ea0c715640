#include <doctest/doctest.h>

#include <numbers>

#include "infem/errors.hpp"
#include "model/given/field_values.hpp"
#include "model/groups/model_groups.hpp"
#include "model/pde_model.hpp"
#include "model/reduced_problem.hpp"
#include "support/forms.hpp"
#include "support/meshes.hpp"

namespace infem {
namespace {

form::Expr parse(const std::string& text, int dimension) {
  return form::parse_scalar(text, {dimension, {{"u", 1}, {"m", 1}}, true, true, {}}, "text");
}

FieldValue value(const std::string& text, int dimension = 2) { return {{parse(text, dimension)}, "value"}; }

ModelDescription describe(const std::string& residual, Box box = {2, {7, 5, 1}}, int order = 2) {
  ModelDescription model;
  model.mesh = box;
  model.parameters = {{{"m", 1}}};
  model.pde = {{{{"u", order}}}, 2 * order + 2, {parse(residual, box.dimension), "residual"}, {}, {}};
  model.pde.dirichlet = {{{{"left"}, {}, "on"}, value("1 + y")}};
  model.parameters[0].prior.mean = value("0.1*x");
  // On the Dirichlet boundary, beside it, and inside.
  model.sensors = {{value("u"), {{{0, 0.5, 0}, {0.02, 0.3, 0}, {0.5, 0.5, 0}, {0.9, 0.2, 0}}, {"a", "b", "c", "d"}}}};
  return model;
}

PdeModel build(const ModelDescription& description, const Communicator& ranks = Communicator::world()) {
  return {description, ranks, {}, Reporter::silent()};
}

constexpr const char* darcy = "exp(m) * inner(grad(u), grad(test(u))) - test(u)";

/// The order of the remainder of the misfit's second-order Taylor expansion.
double remainder_order(const PdeModel& model, HessianKind kind) {
  const auto problem = model.inverse_problem({{0.3, 0.2, 0.9, 0.1}, {0.1, 0.1, 0.1, 0.1}});
  const Vector at = model.interpolate_parameter({value("0.4*sin(3*x) + 0.3*y")});
  const Vector direction = model.interpolate_parameter({value("cos(2*x*y) - x")});
  const auto point = problem->linearize(at, {});
  const double slope = dot(point->misfit_gradient(), direction);
  const double curvature = dot(point->apply_misfit_hessian(direction, kind, 1e-12), direction);
  const auto remainder = [&](double h) {
    Vector moved = at;
    moved.add(h, direction);
    return problem->linearize(moved, {.nearby = point.get()})->misfit() - point->misfit() - h * slope -
           h * h / 2 * curvature;
  };
  return std::log2(remainder(1e-2) / remainder(5e-3));
}

/// The largest error at the nodes of a nonlinear problem whose solution is known.
double manufactured_error(const std::shared_ptr<const Mesh>& mesh, int order) {
  const std::string exact = mesh->dimension == 2 ? "sin(2*x + y)" : "sin(2*x + y)*exp(z/2)";
  ModelDescription model = describe("(1 + u^2 + x)*inner(grad(u), grad(test(u))) + m*u*test(u) + div((1 + (" + exact +
                                        ")^2 + x)*grad(" + exact + "))*test(u)",
                                    Box{mesh->dimension}, order);
  model.pde.dirichlet = {{{{"all"}, {}, "on"}, value(exact, mesh->dimension)}};
  model.solver = SolverKind::multigrid;
  model.sensors.clear();
  const Discretization parts(model, std::make_shared<ModelMesh>(mesh, cpu_device(), MeshSource(), model.known),
                             cpu_device(), Reporter::silent());
  Vector error = SurveySolution(parts.survey, Vector(parts.parameters.layout()), {}).state();
  error.add(-1, interpolate(*parts.mesh, *parts.pde.state_space()[0].carrier(), value(exact, mesh->dimension)));
  return norm(error) / std::sqrt(static_cast<double>(error.global_size()));
}

TEST_CASE("solutions converge at the theoretical order on distorted cells") {
  for (const int dimension : {2, 3}) {
    const RootMesh root = testing::distorted_mesh(dimension, 2);
    for (int order = 1; order <= 4; ++order) {
      CAPTURE(dimension);
      CAPTURE(order);
      const int refinements = (order == 1 ? 2 : 0) + (dimension == 2 ? 1 : 0);
      const auto mesh = make_mesh(root, refinements + 1, Communicator::world());
      CHECK(std::log2(manufactured_error(mesh->coarser, order) / manufactured_error(mesh, order)) > order + 0.7);
    }
  }
}

TEST_CASE("samples of the prior have its variance, and its precision inverts its covariance") {
  for (const auto kind : {PriorDescription::Kind::bilaplacian, PriorDescription::Kind::laplacian}) {
    ModelDescription description = describe(darcy);
    description.parameters[0].prior = {
        kind,      0.3, 5, {{{2, -0.9, 0}, {-0.9, 0.6, 0}, {0, 0, 1}}}, kind == PriorDescription::Kind::bilaplacian,
        value("0")};
    const PdeModel model = build(description);
    const std::vector<Probe> probes = model.parameter_probes({{{0.3, 0.4, 0}, {0.45, 0.25, 0}}, {"a", "b"}});
    Vector difference = probes[0].functional;  // its variance depends on the anisotropy
    difference.add(-1, probes[1].functional);
    CHECK(testing::relative_difference(
              model.prior().apply_precision(model.prior().apply_covariance(difference, full_accuracy)), difference) <
          1e-10);
    for (const Vector& functional : {probes[0].functional, difference}) {
      constexpr int count = 4000;
      double sum = 0;
      for (int key = 0; key < count; ++key) sum += std::pow(dot(functional, model.prior().sample(key)), 2);
      CHECK(std::abs(sum / count / model.prior().variance(functional) - 1) < 4 * std::sqrt(2.0 / count));
    }
  }
}

TEST_CASE("a prior in a box is solved as exactly by its axes as by multigrid" * doctest::test_suite("parallel")) {
  for (const Box& box :
       {Box{2, {7, 5, 1}, {1, -2, 0}, {4, -1.5, 1}}, Box{2, {3, 1, 1}}, Box{3, {4, 6, 8}, {}, {1, 2, 0.5}}}) {
    for (const int order : {1, 2, 3}) {
      CAPTURE(box.cells[0]);
      CAPTURE(order);
      ModelDescription description = describe(darcy, box, 1);
      description.sensors.clear();
      description.pde.dirichlet.front().value = value("1", box.dimension);
      description.parameters[0].order = order;
      description.parameters[0].prior = {
          PriorDescription::Kind::bilaplacian,     0.3,        0.02,
          {{{2, 0, 0}, {0, 0.6, 0}, {0, 0, 1.3}}}, order != 2, value("0", box.dimension)};
      const PdeModel by_axes = build(description);
      description.solver = SolverKind::multigrid;
      const PdeModel by_multigrid = build(description);
      const Vector draw = by_multigrid.prior().sample(1), load = by_multigrid.prior().apply_precision(draw);
      CHECK(testing::relative_difference(by_axes.prior().sample(1), draw) < 1e-10);
      CHECK(testing::relative_difference(by_axes.prior().apply_precision(draw), load) < 1e-10);
      CHECK(testing::relative_difference(by_axes.prior().apply_covariance(load, 0.1), draw) < 1e-7);
    }
  }
}

TEST_CASE("a block of Hessian actions equals the single ones, and a pinned tolerance overrides a loose one") {
  ModelDescription description = describe(darcy, {2, {16, 12, 1}});
  description.solver = SolverKind::multigrid;
  const auto point_of = [](const PdeModel& model) {
    return model.inverse_problem({{0.3, 0.2, 0.9, 0.1}, {0.1, 0.1, 0.1, 0.1}})->linearize(model.prior().sample(0), {});
  };
  const PdeModel model = build(description);
  description.solver_tolerance = full_accuracy;
  const PdeModel pinned = build(description);
  const auto point = point_of(model), pinned_point = point_of(pinned);
  const std::vector<Vector> directions = model.prior().sample_each(std::vector<std::uint64_t>{1, 2, 3});
  for (const HessianKind kind : {HessianKind::full, HessianKind::gauss_newton}) {
    const std::vector<Vector> block = point->apply_misfit_hessian_each(directions, kind, full_accuracy);
    for (std::size_t i = 0; i < block.size(); ++i) {
      CHECK(testing::relative_difference(point->apply_misfit_hessian(directions[i], kind, full_accuracy), block[i]) <
            1e-13);
      CHECK(testing::relative_difference(point->apply_misfit_hessian(directions[i], kind, 0.01), block[i]) > 1e-7);
      CHECK(testing::relative_difference(pinned_point->apply_misfit_hessian(directions[i], kind, 0.01), block[i]) <
            1e-13);
    }
  }
}

TEST_CASE("far from the boundary the bilaplacian has Matérn's variance") {
  ModelDescription description = describe(darcy, {2, {96, 96, 1}}, 1);
  description.parameters[0].prior.gamma = 0.5;
  description.parameters[0].prior.delta = 50;
  const PdeModel model = build(description);
  const double variance = model.prior().variance(model.parameter_probes({{{0.5, 0.5, 0}}, {"a"}}).front().functional);
  CHECK(variance * 4 * std::numbers::pi * 0.5 * 50 == doctest::Approx(1).epsilon(0.01));
}

TEST_SUITE("parallel") {
  TEST_CASE("slope and curvature leave a third-order remainder, with stored or recomputed coefficients") {
    for (const char* residual :
         {darcy,
          "exp(m)*(1 + u^2)*inner(grad(u), grad(test(u))) + (m*m*grad(u)[0] + dot(grad(m), grad(u)) - 2)*test(u)"}) {
      ModelDescription description = describe(residual);
      description.pde.boundary = {
          {{{"top", "2"}, parse("x > 0.3", 2), "on"}, {parse("exp(m)*(u - 0.1 + n[0])*test(u)", 2), "flux"}}};
      for (const SolverKind kind : {SolverKind::direct, SolverKind::multigrid}) {
        description.solver = kind;
        const PdeModel model = build(description);
        CHECK(model.is_linear() == (residual == darcy));
        CHECK(model.is_symmetric() == (residual == darcy));
        CHECK(remainder_order(model, HessianKind::full) > 2.8);
        CHECK(remainder_order(model, HessianKind::gauss_newton) < 2.2);
        model.recompute_coefficients(true);
        CHECK(remainder_order(model, HessianKind::full) > 2.8);
      }
    }
  }

  TEST_CASE("states and samples do not depend on the ranks, also where a rank has no sensor or Dirichlet face") {
    ModelDescription description = describe(darcy, {3, {4, 4, 12}});
    description.pde.dirichlet.push_back({{{"bottom"}, {}, "on"}, value("3")});
    description.pde.dirichlet.front().faces.where = parse("z < 0.33", 3);
    const auto readings = [&](const Communicator& ranks) {
      const PdeModel model = build(description, ranks);
      const Vector sample = model.prior().sample(7);
      return model.predict(sample);
    };
    const std::vector<double> alone = readings(Communicator::self());
    const std::vector<double> together = readings(Communicator::world());
    CHECK(alone[0] == doctest::Approx(3));  // the later condition holds on the shared edge
    description.sensors[0].places.points = {{0.5, 0.5, 0.9}, {0, 0.5, 1.0 / 3}, {1, 1, 1}, {0.2, 0.3, 0.1}};
    const std::vector<double> inner_alone = readings(Communicator::self());
    const std::vector<double> inner_together = readings(Communicator::world());
    for (std::size_t i = 0; i < alone.size(); ++i) {
      CHECK(together[i] == doctest::Approx(alone[i]).epsilon(1e-10));
      CHECK(inner_together[i] == doctest::Approx(inner_alone[i]).epsilon(1e-10));
    }
  }

  TEST_CASE("groups of ranks give each member of a block what all ranks give it, and fail together") {
    const PdeModel model = build(describe(darcy));
    const ModelGroups groups(model, Communicator::world().size(), Reporter::silent());
    const Readings readings = {{0.3, 0.2, 0.9, 0.1}, {0.1, 0.1, 0.1, 0.1}};
    const Prior& prior = model.prior();
    const auto alone = model.inverse_problem(readings)->linearize(prior.sample(9), {});
    const auto shared = groups.inverse_problem(readings)->linearize(prior.sample(9), {});
    const auto check = [](const std::vector<Vector>& found, const std::vector<Vector>& expected) {
      REQUIRE(found.size() == expected.size());
      for (std::size_t i = 0; i < found.size(); ++i) CHECK(testing::relative_difference(found[i], expected[i]) < 1e-10);
    };
    // Fewer members than groups, and shares that differ.
    for (const auto& keys : {std::vector<std::uint64_t>{4}, {5, 6, 7, 8}}) {
      const std::vector<Vector> block = prior.sample_each(keys);
      check(groups.prior().sample_each(keys), block);
      check(groups.prior().apply_covariance_each(block, full_accuracy),
            prior.apply_covariance_each(block, full_accuracy));
      CHECK(groups.prior().variance_each(block).at(keys.size() - 1) ==
            doctest::Approx(prior.variance(block.back())).epsilon(1e-10).scale(0));
      check(shared->apply_misfit_hessian_each(block, HessianKind::full, full_accuracy),
            alone->apply_misfit_hessian_each(block, HessianKind::full, full_accuracy));
    }
    check(shared->sensitivities(1, 3, full_accuracy), alone->sensitivities(1, 3, full_accuracy));

    std::vector<Vector> last_is_bad(3, prior.sample(1));
    last_is_bad.back().fill(std::numeric_limits<double>::infinity());
    CHECK_THROWS_AS(static_cast<void>(shared->apply_misfit_hessian_each(last_is_bad, HessianKind::full, 1e-6)),
                    SolveError);
    const auto unlike = groups.share(alone, {{3, 2, 9, 1}, readings.noise_std});
    CHECK_THROWS_WITH_AS(static_cast<void>(unlike->sensitivities(0, 1, 1e-6)), doctest::Contains("another solution"),
                         SolveError);
  }

  TEST_CASE("a wild trial is a SolveError or a finite misfit, and the problem works on afterwards") {
    ModelDescription description = describe(darcy, {2, {16, 16, 1}});
    description.solver = SolverKind::multigrid;
    const PdeModel model = build(description);
    const auto problem = model.inverse_problem({{0.3, 0.2, 0.9, 0.1}, {0.1, 0.1, 0.1, 0.1}});
    const auto start = problem->linearize(model.prior().mean(), {});
    const auto trial = [&](const char* text) {
      return problem->linearize(model.interpolate_parameter({value(text)}), {.nearby = start.get(), .trial = true});
    };
    CHECK(std::isfinite(trial("50")->misfit()));
    CHECK(std::isfinite(trial("-50")->misfit()));
    CHECK_THROWS_AS(trial("1000*x"), SolveError);
    CHECK_THROWS_AS(trial("50*sin(9*x)*cos(7*y)"), SolveError);
    CHECK(trial("0.1*x")->misfit() == doctest::Approx(start->misfit()).epsilon(1e-10));
  }

  TEST_CASE("a state whose level nothing fixes is refused") {
    for (const char* residual : {darcy, "inner(grad(u) - [u*exp(m), 0], grad(test(u))) - test(u)"}) {
      ModelDescription description = describe(residual);
      description.pde.dirichlet.clear();
      const PdeModel floating = build(description);
      CHECK_THROWS_WITH_AS(static_cast<void>(floating.solve_state(floating.prior().mean())),
                           doctest::Contains("nothing fixes the level"), InputError);
      description.pde.boundary = {{{{"top"}, {}, "on"}, {parse("1e-3*u*test(u)", 2), "flux"}}};
      const PdeModel held = build(description);
      CHECK(largest_magnitude(held.solve_state(held.prior().mean())) > 100);
    }
  }

  TEST_CASE("faults in the description are input errors that say what is wrong") {
    const auto check = [](const char* message, const std::function<void(ModelDescription&)>& spoil) {
      ModelDescription description = describe(darcy);
      spoil(description);
      const auto solve = [&] {
        const PdeModel model = build(description);
        static_cast<void>(model.solve_state(model.prior().mean()));
      };
      CHECK_THROWS_WITH_AS(solve(), doctest::Contains(message), InputError);
    };
    const auto residual = [](const char* text) {
      return [text](ModelDescription& d) { d.pde.residual.expression = parse(text, 2); };
    };
    check("c: point (0.5, 1.5) is outside", [](auto& d) { d.sensors[0].places.points[2][1] = 1.5; });
    check("\"bottom\" (1), \"right\" (2)", [](auto& d) { d.pde.dirichlet[0].faces.on = {"west"}; });
    check("selects no face", [](auto& d) { d.pde.dirichlet[0].faces.where = parse("x > 0.5", 2); });
    check("the value at (0, 1) is inf", [](auto& d) { d.pde.dirichlet[0].value = value("1/(1 - y)"); });
    check("linear in test(u)", residual("u*test(u) - 1"));
    check("m is a parameter", residual("u*test(u)*test(m)"));
    check("does not hold the state", residual("m*test(u)"));
    check("not finite", residual("log(m - 5)*u*test(u)"));
  }
}

}  // namespace
}  // namespace infem
