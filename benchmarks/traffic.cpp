// Counts and times the parts of a Newton step for a problem file, and prints a JSON object. scaling.py reads it.
#include "base/traffic.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "base/mpi_session.hpp"
#include "base/stopwatch.hpp"
#include "base/threads.hpp"
#include "infem/errors.hpp"
#include "model/pde_model.hpp"
#include "study/input/problem_file.hpp"

namespace infem::benchmark {
namespace {

void count_parts(const std::vector<std::string>& arguments) {
  if (arguments.empty()) throw InputError("usage: infem-traffic FILE [TABLE.KEY=VALUE]...");
  const Communicator world = Communicator::world();
  use_threads(world, 1);
  const ProblemFile file = read_problem_file(arguments.front(), {arguments.begin() + 1, arguments.end()});
  const auto* readings = std::get_if<Readings>(&file.data);
  if (readings == nullptr) throw InputError("the problem needs measured data");
  const PdeModel model(file.model, world, {}, Reporter::silent());
  const auto problem = model.inverse_problem(*readings);

  std::vector<std::string> parts;
  const auto measure = [&](const char* name, const std::function<void()>& work) {
    work();  // the first time also builds what later ones reuse
    world.barrier();
    const Traffic start = traffic();
    const std::int64_t iterations = model.krylov_iterations();
    const Stopwatch clock;
    work();
    const double seconds = clock.seconds();
    const Traffic busiest = busiest_traffic_since(start, world);
    std::string text = fmt::format(R"("{}": {{"seconds": {}, "iterations": {})", name, world.max(seconds),
                                   model.krylov_iterations() - iterations);
    for (const auto& [key, count] : Traffic::counts) text += fmt::format(R"(, "{}": {})", key, busiest.*count);
    parts.push_back(text + "}");
  };

  constexpr double tolerance = 1e-6;
  const Vector at = model.prior().sample(1), direction = model.prior().sample(2);
  std::shared_ptr<const Linearization> point;
  Vector action;
  measure("gradient", [&] {
    point = problem->linearize(at, {});
    action = point->misfit_gradient();
  });
  measure("action", [&] { action = point->apply_misfit_hessian(direction, HessianKind::full, tolerance); });
  measure("prior", [&] { static_cast<void>(model.prior().apply_covariance(action, tolerance)); });
  if (world.rank() == 0) fmt::println("{{{}}}", fmt::join(parts, ", "));
}

}  // namespace
}  // namespace infem::benchmark

int main(int argc, char** argv) {
  infem::stop_blas_threads();
  try {
    const infem::MpiSession session;
    infem::benchmark::count_parts({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    fmt::println(stderr, "error: {}", error.what());
    return 1;
  }
}
