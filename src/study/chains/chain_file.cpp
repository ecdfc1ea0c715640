#include "study/chains/chain_file.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>

#include "inference/sampling/sampler.hpp"
#include "study/output/result_folder.hpp"
#include "study/version.hpp"

namespace infem {
namespace {

hdf5::Dataset add_counting_dimension(const hdf5::Group& group, const std::string& name, std::uint64_t size) {
  hdf5::Dataset dimension = group.add_dataset(name, {size}, hdf5::Type::int64);
  for (std::uint64_t first = 0; first < size; first += DrawLog::block_size) {
    std::vector<double> numbers(std::min<std::uint64_t>(DrawLog::block_size, size - first));
    std::iota(numbers.begin(), numbers.end(), static_cast<double>(first));
    dimension.write({first}, {numbers.size()}, numbers);
  }
  dimension.make_dimension(name);
  return dimension;
}

/// Its variables all start with the dimensions `chain` and `draw`.
class DrawGroup {
 public:
  DrawGroup(const hdf5::Group& root, const std::string& name, const DrawLog& log)
      : group_(root.add_group(name)),
        dimensions_{add_counting_dimension(group_, "chain", log.chains()),
                    add_counting_dimension(group_, "draw", log.mark().draws)} {
    group_.set_text("inference_library", "infem");
    group_.set_text("inference_library_version", std::string(version()));
  }

  void add_dimension(const std::string& name, std::uint64_t size) {
    dimensions_.push_back(add_counting_dimension(group_, name, size));
  }

  /// Along all dimensions so far.
  [[nodiscard]] hdf5::Dataset add_variable(const std::string& name, const std::string& label) const {
    hdf5::Shape shape;
    for (const hdf5::Dataset& dimension : dimensions_) shape.push_back(dimension.shape().front());
    hdf5::Dataset variable = group_.add_dataset(name, shape);
    for (unsigned axis = 0; axis < shape.size(); ++axis) variable.attach_dimension(axis, dimensions_[axis]);
    variable.set_text("long_name", label);
    return variable;
  }

 private:
  hdf5::Group group_;
  std::vector<hdf5::Dataset> dimensions_;
};

void describe_chains(const hdf5::Group& root, const McmcOptions& options) {
  root.set_number(format_key, result_format, hdf5::Type::int64);
  root.set_text(version_key, std::string(version()));
  root.set_text("kernel", name_of(options.kernel));
  root.set_number("burn_in", static_cast<double>(options.burn_in), hdf5::Type::int64);
  root.set_number("thin", options.thin, hdf5::Type::int64);
}

}  // namespace

ChainFile::ChainFile(const std::filesystem::path& path, const DrawLog& log, const McmcSummary& summary,
                     bool with_unknowns)
    : file_(path), chains_(log.chains()), draws_(log.mark().draws) {
  static_assert(Sampler::acceptance_column == 0 && Sampler::misfit_column == 1);
  describe_chains(file_.root(), summary.options);
  DrawGroup posterior(file_.root(), "posterior", log);
  columns_.push_back(DrawGroup(file_.root(), "sample_stats", log)
                         .add_variable("acceptance_rate", "the share of the steps since the last draw that moved"));
  for (const TraceSummary& trace : summary.traces) columns_.push_back(posterior.add_variable(trace.name, trace.label));
  const std::uint64_t chains = chains_, width = log.columns(), unknowns = with_unknowns ? width - columns_.size() : 0;
  std::optional<hdf5::Dataset> parameter;
  if (unknowns > 0) {
    posterior.add_dimension("unknown", unknowns);
    parameter = posterior.add_variable(whole_parameter, "all unknowns of the parameters");
  }
  std::vector<double> block;
  log.read([&](std::uint64_t first, std::span<const double> rows) {
    const std::uint64_t draws = rows.size() / (chains * width);
    const auto take = [&](std::size_t column, std::size_t count) {
      block.clear();
      for (std::uint64_t chain = 0; chain < chains; ++chain) {
        for (std::uint64_t draw = 0; draw < draws; ++draw) {
          const double* start = &rows[(draw * chains + chain) * width + column];
          block.insert(block.end(), start, start + count);
        }
      }
      return std::span<const double>(block);
    };
    for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].write({0, first}, {chains, draws}, take(i, 1));
    if (parameter) parameter->write({0, first, 0}, {chains, draws, unknowns}, take(columns_.size(), unknowns));
  });
}

TraceSource ChainFile::trace(std::size_t number) const {
  const hdf5::Dataset column = columns_[Sampler::misfit_column + number];
  return {chains_, draws_, [column](std::uint64_t chain, std::uint64_t first, std::span<double> values) {
            std::ranges::copy(column.read({chain, first}, {1, values.size()}), values.begin());
          }};
}

}  // namespace infem
