#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <locale>
#include <mfem.hpp>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "infem/definition.hpp"
#include "infem/errors.hpp"

// A mesh of MFEM's as the mesh of a problem; see docs/meshes.md. All of this is compiled into the caller's program and
// hands the library only text, so the caller's MFEM need not be the one that infem was built with.
namespace infem::api {
namespace mfem_detail {

[[noreturn]] inline void refuse(const Value::Place& at, const std::string& reason) {
  throw InputError(std::string(at.file) + ":" + std::to_string(at.line) + ": " + reason);
}

inline int geometry_order(const mfem::Mesh& mesh) {
  return mesh.GetNodes() != nullptr ? mesh.GetNodalFESpace()->FEColl()->GetOrder() : 1;
}

/// What this looks at is the same on all ranks of a ParMesh.
inline void require_supported(const mfem::Mesh& mesh, const Value::Place& at) {
  if (mesh.Dimension() < 2) refuse(at, "the MFEM mesh is 1D or empty, and infem needs 2D or 3D cells");
  if (mesh.NURBSext != nullptr)
    refuse(at, "the MFEM mesh is NURBS; call SetCurvature(2) or SetCurvature(3) on it first");
  if (mesh.Nonconforming()) {
    refuse(at, "the MFEM mesh is nonconforming, and infem has no hanging nodes; pass it before any local refinement");
  }
  if (geometry_order(mesh) > 3) {
    refuse(at, "the MFEM mesh is curved beyond order 3; call SetCurvature(3) on it first");
  }
}

/// Whether all cells of two meshes with the same topology lie in the same place, but for rounding.
inline bool have_same_cells(const mfem::Mesh& given, const mfem::Mesh& continuous) {
  mfem::IsoparametricTransformation before, after;
  mfem::DenseMatrix nodes;
  for (int cell = 0; cell < given.GetNE(); ++cell) {
    given.GetElementTransformation(cell, &before);
    continuous.GetElementTransformation(cell, &after);
    before.Transform(after.GetFE()->GetNodes(), nodes);
    double size = 0;
    for (int axis = 0; axis < nodes.Height(); ++axis) {
      for (int node = 1; node < nodes.Width(); ++node)
        size = std::max<double>(size, std::abs(nodes(axis, node) - nodes(axis, 0)));
    }
    const double rounding = 1e3 * std::numeric_limits<mfem::real_t>::epsilon() * nodes.MaxMaxNorm();
    nodes -= after.GetPointMat();
    if (nodes.MaxMaxNorm() > 1e-6 * size + rounding) return false;
  }
  return true;
}

inline std::string printed(const mfem::Mesh& mesh) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(std::numeric_limits<double>::max_digits10);
  mesh.Print(text);
  return std::move(text).str();
}

/// Of a serial mesh. Empty if it is periodic.
inline std::string text_of(const mfem::Mesh& mesh) {
  if (mesh.GetNodes() == nullptr || std::string_view(mesh.GetNodalFESpace()->FEColl()->Name()).starts_with("H1_")) {
    return printed(mesh);
  }
  // Other bases, and discontinuous nodes, can describe an ordinary mesh too.
  mfem::Mesh continuous(mesh);
  continuous.SetCurvature(std::max(1, geometry_order(mesh)));
  return have_same_cells(mesh, continuous) ? printed(continuous) : "";
}

inline Mesh mesh_from(std::string text, const Value::Place& at) {
  if (text.empty()) refuse(at, "the MFEM mesh is periodic, or its cells have gaps between them; infem takes neither");
  return {.text = Value(std::move(text), at)};
}

}  // namespace mfem_detail

#ifdef MFEM_USE_MPI
/// Gathers the mesh onto every rank, from where a problem splits it anew: for a large one, pass it coarse and set
/// `refine`. The other keys of the result are free to set. Collective over the mesh's communicator.
[[nodiscard]] inline Mesh from_mfem(const mfem::ParMesh& mesh, Value::Place at = Value::Place::current()) {
  mfem_detail::require_supported(mesh, at);
  mfem::Mesh whole = mesh.GetSerialMesh(0);
  std::string text;
  if (mesh.GetMyRank() == 0) {
    mesh.attribute_sets.Copy(whole.attribute_sets);
    mesh.bdr_attribute_sets.Copy(whole.bdr_attribute_sets);
    text = mfem_detail::text_of(whole);
  }
  std::uint64_t size = text.size();
  MPI_Bcast(&size, 1, MPI_UINT64_T, 0, mesh.GetComm());
  text.resize(size);
  constexpr std::uint64_t piece = 1U << 30U;  // MPI counts in an int
  for (std::uint64_t first = 0; first < size; first += piece) {
    MPI_Bcast(text.data() + first, static_cast<int>(std::min(piece, size - first)), MPI_CHAR, 0, mesh.GetComm());
  }
  return mfem_detail::mesh_from(std::move(text), at);
}
#endif

/// A copy of the mesh with its curved nodes. Attributes become the numbers of regions and boundaries, and attribute
/// sets their names. Throws InputError for a mesh that is 1D, nonconforming, periodic, NURBS or curved beyond order 3.
[[nodiscard]] inline Mesh from_mfem(const mfem::Mesh& mesh, Value::Place at = Value::Place::current()) {
#ifdef MFEM_USE_MPI
  if (const auto* parallel = dynamic_cast<const mfem::ParMesh*>(&mesh)) return from_mfem(*parallel, at);
#endif
  mfem_detail::require_supported(mesh, at);
  return mfem_detail::mesh_from(mfem_detail::text_of(mesh), at);
}

}  // namespace infem::api
