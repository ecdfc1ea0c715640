#include "model/reduced_problem.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "model/misfit.hpp"

namespace infem {
namespace {

struct Data {
  std::shared_ptr<const Discretization> discretization;
  Readings readings;
  std::shared_ptr<const Division> division;
  std::shared_ptr<const Discretization> own = division->copy() ? division->copy() : discretization;  // that solves
  std::vector<bool> experiments = own_experiments();
  std::size_t widest_cohort = widest_cohort_of_any_group();

  [[nodiscard]] Misfit misfit() const { return {readings, discretization->misfit.get()}; }
  [[nodiscard]] bool is_divided() const { return own != discretization; }

 private:
  [[nodiscard]] std::vector<bool> own_experiments() const {
    std::vector<bool> read(own->survey->experiments.size());
    for (int i = 0; i < std::ssize(read); ++i) read[i] = own->sensors.schedule().last_step(i) >= 0;
    division->keep_own(read);
    return read;
  }
  [[nodiscard]] std::size_t widest_cohort_of_any_group() const {
    std::size_t widest = 1;
    for (const std::vector<int>& cohort : own->survey->cohorts(experiments)) {
      if (experiments[cohort.front()]) widest = std::max(widest, cohort.size());
    }
    if (!is_divided()) return widest;
    return static_cast<std::size_t>(discretization->mesh->mesh().communicator.max(static_cast<double>(widest)));
  }
};

class PdeLinearization final : public Linearization {
 public:
  PdeLinearization(std::shared_ptr<const Data> data, Vector parameter, const PointOptions& options)
      : data_(std::move(data)) {
    if (data_->is_divided()) {
      Vector of_group = division().hand_out(parameter);
      spread_.emplace(data_->discretization->survey, std::exchange(parameter, std::move(of_group)),
                      SurveySolution::Options{.tolerance = options.tolerance, .keeps_steps = false});
    }
    own_ =
        std::make_unique<SurveySolution>(data_->own->survey, std::move(parameter),
                                         SurveySolution::Options{data_->experiments, options.tolerance, options.trial});
    if (const auto* nearby = dynamic_cast<const PdeLinearization*>(options.nearby)) own_->start_from(*nearby->own_);
    division().work_apart([&] { predicted_ = own_->read(sensors()); });
    division().sum_in_place(predicted_);
    if (!options.trial) sensors().require_finite(predicted_);
    std::tie(misfit_, multipliers_) = data_->misfit().value_and_gradient(predicted_);
  }

  [[nodiscard]] const SurveySolution& solution() const { return spread_ ? *spread_ : *own_; }
  [[nodiscard]] const std::vector<double>& predicted() const { return predicted_; }
  [[nodiscard]] const Vector& parameter() const override { return solution().parameter(); }
  [[nodiscard]] double misfit() const override { return misfit_; }

  [[nodiscard]] const Vector& misfit_gradient() const override {
    if (gradient_) return *gradient_;
    Vector of_group;
    division().work_apart([&] { of_group = own_->gradient(sensors(), multipliers_, !data_->own->is_affine); });
    return gradient_.emplace(division().sum(std::move(of_group)));
  }

  [[nodiscard]] Vector apply_misfit_hessian(const Vector& direction, HessianKind kind,
                                            double tolerance) const override {
    return std::move(apply_misfit_hessian_each({&direction, 1}, kind, tolerance).front());
  }

  [[nodiscard]] std::vector<Vector> apply_misfit_hessian_each(std::span<const Vector> directions, HessianKind kind,
                                                              double tolerance) const override {
    std::vector<Weights> unused;
    return apply_misfit_hessian_reading(directions, kind, tolerance, unused);
  }

  [[nodiscard]] std::vector<Vector> apply_misfit_hessian_reading(std::span<const Vector> directions, HessianKind kind,
                                                                 double tolerance,
                                                                 std::vector<Weights>& moved) const override {
    const bool has_curvature = kind == HessianKind::full && !data_->own->is_affine;
    if (has_curvature) static_cast<void>(misfit_gradient());
    const auto respond = [&](std::span<Weights> increments) {
      for (Weights& increment : increments) {
        division().sum_in_place(increment);
        moved.push_back(increment);
        increment = data_->misfit().apply_hessian(predicted_, std::move(increment), kind);
      }
    };
    const auto apart = [&](const std::function<void()>& work) { division().work_apart(work); };
    const std::size_t room = has_curvature ? data_->own->survey->storage.directions : directions.size();
    return in_blocks(directions, std::min(room, directions_in_a_block()), [&](std::span<const Vector> block) {
      const std::vector<Vector> copies = handed_out(block);
      return summed(own_->hessian_actions(sensors(), copies.empty() ? block : copies,
                                          has_curvature ? &multipliers_ : nullptr, respond, tolerance, apart));
    });
  }

  [[nodiscard]] std::vector<Weights> increments(std::span<const Vector> directions, double tolerance) const {
    return in_blocks(directions, directions_in_a_block(), [&](std::span<const Vector> block) {
      const std::vector<Vector> copies = handed_out(block);
      std::vector<Weights> found;
      division().work_apart([&] { found = own_->increments(sensors(), copies.empty() ? block : copies, tolerance); });
      for (Weights& increment : found) division().sum_in_place(increment);
      return found;
    });
  }

  [[nodiscard]] std::vector<Vector> sensitivities(std::int64_t first, std::int64_t count,
                                                  double tolerance) const override {
    const Readings& readings = data_->readings;
    std::vector<std::size_t> chosen;
    for (std::size_t i = 0; i < readings.values.size() && std::ssize(chosen) < count; ++i) {
      if (!std::isnan(readings.values[i]) && first-- <= 0) chosen.push_back(i);
    }
    return in_blocks(std::span<const std::size_t>(chosen), columns_in_a_block(),
                     [&](std::span<const std::size_t> block) {
                       std::vector<Weights> weights(block.size(), Weights(readings.values.size()));
                       for (std::size_t i = 0; i < block.size(); ++i)
                         weights[i][block[i]] = 1 / readings.noise_std[block[i]];
                       std::vector<Vector> gradients;
                       division().work_apart([&] { gradients = own_->gradients(sensors(), weights, tolerance); });
                       return summed(std::move(gradients));
                     });
  }

 private:
  [[nodiscard]] const Sensing& sensors() const { return data_->own->sensors; }
  [[nodiscard]] const Division& division() const { return *data_->division; }

  /// By the solver of all ranks, on which the groups agree.
  [[nodiscard]] std::size_t columns_in_a_block() const {
    return parameter().layout()->device() == cpu_device() ? data_->discretization->pde.solver_plan().block_width() : 1;
  }
  [[nodiscard]] std::size_t directions_in_a_block() const {
    return std::max<std::size_t>(1, columns_in_a_block() / data_->widest_cohort);
  }

  template <class Item, class Compute, class Results = std::invoke_result_t<Compute, std::span<const Item>>>
  [[nodiscard]] static Results in_blocks(std::span<const Item> items, std::size_t width, const Compute& compute) {
    Results results;
    while (results.size() < items.size()) {
      std::ranges::move(compute(items.subspan(results.size(), std::min(width, items.size() - results.size()))),
                        std::back_inserter(results));
    }
    return results;
  }

  /// None if there is one group.
  [[nodiscard]] std::vector<Vector> handed_out(std::span<const Vector> directions) const {
    if (!data_->is_divided()) return {};
    return one_by_one(directions, [&](const Vector& direction) { return division().hand_out(direction); });
  }
  [[nodiscard]] std::vector<Vector> summed(std::vector<Vector> of_group) const {
    for (Vector& vector : of_group) vector = division().sum(std::move(vector));
    return of_group;
  }

  std::shared_ptr<const Data> data_;
  std::unique_ptr<SurveySolution> own_;
  std::optional<SurveySolution> spread_;  // if `own_` is a group's
  std::vector<double> predicted_;
  std::vector<double> multipliers_;  // the misfit's derivative by each predicted reading
  double misfit_ = 0;
  mutable std::optional<Vector> gradient_;
};

class ReducedProblem final : public InverseProblem {
 public:
  explicit ReducedProblem(Data data) : data_(std::make_shared<Data>(std::move(data))) {}

  [[nodiscard]] const Prior& prior() const override { return *data_->discretization->prior; }
  [[nodiscard]] std::int64_t data_count() const override {
    return std::ranges::count_if(data_->readings.values, [](double value) { return !std::isnan(value); });
  }
  [[nodiscard]] bool is_least_squares() const override {
    return !data_->discretization->misfit && !data_->readings.noise;
  }
  [[nodiscard]] double data_norm() const override {
    const std::vector<double>&values = data_->readings.values, &noise_std = data_->readings.noise_std;
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i)
      sum += std::isnan(values[i]) ? 0 : std::pow(values[i] / noise_std[i], 2);
    return std::sqrt(sum);
  }

  [[nodiscard]] std::shared_ptr<const Linearization> linearize(Vector parameter,
                                                               const PointOptions& options) const override {
    return std::make_shared<PdeLinearization>(data_, std::move(parameter), options);
  }

  [[nodiscard]] Vector apply_mass(const Vector& v) const override {
    const ParameterSpace& space = data_->discretization->parameters;
    return space.transform(v, [&](std::size_t i, const Vector& part) { return space[i].mass().multiply(part); });
  }
  /// CG's error in gᵀ M⁻¹ g is the square of its tolerance.
  [[nodiscard]] double gradient_norm(const Vector& g) const override {
    return std::sqrt(dot(g, data_->discretization->parameters.solve_mass(g, std::sqrt(full_accuracy))));
  }
  /// Unless the unknowns are one field, they may differ in their units, which only the prior can weigh.
  [[nodiscard]] double stopping_norm(const Vector& g) const override {
    const ParameterSpace& parameters = data_->discretization->parameters;
    const ParameterDescription& first = parameters[0].description();
    const bool is_one_field =
        parameters.size() == 1 && !first.regions && first.prior.kind != PriorDescription::Kind::dense;
    return is_one_field ? gradient_norm(g) : std::sqrt(prior().variance(g));
  }
  [[nodiscard]] Vector solve_mass(const Vector& g) const override {
    return data_->discretization->parameters.solve_mass(g, full_accuracy);
  }

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace

std::shared_ptr<const InverseProblem> make_reduced_problem(std::shared_ptr<const Discretization> discretization,
                                                           const Readings& readings,
                                                           std::shared_ptr<const Division> division) {
  return std::make_shared<ReducedProblem>(Data{std::move(discretization), readings, std::move(division)});
}

const SurveySolution& solution_of(const Linearization& linearization) {
  return dynamic_cast<const PdeLinearization&>(linearization).solution();
}

const std::vector<double>& predicted_of(const Linearization& linearization) {
  return dynamic_cast<const PdeLinearization&>(linearization).predicted();
}

std::vector<std::vector<double>> predicted_increments_of(const Linearization& linearization,
                                                         std::span<const Vector> directions, double tolerance) {
  return dynamic_cast<const PdeLinearization&>(linearization).increments(directions, tolerance);
}

}  // namespace infem
