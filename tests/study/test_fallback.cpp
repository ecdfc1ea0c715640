// `auto` takes only real cards, so these cases hand the study an OpenCL device as if it had taken that.
#include <doctest/doctest.h>

#include <algorithm>
#include <fstream>

#include "base/scratch_folder.hpp"
#include "infem/errors.hpp"
#include "study/device_checks.hpp"
#include "study/setup.hpp"

namespace infem {
namespace {

constexpr const char* problem_text = R"toml(
mesh.box = { cells = [8, 6], element = "quadrilateral" }
state.u = { order = 1, space = "H1" }
parameter.m = { order = 1, space = "H1" }
prior = { kind = "bilaplacian", gamma = 0.3, delta = 2.4 }
data.synthetic = { points = 6, relative_noise = 0.05 }
map.rel_tolerance = 1e-9
laplace = { rank = 2, samples = 1 }
output.probes = [[0.5, 0.5]]
[pde]
quadrature_degree = 3
residual = "exp(m) * inner(grad(u), grad(test(u))) - 4*test(u)"
dirichlet = [{ field = "u", on = ["left"], value = "0" }]
)toml";

/// Takes all the device's memory when a stage has ended.
class Rival : public StudyObserver {
 public:
  Rival(std::shared_ptr<Device> device, std::string after) : device_(std::move(device)), after_(std::move(after)) {}
  void stage_finished(const StageSummary& stage) override {
    if (stage.name == after_) taken_ = Buffer(device_, device_->available_bytes());
  }

 private:
  std::shared_ptr<Device> device_;
  std::string after_;
  Buffer taken_;
};

struct Study {
  Study() {
    std::ofstream(folder.path() / "problem.toml") << problem_text;
    request.document = read_document(folder.path() / "problem.toml");
    request.run.overwrite = true;
    const std::string own = (folder.path() / "out").string();
    const std::vector<char> all = world.gather_all(std::vector<char>(own.c_str(), own.c_str() + own.size() + 1));
    out = all.data();  // the first rank's
  }

  Summary on_cpu() {
    StudyObserver observer;
    request.placement = Placement{};
    return run_study(request, out, world, observer);
  }

  Summary on_device(const char* budget, bool may_fall_back, const char* lose_memory_after) {
    request.placement = open_placement({.device = "opencl", .solves = "opencl", .memory = budget}, world);
    request.placement->may_fall_back = may_fall_back;
    Rival rival(request.placement->kernels, lose_memory_after);
    return run_study(request, out, world, rival);
  }

  Communicator world = Communicator::world();
  ScratchFolder folder;
  std::filesystem::path out;
  StudyRequest request;
};

std::string kernels_by_stage(const Summary& summary) {
  std::string text;
  for (const StageSummary& stage : summary.stages) text += stage.kernels + " ";
  return text;
}

TEST_SUITE("parallel") {
  TEST_CASE("auto leaves a card that is too small, or that fills up, and keeps the finished stages") {
    Study study;
    const Summary expected = study.on_cpu();
    const auto check = [&](const Summary& found, const std::string& kernels, const char* reason) {
      CHECK(kernels_by_stage(found) == kernels);
      CHECK(found.hardware.solves == "cpu");
      CHECK(found.hardware.fallback.find(reason) != std::string::npos);
      CHECK(found.map->cost == doctest::Approx(expected.map->cost).epsilon(1e-9));
      CHECK(*found.problem.parameters[0].relative_error ==
            doctest::Approx(*expected.problem.parameters[0].relative_error).epsilon(1e-6));
      CHECK(found.laplace->eigenvalues.at(0) == doctest::Approx(expected.laplace->eigenvalues.at(0)).epsilon(1e-6));
      CHECK(found.probes[0].variances->posterior ==
            doctest::Approx(expected.probes[0].variances->posterior).epsilon(1e-5));
    };
    check(study.on_device("4KiB", true, ""), "cpu cpu cpu cpu cpu ", "does not fit");
    check(study.on_device("4MiB", true, stage::synthetic_data), "opencl opencl cpu cpu cpu ", "stage map");
    if (study.world.size() > 1) return;  // ranks that wait for each other make a MAP stage on one CPU slow
    check(study.on_device("4MiB", true, stage::map), "opencl opencl opencl cpu cpu ", "stage eigenpairs");
    check(study.on_device("4MiB", true, stage::eigenpairs), "opencl opencl opencl opencl cpu ", "stage posterior");
  }

  TEST_CASE("a warning of the last rank alone reaches every rank, once") {
    const Communicator world = Communicator::world();
    MessageLog log(Reporter::silent());
    log.warning("of all");
    if (world.rank() == world.size() - 1) log.warning("low on memory");
    log.share_warnings(world);
    log.share_warnings(world);
    CHECK(log.warnings() == std::vector<std::string>{"of all", "low on memory"});
  }
}

TEST_CASE("a device that was asked for by name is never left, and the finished stages stay on disk") {
  Study study;
  CHECK_THROWS_WITH_AS(study.on_device("4MiB", false, stage::synthetic_data), doctest::Contains("wanted, with"),
                       ResourceError);
  CHECK(exists(study.out / "synthetic_data.csv"));
  CHECK(study.folder.read("out/summary.json").find(R"("status": "failed")") != std::string::npos);
}

TEST_CASE("one kernel that disagrees fails the check of the devices") {
  CheckedDevice device{"opencl", "a card", {1, {{"right", 1e-16, 1e-14}, {"wrong", 1e-15, 1e-14}}}};
  CHECK_NOTHROW(require_agreement({device}));
  device.check.kernels[1].relative_error = 1e-3;
  CHECK_THROWS_WITH_AS(require_agreement({device}), doctest::Contains("\"wrong\""), SolveError);
}

}  // namespace
}  // namespace infem
