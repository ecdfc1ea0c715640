#include "inference/eigenpairs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/random.hpp"
#include "infem/errors.hpp"
#include "inference/lanczos_basis.hpp"
#include "inference/misfit_hessian.hpp"

namespace infem {
namespace {

constexpr std::string_view task = "eigenpairs";
constexpr std::uint64_t start_stream = 0x4c616e63;
// Two is the smallest block that can tell whether an eigenvalue is repeated.
constexpr int first_block = 2, widest_block = 8;
constexpr int threshold_allotment = 100;
constexpr double first_action_tolerance = 1e-10;
constexpr double resolution = 1e-12;  // of an eigenvalue, beside the largest

/// Eigenvalues that fall like a PDE's converge in under twice their number of steps, and then nothing restarts.
double basis_capacity(double pairs, int oversampling) { return 2 * pairs + std::clamp(oversampling, 40, 200); }

/// The Ritz pairs at one moment, and what they say about the wanted eigenpairs.
struct Assessment {
  std::vector<RitzPair> pairs;
  std::vector<RitzPair> converged;  // of the wanted ones
  int leading = 0;                  // how many of the first pairs are wanted
  int unconverged = 0;
  bool complete = false;  // no wanted eigenvalue is missing, short of further copies of a repeated one

  [[nodiscard]] bool done() const { return complete && unconverged == 0; }
};

/// Why there may be fewer pairs than were asked for.
struct Ending {
  int asked = 0;  // the rank, or -1 for all above the threshold
  double threshold = 0;
  bool is_complete = false;
  double magnitude = 0;  // of the largest eigenvalue
  std::int64_t dofs = 0;
};

void explain_count(const Eigenpairs& pairs, const Ending& ending, Reporter& reporter) {
  const auto found = std::ssize(pairs.values);
  const auto most =
      std::min<std::int64_t>(ending.asked >= 0 ? ending.asked : EigenOptions::max_threshold_rank, ending.dofs);
  if (ending.asked > ending.dofs) {
    reporter.note(
        fmt::format("laplace.rank = {} is cut to the {} unknowns of the parameter", ending.asked, ending.dofs));
  }
  if (!ending.is_complete) {
    reporter.warning(
        fmt::format("only {} eigenpairs converged in {} Hessian actions, and the others are left out; "
                    "ask for fewer, or set laplace.hessian = \"gauss-newton\"",
                    found, pairs.hessian_actions));
  } else if (found < most && resolution * ending.magnitude > 0.1) {
    reporter.warning(
        fmt::format("eigenvalues below {:.2g} cannot be told from zero beside the largest, {:.2g}, so the posterior "
                    "variances may be too large; narrow the prior, or check data.noise_std",
                    resolution * ending.magnitude, ending.magnitude));
  } else if (ending.asked > 0 && found < most) {
    reporter.note(fmt::format("laplace.rank = {} is cut to {}: the data inform no further direction", most, found));
  } else if (ending.asked < 0 && found == EigenOptions::max_threshold_rank) {
    reporter.note(fmt::format("the search for eigenvalues above {} stops at {}; set laplace.rank for more",
                              ending.threshold, found));
  }
}

void save_eigenpairs(StateWriter& writer, const Eigenpairs& pairs, const Ending& ending) {
  writer.array("values", pairs.values);
  writer.vectors("vectors", pairs.vectors);
  writer.vectors("precision_vectors", pairs.precision_vectors);
  writer.number("smallest_seen", pairs.smallest_seen);
  writer.number("largest_omitted", pairs.largest_omitted);
  writer.number("hessian_actions", pairs.hessian_actions);
  if (!pairs.responses.empty()) {
    writer.array("responses", pairs.responses);
    writer.number("responses_are_standardized", pairs.responses_are_standardized ? 1 : 0);
  }
  writer.number("search/rank", ending.asked);
  writer.number("search/threshold", ending.threshold);
  writer.number("search/is_complete", ending.is_complete ? 1 : 0);
  writer.number("search/magnitude", ending.magnitude);
  writer.number("search/dofs", static_cast<double>(ending.dofs));
  writer.number("finished", 1);
}

class Eigensolver {
 public:
  Eigensolver(const InverseProblem& problem, const Linearization& point, const EigenOptions& options,
              Reporter& reporter, Checkpoints& checkpoints)
      : prior_(problem.prior()),
        hessian_(problem.is_least_squares() && uses_sensitivities(options, static_cast<double>(problem.data_count()),
                                                                  static_cast<double>(point.parameter().global_size()))
                     ? MisfitHessian(problem, point, first_action_tolerance)
                     : MisfitHessian(point, options.hessian)),
        options_(options),
        reporter_(reporter),
        checkpoints_(checkpoints),
        basis_(prior_),
        dofs_(point.parameter().global_size()),
        rank_(static_cast<int>(std::min<std::int64_t>(options.rank.value_or(EigenOptions::max_threshold_rank), dofs_))),
        threshold_(options.rank ? 0 : options.threshold) {
    if (options.largest_expected) action_tolerance_ = fitting_tolerance(0.1, *options.largest_expected);
  }

  // s random starts reveal at most s copies of an eigenvalue. So while one shows that many, the converged pairs are
  // locked and a new block searches what is orthogonal to them.
  Eigenpairs run() {
    if (const SavedState* saved = checkpoints_.saved(); saved != nullptr && saved->has("basis/vectors")) {
      restore(*saved);
    } else {
      start_block({});
    }
    Assessment state = converge_block();
    for (; state.done() && may_hide_copies(state); state = converge_block()) start_block(state.converged);
    reporter_.progress(task, actions_, actions_);
    const Ending ending{options_.rank.value_or(-1), threshold_, state.done(), magnitude_, dofs_};
    Eigenpairs pairs = collect(state);
    explain_count(pairs, ending, reporter_);
    checkpoints_.save([&](StateWriter& writer) { save_eigenpairs(writer, pairs, ending); });
    return pairs;
  }

 private:
  void start_block(const std::vector<RitzPair>& converged) {
    basis_.lock(converged);
    locked_ = basis_.size();
    width_ = std::max(std::clamp(starts_, first_block, widest_block), hessian_.block_width());
    steps_ = 0;
    // Starting from H times a draw keeps the null space out, and needs no product with R.
    std::vector<std::uint64_t> keys(width_);
    for (std::uint64_t& key : keys) key = random_key(random_key(options_.seed, start_stream), starts_++);
    basis_.add_starts(apply(prior_.sample_each(keys)), prior_tolerance());
  }

  Assessment converge_block() {
    while (true) {
      // Assessing costs the cube of the size, so a large basis is assessed less often.
      for (const int until = steps_ + basis_.size() / 48; steps_ <= until && !basis_.is_invariant();) {
        steps_ += static_cast<int>(basis_.waiting().size());
        expand();
      }
      Assessment state = assess(locked_);
      constexpr int least_depth = 3, most_fillings = 20;
      if (basis_.is_invariant() || (state.done() && steps_ >= least_depth * width_)) return state;
      const double capacity = basis_capacity(options_.rank ? rank_ : state.leading, options_.oversampling);
      if (steps_ > most_fillings * capacity) return state;
      if (basis_.size() >= capacity) basis_.restart(worth_keeping(state, static_cast<int>(capacity)));
      checkpoints_.save_if_due([&](StateWriter& writer) {
        basis_.save(writer);
        visit_numbers([&](const char* name, auto number) { writer.number(name, number); });
      });
    }
  }

  void restore(const SavedState& saved) {
    basis_.restore(saved);
    visit_numbers(
        [&]<class Number>(const char* name, Number& number) { number = static_cast<Number>(saved.number(name)); });
  }

  /// All that changes as the search goes on, beside the basis.
  template <class Visit>
  void visit_numbers(const Visit& visit) {
    visit("hessian_actions", actions_);
    visit("smallest_seen", smallest_);
    visit("search/magnitude", magnitude_);
    visit("search/action_tolerance", action_tolerance_);
    visit("search/starts", starts_);
    visit("search/converged", converged_);
    visit("search/unconverged", unconverged_);
    visit("search/width", width_);
    visit("search/locked", locked_);
    visit("search/steps", steps_);
  }

  void expand() {
    std::vector<std::vector<double>> responses;
    std::vector<Vector> products = apply(basis_.waiting(), options_.keeps_responses ? &responses : nullptr);
    if (!responses.empty() &&
        static_cast<double>(responses.front().size()) * basis_.size() > EigenOptions::max_responses) {
      responses.clear();
    }
    basis_.expand(std::move(products), prior_tolerance(), responses);
  }

  std::vector<Vector> apply(std::span<const Vector> directions, std::vector<std::vector<double>>* responses = nullptr) {
    const int missing = std::max(options_.rank ? rank_ - converged_ : 0, unconverged_);
    reporter_.progress(task, actions_, actions_ + std::max(1 + missing, 16 + missing * 3 / 2 - actions_));
    actions_ += static_cast<int>(directions.size());
    return hessian_.apply(directions, action_tolerance_, responses);
  }

  /// The norm of R weighs a solve's error more than the norm that the solver reduces.
  [[nodiscard]] double prior_tolerance() const { return std::max(full_accuracy, 0.01 * action_tolerance_); }

  Assessment assess(int locked) {
    Assessment state{.pairs = basis_.ritz_pairs(), .converged = {}};
    const std::vector<RitzPair>& pairs = state.pairs;
    const int count = static_cast<int>(pairs.size());
    if (count > 0) {
      smallest_ = std::min(smallest_, pairs.back().value);
      magnitude_ = std::max({magnitude_, pairs.front().value, -pairs.back().value});
    }
    for (int i = 0; i < count; ++i) {
      const RitzPair& pair = pairs[i];
      if (std::abs(pair.value) <= zero_level(pair)) continue;
      // Whatever lies outside the basis is zero or unknown, and comes before a negative eigenvalue.
      const bool wanted =
          pair.value > 0 ? i < rank_ && pair.value > threshold_ : options_.rank && dofs_ - count + i < rank_;
      if (!wanted) continue;
      if (pair.value > 0) state.leading = i + 1;
      if (is_converged(pair)) {
        state.converged.push_back(pair);
      } else {
        ++state.unconverged;
      }
    }
    state.complete = basis_.is_invariant() || shows_the_end(state, locked);
    converged_ = static_cast<int>(state.converged.size());
    unconverged_ = state.unconverged;
    if (state.leading > 0)
      action_tolerance_ = fitting_tolerance(std::max(pairs[state.leading - 1].value, threshold_), magnitude_);
    return state;
  }

  /// An eigenvalue's relative error is at most about the tolerance times sqrt(largest / its own). Until all are found,
  /// the next one may be as small as any that matters.
  static double fitting_tolerance(double smallest_wanted, double largest) {
    return std::clamp(5e-5 * std::sqrt(std::min(smallest_wanted, 1.0) / largest), full_accuracy, 1e-6);
  }

  /// Values and residuals below this cannot be told from zero, or are nothing beside the prior's eigenvalue of 1.
  [[nodiscard]] double zero_level(const RitzPair& pair) const {
    return std::max({resolution * magnitude_, 1e-8 * std::min(1.0, magnitude_), 10 * pair.noise});
  }

  /// The residual bounds the value's error, and over the value's square root it bounds that of the variances.
  [[nodiscard]] bool is_converged(const RitzPair& pair) const {
    const double size = std::abs(pair.value);
    return pair.residual <= std::max(1e-4 * std::min(size, std::sqrt(size)), zero_level(pair));
  }

  /// Whether the first pair that is not wanted rules out a wanted eigenvalue that the basis has not found.
  [[nodiscard]] bool shows_the_end(const Assessment& state, int locked) const {
    if (state.leading == std::ssize(state.pairs)) return false;
    const RitzPair& next = state.pairs[state.leading];
    const bool has_all = state.leading == rank_;
    // Locked pairs have no residual, so their convergence says nothing about the new block.
    if (has_all && locked == 0) return true;
    const double bar = has_all ? state.pairs[state.leading - 1].value : threshold_;
    const double allowed = std::min(0.01 * bar, bar - next.value);
    if (next.residual <= allowed || (next.value > 0 && is_converged(next))) return true;
    return bar == 0 && next.residual <= std::max(1e-4 * std::min(1.0, magnitude_), zero_level(next));
  }

  /// Further copies of the last eigenvalue of a full list would not change the list.
  [[nodiscard]] bool may_hide_copies(const Assessment& state) const {
    const std::vector<RitzPair>& found = state.converged;
    if (basis_.size() == dofs_) return false;
    for (int first = 0; first + starts_ <= std::ssize(found); ++first) {
      if (state.leading == rank_ && coincide(found[first], found.back(), 1e-6)) break;
      if (coincide(found[first], found[first + starts_ - 1], 1e-3)) return true;
    }
    return false;
  }

  static bool coincide(const RitzPair& larger, const RitzPair& smaller, double tolerance) {
    return larger.value - smaller.value <= tolerance * std::abs(larger.value);
  }

  /// The wanted pairs and their neighbours, and the large negative ones, which would otherwise be found again.
  static std::vector<RitzPair> worth_keeping(const Assessment& state, int capacity) {
    const std::vector<RitzPair>& pairs = state.pairs;
    int top = state.leading, bottom = static_cast<int>(pairs.size());
    const int spare = (capacity - top) / 2;
    for (int i = 0; i < spare && top < bottom; ++i) {
      if (i < spare / 4 || pairs[top].value >= -pairs[bottom - 1].value) {
        ++top;
      } else {
        --bottom;
      }
    }
    std::vector<RitzPair> kept(pairs.begin(), pairs.begin() + top);
    kept.insert(kept.end(), pairs.begin() + bottom, pairs.end());
    return kept;
  }

  [[nodiscard]] double largest_omitted(const Assessment& state) const {
    const std::vector<RitzPair>& found = state.converged;
    const bool ends_in_copies = state.leading == rank_ && std::ssize(found) >= starts_ && basis_.size() < dofs_ &&
                                coincide(found[found.size() - starts_], found.back(), 1e-6);
    if (ends_in_copies) return found.back().value;
    for (std::size_t i = 0; i < state.pairs.size(); ++i) {
      if (i == found.size() || found[i].value != state.pairs[i].value) return std::max(0.0, state.pairs[i].value);
    }
    return 0;
  }

  Eigenpairs collect(const Assessment& state) {
    Eigenpairs result;
    for (const RitzPair& pair : state.converged) result.values.push_back(pair.value);
    result.smallest_seen = state.pairs.empty() ? 0 : smallest_;
    result.largest_omitted = largest_omitted(state);
    result.hessian_actions = actions_;
    basis_.lock(state.converged);
    result.responses = basis_.images();
    result.responses_are_standardized = hessian_.has_sensitivities();
    result.vectors = basis_.release_vectors();
    result.precision_vectors = basis_.release_precision_vectors();
    return result;
  }

  const Prior& prior_;
  MisfitHessian hessian_;
  const EigenOptions& options_;
  Reporter& reporter_;
  Checkpoints& checkpoints_;
  LanczosBasis basis_;
  std::int64_t dofs_;
  int rank_;          // the most pairs to return
  double threshold_;  // 0 when they are asked for by rank
  double smallest_ = std::numeric_limits<double>::infinity(), magnitude_ = 0;
  double action_tolerance_ = first_action_tolerance;
  int starts_ = 0, actions_ = 0, converged_ = 0, unconverged_ = 0;
  int width_ = 0, locked_ = 0, steps_ = 0;  // of the current block
};

}  // namespace

Eigenpairs find_eigenpairs(const InverseProblem& problem, const Linearization& point, const EigenOptions& options,
                           Reporter& reporter, Checkpoints& checkpoints) {
  if (options.rank ? *options.rank < 0 : !(options.threshold > 0)) {
    throw InputError("laplace.rank must not be negative, and laplace.threshold must be positive");
  }
  return Eigensolver(problem, point, options, reporter, checkpoints).run();
}

std::optional<Eigenpairs> restore_eigenpairs(const SavedState& saved, Reporter& reporter) {
  if (!saved.has("finished")) return std::nullopt;
  Eigenpairs pairs{.values = saved.array("values"),
                   .vectors = saved.vectors("vectors"),
                   .precision_vectors = saved.vectors("precision_vectors"),
                   .smallest_seen = saved.number("smallest_seen"),
                   .largest_omitted = saved.number("largest_omitted"),
                   .hessian_actions = saved.integer("hessian_actions")};
  if (saved.has("responses")) {
    pairs.responses = saved.array("responses");
    pairs.responses_are_standardized = saved.integer("responses_are_standardized") != 0;
  }
  explain_count(
      pairs,
      {saved.integer("search/rank"), saved.number("search/threshold"), saved.number("search/is_complete") != 0,
       saved.number("search/magnitude"), static_cast<std::int64_t>(saved.number("search/dofs"))},
      reporter);
  return pairs;
}

// Lanczos takes at least two actions for each pair, or one for each datum or unknown if that is fewer, and an action is
// two solves. A threshold is taken to leave at least ten pairs.
bool uses_sensitivities(const EigenOptions& options, double data_count, double parameter_dofs) {
  return options.hessian == HessianKind::gauss_newton && data_count > 0 &&
         data_count <= std::min(3.0 * options.rank.value_or(10), parameter_dofs);
}

double eigen_vector_count(const EigenOptions& options, double parameter_dofs) {
  const double pairs = std::min<double>(options.rank.value_or(threshold_allotment), parameter_dofs);
  const double capacity = basis_capacity(pairs, options.oversampling);
  const double basis = std::min(1.03 * capacity + 1, parameter_dofs);
  const double rotated = std::min((capacity + pairs) / 2, parameter_dofs);
  constexpr double work = 16;
  return std::ceil(2 * basis + rotated + work);
}

}  // namespace infem
