#include "model/groups/model_groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "infem/errors.hpp"
#include "model/groups/dealer.hpp"
#include "model/groups/experiment_division.hpp"

namespace infem {
namespace {

/// The block of `size` whose shares the groups make.
std::vector<Vector> make_apart(const Dealer& dealer, std::size_t size,
                               const std::function<std::vector<Vector>(Dealer::Share)>& make) {
  const Dealer::Share share = dealer.own_share(size);
  std::vector<Vector> made;
  dealer.groups().work_apart([&] {
    if (share.count > 0) made = make(share);
  });
  return dealer.collect(made, size);
}

/// What the groups have found, one after the other and on every rank.
std::vector<double> joined_numbers(const RankGroups& groups, std::vector<double> of_group) {
  if (groups.own().rank() > 0) of_group.clear();
  return groups.all().gather_all(of_group);
}

/// Likewise for rows that all have this length.
std::vector<std::vector<double>> joined_rows(const RankGroups& groups, const std::vector<std::vector<double>>& of_group,
                                             std::ptrdiff_t length) {
  std::vector<double> all;
  for (const std::vector<double>& row : of_group) all.insert(all.end(), row.begin(), row.end());
  all = joined_numbers(groups, std::move(all));
  std::vector<std::vector<double>> rows;
  for (auto row = all.begin(); row != all.end(); row += length) rows.emplace_back(row, row + length);
  return rows;
}

/// The numbers that the groups find for their shares of `block`.
std::vector<double> numbers_apart(const Dealer& dealer, std::span<const Vector> block,
                                  const std::function<std::vector<double>(std::span<const Vector>)>& evaluate) {
  const std::vector<Vector> dealt = dealer.deal(block);
  std::vector<double> numbers;
  dealer.groups().work_apart([&] {
    if (!dealt.empty()) numbers = evaluate(dealt);
  });
  return joined_numbers(dealer.groups(), std::move(numbers));
}

/// Single vectors stay with all ranks, which are faster at one than a group is.
class GroupedPrior final : public Prior {
 public:
  GroupedPrior(const Prior& spread, const Prior& own, const Dealer& dealer)
      : spread_(spread), own_(own), dealer_(dealer) {}

  [[nodiscard]] bool is_quadratic() const override { return spread_.is_quadratic(); }
  [[nodiscard]] const Bounds* bounds() const override { return spread_.bounds(); }
  [[nodiscard]] PriorTerm term_at(const Vector& parameter) const override { return spread_.term_at(parameter); }
  [[nodiscard]] PriorHessian hessian_at(const Vector& parameter, HessianKind kind) const override {
    return spread_.hessian_at(parameter, kind);
  }
  [[nodiscard]] const Vector& mean() const override { return spread_.mean(); }
  [[nodiscard]] Vector apply_precision(const Vector& v) const override { return spread_.apply_precision(v); }
  [[nodiscard]] Vector apply_covariance(const Vector& g, double tolerance) const override {
    return spread_.apply_covariance(g, tolerance);
  }
  [[nodiscard]] double variance(const Vector& b) const override { return spread_.variance(b); }
  [[nodiscard]] Vector sample(std::uint64_t key) const override { return spread_.sample(key); }

  [[nodiscard]] int block_width() const override { return dealer_.groups().count() * own_.block_width(); }
  [[nodiscard]] std::vector<Vector> apply_covariance_each(std::span<const Vector> gs, double tolerance) const override {
    const std::vector<Vector> dealt = dealer_.deal(gs);
    return make_apart(dealer_, gs.size(), [&](Dealer::Share) { return own_.apply_covariance_each(dealt, tolerance); });
  }
  [[nodiscard]] std::vector<double> variance_each(std::span<const Vector> bs) const override {
    return numbers_apart(dealer_, bs, [&](std::span<const Vector> dealt) { return own_.variance_each(dealt); });
  }
  [[nodiscard]] std::vector<Vector> sample_each(std::span<const std::uint64_t> keys) const override {
    return make_apart(dealer_, keys.size(),
                      [&](Dealer::Share share) { return own_.sample_each(keys.subspan(share.first, share.count)); });
  }

 private:
  const Prior &spread_, &own_;
  const Dealer& dealer_;
};

Dealer::Side parameter_side(const PdeModel& model) { return {model.prior().mean().layout(), model.parameter_keys()}; }

}  // namespace

struct ModelGroups::Parts {
  Parts(const PdeModel& model, const RankGroups& groups, Reporter& reporter)
      : spread(model),
        own(model.copy_on(groups.own(), reporter)),
        dealer(groups, parameter_side(spread), parameter_side(own)),
        prior(spread.prior(), own.prior(), dealer) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  PdeModel spread, own;
  Dealer dealer;
  GroupedPrior prior;
};

namespace {

class GroupedLinearization final : public Linearization {
 public:
  GroupedLinearization(std::shared_ptr<const ModelGroups::Parts> parts, std::shared_ptr<const Linearization> spread,
                       const Readings& readings)
      : parts_(std::move(parts)), spread_(std::move(spread)), own_problem_(parts_->own.inverse_problem(readings)) {}

  [[nodiscard]] const Linearization& spread() const { return *spread_; }
  [[nodiscard]] const Vector& parameter() const override { return spread_->parameter(); }
  [[nodiscard]] double misfit() const override { return spread_->misfit(); }
  [[nodiscard]] const Vector& misfit_gradient() const override { return spread_->misfit_gradient(); }
  [[nodiscard]] Vector apply_misfit_hessian(const Vector& direction, HessianKind kind,
                                            double tolerance) const override {
    return spread_->apply_misfit_hessian(direction, kind, tolerance);
  }

  [[nodiscard]] int block_width() const override { return dealer().groups().count() * spread_->block_width(); }
  [[nodiscard]] std::vector<Vector> apply_misfit_hessian_each(std::span<const Vector> directions, HessianKind kind,
                                                              double tolerance) const override {
    const Linearization& point = own();
    const std::vector<Vector> dealt = dealer().deal(directions);
    return make_apart(dealer(), directions.size(),
                      [&](Dealer::Share) { return point.apply_misfit_hessian_each(dealt, kind, tolerance); });
  }
  [[nodiscard]] std::vector<Vector> apply_misfit_hessian_reading(
      std::span<const Vector> directions, HessianKind kind, double tolerance,
      std::vector<std::vector<double>>& moved) const override {
    const Linearization& point = own();
    const std::vector<Vector> dealt = dealer().deal(directions);
    std::vector<Vector> products = make_apart(dealer(), directions.size(), [&](Dealer::Share) {
      return point.apply_misfit_hessian_reading(dealt, kind, tolerance, moved);
    });
    moved = joined_rows(dealer().groups(), moved, std::ssize(PdeModel::predicted_at(spread())));
    return products;
  }
  [[nodiscard]] std::vector<Vector> sensitivities(std::int64_t first, std::int64_t count,
                                                  double tolerance) const override {
    const Linearization& point = own();
    // In rounds, since a group's vectors are larger and only the spread ones are planned for.
    const std::int64_t end = std::min(first + count, own_problem_->data_count());
    std::vector<Vector> gradients;
    for (std::int64_t start = first; start < end; start += block_width()) {
      const auto of_share = [&](Dealer::Share share) {
        return point.sensitivities(start + static_cast<std::int64_t>(share.first),
                                   static_cast<std::int64_t>(share.count), tolerance);
      };
      std::ranges::move(make_apart(dealer(), std::min<std::int64_t>(block_width(), end - start), of_share),
                        std::back_inserter(gradients));
    }
    return gradients;
  }
  [[nodiscard]] std::vector<std::vector<double>> increments(std::span<const Vector> directions,
                                                            double tolerance) const {
    const Linearization& point = own();
    const std::vector<Vector> dealt = dealer().deal(directions);
    std::vector<std::vector<double>> rows;
    dealer().groups().work_apart([&] { rows = PdeModel::predicted_increments(point, dealt, tolerance); });
    return joined_rows(dealer().groups(), rows, std::ssize(PdeModel::predicted_at(spread())));
  }

 private:
  [[nodiscard]] const Dealer& dealer() const { return parts_->dealer; }

  [[nodiscard]] const Linearization& own() const {
    if (own_) return *own_;
    Vector at = dealer().copy_to_all(parameter());
    std::shared_ptr<const Linearization> point;
    dealer().groups().work_apart([&] {
      point = own_problem_->linearize(std::move(at), {});
      require_same_state(point->misfit());
    });
    own_ = std::move(point);
    return *own_;
  }

  /// A nonlinear PDE may have several solutions, and the optimiser came to its one from other first guesses.
  void require_same_state(double own_misfit) const {
    if (std::abs(own_misfit - misfit()) <= 1e-3 * (1 + misfit())) return;
    throw SolveError(
        fmt::format("a group of ranks found another solution of the PDE, with a misfit of {:.6g} and not {:.6g}; run "
                    "without --groups, or give a closer initial guess",
                    own_misfit, misfit()));
  }

  std::shared_ptr<const ModelGroups::Parts> parts_;
  std::shared_ptr<const Linearization> spread_;
  std::shared_ptr<const InverseProblem> own_problem_;
  mutable std::shared_ptr<const Linearization> own_;
};

class GroupedProblem final : public InverseProblem {
 public:
  GroupedProblem(std::shared_ptr<const ModelGroups::Parts> parts, Readings readings)
      : parts_(std::move(parts)), readings_(std::move(readings)), spread_(parts_->spread.inverse_problem(readings_)) {}

  [[nodiscard]] const Prior& prior() const override { return parts_->prior; }
  [[nodiscard]] std::int64_t data_count() const override { return spread_->data_count(); }
  [[nodiscard]] bool is_least_squares() const override { return spread_->is_least_squares(); }
  [[nodiscard]] double data_norm() const override { return spread_->data_norm(); }
  [[nodiscard]] std::shared_ptr<const Linearization> linearize(Vector parameter,
                                                               const PointOptions& options) const override {
    PointOptions of_spread = options;
    if (options.nearby != nullptr)
      of_spread.nearby = &dynamic_cast<const GroupedLinearization&>(*options.nearby).spread();
    return std::make_shared<GroupedLinearization>(parts_, spread_->linearize(std::move(parameter), of_spread),
                                                  readings_);
  }
  [[nodiscard]] Vector apply_mass(const Vector& v) const override { return spread_->apply_mass(v); }
  [[nodiscard]] Vector solve_mass(const Vector& g) const override { return spread_->solve_mass(g); }
  [[nodiscard]] double gradient_norm(const Vector& g) const override { return spread_->gradient_norm(g); }
  [[nodiscard]] double stopping_norm(const Vector& g) const override { return spread_->stopping_norm(g); }

 private:
  std::shared_ptr<const ModelGroups::Parts> parts_;
  Readings readings_;
  std::shared_ptr<const InverseProblem> spread_;
};

}  // namespace

ModelGroups::ModelGroups(const PdeModel& model, int count, Reporter& reporter)
    : parts_(
          std::make_shared<Parts>(model, RankGroups(model.prior().mean().layout()->communicator(), count), reporter)) {}

std::vector<std::vector<double>> ModelGroups::predicted_increments(const Linearization& point,
                                                                   std::span<const Vector> directions,
                                                                   double tolerance) {
  const auto* grouped = dynamic_cast<const GroupedLinearization*>(&point);
  return grouped != nullptr ? grouped->increments(directions, tolerance)
                            : PdeModel::predicted_increments(point, directions, tolerance);
}

int ModelGroups::count() const { return parts_->dealer.groups().count(); }

Vector ModelGroups::copy_to_each(const Vector& parameter) const { return parts_->dealer.copy_to_all(parameter); }

std::vector<double> ModelGroups::evaluate_apart(
    std::span<const Vector> parameters,
    const std::function<std::vector<double>(std::span<const Vector>)>& evaluate) const {
  return numbers_apart(parts_->dealer, parameters, evaluate);
}

const PdeModel& ModelGroups::copy() const { return parts_->own; }

std::int64_t ModelGroups::total(std::int64_t (PdeModel::*count)() const) const {
  const RankGroups& groups = parts_->dealer.groups();
  return groups.all().sum(groups.own().rank() == 0 ? (copy().*count)() : 0);
}

const Prior& ModelGroups::prior() const { return parts_->prior; }

std::shared_ptr<const InverseProblem> ModelGroups::inverse_problem(const Readings& readings) const {
  return std::make_shared<GroupedProblem>(parts_, readings);
}

bool ModelGroups::divides_experiments() const {
  return std::cmp_greater_equal(copy().description().experiment_count(), parts_->dealer.groups().count());
}

std::shared_ptr<const InverseProblem> ModelGroups::problem_by_experiments(const Readings& readings) const {
  const std::shared_ptr<const Dealer> dealer(parts_, &parts_->dealer);
  return make_reduced_problem(parts_->spread.parts_, readings, divide_experiments(copy().parts_, dealer));
}

std::shared_ptr<const Linearization> ModelGroups::share(std::shared_ptr<const Linearization> point,
                                                        const Readings& readings) const {
  return std::make_shared<GroupedLinearization>(parts_, std::move(point), readings);
}

}  // namespace infem
