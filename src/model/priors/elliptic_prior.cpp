// White noise is drawn at the quadrature points, so sampling stores no factor of any matrix.
#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <ranges>

#include "infem/errors.hpp"
#include "model/priors/free_inverse.hpp"
#include "model/priors/priors.hpp"

namespace infem {
namespace {

using form::Expr;
using form::Symbol;

/// Of a component of a field; on faces, the part along them.
std::array<Expr, 3> gradient_of(const ParameterBlock& block, const char* name, int component) {
  const int dimension = block.mesh().mesh().dimension;
  const auto normal = [](int axis) {
    return Expr(Symbol{.kind = Symbol::Kind::normal, .name = {}, .component = axis});
  };
  std::array<Expr, 3> gradient;
  Expr across;
  for (int axis = 0; axis < dimension; ++axis) {
    gradient[axis] = form::field(name, component, axis);
    if (block.faces()) across = across + gradient[axis] * normal(axis);
  }
  for (int axis = 0; axis < dimension; ++axis) gradient[axis] = gradient[axis] - across * normal(axis);
  return gradient;
}

/// Of the anisotropy. A diagonal entry is not a positive number unless that is positive definite.
ExprMatrix cholesky_factor(const ExprMatrix& matrix, int dimension) {
  ExprMatrix factor{};
  for (int i = 0; i < dimension; ++i) {
    for (int j = 0; j <= i; ++j) {
      Expr rest = (matrix[i][j] + matrix[j][i]) / 2;
      for (int k = 0; k < j; ++k) rest = rest - factor[i][k] * factor[j][k];
      factor[i][j] = i == j ? sqrt(rest) : rest / factor[j][j];
    }
  }
  return factor;
}

/// What must be positive: gamma, delta, and the pivots of the anisotropy.
FieldValue positive_parts(const ParameterBlock& block) {
  const PriorDescription& prior = block.description().prior;
  const int dimension = block.mesh().mesh().dimension;
  const ExprMatrix factor = cholesky_factor(prior.anisotropy, dimension);
  FieldValue parts{{prior.gamma, prior.delta}, prior.origin};
  for (int axis = 0; axis < dimension; ++axis) parts.components.push_back(factor[axis][axis]);
  return parts;
}

bool has_constant_coefficients(const ParameterBlock& block) {
  return std::ranges::all_of(positive_parts(block).components, [](const Expr& a) { return a.number().has_value(); });
}

int elliptic_degree(const ParameterBlock& block) {
  return block.quadrature_degree() + (has_constant_coefficients(block) ? 0 : 2);
}

void require_positive(const ParameterBlock& block) {
  const Mesh& mesh = block.mesh().mesh();
  CellFunction parts = block.mesh().function(positive_parts(block));
  const auto require_at = [&](std::int32_t cell, const ReferencePoint& point) {
    const auto values = parts(cell, point);
    const auto bad = std::ranges::find_if(values, [](double value) { return !(value > 0 && std::isfinite(value)); });
    if (bad == values.end()) return;
    throw InputError(fmt::format(
        "{}: at {}, {}", block.description().prior.origin, format_point(point.in(mesh, cell), mesh.dimension),
        bad - values.begin() < 2 ? "gamma and delta, or std and correlation_length, are not both positive and finite"
                                 : "the anisotropy is not positive definite"));
  };
  const bool is_constant = has_constant_coefficients(block);
  mesh.communicator.agree_on_errors([&] {
    for (const Integral& integral : block.integrals(1, elliptic_degree(block))) {
      for (const auto& set : integral.domain) {
        const auto points =
            ReferencePoint::list(set->shape, make_quadrature(set->shape, integral.degree, set->face).points);
        for (const std::int32_t cell : std::span(set->cells).first(is_constant ? 1 : set->cells.size())) {
          for (const ReferencePoint& point : points) require_at(cell, point);
        }
      }
    }
  });
}

/// This coefficient keeps the variance near the boundary close to that inside (Daon and Stadler, 2018).
Expr robin_coefficient(const PriorDescription& prior) {
  return prior.robin ? sqrt(prior.gamma * prior.delta) / 1.42 : Expr();
}

/// Empty unless the coefficients are constant and the anisotropy lies along the axes.
std::optional<SeparableTerms> separable_terms(const ParameterBlock& block) {
  if (!has_constant_coefficients(block)) return std::nullopt;
  const PriorDescription& prior = block.description().prior;
  SeparableTerms terms{.mass = prior.delta.number().value(), .boundary = robin_coefficient(prior).number().value()};
  for (int i = 0; i < block.mesh().mesh().dimension; ++i) {
    const std::optional<double> stiffness = (prior.gamma * prior.anisotropy[i][i]).number();
    const auto is_coupled = [&](int j) { return !(prior.anisotropy[i][j] + prior.anisotropy[j][i]).is_zero(); };
    if (!stiffness || std::ranges::any_of(std::views::iota(0, i), is_coupled)) return std::nullopt;
    terms.stiffness[i] = *stiffness;
  }
  return terms;
}

std::vector<Integral> elliptic_integrals(const ParameterBlock& block) {
  const PriorDescription& prior = block.description().prior;
  const Mesh& mesh = block.mesh().mesh();
  Expr density = prior.delta * block.mass_density();
  for (int component = 0; component < block.description().components; ++component) {
    const auto trial = gradient_of(block, ParameterBlock::trial, component);
    const auto test = gradient_of(block, ParameterBlock::test, component);
    for (int i = 0; i < mesh.dimension; ++i) {
      for (int j = 0; j < mesh.dimension; ++j) {
        density = density + prior.gamma * ((prior.anisotropy[i][j] + prior.anisotropy[j][i]) / 2) * trial[j] * test[i];
      }
    }
  }
  std::vector<Integral> integrals = block.integrals(density, elliptic_degree(block));
  if (prior.robin) {
    integrals.push_back(
        {robin_coefficient(prior) * block.mass_density(), face_domain(mesh, mesh.boundary), integrals.front().degree});
  }
  return integrals;
}

/// A load whose covariance is M for the bilaplacian and A for the laplacian, so that A⁻¹ of it is a sample. It uses
/// the random numbers of a point from `first` on, and moves that past them.
Expr noise_density(const ParameterBlock& block, int& first) {
  const auto standard_normal = [&] {  // by the Box-Muller transform
    const Expr radius(Symbol{.kind = Symbol::Kind::random, .name = {}, .component = first++});
    const Expr angle(Symbol{.kind = Symbol::Kind::random, .name = {}, .component = first++});
    return sqrt(-2 * log(radius)) * cos(2 * std::numbers::pi * angle);
  };
  const PriorDescription& prior = block.description().prior;
  const bool is_laplacian = prior.kind != PriorDescription::Kind::bilaplacian;
  const int dimension = block.mesh().mesh().dimension;
  const ExprMatrix factor = cholesky_factor(prior.anisotropy, dimension);
  Expr density;
  for (int component = 0; component < block.description().components; ++component) {
    density = density +
              sqrt(is_laplacian ? prior.delta : 1) * standard_normal() * form::field(ParameterBlock::test, component);
    const auto test = gradient_of(block, ParameterBlock::test, component);
    for (int j = 0; is_laplacian && j < dimension; ++j) {
      const Expr draw = sqrt(prior.gamma) * standard_normal();
      for (int i = j; i < dimension; ++i) density = density + draw * factor[i][j] * test[i];
    }
  }
  return density / sqrt(Expr(Symbol{.kind = Symbol::Kind::measure, .name = {}}));
}

std::vector<Integral> noise_integrals(const ParameterBlock& block) {
  const bool is_laplacian = block.description().prior.kind != PriorDescription::Kind::bilaplacian;
  const int degree = is_laplacian ? elliptic_degree(block) : block.quadrature_degree();
  int first = 0;
  if (!block.faces()) return block.integrals(noise_density(block, first), degree);
  // Random numbers belong to a cell, so each of its faces takes others. Each side of an inner face gives half of the
  // variance.
  constexpr int most_faces = 6;
  std::vector<Integral> integrals;
  for (int face = 0; face < most_faces; ++face) {
    const Expr density = noise_density(block, first);
    for (const bool is_inner : {false, true}) {
      Domain domain = face_domain(block.mesh().mesh(), is_inner ? block.faces()->inner : block.faces()->outer);
      std::erase_if(domain, [&](const auto& set) { return set->face != face; });
      integrals.push_back({density * (is_inner ? std::sqrt(0.5) : 1), std::move(domain), degree});
    }
  }
  return integrals;
}

/// Without a Robin term, a field much narrower than its correlation length is nearly one number, of a larger variance.
void warn_of_small_faces(const ParameterBlock& block, Reporter& reporter) {
  const ParameterDescription& parameter = block.description();
  const std::optional<double> kappa_squared = (parameter.prior.delta / parameter.prior.gamma).number();
  if (!block.faces() || !kappa_squared || parameter.prior.kind != PriorDescription::Kind::bilaplacian) return;
  Vector ones(block.layout());
  ones.fill(1);
  const double measure = dot(ones, block.mass().multiply(ones)) / parameter.components;
  const double half_dimension = (block.mesh().mesh().dimension - 1) / 2.0;
  const double ratio =
      std::pow(4 * std::numbers::pi / *kappa_squared, half_dimension) / std::tgamma(2 - half_dimension) / measure;
  if (ratio < 2) return;
  reporter.warning(
      fmt::format("{}: the faces of {} are small beside its correlation length, so its standard deviation is at "
                  "least {:.2g} times `std`; shorten the length or lower `std`",
                  parameter.prior.origin, parameter.name, std::sqrt(ratio)));
}

class EllipticPrior final : public Prior {
 public:
  explicit EllipticPrior(const ParameterBlock& block)
      : block_(block),
        squared_(block.description().prior.kind == PriorDescription::Kind::bilaplacian),
        mean_(block.interpolate(block.description().prior.mean)),
        elliptic_(block.make_operator(elliptic_integrals(block), "the prior's operator", separable_terms(block))),
        mass_(block.mass()),
        white_noise_(block.make_form(noise_integrals(block))) {}

  [[nodiscard]] const Vector& mean() const override { return mean_; }
  [[nodiscard]] Vector apply_precision(const Vector& v) const override {
    return squared_ ? elliptic_->multiply(mass_.solve(elliptic_->multiply(v))) : elliptic_->multiply(v);
  }
  [[nodiscard]] Vector apply_covariance(const Vector& g, double tolerance) const override {
    return std::move(apply_covariance_each({&g, 1}, tolerance).front());
  }
  [[nodiscard]] double variance(const Vector& b) const override { return variance_each({&b, 1}).front(); }
  [[nodiscard]] Vector sample(std::uint64_t key) const override { return std::move(sample_each({&key, 1}).front()); }

  // The bilaplacian is clamped where unknowns are held, and its preconditioner only hinged, which costs CG a few steps.
  [[nodiscard]] PriorHessian hessian_at(const Vector& parameter, HessianKind kind) const override {
    PriorHessian hessian = Prior::hessian_at(parameter, kind);
    hessian.inverse = [this, whole = hessian.inverse](const Vector* free) -> PriorHessian::Product {
      if (free == nullptr) return whole(free);
      if (!matrix_) matrix_ = block_.assemble(elliptic_integrals(block_));
      PriorHessian::Product inverse = free_inverse(*matrix_, free, block_);
      if (!squared_) return inverse;
      return [this, inverse, mask = *free](const Vector& g) {
        Vector load = mass_.multiply(inverse(g));
        load.multiply_entries(1, load, mask, 0);
        return inverse(load);
      };
    };
    return hessian;
  }

  [[nodiscard]] std::vector<Vector> apply_covariance_each(std::span<const Vector> gs, double tolerance) const override {
    std::vector<Vector> xs = elliptic_->solve_each(gs, tolerance);
    if (!squared_) return xs;
    for (Vector& x : xs) x = mass_.multiply(x);
    return elliptic_->solve_each(xs, tolerance);
  }
  [[nodiscard]] std::vector<double> variance_each(std::span<const Vector> bs) const override {
    auto b = bs.begin();
    return one_by_one(elliptic_->solve_each(bs, full_accuracy),
                      [&](const Vector& x) { return squared_ ? dot(x, mass_.multiply(x)) : dot(x, *b++); });
  }
  [[nodiscard]] std::vector<Vector> sample_each(std::span<const std::uint64_t> keys) const override {
    const auto load = [&](std::uint64_t key) { return block_.gather(white_noise_.evaluate({}, key)); };
    return elliptic_->solve_each(one_by_one(keys, load), full_accuracy);
  }

 private:
  const ParameterBlock& block_;
  bool squared_;
  Vector mean_;
  std::unique_ptr<DefiniteOperator> elliptic_;
  const DefiniteOperator& mass_;
  LinearForm white_noise_;
  mutable std::optional<HostMatrix> matrix_;  // of `elliptic_`, once bounds hold some unknowns
};

}  // namespace

std::unique_ptr<Prior> make_elliptic_prior(const ParameterBlock& block, Reporter& reporter) {
  require_positive(block);
  warn_of_small_faces(block, reporter);
  return std::make_unique<EllipticPrior>(block);
}

}  // namespace infem
