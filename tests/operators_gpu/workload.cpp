#include "operators_gpu/workload.hpp"

#include <algorithm>
#include <utility>

#include "base/random.hpp"
#include "form/calculus.hpp"
#include "form/curve.hpp"
#include "form/parser.hpp"
#include "mesh/root_mesh.hpp"
#include "operators/assembler.hpp"
#include "operators/coarsening.hpp"
#include "operators/transfer.hpp"

namespace infem::testing {
namespace {

using form::directional_derivative;
using form::Expr;

Vector random_vector(const FieldSpace& space, std::uint64_t key, Precision precision = Precision::float64) {
  const IndexMap& map = *space.space().map;
  std::vector<double> values(map.owned());
  for (std::int32_t i = 0; i < map.owned(); ++i) values[i] = 2 * random_uniform(key, map.global_number(i)) - 1;
  Vector vector(space.layout(), precision);
  vector.assign(1, Vector::from_host(space.layout(), values));
  return vector;
}

/// The corners of a block are numbered with x fastest.
std::vector<std::vector<int>> pieces_of_block(Shape shape) {
  if (shape == Shape::triangle) return {{0, 1, 3}, {0, 3, 2}};
  if (shape == Shape::quadrilateral) return {{0, 1, 3, 2}};
  if (shape == Shape::hexahedron) return {{0, 1, 3, 2, 4, 5, 7, 6}};
  if (shape == Shape::prism) return {{0, 1, 3, 4, 5, 7}, {0, 3, 2, 4, 7, 6}};
  return {{0, 1, 3, 7}, {0, 3, 2, 7}, {0, 2, 6, 7}, {0, 6, 4, 7}, {0, 4, 5, 7}, {0, 5, 1, 7}};
}

}  // namespace

Workload::Workload(const Physics& physics, const std::shared_ptr<const Mesh>& mesh,
                   const std::shared_ptr<Device>& device)
    : physics_(physics),
      spaces_{std::make_shared<Geometry>(mesh, device), {}},
      domain_(physics.on_faces ? face_domain(*mesh, mesh->boundary) : spaces_.geometry->cells()) {
  form::Scope scope{mesh->dimension, {{"u", physics.components}, {"m", 1}}, true, physics.on_faces, {}};
  scope.tables.emplace("k",
                       form::curve_leaf({std::array{-0.8, -0.1, 0.3, 0.5, 0.9}, std::array{1.0, 1.5, 1.7, 1.6, 2.0},
                                         form::Curve::Interpolation::spline, form::Curve::Outside::linear}));
  residual_ = form::parse_scalar(physics.residual, scope, "residual");
  const auto state = std::make_shared<FieldSpace>(make_space(mesh, physics.order, physics.components), device);
  const auto parameter = std::make_shared<FieldSpace>(make_space(mesh, physics.parameter_order, 1), device);
  for (const char* name : {"u", "du", "p", "dp", "test(u)"}) spaces_.fields[name] = state;
  for (const char* name : {"m", "dm", "test(m)"}) spaces_.fields[name] = parameter;
  for (const auto& [name, space] : spaces_.fields) {
    values_[name] = &vectors_.emplace(name, random_vector(*space, values_.size())).first->second;
  }
}

std::vector<Integral> Workload::integrals(const Expr& density) const { return {{density, domain_, physics_.degree}}; }

void Workload::keep(const std::string& name, Reals values) {
  results_[name] = {download(*spaces_.geometry->device(), values), values.precision};
}

void Workload::run_form(const std::string& name, const Expr& density, const std::string& field) {
  keep(name, LinearForm(integrals(density), spaces_, form::test_name(field)).evaluate(values_, 7).owned());
}

void Workload::run_residual() { run_form("residual", residual_, "u"); }

void Workload::run_derivatives() {
  const Expr lagrangian = form::rename_field(residual_, "test(u)", "p");
  const Expr increment = directional_derivative(lagrangian, "u", "du") + directional_derivative(lagrangian, "m", "dm");
  run_form("gradient", directional_derivative(lagrangian, "m", "test(m)"), "m");
  run_form("state load", directional_derivative(residual_, "m", "dm"), "u");
  run_form("adjoint load", directional_derivative(increment, "u", "test(u)"), "u");
  run_form("Hessian action",
           directional_derivative(increment + form::rename_field(residual_, "test(u)", "dp"), "m", "test(m)"), "m");
}

void Workload::run_noise() {
  const auto uniform = [](int i) { return Expr(form::Symbol{form::Symbol::Kind::random, {}, i}); };
  run_form("noise", uniform(0) * form::field("test(u)") + uniform(2) * form::field("test(u)", 0, 1), "u");
  const auto& cells = domain_.front();
  const Quadrature rule = make_quadrature(cells->shape, physics_.degree, cells->face);
  const std::size_t size = 2 * rule.points.size() * cells->batch_count() * batch_size;
  const Buffer buffer(spaces_.geometry->device(), size * sizeof(double));
  PointFunction({uniform(1), uniform(5)}, spaces_, cells, rule).run({}, 0xfedcba9876543210, {buffer.handle(), size});
  keep("uniforms", {buffer.handle(), size});
}

StoredOperator Workload::jacobian() const {
  const Mesh& mesh = state_space().mesh();
  FixedFaces fixed;
  if (physics_.has_fixed_faces) fixed.emplace_back(mesh.boundary).resize(mesh.boundary.size() / 3);
  std::vector<Integral> terms = integrals(directional_derivative(residual_, "u", "du"));
  if (physics_.has_robin_term) {
    terms.push_back({exp(form::field("m")) * form::field("du") * form::field("test(u)"),
                     face_domain(mesh, mesh.boundary), physics_.degree});
  }
  return BilinearForm(terms, spaces_, "du", "test(u)", std::make_shared<Constraints>(state_space(), fixed)).at(values_);
}

void Workload::run_operator(const std::string& name, const StoredOperator& matrix) {
  const OperatorPattern& pattern = *matrix.pattern();
  for (std::size_t part = 0; part < pattern.parts().size(); ++part) {
    keep(name + ": coefficients " + std::to_string(part), matrix.coefficients(part));
  }
  Vector y = random_vector(*pattern.space(), 20, pattern.precision());
  y.update_ghosts();  // they must be overwritten too
  matrix.apply(random_vector(*pattern.space(), 21, pattern.precision()), y);
  keep(name + ": action", y.owned());
  keep(name + ": diagonal", matrix.diagonal().owned());
}

void Workload::run_jacobian() { run_operator("Jacobian", jacobian()); }

void Workload::run_levels() {
  const auto& mesh = spaces_.geometry->mesh();
  const auto first_order = [&](const std::shared_ptr<const Mesh>& level) {
    return std::make_shared<const FieldSpace>(make_space(level, 1, physics_.components), spaces_.geometry->device());
  };
  std::vector spaces = {spaces_.fields.at("u"), first_order(mesh)};
  if (mesh->coarser) spaces.push_back(first_order(mesh->coarser));
  StoredOperator matrix = jacobian();
  for (std::size_t level = 0; level < spaces.size(); ++level) {
    matrix = Coarsening(*matrix.pattern(), spaces[level], 3).apply(matrix, 0.7);
    run_operator("level " + std::to_string(level), matrix);
  }
}

void Workload::run_transfers() {
  const FieldSpace coarse(make_space(spaces_.geometry->mesh(), 1, physics_.components), spaces_.geometry->device());
  for (const auto& [name, precision] : {std::pair("single ", Precision::float32), {"double ", Precision::float64}}) {
    const auto transfer = make_transfer(coarse, state_space(), precision);
    Vector fine_vector = random_vector(state_space(), 30, precision);
    Vector coarse_vector = random_vector(coarse, 31, precision);
    transfer->add_interpolation(coarse_vector, fine_vector);
    keep(std::string(name) + "interpolation", fine_vector.owned());
    transfer->apply_transpose(fine_vector, coarse_vector);
    keep(std::string(name) + "transposed interpolation", coarse_vector.owned());
  }
}

void Workload::run_updates_of(const std::string& name, const Operator& matrix, Precision precision) {
  using enum EntryUpdate::Kind;
  std::uint64_t key = 40;
  const auto random_block = [&] {
    return std::vector{random_vector(state_space(), ++key, precision), random_vector(state_space(), ++key, precision)};
  };
  for (const auto kind : {none, residual, first_relaxation, relaxation}) {
    const std::vector<Vector> xs = random_block(), loads = random_block(), scales = random_block();
    std::vector<Vector> previous = random_block(), products = random_block();
    std::vector<EntryUpdate> updates(xs.size());
    for (std::size_t i = 0; i < xs.size(); ++i) {
      updates[i] = {kind, loads[i].owned(), previous[i].owned(), xs[i].owned(), scales[i].owned(), 0.3, 0.6};
    }
    matrix.apply_block(xs, products, {products, updates});
    for (std::size_t i = 0; i < xs.size(); ++i) {
      keep(name + ": update " + std::to_string(static_cast<int>(kind)) + " of column " + std::to_string(i),
           updates[i].target(products[i].owned()));
    }
  }
}

void Workload::run_updates() {
  const StoredOperator exact = jacobian();
  const SparseMatrix assembled(Assembler(*exact.pattern()).assemble(exact), spaces_.geometry->device());
  run_updates_of("double", exact, Precision::float64);
  run_updates_of("single", Coarsening(*exact.pattern(), spaces_.fields.at("u")).apply(exact), Precision::float32);
  run_updates_of("double rows", assembled, Precision::float64);
  run_updates_of("single rows", assembled, Precision::float32);
}

std::shared_ptr<const Mesh> box_mesh(const std::vector<std::int64_t>& cells, const Communicator& communicator) {
  Box box{.dimension = static_cast<int>(cells.size()), .upper = {1.1, 0.7, 1.9}};
  std::ranges::copy(cells, box.cells.begin());
  return make_mesh(box, communicator);
}

std::shared_ptr<const Mesh> distorted_mesh(const std::vector<Shape>& shapes, const Communicator& communicator) {
  RootMesh root;
  root.dimension = dimension_of(shapes.front());
  for (int vertex = 0; vertex < (root.dimension == 2 ? 12 : 24); ++vertex) {
    const std::array place = {vertex % 4, vertex / 4 % 3, vertex / 12};
    Point& point = root.vertices.emplace_back();
    for (int axis = 0; axis < root.dimension; ++axis) point[axis] = place[axis] + 0.25 * random_uniform(vertex, axis);
  }
  for (int block = 0; block < 6; ++block) {
    const Shape shape = shapes[block % shapes.size()];
    for (const std::vector<int>& piece : pieces_of_block(shape)) {
      RootMesh::Cell& cell = root.cells.emplace_back(RootMesh::Cell{shape, {}});
      std::ranges::transform(piece, cell.corners.begin(), [&](int corner) {
        return block % 3 + corner % 2 + 4 * (block / 3 + corner / 2 % 2) + 12 * (corner / 4);
      });
    }
  }
  return make_mesh(root, 1, communicator);
}

}  // namespace infem::testing
