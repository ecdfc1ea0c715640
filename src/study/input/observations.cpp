#include "study/input/observations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include <cmath>
#include "infem/errors.hpp"
#include "study/input/csv/number_columns.hpp"
#include "study/input/csv/table.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

void refuse_further_component(const csv::Table& table, int components) {
  if (components < 2 || !table.find_column(fmt::format("value_{}", components))) return;
  throw InputError(fmt::format("{0}: there is a column value_{1}, but what is observed has only {1} components",
                               table.header_origin(), components));
}

void require_flat(const csv::Table& table, const csv::NumberColumn& z) {
  for (std::size_t row = 0; row < z.size(); ++row) {
    if (z[row].value_or(0) == 0) continue;
    throw InputError(fmt::format("{}: z is {}, but the mesh is 2D; if z is no coordinate, rename its column",
                                 table.origin(row), z[row].value_or(0)));
  }
}

void note_unused_parts(const csv::Table& table, std::span<const std::size_t> used, std::vector<std::string>& notes) {
  std::vector<std::string> ignored;
  std::vector<std::string> with_units;
  for (std::size_t column = 0; column < table.titles().size(); ++column) {
    const std::string& title = table.titles()[column];
    const bool is_used = std::ranges::find(used, column) != used.end();
    if (!is_used && !title.empty()) ignored.push_back(excerpt(title));
    if (is_used && csv::without_unit(title) != title) with_units.push_back(excerpt(title));
  }
  constexpr std::size_t most_listed = 8;
  if (ignored.size() > most_listed) {
    ignored[most_listed - 1] = fmt::format("and {} more", ignored.size() - most_listed + 1);
    ignored.resize(most_listed);
  }
  if (!ignored.empty()) {
    notes.push_back(fmt::format("{}: columns that are not used: {}", table.header_origin(), fmt::join(ignored, ", ")));
  }
  if (!with_units.empty()) {
    notes.push_back(fmt::format("{}: units are not converted: {}", table.header_origin(), fmt::join(with_units, ", ")));
  }
}

/// Loggers write these for "no data", but each is a possible reading too, so it is kept.
void note_placeholder(SensorRows& observations, int components) {
  const auto found = std::ranges::find_if(observations.values, [](double value) {
    return value == -999 || value == -999.25 || value == -9999 || value == -99999;
  });
  if (found == observations.values.end()) return;
  observations.notes.push_back(
      fmt::format("{}: {} is taken as a reading; if it stands for a missing one, leave such cells empty",
                  observations.sensors.origins[(found - observations.values.begin()) / components], *found));
}

std::string component_name(const char* name, int component, int components) {
  return components == 1 ? name : fmt::format("{}_{}", name, component);
}

/// The columns of numbers that a table has, by infem's names for them.
class NamedColumns {
 public:
  NamedColumns(const std::filesystem::path& path, const std::vector<std::string>& required, ColumnTitles titles)
      : titles_(std::move(titles)),
        table_(path, titles_of(required)),
        names_(required),
        used_(table_.required_columns()) {
    for (std::size_t i = 0; i < used_.size(); ++i) require_unused(used_[i], names_[i], i);
  }

  [[nodiscard]] const csv::Table& table() const { return table_; }
  [[nodiscard]] const std::vector<std::size_t>& used() const { return used_; }

  /// One that `columns` names must be there.
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const {
    const auto column = table_.find_column(title_of(name, titles_));
    if (column || !titles_.contains(name)) return column;
    std::vector<std::string> titles;
    for (const std::string& title : table_.titles()) titles.push_back(excerpt(title));
    throw InputError(fmt::format("{}: there is no column {} for {}; the header has {}", table_.header_origin(),
                                 excerpt(titles_.at(name)), name, fmt::join(titles, ", ")));
  }

  /// Before `read`.
  bool add_if_there(const std::string& name) {
    const auto column = find(name);
    if (!column || (!titles_.contains(name) && std::ranges::count(used_, *column) > 0)) return false;
    require_unused(*column, name, used_.size());
    names_.push_back(name);
    used_.push_back(*column);
    return true;
  }

  void read() { numbers_ = csv::read_number_columns(table_, used_); }

  /// Null if there is none.
  [[nodiscard]] const csv::NumberColumn* operator[](const std::string& name) const {
    const auto found = std::ranges::find(names_, name);
    return found == names_.end() ? nullptr : &numbers_[found - names_.begin()];
  }

  [[nodiscard]] double filled(const std::string& name, std::size_t row) const {
    if (const std::optional<double>& value = (*(*this)[name])[row]) return *value;
    throw InputError(fmt::format("{}: this row has no {}; fill it in or delete the row", table_.origin(row),
                                 title_of(name, titles_)));
  }

 private:
  [[nodiscard]] std::vector<std::string> titles_of(std::vector<std::string> names) const {
    for (std::string& name : names) name = title_of(name, titles_);
    return names;
  }

  void require_unused(std::size_t column, const std::string& name, std::size_t among) const {
    const auto earlier = static_cast<std::size_t>(std::ranges::find(used_, column) - used_.begin());
    if (earlier >= among) return;
    throw InputError(fmt::format("{}: the column {} is taken for both {} and {}", table_.header_origin(),
                                 excerpt(table_.titles()[column]), names_[earlier], name));
  }

  ColumnTitles titles_;
  csv::Table table_;
  std::vector<std::string> names_;
  std::vector<std::size_t> used_;
  std::vector<csv::NumberColumn> numbers_;
};

const std::array<std::string, 3> axis_columns = {"x", "y", "z"};

void add_optional_columns(NamedColumns& columns, int dimension, int components, bool has_ends) {
  if (dimension == 2) columns.add_if_there("z");
  if (components > 0) columns.add_if_there("noise_std");
  for (int i = 0; components > 1 && i < components; ++i)
    columns.add_if_there(component_name("noise_std", i, components));
  int ends = 0;
  for (int axis = 0; has_ends && axis < dimension; ++axis)
    ends += columns.add_if_there(axis_columns[axis] + "_end") ? 1 : 0;
  if (has_ends && ends == 0) {
    throw InputError(
        fmt::format("{}: a borehole or a ray needs its other end, in at least one of the columns x_end, y_end{}",
                    columns.table().header_origin(), dimension == 3 ? ", z_end" : ""));
  }
}

double noise_in_row(const NamedColumns& columns, std::size_t row, int component, int components) {
  const csv::NumberColumn* own = columns[component_name("noise_std", component, components)];
  const csv::NumberColumn* column = own != nullptr ? own : columns["noise_std"];
  const double noise = column != nullptr ? (*column)[row].value_or(NAN) : NAN;
  if (std::isnan(noise) || (noise >= 1e-150 && noise <= 1e150)) return noise;
  throw InputError(fmt::format("{}: noise_std is {}; it must be positive", columns.table().origin(row), noise));
}

void add_place(const NamedColumns& columns, std::size_t row, int dimension, const TableLayout& layout,
               SensorRows& result) {
  Point start{}, end{};
  for (int axis = 0; axis < dimension; ++axis) {
    const std::string end_name = axis_columns[axis] + "_end";
    start[axis] = columns.filled(axis_columns[axis], row);
    end[axis] = columns[end_name] != nullptr ? columns.filled(end_name, row) : start[axis];
  }
  result.sensors.points.push_back(start);
  result.sensors.origins.push_back(columns.table().origin(row));
  if (layout.has_ends) result.ends.push_back(end);
  if (layout.has_times && columns["t"] != nullptr) result.occasions.times.push_back(columns.filled("t", row));
  for (const std::string& name : layout.constants) result.constants[name].push_back(columns.filled(name, row));
}

}  // namespace

std::string title_of(const std::string& column, const ColumnTitles& titles) {
  return titles.contains(column) ? titles.at(column) : column;
}

ColumnTitles read_column_titles(const std::optional<Setting>& columns, const Names& known) {
  ColumnTitles titles;
  if (!columns) return titles;
  if (!known.empty()) static_cast<void>(columns->table(known));
  for (const Setting& entry : columns->entries()) {
    const std::vector<Setting> list = entry.one_or_more();
    if (list.size() != 1 && entry.key() != "value" && entry.key() != "noise_std")
      entry.fail_expecting("the title of a column");
    for (int i = 0; const Setting& title : list) {
      if (csv::column_key(title.text()).empty()) title.fail_expecting("the title of a column");
      titles[component_name(entry.key().c_str(), i++, static_cast<int>(list.size()))] = title.text();
    }
  }
  return titles;
}

SensorRows read_observations(const std::filesystem::path& path, int dimension, int components,
                             const TableLayout& layout) {
  std::vector<std::string> required(axis_columns.begin(), axis_columns.begin() + dimension);
  for (int i = 0; i < components; ++i) required.push_back(component_name("value", i, components));
  required.insert(required.end(), layout.constants.begin(), layout.constants.end());
  NamedColumns columns(path, required, layout.titles);
  const csv::Table& table = columns.table();
  refuse_further_component(table, components);
  add_optional_columns(columns, dimension, components, layout.has_ends);
  if (layout.has_times) columns.add_if_there("t");
  columns.read();
  if (dimension == 2 && columns["z"] != nullptr) require_flat(table, *columns["z"]);
  std::vector<const csv::NumberColumn*> readings;
  bool has_noise = columns["noise_std"] != nullptr;
  for (int i = 0; i < components; ++i) {
    readings.push_back(columns[component_name("value", i, components)]);
    has_noise = has_noise || columns[component_name("noise_std", i, components)] != nullptr;
  }
  const std::optional<std::size_t> label = columns.find("name");
  const std::optional<std::size_t> experiment = layout.has_experiments ? columns.find("experiment") : std::nullopt;

  SensorRows result;
  result.notes = table.notes();
  std::optional<std::size_t> first_gap;
  for (std::size_t row = 0; row < table.row_count(); ++row) {
    const auto missing = std::ranges::count_if(readings, [&](const auto* column) { return !(*column)[row]; });
    result.skipped += missing;
    if (missing > 0 && !first_gap) first_gap = row;
    if (missing > 0 && missing == components) continue;
    add_place(columns, row, dimension, layout, result);
    if (experiment) result.occasions.experiments.emplace_back(trimmed(table.cell(row, *experiment)));
    if (label) result.labels.emplace_back(table.cell(row, *label));
    for (int i = 0; i < components; ++i) {
      result.values.push_back((*readings[i])[row].value_or(NAN));
      if (has_noise) result.noise_std.push_back((*readings[i])[row] ? noise_in_row(columns, row, i, components) : NAN);
    }
  }
  if (result.sensors.points.empty()) {
    throw InputError(table.header_origin() + (first_gap ? ": every row below this header lacks a reading"
                                                        : ": there are no rows of data below this header"));
  }
  if (first_gap) {
    result.notes.push_back(fmt::format("{}: skipped {} of {} {}, starting with this {}", table.origin(*first_gap),
                                       result.skipped, table.row_count() * components,
                                       components == 1 ? "rows" : "readings",
                                       components == 1 ? "one, for a missing reading" : "row, which are missing"));
  }
  std::vector<std::size_t> used = columns.used();
  if (label) used.push_back(*label);
  if (experiment) used.push_back(*experiment);
  note_unused_parts(table, used, result.notes);
  note_placeholder(result, components);
  return result;
}

}  // namespace infem
