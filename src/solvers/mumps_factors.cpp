#include "solvers/direct.hpp"
#include "solvers/sparse_factors.hpp"

#ifdef INFEM_MUMPS

#include <dmumps_c.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/mpi_turn.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

/// Each rank gives its own rows, and keeps its share of the factors.
class MumpsFactors final : public SparseFactors {
 public:
  MumpsFactors(Communicator ranks, bool symmetric) : ranks_(std::move(ranks)) {
    mumps_.comm_fortran = MPI_Comm_c2f(ranks_.handle());
    mumps_.par = 1;                  // the first rank works too
    mumps_.sym = symmetric ? 2 : 0;  // with pivoting, so that it may be indefinite
    run(Job::start);
    for (const int stream : {1, 2, 3}) control(stream) = -1;
  }
  MumpsFactors(const MumpsFactors&) = delete;
  MumpsFactors& operator=(const MumpsFactors&) = delete;
  ~MumpsFactors() override {
    int is_finalized = 0;
    MPI_Finalized(&is_finalized);
    if (is_finalized == 0) run(Job::end);
  }

  void factor(const HostMatrix& matrix) {
    if (ranks_.any(!std::ranges::all_of(matrix.values, [](double value) { return std::isfinite(value); })))
      throw SolveError("the operator overflowed");
    const IndexMap& map = *matrix.column_map;
    std::vector<MUMPS_INT> rows, columns;
    std::vector<double> values;
    for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
      for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
        const std::int64_t i = map.global_number(row), j = map.global_number(matrix.columns[k]);
        if (mumps_.sym != 0 && j > i) continue;
        rows.push_back(static_cast<MUMPS_INT>(i + 1));
        columns.push_back(static_cast<MUMPS_INT>(j + 1));
        values.push_back(matrix.values[k]);
      }
    }
    control(distribution) = 3;  // by rows, as they are
    mumps_.n = static_cast<MUMPS_INT>(map.global_size());
    mumps_.nnz_loc = std::ssize(values);
    mumps_.irn_loc = rows.data();
    mumps_.jcn_loc = columns.data();
    mumps_.a_loc = values.data();
    run(Job::analyse);
    require_success();
    // Delayed pivots take room that the analysis cannot foresee.
    for (control(spare_percent) = 40;; control(spare_percent) *= 2) {
      run(Job::factor);
      if (!is_among({-8, -9, -14, -15, -17, -20}) || control(spare_percent) > 2000) break;
    }
    require_success();
  }

  void solve(std::vector<double>& values, bool transposed) override {
    control(plain_solve) = transposed ? 0 : 1;
    mumps_.rhs = values.data();
    mumps_.nrhs = 1;
    mumps_.lrhs = mumps_.n;
    run(Job::solve);
    require_success();
  }

 private:
  // The numbers of the manual.
  enum class Job : std::int8_t { end = -2, start = -1, analyse = 1, factor = 2, solve = 3 };
  static constexpr int plain_solve = 9, spare_percent = 14, distribution = 18;

  MUMPS_INT& control(int number) { return mumps_.icntl[number - 1]; }
  void run(Job job) {
    const auto turn = take_mpi_turn();
    mumps_.job = static_cast<MUMPS_INT>(job);
    dmumps_c(&mumps_);
  }
  [[nodiscard]] bool is_among(std::initializer_list<int> errors) const {
    return std::ranges::count(errors, mumps_.infog[0]) > 0;
  }
  void require_success() const {
    if (mumps_.infog[0] >= 0) return;
    if (is_among({-6, -10})) throw SolveError("the operator is singular");
    throw ResourceError(fmt::format(
        "MUMPS {} (INFOG(1) = {}, INFOG(2) = {}); use more nodes, or set solver.kind = \"multigrid\"",
        is_among({-5, -7, -8, -9, -13, -19}) ? "ran out of memory" : "failed", mumps_.infog[0], mumps_.infog[1]));
  }

  Communicator ranks_;
  DMUMPS_STRUC_C mumps_{};
};

}  // namespace

bool has_mumps() { return true; }

std::unique_ptr<SparseFactors> mumps_factors(const HostMatrix& matrix, bool symmetric) {
  auto factors = std::make_unique<MumpsFactors>(matrix.column_map->communicator(), symmetric);
  factors->factor(matrix);
  return factors;
}

}  // namespace infem

#else

namespace infem {

bool has_mumps() { return false; }

std::unique_ptr<SparseFactors> mumps_factors(const HostMatrix& /*matrix*/, bool /*symmetric*/) { return nullptr; }

}  // namespace infem

#endif
