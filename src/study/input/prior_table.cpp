#include <fmt/format.h>

#include <cmath>

#include "study/input/expression_settings.hpp"
#include "study/input/prior_scales.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

using Kind = PriorDescription::Kind;

/// [prior.NAME] if there is one, else [prior].
Setting prior_of(const std::string& parameter, const Setting& prior) {
  const std::vector<Setting> entries = prior.entries();
  const auto named =
      std::ranges::find_if(entries, [&](const Setting& s) { return s.is_table() && s.key() == parameter; });
  for (const Setting& entry : entries) {
    if (entry.is_table() && entry.key() != parameter) {
      entry.fail(fmt::format("the only table that [prior] may hold is the parameter's, [prior.{}]", parameter));
    }
    if (named != entries.end() && entry.key() != parameter) {
      entry.fail(fmt::format("the prior is given in [prior.{0}]; write prior.{0}.{1}", parameter, entry.key()));
    }
  }
  return named != entries.end() ? *named : prior;
}

/// By Gaussian elimination, in which each pivot must keep more than the round-off of its diagonal entry.
bool is_positive_definite(const Matrix3& matrix, int dimension) {
  Matrix3 a = matrix;
  for (int k = 0; k < dimension; ++k) {
    if (!(a[k][k] > 1e-14 * std::abs(matrix[k][k]))) return false;
    for (int i = k + 1; i < dimension; ++i) {
      for (int j = k + 1; j < dimension; ++j) a[i][j] -= a[i][k] / a[k][k] * a[k][j];
    }
  }
  return true;
}

Matrix3 read_anisotropy(const Setting& anisotropy, int dimension) {
  Matrix3 a = PriorDescription().anisotropy;
  const std::vector<Setting> rows = anisotropy.list(dimension, "rows");
  for (int i = 0; i < dimension; ++i) {
    std::ranges::transform(rows[i].list(dimension, "numbers"), a[i].begin(), &Setting::real);
    for (int j = 0; j < i; ++j) {
      // A script that rotates a matrix leaves it symmetric only to round-off.
      if (std::abs(a[i][j] - a[j][i]) > 1e-12 * std::max(std::abs(a[i][i]), std::abs(a[j][j]))) {
        anisotropy.fail(fmt::format("the matrix must be symmetric, but [{0}][{1}] is {2} and [{1}][{0}] is {3}", j, i,
                                    a[j][i], a[i][j]));
      }
      a[i][j] = a[j][i];
    }
  }
  if (!is_positive_definite(a, dimension)) {
    anisotropy.fail("the matrix must be positive definite, but it has an eigenvalue of zero or below");
  }
  return a;
}

void read_coefficients(const SettingsTable& table, int dimension, PriorDescription& prior) {
  const std::string_view advice =
      prior.kind == Kind::bilaplacian ? "give gamma and delta, or std and correlation_length" : "";
  prior.gamma = table.at("gamma", advice).positive();
  prior.delta = table.at("delta", advice).positive();
  if (const auto anisotropy = table.find("anisotropy")) prior.anisotropy = read_anisotropy(*anisotropy, dimension);
}

/// `scale` is `std` or `correlation_length`, whichever the table has.
void read_scales(const SettingsTable& table, const Setting& scale, int dimension, PriorDescription& prior) {
  if (prior.kind != Kind::bilaplacian) {
    scale.fail("the laplacian prior has no finite variance at a point; give gamma and delta, or use the bilaplacian");
  }
  for (const std::string_view key : {"gamma", "delta", "anisotropy"}) {
    if (!table.find(key)) continue;
    scale.fail(fmt::format("{} is given too; use either gamma, delta and anisotropy, or std and correlation_length",
                           table.at(key).path()));
  }
  PriorScales scales{.std = table.at("std", "it goes with correlation_length").positive()};
  const Setting length = table.at("correlation_length", "it goes with std");
  const std::vector<Setting> lengths =
      length.is_list() ? length.list(dimension, "lengths, one for each axis") : std::vector<Setting>(dimension, length);
  std::ranges::transform(lengths, scales.correlation_length.begin(), &Setting::positive);
  set_prior_scales(prior, scales, dimension);

  const Matrix3& a = prior.anisotropy;
  for (const double coefficient : {prior.gamma, prior.delta, a[0][0], a[1][1], a[2][2]}) {
    if (!std::isnormal(coefficient * coefficient)) scale.fail("these scales overflow the prior; use other units");
  }
}

}  // namespace

void read_prior_table(const Setting& prior, ProblemFile& problem) {
  const SettingsTable table =
      prior_of(problem.model.pde.parameter.name, prior)
          .table({"kind", "gamma", "delta", "anisotropy", "std", "correlation_length", "robin", "mean"});
  PriorDescription& result = problem.model.prior;
  if (const auto kind = table.find("kind")) {
    result.kind =
        kind->choice<Kind>({{"bilaplacian", Kind::bilaplacian}, {"laplacian", Kind::laplacian}}, {"independent"});
  }
  const int dimension = problem.model.mesh.dimension;
  if (const auto scale = table.find("std") ? table.find("std") : table.find("correlation_length")) {
    read_scales(table, *scale, dimension, result);
  } else {
    read_coefficients(table, dimension, result);
  }
  if (const auto robin = table.find("robin")) {
    result.robin = robin->boolean();
    if (result.robin && result.kind != Kind::bilaplacian) {
      robin->fail("only the bilaplacian prior has a Robin term; set it to false");
    }
  }
  const auto mean = table.find("mean");
  result.mean = mean ? read_field_value(*mean, 1, problem.scope) : FieldValue{{0.0}, table.self().origin()};
}

}  // namespace infem
