#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "base/random.hpp"
#include "inference/sampling/diagnostics.hpp"
#include "inference/sampling/step_tuner.hpp"

namespace infem {
namespace {

using ChainDraws = std::vector<std::vector<double>>;

TraceStatistics statistics_of(const ChainDraws& chains) {
  return trace_statistics({static_cast<int>(chains.size()), std::ssize(chains.front()),
                           [&](int chain, std::int64_t first, std::span<double> values) {
                             std::copy_n(chains[chain].begin() + first, values.size(), values.begin());
                           }});
}

/// Standard normal, with that correlation between neighbours.
ChainDraws autoregressive(int chains, int draws, double correlation) {
  ChainDraws all(chains);
  for (int chain = 0; chain < chains; ++chain) {
    double value = random_normal(chain, 0);
    for (int draw = 1; draw <= draws; ++draw) {
      value = correlation * value + std::sqrt(1 - correlation * correlation) * random_normal(chain, draw);
      all[chain].push_back(value);
    }
  }
  return all;
}

doctest::Approx within(double share, double expected) { return doctest::Approx(expected).epsilon(share).scale(0); }

TEST_CASE("an autoregressive chain has the errors of its closed form, also beyond the draws that are held") {
  for (const int draws : {8'000, 50'000}) {
    for (const double correlation : {-0.3, 0.0, 0.9}) {
      CAPTURE(draws);
      CAPTURE(correlation);
      const TraceStatistics found = statistics_of(autoregressive(4, draws, correlation));
      const double samples = 4 * draws * (1 - correlation) / (1 + correlation), square = correlation * correlation;
      CHECK(found.effective_samples == within(0.15, samples));
      CHECK(found.mean_error == within(0.1, 1 / std::sqrt(samples)));
      CHECK(found.variance_error == within(0.1, std::sqrt(2 * (1 + square) / (1 - square) / (4 * draws))));
      CHECK(found.upper == within(0.05, 1.96));
      CHECK(found.r_hat < 1.01);
    }
  }
}

TEST_CASE("R-hat sees a chain that is shifted, wider or drifting, whatever the tails") {
  const auto r_hat_after = [](const auto& change) {
    ChainDraws chains = autoregressive(4, 1000, 0);
    for (std::vector<double>& chain : chains) {
      for (double& draw : chain)
        draw = std::tan(std::numbers::pi / 2 * std::erf(draw / std::numbers::sqrt2));  // Cauchy
    }
    for (int draw = 0; draw < 1000; ++draw) chains[0][draw] = change(chains[0][draw], draw);
    return statistics_of(chains).r_hat;
  };
  CHECK(r_hat_after([](double value, int) { return value; }) < 1.01);
  CHECK(r_hat_after([](double value, int) { return value + 2; }) > 1.03);
  CHECK(r_hat_after([](double value, int) { return value * 4; }) > 1.03);
  CHECK(r_hat_after([](double value, int draw) { return value + (draw - 500) / 100.0; }) > 1.03);
}

TEST_CASE("the diagnostics are those that ArviZ 1.3 gives") {
  ChainDraws chains(3);
  for (int chain = 0; chain < 3; ++chain) {
    double value = 0;
    for (int draw = 0; draw < 400; ++draw) {
      if (draw % 5 != 4) value = 0.7 * value + std::sin(draw * draw * (chain + 1.0)) + 0.03 * chain;  // else a tie
      chains[chain].push_back(std::exp(value));
    }
  }
  const TraceStatistics found = statistics_of(chains);
  CHECK(found.r_hat == within(1e-8, 1.00751112204));
  CHECK(found.effective_samples == within(1e-8, 188.795693016));
  CHECK(found.tail_effective_samples == within(1e-8, 402.598631117));
  CHECK(found.mean_error == within(1e-8, 0.134120845551));
}

TEST_CASE("chains that stand still, or are not finite, do not look converged") {
  CHECK(std::isinf(statistics_of({{1, 1, 1, 1}, {1, 1, 1, 1}}).r_hat));
  CHECK(std::isinf(statistics_of({{1, 1, 1, 1}, {2, 2, 2, 2}}).r_hat));
  CHECK(statistics_of({std::vector(500, 1.0), std::vector(500, 2.0)}).effective_samples < 4);
  CHECK(std::isnan(statistics_of({{1, 2, NAN, 4}}).r_hat));
}

TEST_CASE("the tuner finds the angle of its target from far away") {
  for (const double scale : {1e-5, 1e-2, 0.5}) {
    StepTuner tuner{.log_angle = std::log(0.5)};
    for (int done = 1; done <= 2000; ++done) {
      const bool is_accepted = random_uniform(1, done) < std::exp(-tuner.angle() / scale);
      tuner.update(is_accepted ? 1 : 0, 0.3, 1.5, done, 2000);
    }
    CHECK(tuner.angle() == within(0.15, -scale * std::log(0.3)));
  }
}

}  // namespace
}  // namespace infem
