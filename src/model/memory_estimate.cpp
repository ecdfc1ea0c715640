// Arrays whose sizes follow from the mesh are counted. Those of hypre and Eigen, and the fill of factors and of
// AMG's levels, are constants fitted to measurements; tests/cli/test_memory.py holds the sum to the real peak.
#include "model/memory_estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "device/gpu/gpu_device.hpp"
#include "model/survey/operator_sharing.hpp"
#include "solvers/linear_solver.hpp"

namespace infem {
namespace {

constexpr double index_bytes = 4, single_bytes = 4, double_bytes = 8, matrix_entry_bytes = index_bytes + double_bytes;
/// A level of multigrid this small is the last.
constexpr double coarsest_unknowns = 130;

namespace item {
constexpr const char* survey = "time steps and experiments";
constexpr const char* mesh = "mesh and index tables";
constexpr const char* coefficients = "PDE coefficients";
constexpr const char* solver = "PDE solver";
constexpr const char* prior = "prior";
constexpr const char* state = "state vectors";
constexpr const char* parameter = "parameter vectors";
constexpr const char* cell_buffer = "cell buffer";
constexpr const char* output = "output";
constexpr const char* passing = "assembly";
}  // namespace item

/// A space on one level of the mesh.
struct Level {
  std::size_t mesh = 0;
  int order = 1, components = 1;
  auto operator<=>(const Level&) const = default;
};

double unknowns_of(const Level& level, const std::vector<MeshSize>& meshes) {
  return meshes[level.mesh].nodes[level.order] * level.components;
}

Level finest_level(const OperatorTraits& traits) { return {traits.mesh, traits.order, traits.components}; }

/// The matrix-free levels, as `Hierarchy` chooses them.
std::vector<Level> multigrid_levels(const OperatorTraits& traits, SolverKind kind,
                                    const std::vector<MeshSize>& meshes) {
  std::vector<Level> levels = {finest_level(traits)};
  if (kind == SolverKind::amg || traits.stretched) return levels;
  for (Level level = levels.back(); unknowns_of(level, meshes) > coarsest_unknowns; levels.push_back(level)) {
    if (level.order > 1) {
      level.order = (level.order + 1) / 2;
    } else if (++level.mesh == meshes.size() || !meshes.front().is_tensor_product) {
      break;
    }
  }
  return levels;
}

}  // namespace

double MemoryEstimate::host_bytes() const {
  return std::accumulate(items.begin(), items.end(), 0.0, [](double sum, auto& item) { return sum + item.host_bytes; });
}

double MemoryEstimate::device_bytes() const {
  return std::accumulate(items.begin(), items.end(), 0.0,
                         [](double sum, auto& item) { return sum + item.device_bytes; });
}

class MemoryModel::Tally {
 public:
  Tally(const MemoryModel& model, const Workload& workload)
      : model_(model),
        workload_(workload),
        dimension_(model.meshes_.front().dimension),
        kernels_(*model.placement_.kernels),
        solves_(*model.placement_.solves) {}

  MemoryEstimate run() && {
    const double root_bytes = model_.meshes_.back().root_bytes;
    add(item::mesh, host_, root_bytes);
    for (const MeshSize& mesh : model_.meshes_)
      add(item::mesh, host_, mesh.bytes_per_cell * mesh.cells / model_.ranks_);
    if (const SystemTraits* system = model_.system()) {
      add_system(*system);
    } else {
      add_pde(*model_.jacobian());
    }
    const SurveyLoad& survey = model_.survey_;
    const double further = workload_.linearizations * survey.vectors_of_each +
                           std::min(1, workload_.linearizations) * survey.vectors_in_use;
    add(item::survey, kernels_, further * double_bytes * model_.state_dofs() / model_.ranks_);
    for (const ParameterTraits& parameter : model_.traits_.parameters) add_parameter(parameter);
    add_cell_buffer();
    const double output_bytes = workload_.output_bytes / model_.ranks_;
    add(item::output, host_, output_bytes);
    add(item::passing, host_, std::max(0.0, passing_bytes_ - output_bytes / 2));  // plots reuse some of that room
    constexpr double copies_while_reading = 7;  // every rank reads the file, before anything else is built
    add(item::mesh, host_, std::max(0.0, copies_while_reading * root_bytes - estimate_.host_bytes()));
    return std::move(estimate_);
  }

 private:
  [[nodiscard]] double power(double along_axis) const { return std::pow(along_axis, dimension_); }
  [[nodiscard]] double cells(const Level& level) const { return model_.meshes_[level.mesh].cells / model_.ranks_; }
  [[nodiscard]] double cell_entries(const Level& level) const {
    return cells(level) * model_.meshes_[level.mesh].cell_nodes[level.order] * level.components;
  }
  /// Owned and ghosts, if the rank's part is about a cube.
  [[nodiscard]] double entries(const Level& level) const {
    const double all = unknowns_of(level, model_.meshes_);
    const double side = std::pow(all / level.components, 1.0 / dimension_);
    const double cube = power((side - 1) / std::pow(model_.ranks_, 1.0 / dimension_) + 1) * level.components;
    return std::clamp(cube, all / model_.ranks_, all);
  }
  [[nodiscard]] double matrix_entries(const Level& level) const {
    return cells(level) * model_.meshes_[level.mesh].cell_couplings[level.order] * level.components * level.components;
  }
  [[nodiscard]] double vector_bytes(const OperatorTraits& traits) const {
    return double_bytes * entries(finest_level(traits));
  }
  [[nodiscard]] double coefficient_bytes(const OperatorTraits& traits) const {
    return double_bytes * cells(finest_level(traits)) * traits.values;
  }
  [[nodiscard]] double map_bytes(const OperatorTraits& traits) const {
    return double_bytes * cells(finest_level(traits)) * traits.map_values;
  }
  [[nodiscard]] bool multiplies_assembled(const Level& level) const {
    return level.order == 1 && !model_.meshes_.front().is_tensor_product;
  }

  /// Whether interpolation from this level needs no table.
  [[nodiscard]] bool goes_by_lines(const Level& level, const Device& device) const {
    return level.order == 1 && model_.meshes_.front().is_box && &device == &host_;
  }

  void add(const char* name, const Device& device, double bytes) {
    if (bytes == 0) return;
    auto& items = estimate_.items;
    const auto known = std::ranges::find(items, name, &MemoryItem::name);
    MemoryItem& item = known != items.end() ? *known : items.emplace_back(MemoryItem{name});
    const auto* gpu = dynamic_cast<const GpuDevice*>(&device);
    if (gpu != nullptr) item.device_bytes += bytes;
    if (gpu == nullptr || !gpu->limits().is_card) item.host_bytes += bytes;
  }

  /// Host memory that is given back before the next such need.
  void add_passing(double bytes) { passing_bytes_ = std::max(passing_bytes_, bytes); }

  void add_space(const Level& level, const Device& device) {
    if (spaces_.insert(level).second) add(item::mesh, host_, index_bytes * cell_entries(level) + entries(level));
    const double in_rows = model_.meshes_[level.mesh].cells_in_rows;
    add(item::mesh, device, index_bytes * cell_entries(level) * (1 - in_rows + in_rows / batch_size));
    if (&device == &host_) return;
    add(item::mesh, device, index_bytes * (cell_entries(level) + entries(level)));  // the transpose
    const double cell_bytes = double_bytes * cell_entries(level) / cells(level);
    widest_cell_bytes_ = std::max(widest_cell_bytes_, cell_bytes);
  }

  void add_cell_buffer() {
    const auto* gpu = dynamic_cast<const GpuDevice*>(&kernels_ == &host_ ? &solves_ : &kernels_);
    if (gpu == nullptr) return;
    const double chunk = gpu->chunk_cells() > 0 ? static_cast<double>(gpu->chunk_cells()) * widest_cell_bytes_
                                                : std::min(0x1p27, static_cast<double>(gpu->budget_bytes()) / 8);
    add(item::cell_buffer, *gpu, std::min(chunk, cells({}) * widest_cell_bytes_));
  }

  void add_system(const SystemTraits& system) {
    const double copies = workload_.linearizations;
    if (!model_.meshes_.front().is_box) add_space({0, 1, dimension_}, kernels_);  // the coordinates
    for (std::size_t i = 0; i < system.carriers.size(); ++i) add_carrier(system.counts.fields[i], system.carriers[i]);
    for (const Device* device : {&host_, &kernels_}) {
      add(item::mesh, *device, (double_bytes + index_bytes) * system.piola_entries * cells({}));
    }
    const double own = system.counts.unknowns() / model_.ranks_;
    // As for one field, and each of those once more in parts, with the maps between the two.
    add(item::state, kernels_,
        own * (2 * (1 + 2 * copies + 2) * double_bytes + 2 * (matrix_entry_bytes + index_bytes)));

    if (model_.survey_.is_explicit) return;
    const bool is_direct = model_.is_direct();
    const SystemSolverMemory solver = estimate_solver_memory(system.counts, is_direct);
    const double share = is_direct && model_.is_first_rank_ ? 1 : 1.0 / model_.ranks_;
    if (!is_direct || model_.is_first_rank_) {
      add(item::solver, *model_.solves_device(),
          share * (model_.survey_.solvers_of(copies) * solver.each_operator + solver.solving));
    }
    add_passing(share * solver.passing);
  }

  void add_carrier(const FieldCounts& field, const CarrierTraits& carrier) {
    const double all = cells({}) * carrier.entries;
    if (field.family == Family::h1) {
      add_space({0, field.order, field.components}, kernels_);
    } else {
      add(item::mesh, host_, index_bytes * all);
      add(item::mesh, kernels_, (&kernels_ == &host_ ? 1 : 3) * index_bytes * all);
      if (&kernels_ != &host_) widest_cell_bytes_ = std::max(widest_cell_bytes_, double_bytes * carrier.entries);
    }
    // Sparse matrices and their transposes lead to a carrier and to its images. On bricks they act along one axis.
    const bool is_tensor_product = model_.meshes_.front().is_tensor_product;
    const auto add_map = [&](double rows, double width) {
      const double vectors = 3 + 2 * workload_.linearizations;
      add(item::state, kernels_, rows * (2 * (width * matrix_entry_bytes + index_bytes) + vectors * double_bytes));
    };
    if (is_vector_family(field.family)) add_map(all, is_tensor_product ? field.order : field.cell_unknowns / 2);
    add_map(all * carrier.mirrors, is_tensor_product ? field.order + 1 : carrier.entries / field.components);
  }

  void add_pde(const OperatorTraits& jacobian) {
    const double copies = model_.survey_.solvers_of(workload_.linearizations);
    const double vector = vector_bytes(jacobian);
    add_space(finest_level(jacobian), kernels_);
    if (!model_.meshes_.front().is_box) add_space({0, 1, dimension_}, kernels_);  // the coordinates
    // The Dirichlet values; a state and an adjoint for each linearization; the loads and increments of an action.
    const bool recomputes = workload_.recomputes && model_.can_recompute();
    add(item::state, kernels_, (1 + 2 * workload_.linearizations + 2) * vector);
    if (model_.survey_.is_explicit) return add(item::solver, kernels_, copies * vector);
    if (!recomputes) add(item::coefficients, kernels_, copies * coefficient_bytes(jacobian));
    add(item::coefficients, kernels_, map_bytes(jacobian) + double_bytes * cells({}) * jacobian.uncondensed_values);
    if (model_.is_direct()) return add_factors(item::solver, jacobian, copies);

    add_multigrid(item::solver, jacobian, model_.solver_, copies);
    if (!jacobian.symmetric) add_multigrid(item::solver, jacobian, model_.solver_, copies);
    // GMRES keeps two vectors for each iteration. A cycle's vectors are in single precision.
    constexpr double cycle_vectors = 2.3, gmres_iterations = 14;
    const double krylov = (4 + cycle_vectors + (jacobian.symmetric ? 0 : 2 * gmres_iterations)) * vector;
    add(item::state, solves_, krylov);
    add_copy_for_solves(item::coefficients, jacobian, copies);
    // They are still stored while a preconditioner is made, in the room that the solve then takes.
    if (recomputes) add(item::coefficients, kernels_, std::max(0.0, coefficient_bytes(jacobian) + 2 * vector - krylov));
  }

  void add_parameter(const ParameterTraits& parameter) {
    const Level carrier{0, parameter.order, parameter.components};
    const Level own{static_cast<std::size_t>(parameter.coarsen), parameter.order, parameter.components};
    const double unknowns = model_.unknowns(parameter);
    const double share = unknowns / unknowns_of(own, model_.meshes_);
    add_space(carrier, kernels_);
    add(item::parameter, kernels_, workload_.parameter_vectors * double_bytes * share * entries(own));
    if (parameter.coarsen > 0 || share < 1 || model_.traits_.parameters.size() > 1) {
      // The maps to the carrier and back, and the carriers of each linearization, a direction and a load.
      const bool interpolates = parameter.coarsen > 0 && !goes_by_lines(own, kernels_);
      const double weights = interpolates ? power(1 + 0.5 * parameter.order) : 1;
      const double copies = workload_.linearizations + 2;
      add(item::parameter, kernels_, entries(carrier) * (2 * weights * matrix_entry_bytes + copies * double_bytes));
    }
    if (parameter.is_dense && unknowns <= PriorDescription::max_dense_size) {
      add(item::prior, host_, double_bytes * unknowns * unknowns);
    }
    if (parameter.on_faces) add_passing(2 * matrix_entry_bytes * matrix_entries(own));
    if (parameter.mass) add_prior(*parameter.mass, parameter.elliptic);
  }

  void add_prior(const OperatorTraits& mass, const std::optional<OperatorTraits>& elliptic) {
    const SolverKind kind = model_.solver_ == SolverKind::direct ? SolverKind::automatic : model_.solver_;
    if (mass.mesh > 0) add_space(finest_level(mass), kernels_);
    add(item::prior, kernels_,
        (elliptic ? coefficient_bytes(*elliptic) + map_bytes(*elliptic) : 0) + coefficient_bytes(mass) +
            vector_bytes(mass));
    if (model_.is_direct(mass, kind)) {
      if (elliptic) add_factors(item::prior, *elliptic, 1);
      return add_factors(item::prior, mass, 1);
    }
    if (elliptic) {
      add_multigrid(item::prior, *elliptic, kind, 1);
      add_copy_for_solves(item::prior, *elliptic, 1);
    }
    add_copy_for_solves(item::prior, mass, 1);
    if (multiplies_assembled(finest_level(mass))) add_matrix(item::prior, finest_level(mass), 1);
    // Vectors of one size take turns in the same blocks.
    const bool shares_blocks =
        model_.jacobian() != nullptr && finest_level(*model_.jacobian()) == finest_level(mass) && !model_.is_direct();
    add(item::prior, solves_, (shares_blocks ? 1 : 7) * vector_bytes(mass));
  }

  void add_copy_for_solves(const char* name, const OperatorTraits& traits, double copies) {
    if (&solves_ == &kernels_) return;
    add_space(finest_level(traits), solves_);
    add(name, solves_, copies * coefficient_bytes(traits) + map_bytes(traits));
    add_passing(2 * vector_bytes(traits));
  }

  void add_multigrid(const char* name, const OperatorTraits& traits, SolverKind kind, double cycles) {
    const std::vector<Level> levels = multigrid_levels(traits, kind, model_.meshes_);
    const bool is_tensor_product = model_.meshes_.front().is_tensor_product;
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const Level& level = levels[i];
      const double rule_factor = is_tensor_product || level.order == 2 ? 1 : 0.5;  // points for each node
      const double coefficients = traits.coefficients * cell_entries(level) / level.components * rule_factor;
      add(name, solves_,
          single_bytes * (entries(level) + cycles * (coefficients + entries(level))) + map_bytes(traits) / 2);
      if (i == 0) continue;
      add_space(level, solves_);
      const Level& finer = levels[i - 1];
      if (goes_by_lines(level, solves_)) continue;
      const double between_meshes = entries(finer) * (2 * power(1.5) * matrix_entry_bytes + index_bytes);
      const bool is_matrix_free = level.mesh == finer.mesh && is_tensor_product;
      add(name, solves_, is_matrix_free ? 2 * cell_entries(finer) / batch_size : between_meshes);
    }
    if (multiplies_assembled(levels.front())) add_matrix(name, levels.front(), cycles);
    const double last = unknowns_of(levels.back(), model_.meshes_);
    if (last > coarsest_unknowns) add_amg(name, levels.back(), cycles, traits.symmetric);
    const double inverted = last > coarsest_unknowns ? coarsest_unknowns / 2 : last;
    add(name, solves_, cycles * matrix_entry_bytes * inverted * inverted / model_.ranks_);
  }

  /// Of the assembler: the pattern, and for small cells the place of each entry in it.
  void add_sparsity(const char* name, const Level& level) {
    const double width = cell_entries(level) / cells(level);
    add(name, host_, index_bytes * (matrix_entries(level) + (width <= 4 ? width * cell_entries(level) : 0)));
  }

  void add_matrix(const char* name, const Level& level, double copies) {
    add_sparsity(name, level);
    add(name, solves_, copies * matrix_entry_bytes * matrix_entries(level));
  }

  void add_amg(const char* name, const Level& level, double cycles, bool symmetric) {
    const double matrix = matrix_entries(level);
    // The coarse matrices and transfers grow more slowly than the stencil, since interpolation is truncated.
    const double scalar_rows = entries(level) * level.components;
    const double levels = matrix_entry_bytes * scalar_rows * 3.7 * std::pow(matrix / scalar_rows, 0.68);
    const bool is_upwinded = !symmetric && level.order == 1 && level.components == 1;
    add_matrix(name, level, is_upwinded || multiplies_assembled(level) ? cycles : 0);
    add(name, solves_, cycles * levels);
    add_passing(22 * matrix + 150 * entries(level));  // the matrix on its way to hypre, and hypre's work
  }

  void add_factors(const char* name, const OperatorTraits& traits, double copies) {
    const double own = matrix_entries(finest_level(traits));
    add_sparsity(name, finest_level(traits));
    if (!model_.is_first_rank_) return add_passing((2 * matrix_entry_bytes + double_bytes) * own);
    const double matrix = own * model_.ranks_;
    // The fill of a minimum-degree order grows with the nodes that it takes to cut the mesh in two.
    const MeshSize& mesh = model_.meshes_[traits.mesh];
    const double nodes = mesh.nodes[traits.order], cut = nodes / (mesh.length * traits.order + 1);
    const double fill_per_node = std::min(cut, dimension_ == 2 ? 7 * std::log2(cut) : 2.9 * std::pow(cut, 0.75));
    const double fill = std::max(matrix / 2, nodes * fill_per_node * traits.components * traits.components);
    const double entry_bytes = dimension_ == 2 ? 9 : 13;  // with the zeros that fronts take in; fitted to measurements
    add(name, host_, copies * entry_bytes * fill * (traits.symmetric ? 1 : 2));
    add_passing(3 * matrix_entry_bytes * matrix);
  }

  const MemoryModel& model_;
  const Workload& workload_;
  int dimension_;
  const Device &host_ = *cpu_device(), &kernels_, &solves_;
  MemoryEstimate estimate_;
  std::set<Level> spaces_;
  double passing_bytes_ = 0, widest_cell_bytes_ = 0;
};

MemoryModel::MemoryModel(const ModelDescription& description, Placement placement, int ranks, bool is_first_rank)
    : meshes_(mesh_sizes(description.mesh, ranks)),
      traits_(sample_operators(description)),
      solver_(solver_of_survey(description, placement.solves == cpu_device(), ranks)),
      placement_(std::move(placement)),
      ranks_(ranks),
      is_first_rank_(is_first_rank) {
  survey_ = SurveyLoad::of(description, state_dofs() / ranks);
}

double MemoryModel::unknowns(const OperatorTraits& traits) const { return unknowns_of(finest_level(traits), meshes_); }

double MemoryModel::unknowns(const ParameterTraits& traits) const {
  if (traits.regions > 0) return traits.regions * traits.components;
  const MeshSize& mesh = meshes_.at(traits.coarsen);
  return traits.components * std::pow(mesh.nodes[traits.order], traits.on_faces ? 1 - 1.0 / mesh.dimension : 1);
}

double MemoryModel::parameter_dofs() const {
  double sum = 0;
  for (const ParameterTraits& parameter : traits_.parameters) sum += unknowns(parameter);
  return sum;
}

bool MemoryModel::is_direct(const OperatorTraits& traits, SolverKind kind) const {
  return starts_direct({kind, placement_.solves, {}}, unknowns(traits), meshes_.front().dimension, traits.symmetric,
                       meshes_.front().is_box);
}

double MemoryModel::state_dofs() const {
  return system() != nullptr ? system()->counts.unknowns() : unknowns(*jacobian());
}

bool MemoryModel::is_symmetric() const {
  return system() != nullptr ? system()->counts.symmetric : jacobian()->symmetric;
}

bool MemoryModel::is_direct() const {
  if (survey_.is_explicit) return false;
  return system() != nullptr ? starts_direct({solver_, placement_.solves, {}}, system()->counts)
                             : is_direct(*jacobian(), solver_);
}

double MemoryModel::most_direct_unknowns() const {
  return (system() != nullptr ? system_direct_limit : direct_limit)(meshes_.front().dimension);
}

std::string MemoryModel::solver_description() const {
  if (survey_.is_explicit) return "explicit, with a diagonal mass matrix";
  if (is_direct()) return "sparse direct";
  if (system() != nullptr) return "iterative, with a preconditioner for each field";
  const std::vector<Level> levels = multigrid_levels(*jacobian(), solver_, meshes_);
  const bool ends_in_amg = unknowns_of(levels.back(), meshes_) > coarsest_unknowns;
  const char* preconditioner = !ends_in_amg ? "multigrid" : (levels.size() > 1 ? "multigrid and AMG" : "AMG");
  return std::string(is_symmetric() ? "CG with " : "GMRES with ") + preconditioner;
}

std::shared_ptr<Device> MemoryModel::solves_device() const {
  if (survey_.is_explicit) return placement_.kernels;
  const bool is_on_host = is_direct() || (system() != nullptr && iterates_on_host(system()->counts));
  return is_on_host ? cpu_device() : placement_.solves;
}

std::string MemoryModel::solves_backend() const { return solves_device()->backend(); }

MemoryEstimate MemoryModel::estimate(const Workload& workload) const { return Tally(*this, workload).run(); }

}  // namespace infem
