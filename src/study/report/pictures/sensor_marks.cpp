#include "study/report/pictures/sensor_marks.hpp"

namespace infem::report {
namespace {

constexpr std::size_t most_dots = 600, most_lines = 60, most_probes = 30;

/// Keeps the first point in each of so many squares across the frame.
void thin_out(std::vector<Pair>& points, const Frame& frame, int squares) {
  const int rows = frame.up ? static_cast<int>(squares * frame.aspect()) + 1 : 1;
  std::vector<bool> is_taken(squares * rows);
  std::erase_if(points, [&](const Pair& point) {
    const int column = std::clamp(static_cast<int>(frame.horizontal.share(point[0]) * squares), 0, squares - 1);
    const int row = frame.up ? std::clamp(static_cast<int>(frame.vertical.share(point[1]) * rows), 0, rows - 1) : 0;
    if (is_taken[row * squares + column]) return true;
    is_taken[row * squares + column] = true;
    return false;
  });
  points.shrink_to_fit();
}

}  // namespace

SensorMarks::SensorMarks(const ProblemFile& file, const Frame& frame) {
  const auto flat = [&](const Point& point) { return Pair{point[frame.across], frame.up ? point[*frame.up] : 0}; };
  const Range across = frame.horizontal.padded(0.01), up = frame.vertical.padded(0.01);
  const auto is_inside = [&](const Point& point) {
    return across.holds(point[frame.across]) && (!frame.up || up.holds(point[*frame.up]));
  };
  const double reach = (file.model.mesh.upper[frame.depth] - file.model.mesh.lower[frame.depth]) / 8;
  const auto is_near = [&](const Point& point) {
    return !frame.level || !frame.up || std::abs(point[frame.depth] - *frame.level) <= reach;
  };
  std::vector<std::array<Pair, 2>> lines;
  for (const SensorSet& set : file.model.sensors) {
    for (std::size_t i = 0; i < set.places.points.size(); ++i) {
      const Point& point = set.places.points[i];
      if (is_inside(point)) (is_near(point) ? near_ : far_).push_back(flat(point));
      if (set.ends.empty() || !is_inside(set.ends[i])) continue;
      if (frame.up && is_inside(point)) lines.push_back({flat(point), flat(set.ends[i])});
      if (set.kind == SensorSet::Kind::ray) (is_near(set.ends[i]) ? near_ : far_).push_back(flat(set.ends[i]));
    }
  }
  for (std::vector<Pair>* points : {&near_, &far_}) {
    thin_out(*points, frame, 300);
    for (int squares = 40; points->size() > most_dots; squares = squares * 3 / 4) {
      thin_out(*points, frame, squares);
      is_thinned_ = true;
    }
  }
  std::ranges::sort(lines);
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  const std::size_t shown = std::min(lines.size(), most_lines);
  is_thinned_ |= shown < lines.size();
  for (std::size_t i = 0; i < shown; ++i) {
    for (const Pair& end : lines[i * lines.size() / shown]) line_ends_.push_back(end);
  }
  for (const Point& point : file.output.probes.points) {
    if (is_inside(point) && is_near(point) && probes_.size() < most_probes) probes_.push_back(flat(point));
  }
}

void SensorMarks::draw_on_map(Chart& chart) const {
  chart.segments(line_ends_, "sensor casing");
  chart.segments(line_ends_, "sensor path");
  chart.rings(far_, 1.2, "sensor far");
  chart.rings(near_, near_.size() <= 100 ? 2.2 : near_.size() <= 300 ? 1.7 : 1.3, "sensor near");
  chart.diamonds(probes_, "sensor probe");
}

void SensorMarks::draw_on_profile(Chart& chart, double foot) const {
  const auto at_foot = [&](std::vector<Pair> points) {
    for (Pair& point : points) point[1] = foot;
    return points;
  };
  chart.rings(at_foot(near_), 2.2, "sensor near");
  chart.diamonds(at_foot(probes_), "sensor probe");
}

Html SensorMarks::key(const std::vector<SensorMarks>& frames) {
  const auto any_has = [&](std::vector<Pair> SensorMarks::* points) {
    return std::ranges::any_of(frames, [&](const SensorMarks& marks) { return !(marks.*points).empty(); });
  };
  Html key;
  if (any_has(&SensorMarks::near_)) key += html("<span><i class=near></i>sensors</span> ");
  if (any_has(&SensorMarks::far_)) key += html("<span><i class=far></i>sensors away from the slice</span> ");
  if (any_has(&SensorMarks::line_ends_)) key += html("<span><i class=\"line grey\"></i>boreholes and rays</span> ");
  if (any_has(&SensorMarks::probes_)) key += html("<span><i class=probe></i>probes</span> ");
  if (std::ranges::any_of(frames, &SensorMarks::is_thinned_)) key += html("<span>only some of them are drawn</span> ");
  if (key.empty()) return key;
  return html("<p class=legend>{}<label><input type=checkbox id=marks checked> show them</label></p>\n", key);
}

}  // namespace infem::report
