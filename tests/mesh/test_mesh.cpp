#include <doctest/doctest.h>

#include <set>

#include "infem/errors.hpp"
#include "mesh/partition.hpp"
#include "mesh/point_location.hpp"
#include "support/meshes.hpp"

namespace infem {
namespace {

/// The id of the cell that serves each point, after checking that the cell maps the reference point onto it.
std::vector<double> serving_ids(const Mesh& mesh, const std::vector<Point>& points, double tolerance) {
  const PointLocations locations = locate_points(mesh, points);
  CHECK(locations.outside.empty());
  CHECK(mesh.communicator.sum(static_cast<std::int64_t>(locations.owned.size())) == std::ssize(points));
  std::vector<double> ids(points.size(), 0.0);
  for (const auto& [number, cell, reference] : locations.owned) {
    const Point found = mesh.point(cell, mesh.shape_values(mesh.shape(cell), {&reference, 1}).front());
    for (int axis = 0; axis < mesh.dimension; ++axis) CHECK(std::abs(found[axis] - points[number][axis]) <= tolerance);
    ids[number] = static_cast<double>(mesh.cell_ids[cell]);
  }
  mesh.communicator.sum_in_place(ids);
  return ids;
}

TEST_CASE("rules integrate polynomials over cells and faces as the divergence theorem says") {
  for (const Shape shape :
       {Shape::triangle, Shape::quadrilateral, Shape::tetrahedron, Shape::hexahedron, Shape::prism}) {
    const auto integral = [&](int face, const auto& function) {
      const Quadrature rule = make_quadrature(shape, 5, face);
      double sum = 0;
      for (std::size_t i = 0; i < rule.points.size(); ++i) sum += rule.weights[i] * function(rule.points[i]);
      return sum;
    };
    double flux = 0;
    for (int face = 0; face < std::ssize(reference_faces(shape)); ++face) {
      flux += reference_faces(shape)[face].normal[0] *
              integral(face, [](const Point& p) { return std::pow(1 + p[0] + 2 * p[1] - p[2], 5); });
    }
    const auto slope = [](const Point& p) { return 5 * std::pow(1 + p[0] + 2 * p[1] - p[2], 4); };
    CHECK(flux == doctest::Approx(integral(whole_cell, slope)).epsilon(1e-13));
  }
}

TEST_CASE("bisection gives every part a nearly equal share") {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const int parts = 1 + static_cast<int>(random_key(seed, 0) % 17);
    std::vector<Point> centres(parts + random_key(seed, 1) % 100);
    for (std::size_t i = 0; i < centres.size(); ++i) centres[i] = {std::floor(4 * random_uniform(seed, 2 + i)), 0, 0};
    const std::vector<int> result = bisect(centres, parts);
    for (int part = 0; part < parts; ++part) {
      const auto share = std::ranges::count(result, part);
      CHECK(share >= std::ssize(centres) / parts);
      CHECK(share <= std::ssize(centres) / parts + 1);
    }
  }
}

TEST_SUITE("parallel") {
  TEST_CASE("a cell of a box is where its id says, on every level") {
    const Box box{3, {24, 8, 12}, {-1, 2, 0}, {2, 3, 0.5}};
    int levels = 0;
    for (auto mesh = make_mesh(box, Communicator::world()); mesh; mesh = mesh->coarser, ++levels) {
      const auto shape_values = mesh->shape_values(Shape::hexahedron, std::vector<Point>{{0.1, 0.2, 0.7}}).front();
      double worst = 0;
      for (std::int32_t cell = 0; cell < mesh->cell_count(); ++cell) {
        const Point point = mesh->point(cell, shape_values);
        for (int axis = 0; axis < 3; ++axis) {
          const double place = static_cast<double>(mesh->box_position(cell)[axis]) + Point{0.1, 0.2, 0.7}[axis];
          worst = std::max(worst, std::abs(point[axis] - box.lower[axis] - place * mesh->spacing.value()[axis]));
        }
      }
      CHECK(worst < 1e-14);
      CHECK(mesh->communicator.sum(std::int64_t{mesh->cell_count()}) == 24 * 8 * 12 >> 3 * levels);
    }
    CHECK(levels >= 2);
  }

  TEST_CASE("points on vertices, on the boundary and in thin cells are found, in the same cell on any ranks") {
    for (const Box& box :
         {Box{3, {6, 4, 8}}, Box{3, {6, 4, 8}, {500'000.1, 5'400'000.7, -3}, {500'900.1, 5'400'300.7, -2.9}}}) {
      std::vector<Point> points;
      for (int i = 0; i < 300; ++i) {
        Point& point = points.emplace_back();
        for (int axis = 0; axis < 3; ++axis) {
          const double place = i % 2 == 0 ? random_uniform(i, axis) : static_cast<double>(random_key(i, axis) % 3) / 2;
          point[axis] = box.lower[axis] + place * (box.upper[axis] - box.lower[axis]);
        }
      }
      CHECK(serving_ids(*make_mesh(box, Communicator::world()), points, 1e-8) ==
            serving_ids(*make_mesh(box, Communicator::self()), points, 1e-8));
    }
  }

  TEST_CASE("points are found in distorted cells, and those outside are listed") {
    const auto mesh = make_mesh(testing::distorted_mesh(3, 3), 1, Communicator::world());
    std::vector<Point> points;
    points.reserve(200);
    for (int i = 0; i < 200; ++i) points.push_back({random_uniform(i, 0), random_uniform(i, 1), random_uniform(i, 2)});
    const auto ids = serving_ids(*mesh, points, 1e-12);
    CHECK(std::set(ids.begin(), ids.end()).size() > 100);
    points[7][1] = 1 + 1e-6;
    points[90] = {-4, 0.5, 0.5};
    CHECK(locate_points(*mesh, points).outside == std::vector<std::int32_t>{7, 90});
  }

  TEST_CASE("more ranks than cells are refused") {
    const Communicator world = Communicator::world();
    CHECK(make_mesh(Box{2, {world.size(), 1, 1}}, world)->cell_count() == 1);
    if (world.size() > 1) CHECK_THROWS_AS(make_mesh(Box{2, {world.size() - 1, 1, 1}}, world), InputError);
  }
}

}  // namespace
}  // namespace infem
