#include "form/calculus.hpp"
#include "sample_problem.hpp"

namespace infem::test {
namespace {

const std::string mixed_problem = R"toml([mesh]
box = { cells = [4, 6] }
[state.q]
space = "Hdiv"
order = 3
[state.p]
space = "L2"
mean = 2
[state.e]
space = "hcurl"
[state.T]
[parameter.m]
[pde]
residual = "dot(q, test(q)) + p*test(p)"
define = { flux = "avg(m/face_size) * jump(p)" }
[[pde.dirichlet]]
field = "q"
on = "left"
value = "y"
[data]
file = "data.csv"
observe = "p"
noise_std = 0.1
[prior]
gamma = 1
delta = 8
)toml";

TEST_CASE_FIXTURE(SampleProblem, "states keep the order of the file, and each family has its defaults") {
  const PdeDescription pde = read({"pde.initial_guess={T='x',e=0}"}, mixed_problem).model.pde;
  std::vector<std::tuple<std::string, Family, int, int>> found;
  for (const StateDescription& state : pde.states)
    found.emplace_back(state.name, state.family, state.order, state.components);
  CHECK(found ==
        decltype(found){
            {"q", Family::hdiv, 3, 2}, {"p", Family::l2, 0, 1}, {"e", Family::hcurl, 1, 2}, {"T", Family::h1, 1, 1}});
  CHECK(pde.quadrature_degree == 8);
  CHECK(pde.states[1].mean == 2);
  CHECK_FALSE(pde.states[0].initial_guess);
  CHECK(pde.states[2].initial_guess.value().components == std::vector<form::Expr>{0, 0});
  CHECK(pde.states[3].initial_guess.value().components == std::vector{form::coordinate(0)});
  CHECK(read({"pde.initial_guess={u=3}"}).model.pde.states[0].initial_guess.value().components[0] == form::Expr(3));
}

TEST_CASE_FIXTURE(SampleProblem, "a condition on a trace is a vector, or in Hdiv the outward part") {
  const auto conditions =
      read({"pde.dirichlet[1]={field='e',on='top',value=0}", "pde.dirichlet[2]={field='q',on='top',value=[1,'m']}",
            "pde.dirichlet[3]={field='p',at=[0,0],value=4}"},
           mixed_problem)
          .model.pde.dirichlet;
  std::vector<std::pair<std::size_t, std::vector<form::Expr>>> found;
  for (const DirichletCondition& condition : conditions)
    found.emplace_back(condition.state, condition.value.components);
  CHECK(found == decltype(found){{0, {form::coordinate(1)}}, {2, {0, 0}}, {0, {1, form::field("m")}}, {1, {4}}});
}

TEST_CASE_FIXTURE(SampleProblem, "a facet term covers all inner faces, and the size of a face has no side") {
  const ModelDescription model = read({"pde.facet[0].residual=flux*jump(test(p))"}, mixed_problem).model;
  const BoundaryDensity& term = model.pde.boundary.at(0);
  CHECK(term.faces.on.empty());
  CHECK(term.faces.also.at(0).is_interior);
  const std::vector<form::Symbol> symbols = form::symbols({&term.residual.expression, 1});
  CHECK(symbols.size() == 7);
  for (const form::Symbol& symbol : symbols)
    CHECK((symbol.side == form::Symbol::Side::none) == (symbol.name == "face_size"));
  CHECK(std::holds_alternative<KnownField::FaceSize>(model.known.back().source));

  const ModelDescription own = read({"pde.define.face_size=3", "pde.facet[0].residual=face_size*test(u)"}).model;
  CHECK(own.pde.boundary.at(0).residual.expression == 3 * form::field("test(u)"));
}

TEST_CASE_FIXTURE(SampleProblem, "a fault in a system is refused with its key") {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"state.q.space=RT", R"("H1", "L2", "Hcurl" or "Hdiv")"},
      {"state.q.order=0", "start at 1"},
      {"state.q.order=9", "from 1 to 8"},
      {"state.p.order=9", "from 0 to 8"},
      {"state.T.order=5", "from 1 to 4"},
      {"state.e.components=3", "a component for each of the 2 axes"},
      {"state.q.mean=0", "only a scalar field"},
      {"state.p.mean=x", "expected a"},
      {"pde.dirichlet[1]={on='top',value=0}", "name one of the states q, p, e, T"},
      {"pde.dirichlet[0].field=m", "one of the states q, p, e, T"},
      {"pde.dirichlet[1]={field='p',on='top',value=0}", "impose the condition weakly"},
      {"pde.dirichlet[1]={field='e',on='top',value=1}", "tangential part on faces; expected a vector of 2 or 0"},
      {"pde.dirichlet[0].value=[1,2,3]", "a vector of 2 or the outward part as a scalar"},
      {"pde.dirichlet[0].value=T", "this holds the field T"},
      {"pde.dirichlet[0].component=0", "sets its normal part"},
      {"pde.dirichlet[1]={field='e',at=[0,0],value=0}", "sets its tangential part"},
      {"pde.initial_guess=1", "give a table by field"},
      {"pde.initial_guess={t=1}", "unknown key"},
      {"pde.residual=jump(p)*test(p)", "in a density of [[pde.facet]]"},
      {"pde.boundary[0]={on='top',residual='avg(p)*test(p)'}", "in a density of [[pde.facet]]"},
      {"pde.residual=face_size*test(p)", "face_size exists only in a density"},
      {"pde.region[0]={where='x<1',residual='test(p)*test(T)'}", "needs one of them as a factor"},
      {"data={file='data.csv',noise_std=1}", "say what the sensors read"},
  };
  for (const auto& fault : faults) {
    Refusal{fault.first, "--set " + fault.first + ": ", fault.second}.check(
        input_error([&] { read({fault.first}, mixed_problem); }));
  }
  Strings many;
  for (char name = 'A'; name < 'Q'; ++name) many.push_back(std::string("state.") + name + ".order=1");
  Refusal{"17 states", "p.toml:3: state", "limit of 16"}.check(input_error([&] { read(many); }));
}

}  // namespace
}  // namespace infem::test
