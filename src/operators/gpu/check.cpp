#include "operators/gpu/check.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <limits>
#include <string>

#include "device/gpu/gpu_device.hpp"
#include "mesh/mesh_source.hpp"
#include "operators/bilinear_form.hpp"
#include "operators/coarsening.hpp"
#include "operators/linear_form.hpp"
#include "operators/transfer.hpp"

namespace infem {
namespace {

constexpr Precision single = Precision::float32;

std::vector<Integral> diffusion(const FormSpaces& spaces) {
  form::Expr product;
  for (int axis = 0; axis < 3; ++axis) product = product + form::field("u", 0, axis) * form::field("v", 0, axis);
  return {{exp(form::field("m")) * product, spaces.geometry->cells(), 6}};
}

Vector noise(const FieldSpace& space, Precision precision = Precision::float64) {
  Vector vector(space.layout(), precision);
  vector.assign(1, Vector::from_host(space.layout(), space.space().noise()));
  return vector;
}

/// The same operands on any device.
struct Operands {
  Operands(const std::shared_ptr<const Mesh>& mesh, const std::shared_ptr<Device>& device)
      : fine(std::make_shared<FieldSpace>(make_space(mesh, 2, 1), device)),
        coarse(std::make_shared<FieldSpace>(make_space(mesh, 1, 1), device)),
        spaces{std::make_shared<Geometry>(mesh, device), {{"u", fine}, {"v", fine}, {"m", coarse}}} {}

  std::shared_ptr<const FieldSpace> fine, coarse;
  FormSpaces spaces;
  Vector u = noise(*fine), m = noise(*coarse), y = u;
  Vector single_u = noise(*fine, single), single_m = noise(*coarse, single), single_y = single_u, coarse_y = single_m;
  FieldValues values = {{"u", &u}, {"m", &m}};
  LinearForm residual{diffusion(spaces), spaces, "v"};
  BilinearForm jacobian{diffusion(spaces), spaces, "u", "v", std::make_shared<Constraints>(*fine, FixedFaces{})};
  StoredOperator stored = jacobian.at(values);
  Coarsening coarsening{*jacobian.pattern(), fine};
  StoredOperator averaged = coarsening.apply(stored);
  StoredOperator first_order = Coarsening(*averaged.pattern(), coarse).apply(averaged);
  std::unique_ptr<Transfer> transfer = make_transfer(*coarse, *fine, single);
};

struct Outcome {
  Outcome(Reals written, std::initializer_list<Reals> read) : result(written) {
    bytes = written.size * size_of(written.precision);
    for (const Reals& array : read) bytes += array.size * size_of(array.precision);
  }

  Reals result;
  std::size_t bytes;
};

struct Trial {
  const char* name;
  Outcome (*run)(Operands& v);
};

Outcome multiply(const StoredOperator& matrix, const Vector& x, Vector& y) {
  matrix.apply(x, y);
  return {y.owned(), {x.owned(), matrix.coefficients(0)}};
}

std::vector<Trial> trials() {
  return {
      {"form (double)",
       [](Operands& v) -> Outcome {
         v.residual.evaluate(v.values, v.y);
         return {v.y.owned(), {v.u.owned(), v.m.owned()}};
       }},
      {"coefficients (double)",
       [](Operands& v) -> Outcome {
         v.stored = v.jacobian.at(v.values);
         return {v.stored.coefficients(0), {v.m.owned()}};
       }},
      {"apply, order 2 (double)", [](Operands& v) { return multiply(v.stored, v.u, v.y); }},
      {"apply, order 2 (single)", [](Operands& v) { return multiply(v.averaged, v.single_u, v.single_y); }},
      {"apply, order 1 (single)", [](Operands& v) { return multiply(v.first_order, v.single_m, v.coarse_y); }},
      {"diagonal (single)",
       [](Operands& v) -> Outcome {
         v.single_y = v.averaged.diagonal();
         return {v.single_y.owned(), {v.averaged.coefficients(0)}};
       }},
      {"average coefficients (single)",
       [](Operands& v) -> Outcome {
         v.averaged = v.coarsening.apply(v.stored);
         return {v.averaged.coefficients(0), {v.stored.coefficients(0)}};
       }},
      {"interpolate (single)",
       [](Operands& v) -> Outcome {
         v.single_y.fill(0);
         v.transfer->add_interpolation(v.single_m, v.single_y);
         return {v.single_y.owned(), {v.single_m.owned()}};
       }},
      {"interpolate, transposed (single)",
       [](Operands& v) -> Outcome {
         v.transfer->apply_transpose(v.single_u, v.coarse_y);
         return {v.coarse_y.owned(), {v.single_u.owned()}};
       }},
  };
}

/// The paths that scalar diffusion on hexahedra does not take: faces, components, random numbers and other cells.
struct OtherPaths {
  OtherPaths(const std::shared_ptr<const Mesh>& mesh, int order, const std::shared_ptr<Device>& device)
      : space(std::make_shared<FieldSpace>(make_space(mesh, order, 2), device)),
        spaces{std::make_shared<Geometry>(mesh, device), {{"u", space}, {"v", space}}} {}

  [[nodiscard]] std::vector<Integral> integrals() const {
    const Mesh& mesh = space->mesh();
    form::Expr density = form::field("u", 0) * form::field("v", 1);
    for (int axis = 0; axis < 2 * mesh.dimension; ++axis) {
      density = density + form::field("u", axis % 2, axis / 2) * form::field("v", axis % 2, axis / 2);
    }
    density = density * (1 + form::Expr(form::Symbol{.kind = form::Symbol::Kind::random, .name = {}}));
    const int degree = 2 * space->space().order;
    const BoundaryFace& first = mesh.boundary.front();
    std::vector<BoundaryFace> faces = mesh.boundary;
    std::erase_if(faces, [&](const BoundaryFace& face) { return face.face != first.face; });
    return {{density, spaces.geometry->cells(), degree}, {density, face_domain(mesh, faces), degree}};
  }

  /// Through the form, the stored operator and its diagonal in turn.
  Outcome run() {
    residual.evaluate({{"u", &u}}, y);
    Vector product = u;
    stored.apply(u, product);
    y.add(1, product);
    y.add(1, stored.diagonal());
    return {y.owned(), {u.owned(), stored.coefficients(0)}};
  }

  std::shared_ptr<const FieldSpace> space;
  FormSpaces spaces;
  Vector u = noise(*space), y = u;
  LinearForm residual{integrals(), spaces, "v"};
  StoredOperator stored =
      BilinearForm(integrals(), spaces, "u", "v", std::make_shared<Constraints>(*space, FixedFaces{})).at({});
};

KernelCheck compare(const char* name, Device& device, const std::function<Outcome()>& run, const Outcome& expected) {
  const Outcome outcome = run();
  const double epsilon = outcome.result.precision == single ? std::numeric_limits<float>::epsilon()
                                                            : std::numeric_limits<double>::epsilon();
  return {.kernel = name,
          .relative_error = relative_error(download(device, outcome.result), download(*cpu_device(), expected.result)),
          .tolerance = 128 * epsilon,
          .seconds = seconds_per_call(device, [&] { run(); }),
          .bytes = static_cast<std::int64_t>(outcome.bytes)};
}

std::int64_t default_cells(const Device& device) {
  constexpr double bytes_of_a_cell = 4096;  // with room for the indices and the cell buffer
  const auto* gpu = dynamic_cast<const GpuDevice*>(&device);
  const double affordable = std::cbrt(static_cast<double>(device.available_bytes()) / bytes_of_a_cell);
  return std::clamp<std::int64_t>(std::llround(affordable), 1, gpu != nullptr && gpu->limits().is_card ? 64 : 16);
}

}  // namespace

std::vector<KernelCheck> check_element_kernels(const std::shared_ptr<Device>& device, std::int64_t cells) {
  if (cells == 0) cells = default_cells(*device);
  const auto mesh = make_mesh(Box{.dimension = 3, .cells = {cells, cells, cells}}, Communicator::self());
  Operands found(mesh, device);
  Operands expected(mesh, cpu_device());
  std::vector<KernelCheck> checks;
  for (const Trial& trial : trials()) {
    checks.push_back(compare(trial.name, *device, [&] { return trial.run(found); }, trial.run(expected)));
  }
  const auto add_other = [&](const char* name, const Box& box, int order) {
    const auto other = MeshSource(box).make(Communicator::self());
    OtherPaths on_device(other, order, device);
    OtherPaths on_cpu(other, order, cpu_device());
    checks.push_back(compare(name, *device, [&] { return on_device.run(); }, on_cpu.run()));
  };
  const std::int64_t few = (cells + 3) / 4;
  add_other("all, 2D order 4 (double)", {.dimension = 2, .cells = {cells, cells, 1}}, 4);
  add_other("all, 3D order 3 (double)", {.dimension = 3, .cells = {few, few, few}}, 3);
  add_other("all, tetrahedra (double)", {.dimension = 3, .cells = {few, few, few}, .simplices = true}, 2);
  return checks;
}

}  // namespace infem
