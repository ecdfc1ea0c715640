#include "study/mesh_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <span>

#include "mesh/files/read_mesh.hpp"

namespace infem {
namespace {

using mesh_files::ArraySummary;
using mesh_files::GroupSummary;
using mesh_files::QualitySummary;
using MeshJson = nlohmann::ordered_json;

std::vector<double> coordinates_of(const Point& point, int dimension) {
  return {point.begin(), point.begin() + dimension};
}

MeshJson groups_json(const std::vector<GroupSummary>& groups, bool of_faces) {
  MeshJson list = MeshJson::array();
  for (const GroupSummary& group : groups) {
    MeshJson& entry = list.emplace_back();
    if (group.label.number) entry["number"] = *group.label.number;
    if (!group.label.name.empty()) entry["name"] = group.label.name;
    entry[of_faces ? "faces" : "cells"] = group.count;
    if (of_faces) entry["interior_faces"] = group.interior;
    entry["measure"] = group.measure;
  }
  return list;
}

MeshJson arrays_json(const std::vector<ArraySummary>& arrays) {
  MeshJson list = MeshJson::array();
  for (const auto& [name, components, lowest, highest, missing] : arrays) {
    list.push_back(
        {{"name", name}, {"components", components}, {"lowest", lowest}, {"highest", highest}, {"missing", missing}});
  }
  return list;
}

std::string group_line(const GroupSummary& group, const char* members) {
  std::vector<std::string> label;
  if (group.label.number) label.push_back(std::to_string(*group.label.number));
  if (!group.label.name.empty()) label.push_back('"' + group.label.name + '"');
  return fmt::format("{}: {} {}{}, measure {:.10g}", fmt::join(label, " "), group.count, members,
                     group.interior > 0 ? fmt::format(" ({} inside the mesh)", group.interior) : "", group.measure);
}

}  // namespace

MeshReport report_on_mesh(const std::string& path, const std::vector<std::string>& marker_files) {
  const mesh_files::MeshData data = mesh_files::read_mesh(path, marker_files);
  return {data.format, data.order, mesh_files::describe(data), data.notes};
}

std::string mesh_table(const MeshReport& report) {
  const mesh_files::MeshSummary& mesh = report.summary;
  std::string table;
  const auto add = [&](const char* title, const std::string& text) { table += fmt::format("{:<16}{}\n", title, text); };
  add("format", fmt::format("{}, {}D, geometry of order {}", report.format, mesh.dimension, report.order));
  for (int shape = 0; shape < mesh_files::shape_count; ++shape) {
    if (const auto count = mesh.cells_by_shape[shape]; count > 0)
      add(plural_name(static_cast<Shape>(shape)), std::to_string(count));
  }
  add("vertices", std::to_string(mesh.vertices));
  if (mesh.coincident_vertices > 0)
    add("", fmt::format("{} at the place of another: a crack, or unmerged parts", mesh.coincident_vertices));
  if (mesh.components > 1) add("parts", fmt::format("{} that share no face", mesh.components));
  add("outer faces", fmt::format("{}, {} of them in no group", mesh.boundary_faces, mesh.unmarked_boundary_faces));
  for (int axis = 0; axis < mesh.dimension; ++axis) {
    add(axis == 0 ? "extent" : "", fmt::format("{} from {} to {}", "xyz"[axis], mesh.lower[axis], mesh.upper[axis]));
  }
  add(mesh.dimension == 2 ? "area" : "volume", fmt::format("{:.10g}", mesh.volume));
  for (const GroupSummary& group : mesh.face_groups) add("face group", group_line(group, "faces"));
  for (const GroupSummary& group : mesh.regions) add("region", group_line(group, "cells"));
  const auto add_quality = [&](const char* title, const QualitySummary& quality) {
    add(title, fmt::format("mean {:.3g}, worst {:.3g} in cell {} near ({:.10g})", quality.mean, quality.worst,
                           quality.worst_cell, fmt::join(coordinates_of(quality.worst_place, mesh.dimension), ", ")));
  };
  add_quality("aspect ratio", mesh.aspect_ratio);
  add_quality("scaled Jacobian", mesh.scaled_jacobian);
  const auto add_arrays = [&](const char* title, const std::vector<ArraySummary>& arrays) {
    for (const ArraySummary& array : arrays)
      add(title, fmt::format("\"{}\", from {:.6g} to {:.6g}", array.name, array.lowest, array.highest));
  };
  add_arrays("point data", mesh.point_data);
  add_arrays("cell data", mesh.cell_data);
  return table;
}

std::string mesh_json(const MeshReport& report) {
  const mesh_files::MeshSummary& mesh = report.summary;
  const auto quality = [](const QualitySummary& measure) {
    return MeshJson{{"mean", measure.mean}, {"worst", measure.worst}, {"worst_cell", measure.worst_cell}};
  };
  MeshJson json = {{"file_format", report.format},
                   {"dimension", mesh.dimension},
                   {"order", report.order},
                   {"cells", mesh.cells},
                   {"vertices", mesh.vertices},
                   {"boundary_faces", mesh.boundary_faces},
                   {"parts", mesh.components},
                   {"lower", coordinates_of(mesh.lower, mesh.dimension)},
                   {"upper", coordinates_of(mesh.upper, mesh.dimension)},
                   {"volume", mesh.volume},
                   {"face_groups", groups_json(mesh.face_groups, true)},
                   {"regions", groups_json(mesh.regions, false)},
                   {"aspect_ratio", quality(mesh.aspect_ratio)},
                   {"scaled_jacobian", quality(mesh.scaled_jacobian)},
                   {"point_data", arrays_json(mesh.point_data)},
                   {"cell_data", arrays_json(mesh.cell_data)}};
  for (int shape = 0; shape < mesh_files::shape_count; ++shape) {
    if (const auto count = mesh.cells_by_shape[shape]; count > 0)
      json["shapes"][plural_name(static_cast<Shape>(shape))] = count;
  }
  return json.dump(2, ' ', false, MeshJson::error_handler_t::replace) + "\n";
}

}  // namespace infem
