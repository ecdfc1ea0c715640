#pragma once

#include <optional>
#include <vector>

#include "model/given/selection.hpp"
#include "study/report/pictures/view.hpp"

// The views that show a field. None depends on the ranks, and those of one field share a budget of pixels. Collective.
namespace infem::report {

/// A mesh in the plane, or the profile along a box that is one cell wide. In 3D, three slices that meet at `through`,
/// or else in the middle.
std::vector<View> views_of_cells(const PlotMesh& plot, const MeshSource& source, const std::optional<Point>& through);

/// From as few sides as show nearly all of the faces. In the plane these are profiles.
std::vector<View> views_of_faces(const PlotMesh& plot, const MeshSource& source, const Faces& faces);

}  // namespace infem::report
