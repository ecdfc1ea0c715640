#include <fmt/format.h>

#include <cmath>

#include "base/random.hpp"
#include "infem/errors.hpp"
#include "model/priors/priors.hpp"

namespace infem {
namespace {

class IndependentPrior final : public Prior {
 public:
  explicit IndependentPrior(const ParameterBlock& block)
      : block_(block), mean_(block.interpolate(block.description().prior.mean)) {
    const FieldValue& given = block.description().prior.std;
    Vector variances = block.interpolate(given);
    std_ = variances.to_host();
    block.layout()->communicator().agree_on_errors([&] {
      for (const double value : std_) {
        if (value > 0 && std::isnormal(value * value)) continue;
        throw InputError(
            fmt::format("{}: it must be positive everywhere, but it takes the value {}", given.origin, value));
      }
    });
    variances.multiply_entries(1, variances, variances, 0);
    covariance_ = diagonal_operator(std::move(variances));
  }

  [[nodiscard]] const Vector& mean() const override { return mean_; }
  [[nodiscard]] Vector apply_precision(const Vector& v) const override { return covariance_->solve(v); }
  [[nodiscard]] Vector apply_covariance(const Vector& g, double /*tolerance*/) const override {
    return covariance_->multiply(g);
  }
  [[nodiscard]] double variance(const Vector& b) const override { return dot(b, covariance_->multiply(b)); }
  [[nodiscard]] Vector sample(std::uint64_t key) const override {
    if (!keys_) keys_ = block_.keys();
    std::vector<double> values = std_;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] *= random_normal(random_key(key, (*keys_)[i]), 0);
    return Vector::from_host(mean_.layout(), values);
  }

 private:
  const ParameterBlock& block_;
  Vector mean_;
  std::vector<double> std_;
  std::unique_ptr<DefiniteOperator> covariance_;
  mutable std::optional<std::vector<std::uint64_t>> keys_;
};

}  // namespace

std::unique_ptr<Prior> make_independent_prior(const ParameterBlock& block) {
  return std::make_unique<IndependentPrior>(block);
}

}  // namespace infem
