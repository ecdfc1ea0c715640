#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "inference/sampling/misfits.hpp"
#include "inference/sampling/options.hpp"
#include "inference/sampling/reference.hpp"
#include "inference/sampling/step_tuner.hpp"

namespace infem {

/// What the stages before have found of the posterior.
struct Approximation {
  Vector mode;  ///< the MAP point, or without one the prior's mean
  std::vector<double> eigenvalues{};
  std::vector<Vector> eigenvectors{};
  bool has_spread = true;  ///< Whether its draws are fit to start from. A MAP point without eigenpairs has none.
};

/// The numbers of a chain's state. All are doubles, so that they can be stored and sent as one array.
struct ChainTally {
  double accepted = 0, screened_in = 0;  ///< after the burn-in; the latter passed the coarse level
  double accepted_since_sample = 0;
  double failed_solves = 0, outside_bounds = 0;
  double forward_solves = 0, forward_seconds = 0;
  StepTuner tuner;
  StepTuner path;          ///< the angle of all turns of an hmc step, which bounds and failed solves may limit
  double short_share = 0;  ///< of the steps after the burn-in; until then, a sum of chances to accept

  [[nodiscard]] double angle() const { return std::min(tuner.angle(), path.angle()); }
};

/// With the number of its steps, all that is needed to go on with a chain.
struct ChainState {
  ChainTally tally;
  Vector offset;         ///< from the center of the reference
  Vector mean, squares;  ///< of the kept offsets, and their squared deviations from it, summed
};

/// Metropolis-Hastings chains in function space. Each kernel turns the offset and a fresh draw from the reference
/// Gaussian into each other by an angle, which leaves that Gaussian as it is on any mesh; mala and hmc add a push along
/// the gradient of what remains of the posterior, before and after each turn. A step's random numbers depend on the
/// key, the chain and the step alone. Every method that computes is collective.
class Sampler {
 public:
  /// Gives the numbers to follow at a state, which must be the same on every rank.
  using Observer = std::function<std::vector<double>(const Linearization&)>;

  /// A row of the traces has these, and then what the observer gives.
  static constexpr std::size_t acceptance_column = 0, misfit_column = 1, own_columns = 2;

  /// A point and what a kernel needs to know of it.
  struct Point {
    double guide_misfit = 0;  ///< the coarse level's, if there is one
    double potential = 0;     ///< minus the logarithm of the density with that misfit over the reference's
    Vector gradient, drift;   ///< of the potential, and K times that; for mala and hmc
    double gradient_times_drift = 0;
    double misfit = 0;
    std::vector<double> observed;
  };
  struct Chain {
    int number = 0;
    std::int64_t steps = 0;
    ChainState state;
    Point point{};
  };

  /// `problem` must outlive this. With a `coarse` level, only the proposals that it accepts are solved on the fine one.
  /// Throws SolveError if a solve at the mode fails.
  Sampler(const InverseProblem& problem, Approximation approximation, std::optional<CoarseLevel> coarse,
          const McmcOptions& options, Observer observer);

  /// At a draw from the approximation, or as near to the mode as it takes to solve there.
  [[nodiscard]] Chain start(int number) const;
  [[nodiscard]] Chain resume(int number, std::int64_t steps, ChainState state) const;
  /// Steps until the chain has taken `until`, and appends a row for each sample that it keeps.
  void advance(Chain& chain, std::int64_t until, std::vector<double>& rows) const;

 private:
  struct Proposal;

  [[nodiscard]] const ReferenceGaussian& reference() const { return of_pcn_ ? *of_pcn_ : approximation_; }
  [[nodiscard]] std::uint64_t key_of(int chain, std::int64_t step) const;
  [[nodiscard]] Vector parameter_at(const Vector& offset) const;
  [[nodiscard]] double largest_angle() const;
  [[nodiscard]] bool is_fit_start(const Chain& chain) const;
  void solve_finely(Proposal& proposal, ChainTally& tally) const;
  void evaluate_guide(Proposal& proposal, ChainTally& tally) const;
  /// Returns the logarithm of the guide's acceptance ratio.
  double travel(const Chain& chain, std::uint64_t key, Proposal& proposal, ChainTally& tally) const;
  /// `passage` is the chance that bounds, solves and the fine level let the proposal through, if that is known.
  void tune(ChainTally& tally, std::int64_t step, const Proposal& proposal, double probability,
            std::optional<double> passage) const;
  void step(Chain& chain) const;
  void keep_sample(Chain& chain, std::vector<double>& rows) const;

  const Prior* prior_;
  McmcOptions options_;
  Observer observer_;
  bool has_spread_;
  ReferenceGaussian approximation_;
  std::optional<ReferenceGaussian> of_pcn_;  // the prior's Gaussian
  AnchoredMisfit misfit_;
  std::optional<CoarseMisfit> coarse_;
};

/// What the offsets of the chains are taken from.
[[nodiscard]] inline const Vector& center_of(const Prior& prior, const Approximation& approximation,
                                             McmcKernel kernel) {
  return kernel == McmcKernel::pcn ? prior.mean() : approximation.mode;
}

/// Of every unknown, over the samples of all chains.
struct FieldMoments {
  Vector mean, variance;
};

/// Each of the `states` has kept so many `samples`.
[[nodiscard]] FieldMoments pool_moments(const Vector& center, std::span<const ChainState> states, std::int64_t samples);

}  // namespace infem
