#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "form/calculus.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/number_words.hpp"
#include "study/input/prior_scales.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

using form::Expr;
using Kind = PriorDescription::Kind;

const Names prior_keys = {"kind",  "gamma", "delta",      "anisotropy",      "std",    "correlation_length",
                          "robin", "mean",  "covariance", "covariance_file", "weight", "smoothing"};

/// [prior.NAME] if there is one, else [prior] for an only parameter.
Setting prior_of(const std::string& name, const Setting& prior, const std::vector<ParameterDescription>& parameters) {
  const auto is_named = [&](const Setting& entry) {
    return entry.is_table() && std::ranges::count(parameters, entry.key(), &ParameterDescription::name) > 0;
  };
  const std::vector<Setting> entries = prior.entries();
  const bool has_named = parameters.size() > 1 || std::ranges::any_of(entries, is_named);
  for (const Setting& entry : entries) {
    if (is_named(entry)) continue;
    if (entry.is_table() && std::ranges::count(prior_keys, entry.key()) == 0) {
      entry.fail(fmt::format("a table in [prior] has the name of a parameter, as in [prior.{}]", name));
    }
    if (has_named) entry.fail(fmt::format("the prior is given in [prior.{0}]; write prior.{0}.{1}", name, entry.key()));
  }
  if (!has_named) return prior;
  const auto own = std::ranges::find(entries, name, &Setting::key);
  if (own == entries.end()) prior.fail(fmt::format("each parameter needs a prior, and [prior.{}] is missing", name));
  return *own;
}

/// One that varies is checked on the mesh.
Expr read_positive(const Setting& setting, const ParameterDescription& parameter, ProblemFile& problem) {
  if (setting.is_number()) return setting.positive();
  Expr value = read_field_value(setting, 1, problem, NodeUse::of(parameter, 1).nodes).components.front();
  if (value.number().value_or(1) <= 0) setting.fail(fmt::format("it must be positive, but it is {}", *value.number()));
  return value;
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

std::optional<double> number_in(const Expr& entry) { return entry.number(); }
std::optional<double> number_in(double entry) { return entry; }

/// Of a square matrix by rows.
template <class Entry>
void make_symmetric(std::vector<Entry>& a, int size, const Setting& setting) {
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < i; ++j) {
      const Entry below = std::exchange(a[i * size + j], a[j * size + i]), &above = a[j * size + i];
      if (below == above) continue;
      if (!number_in(below) || !number_in(above)) {
        setting.fail(fmt::format("the matrix must be symmetric; write the same for [{0}][{1}] and [{1}][{0}]", j, i));
      }
      // A script that rotates a matrix leaves it symmetric only to round-off.
      const auto diagonal = [&](int k) { return std::abs(number_in(a[k * size + k]).value_or(0)); };
      if (std::abs(*number_in(below) - *number_in(above)) <= 1e-12 * std::max(diagonal(i), diagonal(j))) continue;
      setting.fail(fmt::format("the matrix must be symmetric, but [{0}][{1}] is {2} and [{1}][{0}] is {3}", j, i,
                               *number_in(above), *number_in(below)));
    }
  }
}

void read_anisotropy(const Setting& anisotropy, PriorDescription& prior, ProblemFile& problem) {
  const int dimension = problem.model.mesh.dimension;
  std::vector<Expr> entries;
  if (anisotropy.is_text() || anisotropy.is_table() || anisotropy.is_function()) {
    entries = read_quantity(anisotropy, problem).components;
    if (std::ssize(entries) != dimension * dimension)
      anisotropy.fail(fmt::format("expected a {0} by {0} matrix", dimension));
  } else {
    for (const Setting& row : anisotropy.list(dimension, "rows")) {
      for (const Setting& entry : row.list(dimension, "numbers")) {
        entries.push_back(read_field_value(entry, 1, problem).components.front());
      }
    }
  }
  make_symmetric(entries, dimension, anisotropy);
  for (int i = 0; i < dimension * dimension; ++i) prior.anisotropy[i / dimension][i % dimension] = entries[i];
  if (const auto numbers = constant_coefficients(prior);
      numbers && !is_positive_definite(numbers->anisotropy, dimension)) {
    anisotropy.fail("the matrix must be positive definite, but it has an eigenvalue of zero or below");
  }
}

void read_coefficients(const SettingsTable& table, ParameterDescription& parameter, ProblemFile& problem) {
  PriorDescription& prior = parameter.prior;
  const std::string_view advice =
      prior.kind == Kind::bilaplacian ? "give gamma and delta, or std and correlation_length" : "";
  prior.gamma = read_positive(table.at("gamma", advice), parameter, problem);
  prior.delta = read_positive(table.at("delta", advice), parameter, problem);
  if (const auto anisotropy = table.find("anisotropy")) read_anisotropy(*anisotropy, prior, problem);
}

/// `scale` is `std` or `correlation_length`, whichever the table has.
void read_scales(const SettingsTable& table, const Setting& scale, ParameterDescription& parameter,
                 ProblemFile& problem) {
  PriorDescription& prior = parameter.prior;
  if (prior.kind != Kind::bilaplacian) {
    scale.fail("the laplacian prior has no finite variance at a point; give gamma and delta, or use the bilaplacian");
  }
  for (const std::string_view key : {"gamma", "delta", "anisotropy"}) {
    if (!table.find(key)) continue;
    scale.fail(fmt::format("{} is given too; use either gamma, delta and anisotropy, or std and correlation_length",
                           table.at(key).path()));
  }
  const int dimension = dimension_of(parameter, problem.model.mesh.dimension);
  const Expr std = read_positive(table.at("std", "it goes with correlation_length"), parameter, problem);
  const Setting length = table.at("correlation_length", "it goes with std; for no correlation, kind = \"independent\"");
  std::array<Expr, 3> lengths;
  if (length.is_list() && !parameter.faces) {
    std::ranges::transform(length.list(dimension, "lengths, one for each axis"), lengths.begin(),
                           [&](const Setting& along) { return read_positive(along, parameter, problem); });
  } else {
    lengths.fill(read_positive(length, parameter, problem));
  }
  set_prior_scales(prior, std, lengths, dimension);
  const ExprMatrix& a = prior.anisotropy;
  for (const Expr& coefficient : {prior.gamma, prior.delta, a[0][0], a[1][1], a[2][2]}) {
    const double number = coefficient.number().value_or(1);
    if (!std::isnormal(number * number)) scale.fail("these scales overflow the prior; use other units");
  }
}

void read_elliptic(const SettingsTable& table, ParameterDescription& parameter, ProblemFile& problem) {
  PriorDescription& prior = parameter.prior;
  if (parameter.order == 0) {
    table.at("kind").fail(
        fmt::format(R"(this prior is for H1 fields; {} takes "independent" or "dense")", parameter.name));
  }
  table.refuse({"covariance", "covariance_file"}, "this goes with kind = \"dense\"");
  if (parameter.faces) table.refuse({"anisotropy"}, "the prior of a field on faces is the same in all directions");
  if (const auto scale = table.find("std") ? table.find("std") : table.find("correlation_length")) {
    read_scales(table, *scale, parameter, problem);
  } else {
    read_coefficients(table, parameter, problem);
  }
  if (const auto robin = table.find("robin")) {
    prior.robin = robin->boolean();
    if (prior.robin && prior.kind != Kind::bilaplacian) {
      robin->fail("only the bilaplacian prior has a Robin term; set it to false");
    }
    if (prior.robin && parameter.faces) robin->fail("the prior of a field on faces has no Robin term; set it to false");
  }
}

void read_dense(const SettingsTable& table, ParameterDescription& parameter, ProblemFile& problem) {
  PriorDescription& prior = parameter.prior;
  table.refuse({"std"}, "the dense prior takes only `mean` and a covariance");
  if (const auto file = table.find("covariance_file")) {
    table.refuse({"covariance"}, "covariance_file is given too; keep one of them");
    prior.covariance = read_symmetric_matrix(read_path(*file, problem));
    return;
  }
  const Setting covariance =
      table.at("covariance", "give a matrix, a function of the distance r, or a covariance_file");
  if (covariance.is_list()) {
    const auto matrix = covariance.array();
    if (matrix->shape.size() != 2 || matrix->shape[0] != matrix->shape[1]) covariance.fail_expecting("a square matrix");
    prior.covariance = matrix->values;
    make_symmetric(prior.covariance, static_cast<int>(matrix->shape[0]), covariance);
    return;
  }
  if (parameter.regions || !(covariance.is_text() || covariance.is_function()))
    covariance.fail_expecting("a matrix, as a list of rows");
  form::Scope scope = problem.scope;
  scope.definitions.erase(PriorDescription::distance);
  scope.fields.erase(PriorDescription::distance);
  scope.constants = {PriorDescription::distance};
  prior.covariance_function = form::parse_scalar(read_source(covariance, problem), scope);
  for (const form::Symbol& symbol : form::symbols({&prior.covariance_function, 1})) {
    if (symbol.kind != form::Symbol::Kind::constant) covariance.fail("this may depend only on the distance r");
  }
}

void read_total_variation(const SettingsTable& table, ParameterDescription& parameter, ProblemFile& problem) {
  if (parameter.order != 1 || parameter.faces) {
    table.at("kind").fail(fmt::format(
        "this prior is for an H1 field of order 1 in the cells, and {} {}", parameter.name,
        parameter.faces ? "lives on faces" : (parameter.order == 0 ? "is not in H1" : "has a higher order")));
  }
  table.refuse({"gamma", "anisotropy", "std", "correlation_length", "robin", "covariance", "covariance_file"},
               "total variation takes `weight`, `smoothing`, `delta` and `mean`");
  PriorDescription& prior = parameter.prior;
  auto& [weight, smoothing, delta] = prior.variation;
  weight = read_positive(table.at("weight", "give the cost of a unit jump along a unit of edge"), parameter, problem);
  const Setting given = table.at(
      "smoothing", "give the slope below which the field counts as flat, such as 0.01 of a jump over the extent");
  smoothing = given.positive();
  if (!std::isnormal(std::pow(smoothing, 4))) given.fail("this overflows the prior; use other units");
  if (const auto mass = table.find("delta")) {
    delta = mass->real();
    if (delta < 0) mass->fail_expecting("a number that is not negative");
  }
  // The stand-in has the curvature of a flat field, and holds its level as firmly as its smoothest wave.
  const MeshSource& mesh = problem.model.mesh;
  double squared_extent = 0;
  for (int axis = 0; axis < mesh.dimension; ++axis) squared_extent += std::pow(mesh.upper[axis] - mesh.lower[axis], 2);
  prior.gamma = weight / smoothing;
  prior.delta = delta + prior.gamma / squared_extent;
}

void read_prior(const SettingsTable& table, ParameterDescription& parameter, ProblemFile& problem) {
  PriorDescription& prior = parameter.prior;
  prior.origin = table.self().origin();
  if (const auto kind = table.find("kind")) {
    prior.kind = kind->choice<Kind>({{"bilaplacian", Kind::bilaplacian},
                                     {"laplacian", Kind::laplacian},
                                     {"independent", Kind::independent},
                                     {"dense", Kind::dense},
                                     {"total-variation", Kind::total_variation}});
  } else if (table.find("covariance") || table.find("covariance_file")) {
    prior.kind = Kind::dense;
  } else if (parameter.order == 0) {
    prior.kind = Kind::independent;
  }
  const auto read_value = [&](const Setting& setting) {
    const NodeUse use = NodeUse::of(parameter, parameter.components);
    return parameter_field_value(read_source(setting, problem, use), use.components, problem.scope);
  };
  if (!parameter.has_total_variation())
    table.refuse({"weight", "smoothing"}, "this goes with kind = \"total-variation\"");
  if (parameter.has_total_variation()) {
    read_total_variation(table, parameter, problem);
  } else if (prior.kind == Kind::bilaplacian || prior.kind == Kind::laplacian) {
    read_elliptic(table, parameter, problem);
  } else {
    table.refuse({"gamma", "delta", "anisotropy", "correlation_length", "robin"},
                 "this is for the bilaplacian or the laplacian prior of an H1 field");
  }
  if (prior.kind == Kind::dense) read_dense(table, parameter, problem);
  if (prior.kind == Kind::independent) {
    table.refuse({"covariance", "covariance_file"}, "this goes with kind = \"dense\"");
    const Setting std = table.at("std", "give the standard deviation of each unknown");
    if (std.is_number()) static_cast<void>(std.positive());
    prior.std = read_value(std);
  }
  if (const auto mean = table.find("mean")) prior.mean = read_value(*mean);
}

}  // namespace

void read_prior_table(const Setting& prior, ProblemFile& problem) {
  for (ParameterDescription& parameter : problem.model.parameters) {
    read_prior(prior_of(parameter.name, prior, problem.model.parameters).table(prior_keys), parameter, problem);
  }
}

void keep_only_prior_means(ProblemFile& problem) {
  for (ParameterDescription& parameter : problem.model.parameters) {
    parameter.lower = parameter.upper = std::nullopt;
    parameter.prior = {.kind = Kind::independent,
                       .mean = parameter.prior.mean,
                       .std = {std::vector<Expr>(parameter.components, 1), parameter.origin}};
  }
}

}  // namespace infem
