#include "model/parameters/parameter_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "form/calculus.hpp"
#include "infem/errors.hpp"

namespace infem {

void Carriers::bind(FieldValues& values, bool as_increments) const {
  for (const auto& [name, vector] : fields_) values[as_increments ? increment_name(name) : name] = vector;
}

ParameterSpace::ParameterSpace(const std::vector<ParameterDescription>& parameters, const ModelMesh& mesh,
                               const SolverPlan::Options& solver, Reporter& reporter) {
  std::size_t owned = 0;
  for (const ParameterDescription& parameter : parameters) {
    blocks_.push_back(std::make_unique<ParameterBlock>(parameter, mesh, solver, reporter));
    owned += blocks_.back()->layout()->map().owned();
  }
  layout_ = blocks_.front()->layout();
  if (blocks_.size() == 1) return;
  layout_ = plain_layout(*layout_, owned);
  std::int32_t next = 0;
  for (const auto& block : blocks_) {
    HostMatrix rows;
    while (rows.row_count() < block->layout()->map().owned()) {
      rows.add(next++, 1);
      rows.end_row();
    }
    parts_.emplace_back(rows, layout_, block->layout());
  }
}

Vector ParameterSpace::part(const Vector& whole, std::size_t block) const {
  return parts_.empty() ? whole : parts_[block].apply(whole);
}

Vector ParameterSpace::join(const std::function<Vector(std::size_t)>& make) const {
  if (parts_.empty()) return make(0);
  Vector whole = parts_.front().apply_transpose(make(0));
  for (std::size_t block = 1; block < size(); ++block) whole.add(1, parts_[block].apply_transpose(make(block)));
  return whole;
}

Vector ParameterSpace::transform(const Vector& whole,
                                 const std::function<Vector(std::size_t, const Vector&)>& apply) const {
  if (parts_.empty()) return apply(0, whole);
  return join([&](std::size_t block) { return apply(block, part(whole, block)); });
}

Carriers ParameterSpace::carriers(const Vector& whole) const {
  Carriers result;
  for (std::size_t block = 0; block < size(); ++block) {
    const Vector* carrier = &whole;
    if (!parts_.empty() || !blocks_[block]->is_its_carrier()) {
      result.storage_.push_back(std::make_unique<Vector>(blocks_[block]->to_carrier(part(whole, block))));
      carrier = result.storage_.back().get();
    }
    result.fields_[blocks_[block]->description().name] = carrier;
  }
  return result;
}

Vector ParameterSpace::take(Loads& loads) const {
  return join([&](std::size_t i) {
    const ParameterBlock& block = *blocks_[i];
    return block.from_carrier(loads.take(block.description().name, block.carrier()->layout()));
  });
}

Vector ParameterSpace::interpolate(const ParameterValue& value) const {
  return join([&](std::size_t block) { return blocks_[block]->interpolate(value.at(block)); });
}

Vector ParameterSpace::solve_mass(const Vector& g, double tolerance) const {
  return transform(
      g, [&](std::size_t block, const Vector& part) { return blocks_[block]->mass().solve(part, tolerance); });
}

Vector ParameterSpace::coverage(std::size_t block) const {
  Vector ones(blocks_[block]->layout());
  ones.fill(1);
  return blocks_[block]->to_carrier(std::move(ones));
}

void ParameterSpace::require_defined(const FieldValue& value, const Faces* faces) const {
  const std::vector<form::Symbol> symbols = form::symbols(value.components);
  for (std::size_t block = 0; block < size(); ++block) {
    const std::string& name = blocks_[block]->description().name;
    auto uses = symbols;
    std::erase_if(uses, [&](const form::Symbol& symbol) { return !symbol.is_of_field(name); });
    if (!blocks_[block]->faces() || uses.empty()) continue;
    if (std::ranges::any_of(uses, [](const form::Symbol& use) { return use.derivative != form::Symbol::value; })) {
      throw InputError(fmt::format("{}: {} lives on faces, so it has no gradient", value.origin, name));
    }
    bool is_covered = faces != nullptr;
    if (is_covered) {
      const std::vector<double> covered = coverage(block).to_host();
      is_covered = std::ranges::all_of(entries_on(blocks_[block]->carrier()->space(), *faces),
                                       [&](std::int32_t entry) { return std::abs(covered[entry] - 1) < 1e-9; });
    }
    if (!layout_->communicator().any(!is_covered)) continue;
    throw InputError(
        fmt::format("{}: {} has no value in some of the places where this is evaluated; it lives only on "
                    "the faces of {}",
                    value.origin, name, blocks_[block]->description().faces->origin));
  }
}

}  // namespace infem
