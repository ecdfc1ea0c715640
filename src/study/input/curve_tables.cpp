// [table.NAME]: measured curves, which expressions call like functions.
#include <fmt/format.h>

#include <cmath>

#include "form/curve.hpp"
#include "form/vocabulary.hpp"
#include "infem/errors.hpp"
#include "study/input/csv/number_columns.hpp"
#include "study/input/observations.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

struct CurvePoints {
  std::vector<double> x, y;
  std::vector<std::string> origins{};  ///< of those from a file
};

std::vector<double> read_curve_axis(const Setting& numbers) {
  const auto array = numbers.array();
  if (array->shape.size() != 1) numbers.fail_expecting("a list of numbers");
  return array->values;
}

CurvePoints read_curve_file(const SettingsTable& table, const Setting& file, ProblemFile& problem) {
  const ColumnTitles titles = read_column_titles(table.find("columns"), {"x", "y"});
  const std::filesystem::path path = read_path(file, problem);
  if (csv::column_key(title_of("x", titles)) == csv::column_key(title_of("y", titles))) {
    table.at("columns").fail("x and y need different columns");
  }
  const csv::Table rows(path, {title_of("x", titles), title_of("y", titles)});
  const std::vector<csv::NumberColumn> columns = csv::read_number_columns(rows, rows.required_columns());
  problem.notes.insert(problem.notes.end(), rows.notes().begin(), rows.notes().end());
  CurvePoints points;
  for (std::size_t row = 0; row < rows.row_count(); ++row) {
    const std::optional<double> x = columns[0][row], y = columns[1][row];
    if (!y) continue;
    if (!x) {
      throw InputError(fmt::format("{}: this row has no {}; fill it in or remove the row", rows.origin(row),
                                   excerpt(title_of("x", titles))));
    }
    points.x.push_back(*x);
    points.y.push_back(*y);
    points.origins.push_back(rows.origin(row));
  }
  if (const std::size_t skipped = rows.row_count() - points.x.size(); skipped > 0) {
    problem.notes.push_back(fmt::format("{}: skipped {} row{} without {}", path.string(), skipped,
                                        skipped == 1 ? "" : "s", excerpt(title_of("y", titles))));
  }
  return points;
}

form::Curve read_curve(const Setting& entry, ProblemFile& problem) {
  using form::Curve;
  const SettingsTable table = entry.table({"x", "y", "file", "columns", "interpolation", "outside"});
  auto interpolation = Curve::Interpolation::spline;
  auto outside = Curve::Outside::linear;
  if (const auto word = table.find("interpolation")) {
    interpolation =
        word->choice<Curve::Interpolation>({{"spline", interpolation}, {"monotone", Curve::Interpolation::monotone}});
  }
  if (const auto word = table.find("outside")) {
    outside = word->choice<Curve::Outside>({{"linear", outside}, {"error", Curve::Outside::error}});
  }
  CurvePoints points;
  std::function<std::string(std::size_t)> name_of;
  if (const auto file = table.find("file")) {
    table.refuse({"x", "y"}, "`file` is given too; to name its columns, write columns = { x = \"...\", y = \"...\" }");
    points = read_curve_file(table, *file, problem);
    name_of = [&](std::size_t point) { return points.origins[point]; };
  } else {
    table.refuse({"columns"}, "this is for a `file`, but there is none");
    constexpr const char* advice = "give the lists x and y, or a CSV `file`";
    points = {read_curve_axis(table.at("x", advice)), read_curve_axis(table.at("y", advice))};
  }
  try {
    return {points.x, points.y, interpolation, outside, name_of};
  } catch (const InputError& error) {
    entry.fail(error.what());
  }
}

}  // namespace

void read_curve_tables(const Setting& tables, ProblemFile& problem) {
  for (const Setting& entry : tables.entries()) {
    if (!entry.is_table()) entry.fail("give the table a name, as in [table.conductivity], and put its keys below that");
    claim_name(entry, problem.scope);
    if (form::find_function(entry.key()) != nullptr || entry.key() == "solve") {
      entry.fail("a function has this name already; choose another");
    }
    problem.scope.tables.emplace(entry.key(), form::curve_leaf(read_curve(entry, problem)));
  }
}

}  // namespace infem
