#pragma once

#include "mesh/files/raw_mesh.hpp"

// One reader for each format. All throw InputError.
namespace infem::mesh_files {

class XmlFile;

[[nodiscard]] RawMesh read_gmsh(const SourceFile& file);
[[nodiscard]] RawMesh read_legacy_vtk(const SourceFile& file);
[[nodiscard]] RawMesh read_mfem(const SourceFile& file);
[[nodiscard]] RawMesh read_vtu(const XmlFile& xml);
[[nodiscard]] RawMesh read_xdmf(const XmlFile& xml);
[[nodiscard]] RawMesh read_dolfin(const XmlFile& xml);

/// Adds the groups of a DOLFIN file of markers to the mesh that it numbers.
void add_dolfin_markers(const XmlFile& xml, RawMesh& mesh);

/// Names the format of a file that no reader takes, and says how to convert it.
[[noreturn]] void refuse_format(const SourceFile& file);

}  // namespace infem::mesh_files
