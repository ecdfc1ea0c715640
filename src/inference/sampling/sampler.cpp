#include "inference/sampling/sampler.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "infem/errors.hpp"
#include "inference/sampling/prior_excess.hpp"

namespace infem {
namespace {

/// At this angle a proposal no longer depends on where the chain is, if the reference is the posterior.
constexpr double quarter_turn = std::numbers::pi / 2;
constexpr double never = -std::numeric_limits<double>::infinity();

/// The random numbers of a step.
enum Use : std::uint8_t { velocity_draw, first_test, second_test, jitter, shortening };

double usual_acceptance(McmcKernel kernel) {
  return std::array{0.25, 0.3, 0.6, 0.75}.at(static_cast<std::size_t>(kernel));
}

double probability_of(double log_ratio) { return std::exp(std::min(0.0, log_ratio)); }

int turn_count(const McmcOptions& options, const ChainTally& tally) {
  constexpr double most_turns = 32;
  if (options.kernel != McmcKernel::hmc) return 1;
  return options.leapfrog_steps.value_or(
      static_cast<int>(std::clamp(std::round(tally.path.angle() / tally.angle()), 1.0, most_turns)));
}

/// velocity -= strength K g. Returns the change in half its square under K⁻¹, which takes no product with K⁻¹.
double push(Vector& velocity, double strength, const Sampler::Point& at) {
  const double change = strength * (strength * at.gradient_times_drift / 2 - dot(at.gradient, velocity));
  velocity.add(-strength, at.drift);
  return change;
}

}  // namespace

struct Sampler::Proposal {
  Vector offset, parameter;
  Point point{};
  std::shared_ptr<const Linearization> fine{};
  std::optional<double> energy{};  // gained by the last whole turn
  bool is_blocked = false;         // by a bound or a failed solve
};

Sampler::Sampler(const InverseProblem& problem, Approximation approximation, std::optional<CoarseLevel> coarse,
                 const McmcOptions& options, Observer observer)
    : prior_(&problem.prior()),
      options_(options),
      observer_(std::move(observer)),
      has_spread_(approximation.has_spread),
      approximation_(problem.prior(), std::move(approximation.mode), std::move(approximation.eigenvalues),
                     std::move(approximation.eigenvectors)),
      misfit_(problem, approximation_.center(), options.needs_gradients()) {
  if (options.kernel == McmcKernel::pcn) of_pcn_ = ReferenceGaussian(problem.prior(), problem.prior().mean(), {}, {});
  if (coarse) coarse_.emplace(std::move(*coarse), problem, misfit_.anchor());
}

std::uint64_t Sampler::key_of(int chain, std::int64_t step) const {
  return random_key(random_key(options_.key, chain), step);
}

Vector Sampler::parameter_at(const Vector& offset) const {
  Vector parameter = reference().center();
  parameter.add(1, offset);
  return parameter;
}

double Sampler::largest_angle() const { return quarter_turn / options_.leapfrog_steps.value_or(1); }

void Sampler::solve_finely(Proposal& proposal, ChainTally& tally) const {
  proposal.fine.reset();
  const Stopwatch clock;
  proposal.fine = misfit_.at(proposal.parameter);
  tally.forward_seconds += clock.seconds();
  ++tally.forward_solves;
  proposal.point.misfit = proposal.fine->misfit();
}

void Sampler::evaluate_guide(Proposal& proposal, ChainTally& tally) const {
  Point& point = proposal.point;
  Vector* gradient = options_.needs_gradients() ? &point.gradient : nullptr;
  if (coarse_) {
    point.guide_misfit = coarse_->at(proposal.parameter, gradient);
  } else {
    solve_finely(proposal, tally);
    point.guide_misfit = point.misfit;
    if (gradient != nullptr) *gradient = proposal.fine->misfit_gradient();
  }
  point.potential = point.guide_misfit + reference().log_density_over_prior(proposal.offset, gradient);
  point.potential += term_beyond_gaussian(*prior_, proposal.parameter, gradient);
  if (gradient == nullptr) return;
  if (!std::isfinite(norm(*gradient))) throw SolveError("the gradient is not finite");
  point.drift = reference().apply_covariance(*gradient);
  point.gradient_times_drift = dot(*gradient, point.drift);
}

Sampler::Chain Sampler::resume(int number, std::int64_t steps, ChainState state) const {
  Proposal here{state.offset, parameter_at(state.offset)};
  ChainTally uncounted;
  evaluate_guide(here, uncounted);
  if (coarse_) solve_finely(here, uncounted);
  here.point.observed = observer_(*here.fine);
  return {number, steps, std::move(state), std::move(here.point)};
}

// Where the data press the mode against a bound, the posterior is far narrower than its Gaussian. Under that Gaussian,
// each eigenpair adds at most a half to the mean misfit.
bool Sampler::is_fit_start(const Chain& chain) const {
  const double usual_excess = 10 + static_cast<double>(approximation_.rank()) / 2;
  return prior_->bounds() == nullptr || chain.point.misfit <= misfit_.anchor().misfit() + usual_excess;
}

Sampler::Chain Sampler::start(int number) const {
  constexpr int most_halvings = 16, halvings_without_spread = 10;
  const Vector spread = approximation_.draw(key_of(number, 0));
  const double angle = options_.step_size ? std::asin(*options_.step_size) : std::min(0.5, largest_angle());
  for (int halvings = has_spread_ ? 0 : halvings_without_spread;; ++halvings) {
    Vector parameter = approximation_.center();
    if (halvings < most_halvings) parameter.add(std::ldexp(1.0, -halvings), spread);
    ChainState state{.tally = {.tuner = {.log_angle = std::log(angle)}, .path = {.log_angle = std::log(quarter_turn)}},
                     .offset = mirrored_into_bounds(*prior_, std::move(parameter)),
                     .mean = Vector(spread.layout()),
                     .squares = Vector(spread.layout())};
    state.offset.add(-1, reference().center());
    try {
      Chain chain = resume(number, 0, std::move(state));
      if (halvings == most_halvings || is_fit_start(chain)) return chain;
    } catch (const SolveError&) {
      if (halvings == most_halvings) throw;
    }
  }
}

// With a push of tan(angle / 2), one turn is the ∞-MALA of Beskos, Girolami, Lan, Farrell and Stuart (2017). The turns
// keep the reference's part of the energy, so only the pushes and the potential enter the ratio.
double Sampler::travel(const Chain& chain, std::uint64_t key, Proposal& proposal, ChainTally& tally) const {
  constexpr double hopeless_energy_range = 1000;
  double angle = tally.angle();
  const int turns = turn_count(options_, tally);
  if (chain.steps >= options_.burn_in && random_uniform(key, shortening) < tally.short_share) angle /= 3;
  // A fixed length could be the period of some direction.
  if (options_.kernel == McmcKernel::hmc) angle *= 1 - 0.2 * random_uniform(key, jitter);
  const double strength = std::tan(angle / 2), cosine = std::cos(angle), sine = std::sin(angle);
  Vector velocity = reference().draw(random_key(key, velocity_draw));
  double kinetic = 0, energy = 0, lowest = 0, highest = 0;  // all from the start's
  for (int turn = 0; turn < turns; ++turn) {
    if (options_.needs_gradients()) kinetic += push(velocity, strength, turn == 0 ? chain.point : proposal.point);
    const Vector before = options_.needs_gradients() ? proposal.offset : Vector();
    proposal.offset.combine(sine, velocity, cosine);
    proposal.parameter = parameter_at(proposal.offset);
    if (!is_within_bounds(*prior_, proposal.parameter)) {
      ++tally.outside_bounds;
      proposal.is_blocked = true;
      return never;
    }
    evaluate_guide(proposal, tally);
    if (options_.needs_gradients()) {
      velocity.combine(-sine, before, cosine);
      kinetic += push(velocity, strength, proposal.point);
    }
    energy = kinetic + (proposal.point.potential - chain.point.potential);
    proposal.energy = std::isfinite(energy) ? energy : -never;
    if (!std::isfinite(energy)) return never;
    // The way back has the same range, so giving up on it keeps the balance.
    lowest = std::min(lowest, energy);
    highest = std::max(highest, energy);
    if (turn > 0 && highest - lowest > hopeless_energy_range) return never;
  }
  return -energy;
}

void Sampler::tune(ChainTally& tally, std::int64_t step, const Proposal& proposal, double probability,
                   std::optional<double> passage) const {
  const double target = options_.target_acceptance.value_or(usual_acceptance(options_.kernel));
  const std::int64_t burn_in = options_.burn_in;
  if (options_.kernel == McmcKernel::hmc && !options_.leapfrog_steps) {
    // Finer turns cure only the error in the energy. What else stops a proposal needs a shorter path.
    constexpr double target_passage = 0.5;
    tally.tuner.update(proposal.energy ? probability_of(-*proposal.energy) : target, target, quarter_turn, step,
                       burn_in);
    tally.path.update(passage.value_or(target_passage), target_passage, quarter_turn, step, burn_in);
  } else {
    tally.tuner.update(probability, target, largest_angle(), step, burn_in);
  }
  if (step > burn_in / 2) tally.short_share += probability;
  if (step < burn_in) return;
  // A chain that exceeds its target proposes nearly independent draws. Unless it accepts most, the posterior has tails
  // that the Gaussian lacks, where it would stick without some short steps.
  constexpr double gaussian_acceptance = 0.85, largest_share = 0.5;
  const std::int64_t summed = burn_in - burn_in / 2;
  const double accepted = tally.short_share / static_cast<double>(summed);
  tally.short_share = std::clamp(2 * std::min(accepted - target, gaussian_acceptance - accepted), 0.0, largest_share);
}

void Sampler::step(Chain& chain) const {
  const std::uint64_t key = key_of(chain.number, chain.steps + 1);
  ChainTally tally = chain.state.tally;
  Proposal proposal{chain.state.offset, {}};
  double probability = 0;
  std::optional<double> passage = coarse_ ? std::nullopt : std::optional(1.0);
  bool is_screened_in = false, is_accepted = false;
  try {
    probability = probability_of(travel(chain, key, proposal, tally));
    is_screened_in = random_uniform(key, first_test) < probability;
    if (coarse_ && is_screened_in) {
      solve_finely(proposal, tally);
      const auto coarse_error = [](const Point& at) { return at.misfit - at.guide_misfit; };
      passage = probability = probability_of(coarse_error(chain.point) - coarse_error(proposal.point));
      is_accepted = random_uniform(key, second_test) < probability;
    } else if (coarse_) {
      probability = 0;
    } else {
      is_accepted = is_screened_in;
    }
  } catch (const SolveError&) {
    probability = 0;
    proposal.is_blocked = true;
    ++tally.failed_solves;
  }
  if (is_accepted) {
    proposal.point.observed = observer_(*proposal.fine);
    chain.state.offset = std::move(proposal.offset);
    chain.point = std::move(proposal.point);
  }
  if (++chain.steps > options_.burn_in) {
    tally.screened_in += is_screened_in ? 1 : 0;
    tally.accepted += is_accepted ? 1 : 0;
    tally.accepted_since_sample += is_accepted ? 1 : 0;
  } else if (!options_.step_size) {
    tune(tally, chain.steps, proposal, probability, proposal.is_blocked ? 0.0 : passage);
  }
  chain.state.tally = tally;
}

// Welford's update.
void Sampler::keep_sample(Chain& chain, std::vector<double>& rows) const {
  ChainState& state = chain.state;
  const auto count = static_cast<double>(options_.kept_after(chain.steps));
  Vector deviation = state.offset;
  deviation.add(-1, state.mean);
  state.mean.add(1 / count, deviation);
  state.squares.multiply_entries((count - 1) / count, deviation, deviation, 1);
  rows.push_back(std::exchange(state.tally.accepted_since_sample, 0) / options_.thin);
  rows.push_back(chain.point.misfit);
  rows.insert(rows.end(), chain.point.observed.begin(), chain.point.observed.end());
}

void Sampler::advance(Chain& chain, std::int64_t until, std::vector<double>& rows) const {
  while (chain.steps < until) {
    step(chain);
    if (options_.kept_after(chain.steps) > options_.kept_after(chain.steps - 1)) keep_sample(chain, rows);
  }
}

FieldMoments pool_moments(const Vector& center, std::span<const ChainState> states, std::int64_t samples) {
  const auto chains = static_cast<double>(states.size()), each = static_cast<double>(samples);
  FieldMoments moments{.mean = Vector(center.layout()), .variance = Vector(center.layout())};
  for (const ChainState& state : states) moments.mean.add(1 / chains, state.mean);
  for (const ChainState& state : states) {
    Vector deviation = state.mean;
    deviation.add(-1, moments.mean);
    moments.variance.add(1, state.squares);
    moments.variance.multiply_entries(each, deviation, deviation, 1);
  }
  moments.variance.scale(1 / (chains * each - 1));
  moments.mean.add(1, center);
  return moments;
}

}  // namespace infem
