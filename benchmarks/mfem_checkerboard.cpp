#include <fmt/format.h>

#include <cmath>
#include <mfem.hpp>

#include "base/random.hpp"
#include "sides.hpp"

namespace infem::benchmark {

// The pattern, the load and the mesh are made once, as a sampler written on MFEM would.
void print_mfem_checkerboard(int solves) {
  constexpr int cells = 32, squares = 8;
  constexpr double chain_tolerance = 1e-7;  // the loosest that infem's chains take
  mfem::Mesh mesh = mfem::Mesh::MakeCartesian2D(cells, cells, mfem::Element::QUADRILATERAL);
  for (int cell = 0; cell < mesh.GetNE(); ++cell) {
    mfem::Vector centre;
    mesh.GetElementCenter(cell, centre);
    mesh.SetAttribute(cell,
                      1 + static_cast<int>(squares * centre[0]) + squares * static_cast<int>(squares * centre[1]));
  }
  mesh.SetAttributes();
  const mfem::H1_FECollection collection(1, 2);
  mfem::FiniteElementSpace space(&mesh, &collection);
  mfem::Array<int> fixed;
  space.GetBoundaryTrueDofs(fixed);
  mfem::ConstantCoefficient source(10);
  mfem::LinearForm load(&space);
  load.AddDomainIntegrator(new mfem::DomainLFIntegrator(source));
  load.Assemble();
  load.SetSubVector(fixed, 0.0);
  mfem::PWConstCoefficient conductivity(squares * squares);
  mfem::BilinearForm form(&space);
  form.UsePrecomputedSparsity();
  form.AddDomainIntegrator(new mfem::DiffusionIntegrator(conductivity, &mfem::IntRules.Get(mfem::Geometry::SQUARE, 2)));
  form.AllocateMatrix();
  mfem::GridFunction state(&space);
  const auto solve = [&](const auto& logarithm) {
    for (int square = 0; square < squares * squares; ++square) conductivity(1 + square) = std::exp(logarithm(square));
    form = 0.0;
    form.Assemble(0);
    for (const int unknown : fixed) form.SpMat().EliminateRowCol(unknown);
    mfem::GSSmoother smoother(form.SpMat());
    state = 0.0;
    mfem::PCG(form.SpMat(), smoother, load, state, -1, 1000, chain_tolerance * chain_tolerance, 0);
  };
  const Stopwatch clock;
  for (int i = 0; i < solves; ++i) solve([&](int square) { return random_normal(i, square); });
  const double seconds = clock.seconds() / solves;
  solve([](int square) { return std::sin(square % squares + 2 * (square / squares)); });  // NOLINT(*-integer-division)
  fmt::println(R"({{"solve_seconds": {}, "largest_value": {}}})", seconds, state.Max());
}

}  // namespace infem::benchmark
