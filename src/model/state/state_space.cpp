#include "model/state/state_space.hpp"

namespace infem {
namespace {

using Fields = std::vector<std::shared_ptr<const FieldUnknowns>>;

Fields make_fields(const std::vector<StateDescription>& states, const Geometry& geometry) {
  Fields fields;
  for (const StateDescription& state : states) {
    fields.push_back(std::make_shared<FieldUnknowns>(state.name, geometry.mesh(), geometry.device(), state.family,
                                                     state.order, state.components));
  }
  for (const StateDescription& state : states) {
    if (!state.mean) continue;
    fields.push_back(std::make_shared<FieldUnknowns>(
        FieldUnknowns::constant(multiplier_name(state.name), geometry.mesh(), geometry.device())));
  }
  return fields;
}

}  // namespace

StateSpace::StateSpace(const std::vector<StateDescription>& states, const ModelMesh& mesh)
    : fields_(make_fields(states, *mesh.geometry())), whole_(Concatenation::of(fields_)) {}

Vector StateSpace::only(std::size_t field, const Vector& part) const {
  return join([&](std::size_t i) { return i == field ? part : Vector(fields_[i]->layout()); });
}

std::vector<double> StateSpace::largest_magnitudes(const Vector& whole) const {
  if (size() == 1) return {largest_magnitude(whole)};
  std::vector<double> magnitudes;
  for (std::size_t i = 0; i < size(); ++i) magnitudes.push_back(largest_magnitude(part(whole, i)));
  return magnitudes;
}

Vector StateSpace::noise() const {
  return join(
      [&](std::size_t i) { return Vector::from_host(fields_[i]->layout(), fields_[i]->carrier()->space().noise()); });
}

Carriers StateSpace::carriers(const Vector& whole) const {
  Carriers result;
  for (std::size_t i = 0; i < size(); ++i) {
    if (size() == 1 && fields_[i]->is_its_carrier()) {
      result.borrow(fields_[i]->name(), whole);
    } else {
      result.keep(fields_[i]->name(), fields_[i]->to_carrier(part(whole, i)));
    }
  }
  return result;
}

Vector StateSpace::take(Loads& loads) const {
  return join([&](std::size_t i) {
    return fields_[i]->from_carrier(loads.take(fields_[i]->name(), fields_[i]->carrier()->layout()));
  });
}

}  // namespace infem
