#include "study/input/occasions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "infem/errors.hpp"
#include "study/input/csv/numbers.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

constexpr int max_repeated_readings = 5'000'000;
constexpr const char* no_experiments = "this problem has no [experiments]";

double checked_time(double t, const std::string& origin, const TimeDescription& time) {
  constexpr double slack = 1e-9;
  if (t >= -slack * time.end && t <= (1 + slack) * time.end) return t;
  throw InputError(fmt::format("{}: t is {}, but the steps go from 0 to time.end = {}; {}", origin, t, time.end,
                               t < 0 ? "count the time from the initial state" : "raise that, or leave this out"));
}

std::vector<double> read_times(const Setting& given, const TimeDescription& time) {
  std::vector<double> times;
  if (given.is_table()) {
    const SettingsTable range = given.table({"from", "to", "count"});
    const int count = range.at("count", "give the number of equally spaced times").integer(1, max_repeated_readings);
    const double to = range.find("to") ? range.at("to").real() : time.end;
    const double from = range.find("from") ? range.at("from").real() : to / count;
    for (int i = 0; i < count; ++i) times.push_back(count == 1 ? from : std::lerp(from, to, i / (count - 1.0)));
  } else {
    const auto array = given.array();
    if (array->shape.size() > 1 || array->values.empty()) given.fail_expecting("a time, or a list of times");
    times = array->values;
  }
  const std::string origin = given.origin();
  for (const double t : times) checked_time(t, origin, time);
  return times;
}

std::vector<std::string> read_experiment_names(const Setting& given) {
  std::vector<std::string> names;
  if (given.is_array()) {
    for (const double number : given.array()->values) names.push_back(fmt::to_string(number));
    return names;
  }
  for (const Setting& entry : given.one_or_more()) {
    names.push_back(entry.is_number() ? fmt::to_string(entry.real()) : std::string(trimmed(entry.text())));
  }
  return names;
}

/// `origin(i)` is that of name i.
std::vector<std::int32_t> experiments_named(const std::vector<std::string>& names, const auto& origin,
                                            const ModelDescription& model) {
  std::map<std::string, std::int32_t> seen;
  std::vector<std::int32_t> numbers;
  for (const std::string& name : names) {
    if (!seen.contains(name)) seen[name] = experiment_named(name, origin(numbers.size()), model);
    numbers.push_back(seen[name]);
  }
  return numbers;
}

template <class Item>
std::vector<Item> one_for_each(std::vector<Item> items, std::size_t count, const Setting& given, const char* advice) {
  if (items.size() == 1) return std::vector<Item>(count, items.front());
  if (items.size() == count) return items;
  given.fail(
      fmt::format("expected one for all, or one for each of {} places, but found {}{}", count, items.size(), advice));
}

/// From one for each sensor to [experiment][sensor][time].
template <class Item>
void repeat_sensors(std::vector<Item>& items, std::size_t experiments, std::size_t times) {
  if (experiments * times == 1) return;
  std::vector<Item> repeated;
  repeated.reserve(items.size() * experiments * times);
  for (std::size_t i = 0; i < experiments; ++i) {
    for (const Item& item : items) repeated.insert(repeated.end(), times, item);
  }
  items = std::move(repeated);
}

std::vector<double> read_time_of_each(const SettingsTable& table, const std::vector<double>& column,
                                      const SensorSet& set, const TimeDescription& time) {
  if (!column.empty()) {
    table.refuse({"t", "times"}, "the file has a column t too; keep one of them");
    for (std::size_t i = 0; i < column.size(); ++i) checked_time(column[i], set.places.origins[i], time);
    return column;
  }
  const auto given = table.find("t");
  if (!given) return {};
  table.refuse({"times"}, "`t` is given too; keep one of them");
  return one_for_each(read_times(*given, time), set.size(), *given, "; `times` has every sensor read at each");
}

/// Those at which every sensor reads; none if each has its own.
std::vector<double> read_common_times(const SettingsTable& table, Unsaid unsaid, const SensorSet& set,
                                      const TimeDescription& time) {
  if (const auto given = table.find("times")) return read_times(*given, time);
  if (!set.times.empty()) return {};
  if (unsaid == Unsaid::every_experiment_at_the_end) return {time.end};
  table.self().fail(table.find("file")
                        ? "the problem has a [time], so the file needs a column t, or the set a key `t`"
                        : "the problem has a [time], so give the `times` at which every sensor reads, or a "
                          "`t` for each");
}

std::vector<std::int32_t> all_experiments(const ModelDescription& model) {
  std::vector<std::int32_t> all(model.experiments.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// Likewise.
std::vector<std::int32_t> read_common_experiments(const SettingsTable& table, Unsaid unsaid, const SensorSet& set,
                                                  const ModelDescription& model) {
  if (!set.experiments.empty()) {
    table.refuse({"experiments"}, "each sensor has its `experiment` already; keep one of them");
    return {};
  }
  if (const auto given = table.find("experiments")) return read_experiment_list(*given, model);
  if (unsaid != Unsaid::is_an_error || model.experiments.size() <= 1) return all_experiments(model);
  table.self().fail(table.find("file")
                        ? "there are several experiments, so the file needs a column experiment, or the set such a key"
                        : "there are several experiments, so give the `experiments` in which every sensor reads, or an "
                          "`experiment` for each");
}

}  // namespace

std::int32_t experiment_named(const std::string& name, const std::string& origin, const ModelDescription& model) {
  const std::vector<Experiment>& all = model.experiments;
  if (all.empty()) throw InputError(fmt::format("{}: {}", origin, no_experiments));
  auto found = std::ranges::find(all, name, &Experiment::name);
  // A program may have saved the number 3 as 3.000e+00.
  const csv::NumberMeanings meanings = csv::parse_number(name);
  if (const auto number = meanings.with_decimal_point ? meanings.with_decimal_point : meanings.with_decimal_comma;
      found == all.end() && number) {
    found = std::ranges::find(all, fmt::to_string(*number), &Experiment::name);
  }
  if (found != all.end()) return static_cast<std::int32_t>(found - all.begin());
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> names;
  for (const Experiment& experiment : std::span(all).first(std::min(most_listed, all.size()))) {
    names.push_back(excerpt(experiment.name));
  }
  throw InputError(fmt::format("{}: there is no experiment {}; there are {}{}", origin, excerpt(name),
                               fmt::join(names, ", "),
                               all.size() > most_listed ? fmt::format(" and {} more", all.size() - most_listed) : ""));
}

std::vector<std::int32_t> read_experiment_list(const Setting& names, const ModelDescription& model) {
  if (model.experiments.empty()) names.fail(no_experiments);
  if (names.is_text() && names.text() == "all") return all_experiments(model);
  std::vector<std::int32_t> numbers =
      experiments_named(read_experiment_names(names), [&](std::size_t) { return names.origin(); }, model);
  if (numbers.empty()) names.fail_expecting(R"(at least one name, or "all")");
  std::vector<std::int32_t> sorted = numbers;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    names.fail(excerpt(model.experiments[*twice].name) + " is listed twice");
  }
  return numbers;
}

std::vector<std::int32_t> read_experiment_of_each(const SettingsTable& table, const std::vector<std::string>& column,
                                                  const std::vector<std::string>& origins,
                                                  const ModelDescription& model) {
  if (!column.empty()) {
    table.refuse({"experiment"}, "the file has a column experiment too; keep one of them");
    return experiments_named(column, [&](std::size_t row) { return origins[row]; }, model);
  }
  const auto given = table.find("experiment");
  if (!given) return {};
  const auto origin = [&](std::size_t) { return given->origin(); };
  return one_for_each(experiments_named(read_experiment_names(*given), origin, model), origins.size(), *given, "");
}

std::array<std::size_t, 3> read_occasions(const SettingsTable& table, const OccasionColumns& columns, Unsaid unsaid,
                                          const ModelDescription& model, SensorSet& set,
                                          std::vector<std::string>& labels) {
  std::vector<double> times;
  if (const auto& time = model.pde.time) {
    set.times = read_time_of_each(table, columns.times, set, *time);
    times = read_common_times(table, unsaid, set, *time);
  } else {
    table.refuse({"t", "times"}, "this problem has no time, which a table [time] gives it");
  }
  std::vector<std::string> of_parts;
  std::ranges::transform(set.parts, std::back_inserter(of_parts), &Selection::origin);
  set.experiments =
      read_experiment_of_each(table, columns.experiments, of_parts.empty() ? set.places.origins : of_parts, model);
  const std::vector<std::int32_t> experiments = read_common_experiments(table, unsaid, set, model);

  const std::size_t outer = std::max<std::size_t>(1, experiments.size()), sensors = set.size(),
                    inner = std::max<std::size_t>(1, times.size());
  if (outer * inner > 1 &&
      static_cast<double>(outer * inner) * static_cast<double>(set.reading_count()) > max_repeated_readings) {
    table.self().fail(fmt::format("{} sensors at {} times in {} experiments pass the limit of {} readings in a set",
                                  sensors, inner, outer, max_repeated_readings));
  }
  const auto repeat = [&](auto&... lists) { (repeat_sensors(lists, outer, inner), ...); };
  repeat(set.places.points, set.places.origins, set.ends, set.parts, set.times, set.experiments, labels);
  for (std::size_t i = 0; i < set.size(); ++i) {
    if (!times.empty()) set.times.push_back(times[i % inner]);
    if (!experiments.empty()) set.experiments.push_back(experiments[i / (sensors * inner)]);
  }
  return {outer, sensors, inner};
}

}  // namespace infem
