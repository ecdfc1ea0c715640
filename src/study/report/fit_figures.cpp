#include <fmt/ranges.h>

#include <map>
#include <numbers>
#include <numeric>
#include <tuple>

#include "study/report/sections.hpp"

namespace infem::report {
namespace {

constexpr std::size_t most_channels = 6, most_series = 5, worst_readings = 5, most_fit_bytes = 600'000;
constexpr double residual_reach = 3;  // of the colours

/// One component of one set. The vectors have an entry for each sensor; without readings all but `predicted` are empty.
struct Channel {
  const ModelDescription& model;
  const SensorSet& sensors;
  const DataSet& set;
  std::string name;
  std::vector<double> observed, predicted, residuals;
};

std::string sensor_name(const Channel& channel, std::size_t sensor) {
  const int dimension = channel.model.mesh.dimension;
  std::string name = sensor < channel.set.labels.size() ? shortened(channel.set.labels[sensor], 60) : "";
  if (name.empty() && sensor < channel.sensors.places.points.size()) {
    name = fmt::format("({:.7g})", fmt::join(std::span(channel.sensors.places.points[sensor]).first(dimension), ", "));
  }
  if (channel.sensors.experiments.empty() || channel.model.experiments.empty()) return name;
  return name + ", " + shortened(channel.model.experiments[channel.sensors.experiments[sensor]].name, 60);
}

Html draw_agreement(const Channel& channel) {
  std::vector<Pair> points;
  Range range;
  for (std::size_t i = 0; i < channel.observed.size(); ++i) {
    if (std::isnan(channel.observed[i])) continue;
    points.push_back({channel.observed[i], channel.predicted[i]});
    range.add(Range{channel.observed[i], channel.predicted[i]});
  }
  range = range.padded();
  Chart chart({range, "observed"}, {range, "predicted"});
  chart.line(std::array{Pair{range.lower, range.lower}, Pair{range.upper, range.upper}}, "grey thin");
  chart.dots(points, "c0");
  return chart.figure("Predicted against observed");
}

Html draw_residuals(const Channel& channel) {
  std::vector<double> sizes;
  for (const double residual : channel.residuals) {
    if (Range::can_hold(residual)) sizes.push_back(std::abs(residual));
  }
  const auto bulk = sizes.begin() + std::ssize(sizes) * 4 / 5;
  std::ranges::nth_element(sizes, bulk);
  const double largest = std::ranges::max(sizes), reach = std::clamp(1.02 * largest, 3.5, std::max(6.0, 5 * *bulk));
  const Range range{-reach, reach};
  const Histogram histogram(channel.residuals, range);
  const double peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  std::vector<Pair> normal;
  for (int i = -35; i <= 35; ++i) normal.push_back({i / 10.0, peak * std::exp(-i * i / 200.0)});
  Chart chart({range, "standardized residual"}, {{0, 1.05 * std::max(peak, histogram.highest())}, "density"});
  chart.bars(histogram, "c0");
  chart.line(normal, "ink thin", "Gaussian noise of the stated size");
  return chart.figure("Residuals", largest > reach ? "the end bars hold all beyond" : "");
}

/// Patches of one sign tell of something that the model lacks.
Html draw_residual_map(const Channel& channel) {
  const MeshSource& mesh = channel.model.mesh;
  std::vector<Point> places = channel.sensors.places.points;
  if (places.size() < 3) return {};
  std::array<Range, 3> spread;
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!channel.sensors.ends.empty())
        places[i][axis] = std::midpoint(places[i][axis], channel.sensors.ends[i][axis]);
      spread[axis].add(places[i][axis]);
    }
  }
  // From above, unless the sensors lie in an upright plane.
  const bool is_upright = mesh.dimension == 3 && !spread[2].is_flat() && (spread[0].is_flat() || spread[1].is_flat());
  Frame frame;
  frame.across = is_upright && spread[0].is_flat() ? 1 : 0;
  const int up = is_upright ? 2 : 1;
  frame.horizontal = Range{mesh.lower[frame.across], mesh.upper[frame.across]}.padded(0.03);
  frame.vertical = Range{mesh.lower[up], mesh.upper[up]}.padded(0.03);
  const double aspect = std::min(frame.aspect(), 1.0);
  const int columns = places.size() <= 300 ? 120 : 32, rows = static_cast<int>(columns * aspect);
  struct Sums {
    double x = 0, y = 0, residual = 0, count = 0;
  };
  std::vector<Sums> squares(columns * rows);
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (!Range::can_hold(channel.residuals[i])) continue;
    const double x = places[i][frame.across], y = places[i][up];
    Sums& sums = squares[static_cast<int>(std::clamp(frame.vertical.share(y) * rows, 0.0, rows - 1.0)) * columns +
                         static_cast<int>(std::clamp(frame.horizontal.share(x) * columns, 0.0, columns - 1.0))];
    sums = {sums.x + x, sums.y + y, sums.residual + channel.residuals[i], sums.count + 1};
  }
  constexpr int shades = 24;
  const ColourScale scale{Palette::signs, {-residual_reach, residual_reach}, true, true};
  std::array<std::vector<Pair>, shades + 1> by_shade;
  bool has_means = false;
  for (const auto& [x, y, residual, count] : squares) {
    if (count == 0) continue;
    has_means |= count > 1;
    by_shade[std::lround(shades * std::clamp(scale.range.share(residual / count), 0.0, 1.0))].push_back(
        {x / count, y / count});
  }
  Chart chart({frame.horizontal, std::string(1, "xyz"[frame.across])}, {frame.vertical, std::string(1, "xyz"[up])},
              aspect);
  for (int shade = 0; shade <= shades; ++shade) {
    chart.rings(by_shade[shade], 3.8, "rimmed", colour_at(scale.palette, 1.0 * shade / shades));
  }
  chart.colour_bar(scale);
  return chart.figure("Residuals in space", has_means ? "local means" : "");
}

/// The sensors that are one instrument in one experiment, in the order of the input.
std::vector<std::vector<std::size_t>> find_series(const Channel& channel) {
  const SensorSet& sensors = channel.sensors;
  const auto entry = []<class T>(const std::vector<T>& values, std::size_t i) {
    return i < values.size() ? values[i] : T{};
  };
  using Instrument = std::tuple<Point, Point, std::int32_t, std::string>;
  std::map<Instrument, std::size_t> numbers;
  std::vector<std::vector<std::size_t>> series;
  for (std::size_t i = 0; i < sensors.size(); ++i) {
    const Instrument instrument{entry(sensors.places.points, i), entry(sensors.ends, i), entry(sensors.experiments, i),
                                sensors.parts.empty() ? "" : entry(channel.set.labels, i)};
    const auto [found, is_new] = numbers.try_emplace(instrument, series.size());
    if (is_new) series.emplace_back();
    series[found->second].push_back(i);
  }
  std::erase_if(series, [](const std::vector<std::size_t>& members) { return members.size() < 2; });
  return series;
}

Html draw_series(const Channel& channel, std::vector<std::size_t> members, const Axis& time, const char* detail) {
  const std::vector<double>& times = channel.sensors.times;
  std::ranges::stable_sort(members, {}, [&](std::size_t i) { return times[i]; });
  std::vector<Pair> observed, predicted;
  Range range;
  for (const std::size_t i : members) {
    range.add(predicted.emplace_back(Pair{times[i], channel.predicted[i]})[1]);
    if (!channel.observed.empty()) range.add(observed.emplace_back(Pair{times[i], channel.observed[i]})[1]);
  }
  Chart chart(time, {range.padded(), "reading"});
  chart.dots(observed, observed.size() > 40 ? "small grey" : "grey", "observed");
  chart.line(predicted, "c0", "predicted");
  return chart.figure(sensor_name(channel, members.front()), detail);
}

/// All residuals, and some series from the worst fit to the best.
Html draw_in_time(const Channel& channel) {
  const std::vector<double>& times = channel.sensors.times;
  if (Range::of(times).is_flat() || channel.predicted.empty()) return {};
  const Axis time{Range::of(times).padded(0.02), "t"};
  const auto series = find_series(channel);
  std::vector<std::pair<double, std::size_t>> by_fit;
  for (const std::vector<std::size_t>& members : series) {
    double squares = 0, count = 1e-9;
    for (const std::size_t i : members) {
      if (channel.residuals.empty() || std::isnan(channel.residuals[i])) continue;
      squares += channel.residuals[i] * channel.residuals[i];
      ++count;
    }
    by_fit.emplace_back(-squares / count, by_fit.size());
  }
  std::ranges::sort(by_fit);
  Html charts;
  if (const Range range = Range::of(channel.residuals); !range.empty()) {
    std::vector<Pair> points;
    for (std::size_t i = 0; i < times.size(); ++i) points.push_back({times[i], channel.residuals[i]});
    const double reach = std::max(3.5, 1.05 * range.magnitude());
    Chart chart(time, {{-reach, reach}, "standardized residual"});
    chart.dots(points, "c0");
    chart.level(0, "ink thin");
    charts = chart.figure("Residuals in time");
  }
  const std::size_t shown = std::min(series.size(), most_series);
  for (std::size_t i = 0; i < shown; ++i) {
    const std::size_t rank = i == 0 ? 0 : i * (series.size() - 1) / (shown - 1);
    const bool is_ranked = shown > 1 && !channel.residuals.empty();
    charts += draw_series(channel, series[by_fit[rank].second], time,
                          is_ranked && i == 0           ? "the worst fit"
                          : is_ranked && i + 1 == shown ? "the best fit"
                                                        : "");
  }
  return charts;
}

void add_worst(std::multimap<double, std::vector<Html>, std::greater<>>& worst, const Channel& channel) {
  const std::vector<double>& times = channel.sensors.times;
  for (std::size_t i = 0; i < channel.residuals.size(); ++i) {
    const double size = std::abs(channel.residuals[i]);
    if (!(size > (worst.size() < worst_readings ? 0 : worst.rbegin()->first))) continue;
    worst.insert({size,
                  {sensor_name(channel, i), channel.name, times.empty() ? "" : number(times[i], 6),
                   number(channel.observed[i], 6), number(channel.predicted[i], 6), number(channel.residuals[i], 3)}});
    if (worst.size() > worst_readings) worst.erase(std::prev(worst.end()));
  }
}

/// Every `stride`th of `count` values of a column from `first`, or none if it is missing.
std::vector<double> pick(const std::vector<Quantity>& columns, std::string_view name, std::size_t first,
                         std::size_t count, std::size_t stride) {
  const auto column = std::ranges::find(columns, name, &Quantity::name);
  if (column == columns.end() || column->values.empty()) return {};
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = column->values.at(first + i * stride);
  return values;
}

}  // namespace

Html fit_figures(const ProblemFile& file, const std::vector<Quantity>& columns) {
  std::multimap<double, std::vector<Html>, std::greater<>> worst;
  Html all;
  bool has_left_out = false;
  std::size_t first = 0, drawn = 0;
  for (std::size_t set = 0; set < file.sets.size(); ++set) {
    const SensorSet& sensors = file.model.sensors[set];
    const std::size_t components = sensors.observed.components.size();
    for (std::size_t component = 0; component < components; ++component) {
      const auto column = [&](std::string_view name) {
        return pick(columns, name, first + component, sensors.size(), components);
      };
      std::string name = shortened(file.sets[set].name, 120);
      if (components > 1) name += fmt::format("{}component {}", name.empty() ? "" : ", ", component);
      const Channel channel{file.model,
                            sensors,
                            file.sets[set],
                            name,
                            column("observed"),
                            column("predicted"),
                            column("standardized_residual")};
      add_worst(worst, channel);
      if (drawn == most_channels || all.markup().size() > most_fit_bytes) {
        has_left_out = true;
        continue;
      }
      Html charts;
      const auto readings = std::ranges::count_if(channel.residuals, Range::can_hold);
      if (readings >= 3) charts += draw_agreement(channel);
      if (readings >= 8) charts += draw_residuals(channel) + draw_residual_map(channel);
      charts += draw_in_time(channel);
      if (charts.empty()) continue;
      all += (name.empty() ? Html() : html("<h3>{}</h3>\n", name)) + figures(charts);
      ++drawn;
    }
    first += sensors.reading_count();
  }
  if (has_left_out) all += remark("Further data are not drawn. The tables of the sensors' fit have them all.");
  Table table({"sensor", "data", "time", "observed", "predicted", "standardized residual"}, 2);
  for (const auto& [size, cells] : worst) table.add(cells);
  return worst.empty() ? all : all + html("<h3>Largest residuals</h3>\n") + table.finish();
}

}  // namespace infem::report
