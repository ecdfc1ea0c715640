#pragma once

#include "inference/posterior/gaussian_check.hpp"
#include "inference/posterior/information.hpp"
#include "model/groups/model_groups.hpp"

// What a model's Laplace posterior says, for runs and for programs. All is collective.
namespace infem {

/// It borrows what it names.
struct ModelPosterior {
  const ModelDescription& description;
  const PdeModel& model;
  const ModelGroups* groups;  ///< may be null
  const Readings& readings;
  const LaplacePosterior& gaussian;

  [[nodiscard]] VarianceSpread spread(const VarianceFieldOptions& options, bool exact_traces, Reporter& reporter) const;
  /// `predicted` is at the mean. `point` gives the linearization there, the model's own or shared by the groups; it is
  /// called only if something must be solved.
  [[nodiscard]] SensorFit sensor_fit(const std::vector<double>& predicted,
                                     const std::function<const Linearization&()>& point, bool exact,
                                     Reporter& reporter) const;
  /// Throws InputError unless the prior is Gaussian.
  [[nodiscard]] GaussianCheck check(const GaussianCheckOptions& options, Checkpoints& checkpoints,
                                    Reporter& reporter) const;
};

/// How many standard deviations from its mean a Gaussian's central interval reaches.
[[nodiscard]] double interval_stds(double credibility);

}  // namespace infem
