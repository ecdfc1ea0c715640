#include "operators/systems/system_form.hpp"

#include <algorithm>
#include <utility>

#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "operators/systems/block_assembler.hpp"

namespace infem {
namespace {

std::vector<std::string> names_of(std::span<const SystemField> fields, std::string SystemField::* name) {
  std::vector<std::string> names;
  for (const SystemField& field : fields) names.push_back(field.*name);
  return names;
}

/// With `change` of each density, and without the integrals that this makes zero.
template <class List, class Change>
List changed(List integrals, const Change& change) {
  for (auto& integral : integrals) integral.density = change(integral.density);
  std::erase_if(integrals, [](const auto& integral) { return integral.density.is_zero(); });
  return integrals;
}

bool are_symmetric(const std::vector<Integral>& integrals, const std::vector<FacetIntegral>& facets,
                   std::span<const SystemField> fields) {
  const auto trials = names_of(fields, &SystemField::trial), tests = names_of(fields, &SystemField::test);
  const auto is_symmetric = [&](const auto& integral) {
    const form::Expr joined = form::as_one_field(integral.density, trials, "(trials)");
    return form::is_symmetric(form::as_one_field(joined, tests, "(tests)"), "(trials)", "(tests)");
  };
  return std::ranges::all_of(integrals, is_symmetric) && std::ranges::all_of(facets, is_symmetric);
}

bool is_stiffness(const Integral& integral, const std::string& trial, const std::string& test) {
  if (integral.domain.empty() || integral.domain.front()->face != whole_cell) return false;
  return !form::substitute(integral.density, [&](const form::Symbol& symbol) {
            const bool is_function = symbol.is_of_field(trial) || symbol.is_of_field(test);
            return is_function && symbol.derivative == form::Symbol::value ? std::optional<form::Expr>(0)
                                                                           : std::nullopt;
          }).is_zero();
}

}  // namespace

struct SystemForm::Block {
  std::vector<Integral> integrals;
  std::vector<FacetIntegral> facets;
  bool has_stiffness = false;
  // Made on first use.
  std::optional<bool> is_symmetric{};
  std::optional<BlockAssembler> assembler{};
  std::optional<BilinearForm> matrix_free{};
};

SystemForm::SystemForm(std::vector<SystemField> fields, const std::vector<Integral>& integrals,
                       const std::vector<FacetIntegral>& facets, FormSpaces spaces)
    : fields_(std::move(fields)), spaces_(std::move(spaces)), is_symmetric_(are_symmetric(integrals, facets, fields_)) {
  const auto trials = names_of(fields_, &SystemField::trial), tests = names_of(fields_, &SystemField::test);
  for (const std::string& test : tests) {
    for (const std::string& trial : trials) {
      const auto own_part = [&](const form::Expr& density) {
        return form::only_of(form::only_of(density, test, tests), trial, trials);
      };
      Block& block =
          *blocks_.emplace_back(std::make_unique<Block>(changed(integrals, own_part), changed(facets, own_part)));
      block.has_stiffness = spaces_.geometry->mesh()->communicator.any(std::ranges::any_of(
          block.integrals, [&](const Integral& integral) { return is_stiffness(integral, trial, test); }));
    }
  }
}

SystemForm::~SystemForm() = default;

SystemForm::Block& SystemForm::block(std::size_t row, std::size_t column) const {
  return *blocks_[row * fields_.size() + column];
}

bool SystemForm::has_block(std::size_t row, std::size_t column) const {
  return !block(row, column).integrals.empty() || has_facets(row, column);
}

bool SystemForm::has_facets(std::size_t row, std::size_t column) const { return !block(row, column).facets.empty(); }

bool SystemForm::has_stiffness(std::size_t row, std::size_t column) const { return block(row, column).has_stiffness; }

bool SystemForm::varies(std::size_t row, std::size_t column) const {
  const auto is_coefficient = [&](const form::Symbol& symbol) {
    return symbol.kind == form::Symbol::Kind::field && symbol.name != fields_[row].test &&
           symbol.name != fields_[column].trial;
  };
  const auto reads_field = [&](const auto& integral) {
    return std::ranges::any_of(form::symbols({&integral.density, 1}), is_coefficient);
  };
  return std::ranges::any_of(block(row, column).integrals, reads_field) ||
         std::ranges::any_of(block(row, column).facets, reads_field);
}

bool SystemForm::is_symmetric(std::size_t field) const {
  Block& own = block(field, field);
  if (!own.is_symmetric)
    own.is_symmetric = is_symmetric_ || are_symmetric(own.integrals, own.facets, {&fields_[field], 1});
  return *own.is_symmetric;
}

HostMatrix SystemForm::assemble(std::size_t row, std::size_t column, const FieldValues& values) const {
  Block& own = block(row, column);
  if (!own.assembler) own.assembler.emplace(fields_[row], fields_[column], own.integrals, own.facets, spaces_);
  return own.assembler->assemble(values);
}

const BilinearForm& SystemForm::matrix_free(std::size_t field) const {
  Block& own = block(field, field);
  const auto& [unknowns, trial, test, is_fixed, constraints] = fields_[field];
  return own.matrix_free ? *own.matrix_free : own.matrix_free.emplace(own.integrals, spaces_, trial, test, constraints);
}

SystemOperator::SystemOperator(std::shared_ptr<const SystemForm> form, const FieldValues& values)
    : form_(std::move(form)) {
  const auto copies = std::make_shared<std::map<std::string, Vector>>();
  for (const auto& [name, vector] : values) values_[name] = &((*copies)[name] = *vector);
  copies_ = copies;
}

}  // namespace infem
