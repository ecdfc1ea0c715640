#include "study/input/whole_field.hpp"

#include <fmt/format.h>

#include "model/given/coverage.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/selections.hpp"

namespace infem {

WholeField read_whole_field(const SettingsTable& table, int components, bool is_measured, ProblemFile& problem) {
  constexpr std::size_t most_points = 4'000'000;
  const Setting over = table.at("over");
  const auto parts = over.choice<Parts>({{"region", Parts::cells}, {"boundary", Parts::outer_faces}});
  const auto on = table.find("on");
  const std::vector<GivenName> all = {{"all", over.origin()}};
  const Selection part = select_named(on ? read_part_names(*on) : all, parts, problem);
  std::optional<FieldValue> value;
  if (is_measured) {
    const Setting given = table.at("value", "give the measured field, as an expression of known fields");
    if (given.is_array()) given.fail("an array of readings goes with `points` or `axes`; this is an expression");
    value = read_field_value(given, components, problem, FunctionNodes{problem.sampling_order()});
  }
  const Coverage coverage(problem.model.mesh, problem.model.known, over.origin());
  std::optional<Coverage::Rule> rule =
      coverage.quadrature(part, parts != Parts::cells, 2 * problem.sampling_order(), value, most_points);
  if (!rule) {
    over.fail(fmt::format("this takes more than the limit of {} points; give the data on a grid, or a smaller part",
                          most_points));
  }
  if (coverage.is_coarser()) {
    problem.notes.push_back(fmt::format("{}: integrated on a coarser level of the mesh, with at most {:.0f} cells",
                                        over.origin(), Coverage::most_cells));
  }
  std::vector<std::string> origins(rule->points.size(), over.origin());
  return {{std::move(rule->points), std::move(origins)}, std::move(rule->weights), std::move(rule->values)};
}

}  // namespace infem
