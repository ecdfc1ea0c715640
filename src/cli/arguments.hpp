#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "infem/hardware.hpp"
#include "infem/stored.hpp"

namespace infem::cli {

struct Arguments {
  enum class Command : std::uint8_t { print_text, new_problem, run, forward, plan, verify, mesh, devices };
  Command command = Command::print_text;
  std::string text;  ///< the help or the version
  std::string file;  ///< of the problem, or of the mesh
  std::vector<std::string> overrides, marker_files;
  api::Hardware hardware;
  std::string out;  ///< the folder to write
  api::RunOptions run;
  std::string example;
  std::vector<std::string> at, direction;
  bool json = false, check = false;
};

/// Throws InputError.
Arguments parse_arguments(int count, const char* const* words);

}  // namespace infem::cli
