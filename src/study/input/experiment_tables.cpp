#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "form/uniform.hpp"
#include "infem/errors.hpp"
#include "study/input/csv/number_columns.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

constexpr std::size_t max_experiments = 10'000, max_experiment_constants = 256, max_experiment_name = 200;
/// Each kernel computes them all, and selects one.
constexpr std::size_t max_with_expressions = 64;

void add_experiment(std::string_view name, const std::string& origin, std::set<std::string>& taken,
                    ProblemFile& problem) {
  std::vector<Experiment>& all = problem.model.experiments;
  const auto fail = [&](const std::string& fault) { throw InputError(fmt::format("{}: {}", origin, fault)); };
  if (name.empty() || name != trimmed(name) || name.size() > max_experiment_name) {
    fail(fmt::format("an experiment needs a name of 1 to {} bytes, without blanks at its ends", max_experiment_name));
  }
  if (!taken.emplace(name).second) fail(fmt::format("an earlier experiment has the name {} too", excerpt(name)));
  if (all.size() == max_experiments) fail(fmt::format("more than the limit of {} experiments", max_experiments));
  all.push_back({std::string(name), {{Experiment::number, static_cast<double>(all.size())}}});
}

void add_constant(const std::string& name, const std::string& origin, ProblemFile& problem) {
  problem.scope.definitions[name] = {{}, origin, form::uniform_name(name)};
}

void require_few_constants(const Setting& place, std::size_t count) {
  if (count > max_experiment_constants)
    place.fail(fmt::format("more than the limit of {} names", max_experiment_constants));
}

/// The constants, and the titles of their columns.
struct ConstantColumns {
  std::vector<std::string> names, titles;
  std::optional<Setting> of_names;
};

ConstantColumns read_constant_columns(const Setting& columns, ProblemFile& problem) {
  ConstantColumns result;
  for (const Setting& entry : columns.is_table() ? columns.entries() : columns.one_or_more()) {
    const std::string& name = columns.is_table() ? entry.key() : entry.text();
    if (name == "name") {
      result.of_names = entry;
      continue;
    }
    claim_name(name, entry, problem.scope);
    if (csv::column_key(entry.text()).empty()) entry.fail_expecting("the title of a column");
    result.names.push_back(name);
    result.titles.push_back(entry.text());
    add_constant(name, entry.origin(), problem);
  }
  if (result.names.empty()) columns.fail_expecting("at least one constant");
  require_few_constants(columns, result.names.size());
  return result;
}

void read_experiment_file(const SettingsTable& table, ProblemFile& problem) {
  const Setting file = table.at("file", "name a CSV file with a row for each experiment");
  const auto [names, titles, of_names] = read_constant_columns(
      table.at("columns", R"(name the columns that expressions use, as in ["rate"] or { rate = "Pumping rate" })"),
      problem);
  const csv::Table rows(read_path(file, problem), titles, true);
  const auto label = rows.find_column(of_names ? of_names->text() : "name");
  if (of_names && !label) of_names->fail(rows.header_origin() + " has no such column");
  if (rows.row_count() == 0) throw InputError(rows.header_origin() + ": there are no rows of data below this header");
  const std::vector<csv::NumberColumn> numbers = csv::read_number_columns(rows, rows.required_columns());
  std::set<std::string> taken;
  for (std::size_t row = 0; row < rows.row_count(); ++row) {
    add_experiment(label ? std::string(trimmed(rows.cell(row, *label))) : std::to_string(row + 1), rows.origin(row),
                   taken, problem);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::optional<double>& value = numbers[i][row];
      if (!value) {
        throw InputError(
            fmt::format("{}: this row has no {}; fill it in or delete the row", rows.origin(row), titles[i]));
      }
      problem.model.experiments.back().constants[form::uniform_name(names[i])] = *value;
    }
  }
  std::ranges::copy(rows.notes(), std::back_inserter(problem.notes));
}

/// `values` has what each experiment gives for one name.
void read_varying_name(const std::vector<Setting>& values, ProblemFile& problem) {
  const Setting& first = values.front();
  claim_name(first, problem.scope);
  if (std::ranges::all_of(values, &Setting::is_number)) {
    add_constant(first.key(), first.origin(), problem);
    for (std::size_t i = 0; i < values.size(); ++i)
      problem.model.experiments[i].constants[form::uniform_name(first.key())] = values[i].real();
    return;
  }
  if (values.size() > max_with_expressions) {
    std::ranges::find_if_not(values, &Setting::is_number)
        ->fail(fmt::format("only up to {} experiments may give expressions; give numbers, and use those in pde.define",
                           max_with_expressions));
  }
  form::Scope::Definition definition{{}, first.origin(), Experiment::number};
  std::ranges::transform(values, std::back_inserter(definition.cases), read_plain_source);
  problem.scope.definitions[first.key()] = std::move(definition);
}

void read_named_experiments(const std::vector<Setting>& tables, ProblemFile& problem) {
  Names keys;
  std::ranges::transform(tables.front().entries(), std::back_inserter(keys), &Setting::key);
  require_few_constants(tables.front(), keys.size());
  const std::string rule = "every experiment gives the same names as the first";
  std::vector<std::vector<Setting>> values(keys.size());
  std::set<std::string> taken;
  for (const Setting& named : tables) {
    add_experiment(named.key(), named.origin(), taken, problem);
    for (const Setting& entry : named.entries()) {
      if (std::ranges::count(keys, entry.key()) == 0) entry.fail(rule + ", which lacks this one");
    }
    for (std::size_t i = 0; i < keys.size(); ++i) values[i].push_back(named.table(keys).at(keys[i], rule));
  }
  for (const std::vector<Setting>& of_name : values) read_varying_name(of_name, problem);
}

}  // namespace

void read_experiment_tables(const Setting& experiments, ProblemFile& problem) {
  const std::vector<Setting> entries = experiments.entries();
  if (entries.empty())
    experiments.fail("give a table for each experiment, such as [experiments.north], or a CSV `file`");
  const auto plain = std::ranges::find_if_not(entries, &Setting::is_table);
  if (plain == entries.end()) {
    read_named_experiments(entries, problem);
  } else if (std::ranges::count(entries, "file", &Setting::key) +
                 std::ranges::count(entries, "columns", &Setting::key) >
             0) {
    read_experiment_file(experiments.table({"file", "columns"}), problem);
  } else {
    plain->fail("this belongs to an experiment, which needs a name, as in [experiments.north]");
  }
  // Outside a solve, expressions see the first experiment.
  for (const auto& [name, value] : problem.model.experiments.front().constants) {
    problem.model.known.push_back({name, experiments.origin(), KnownField::Adjustable{value}});
  }
}

}  // namespace infem
