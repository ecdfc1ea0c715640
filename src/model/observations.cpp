#include "model/observations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "form/calculus.hpp"
#include "infem/errors.hpp"
#include "mesh/files/point_algebra.hpp"
#include "mesh/segments.hpp"
#include "model/given/selection.hpp"
#include "model/points/locate.hpp"

namespace infem {
namespace {

/// A sensor reads the weighted sum over its points.
struct Stations {
  std::vector<CellPoint> places;
  std::vector<std::size_t> sensors;
  std::vector<double> weights;
  PointValues constants{};
};

Stations point_stations(const Mesh& mesh, const SensorSet& set, Reporter& reporter) {
  const PlacedPoints placed = place_points(mesh, set.places, reporter);
  Stations stations{placed.places(), {}, std::vector<double>(placed.owned.size(), 1.0)};
  for (const LocatedPoint& point : placed.owned) stations.sensors.push_back(point.number);
  return stations;
}

/// A Gauss rule on each stretch of a line within one cell, where the fields are smooth. Its weights sum to 1.
struct LineRule {
  std::vector<Point> points;
  std::vector<std::size_t> lines;
  std::vector<double> weights;
  PointLocations locations;

  LineRule(const Mesh& mesh, const std::vector<Segment>& segments, int degree) {
    const Quadrature rule = make_quadrature(Shape::quadrilateral, degree);
    const std::vector<std::vector<double>> crossings = cell_crossings(mesh, segments);
    for (std::size_t line = 0; line < segments.size(); ++line) {
      const std::vector<double>& cuts = crossings[line];
      const auto& [start, end] = segments[line];
      for (std::size_t piece = 1; piece < cuts.size(); ++piece) {
        for (std::size_t i = 0; i < rule.line_points[0].size(); ++i) {
          const double along = std::lerp(cuts[piece - 1], cuts[piece], rule.line_points[0][i]);
          Point& point = points.emplace_back();
          for (int axis = 0; axis < 3; ++axis) point[axis] = std::lerp(start[axis], end[axis], along);
          lines.push_back(line);
          weights.push_back((cuts[piece] - cuts[piece - 1]) * rule.line_weights[0][i]);
        }
      }
    }
    locations = locate_points(mesh, points);
  }

  [[nodiscard]] Stations own_stations() const {
    Stations own;
    for (const auto& [number, cell, reference] : locations.owned) {
      own.places.push_back({cell, reference});
      own.sensors.push_back(lines[number]);
      own.weights.push_back(weights[number]);
    }
    return own;
  }
};

std::vector<Segment> segments_between(const std::vector<Point>& starts, const std::vector<Point>& ends) {
  std::vector<Segment> segments;
  for (std::size_t i = 0; i < starts.size(); ++i) segments.push_back({starts[i], ends[i]});
  return segments;
}

Stations borehole_stations(const Mesh& mesh, const SensorSet& set, int degree, Reporter& reporter) {
  const std::vector<Point> starts = place_points(mesh, set.places, reporter).points;
  const std::vector<Point> ends = place_points(mesh, {set.ends, set.places.origins, set.places.snap}, reporter).points;
  const LineRule rule(mesh, segments_between(starts, ends), degree);
  if (rule.locations.outside.empty()) return rule.own_stations();
  const std::int32_t first = rule.locations.outside.front();
  throw InputError(fmt::format("{}: this borehole leaves the mesh between its ends, at {}",
                               set.places.origins[rule.lines[first]],
                               format_point(rule.points[first], mesh.dimension)));
}

std::string direction_name(int axis) { return fmt::format("(direction {})", axis); }

/// In what a ray reads, the normal stands for its direction.
std::vector<form::Expr> along_rays(std::vector<form::Expr> expressions) {
  for (form::Expr& expression : expressions) {
    expression = form::substitute(expression, [](const form::Symbol& symbol) -> std::optional<form::Expr> {
      if (symbol.kind != form::Symbol::Kind::normal) return std::nullopt;
      return form::Expr(form::Symbol{.kind = form::Symbol::Kind::constant, .name = direction_name(symbol.component)});
    });
  }
  return expressions;
}

/// What lies outside the mesh adds nothing.
Stations ray_stations(const Mesh& mesh, const SensorSet& set, int degree) {
  const LineRule rule(mesh, segments_between(set.places.points, set.ends), degree);
  std::vector<std::size_t> points_inside(set.size(), 0);
  for (const std::size_t ray : rule.lines) ++points_inside[ray];
  for (const std::int32_t number : rule.locations.outside) --points_inside[rule.lines[number]];
  if (const auto stray = std::ranges::find(points_inside, 0); stray != points_inside.end()) {
    const std::size_t ray = stray - points_inside.begin();
    throw InputError(fmt::format(
        "{}: the ray from {} to {} misses the mesh, as {} of the {} do; check the units and the order of the "
        "coordinates, or leave such rays out",
        set.places.origins[ray], format_point(set.places.points[ray], mesh.dimension),
        format_point(set.ends[ray], mesh.dimension), std::ranges::count(points_inside, 0), set.size()));
  }
  Stations stations = rule.own_stations();
  for (int axis = 0; axis < mesh.dimension; ++axis) stations.constants[direction_name(axis)] = {};
  for (std::size_t i = 0; i < stations.sensors.size(); ++i) {
    const Point span = mesh_files::difference(set.ends[stations.sensors[i]], set.places.points[stations.sensors[i]]);
    const double length = mesh_files::length(span);
    stations.weights[i] *= length;
    for (int axis = 0; axis < mesh.dimension; ++axis)
      stations.constants[direction_name(axis)].push_back(span[axis] / length);
  }
  return stations;
}

Stations stations_of(const Mesh& mesh, const SensorSet& set, int degree, Reporter& reporter) {
  if (set.kind == SensorSet::Kind::point) return point_stations(mesh, set, reporter);
  return set.kind == SensorSet::Kind::ray ? ray_stations(mesh, set, degree)
                                          : borehole_stations(mesh, set, degree, reporter);
}

class StationReadout final : public Readout {
 public:
  StationReadout(const SensorSet& set, Stations stations, const ModelMesh& mesh, const Variables& variables)
      : communicator_(mesh.mesh().communicator),
        size_(set.reading_count()),
        map_(std::make_shared<PointCloud>(mesh.geometry()->mesh(), std::move(stations.places),
                                          std::move(stations.constants)),
             along_rays(mesh.on_carriers(set.observed).components), variables) {
    const std::size_t width = set.observed.components.size();
    for (std::size_t i = 0; i < stations.sensors.size() * width; ++i) {
      shares_.push_back({stations.sensors[i / width] * width + i % width, stations.weights[i / width]});
    }
  }

  [[nodiscard]] std::vector<double> values(const FieldValues& at) const override { return collect(map_.values(at)); }
  [[nodiscard]] std::vector<double> increments(const FieldValues& at) const override {
    return collect(map_.increments(at));
  }
  void add_transpose(Loads& loads, const FieldValues& at, std::span<const double> weights) const override {
    map_.add_transpose(loads, at, spread(weights));
  }
  void add_curvature(Loads& loads, const FieldValues& at, std::span<const double> weights) const override {
    map_.add_curvature(loads, at, spread(weights));
  }

 private:
  struct Share {
    std::size_t reading;
    double weight;
  };

  [[nodiscard]] std::vector<double> collect(const std::vector<double>& own) const {
    std::vector<double> readings(size_, 0.0);
    for (std::size_t i = 0; i < own.size(); ++i) readings[shares_[i].reading] += shares_[i].weight * own[i];
    communicator_.sum_in_place(readings);
    return readings;
  }

  [[nodiscard]] std::vector<double> spread(std::span<const double> readings) const {
    std::vector<double> own;
    own.reserve(shares_.size());
    for (const auto& [reading, weight] : shares_) own.push_back(weight * readings[reading]);
    return own;
  }

  Communicator communicator_;
  std::size_t size_;
  PointMap map_;
  std::vector<Share> shares_;
};

/// Sums integrals by testing them with the constant 1 in each cell.
class Integrator {
 public:
  static constexpr const char* test = "(one)";

  Integrator(const ModelMesh& mesh, FormSpaces spaces) : spaces_(std::move(spaces)) {
    ones_ = Vector::uninitialized((spaces_.fields[test] = mesh.make_space(0, 1))->layout());
    ones_.fill(1);
  }

  [[nodiscard]] Load compile(const Terms& terms) const {
    return {terms.derived([](const form::Expr& density) { return density * form::field(test); }), spaces_, test};
  }
  [[nodiscard]] double sum(const Load& compiled, const FieldValues& at) const {
    return dot(compiled.evaluate(at), ones_);
  }

 private:
  FormSpaces spaces_;
  Vector ones_;
};

/// The integral of one expression over cells or faces, divided by a `measure`.
class MeanReadout final : public Readout {
 public:
  MeanReadout(std::shared_ptr<const Integrator> integrator, const Terms& integral, double measure,
              const Variables& variables)
      : MeanReadout(std::move(integrator), integral,
                    integral.derived([&](const form::Expr& f) { return along_increments(f, variables.all()); }),
                    measure, variables) {}

  [[nodiscard]] std::vector<double> values(const FieldValues& at) const override {
    return {integrator_->sum(value_, at) / measure_};
  }
  [[nodiscard]] std::vector<double> increments(const FieldValues& at) const override {
    return {integrator_->sum(increment_, at) / measure_};
  }
  void add_transpose(Loads& loads, const FieldValues& at, std::span<const double> weights) const override {
    transpose_.add_to(loads, at, {}, weights[0] / measure_);
  }
  void add_curvature(Loads& loads, const FieldValues& at, std::span<const double> weights) const override {
    curvature_.add_to(loads, at, {}, weights[0] / measure_);
  }

 private:
  MeanReadout(std::shared_ptr<const Integrator> integrator, const Terms& integral, const Terms& increment,
              double measure, const Variables& variables)
      : integrator_(std::move(integrator)),
        measure_(measure),
        value_(integrator_->compile(integral)),
        increment_(integrator_->compile(increment)),
        transpose_(integral, variables.spaces, variables.all()),
        curvature_(increment, variables.spaces, variables.all()) {}

  std::shared_ptr<const Integrator> integrator_;
  double measure_;
  Load value_, increment_;
  Gradient transpose_, curvature_;
};

}  // namespace

Observations::Observations(const std::vector<SensorSet>& sets, const ModelMesh& mesh, const ParameterSpace& parameters,
                           const Variables& variables, int quadrature_degree, Reporter& reporter) {
  std::shared_ptr<const Integrator> integrator;
  for (const SensorSet& set : sets) {
    const auto [expressions, origin] = mesh.on_carriers(set.observed);
    if (set.kind != SensorSet::Kind::boundary) parameters.require_defined(set.observed, nullptr);
    if (set.parts.empty()) {
      Stations stations = stations_of(mesh.mesh(), set, quadrature_degree, reporter);
      add(set.reading_count(), origin, std::make_unique<StationReadout>(set, std::move(stations), mesh, variables));
    }
    for (const Selection& part : set.parts) {
      if (!integrator) integrator = std::make_shared<Integrator>(mesh, variables.spaces);
      std::optional<Faces> faces;
      if (set.kind == SensorSet::Kind::boundary) {
        parameters.require_defined(set.observed, &faces.emplace(select_faces(mesh, part)));
      }
      const Domain cells = faces ? Domain() : cell_domain(mesh.mesh(), select_cells(mesh, part));
      const auto integral_of = [&](const form::Expr& density) -> Terms {
        if (faces) return {faces->integrals(mesh.mesh(), density, quadrature_degree, origin), {}};
        return {{{density, cells, quadrature_degree}}, {}};
      };
      const double measure = set.is_total ? 1 : integrator->sum(integrator->compile(integral_of(1)), {});
      for (const form::Expr& expression : expressions) {
        add(1, origin, std::make_unique<MeanReadout>(integrator, integral_of(expression), measure, variables));
      }
    }
  }
}

void Observations::add(std::size_t count, const std::string& origin, std::unique_ptr<const Readout> readout) {
  parts_.push_back({parts_.empty() ? 0 : parts_.back().first + parts_.back().count, count, origin, std::move(readout)});
}

const std::string& Observations::origin(std::size_t reading) const {
  return (std::ranges::upper_bound(parts_, reading, {}, &Part::first) - 1)->origin;
}

std::vector<double> Observations::values(const FieldValues& at) const {
  std::vector<double> all;
  for (const Part& part : parts_) std::ranges::copy(part.readout->values(at), std::back_inserter(all));
  return all;
}

std::vector<double> Observations::increments(const FieldValues& at) const {
  std::vector<double> all;
  for (const Part& part : parts_) std::ranges::copy(part.readout->increments(at), std::back_inserter(all));
  return all;
}

void Observations::add_transpose(Loads& loads, const FieldValues& at, std::span<const double> weights) const {
  for (const Part& part : parts_) part.readout->add_transpose(loads, at, weights.subspan(part.first, part.count));
}

void Observations::add_curvature(Loads& loads, const FieldValues& at, std::span<const double> weights) const {
  for (const Part& part : parts_) part.readout->add_curvature(loads, at, weights.subspan(part.first, part.count));
}

}  // namespace infem
