#include "model/points/point_map.hpp"

namespace infem {
namespace {

std::string weight_name(std::size_t expression) { return "(weight " + std::to_string(expression) + ")"; }

Terms weighted_sum(const std::shared_ptr<const PointCloud>& cloud, const std::vector<form::Expr>& expressions) {
  form::Expr sum;
  for (std::size_t i = 0; i < expressions.size(); ++i) {
    sum = sum + form::Expr(form::Symbol{.kind = form::Symbol::Kind::constant, .name = weight_name(i)}) * expressions[i];
  }
  return {{}, {{sum, cloud}}};
}

std::vector<form::Expr> increments_of(std::vector<form::Expr> expressions, const Variables& variables) {
  for (form::Expr& expression : expressions) expression = along_increments(expression, variables.all());
  return expressions;
}

std::vector<double> interleaved(const std::vector<std::vector<double>>& columns) {
  std::vector<double> rows(columns.size() * columns.front().size());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = columns[i % columns.size()][i / columns.size()];
  return rows;
}

}  // namespace

PointMap::PointMap(const std::shared_ptr<const PointCloud>& cloud, const std::vector<form::Expr>& expressions,
                   const Variables& variables)
    : PointMap(cloud, expressions, increments_of(expressions, variables), variables) {}

PointMap::PointMap(const std::shared_ptr<const PointCloud>& cloud, const std::vector<form::Expr>& expressions,
                   const std::vector<form::Expr>& increments, const Variables& variables)
    : width_(expressions.size()),
      values_(cloud, expressions, variables.spaces),
      increments_(cloud, increments, variables.spaces),
      transpose_(weighted_sum(cloud, expressions), variables.spaces, variables.all()),
      curvature_(weighted_sum(cloud, increments), variables.spaces, variables.all()) {}

std::vector<double> PointMap::values(const FieldValues& at) const { return interleaved(values_.evaluate(at)); }

std::vector<double> PointMap::increments(const FieldValues& at) const { return interleaved(increments_.evaluate(at)); }

PointValues PointMap::as_constants(std::span<const double> weights) const {
  PointValues constants;
  for (std::size_t expression = 0; expression < width_; ++expression) {
    std::vector<double>& column = constants[weight_name(expression)];
    for (std::size_t i = expression; i < weights.size(); i += width_) column.push_back(weights[i]);
  }
  return constants;
}

void PointMap::add_transpose(Loads& loads, const FieldValues& at, std::span<const double> weights) const {
  transpose_.add_to(loads, at, as_constants(weights));
}

void PointMap::add_curvature(Loads& loads, const FieldValues& at, std::span<const double> weights) const {
  curvature_.add_to(loads, at, as_constants(weights));
}

}  // namespace infem
