#include "model/points/point_cloud.hpp"

#include "model/given/cell_function.hpp"
#include "operators/sparse_matrix.hpp"

namespace infem {

PointCloud::PointCloud(std::shared_ptr<const Mesh> mesh, std::vector<CellPoint> places, PointValues constants)
    : mesh_(std::move(mesh)), places_(std::move(places)), constants_(std::move(constants)) {}

std::vector<double> PointCloud::coordinates(int axis) const {
  for (const auto& [cell, reference] : std::span(places_).subspan(positions_.size())) {
    positions_.push_back(ReferencePoint(mesh_->shape(cell), reference).in(*mesh_, cell));
  }
  std::vector<double> values;
  values.reserve(size());
  for (const Point& position : positions_) values.push_back(position[axis]);
  return values;
}

const PointCloud::Sampler& PointCloud::sampler(const FieldSpace& space, const form::Symbol& slot) const {
  const std::tuple key(space.shared_space(), slot.component, slot.derivative);
  if (const auto found = samplers_.find(key); found != samplers_.end()) return found->second;
  const int order = space.space().order;
  HostMatrix matrix;
  for (const auto& [cell, reference] : places_) {
    const ReferencePoint point(mesh_->shape(cell), reference);
    const auto dofs = space.space().cell_dofs[cell].subspan(slot.component * point.values(order).size());
    if (slot.derivative == form::Symbol::value) {
      for (const auto& [node, weight] : point.terms(order)) matrix.add(dofs[node], weight);
    } else {
      for (int node = 0; const double slope : point.slopes(*mesh_, cell, order, slot.derivative))
        matrix.add(dofs[node++], slope);
    }
    matrix.end_row();
  }
  Sampler made{upload_rows(space.device(), matrix),
               upload_filled_rows(space.device(), matrix.local_transpose(space.space().map->stored()))};
  return samplers_.emplace(key, std::move(made)).first->second;
}

std::vector<double> PointCloud::read(const FieldSpace& space, const form::Symbol& slot, const Vector& field) const {
  if (places_.empty()) return {};
  const Buffer buffer(space.device(), size() * sizeof(double));
  const Reals values{buffer.handle(), size()};
  space.device()->multiply_sparse(values, 1, sampler(space, slot).matrix, field.with_ghosts(), 0);
  return download(*space.device(), values);
}

void PointCloud::add_transpose(const FieldSpace& space, const form::Symbol& slot, const std::vector<double>& values,
                               Vector& load) const {
  if (places_.empty()) return;
  const Buffer buffer = upload(space.device(), values);
  space.device()->multiply_sparse(load.with_ghosts(), 1, sampler(space, slot).transpose, {buffer.handle(), size()}, 1);
}

PointExpressions::PointExpressions(std::shared_ptr<const PointCloud> cloud, std::span<const form::Expr> outputs,
                                   FormSpaces spaces)
    : cloud_(std::move(cloud)), spaces_(std::move(spaces)), tape_(form::compile(outputs)) {}

std::vector<std::vector<double>> PointExpressions::evaluate(const FieldValues& values,
                                                            const PointValues& constants) const {
  using Kind = form::Symbol::Kind;
  std::vector<std::vector<double>> inputs;
  const Vector* current = nullptr;  // the inputs are sorted by name
  for (const form::Symbol& input : tape_.inputs) {
    if (input.kind == Kind::coordinate) {
      inputs.push_back(cloud_->coordinates(input.component));
    } else if (input.kind == Kind::constant) {
      inputs.push_back((constants.contains(input.name) ? constants : cloud_->constants()).at(input.name));
    } else {
      const Vector& field = vector_of(input.name, values, *spaces_.geometry);
      if (std::exchange(current, &field) != &field) field.update_ghosts();
      inputs.push_back(cloud_->read(*spaces_.space_of(input.name), input, field));
    }
  }
  std::vector<std::vector<double>> outputs(tape_.output_count, std::vector<double>(cloud_->size()));
  std::vector<double> slots(tape_.slot_count());
  for (std::size_t point = 0; point < cloud_->size(); ++point) {
    for (std::size_t i = 0; i < inputs.size(); ++i) slots[i] = inputs[i][point];
    form::evaluate(tape_, slots);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i][point] = slots[tape_.first_output() + i];
  }
  return outputs;
}

}  // namespace infem
