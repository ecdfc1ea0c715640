#pragma once

#include <memory>
#include <optional>

#include "api/narrator.hpp"
#include "api/team.hpp"
#include "infem/problem.hpp"
#include "model/numbering.hpp"
#include "study/input/tables.hpp"
#include "study/setup.hpp"

namespace infem::api {

/// A model, and the order in which users see its unknowns. The first use of an order is collective.
class NumberedModel {
 public:
  explicit NumberedModel(PdeModel built) : model(std::move(built)) {}
  [[nodiscard]] const Numbering& parameters() const;
  [[nodiscard]] const Numbering& states() const;

  PdeModel model;

 private:
  mutable std::optional<Numbering> parameters_, states_;
};

/// All that a Problem and its results share. Its methods are for use inside `call`.
struct Problem::Parts {
  Parts(Team ranks, const Definition& definition, Hardware asked, const std::shared_ptr<Log>& log);

  /// Enters the library. If the card fails and the CPU takes over, `work` starts again.
  template <class Work>
  auto call(const Work& work) {
    std::optional<std::invoke_result_t<Work>> result;
    team.run([&] { run_stage("of this call", [&] { result.emplace(work()); }); });
    return std::move(result).value();
  }
  /// For work on vectors from an earlier call, which cannot leave their device.
  template <class Work>
  auto call_on_held(const Work& work) const {
    return team.call([&] {
      use_own_threads();
      return work();
    });
  }
  /// Like `call` inside one of the team's, for a planned stage. Tells the log what it took.
  StageSummary run_timed(const char* stage, const std::function<void()>& work);

  /// These are built again after a move to the CPU.
  [[nodiscard]] const std::shared_ptr<const NumberedModel>& numbered();
  [[nodiscard]] const InverseProblem& inverse_problem();
  /// The whole model on this rank's CPU.
  [[nodiscard]] const NumberedModel& whole_model();

  /// Throws InputError unless there are `size` finite numbers, or if `many` a multiple, and the same on all ranks.
  void require_vector(NumbersView numbers, std::int64_t size, const char* name, bool many = false) const;
  void require_prior(const char* caller) const;
  void require_prior_and_readings(const char* caller) const;
  /// From the cache, if the parameter is the last one.
  [[nodiscard]] std::shared_ptr<const Linearization> point_at(NumbersView parameter);
  /// Throws InputError if there is no such field.
  [[nodiscard]] const Field& field(const std::string& name) const;
  /// Throws InputError unless the seed is the same on all ranks, and not negative.
  [[nodiscard]] std::uint64_t random_key_of(std::int64_t seed, RandomStream stream) const;
  /// The definition's table `key`, with the keys of `options` in place of its own.
  [[nodiscard]] TomlValue table_with(const char* key, const Value& options) const;

  Team team;
  Hardware hardware_request;
  Narrator narrator;
  StudyRequest request;
  Setup setup;

  HardwareReport hardware;
  std::string description;
  std::vector<Field> fields;
  std::vector<Sensors> sensors;
  Readings readings;
  Numbers truth;

  struct LastPoint {
    Numbers parameter;
    std::shared_ptr<const Linearization> point;
    bool recomputes = false;
    std::optional<double> largest_curvature{};  ///< if it is a MAP point
  };
  LastPoint last;

 private:
  void use_own_threads() const;
  void run_stage(const char* stage, const std::function<void()>& work);
  void describe();
  void make_readings();

  std::shared_ptr<const NumberedModel> numbered_, whole_;
  std::shared_ptr<const InverseProblem> inverse_problem_;
};

}  // namespace infem::api
