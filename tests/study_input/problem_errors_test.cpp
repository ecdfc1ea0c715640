#include <sys/stat.h>

#include "random_choices.hpp"
#include "sample_problem.hpp"

namespace infem::test {
namespace {

std::string repeated(const std::string& text, std::size_t times) {
  return replaced(std::string(times, '@'), "@", text);
}

TEST_CASE_FIXTURE(SampleProblem, "a fault in the file is reported with its line") {
  const auto scales = [](const std::string& keys) { return edited("gamma = 1\ndelta = 8", keys); };
  const auto synthetic = [](const std::string& keys) { return edited("file = \"data.csv\"\nnoise_std = 0.1", keys); };
  const std::vector<Refusal> refusals = {
      {edited("gamma", "gama"), "p.toml:14: ", "unknown key prior.gama; the nearest known key is prior.gamma"},
      {edited("[prior]", "[priors]"), "p.toml:13: ", "the nearest known key is prior"},
      {edited("cells", "Cells"), "p.toml:2: ", "the nearest known key is mesh.box.cells"},
      {edited("value = 0", "qqq = 0"), "p.toml:9: ", "pde.dirichlet[0].qqq; the known keys here are field, on"},
      {edited("delta = 8", ""), "p.toml:13: ", "prior.delta is missing"},
      {edited("on = \"left\"", ""), "p.toml:7: ", "pde.dirichlet[0].on is missing"},
      {edited("noise_std = 0.1", ""), "p.toml:10: ", "data.noise_std is missing"},
      {edited("[state.u]", ""), "p.toml: ", "state is missing"},
      {edited("[state.u]", "[state]\norder = 2"), "p.toml:3: ", "[state.u]"},
      {edited("[state.u]", "[state.x]"), "p.toml:3: state.x", ""},
      {edited("[parameter.m]", "[parameter.u]"), "p.toml:4: ", "has this name already"},
      {edited("[prior]", "[prior.k]"), "p.toml:13: ", "[prior.m]"},
      {edited("delta = 8", "[prior.m]\ndelta = 8"), "p.toml:14: ", "write prior.m.gamma"},
      {edited("exp(m)", "exp(k)"), "p.toml:6: pde.residual", "k"},
      {scales("std = 1"), "p.toml:13: ", "prior.correlation_length is missing"},
      {scales("correlation_length = 1"), "p.toml:13: ", "prior.std is missing"},
      {scales("std = 1\ncorrelation_length = [1, 2, 3]"), "p.toml:15: ", "a list of 2 lengths"},
      {scales("std = 1e-100\ncorrelation_length = 1e100"), "p.toml:14: ", "overflow"},
      {scales("std = 1\ncorrelation_length = 1\nkind = 'laplacian'"), "p.toml:14: ", "no finite variance"},
      {minimal_problem + "kind = 'laplacian'\nrobin = true", "p.toml:17: ", "only the bilaplacian"},
      {synthetic("synthetic = { points = 5 }"), "p.toml:11: ", "relative_noise is missing"},
      {synthetic("synthetic = { points = 0, relative_noise = 1 }"), "p.toml:11: ", "from 1 to 1000000"},
      {synthetic("noise_std = 1\nsynthetic = { points = 5, relative_noise = 1 }"), "p.toml:11: ", "keep one"},
      {"", "p.toml: ", "mesh is missing"},
      {edited("0.1", "0,1"), "p.toml:12: ", "\"noise_std = 0,1\" is not valid TOML"},
      {edited("0.1", "5µ"), "p.toml:12: ", "not valid TOML"},
      {edited("0.1", "1979-05-27"), "p.toml:12: ", "found a date"},
      {edited("\"left\"", "“left”"), "p.toml:8: ", "use plain quotes"},
      {edited("data.csv", "C:\\data.csv"), "p.toml:11: ", "write / in a path"},
      {edited("[data]", "[.data]"), "p.toml:10: ", "not valid TOML"},
      {edited("[4, 6]", "[4, }"), "p.toml:2: ", "not valid TOML"},
      {minimal_problem + "gamma = 2", "p.toml:16: ", "not valid TOML"},
      {"\na = " + repeated("[", 100000), "p.toml:2: ", "limit of 32 levels"},
      {"\n[a" + repeated(".'b'", 100000) + "]", "p.toml:2: ", "limit of 32 levels"},
      {std::string(5U << 20U, '#'), "p.toml: ", "limit of 4 MiB"},
      {std::string("\177ELF\2\1\1\0\0\0\0\0", 12), "p.toml: ", "not a text file"},
  };
  for (const Refusal& refusal : refusals) refusal.check(input_error([&] { read({}, refusal.input); }));
}

TEST_CASE_FIXTURE(SampleProblem, "dots and brackets in text and comments are no nesting") {
  const std::string pattern = minimal_problem + "mean = @" + repeated("0.5+", 64) + "0@ # it's " + repeated("[.", 64);
  const Strings quotes = {"\"", "'", R"(""")", "'''"};
  for (const std::string& quote : quotes) {
    CHECK(read({}, replaced(pattern, "@", quote)).model.parameters[0].prior.mean.components.at(0).number() == 32);
  }
}

TEST_CASE_FIXTURE(SampleProblem, "a fault in an override is reported with its argument") {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"prior.gamma", "expected table.key=value"},
      {"prior.gamma=", "expected table.key=value"},
      {"prior..gamma=1", "expected table.key=value"},
      {"pde.dirichlet[-1].value=1", "expected table.key=value"},
      {"pde.dirichlet[0=1", "expected table.key=value"},
      {"pde.dirichlet.value=1", "as in pde.dirichlet[0].value"},
      {"pde.dirichlet[2].value=1", "has length 1"},
      {"prior.gamma.x=1", "prior.gamma is not a table"},
      {"prior[0]=1", "prior is not a list"},
      {"a" + repeated(".a", 32) + "=1", "limit of 32 levels"},
      {"prior.gama=1", "the nearest known key is prior.gamma"},
      {"laplce.rank=1", "the nearest known key is laplace"},
      {"mesh=3", "expected a table, but found 3"},
      {"mesh.box.cells=8", "2 or 3 counts"},
      {"mesh.box.cells=[8,0]", "mesh.box.cells[1]: expected a whole number from 1"},
      {"mesh.box.cells=[8,2.5]", "but found 2.5"},
      {"mesh.box.element=hexahedron", "needs 3 numbers"},
      {"mesh.box.element=square", R"("hexahedron", "triangle" or "tetrahedron")"},
      {"mesh.box.lower=[0,1]", "spans 1 to 1 in y"},
      {"mesh.box.upper=[1,1,1]", "a list of 2 coordinates"},
      {"mesh.refine=-1", "from 0"},
      {"state.u.order=5", "from 1 to 4"},
      {"state.u.order=4294967297", "from 1 to 4"},
      {"state.u.components=0", "from 1 to 16"},
      {"pde.quadrature_degree=32", "from 0 to 31"},
      {"pde.residual=true", "expected an expression"},
      {"pde.residual=n[0]*test(u)", "pde.residual"},
      {"pde.define.u=1", "has this name already"},
      {"pde.define.sin=1", "pde.define.sin"},
      {"pde.define.unused=1+", "pde.define.unused"},
      {"pde.dirichlet[0].value=2*u", "holds the field u"},
      {"pde.dirichlet[0].value=[1,2]", "expected a scalar, but found a vector of 2"},
      {"pde.dirichlet[0].field=m", "the state's name"},
      {"pde.dirichlet[0].on=[]", "at least one"},
      {"pde.dirichlet[0].on=true", "a name or a number"},
      {"pde.dirichlet[0].where=u>0", "holds the field u"},
      {"prior.mean=grad(u)[0]", "holds the field u"},
      {"prior.mean=nan", "finite"},
      {"prior.gamma=inf", "finite"},
      {"prior.gamma=0", "positive"},
      {"prior.gamma='1 - 2'", "positive"},
      {"data.noise_std='1'", "without quotes"},
      {"parameter.m.coarsen=2", "the 6 cells along y cannot be halved 2 times"},
      {"parameter.m.on=shore", "no boundary \"shore\""},
      {"parameter.m.regions=[clay]", "no region \"clay\"; it has \"all\". [mesh.regions] can name"},
      {"parameter.m={space='regions'}", "expected some regions"},
      {"parameter.m={space='L2',on='top'}", "only an H1 field"},
      {"parameter.m={space='constant',coarsen=1}", "only a field"},
      {"parameter.m={space='L2',order=1}", "only a parameter in H1 has an order"},
      {"mesh.boundaries.left='x<0'", "has a meaning on the mesh already"},
      {"mesh.regions.clay='m<0'", "holds the field m"},
      {"known.k.array=porosity", "a box has no arrays"},
      {"known.k=1", "as in [known.porosity]"},
      {"known.cell_size.grid='data.csv'", "has this name already"},
      {"pde.define.k={default=1,all=[1,2]}", "the first of its kind is a vector of 2"},
      {"pde.continuation={constant='k',from=0}", "a plain number in pde.define"},
      {"pde.region[0]={on='all',residual='u'}", "linear in test(u)"},
      {"pde.point[0]={residual='test(u)'}", "pde.point[0].at is missing"},
      {"pde.dirichlet[0].component=1", "from 0 to 0"},
      {"pde.dirichlet[0].at=[0,0]", "either them or a point"},
      {"data.columns.X=Easting", "the nearest known key is data.columns.x"},
      {"data.on=top", "this goes with average"},
      {"data.wells={noise_std=1}", "give each a name"},
      {"output.fields.u='2*u'", "has this name already"},
      {"output.grid.points=[3000,3000]", "more than the limit"},
      {"prior.robin=yes", "true or false"},
      {"prior.std=1", "prior.gamma is given too"},
      {"prior.anisotropy=[[1,0,0],[0,1,0],[0,0,1]]", "a list of 2 rows"},
      {"prior.anisotropy=[1,2]", "a list of 2 numbers"},
      {"prior.anisotropy=[[1,0.5],[0,1]]", "symmetric"},
      {"prior.anisotropy=[[1,2],[2,4]]", "positive definite"},
      {"prior.anisotropy=[[-1,0],[0,-1]]", "positive definite"},
      {"data.noise_std=1e-200", "from 1e-150"},
      {"data.file=absent.csv", "there is no file absent.csv"},
      {"data.file=''", "the name of a file"},
      {"data.file=3", "text in quotes"},
      {"data.synthetic.points=5", "data.file is given too"},
      {"solver.tolerance=1e-15", "from 1e-12"},
      {"map.method=bfgs", "\"plain-newton-cg\""},
      {"map.rel_tolerance=1", "between 0 and 1"},
      {"laplace.rank=0", "from 1"},
      {"laplace.variance_samples=1", "from 2"},
      {"laplace.seed=-1", "from 0"},
      {"solver.kind=lu", R"("auto", "multigrid", "amg" or "direct")"},
      {"output.probes=[[1,2,3]]", "output.probes[0]: expected a list of 2 coordinates"},
  };
  for (const auto& fault : faults) {
    Refusal{fault.first, "--set " + fault.first + ": ", fault.second}.check(input_error([&] { read({fault.first}); }));
  }
}

TEST_CASE_FIXTURE(SampleProblem, "what this version cannot do is refused as that") {
  for (const std::string setting : {"parameter.m.space=Hcurl"}) {
    Refusal{setting, "--set " + setting + ": ", "not supported"}.check(input_error([&] { read({setting}); }));
  }
}

TEST_CASE_FIXTURE(SampleProblem, "a path that is no readable file is refused") {
  std::filesystem::create_directory("folder");
  REQUIRE(mkfifo("pipe", 0600) == 0);
  for (const Refusal& refusal : {Refusal{"absent.toml", "absent.toml: ", "no such file"},
                                 Refusal{"folder", "folder: ", "directory"}, Refusal{"pipe", "pipe: ", "a pipe"}}) {
    refusal.check(input_error([&] { read_problem_file(refusal.input); }));
  }
}

TEST_CASE_FIXTURE(SampleProblem, "a file or an override with slips is read or refused with its place") {
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    RandomChoices random(seed);
    const bool in_file = seed % 4 != 0;
    const std::string text = in_file ? random.damaged(minimal_problem) : minimal_problem;
    const std::string setting =
        in_file ? "map={}" : random.damaged("pde.boundary[0]={on=[1,'top'],residual='test(u)'}");
    const std::string message = input_error([&] { read({setting}, text); });
    INFO(text, setting, "\ngave: ", message);
    REQUIRE((message == "no error" || message.starts_with(in_file ? "p.toml:" : "--set ")));
  }
}

}  // namespace
}  // namespace infem::test
