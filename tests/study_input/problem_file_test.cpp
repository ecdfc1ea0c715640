#include <cmath>
#include <numbers>
#include <set>

#include "sample_problem.hpp"

namespace infem::test {
namespace {

using doctest::Approx;
using form::coordinate;
using form::Expr;
using form::field;
using Exprs = std::vector<Expr>;

const std::string full_problem = R"toml(
[mesh]
box = { cells = [2, 3, 5], element = "hexahedron", lower = [-1, 0, 0.5], upper = [1, 2e5, 3] }
refine = 2
[state.w]
space = "H1"
order = 3
components = 2
[parameter.log_k]
order = 2
[pde]
quadrature_degree = 5
define = { load = "scale * x", scale = -2.5e-7, wind = [1, "y"] }
residual = "load * test(w)[0]"
[[pde.boundary]]
on = ["top", 3]
residual = "n[2] * log_k * test(w)[1]"
[[pde.dirichlet]]
field = "w"
where = "x < 0"
value = "wind"
[[pde.dirichlet]]
on = 2
where = "y < 1"
value = [0.5, "z"]
[[pde.dirichlet]]
on = "all"
value = "0"
[prior.log_k]
kind = "laplacian"
gamma = 0.5
delta = 2
robin = false
mean = "load"
anisotropy = [[2, 0.5, 0], [0.5, 1, 0], [0, 0, 3]]
[data]
file = "../wells/heads.csv"
observe = "w"
noise_std = 1e-3
[map]
method = "newton-cg"
rel_tolerance = 1e-5
max_iterations = 7
gauss_newton_iterations = 2
[laplace]
threshold = 0.5
oversampling = 9
hessian = "gauss-newton"
samples = 4
variance_samples = 1e3
seed = 5
[solver]
kind = "amg"
[output]
probes = [[0, 1, 2],
          [0.5, 1.5, 2.5]]
)toml";

TEST_CASE_FIXTURE(SampleProblem, "every key arrives where it belongs") {
  write("study/full.toml", full_problem);
  write("wells/heads.csv", "x,y,z,value_0,value_1\n0,1,2,3,4\n");
  const ProblemFile problem = read_problem_file("study/full.toml");

  const Box& box = problem.model.mesh.box().value();
  CHECK(box.dimension == 3);
  CHECK(box.cells == std::array<std::int64_t, 3>{8, 12, 20});
  CHECK(box.lower == Point{-1, 0, 0.5});
  CHECK(box.upper == Point{1, 2e5, 3});

  const PdeDescription& pde = problem.model.pde;
  const ParameterDescription& parameter = problem.model.parameters.at(0);
  CHECK(std::tie(pde.states.at(0).name, pde.states[0].order, pde.states[0].components) == std::tuple("w", 3, 2));
  CHECK(std::tie(parameter.name, parameter.order, parameter.components) == std::tuple("log_k", 2, 1));
  CHECK(pde.quadrature_degree == 5);
  const Expr load = -2.5e-7 * coordinate(0);
  CHECK(pde.residual.expression == load * field("test(w)", 0));
  CHECK(pde.residual.origin == "study/full.toml:14: pde.residual");
  REQUIRE(pde.boundary.size() == 1);
  CHECK(pde.boundary[0].faces.on == Strings{"top", "3"});
  CHECK(pde.boundary[0].faces.origin == "study/full.toml:16: pde.boundary[0].on");
  CHECK_FALSE(pde.boundary[0].faces.where);
  CHECK(pde.boundary[0].residual.expression == form::normal(3)[2].scalar() * field("log_k") * field("test(w)", 1));
  REQUIRE(pde.dirichlet.size() == 3);
  CHECK(pde.dirichlet[0].faces.on == Strings{"all"});
  CHECK(pde.dirichlet[0].faces.where == less(coordinate(0), 0));
  CHECK(pde.dirichlet[0].value.components == Exprs{1, coordinate(1)});
  CHECK(pde.dirichlet[1].faces.on == Strings{"2"});
  CHECK(pde.dirichlet[1].faces.where == less(coordinate(1), 1));
  CHECK(pde.dirichlet[1].value.components == Exprs{0.5, coordinate(2)});
  CHECK(pde.dirichlet[2].value.components == Exprs{0, 0});

  const PriorDescription& prior = problem.model.parameters[0].prior;
  CHECK(prior.kind == PriorDescription::Kind::laplacian);
  CHECK(Exprs{prior.gamma, prior.delta} == Exprs{0.5, 2});
  CHECK(prior.anisotropy == ExprMatrix{{{2, 0.5, 0}, {0.5, 1, 0}, {0, 0, 3}}});
  CHECK(prior.mean.components == Exprs{load});

  CHECK(problem.model.sensors.at(0).places.points == std::vector<Point>{{0, 1, 2}});
  CHECK(std::get<Readings>(problem.data).values == std::vector<double>{3, 4});
  CHECK(std::get<Readings>(problem.data).noise_std == std::vector<double>{1e-3, 1e-3});
  const MapOptions& map = problem.map.value();
  CHECK(std::tie(map.rel_tolerance, map.max_iterations, map.gauss_newton_iterations) == std::tuple(1e-5, 7, 2));
  const LaplaceRequest& laplace = problem.laplace.value();
  CHECK_FALSE(laplace.eigen.rank);
  CHECK(laplace.eigen.hessian == HessianKind::gauss_newton);
  CHECK(std::tie(laplace.eigen.threshold, laplace.eigen.oversampling) == std::tuple(0.5, 9));
  CHECK(std::tie(laplace.samples, laplace.variance.samples) == std::tuple(4, 1000));
  CHECK(problem.model.solver == SolverKind::amg);
  CHECK(problem.output.probes.points == std::vector<Point>{{0, 1, 2}, {0.5, 1.5, 2.5}});
  CHECK(problem.output.probes.origins[1] == "study/full.toml:56: output.probes[1]");
  CHECK(problem.notes.empty());

  CHECK(problem.parameter_value({"load + y"}, "--at", problem.prior_mean())[0].components ==
        Exprs{load + coordinate(1)});
  CHECK(input_error([&] {
          (void)problem.parameter_value({"log_k"}, "--at", problem.prior_mean());
        }).starts_with("--at: this holds the field"));
}

TEST_CASE_FIXTURE(SampleProblem, "what is left out has its documented default") {
  const ProblemFile problem = read();
  CHECK(problem.model.mesh.box().value().cells == std::array<std::int64_t, 3>{4, 6, 1});
  CHECK(problem.model.mesh.upper == Point{1, 1, 1});
  CHECK(problem.model.pde.states.at(0).order == 1);
  CHECK(problem.model.pde.quadrature_degree == 4);
  CHECK(problem.model.parameters[0].prior.kind == PriorDescription::Kind::bilaplacian);
  CHECK_FALSE(problem.model.parameters[0].prior.robin);
  CHECK(problem.model.parameters[0].prior.mean.components == Exprs{0});
  CHECK(problem.model.solver == SolverKind::automatic);
  CHECK_FALSE(problem.map);
  CHECK_FALSE(problem.laplace);
  CHECK(read({"parameter.m.order=3"}).model.pde.quadrature_degree == 8);
  CHECK(read({"laplace={}"}).map.value().max_iterations == 25);
  CHECK(read({"map.max_iterations=3", "laplace.rank=2"}).map.value().max_iterations == 3);
}

TEST_CASE_FIXTURE(SampleProblem, "a file saved on Windows reads the same, line numbers included") {
  const std::string windows = "\uFEFF" + replaced(minimal_problem, "\n", "\r\n");
  for (const std::string& bytes : {windows, to_utf16(windows, false), minimal_problem + "# 5 \xB5m"}) {
    const ProblemFile problem = read({}, bytes);
    CHECK(problem.model.parameters[0].prior.delta == 8);
    CHECK(problem.model.pde.residual.origin == "p.toml:6: pde.residual");
  }
}

TEST_CASE_FIXTURE(SampleProblem, "an absurd mesh stays absurd") {
  for (const std::string refine : {"61", "64", "9223372036854775807"}) {
    CHECK(read({"mesh.refine=" + refine}).model.mesh.box().value().cells[1] > 1e16);
  }
  CHECK(read({"mesh.box.cells=[9223372036854775807,1]", "mesh.refine=1"}).model.mesh.box().value().cells[0] > 1e16);
}

TEST_CASE_FIXTURE(SampleProblem, "the bilaplacian can be given by its scales") {
  const std::string text = edited("gamma = 1\ndelta = 8", "std = 2\ncorrelation_length = 0.5\nrobin = true");
  const PriorDescription round = read({}, text).model.parameters[0].prior;
  CHECK(round.robin);
  CHECK((round.delta / round.gamma).number().value() == Approx(32).epsilon(1e-14));
  CHECK((1 / (4 * std::numbers::pi * round.gamma * round.delta)).number().value() == Approx(4).epsilon(1e-14));
  CHECK(round.anisotropy == PriorDescription().anisotropy);
  const PriorDescription stretched = read({"prior.correlation_length=[1, 0.25]"}, text).model.parameters[0].prior;
  CHECK(stretched.gamma.number().value() == Approx(round.gamma.number().value()).epsilon(1e-14));
  CHECK(stretched.anisotropy == ExprMatrix{{{4, 0, 0}, {0, 0.25, 0}, {0, 0, 1}}});
}

TEST_CASE_FIXTURE(SampleProblem, "synthetic sensors fill the box and follow the seed") {
  const std::string text = edited("file = \"data.csv\"\nnoise_std = 0.1", "synthetic.points = 4000");
  const ProblemFile problem = read({"data.synthetic.truth=x", "data.synthetic.relative_noise=0.01", "laplace={}",
                                    "mesh.box.lower=[10,-2]", "mesh.box.upper=[14,0]"},
                                   text);
  const auto& synthetic = std::get<SyntheticData>(problem.data);
  CHECK(synthetic.truth.at(0).value().components == Exprs{coordinate(0)});
  CHECK(problem.sets.at(0).relative_noise == 0.01);
  CHECK(problem.sets.at(0).noise_std.empty());
  const LaplaceRequest& laplace = problem.laplace.value();
  CHECK(
      std::set{synthetic.truth_key, synthetic.noise_key, laplace.eigen.seed, laplace.variance.seed, laplace.sample_key}
          .size() == 5);

  std::array<int, 4> in_quarter = {};
  for (const auto& [x, y, z] : problem.model.sensors.at(0).places.points) {
    REQUIRE((x > 10 && x < 14 && y > -2 && y < 0 && z == 0));
    ++in_quarter[(x < 12 ? 0 : 1) + (y < -1 ? 0 : 2)];
  }
  for (const int count : in_quarter) CHECK(std::abs(count - 1000) < 110);  // four standard deviations
  CHECK(problem.model.sensors.at(0).places.origins.size() == 4000);

  const ProblemFile drawn = read({"data.noise_std=0.5"}, text);
  CHECK_FALSE(std::get<SyntheticData>(drawn.data).truth.at(0));
  CHECK(drawn.sets.at(0).noise_std == std::vector{0.5});
  CHECK(read({"data.noise_std=1", "data.synthetic.seed=1"}, text).model.sensors.at(0).places.points ==
        drawn.model.sensors.at(0).places.points);
  CHECK(read({"data.noise_std=1", "data.synthetic.seed=2"}, text).model.sensors.at(0).places.points !=
        drawn.model.sensors.at(0).places.points);
}

TEST_CASE_FIXTURE(SampleProblem, "overrides reach everywhere, with or without their quotes") {
  const ProblemFile problem =
      read({"mesh.box.cells=[7,8]", "mesh.box.cells[1] = 9", "solver.kind=multigrid", "prior.mean=0.3*x",
            "prior.gamma=3", "prior.gamma=.5", "pde.define.g=\"y\"", "pde.dirichlet[0].value=g",
            "pde.dirichlet[0].on=[left, 2]", "pde.dirichlet[1]={on='top', value=1}", "pde.boundary[0].where=x<=0",
            "pde.boundary[0].residual=test(u)", "output.probes=[0.5,1]"});
  CHECK(problem.model.mesh.box().value().cells == std::array<std::int64_t, 3>{7, 9, 1});
  CHECK(problem.model.solver == SolverKind::multigrid);
  CHECK(problem.model.parameters[0].prior.mean.components == Exprs{0.3 * coordinate(0)});
  CHECK(problem.model.parameters[0].prior.mean.origin == "--set prior.mean=0.3*x: prior.mean");
  CHECK(problem.model.parameters[0].prior.gamma == 0.5);
  const PdeDescription& pde = problem.model.pde;
  CHECK(pde.dirichlet.at(0).value.components == Exprs{coordinate(1)});
  CHECK(pde.dirichlet.at(0).faces.on == Strings{"left", "2"});
  CHECK(pde.dirichlet.at(1).value.components == Exprs{1});
  CHECK(pde.boundary.at(0).faces.where == less_equal(coordinate(0), 0));
  CHECK(problem.output.probes.points == std::vector<Point>{{0.5, 1, 0}});
  write("émission.csv", "x,y,value\n0,0,7\n");
  CHECK(std::get<Readings>(read({"data.file=émission.csv"}).data).values == std::vector<double>{7});
  CHECK(read({"prior.mean=[min(x, y), y][1]"}).model.parameters[0].prior.mean.components == Exprs{coordinate(1)});
}

TEST_CASE_FIXTURE(SampleProblem, "notes say what was not used") {
  write("data.csv", "x,y,value\n1,1,1\n0,0,\n");
  CHECK(read({"laplace.rank=3"}, minimal_problem + "[laplace]\nthreshold = 1").notes ==
        Strings{"p.toml:17: laplace.threshold: not used, since laplace.rank is given",
                "data.csv:3: skipped 1 of 2 rows, starting with this one, for a missing reading"});
}

}  // namespace
}  // namespace infem::test
