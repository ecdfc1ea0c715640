#include <cmath>
#include <mfem.hpp>

#include "sides.hpp"

namespace infem::benchmark {

Timings time_mfem(int cells, const Communicator& communicator) {
  mfem::Hypre::Init();
  mfem::Mesh whole = mfem::Mesh::MakeCartesian3D(cells, cells, cells, mfem::Element::HEXAHEDRON);
  mfem::ParMesh mesh(communicator.handle(), whole);
  whole.Clear();
  const mfem::H1_FECollection collection(order, 3);
  mfem::ParFiniteElementSpace space(&mesh, &collection);
  mfem::Array<int> fixed;
  space.GetEssentialTrueDofs(mfem::Array<int>({1, 0, 0, 0, 0, 1}), fixed);
  mfem::ConstantCoefficient one(1);
  mfem::ParLinearForm source(&space);
  source.AddDomainIntegrator(new mfem::DomainLFIntegrator(one));
  source.Assemble();
  mfem::Vector load(space.GetTrueVSize());
  source.ParallelAssemble(load);
  load.SetSubVector(fixed, 0.0);
  mfem::FunctionCoefficient conductivity(
      [](const mfem::Vector& x) { return std::exp(std::sin(3 * x[0]) * std::cos(2 * x[1]) + x[2]); });
  const auto assemble = [&](mfem::ParBilinearForm& form, mfem::OperatorPtr& matrix) {
    form.AddDomainIntegrator(
        new mfem::DiffusionIntegrator(conductivity, &mfem::IntRules.Get(mfem::Geometry::CUBE, quadrature_degree)));
    form.Assemble();
    form.FormSystemMatrix(fixed, matrix);
  };

  Timings timings;
  mfem::Vector result(load.Size());
  timings.solve_seconds = best_seconds(1, communicator, [&] {
    mfem::ParBilinearForm form(&space);
    form.UsePrecomputedSparsity();
    mfem::OperatorPtr matrix;
    assemble(form, matrix);
    mfem::HypreBoomerAMG amg(*matrix.As<mfem::HypreParMatrix>());
    amg.SetPrintLevel(0);
    mfem::CGSolver solver(communicator.handle());
    solver.SetRelTol(tolerance);
    solver.SetMaxIter(500);
    solver.SetOperator(*matrix);
    solver.SetPreconditioner(amg);
    result = 0.0;
    solver.Mult(load, result);
    timings.energy = mfem::InnerProduct(communicator.handle(), load, result);
    timings.iterations = solver.GetNumIterations();
  });
  mfem::ParBilinearForm form(&space);
  form.SetAssemblyLevel(mfem::AssemblyLevel::PARTIAL);
  mfem::OperatorPtr partial;
  assemble(form, partial);
  timings.apply_seconds = best_seconds(10, communicator, [&] { partial->Mult(load, result); });
  return timings;
}

}  // namespace infem::benchmark
