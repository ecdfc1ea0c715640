#include "solvers/systems/system_structure.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace infem {
namespace {

/// Of two fields that are coupled both ways, the one with the lower rank is eliminated first.
int elimination_rank(const SystemForm& form, std::size_t field) {
  const FieldUnknowns& unknowns = *form.fields()[field].unknowns;
  if (unknowns.is_constant()) return 5;
  if (!form.has_block(field, field)) return 4;
  const bool is_stiff = form.has_stiffness(field, field);
  // A flux or a velocity comes before a scalar, whose own block may be a mere stabilisation.
  if (unknowns.carrier()->space().components > 1) return is_stiff ? 0 : 1;
  return is_stiff ? 2 : 3;
}

}  // namespace

SystemStructure::SystemStructure(const SystemForm& form) : primals(form.fields().size()), groups(form.fields().size()) {
  const std::size_t count = form.fields().size();
  const auto is_mutual = [&](std::size_t i, std::size_t j) { return form.has_block(i, j) && form.has_block(j, i); };
  std::vector<int> ranks(count);
  for (std::size_t i = 0; i < count; ++i) ranks[i] = elimination_rank(form, i);
  std::vector<std::size_t> left(count);
  std::iota(left.begin(), left.end(), 0);
  groups = left;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < count; ++j) {
      if (ranks[j] < ranks[i] && is_mutual(i, j)) primals[i].push_back(j);
    }
    // Beside a true constraint, a field with diffusion of its own is other physics, such as a temperature.
    if (ranks[i] != 2) continue;
    std::erase_if(primals[i], [&](std::size_t j) {
      return std::ranges::any_of(left, [&](std::size_t k) { return ranks[k] == 4 && is_mutual(j, k); });
    });
  }
  while (!left.empty()) {
    const auto urgency = [&](std::size_t i) {
      const auto is_primal = [&](std::size_t j) { return std::ranges::count(primals[i], j) > 0; };
      const auto is_source = [&](std::size_t j) { return form.has_block(i, j) && !form.has_block(j, i); };
      return std::tuple(std::ranges::any_of(left, is_primal), std::ranges::any_of(left, is_source), primals[i].empty());
    };
    order.push_back(std::ranges::min(left, {}, urgency));
    std::erase(left, order.back());
    for (const std::size_t primal : primals[order.back()]) {
      const std::size_t merged = groups[order.back()], kept = groups[primal];
      std::ranges::replace(groups, merged, kept);
    }
  }
  choose_methods(form);
}

void SystemStructure::choose_methods(const SystemForm& form) {
  methods.resize(order.size());
  is_stiff.resize(order.size());
  has_mean.resize(order.size());
  for (const std::size_t i : order) {
    if (form.fields()[i].unknowns->is_constant() && !primals[i].empty()) has_mean[primals[i].front()] = true;
  }
  for (const std::size_t i : order) {
    const FieldUnknowns& field = *form.fields()[i].unknowns;
    is_stiff[i] = form.has_stiffness(i, i) || std::ranges::any_of(primals[i], [&](auto j) { return !is_stiff[j]; });
    const bool has_facets = form.has_facets(i, i);
    if (primals[i].empty() && (field.is_constant() || !form.has_block(i, i))) {
      methods[i] = FieldMethod::none;
    } else if (field.is_constant()) {
      methods[i] = FieldMethod::multiplier;
    } else if (!is_stiff[i] && !has_facets) {
      methods[i] = FieldMethod::mass;
    } else if (is_vector_family(field.family())) {
      methods[i] = FieldMethod::auxiliary;
    } else if (field.family() == Family::h1 && !has_facets && primals[i].empty() && !has_mean[i]) {
      methods[i] = FieldMethod::matrix_free;
    } else {
      methods[i] = FieldMethod::multigrid;
    }
  }
}

}  // namespace infem
