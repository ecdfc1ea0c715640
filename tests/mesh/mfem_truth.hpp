#pragma once

#include <doctest/doctest.h>

#include <mfem.hpp>
#include <set>

#include "mesh/root_mesh.hpp"
#include "mesh/space.hpp"
#include "support/mfem_mesh.hpp"

namespace infem::testing {

inline double gap(const Point& a, const Point& b) { return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]); }

inline Point point_in(const Mesh& mesh, std::int32_t cell, const Point& reference) {
  return mesh.point(cell, mesh.shape_values(mesh.shape(cell), {&reference, 1}).front());
}

/// Each entry of `space` must be one entry of `whole`, and the other way round.
inline void check_same_entries(const Space& space, const mfem::FiniteElementSpace& whole) {
  REQUIRE(space.map->global_size() == whole.GetVSize());
  std::vector<std::array<std::int64_t, 2>> pairs;
  mfem::Array<int> others;
  for (std::int32_t cell = 0; cell < space.mesh->cell_count(); ++cell) {
    whole.GetElementVDofs(static_cast<int>(space.mesh->cell_ids[cell]), others);
    const std::vector<int>& numbers = space.element(cell).mfem_numbers();
    const int nodes = space.element(cell).size();
    for (int entry = 0; const std::int32_t dof : space.cell_dofs[cell]) {
      pairs.push_back({space.map->global_number(dof), others[entry / nodes * nodes + numbers[entry % nodes]]});
      ++entry;
    }
  }
  std::vector<std::int64_t> partners(whole.GetVSize(), -1);
  int conflicts = 0;
  for (const auto& [own, other] : space.mesh->communicator.gather_all(pairs)) {
    const std::int64_t before = std::exchange(partners.at(own), other);
    if (before >= 0 && before != other) ++conflicts;
  }
  CHECK(conflicts == 0);
  CHECK(std::ranges::count(partners, -1) == 0);
}

/// The cells, the boundary and the spaces of `mesh`, whose ids are the numbers of the cells in `root`.
inline void check_against_mfem(const std::shared_ptr<const Mesh>& mesh, const RootMesh& root) {
  mfem::Mesh whole = to_mfem(root);
  REQUIRE(mesh->communicator.sum(std::int64_t{mesh->cell_count()}) == whole.GetNE());
  const Point inside = {0.1, 0.2, root.dimension == 3 ? 0.4 : 0};
  mfem::IntegrationPoint reference{};
  reference.Set3(inside.data());
  double worst = 0;
  for (std::int32_t cell = 0; cell < mesh->cell_count(); ++cell) {
    Point expected{};
    mfem::Vector view(expected.data(), root.dimension);
    whole.GetElementTransformation(static_cast<int>(mesh->cell_ids[cell]))->Transform(reference, view);
    worst = std::max(worst, gap(point_in(*mesh, cell, inside), expected));
  }
  CHECK(worst < 1e-14);

  std::set<std::pair<std::uint64_t, int>> outer;
  for (int face = 0, cell = 0, place = 0; face < whole.GetNBE(); ++face) {
    whole.GetBdrElementAdjacentElement(face, cell, place);
    outer.emplace(cell, place / 64);
  }
  CHECK(mesh->communicator.sum(std::ssize(mesh->boundary)) == whole.GetNBE());
  CHECK(std::ranges::all_of(mesh->boundary, [&](const BoundaryFace& face) {
    return outer.erase({mesh->cell_ids[face.cell], face.face}) == 1;
  }));

  for (int order = 1; order <= 4; ++order) {
    const int components = 1 + order % 2;
    const mfem::H1_FECollection collection(order, root.dimension);
    check_same_entries(*make_space(mesh, order, components), mfem::FiniteElementSpace(&whole, &collection, components));
  }
}

/// Each cell lies where `in_parent` says, and each parent has all its children on this rank.
inline void check_children(const Mesh& mesh) {
  std::vector<int> children(mesh.coarser->cell_count(), 0);
  double worst = 0;
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    ++children.at(mesh.parents[cell]);
    for (const Point& corner : Element::of(mesh.shape(cell), 1).nodes()) {
      const auto [parent, reference] = mesh.in_parent({cell, corner});
      worst = std::max({worst, distance_outside(mesh.shape(cell), reference),
                        gap(point_in(mesh, cell, corner), point_in(*mesh.coarser, parent, reference))});
    }
  }
  CHECK(worst < 1e-14);
  CHECK(std::ranges::count(children, 1 << mesh.dimension) == std::ssize(children));
}

}  // namespace infem::testing
