#include <doctest/doctest.h>

#include <map>
#include <set>

#include "infem/errors.hpp"
#include "inference/approach.hpp"
#include "inference/eigenpairs.hpp"
#include "inference/map_journal.hpp"
#include "ladder.hpp"

namespace infem::test {
namespace {

struct HeldState : StateWriter, SavedState {
  void array_of_rank(const std::string& name, std::span<const double> values, int /*owner*/) override {
    arrays[name].assign(values.begin(), values.end());
  }
  void vectors(const std::string& name, std::span<const Vector> values) override {
    blocks[name].assign(values.begin(), values.end());
  }
  [[nodiscard]] bool has(const std::string& name) const override {
    return arrays.contains(name) || blocks.contains(name);
  }
  [[nodiscard]] std::vector<double> array(const std::string& name) const override { return arrays.at(name); }
  [[nodiscard]] std::vector<Vector> vectors(const std::string& name) const override { return blocks.at(name); }

  std::map<std::string, std::vector<double>> arrays;
  std::map<std::string, std::vector<Vector>> blocks;
};

/// Stops the work at every chance.
struct Stops : Checkpoints {
  const SavedState* saved() override { return state ? &*state : nullptr; }
  bool is_due() override { return is_stopping = stops; }
  void save(const Write& write) override {
    HeldState next;
    write(next);
    state = next;
    if (std::exchange(is_stopping, false)) throw Interrupted("stopped");
  }

  template <class Work>
  auto see_through(const Work& work) {
    for (;; ++count) {
      REQUIRE(count < 2000);
      try {
        return work();
      } catch (const Interrupted&) {
        if (state->has("level")) levels.insert(saved()->integer("level"));
      }
    }
  }

  std::optional<HeldState> state;
  bool stops = true, is_stopping = false;
  int count = 0;
  std::set<int> levels;
};

}  // namespace

TEST_SUITE("parallel") {
  TEST_CASE("an eigensolver that is stopped at every step takes the same steps") {
    // Copies make it lock pairs, and the slow decay makes it restart.
    std::vector<double> spectrum(5, 50.0);
    for (int i = 0; i < 110; ++i) spectrum.push_back(10 - 0.05 * i);
    const DenseProblem problem(120, spectrum);
    const auto point = problem.linearize(problem.prior().mean(), {});
    RecordingReporter said, repeated;
    const EigenOptions options{.rank = 8};
    const Eigenpairs whole = find_eigenpairs(problem, *point, options, said);
    problem.usage = {};
    Stops stops;
    const Eigenpairs pieced = stops.see_through([&] { return find_eigenpairs(problem, *point, options, said, stops); });
    CHECK(stops.count > 30);
    CHECK(problem.usage.actions == whole.hessian_actions);
    const Eigenpairs restored = restore_eigenpairs(*stops.saved(), repeated).value();
    for (const Eigenpairs* pairs : {&pieced, &restored}) {
      REQUIRE(pairs->values.size() == 8);
      CHECK(pairs->hessian_actions == whole.hessian_actions);
      for (int i = 0; i < 8; ++i) CHECK(pairs->values[i] == doctest::Approx(spectrum[i]).epsilon(1e-6));
    }
  }

  TEST_CASE("a search that is stopped at every iterate of every level reaches the minimum, with one table") {
    const Ladder ladder;
    const MapResult whole = find_map_point(ladder.fine(), {}, ladder.levels);
    std::vector<int> rows;
    MapOptions options;
    options.on_step = [&](const NewtonStep& step) { rows.push_back(step.iteration); };
    Stops stops;
    const MapResult pieced = stops.see_through([&] {
      rows.clear();
      return find_map_point(ladder.fine(), options, ladder.levels, stops);
    });
    CHECK(stops.levels == std::set{0, 33, 65});
    CHECK(pieced.coarse_runs.size() == 2);
    CHECK(pieced.newton_iterations <= whole.newton_iterations + 2);
    CHECK(pieced.cg_iterations <= 3 * whole.cg_iterations);  // as it has the coarse Hessian again
    REQUIRE(std::ssize(rows) == pieced.newton_iterations + 1);
    for (int i = 0; i < std::ssize(rows); ++i) CHECK(rows[i] == i);

    CHECK(holds_map_point(*stops.saved(), options));
    options.rel_tolerance = 1e-20;
    CHECK(!holds_map_point(*stops.saved(), options));
    ladder.fine().usage = {};
    const MapResult restored = restore_map_point(ladder.fine(), *stops.saved(), {});
    CHECK(ladder.fine().usage.linearizations == 1);
    ladder.check_minimum(restored);
    CHECK(restored.cost == pieced.cost);
  }

  TEST_CASE("a search goes on with other levels than it had") {
    for (const int kept : {0, 1}) {
      const Ladder ladder;
      Stops stops;
      CHECK_THROWS_AS(static_cast<void>(find_map_point(ladder.fine(), {}, ladder.levels, stops)), Interrupted);
      stops.stops = false;
      ladder.check_minimum(
          find_map_point(ladder.fine(), {}, {ladder.levels.begin(), ladder.levels.begin() + kept}, stops));
    }
  }

  TEST_CASE("every method goes on from its iterate, and counts the earlier steps against its limit") {
    for (const MapMethod method : {MapMethod::newton_cg, MapMethod::trust_region, MapMethod::lbfgs}) {
      const DenseProblem problem(DenseProblem::Response::exponential, 20, 6, 0.05, 3);
      MapOptions options;
      options.rel_tolerance = 1e-7;
      options.max_iterations = 300;
      options.method = method;
      const MapResult whole = find_map_point(problem, options);
      Stops stops;
      const auto search = [&] { return find_map_point(problem, options, {}, stops); };
      options.max_iterations = 2;
      const MapResult cut = stops.see_through(search);
      CHECK(cut.stop == MapResult::Stop::iteration_limit);
      CHECK(cut.newton_iterations == 2);
      options.max_iterations = 300;
      const MapResult pieced = stops.see_through(search);
      REQUIRE_MESSAGE(pieced.converged(), pieced.failure);
      CHECK(pieced.newton_iterations <= 1.3 * whole.newton_iterations + 2);
      CHECK((dense(pieced.point->parameter()) - dense(whole.point->parameter())).norm() < 1e-4);
    }
  }

  TEST_CASE("an interruption within a step saves the iterate before it") {
    DenseProblem problem(DenseProblem::Response::exponential, 20, 6, 0.05, 3);
    Stops stops;
    stops.stops = false;
    double cost = 0;
    MapOptions options;
    options.on_step = [&](const NewtonStep& step) {
      cost = step.cost;
      if (step.iteration == 2) problem.faults.hessian_fails = [](const VectorXd&) -> bool { throw Interrupted(""); };
      if (step.iteration == 2) problem.faults.forward_fails = problem.faults.hessian_fails;
    };
    CHECK_THROWS_AS(static_cast<void>(find_map_point(problem, options, {}, stops)), Interrupted);
    CHECK(problem.cost(dense(stops.saved()->vector("parameter"))) == doctest::Approx(cost).epsilon(1e-12));
    CHECK(stops.saved()->array("history/iteration") == std::vector<double>{0, 1, 2});
  }

  TEST_CASE("a parameter that cannot be solved from afar is approached in strides") {
    DenseProblem problem(DenseProblem::Response::linear, 10, 3, 0.1, 1);
    const VectorXd mean = dense(problem.prior().mean()), goal = mean + VectorXd::Ones(10);
    VectorXd last = mean;
    problem.faults.forward_fails = [&](const VectorXd& m) {
      if ((m - last).norm() > 0.2 * (goal - mean).norm()) return true;
      last = m;
      return false;
    };
    CHECK(dense(approach(problem, problem.prior().spread(goal))->parameter()) == goal);
    problem.faults.forward_fails = [&](const VectorXd& m) { return m == goal; };
    CHECK_THROWS_AS(static_cast<void>(approach(problem, problem.prior().spread(goal))), SolveError);
  }
}

}  // namespace infem::test
