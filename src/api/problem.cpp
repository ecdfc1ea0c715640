#include "infem/problem.hpp"

#include <algorithm>

#include "api/arrays.hpp"
#include "api/result_parts.hpp"
#include "infem/errors.hpp"
#include "model/survey/solution.hpp"
#include "study/input/occasions.hpp"
#include "study/input/tables.hpp"

// What a problem is, and its cost with the derivatives. Fields and the stages have files of their own.
namespace infem::api {
namespace {

Vector apply_operator(Operator which, const InverseProblem& problem, const Vector& vector) {
  if (which == Operator::mass) return problem.apply_mass(vector);
  return which == Operator::mass_inverse ? problem.solve_mass(vector) : problem.prior().apply_precision(vector);
}

int experiment_number(const Problem::Parts& parts, const std::string& name) {
  const Communicator& ranks = parts.team.ranks();
  int number = 0;
  ranks.agree_on_errors(
      [&] { number = name.empty() ? 0 : experiment_named(name, "experiment", parts.setup.file().model); });
  require_same_on_all_ranks(Numbers{static_cast<double>(number)}, "the experiment", ranks);
  return number;
}

}  // namespace

Numbers Hessian::apply(NumbersView directions) const {
  const auto& [problem, numbered, point, kind, has_prior] = *parts_;
  return problem->call_on_held([&] {
    problem->require_vector(directions, problem->setup.problem().parameter_dofs, "the direction", true);
    const PriorHessian prior = numbered->model.prior().hessian_at(point->parameter(), kind);
    return transform_vectors(numbered->parameters(), directions, [&](std::span<const Vector> block) {
      std::vector<Vector> products = point->apply_misfit_hessian_each(block, kind, full_accuracy);
      for (std::size_t i = 0; has_prior && i < block.size(); ++i) products[i].add(1, prior.multiply(block[i]));
      return products;
    });
  });
}

Problem::Problem(const Definition& definition, const Hardware& hardware, const std::shared_ptr<Log>& log) {
  const Team team(hardware.communicator);
  team.run([&] { parts_ = make_held<Parts>(team, definition, hardware, log); });
}

HardwareReport Problem::hardware() const { return parts_->hardware; }
const std::string& Problem::description() const { return parts_->description; }
const std::vector<Field>& Problem::fields() const { return parts_->fields; }
std::int64_t Problem::state_dofs() const { return parts_->setup.problem().state_dofs; }
std::int64_t Problem::parameter_dofs() const { return parts_->setup.problem().parameter_dofs; }
const std::vector<Sensors>& Problem::sensors() const { return parts_->sensors; }
const Numbers& Problem::observed() const { return parts_->readings.values; }
const Numbers& Problem::noise_std() const { return parts_->readings.noise_std; }
const Numbers& Problem::truth() const { return parts_->truth; }

Numbers Problem::times() const {
  Numbers all;
  const std::optional<TimeDescription>& time = parts_->setup.file().model.pde.time;
  for (int step = 0; time && step <= time->steps; ++step) all.push_back(time->at(step));
  return all;
}

std::vector<std::string> Problem::experiments() const {
  std::vector<std::string> names;
  std::ranges::transform(parts_->setup.file().model.experiments, std::back_inserter(names), &Experiment::name);
  return names;
}

Array Problem::bounds() const {
  const MeshSource& mesh = parts_->setup.problem().mesh;
  return to_array({mesh.lower, mesh.upper}, mesh.dimension);
}

Numbers Problem::prior_mean() const {
  return parts_->call([&] { return parts_->numbered()->parameters().gather(parts_->setup.model().prior().mean()); });
}

Array Problem::prior_samples(int count, std::int64_t seed) const {
  return parts_->call([&] {
    parts_->require_prior("prior_samples");
    const infem::Prior& prior = parts_->setup.model().prior();
    if (!prior.is_gaussian()) {
      throw InputError("prior_samples needs Gaussian priors, and a parameter has bounds or total variation");
    }
    const std::uint64_t key = parts_->random_key_of(seed, RandomStream::prior_samples);
    return gather_draws(parts_->numbered()->parameters(), count, key, [&](std::span<const std::uint64_t> keys) {
      std::vector<Vector> draws = prior.sample_each(keys);
      for (Vector& draw : draws) draw.add(1, prior.mean());
      return draws;
    });
  });
}

Numbers Problem::apply(Operator which, NumbersView vectors) const {
  return parts_->call([&] {
    if (which == Operator::precision || which == Operator::covariance) {
      parts_->require_prior("this operator");
      if (!parts_->setup.model().prior().is_quadratic())
        throw InputError("a prior of total variation has no precision or covariance; `hessian` has its curvature");
    }
    parts_->require_vector(vectors, parameter_dofs(), "the vector", true);
    const InverseProblem& problem = parts_->inverse_problem();
    return transform_vectors(parts_->numbered()->parameters(), vectors, [&](std::span<const Vector> block) {
      if (which == Operator::covariance) return problem.prior().apply_covariance_each(block, full_accuracy);
      return one_by_one(block, [&](const Vector& vector) { return apply_operator(which, problem, vector); });
    });
  });
}

Numbers Problem::forward(NumbersView parameter, const std::string& experiment) const {
  return parts_->call([&] {
    const int number = experiment_number(*parts_, experiment);
    const auto point = parts_->point_at(parameter);
    return parts_->numbered()->states().gather(PdeModel::solution_at(*point).state(number));
  });
}

Array Problem::trajectory(NumbersView parameter, const std::string& experiment) const {
  return parts_->call([&] {
    const std::size_t count = times().size();
    if (count == 0) throw InputError("the problem has no time, so it has no trajectory; `forward` gives its state");
    const int number = experiment_number(*parts_, experiment);
    const auto point = parts_->point_at(parameter);
    Array states{{count, static_cast<std::size_t>(state_dofs())}, {}};
    states.values.reserve(count * states.shape[1]);
    PdeModel::solution_at(*point).walk({&number, 1}, [&](int /*experiment*/, int /*step*/, const Vector& state) {
      std::ranges::copy(parts_->numbered()->states().gather(state), std::back_inserter(states.values));
    });
    return states;
  });
}

Numbers Problem::observe(NumbersView parameter) const {
  return parts_->call([&] { return PdeModel::predicted_at(*parts_->point_at(parameter)); });
}

double Problem::cost(NumbersView parameter) const {
  return parts_->call([&] {
    parts_->require_prior_and_readings("the cost");
    const auto point = parts_->point_at(parameter);
    return point->misfit() + parts_->setup.model().prior().term_at(point->parameter()).value;
  });
}

Numbers Problem::gradient(NumbersView parameter) const {
  return parts_->call([&] {
    parts_->require_prior_and_readings("the gradient");
    const auto point = parts_->point_at(parameter);
    Vector gradient = parts_->setup.model().prior().term_at(point->parameter()).gradient;
    gradient.add(1, point->misfit_gradient());
    return parts_->numbered()->parameters().gather(gradient);
  });
}

Hessian Problem::hessian(NumbersView parameter, bool gauss_newton) const {
  return parts_->call([&] {
    parts_->require_prior_and_readings("the Hessian");
    const auto point = parts_->point_at(parameter);
    return Hessian(make_held<Hessian::Parts>(parts_, parts_->numbered(), point,
                                             gauss_newton ? HessianKind::gauss_newton : HessianKind::full));
  });
}

}  // namespace infem::api
