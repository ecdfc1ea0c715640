#include "study/output/result_files.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "model/mesh_size.hpp"
#include "study/output/atomic_file.hpp"
#include "study/output/json.hpp"
#include "study/output/sensor_tables.hpp"

namespace infem {

ResultFiles::ResultFiles(std::filesystem::path folder, const ProblemFile& file, Communicator communicator)
    : path_(std::move(folder)), file_(file), communicator_(std::move(communicator)) {
  on_rank_zero([&] { folder_.emplace(path_); });
}

void ResultFiles::remove_earlier_results() {
  if (!std::exchange(is_cleared_, true)) on_rank_zero([&] { folder_->remove_results(file_.inputs); });
}

void ResultFiles::start(const PlotMesh& mesh) {
  piece_.emplace(mesh);
  remove_earlier_results();
  has_written_ = true;
}

void ResultFiles::add_grid_column(Quantity column) {
  if (communicator_.rank() == 0) grid_columns_.push_back(std::move(column));
}

void ResultFiles::add_field(const std::string& name, const PlotValues& values) {
  piece_->add_field(name, values);
  has_new_fields_ = true;
}

void ResultFiles::write_fields() {
  if (!std::exchange(has_new_fields_, false)) return;
  // The pieces only gain fields, so the old index stays valid until the new one replaces it.
  communicator_.agree_on_errors([&] {
    make_folder(path_ / result_name::pieces);
    piece_->write(path_ / result_name::piece(communicator_.rank()));
  });
  write_listed(result_name::fields, [&] {
    std::vector<std::string> pieces(communicator_.size());
    for (int rank = 0; rank < communicator_.size(); ++rank) pieces[rank] = result_name::piece(rank);
    return piece_->index(pieces);
  });
  if (file_.output.grid.empty()) return;
  write_listed(result_name::grid,
               [&] { return grid_csv(file_.output.grid, file_.model.mesh.dimension, grid_columns_); });
}

void ResultFiles::write_sensor_tables(const char* name, const std::vector<Quantity>& quantities) {
  if (std::string_view(name) == result_name::sensor_fit) on_rank_zero([&] { report_.add_fit(quantities); });
  for (std::size_t set = 0; set < file_.sets.size(); ++set) {
    write_listed(result_name::of_set(name, file_.sets[set].name), [&] { return sensor_csv(file_, set, quantities); });
  }
}

void ResultFiles::write_summary(const Summary& summary) {
  on_rank_zero([&] {
    write_atomically(path_ / result_name::report, report_.page(summary));
    write_atomically(path_ / result_name::summary, summary_json(summary));
  });
}

void ResultFiles::try_to_write_summary(const Summary& summary) noexcept {
  if (!folder_) return;
  try {
    if (!is_cleared_) folder_->remove_results(file_.inputs);
    write_atomically(path_ / result_name::summary, summary_json(summary));
    write_atomically(path_ / result_name::report, report_.page(summary));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report
  }
}

void ResultFiles::on_rank_zero(const std::function<void()>& work) const {
  communicator_.agree_on_errors([&] {
    if (communicator_.rank() == 0) work();
  });
}

void ResultFiles::write_listed(const std::string& name, const std::function<std::string()>& text) {
  on_rank_zero([&] {
    make_folder((path_ / name).parent_path());
    write_atomically(path_ / name, text());
  });
  list_as_written(name);
}

void ResultFiles::list_as_written(const std::string& name) {
  if (std::ranges::find(written_, name) == written_.end()) written_.emplace_back(name);
}

double plot_memory_bytes(const ProblemFile& file, int fields) {
  const ModelDescription& model = file.model;
  const auto [order, is_broken] = PlotResolution::of(model);
  constexpr double grid_bytes = 60;  // of a value as a number, twice, and as text that grows by doubling
  const double points = unknown_count(model.mesh, {"", order, 1, is_broken ? Family::l2 : Family::h1});
  // Compression gains little on fields. The one that is being encoded takes the room of three more.
  constexpr double linear_cell_bytes = 11;
  const double linear_cells = model.mesh.cell_count() * std::pow(order, model.mesh.dimension);
  // The report keeps a piece of a cell for each that a pixel shows.
  const double report_bytes = 100 * std::min(std::pow(linear_cells, 2.0 / model.mesh.dimension), 130'000.0);
  return report_bytes + points * sizeof(double) * (fields + 3) + linear_cell_bytes * linear_cells +
         grid_bytes * static_cast<double>(file.output.grid.size()) * (fields + 3);
}

}  // namespace infem
