#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "model/inverse_problem.hpp"
#include "model/survey/cohort.hpp"

namespace infem {

/// The states of a survey at one parameter, and the derivatives of what sensors read of them. Nothing is solved before
/// it is needed. Every method that computes is collective, and throws SolveError.
class SurveySolution {
 public:
  struct Options {
    std::vector<bool> needed{};  ///< the experiments whose readings count; all if empty
    double tolerance = full_accuracy;
    bool is_trial = false;
    bool keeps_steps = true;  ///< else each use solves again
  };
  using StateVisit = std::function<void(int experiment, int step, const Vector& state)>;
  /// From how the readings move along each direction to the weights of a gradient.
  using Respond = std::function<void(std::span<Weights> increments)>;
  /// Runs work that other ranks may not share, before a step that they do.
  using Apart = std::function<void(const std::function<void()>&)>;

  SurveySolution(std::shared_ptr<const Survey> survey, Vector parameter, Options options);
  SurveySolution(const SurveySolution&) = delete;
  SurveySolution& operator=(const SurveySolution&) = delete;

  [[nodiscard]] const Vector& parameter() const { return parameter_; }
  void start_from(const SurveySolution& nearby);

  /// At the end.
  [[nodiscard]] const Vector& state(int experiment = 0) const;
  /// Through each step of these experiments, from 0 unless the PDE is steady.
  void walk(std::span<const int> experiments, const StateVisit& visit) const;
  /// Of the needed experiments, or of `all`; the others' are 0.
  [[nodiscard]] std::vector<double> read(const Sensing& sensing, bool all = false) const;

  /// Of weightsᵀ readings.
  [[nodiscard]] Vector gradient(const Sensing& sensing, const Weights& weights, bool for_hessian) const;
  [[nodiscard]] std::vector<Vector> gradients(const Sensing& sensing, std::span<const Weights> weights,
                                              double tolerance) const;
  /// How the readings move along each direction.
  [[nodiscard]] std::vector<Weights> increments(const Sensing& sensing, std::span<const Vector> directions,
                                                double tolerance) const;
  /// The gradient of each response, plus the Hessian of the `weights` of the last `gradient` times the direction,
  /// unless those are null.
  [[nodiscard]] std::vector<Vector> hessian_actions(const Sensing& sensing, std::span<const Vector> directions,
                                                    const Weights* weights, const Respond& respond, double tolerance,
                                                    const Apart& apart) const;

 private:
  [[nodiscard]] std::vector<Cohort*> cohorts_of(const Sensing& sensing) const;
  [[nodiscard]] std::vector<Carriers> carriers_of(std::span<const Vector> directions) const;
  [[nodiscard]] std::vector<Vector> on_parameters(std::span<Loads> loads) const;

  std::shared_ptr<const Survey> survey_;
  Vector parameter_;
  Carriers carriers_;
  std::vector<bool> needed_;
  Cohort::Common common_;
  std::vector<std::unique_ptr<Cohort>> cohorts_;
};

}  // namespace infem
