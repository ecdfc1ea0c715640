#include "study/input/selections.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "infem/errors.hpp"
#include "mesh/root_mesh.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

constexpr std::size_t max_regions = 1000;

/// The groups that the mesh itself has.
std::vector<mesh_files::GroupLabel> mesh_labels(const MeshSource& mesh, Parts parts) {
  std::vector<mesh_files::GroupLabel> labels;
  if (parts != Parts::cells) {
    for (const FaceGroup& group : mesh.root() != nullptr ? mesh.root()->face_groups : box_sides(mesh.dimension)) {
      labels.push_back({group.number, group.name});
    }
  } else if (mesh.root() != nullptr) {
    for (const mesh_files::Region& region : mesh.root()->regions) labels.push_back(region.label);
  }
  return labels;
}

std::string name_of(const mesh_files::GroupLabel& label) {
  return label.name.empty() ? std::to_string(label.number.value_or(0)) : label.name;
}

bool mesh_has(const MeshSource& mesh, Parts parts, const std::string& name) {
  return name == "all" || std::ranges::any_of(mesh_labels(mesh, parts), [&](const mesh_files::GroupLabel& label) {
           return name_of(label) == name || (label.number && std::to_string(*label.number) == name);
         });
}

[[noreturn]] void refuse_unknown(const GivenName& given, Parts parts, const ProblemFile& problem) {
  const bool of_cells = parts == Parts::cells;
  std::vector<std::string> known;
  for (const mesh_files::GroupLabel& label : mesh_labels(problem.model.mesh, parts)) {
    known.push_back(label.name.empty() ? name_of(label) : excerpt(label.name));
    if (!label.name.empty() && label.number) known.back() += fmt::format(" ({})", *label.number);
  }
  for (const auto& [name, condition] : of_cells ? problem.named_regions : problem.named_faces)
    known.push_back(excerpt(name));
  known.emplace_back("\"all\"");
  throw InputError(fmt::format("{}: the mesh has no {} {}; it has {}. {} can name more by conditions", given.origin,
                               of_cells ? "region" : "boundary", excerpt(given.name), fmt::join(known, ", "),
                               of_cells ? "[mesh.regions]" : "[mesh.boundaries] and [mesh.interfaces]"));
}

form::Expr read_condition(const Setting& condition, Parts parts, ProblemFile& problem) {
  // The centres of the cells are the nodes of order 0. No space has those of all faces.
  if (parts == Parts::cells) return read_field_value(condition, 1, problem, FunctionNodes{0}).components.front();
  if (condition.is_node_function()) {
    condition.fail("a function of the nodes cannot select faces; give an expression, such as \"x < 0.5\"");
  }
  return read_field_value(condition, 1, problem).components.front();
}

}  // namespace

std::vector<GivenName> read_part_names(const Setting& names) {
  std::vector<GivenName> result;
  for (const Setting& name : names.one_or_more()) {
    if (!name.is_number() && (!name.is_text() || trimmed(name.text()).empty()))
      name.fail_expecting("a name or a number");
    result.push_back({name.is_number() ? fmt::to_string(name.integer(0, INT32_MAX)) : std::string(trimmed(name.text())),
                      names.origin()});
  }
  if (result.empty()) names.fail_expecting("at least one name");
  return result;
}

Selection select_named(const std::vector<GivenName>& names, Parts parts, const ProblemFile& problem) {
  Selection selection{{}, {}, names.front().origin};
  const auto& named = parts == Parts::cells ? problem.named_regions : problem.named_faces;
  for (const GivenName& given : names) {
    if (const auto found = named.find(given.name); found != named.end()) {
      selection.also.push_back(found->second);
    } else if (given.name == "all" && parts == Parts::inner_faces) {
      selection.also.push_back({1, true});
    } else if (mesh_has(problem.model.mesh, parts, given.name)) {
      selection.on.push_back(given.name);
    } else {
      refuse_unknown(given, parts, problem);
    }
  }
  return selection;
}

Selection read_selection(const SettingsTable& table, Parts parts, ProblemFile& problem) {
  const auto where = table.find("where");
  const bool takes_all = !table.find("on") && (where || parts == Parts::inner_faces);
  const char* advice = parts == Parts::cells ? "name the regions" : "name the boundaries, or write on = \"all\"";
  std::vector<GivenName> names = {{"all", where.value_or(table.self()).origin()}};
  if (!takes_all) names = read_part_names(table.at("on", advice));
  Selection selection = select_named(names, parts, problem);
  if (where) selection.where = read_condition(*where, parts, problem);
  return selection;
}

Partition make_partition(const std::vector<GivenName>& names, const Setting& place, const ProblemFile& problem) {
  if (names.empty()) place.fail("expected some regions, but found none; the mesh's file or [mesh.regions] names them");
  if (names.size() > max_regions) place.fail(fmt::format("more than the limit of {} regions", max_regions));
  Partition partition{{}, {}, place.origin()};
  for (const GivenName& given : names) {
    partition.names.push_back(given.name);
    if (given.name != rest_of_cells || mesh_has(problem.model.mesh, Parts::cells, given.name)) {
      partition.regions.push_back(select_named({given}, Parts::cells, problem));
    } else if (&given != &names.back()) {
      place.fail(fmt::format("\"{}\" stands for the cells that the others leave, so it comes last", rest_of_cells));
    }
  }
  return partition;
}

std::vector<std::string> region_names(const ProblemFile& problem) {
  std::vector<std::string> names;
  for (const auto& label : mesh_labels(problem.model.mesh, Parts::cells)) names.push_back(name_of(label));
  for (const auto& [name, condition] : problem.named_regions) names.push_back(name);
  return names;
}

void read_named_parts(const Setting& table, Parts parts, ProblemFile& problem) {
  auto& named = parts == Parts::cells ? problem.named_regions : problem.named_faces;
  for (const Setting& entry : table.entries()) {
    if (entry.is_list()) continue;  // a group of the mesh itself by now
    if (named.contains(entry.key()) || entry.key() == rest_of_cells ||
        mesh_has(problem.model.mesh, parts, entry.key())) {
      entry.fail("this name has a meaning on the mesh already; choose another");
    }
    if (!entry.is_text() && !entry.is_function() && !entry.is_node_function())
      entry.fail_expecting("a condition on the coordinates, such as \"x < 0.5\"");
    named[entry.key()] = {read_condition(entry, parts, problem), parts == Parts::inner_faces};
  }
}

}  // namespace infem
