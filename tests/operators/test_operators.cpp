#include <doctest/doctest.h>
#include <omp.h>

#include "device/instruction_set.hpp"
#include "operators/assembler.hpp"
#include "operators/coarsening.hpp"
#include "operators/cpu/box_stencil.hpp"
#include "operators/transfer.hpp"
#include "support/forms.hpp"
#include "support/meshes.hpp"
#include "support/simplices.hpp"

namespace infem {
namespace {

using testing::OneField;
using testing::product;
using testing::relative_difference;

constexpr const char* diffusion = "exp(x - y) * inner(grad(u), grad(test(u)))";

std::vector<std::shared_ptr<const Mesh>> refined_meshes() {
  const Communicator world = Communicator::world();
  return {make_mesh(Box{2, {36, 12, 1}}, world), make_mesh(Box{3, {32, 4, 4}}, world),
          make_mesh(testing::distorted_mesh(2, 3), 1, world), make_mesh(testing::distorted_mesh(3, 2), 1, world)};
}

std::vector<std::shared_ptr<const Mesh>> simplex_meshes() {
  return {make_mesh(testing::distorted_simplices({2, {6, 5, 1}}), 0, Communicator::world()),
          make_mesh(testing::distorted_simplices({3, {3, 2, 2}}), 0, Communicator::world())};
}

std::vector<std::shared_ptr<const Mesh>> all_meshes() {
  auto meshes = refined_meshes();
  std::ranges::copy(simplex_meshes(), std::back_inserter(meshes));
  return meshes;
}

Vector in_precision(const Vector& x, Precision precision) {
  Vector copy = Vector::uninitialized(x.layout(), precision);
  copy.assign(1, x);
  return copy;
}

double bilinear_polynomial(const Point& p, int component) { return 1 + (2 + component) * p[0] - p[1] + 0.5 * p[2]; }

TEST_CASE("as few coefficients are stored as the structure allows") {
  const auto count = [](const OneField& field, const std::string& density) {
    return field.bilinear(density, "0", 4).pattern()->parts().front().coefficient_count;
  };
  const auto box = make_mesh(Box{3, {2, 3, 4}}, Communicator::self());
  CHECK(count({box, 2}, diffusion) == 1);
  CHECK(count({box, 2, 3}, "exp(x) * inner(sym(grad(u)), sym(grad(test(u)))) + div(u)*div(test(u))") == 2);
  CHECK(count({make_mesh(testing::distorted_mesh(3, 2), 0, Communicator::self()), 2}, diffusion) == 6);
  const OneField tetrahedra(make_mesh(testing::distorted_simplices({3, {1, 1, 2}}), 0, Communicator::self()), 2);
  CHECK(tetrahedra.bilinear(diffusion, "0", 8).pattern()->parts().front().value_count() == 10 * batch_size);
}

TEST_CASE("sums do not depend on the number of threads, to the last bit") {
  const int threads = omp_get_max_threads();
  for (const auto& mesh : {make_mesh(Box{3, {19, 9, 7}}, Communicator::self()),
                           make_mesh(testing::distorted_simplices({3, {7, 6, 5}}), 0, Communicator::self())}) {
    const OneField field(mesh, 2);
    const BilinearForm form = field.bilinear(diffusion, "u*test(u)", 6);
    const auto result = [&](int count) {
      omp_set_num_threads(count);
      const Vector y = product(form.at({}), field.noise());
      return std::pair(y.to_host(), norm(y));
    };
    for (const int count : {2, 3, 7, 40}) CHECK(result(1) == result(count));
  }
  omp_set_num_threads(threads);
}

TEST_CASE("a form's exponential is the library's to two units in the last place, over its whole range") {
  const OneField field(make_mesh(Box{2, {64, 64, 1}}, Communicator::self()), 1);
  const auto& cells = field.spaces.geometry->cells().front();
  const auto size = static_cast<std::size_t>(cells->size());
  const form::Expr uniform(form::Symbol{form::Symbol::Kind::random, {}, 0});
  for (const double range : {2.0, 1024.0, 2048.0}) {
    const form::Expr argument = range * (uniform - 0.5);
    std::vector<double> values(2 * size);
    PointFunction({argument, exp(argument)}, field.spaces, cells, make_quadrature(cells->shape, 0))
        .run({}, 1, {values.data(), values.size()});
    double worst = 0;
    for (std::size_t i = 0; i < values.size(); i += i % batch_size == batch_size - 1 ? batch_size + 1 : 1) {
      const double expected = std::exp(values[i]);
      const double found = values[i + batch_size];
      if (std::abs(values[i]) < 705) worst = std::max(worst, std::abs(found / expected - 1));
      if (std::abs(values[i]) > 750) worst = std::max(worst, found == expected ? 0.0 : 1.0);
    }
    CHECK(worst <= 2 * std::numeric_limits<double>::epsilon());
  }
}

TEST_SUITE("parallel") {
  TEST_CASE("normals point outward and faces have their area: the divergence theorem holds") {
    for (const auto& mesh : all_meshes()) {
      const OneField field(mesh, 2);
      const auto load = [&](const char* cells, const char* faces) {
        return LinearForm(field.integrals(cells, faces, 9), field.spaces, "test(u)").evaluate({});
      };
      CHECK(relative_difference(load("grad((x*x + y) * test(u))[0] - grad(x*y*test(u))[1]", "0"),
                                load("0", "((x*x + y)*n[0] - x*y*n[1]) * test(u)")) < 1e-12);
    }
  }

  TEST_CASE("the assembled matrix, the diagonal and the transpose agree with the product") {
    for (const auto& mesh : all_meshes()) {
      const OneField field(mesh, mesh->dimension == 2 ? 3 : 2, 2);
      std::vector<BoundaryFace> fixed = mesh->boundary;
      std::erase_if(fixed, [&](const BoundaryFace& face) { return mesh->cell_ids[face.cell] % 3 != 0; });
      const StoredOperator stored =
          field
              .bilinear(std::string(diffusion) + " + y*grad(u)[0][1]*test(u)[1] + grad(u)[0][0]*test(u)[0]",
                        "dot(u, test(u))", 6, fixed)
              .at({});
      Vector x = field.noise();
      Vector y = field.interpolate(bilinear_polynomial);
      for (Vector* vector : {&x, &y}) stored.pattern()->constraints()->set_zero(*vector);

      const HostMatrix matrix = Assembler(*stored.pattern()).assemble(stored);
      CHECK(relative_difference(product(SparseMatrix(matrix, cpu_device()), x), product(stored, x)) < 1e-13);
      std::vector<double> diagonal(matrix.row_count(), 0.0);
      for (int row = 0; row < matrix.row_count(); ++row) {
        for (int k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
          if (matrix.columns[k] == row && stored.pattern()->constraints()->is_fixed()[row] == 0)
            diagonal[row] = matrix.values[k];
        }
      }
      CHECK(relative_difference(stored.diagonal(), Vector::from_host(x.layout(), diagonal)) < 1e-13);
      const StoredOperator transpose = stored.with_pattern(stored.pattern()->transposed());
      CHECK(dot(x, product(transpose, y)) == doctest::Approx(dot(y, product(stored, x))).epsilon(1e-11));
    }
  }

  TEST_CASE("the stencil of a uniform operator on a box gives what the form does, on every instruction set") {
    constexpr const char* cells = "inner(grad(u), grad(test(u))) + (5*u + grad(u)[0] - 2*grad(u)[1])*test(u)";
    const InstructionSet best = instruction_set();
    for (const Box& box : {Box{2, {53, 6, 1}}, Box{2, {1, 7, 1}}, Box{3, {18, 3, 4}}, Box{3, {4, 2, 6}}}) {
      const OneField field(make_mesh(box, Communicator::world()), 1);
      const Vector x = field.noise();
      const auto integrals = field.integrals(cells, "(2 + n[0] + n[1]/2)*u*test(u)", 3);
      const Vector expected = LinearForm(integrals, field.spaces, "test(u)").evaluate({{"u", &x}});
      const StoredOperator stored = field.bilinear(cells, "(2 + n[0] + n[1]/2)*u*test(u)", 3).at({});
      const StoredOperator single = Coarsening(*stored.pattern(), field.space).apply(stored);
      if (field.mesh->communicator.size() == 1) CHECK(cpu::make_box_stencil(single) != nullptr);
      for (const InstructionSet set : {InstructionSet::portable, InstructionSet::avx2, InstructionSet::avx512}) {
        if (set > best) continue;
        use_instruction_set(set);
        CHECK(relative_difference(product(stored, x), expected) < 1e-13);
        CHECK(relative_difference(product(single, in_precision(x, Precision::float32)), expected) < 1e-5);
      }
      CHECK(cpu::make_box_stencil(field.bilinear(diffusion, "0", 3).at({})) == nullptr);
    }
  }

  TEST_CASE("a sequel sees each entry of each column once, when it is complete") {
    auto meshes = simplex_meshes();
    meshes.push_back(make_mesh(Box{3, {16, 16, 18}}, Communicator::world()));
    for (const auto& mesh : meshes) {
      for (const int order : {1, 2}) {
        const OneField field(mesh, order);
        const std::string density = order == 1 ? "inner(grad(u), grad(test(u)))" : diffusion;
        const StoredOperator stored = field.bilinear(density, "0", 4, mesh->boundary).at({});
        std::vector<Vector> xs = {field.noise(), field.interpolate(bilinear_polynomial)};
        for (Vector& x : xs) stored.pattern()->constraints()->set_zero(x);
        const auto check = [&](const Operator& matrix) {
          std::vector<Vector> ys = xs;
          std::vector<Vector> sums(xs.size(), Vector(field.space->layout()));
          // With these operands a relaxation adds the product to `sums`.
          const Vector zeros(field.space->layout());
          Vector ones = zeros;
          ones.fill(1);
          std::vector<EntryUpdate> updates(xs.size());
          for (std::size_t i = 0; i < xs.size(); ++i) {
            updates[i] = {
                EntryUpdate::Kind::relaxation, zeros.owned(), sums[i].owned(), zeros.owned(), ones.owned(), -1, -1};
          }
          matrix.apply_block(xs, ys, {ys, updates});
          for (std::size_t i = 0; i < xs.size(); ++i) {
            Vector expected =
                LinearForm(field.integrals(density, "0", 4), field.spaces, "test(u)").evaluate({{"u", &xs[i]}});
            stored.pattern()->constraints()->set_zero(expected);
            CHECK(relative_difference(sums[i], expected) < 1e-12);
          }
        };
        check(stored);
        if (order == 1) check(SparseMatrix(Assembler(*stored.pattern()).assemble(stored), cpu_device()));
      }
    }
  }

  TEST_CASE("a form gives each column of a block what it gives it alone, whichever fields they share") {
    for (const auto& mesh : all_meshes()) {
      for (const int order : {1, 2}) {
        OneField field(mesh, order);
        field.spaces.fields["m"] = OneField(mesh, 1).space;
        const form::Scope scope{mesh->dimension, {{"u", 1}, {"m", 1}}, true, false, {}};
        const char* density = "exp(m + x) * inner(grad(u), grad(test(u))) + sin(m)*test(u) + u*u*grad(test(u))[1]";
        const LinearForm load({{form::parse_scalar(density, scope, "cells"), field.spaces.geometry->cells(), 6}},
                              field.spaces, "test(u)");
        const std::array us = {field.noise(), field.interpolate(bilinear_polynomial)};
        const std::array ms = {OneField(mesh, 1).noise(), OneField(mesh, 1).interpolate(bilinear_polynomial)};
        for (int differing = 0; differing < 4; ++differing) {
          const std::vector<FieldValues> columns = {{{"u", us.data()}, {"m", ms.data()}},
                                                    {{"u", &us[differing % 2]}, {"m", &ms[differing / 2]}}};
          const std::vector<Vector> found = load.evaluate_each(columns);
          for (const std::size_t i : {0, 1}) CHECK(found[i].to_host() == load.evaluate(columns[i]).to_host());
        }
      }
    }
  }

  TEST_CASE("transfers reproduce what the coarse space holds, and restriction is their transpose") {
    for (const auto& mesh : all_meshes()) {
      for (const int order : {1, 2, 4}) {
        if (order == 1 && !mesh->is_tensor_product()) continue;
        const OneField fine(mesh, order, 2);
        const OneField coarse(order == 1 ? mesh->coarser : mesh, (order + 1) / 2, 2);
        const auto transfer = make_transfer(*coarse.space, *fine.space, Precision::float64);
        Vector interpolated(fine.space->layout());
        transfer->add_interpolation(coarse.interpolate(bilinear_polynomial), interpolated);
        CHECK(relative_difference(interpolated, fine.interpolate(bilinear_polynomial)) < 1e-14);

        interpolated.fill(0);
        transfer->add_interpolation(coarse.noise(), interpolated);
        Vector restricted(coarse.space->layout());
        transfer->apply_transpose(fine.noise(), restricted);
        CHECK(dot(restricted, coarse.noise()) == doctest::Approx(dot(interpolated, fine.noise())).epsilon(1e-12));
      }
    }
  }

  TEST_CASE("on simplices, the levels of order 2 and 1 are exact for any coefficient") {
    for (const std::string density :
         {"exp(3*x - y) * (inner(grad(u), grad(test(u))) + 0.3*grad(u)[0]*grad(test(u))[1])",
          "exp(3*x) * (inner(grad(u), grad(test(u))) + 2*grad(u)[1]*grad(test(u))[1])"}) {
      for (const auto& mesh : simplex_meshes()) {
        StoredOperator stored = OneField(mesh, 2).bilinear(density, "0", 6).at({});
        for (const OneField& level : {OneField(mesh, 2), OneField(mesh, 1)}) {
          stored = Coarsening(*stored.pattern(), level.space).apply(stored);
          const Vector x = level.noise();
          const Vector expected =
              LinearForm(level.integrals(density, "0", 6), level.spaces, "test(u)").evaluate({{"u", &x}});
          CHECK(relative_difference(product(stored, in_precision(x, Precision::float32)), expected) < 1e-5);
        }
      }
    }
  }

  TEST_CASE("with constant coefficients on a box, coarse operators are those of the coarse spaces") {
    constexpr const char* cells = "inner(grad(u), grad(test(u))) + (5*u + grad(u)[1])*test(u)";
    const auto mesh = make_mesh(Box{3, {16, 6, 4}}, Communicator::world());
    StoredOperator stored = OneField(mesh, 2).bilinear(cells, "2*u*test(u)", 7).at({});
    for (const OneField& level : {OneField(mesh, 2), OneField(mesh, 1), OneField(mesh->coarser, 1)}) {
      stored = Coarsening(*stored.pattern(), level.space).apply(stored);
      const Vector found = product(stored, in_precision(level.noise(), Precision::float32));
      CHECK(relative_difference(found, product(level.bilinear(cells, "2*u*test(u)", 7).at({}), level.noise())) < 1e-5);
    }
  }
}

}  // namespace
}  // namespace infem
