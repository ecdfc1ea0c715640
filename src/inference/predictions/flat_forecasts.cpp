#include "inference/predictions/flat_forecasts.hpp"

#include <functional>

#include "infem/errors.hpp"

namespace infem {
namespace {

/// Shows every number and size to `exchange`, which may read or set it, so that one order serves both ways.
struct ForecastWalk {
  std::function<void(double&)> exchange;
  double most_items;

  void operator()(double& number) const { exchange(number); }
  void operator()(int& count) const {
    double number = count;
    exchange(number);
    if (!(number >= 0 && number <= 0x1p30)) throw InputError("the stored predictions are damaged");
    count = static_cast<int>(number);
  }
  template <class Item>
  void operator()(std::vector<Item>& items) const {
    int size = static_cast<int>(items.size());
    (*this)(size);
    if (size > most_items) throw InputError("the stored predictions are damaged");
    items.resize(size);
    for (Item& item : items) (*this)(item);
  }
  void operator()(std::optional<Distribution>& distribution) const {
    int is_there = distribution ? 1 : 0;
    (*this)(is_there);
    if (is_there != 0) (*this)(distribution ? *distribution : distribution.emplace());
  }
  void operator()(Estimate& estimate) const { each(estimate.value, estimate.error); }
  void operator()(Distribution& of) const { each(of.mean, of.std, of.quantiles, of.exceedances); }
  void operator()(Forecast& of) const {
    each(of.at_mean, of.first_order, of.second_order, of.monte_carlo, of.eigenvalues, of.hessian_actions, of.density_at,
         of.density, of.samples, of.failed, of.variance_reduction);
  }

  template <class... Members>
  void each(Members&... members) const {
    ((*this)(members), ...);
  }
};

}  // namespace

std::vector<double> flatten(std::vector<Forecast> forecasts) {
  std::vector<double> numbers;
  ForecastWalk{[&](double& number) { numbers.push_back(number); }, 0x1p30}(forecasts);
  return numbers;
}

std::vector<Forecast> unflatten_forecasts(std::span<const double> numbers) {
  const auto take = [&](double& number) {
    if (numbers.empty()) throw InputError("the stored predictions are damaged");
    number = numbers.front();
    numbers = numbers.subspan(1);
  };
  std::vector<Forecast> forecasts;
  ForecastWalk{take, static_cast<double>(numbers.size())}(forecasts);
  return forecasts;
}

}  // namespace infem
