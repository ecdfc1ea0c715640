#include "model/probes.hpp"

#include <cmath>

#include "model/parameters/parameter_space.hpp"
#include "model/points/locate.hpp"
#include "model/points/point_cloud.hpp"

namespace infem {

std::vector<Probe> make_probes(const ModelMesh& mesh, const ParameterSpace& parameters, const PointSet& points) {
  std::vector<Probe> probes;
  const PlacedPoints placed = place_points(mesh.mesh(), points);
  const PointCloud cloud(mesh.geometry()->mesh(), placed.places());
  for (std::size_t point = 0; point < points.points.size(); ++point) {
    std::vector<double> unit;
    for (const LocatedPoint& own : placed.owned) unit.push_back(std::cmp_equal(own.number, point) ? 1 : 0);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const ParameterBlock& block = parameters[i];
      for (int component = 0; !block.description().regions && component < block.description().components; ++component) {
        Vector load(block.carrier()->layout());
        cloud.add_transpose(*block.carrier(), {.name = {}, .component = component}, unit, load);
        load.sum_ghosts();
        if (block.faces() && std::abs(dot(load, parameters.coverage(i)) - 1) > 1e-7) continue;
        Loads loads;
        loads.add(block.description().name, std::move(load));
        probes.push_back({i, component, point, parameters.take(loads)});
      }
    }
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const auto& regions = parameters[i].description().regions;
    const IndexMap& map = parameters[i].layout()->map();
    for (std::size_t unknown = 0; regions && std::cmp_less(unknown, map.global_size()); ++unknown) {
      std::vector<double> unit(map.owned(), 0.0);
      if (!unit.empty()) unit[unknown] = 1;
      Vector functional = parameters.join([&](std::size_t j) {
        return j == i ? Vector::from_host(parameters[j].layout(), unit) : Vector(parameters[j].layout());
      });
      const std::size_t count = regions->names.size();
      probes.push_back({i, static_cast<int>(unknown / count), unknown % count, std::move(functional)});
    }
  }
  return probes;
}

}  // namespace infem
