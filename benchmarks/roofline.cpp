// The hot kernels against what this processor can do. Bytes are those that must move at least once. Operations are
// counted in the kernels' sources, with a fused multiply-add as two.
#include <fmt/format.h>

#include <array>

#include "device/cpu_loops.hpp"
#include "form/parser.hpp"
#include "mesh/root_mesh.hpp"
#include "operators/assembler.hpp"
#include "operators/bilinear_form.hpp"
#include "operators/coarsening.hpp"
#include "operators/linear_form.hpp"
#include "operators/transfer.hpp"
#include "sides.hpp"

namespace infem::benchmark {
namespace {

double seconds_of(const std::function<void()>& work) { return best_seconds(10, Communicator::self(), work); }

double memory_bandwidth() {
  constexpr std::int32_t size = 1 << 25;  // 256 MiB, beyond the caches
  const Vector x(std::make_shared<Layout>(cpu_device(), std::make_shared<IndexMap>(Communicator::self(), size)));
  Vector y = x;
  return 3.0 * size * sizeof(double) / seconds_of([&] { y.add(0.5, x); });
}

/// In double, from twelve independent chains of multiply-adds on vectors of this size.
template <std::size_t Bytes>
double peak_rate() {
  using Lanes [[gnu::vector_size(Bytes)]] = double;
  constexpr int chains = 12, steps = 20'000, chunks = 64;
  std::array<double, chunks> results{};
  const auto chunk = [&](std::size_t begin, std::size_t /*end*/) {
    double& result = results[begin / cpu::chunk_size];
    const Lanes factor = Lanes{} + 1 / (2 + result * result);
    Lanes sums[chains];
#pragma GCC unroll 12
    for (int i = 0; i < chains; ++i) sums[i] = factor * static_cast<double>(i);
    for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 12
      for (Lanes& sum : sums) sum = sum * factor + factor;
    }
#pragma GCC unroll 12
    for (const Lanes& sum : sums) {
      for (std::size_t lane = 0; lane < Bytes / sizeof(double); ++lane) result += sum[lane];
    }
  };
  const double seconds = seconds_of([&] { cpu::for_chunks(chunks * cpu::chunk_size, chunk); });
  return 2.0 * chunks * steps * chains * Bytes / sizeof(double) / seconds;
}

class Table {
 public:
  Table() {
    if (instruction_set() == InstructionSet::avx512) peak_ = peak_rate<64>();
    if (instruction_set() == InstructionSet::avx2) peak_ = peak_rate<32>();
    if (instruction_set() == InstructionSet::portable) peak_ = peak_rate<16>();
    fmt::println("{}: {:.1f} GB/s from memory, and {:.0f} GFLOP/s in double\n", cpu_device()->description(),
                 bandwidth_ / 1e9, peak_ / 1e9);
    fmt::println("| kernel | unknowns | ms | GB/s | GFLOP/s | bound | share of it |");
    fmt::println("| --- | --- | --- | --- | --- | --- | --- |");
  }

  void add(const std::string& name, const Vector& x, Precision arithmetic, double bytes, double operations,
           const std::function<void()>& work) const {
    const double seconds = seconds_of(work);
    const double memory = bytes / bandwidth_;
    const double compute = operations / (arithmetic == Precision::float32 ? 2 * peak_ : peak_);
    fmt::println("| {}, {} | {} | {:.3g} | {:.1f} | {:.1f} | {} | {:.0f} % |", name,
                 x.precision() == Precision::float32 ? "single" : "double", x.global_size(), 1e3 * seconds,
                 bytes / seconds / 1e9, operations / seconds / 1e9, memory > compute ? "memory" : "arithmetic",
                 100 * std::max(memory, compute) / seconds);
  }

  /// A cell reads `cell_bytes` besides its coefficients.
  void add_product(const std::string& name, const StoredOperator& stored, double cell_bytes,
                   double cell_operations) const {
    const Precision precision = stored.pattern()->precision();
    const auto& part = stored.pattern()->parts().front();
    const Vector x(stored.layout(), precision);
    Vector y = x;
    const double reals = static_cast<double>(part.value_count()) + 2.0 * static_cast<double>(x.global_size());
    add(name, x, precision, reals * size_of(precision) + cell_bytes * part.cells->size(),
        cell_operations * part.cells->size(), [&] { stored.apply(x, y); });
  }

 private:
  double bandwidth_ = memory_bandwidth();
  double peak_ = 0;
};

constexpr const char* diffusion = "exp(x) * inner(grad(u), grad(test(u)))";

/// An operator as multigrid holds it: exactly, in single precision, and at order 1.
std::array<StoredOperator, 3> levels_of(const char* density, const std::shared_ptr<const Mesh>& mesh,
                                        int space_order = order) {
  const auto space = std::make_shared<FieldSpace>(make_space(mesh, space_order, 1), cpu_device());
  const FormSpaces spaces{std::make_shared<Geometry>(mesh, cpu_device()), {{"u", space}, {"test(u)", space}}};
  const form::Scope scope{3, {{"u", 1}}, true, false, {}};
  const Integral integral{form::parse_scalar(density, scope, "benchmark"), spaces.geometry->cells(), quadrature_degree};
  const StoredOperator exact =
      BilinearForm({integral}, spaces, "u", "test(u)", std::make_shared<Constraints>(*space, FixedFaces{})).at({});
  const StoredOperator single = Coarsening(*exact.pattern(), space).apply(exact);
  const auto linear = std::make_shared<FieldSpace>(make_space(mesh, 1, 1), cpu_device());
  return {exact, single, Coarsening(*single.pattern(), linear).apply(single)};
}

/// The load of an incremental forward problem, the first of the three passes of a Hessian action.
void add_form_pass(const Table& table, const std::string& name, const std::shared_ptr<const FieldSpace>& state,
                   const std::shared_ptr<const FieldSpace>& parameter, double cell_bytes, double cell_operations) {
  const FormSpaces spaces{std::make_shared<Geometry>(state->space().mesh, cpu_device()),
                          {{"u", state}, {"test(u)", state}, {"m", parameter}, {"dm", parameter}}};
  const form::Scope scope{3, {{"u", 1}, {"m", 1}, {"dm", 1}}, true, false, {}};
  const LinearForm load({{form::parse_scalar("exp(m) * dm * inner(grad(u), grad(test(u)))", scope, "benchmark"),
                          spaces.geometry->cells(), quadrature_degree}},
                        spaces, "test(u)");
  const Vector u(state->layout());
  const Vector m(parameter->layout());
  Vector result = u;
  const double cells = state->mesh().cell_count();
  table.add("form pass, " + name, u, Precision::float64,
            16.0 * static_cast<double>(u.global_size() + m.global_size()) + cell_bytes * cells, cell_operations * cells,
            [&] { load.evaluate({{"u", &u}, {"m", &m}, {"dm", &m}}, result); });
}

void add_transfer(const Table& table, const std::string& name, const FieldSpace& coarse, const FieldSpace& fine) {
  const auto transfer = make_transfer(coarse, fine, Precision::float32);
  Vector x(coarse.layout(), Precision::float32);
  Vector y(fine.layout(), Precision::float32);
  const auto size = static_cast<double>(y.global_size());
  table.add(name + " and back", y, Precision::float32, (12 + 1) * size, 4 * 27.0 / 8 * size, [&] {
    transfer->add_interpolation(x, y);
    transfer->apply_transpose(y, x);
  });
}

void add_stencils(const Table& table, const std::shared_ptr<const Mesh>& mesh) {
  const auto levels = levels_of("inner(grad(u), grad(test(u))) + u*test(u)", mesh, 1);
  for (const StoredOperator& stored : std::span(levels).first(2)) {
    const Vector x(stored.layout(), stored.pattern()->precision());
    Vector y = x;
    const auto size = static_cast<double>(x.global_size());
    table.add("Q1 stencil", x, x.precision(), 2 * size * static_cast<double>(size_of(x.precision())), 82 * size,
              [&] { stored.apply(x, y); });
  }
}

void add_hexahedra(const Table& table, std::int64_t cells) {
  const auto mesh = make_mesh(Box{3, {cells, cells, cells}}, Communicator::self());
  const auto [exact, single, linear] = levels_of(diffusion, mesh);
  constexpr double index_bytes = 4.0 / batch_size;
  table.add_product("Q2 hexahedra, 4³ points", exact, 27 * index_bytes, 2133);
  table.add_product("Q2 hexahedra, 3³ points", single, 27 * index_bytes, 1044);
  table.add_product("Q1 hexahedra, 2³ points", linear, 8 * index_bytes, 188);
  add_stencils(table, mesh);
  const auto& linear_space = linear.pattern()->space();
  add_transfer(table, "Q1 to Q2", *linear_space, *exact.pattern()->space());
  if (mesh->coarser) {
    add_transfer(table, "Q1 to the finer mesh", {make_space(mesh->coarser, 1, 1), cpu_device()}, *linear_space);
  }
  add_form_pass(table, "Q2 hexahedra", exact.pattern()->space(), linear_space, 35 * index_bytes, 5600);

  const Vector x(exact.layout());
  Vector y = x;
  const auto size = static_cast<double>(x.global_size());
  table.add("y += a x", x, Precision::float64, 24 * size, 2 * size, [&] { y.add(0.5, x); });
  const std::vector<Vector> vectors(5, Vector(exact.layout(), Precision::float32));
  table.add("Chebyshev's update", vectors[0], Precision::float32, 24 * size, 7 * size, [&] {
    x.device().relax(vectors[0].owned(), false, vectors[1].owned(), 0.5, 0.5, vectors[2].owned(), vectors[3].owned(),
                     vectors[4].owned());
  });
}

void add_tetrahedra(const Table& table, std::int64_t cells) {
  const auto [exact, single, linear] =
      levels_of(diffusion, make_mesh(simplex_box({3, {cells, cells, cells}}), 0, Communicator::self()));
  table.add_product("P2 tetrahedra", exact, 10 * 4 + 6 * 8, 250);
  table.add_product("P2 tetrahedra", single, 10 * 4 + 6 * 4, 250);
  add_form_pass(table, "P2 tetrahedra", exact.pattern()->space(), linear.pattern()->space(), 26 * 4, 2900);

  const HostMatrix assembled = Assembler(*linear.pattern()).assemble(linear);
  const SparseMatrix matrix(assembled, cpu_device());
  const Vector x(linear.layout(), Precision::float32);
  Vector y = x;
  const auto entries = static_cast<double>(assembled.values.size());
  table.add("P1 tetrahedra, assembled", x, Precision::float64, 12 * (entries + assembled.row_count()), 2 * entries,
            [&] { matrix.apply(x, y); });
}

}  // namespace

void print_roofline(int cells) {
  const Table table;
  add_hexahedra(table, cells);
  add_tetrahedra(table, (cells + 1) / 2);
}

}  // namespace infem::benchmark
