#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/arrays.hpp"
#include "api/result_parts.hpp"
#include "infem/errors.hpp"
#include "inference/posterior/information.hpp"
#include "study/input/tables.hpp"
#include "study/store/stored_stage.hpp"

namespace infem::api {
namespace {

LaplaceRequest read_laplace_options(const Problem::Parts& parts, const Laplace& given) {
  for (const ParameterDescription& parameter : parts.setup.file().model.parameters) {
    if (!parameter.has_total_variation()) continue;
    throw InputError(
        fmt::format("there is no Laplace posterior under the total variation of {}, which is far from any Gaussian; "
                    "use the MAP point, or sample with the problem's `mcmc`",
                    parameter.name));
  }
  TomlValue table;
  ProblemFile file;
  file.model.parameters = parts.setup.file().model.parameters;
  parts.team.ranks().agree_on_errors([&] {
    table = parts.table_with("laplace", given);
    // A rank outweighs a threshold, but not one that is given later.
    if (given.threshold.is_given() && !given.rank.is_given()) {
      std::erase_if(table.children, [](const TomlValue& entry) { return entry.key == "rank"; });
    }
    read_laplace_table(Setting(table, "laplace"), file);
  });
  return file.laplace.value();
}

/// Its number among the parameters.
std::size_t field_parameter(const Problem::Parts& parts, const std::string& name) {
  const std::vector<ParameterDescription>& parameters = parts.setup.file().model.parameters;
  if (name.empty() && parameters.size() > 1) throw InputError("there are several parameters; name one");
  const Field& field = parts.field(name.empty() ? parameters.front().name : name);
  if (field.is_state) throw InputError(fmt::format("{} is the state; name a parameter", field.name));
  if (!field.regions.empty()) {
    throw InputError(
        fmt::format("{} has a value for each region, or one for all, which `variances` covers", field.name));
  }
  return std::ranges::find(parameters, field.name, &ParameterDescription::name) - parameters.begin();
}

}  // namespace

Posterior Problem::laplace(NumbersView parameter, const Laplace& options) const {
  return parts_->team.call([&] {
    parts_->require_prior_and_readings("laplace");
    const LaplaceRequest request = read_laplace_options(*parts_, options);
    Setup& setup = parts_->setup;
    setup.plan_stages({}, request);
    std::shared_ptr<Posterior::Parts> result;
    parts_->run_timed(stage::eigenpairs, [&] {
      const auto own_point = parts_->point_at(parameter);
      const ModelGroups* groups = setup.groups();
      const auto shared_problem = groups != nullptr ? groups->inverse_problem(parts_->readings) : nullptr;
      const auto point = groups != nullptr ? groups->share(own_point, parts_->readings) : own_point;
      EigenOptions eigen = request.eigen;
      eigen.largest_expected = parts_->last.largest_curvature;
      Eigenpairs pairs =
          find_eigenpairs(shared_problem ? *shared_problem : parts_->inverse_problem(), *point, eigen, setup.log());
      result = make_held<Posterior::Parts>(parts_, parts_->numbered(),
                                           groups != nullptr ? std::optional(*groups) : std::nullopt, request,
                                           Numbers(parameter.begin(), parameter.end()));
      result->gaussian.emplace(result->prior(), own_point->parameter(), std::move(pairs), setup.log());
    });
    return Posterior(result);
  });
}

Posterior Problem::load_posterior(const std::filesystem::path& folder) const {
  return parts_->team.call([&] {
    parts_->require_prior_and_readings("load_posterior");
    const LaplaceRequest request = read_laplace_options(*parts_, {});
    Setup& setup = parts_->setup;
    setup.plan_stages({}, request);
    std::shared_ptr<Posterior::Parts> result;
    parts_->run_timed(stage::eigenpairs, [&] {
      const StoredStage map(setup, folder, stage::map), pairs(setup, folder, stage::eigenpairs, &map);
      Vector mean = map.state().vector("parameter");
      const ModelGroups* groups = setup.groups();
      result = make_held<Posterior::Parts>(parts_, parts_->numbered(),
                                           groups != nullptr ? std::optional(*groups) : std::nullopt, request,
                                           parts_->numbered()->parameters().gather(mean));
      result->gaussian.emplace(result->prior(), std::move(mean), restore_eigenpairs(pairs.state(), setup.log()).value(),
                               setup.log());
    });
    return Posterior(result);
  });
}

const Numbers& Posterior::mean() const { return parts_->mean; }
const Numbers& Posterior::eigenvalues() const { return parts_->posterior().eigenpairs().values; }

Array Posterior::eigenvectors() const {
  return parts_->problem->call_on_held([&] {
    Array vectors{{eigenvalues().size(), mean().size()}, {}};
    vectors.values.reserve(eigenvalues().size() * mean().size());
    for (std::size_t i = 0; i < eigenvalues().size(); ++i) {
      parts_->numbering().gather(oriented_eigenvector(parts_->posterior(), i), vectors.values);
    }
    return vectors;
  });
}

Variances Posterior::variances_at(const Array& points, const std::string& name) const {
  const Problem::Parts& problem = *parts_->problem;
  return parts_->problem->call_on_held([&] {
    const std::size_t parameter = field_parameter(problem, name);
    const std::size_t components = problem.setup.file().model.parameters[parameter].components;
    require_same_on_all_ranks(points.values, "the list of points", problem.team.ranks());
    const std::vector<Point> places = to_points(points, problem.setup.problem().mesh.dimension);
    Variances result{Numbers(places.size() * components, NAN), Numbers(places.size() * components, NAN)};
    constexpr std::size_t points_at_a_time = 32;  // each takes a vector
    for (std::size_t first = 0; first < places.size(); first += points_at_a_time) {
      PointSet some;
      for (std::size_t i = first; i < std::min(first + points_at_a_time, places.size()); ++i) {
        some.points.push_back(places[i]);
        some.origins.push_back(fmt::format("points[{}]", i));
      }
      std::vector<Probe> probes = parts_->numbered->model.parameter_probes(some);
      std::erase_if(probes, [&](const Probe& probe) { return probe.parameter != parameter; });
      std::vector<Vector> functionals;
      for (Probe& probe : probes) functionals.push_back(std::move(probe.functional));
      const std::vector<infem::Variances> found = parts_->posterior().variances(functionals, parts_->log());
      for (std::size_t i = 0; i < probes.size(); ++i) {
        const std::size_t entry = (first + probes[i].place) * components + probes[i].component;
        result.prior[entry] = found[i].prior;
        result.posterior[entry] = found[i].posterior;
      }
    }
    return result;
  });
}

Array Posterior::samples(int count, std::optional<std::int64_t> seed) const {
  return parts_->problem->call_on_held([&] {
    const std::uint64_t key =
        seed ? parts_->problem->random_key_of(*seed, RandomStream::samples) : parts_->request.sample_key;
    return gather_draws(parts_->numbering(), count, key, [&](auto keys) { return parts_->posterior().samples(keys); });
  });
}

Numbers Posterior::apply_covariance(NumbersView vectors) const {
  return parts_->problem->call_on_held([&] {
    parts_->problem->require_vector(vectors, std::ssize(mean()), "the vector", true);
    return transform_vectors(parts_->numbering(), vectors,
                             [&](auto block) { return parts_->posterior().apply_covariance(block); });
  });
}

}  // namespace infem::api
