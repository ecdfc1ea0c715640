#include "inference/sampling/diagnostics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <vector>

namespace infem {
namespace {

struct RunningMoments {
  double count = 0, mean = 0, squares = 0;

  void add(double value) {
    const double deviation = value - mean;
    mean += deviation / ++count;
    squares += deviation * (value - mean);
  }
  [[nodiscard]] double variance() const { return squares / (count - 1); }
};

template <class Visit>
void visit_draws(const TraceSource& trace, int chain, std::int64_t first, std::int64_t count, const Visit& visit) {
  constexpr std::int64_t at_a_time = 1024;
  std::vector<double> values;
  for (std::int64_t done = 0; done < count; done += at_a_time) {
    values.resize(std::min(at_a_time, count - done));
    trace.read(chain, first + done, values);
    for (const double value : values) visit(value);
  }
}

/// By Halley's method, from Pólya's approximation.
double normal_quantile(double probability) {
  const double tail = std::min(probability, 1 - probability);
  double z = -std::sqrt(-std::numbers::pi / 2 * std::log(4 * tail * (1 - tail)));
  for (int iteration = 0; iteration < 4; ++iteration) {
    const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    const double step = (std::erfc(-z / std::numbers::sqrt2) / 2 - tail) / density;
    z -= step / (1 + z * step / 2);
  }
  return probability < 0.5 ? z : -z;
}

/// The distribution of some draws.
class SortedDraws {
 public:
  explicit SortedDraws(std::vector<double> draws) : draws_(std::move(draws)) { std::ranges::sort(draws_); }

  [[nodiscard]] double quantile(double probability) const {
    const double place = probability * static_cast<double>(draws_.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(draws_[below], draws_[below + 1], place - static_cast<double>(below));
  }

  /// The normal quantile of the value's rank, where ties share their mean rank.
  double normal_score(double value) {
    if (value == last_value_) return last_score_;  // a rejected step
    const auto ties = std::ranges::equal_range(draws_, value);
    const double rank = static_cast<double>(ties.begin() - draws_.begin()) + static_cast<double>(ties.size() + 1) / 2;
    last_value_ = value;
    return last_score_ = normal_quantile((rank - 0.375) / (static_cast<double>(draws_.size()) + 0.25));
  }

  /// Turns each draw into its distance from `center`.
  void fold(double center) {
    for (double& draw : draws_) draw = std::abs(draw - center);
    *this = SortedDraws(std::move(draws_));
  }

 private:
  std::vector<double> draws_;
  double last_value_ = NAN, last_score_ = 0;
};

/// The variance within sequences of one length, and that which also counts the spread of their means.
struct PooledVariance {
  double within = 0, total = 0;

  explicit PooledVariance(const std::vector<RunningMoments>& sequences) {
    RunningMoments means;
    for (const RunningMoments& sequence : sequences) {
      means.add(sequence.mean);
      within += sequence.variance() / static_cast<double>(sequences.size());
    }
    total = within * (1 - 1 / sequences.front().count) + means.variance();
  }
};

/// A function of the draws, on the first and the last half of each chain.
class SplitSeries {
 public:
  template <class Function>
  SplitSeries(const TraceSource& trace, const Function& function) : moments_(std::size_t{2} * trace.chains) {
    const std::int64_t half = trace.draws / 2;
    const std::int64_t batch = (half * std::ssize(moments_) + most_held_draws - 1) / most_held_draws;
    batches_.resize(moments_.size());
    for (std::size_t i = 0; i < moments_.size(); ++i) {
      batches_[i].reserve(half / batch);
      double sum = 0;
      std::int64_t summed = 0;
      visit_draws(trace, static_cast<int>(i / 2), i % 2 == 0 ? 0 : trace.draws - half, half, [&](double draw) {
        const double value = function(draw);
        moments_[i].add(value);
        sum += value;
        if (++summed < batch) return;
        batches_[i].push_back(sum / static_cast<double>(batch));
        sum = 0;
        summed = 0;
      });
    }
  }

  [[nodiscard]] double r_hat() const {
    const PooledVariance variance(moments_);
    return variance.within > 0 ? std::sqrt(variance.total / variance.within) : std::numeric_limits<double>::infinity();
  }

  [[nodiscard]] double variance() const { return PooledVariance(moments_).total; }

  /// The batches have the mean of the draws, so the variance of that mean is the same for both.
  [[nodiscard]] double effective_samples() const {
    std::vector<RunningMoments> of_batches(batches_.size());
    for (std::size_t i = 0; i < batches_.size(); ++i) {
      for (const double value : batches_[i]) of_batches[i].add(value);
    }
    const PooledVariance pooled(of_batches);
    const auto sequences = static_cast<double>(batches_.size());
    const double draws = sequences * moments_.front().count;
    if (!(pooled.total > 0)) return draws;
    const double time = correlation_time(of_batches, pooled);
    // Negative correlations are estimated too poorly to promise more.
    const double most = draws * std::max(1.0, std::log10(draws));
    return time > 0 ? std::min(most, sequences * of_batches.front().count / time * variance() / pooled.total) : most;
  }

 private:
  /// Geyer's rule: the sums of pairs of lags are positive and fall in a reversible chain, so what breaks that is noise.
  [[nodiscard]] double correlation_time(const std::vector<RunningMoments>& of_batches,
                                        const PooledVariance& pooled) const {
    const std::size_t length = batches_.front().size();
    const auto correlation = [&](std::size_t lag) {
      double sum = 0;
      for (std::size_t i = 0; i < batches_.size(); ++i) {
        const double* values = batches_[i].data();
        const double mean = of_batches[i].mean;
#pragma omp simd reduction(+ : sum)
        for (std::size_t j = lag; j < length; ++j) sum += (values[j] - mean) * (values[j - lag] - mean);
      }
      return 1 - (pooled.within - sum / static_cast<double>(length * batches_.size())) / pooled.total;
    };
    double time = -1, bound = std::numeric_limits<double>::infinity();
    for (std::size_t lag = 0;; lag += 2) {
      const double even = lag == 0 ? 1 : correlation(lag), pair = even + correlation(lag + 1);
      if (pair <= 0 || (lag > 0 && lag + 4 >= length)) return time + std::max(0.0, even);
      bound = std::min(bound, pair);
      time += 2 * bound;
      if (lag + 4 > length) return time;
    }
  }

  std::vector<RunningMoments> moments_;
  std::vector<std::vector<double>> batches_;
};

}  // namespace

TraceStatistics trace_statistics(const TraceSource& trace) {
  const std::int64_t total = trace.chains * trace.draws, stride = (total + most_held_draws - 1) / most_held_draws;
  RunningMoments all;
  std::vector<double> held;
  held.reserve(total / stride + 1);
  std::int64_t seen = 0;
  for (int chain = 0; chain < trace.chains; ++chain) {
    visit_draws(trace, chain, 0, trace.draws, [&](double draw) {
      all.add(draw);
      if (seen++ % stride == 0) held.push_back(draw);
    });
  }
  if (!std::isfinite(all.squares)) return {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
  SortedDraws sorted(std::move(held));
  TraceStatistics result{.mean = all.mean,
                         .variance = all.variance(),
                         .lower = sorted.quantile(0.025),
                         .median = sorted.quantile(0.5),
                         .upper = sorted.quantile(0.975),
                         .effective_samples = 1,
                         .tail_effective_samples = 1,
                         .r_hat = std::numeric_limits<double>::infinity()};
  if (all.squares == 0) return result;

  result.mean_error = std::sqrt(result.variance / SplitSeries(trace, std::identity()).effective_samples());
  {
    const SplitSeries squares(trace, [&](double draw) { return (draw - all.mean) * (draw - all.mean); });
    result.variance_error = std::sqrt(squares.variance() / squares.effective_samples());
  }
  const auto samples_below = [&](double bound) {
    return SplitSeries(trace, [&](double draw) { return draw <= bound ? 1.0 : 0.0; }).effective_samples();
  };
  result.tail_effective_samples = std::min(samples_below(sorted.quantile(0.05)), samples_below(sorted.quantile(0.95)));
  {
    const SplitSeries ranks(trace, [&](double draw) { return sorted.normal_score(draw); });
    result.effective_samples = ranks.effective_samples();
    result.r_hat = ranks.r_hat();
  }
  sorted.fold(result.median);
  const SplitSeries folded(trace, [&](double draw) { return sorted.normal_score(std::abs(draw - result.median)); });
  result.r_hat = std::max(result.r_hat, folded.r_hat());
  return result;
}

}  // namespace infem
