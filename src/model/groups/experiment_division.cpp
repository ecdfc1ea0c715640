#include "model/groups/experiment_division.hpp"

#include <algorithm>

namespace infem {
namespace {

class ExperimentDivision final : public Division {
 public:
  ExperimentDivision(std::shared_ptr<const Discretization> copy, std::shared_ptr<const Dealer> dealer)
      : dealer_(std::move(dealer)), copy_(std::move(copy)) {}

  [[nodiscard]] std::shared_ptr<const Discretization> copy() const override { return copy_; }

  void keep_own(std::vector<bool>& experiments) const override {
    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < experiments.size(); ++i) {
      if (experiments[i]) order.push_back(i);
    }
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return copy_->survey->sharing.classes[i]; });
    const auto [first, count] = dealer_->own_share(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) experiments[order[i]] = i >= first && i < first + count;
  }

  void work_apart(const std::function<void()>& work) const override { groups().work_apart(work); }
  [[nodiscard]] Vector hand_out(const Vector& parameter) const override { return dealer_->copy_to_all(parameter); }

  [[nodiscard]] Vector sum(Vector of_group) const override {
    std::vector<Vector> of_each = dealer_->collect({&of_group, 1}, groups().count());
    for (const Vector& part : std::span(of_each).subspan(1)) of_each.front().add(1, part);
    return std::move(of_each.front());
  }

  void sum_in_place(std::vector<double>& readings) const override {
    if (groups().own().rank() > 0) std::ranges::fill(readings, 0);
    groups().all().sum_in_place(readings);
  }

 private:
  [[nodiscard]] const RankGroups& groups() const { return dealer_->groups(); }

  std::shared_ptr<const Dealer> dealer_;
  std::shared_ptr<const Discretization> copy_;
};

}  // namespace

std::shared_ptr<const Division> divide_experiments(std::shared_ptr<const Discretization> copy,
                                                   std::shared_ptr<const Dealer> dealer) {
  return std::make_shared<ExperimentDivision>(std::move(copy), std::move(dealer));
}

}  // namespace infem
