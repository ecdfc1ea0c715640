#pragma once

#include <string>
#include <vector>

#include "study/input/problem_file.hpp"
#include "study/input/settings.hpp"

// The keys `on` and `where`, and lists of regions.
namespace infem {

enum class Parts : std::uint8_t { cells, outer_faces, inner_faces };

/// Among regions that share out the mesh, the name for the cells that are in no other.
inline constexpr const char* rest_of_cells = "default";

struct GivenName {
  std::string name, origin;
};

/// One name or number, or a list of them.
std::vector<GivenName> read_part_names(const Setting& names);

/// Names of faces mean what they name, be it inside the mesh or not; "all" means all of `parts`.
Selection select_named(const std::vector<GivenName>& names, Parts parts, const ProblemFile& problem);

/// From the keys `on` and `where` of `table`.
Selection read_selection(const SettingsTable& table, Parts parts, ProblemFile& problem);

/// `rest_of_cells` may come last.
Partition make_partition(const std::vector<GivenName>& names, const Setting& place, const ProblemFile& problem);

/// Those of the mesh's file, then those named by conditions.
std::vector<std::string> region_names(const ProblemFile& problem);

/// Reads a table of names and conditions.
void read_named_parts(const Setting& table, Parts parts, ProblemFile& problem);

}  // namespace infem
