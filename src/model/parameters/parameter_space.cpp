#include "model/parameters/parameter_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "form/calculus.hpp"
#include "infem/errors.hpp"

namespace infem {

namespace {

using Blocks = std::vector<std::unique_ptr<const ParameterBlock>>;

Blocks make_blocks(const std::vector<ParameterDescription>& parameters, const ModelMesh& mesh,
                   const SolverPlan::Options& solver, Reporter& reporter) {
  Blocks blocks;
  for (const auto& parameter : parameters)
    blocks.push_back(std::make_unique<ParameterBlock>(parameter, mesh, solver, reporter));
  return blocks;
}

}  // namespace

ParameterSpace::ParameterSpace(const std::vector<ParameterDescription>& parameters, const ModelMesh& mesh,
                               const SolverPlan::Options& solver, Reporter& reporter)
    : blocks_(make_blocks(parameters, mesh, solver, reporter)), whole_(Concatenation::of(blocks_)) {}

Vector ParameterSpace::transform(const Vector& whole,
                                 const std::function<Vector(std::size_t, const Vector&)>& apply) const {
  if (size() == 1) return apply(0, whole);
  return join([&](std::size_t block) { return apply(block, part(whole, block)); });
}

Carriers ParameterSpace::carriers(const Vector& whole) const {
  Carriers result;
  for (std::size_t block = 0; block < size(); ++block) {
    const std::string& name = blocks_[block]->description().name;
    if (size() == 1 && blocks_[block]->is_its_carrier()) {
      result.borrow(name, whole);
    } else {
      result.keep(name, blocks_[block]->to_carrier(part(whole, block)));
    }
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
    if (!layout()->communicator().any(!is_covered)) continue;
    throw InputError(
        fmt::format("{}: {} has no value in some of the places where this is evaluated; it lives only on "
                    "the faces of {}",
                    value.origin, name, blocks_[block]->description().faces->origin));
  }
}

}  // namespace infem
