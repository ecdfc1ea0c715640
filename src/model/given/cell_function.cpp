#include "model/given/cell_function.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "form/uniform.hpp"
#include "infem/errors.hpp"

namespace infem {

std::string format_point(const Point& point, int dimension) {
  return fmt::format("({:.12g})", fmt::join(point.begin(), point.begin() + dimension, ", "));
}

std::vector<ReferencePoint> ReferencePoint::list(Shape shape, std::span<const Point> points) {
  std::vector<ReferencePoint> result;
  for (const Point& point : points) result.emplace_back(shape, point);
  return result;
}

const std::vector<double>& ReferencePoint::values(int order) const {
  if (values_[order].empty()) values_[order] = Element::of(shape_, order).values(point_);
  return values_[order];
}

const std::vector<std::pair<int, double>>& ReferencePoint::terms(int order) const {
  if (!terms_[order].empty()) return terms_[order];
  for (int node = 0; const double value : values(order)) {
    // At a node the other functions vanish only to round-off.
    if (std::abs(value) > 1e-14) terms_[order].emplace_back(node, value);
    ++node;
  }
  if (terms_[order].size() == 1) terms_[order].front().second = 1;
  return terms_[order];
}

const std::vector<Point>& ReferencePoint::gradients(int order) const {
  if (gradients_[order].empty()) gradients_[order] = Element::of(shape_, order).gradients(point_);
  return gradients_[order];
}

std::vector<double> ReferencePoint::slopes(const Mesh& mesh, std::int32_t cell, int order, int axis) const {
  const auto inverse = mesh.inverse_jacobian(cell, gradients(mesh.geometry_order));
  std::vector<double> result;
  result.reserve(gradients(order).size());
  for (const Point& slope : gradients(order)) {
    result.push_back(slope[0] * inverse[0][axis] + slope[1] * inverse[1][axis] + slope[2] * inverse[2][axis]);
  }
  return result;
}

CellFunction::CellFunction(std::span<const form::Expr> outputs, std::shared_ptr<const Mesh> mesh,
                           const HostFields& fields, std::string origin)
    : tape_(form::compile(outputs)), mesh_(std::move(mesh)), slots_(tape_.slot_count()), origin_(std::move(origin)) {
  for (const form::Symbol& input : tape_.inputs) {
    if (input.kind == form::Symbol::Kind::coordinate) {
      has_coordinates_ = true;
      fields_.emplace_back();
      continue;
    }
    if (input.kind != form::Symbol::Kind::field || !fields.contains(input.name)) {
      throw InputError(origin_ + ": this expression may hold only the coordinates and known fields");
    }
    fields_.push_back(fields.at(input.name));
    if (input.derivative != form::Symbol::value || (fields_.back()->space->is_broken && !form::is_uniform(input)))
      is_continuous_ = false;
  }
}

std::span<const double> CellFunction::operator()(std::int32_t cell, const ReferencePoint& point) {
  const Point position = has_coordinates_ ? point.in(*mesh_, cell) : Point{};
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const form::Symbol& input = tape_.inputs[i];
    if (!fields_[i]) {
      slots_[i] = position[input.component];
      continue;
    }
    const auto& [space, entries] = *fields_[i];
    const auto all = space->cell_dofs[cell];
    const auto dofs = input.component == 0 ? all : all.subspan(input.component * (all.size() / space->components));
    double sum = 0;
    if (input.derivative == form::Symbol::value) {
      for (const auto& [node, weight] : point.terms(space->order)) sum += weight * entries[dofs[node]];
    } else {
      for (int node = 0; const double slope : point.slopes(*mesh_, cell, space->order, input.derivative)) {
        sum += slope * entries[dofs[node++]];
      }
    }
    slots_[i] = sum;
  }
  form::evaluate(tape_, slots_);
  return std::span(slots_).subspan(tape_.first_output(), tape_.output_count);
}

std::vector<double> CellFunction::at_nodes(const Space& space, std::span<const EntryPlace> places) const {
  CellFunction function = *this;
  std::array<std::vector<ReferencePoint>, mesh_files::shape_count> nodes;
  for (const CellBlock& block : mesh_->blocks) {
    if (block.count == 0) continue;
    auto& of_shape = nodes[static_cast<std::size_t>(block.shape)];
    of_shape = ReferencePoint::list(block.shape, Element::of(block.shape, space.order).nodes());
    for (const ReferencePoint& node : of_shape)
      function(block.first, node);  // after this, threads only read its tables
  }
  std::vector<double> values(places.size() * tape_.output_count);
#pragma omp parallel for schedule(static) firstprivate(function) if (places.size() > entries_worth_threads)
  for (std::size_t i = 0; i < places.size(); ++i) {
    const EntryPlace place = places[i];
    const auto outputs = function(place.cell, nodes[static_cast<std::size_t>(mesh_->shape(place.cell))][place.node]);
    for (std::size_t output = 0; output < outputs.size(); ++output)
      values[i * outputs.size() + output] = outputs[output];
  }
  return values;
}

std::span<const double> CellFunction::finite(std::int32_t cell, const ReferencePoint& point) {
  const std::span<const double> values = (*this)(cell, point);
  for (const double value : values) {
    if (std::isfinite(value)) continue;
    throw InputError(fmt::format("{}: the value at {} is {}; it must be finite there", origin_,
                                 format_point(point.in(*mesh_, cell), mesh_->dimension), value));
  }
  return values;
}

}  // namespace infem
