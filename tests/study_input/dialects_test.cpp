#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "random_choices.hpp"
#include "scratch_folder.hpp"
#include "study/input/observations.hpp"

namespace infem::test {
namespace {

/// Writes rows in one random dialect, with clutter between them.
class DialectWriter {
 public:
  explicit DialectWriter(RandomChoices& random)
      : random_(random),
        separator_(random.pick({",", ";", "\t", "|", " ", "   ", ", ", " ; "})),
        decimal_(random.pick({".", ","})),
        minus_(random.pick({"-", "-", "−"})),
        exponent_(random.pick({"e", "E", "D"})),
        row_end_(random.pick({"", "", separator_})),
        quotes_all_(random.below(4) == 0) {}

  /// With four or more decimals, or none, so that it has one meaning.
  std::string number(double value) {
    std::string text = fmt::format("{}", value);
    if (random_.below(2) == 0 || text.size() - text.find('.') == 4) text = fmt::format("{:.16e}", value);
    return replaced(replaced(replaced(text, ".", decimal_), "e", exponent_), "-", minus_);
  }

  /// Returns its line.
  std::size_t add_row(std::vector<std::string> cells) {
    while (random_.below(4) == 0) text_ += random_.pick({"", "  ", separator_ + separator_, "# it's \"1, 2; 3"}) + '\n';
    for (std::string& cell : cells) {
      const bool needs_quotes = cell.empty() || cell.find_first_of(separator_ + "\"\n") != std::string::npos;
      if (quotes_all_ || needs_quotes) cell = fmt::format("\"{}\"", replaced(cell, "\"", "\"\""));
    }
    const auto line = static_cast<std::size_t>(1 + std::ranges::count(text_, '\n'));
    text_ += fmt::format("{}{}\n", fmt::join(cells, separator_), row_end_);
    return line;
  }

  std::string bytes() {
    const std::string mark = random_.pick({"", "\uFEFF"});
    const std::string text = mark + replaced(text_, "\n", random_.pick({"\n", "\r\n", "\r"}));
    return random_.below(3) == 0 ? to_utf16(text, random_.below(2) == 0) : text;
  }

 private:
  RandomChoices& random_;
  std::string separator_, decimal_, minus_, exponent_, row_end_;
  bool quotes_all_;
  std::string text_;
};

struct Sample {
  int dimension = 0, components = 0;
  SensorRows expected;
  std::string bytes;
};

std::vector<std::string> random_titles(RandomChoices& random, const Sample& sample) {
  std::vector<std::string> titles = {"x", "y", "z"};
  titles.resize(sample.dimension);
  for (int i = 0; i < sample.components; ++i) {
    titles.push_back(sample.components == 1 ? "value" : fmt::format("value{}{}", random.pick({"_", " "}), i));
  }
  for (std::string& title : titles) {
    if (random.below(2) == 0) title[0] = static_cast<char>(title[0] - 'a' + 'A');
    title += random.pick({"", "", " (m)", " [µS/cm]", "(a, b)"});
  }
  titles.emplace_back("Remark");
  return titles;
}

Sample random_sample(RandomChoices& random) {
  Sample sample;
  sample.dimension = 2 + static_cast<int>(random.below(2));
  sample.components = 1 + static_cast<int>(random.below(3));
  DialectWriter writer(random);
  if (random.below(2) == 0) writer.add_row({"Survey of Åland, 2024"});
  const std::uint64_t order = random.below(1U << 30U);
  const auto shuffled = [&](std::vector<std::string> cells) {
    RandomChoices same(order);
    for (std::size_t i = cells.size(); i > 1; --i) std::swap(cells[i - 1], cells[same.below(i)]);
    return cells;
  };
  writer.add_row(shuffled(random_titles(random, sample)));

  const std::size_t rows = 1 + random.below(8);
  for (std::size_t row = 0; row < rows; ++row) {
    std::vector<double> numbers(sample.dimension + sample.components);
    std::vector<std::string> cells;
    for (double& number : numbers) {
      number = std::ldexp(static_cast<double>(random.below(200001)) - 100000, static_cast<int>(random.below(40)) - 30);
      cells.push_back(writer.number(number));
    }
    const bool is_missing = row > 0 && random.below(5) == 0;
    if (is_missing) cells.back() = random.pick({"", "NA", "nan", "-"});
    cells.push_back(random.pick({"", "ok", "17", "a, b; c | d", "5\" pipe", "two\nlines"}));
    const std::size_t line = writer.add_row(shuffled(cells));
    if (is_missing && sample.components == 1) continue;
    if (is_missing) numbers.back() = NAN;
    sample.expected.sensors.points.push_back({numbers[0], numbers[1], sample.dimension == 3 ? numbers[2] : 0});
    sample.expected.sensors.origins.push_back(fmt::format("data.csv:{}", line));
    sample.expected.values.insert(sample.expected.values.end(), numbers.begin() + sample.dimension, numbers.end());
  }
  sample.bytes = writer.bytes();
  return sample;
}

TEST_CASE_FIXTURE(ScratchFolder, "a table written in a random dialect reads back exactly") {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    RandomChoices random(seed);
    const Sample sample = random_sample(random);
    INFO("seed ", seed, "\n", replaced(sample.bytes, std::string(1, '\0'), ""));
    write("data.csv", sample.bytes);
    SensorRows found;
    REQUIRE_NOTHROW(found = read_observations("data.csv", sample.dimension, sample.components));
    REQUIRE(found.sensors.points == sample.expected.sensors.points);
    REQUIRE(found.sensors.origins == sample.expected.sensors.origins);
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    REQUIRE(std::ranges::equal(found.values, sample.expected.values, same));
  }
}

TEST_CASE_FIXTURE(ScratchFolder, "a damaged table gives finite readings or an error that names the file") {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    CAPTURE(seed);
    RandomChoices random(seed);
    const Sample sample = random_sample(random);
    write("data.csv", random.damaged(sample.bytes));
    try {
      const SensorRows found = read_observations("data.csv", sample.dimension, sample.components);
      REQUIRE(found.values.size() == found.sensors.points.size() * sample.components);
      REQUIRE(std::ranges::none_of(found.values, [](double value) { return std::isinf(value); }));
      REQUIRE(std::ranges::count_if(found.values, [](double value) { return std::isnan(value); }) <= found.skipped);
    } catch (const InputError& error) {
      REQUIRE(std::string_view(error.what()).starts_with("data.csv:"));
    }
  }
}

}  // namespace
}  // namespace infem::test
