#include "model/point_sampler.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/errors.hpp"
#include "mesh/point_location.hpp"
#include "model/field_values.hpp"
#include "operators/sparse_matrix.hpp"

namespace infem {
namespace {

InputError outside_error(const Mesh& mesh, const PointSet& points, const std::vector<std::int32_t>& outside) {
  std::string extent;
  for (int axis = 0; axis < mesh.dimension; ++axis) {
    extent += fmt::format("{}[{:.12g}, {:.12g}]", axis > 0 ? " x " : "", mesh.lower[axis], mesh.upper[axis]);
  }
  return InputError(fmt::format(
      "{}: point {} is outside the mesh, which spans {}; {} of the {} points {} outside; check the units and the "
      "order of the coordinates{}",
      points.origins[outside.front()], format_point(points.points[outside.front()], mesh.dimension), extent,
      outside.size(), points.points.size(), outside.size() == 1 ? "is" : "are",
      mesh.spacing ? "" : ", and whether it lies in a hole or beyond a curved side"));
}

}  // namespace

PointSampler::PointSampler(std::shared_ptr<const FieldSpace> space, const PointSet& points) : space_(std::move(space)) {
  const Space& functions = space_->space();
  const PointLocations locations = locate_points(*functions.mesh, points.points);
  if (!locations.outside.empty()) throw outside_error(*functions.mesh, points, locations.outside);
  HostMatrix matrix;
  for (const LocatedPoint& point : locations.owned) {
    const std::vector<double> values = functions.element(point.cell).values(point.reference);
    auto dof = functions.cell_dofs[point.cell].begin();
    for (int component = 0; component < functions.components; ++component) {
      for (const double value : values) matrix.add(*dof++, value);
      matrix.end_row();
      places_.push_back(static_cast<std::size_t>(point.number) * functions.components + component);
    }
  }
  layout_ = std::make_shared<Layout>(space_->device(),
                                     std::make_shared<IndexMap>(functions.mesh->communicator, matrix.row_count()));
  matrix_ = upload_rows(space_->device(), matrix);
  transpose_ = upload_filled_rows(space_->device(), matrix.local_transpose(functions.map->stored()));
}

Vector PointSampler::apply(const Vector& field) const {
  field.update_ghosts();
  Vector readings = Vector::uninitialized(layout_);
  field.device().multiply_sparse(readings.owned(), 1, matrix_, field.with_ghosts(), 0);
  return readings;
}

Vector PointSampler::apply_transpose(const Vector& readings) const {
  Vector load(space_->layout());
  load.device().multiply_sparse(load.with_ghosts(), 1, transpose_, readings.owned(), 0);
  load.sum_ghosts();
  return load;
}

Vector PointSampler::distribute(const std::vector<double>& values) const {
  std::vector<double> own;
  own.reserve(places_.size());
  for (const std::size_t place : places_) own.push_back(values.at(place));
  return Vector::from_host(layout_, own);
}

std::vector<double> PointSampler::collect(const Vector& readings) const {
  std::vector<double> values(readings.global_size(), 0.0);
  const std::vector<double> own = readings.to_host();
  for (std::size_t i = 0; i < own.size(); ++i) values[places_[i]] = own[i];
  layout_->communicator().sum_in_place(values);
  return values;
}

}  // namespace infem
