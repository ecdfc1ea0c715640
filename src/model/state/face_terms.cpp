#include "model/state/face_terms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "form/calculus.hpp"
#include "form/tape.hpp"
#include "infem/errors.hpp"
#include "operators/systems/mirrors.hpp"

namespace infem {
namespace {

using form::Expr;
using form::Symbol;
using Side = Symbol::Side;

template <class Predicate>
bool holds_any(const Expr& density, const Predicate& predicate) {
  return std::ranges::any_of(form::symbols({&density, 1}), predicate);
}

bool has_side(const Symbol& symbol) { return symbol.side != Side::none; }

Expr without_side(Symbol symbol) {
  symbol.side = Side::none;
  return Expr(symbol);
}

/// By trial at random values, since the graph does not know identities such as |-x| = |x|.
bool changes_with_swap(const Expr& density, const Mesh& mesh) {
  const Expr swapped = form::substitute(density, [](Symbol symbol) -> std::optional<Expr> {
    if (symbol.kind == Symbol::Kind::normal) return -Expr(symbol);
    if (has_side(symbol)) symbol.side = symbol.side == Side::a ? Side::b : Side::a;
    return Expr(symbol);
  });
  const form::Tape tape = form::compile(std::array{density, swapped});
  std::vector<double> slots(tape.slot_count());
  constexpr int trials = 16;
  for (int trial = 0; trial < trials; ++trial) {
    for (std::size_t i = 0; i < tape.inputs.size(); ++i) {
      const Symbol& input = tape.inputs[i];
      const double uniform = random_uniform(random_key(0, trial), i);
      slots[i] = trial % 2 == 0 ? uniform : 2 * uniform - 1;
      if (input.kind != Symbol::Kind::coordinate) continue;
      slots[i] = std::lerp(mesh.lower[input.component], mesh.upper[input.component], uniform);
    }
    form::evaluate(tape, slots);
    const double before = slots[tape.first_output()], after = slots[tape.first_output() + 1];
    if (std::abs(before - after) > 1e-8 * (std::abs(before) + std::abs(after))) return true;
  }
  return false;
}

/// Calls visit(face, domain) for each reference face that some rank has among `faces`. Collective.
template <class Visit>
void for_each_reference_face(const Mesh& mesh, const std::vector<BoundaryFace>& faces, const Visit& visit) {
  const Domain all = face_domain(mesh, faces);
  for (int face = 0; face < 2 * mesh.dimension; ++face) {
    Domain domain = all;
    std::erase_if(domain, [&](const auto& set) { return set->face != face; });
    if (mesh.communicator.any(!domain.empty())) visit(face, domain);
  }
}

}  // namespace

bool FaceTerms::has_one_value(const Symbol& symbol) const {
  if (symbol.kind != Symbol::Kind::field || mesh_.is<KnownField::FaceSize>(symbol) ||
      mesh_.is<KnownField::Adjustable>(symbol)) {
    return true;
  }
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (parameters_[i].description().name == symbol.name && parameters_[i].description().is_constant()) return true;
  }
  return symbol.derivative == Symbol::value && !variables_.spaces.space_of(symbol.name)->space().is_broken;
}

Expr FaceTerms::with_needed_sides(const Density& density) const {
  mesh_.prepare({&density.expression, 1});
  return form::substitute(density.expression, [&](const Symbol& symbol) -> std::optional<Expr> {
    if (has_one_value(symbol)) return without_side(symbol);
    if (has_side(symbol)) return std::nullopt;
    const std::string name = symbol.name.starts_with('(') ? "a value by region" : symbol.name;
    throw InputError(fmt::format("{}: {} has two values on a face between cells; put it inside avg() or jump()",
                                 density.origin,
                                 symbol.derivative == Symbol::value ? name : "the gradient of " + name));
  });
}

void FaceTerms::add(const Density& density, const Faces& faces, int degree, Terms& terms) {
  const bool has_sides = holds_any(density.expression, has_side);
  if (has_sides && mesh_.mesh().communicator.any(!faces.outer.empty())) {
    throw InputError(density.origin +
                     ": some of these faces are on the outer boundary, where jump and avg have no second side; give "
                     "those a [[pde.boundary]] term");
  }
  if (!has_sides) add_one_sided(mesh_.on_carriers(density.expression), faces.outer, degree, terms);
  if (!faces.has_inner) return;
  const auto is_normal = [](const Symbol& symbol) { return symbol.kind == Symbol::Kind::normal; };
  if (!has_sides && !holds_any(density.expression, is_normal)) {
    return add_one_sided(mesh_.on_carriers(density.expression) / 2, faces.inner, degree, terms);
  }
  const Expr sided = with_needed_sides(density);
  if (sided.is_zero()) {
    reporter_.warning(density.origin + ": this density is zero, since a continuous field has no jump");
  } else if (changes_with_swap(sided, mesh_.mesh())) {
    reporter_.warning(density.origin +
                      ": this density changes when the two sides of a face are swapped, so the result depends on how "
                      "the cells are numbered; each term should have an even number of the factors jump() and n");
  }
  add_two_sided(mesh_.on_carriers(sided), faces.inner, degree, terms);
}

void FaceTerms::add_one_sided(const Expr& density, const std::vector<BoundaryFace>& faces, int degree,
                              Terms& terms) const {
  if (!holds_any(density, [&](const Symbol& symbol) { return mesh_.is<KnownField::FaceSize>(symbol); })) {
    return terms.integrals.push_back({density, face_domain(mesh_.mesh(), faces), degree});
  }
  for_each_reference_face(mesh_.mesh(), faces, [&](int face, const Domain& domain) {
    terms.integrals.push_back({mesh_.on_face(density, face), domain, degree});
  });
}

void FaceTerms::add_two_sided(const Expr& density, const std::vector<BoundaryFace>& faces, int degree, Terms& terms) {
  if (!mirrors_) mirrors_ = std::make_shared<Mirrors>(mesh_.geometry());
  const auto place = [](const BoundaryFace& face) { return std::pair(face.cell, face.face); };
  std::vector<BoundaryFace> sides_a;
  std::ranges::set_intersection(faces, mirrors_->facets().sides_a(), std::back_inserter(sides_a), {}, place, place);
  if (!holds_any(density, has_side)) return add_one_sided(density, sides_a, degree, terms);
  for_each_reference_face(mesh_.mesh(), sides_a, [&](int face, const Domain& domain) {
    terms.facets.push_back({mesh_.on_face(density, face), mirrors_, face, domain, degree});
  });
}

}  // namespace infem
