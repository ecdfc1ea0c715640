#include "study/answers/kept_answers.hpp"

#include <array>
#include <utility>

namespace infem {
namespace {

constexpr const char* is_whole = "is_whole";

constexpr auto sensor_fit_lists = std::to_array<std::pair<const char*, std::vector<double> SensorFit::*>>(
    {{"predicted_std", &SensorFit::predicted_std},
     {"predictive_std", &SensorFit::predictive_std},
     {"leverage", &SensorFit::leverage},
     {"studentized_residuals", &SensorFit::studentized_residuals}});
constexpr auto sensor_fit_tests = std::to_array<std::pair<const char*, std::optional<ChiSquare> SensorFit::*>>(
    {{"residuals", &SensorFit::residuals}, {"cost", &SensorFit::cost}});

class StoppingReporter final : public Reporter {
 public:
  StoppingReporter(Checkpoints& checkpoints, Reporter& next) : checkpoints_(checkpoints), next_(next) {}
  void note(std::string_view message) override { next_.note(message); }
  void warning(std::string_view message) override { next_.warning(message); }
  void progress(std::string_view task, std::int64_t done, std::int64_t total) override {
    next_.progress(task, done, total);
    if (done < total) checkpoints_.save_if_due([](StateWriter& writer) { writer.number(is_whole, 0); });
  }

 private:
  Checkpoints& checkpoints_;
  Reporter& next_;
};

const SavedState* whole_state(Checkpoints& checkpoints) {
  const SavedState* saved = checkpoints.saved();
  return saved != nullptr && saved->integer(is_whole) != 0 ? saved : nullptr;
}

}  // namespace

SensorFit kept_sensor_fit(Checkpoints& checkpoints, Reporter& reporter,
                          const std::function<SensorFit(Reporter&)>& compute) {
  SensorFit fit;
  if (const SavedState* saved = whole_state(checkpoints)) {
    for (const auto& [name, list] : sensor_fit_lists) {
      if (saved->has(name)) fit.*list = saved->array(name);
    }
    for (const auto& [name, test] : sensor_fit_tests) {
      if (!saved->has(name)) continue;
      const std::vector<double> numbers = saved->array(name);
      fit.*test = ChiSquare{numbers.at(0), numbers.at(1), numbers.at(2)};
    }
    return fit;
  }
  StoppingReporter stopping(checkpoints, reporter);
  fit = compute(stopping);
  checkpoints.save([&](StateWriter& writer) {
    writer.number(is_whole, 1);
    for (const auto& [name, list] : sensor_fit_lists) {
      if (!(fit.*list).empty()) writer.array(name, fit.*list);
    }
    for (const auto& [name, member] : sensor_fit_tests) {
      if (const auto& test = fit.*member)
        writer.array(name, std::array{test->value, test->degrees_of_freedom, test->p_value});
    }
  });
  return fit;
}

VarianceSpread kept_variance_spread(const ModelDescription& description, Checkpoints& checkpoints, Reporter& reporter,
                                    const std::function<VarianceSpread(Reporter&)>& compute) {
  VarianceSpread spread;
  if (const SavedState* saved = whole_state(checkpoints)) {
    spread.fields = {saved->vector("prior_variance"), saved->vector("posterior_variance"), saved->integer("samples"),
                     saved->number("relative_error")};
    for (const ParameterDescription& parameter : description.parameters) {
      const std::vector<double> numbers = saved->array("traces/" + parameter.name);
      spread.traces.push_back({parameter.name, numbers.at(0), numbers.at(1), numbers.at(2), numbers.at(3)});
    }
    return spread;
  }
  StoppingReporter stopping(checkpoints, reporter);
  spread = compute(stopping);
  checkpoints.save([&](StateWriter& writer) {
    writer.number(is_whole, 1);
    writer.vector("prior_variance", spread.fields.prior);
    writer.vector("posterior_variance", spread.fields.posterior);
    writer.number("samples", spread.fields.samples);
    writer.number("relative_error", spread.fields.relative_error);
    for (const VarianceTrace& trace : spread.traces) {
      writer.array("traces/" + trace.parameter, std::array{trace.prior, trace.posterior, trace.removed, trace.error});
    }
  });
  return spread;
}

}  // namespace infem
