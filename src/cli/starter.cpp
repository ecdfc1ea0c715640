#include "cli/starter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>
#include <vector>

#include "base/nearest_name.hpp"
#include "base/printable.hpp"
#include "infem/errors.hpp"

namespace infem::cli {
namespace {

namespace fs = std::filesystem;

struct Example {
  std::string_view kind, shows;
  std::string_view next = "infem run {0}/problem.toml --out {0}/out";  ///< {0} is the new folder
};

constexpr std::array examples = {
    Example{default_example, "flow in a rectangle, with made-up readings; the default"},
    Example{"source-2d", "a heated square, with readings from a CSV file"},
    Example{"darcy-3d", "flow in a cube, with readings from a CSV file"},
    Example{"aquifer", "a Gmsh mesh, a river, wells and three parameters"},
    Example{"geothermal", "nonlinear heat flow in 3D, layers and boreholes"},
    Example{"elasticity", "a vector state on curved cells, and strain gauges"},
    Example{"furnace-wall", "a measured table and an inner equation in the residual"},
    Example{"mixed-darcy", "flow that conserves mass, with a flux in Hdiv and a pressure in L2"},
    Example{"dg-transport", "a pollutant in the wind, by discontinuous Galerkin"},
    Example{"eddy-current", "a conductor in the ground, from an electric field in Hcurl"},
    Example{"impedance-tomography", "sharp edges from ten patterns of current, by total variation"},
    Example{"ice-slab", "the friction under 3D Stokes flow with Glen's law"},
    Example{"plume", "where a spill started, from later readings: the initial state as the parameter"},
    Example{"pumping-tests", "an aquifer from nine experiments in time"},
    Example{"waveform", "the speed of sound from six shots, by explicit spectral elements"},
    Example{"python", "the heated square as a Python script, with a plot", "python {0}/source_2d.py"},
};

const Example& find_example(const std::string& kind) {
  std::vector<std::string> kinds;
  for (const Example& example : examples) {
    if (example.kind == kind) return example;
    kinds.emplace_back(example.kind);
  }
  const auto nearest = nearest_name(kind, kinds);
  throw InputError(fmt::format("unknown example '{}'; {}the examples are {}", kind,
                               nearest ? "the nearest is " + *nearest + ", and " : "", fmt::join(kinds, ", ")));
}

std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(old_part)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(new_part);
    text.remove_prefix(at + old_part.size());
  }
  return result.append(text);
}

/// An example's comments give commands for the root of a checkout, and a starter's for its own folder.
std::string starter_text(const ExampleFile& file) {
  const std::string local = replaced(file.bytes, fmt::format("examples/{}/", file.kind), "");
  return replaced(replaced(local, "./infem --exec ", ""), "./infem ", "infem ");
}

/// `path` as a word that a shell passes on unchanged, and that no program takes for an option.
std::string shell_word(const std::string& path) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";
  const std::string word = path.starts_with('-') ? "./" + path : path;
  return word.find_first_not_of(plain) == std::string::npos ? word : "'" + replaced(word, "'", R"('\'')") + "'";
}

void write_file(const fs::path& path, std::string_view text) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) throw std::system_error(errno, std::generic_category());
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0 &&
                       fsync(fileno(file)) == 0;
  const int write_error = errno;
  if (std::fclose(file) != 0 || !written) {
    throw std::system_error(written ? errno : write_error, std::generic_category());
  }
}

/// A hidden folder, which is removed unless it has been given its name.
class Draft {
 public:
  explicit Draft(const fs::path& parent) {
    std::random_device random;
    do path_ = parent / fmt::format(".infem-new-{:08x}", random());
    while (!fs::create_directory(path_));
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

fs::path new_folder(const std::string& name) {
  if (name.empty()) throw InputError("NAME is empty; see infem new --help");
  fs::path folder = name;
  if (!folder.has_filename()) folder = folder.parent_path();
  std::error_code ignored;  // writing will meet the same error, and report it
  if (fs::exists(fs::symlink_status(folder, ignored))) {
    throw InputError(fmt::format("{} exists already, and nothing is overwritten; choose another name", name));
  }
  if (folder.extension() == ".toml" || folder.extension() == ".py") {
    throw InputError(fmt::format("{} looks like a file, but infem new makes a folder; try infem new {}", name,
                                 shell_word(fs::path(folder).replace_extension().string())));
  }
  return folder;
}

}  // namespace

std::string list_examples() {
  std::string lines;
  for (const Example& example : examples) lines += fmt::format("  {:<22}{}\n", example.kind, example.shows);
  return lines;
}

std::string write_starter(const std::string& name, const std::string& kind) {
  const Example& example = find_example(kind);
  const fs::path folder = new_folder(name);
  std::vector<std::string_view> written;
  try {
    if (folder.has_parent_path()) fs::create_directories(folder.parent_path());
    const Draft draft(folder.parent_path());
    for (const ExampleFile& file : example_files()) {
      if (file.kind != kind) continue;
      write_file(draft.path() / file.name, starter_text(file));
      written.push_back(file.name);
    }
    fs::rename(draft.path(), folder);  // fails if a file, or a folder with files, has taken the name meanwhile
  } catch (const std::system_error& error) {
    const std::string what = fmt::format("cannot write {}: {}", name, error.code().message());
    const int number = error.code().value();
    if (number == ENOSPC || number == EDQUOT || number == EFBIG) throw ResourceError(what + "; make room");
    throw InputError(what + "; choose another name or place");
  }
  const std::string next = fmt::format(fmt::runtime(example.next), shell_word(folder.string()));
  return printable(fmt::format("Made {} from the example {}: {}\nRun it as it is, then edit {}:\n\n  {}\n",
                               folder.string(), kind, fmt::join(written, ", "), written.front(), next));
}

}  // namespace infem::cli
