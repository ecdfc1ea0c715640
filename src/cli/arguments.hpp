#pragma once

#include <cstdint>
#include <string>

#include "study/study.hpp"

namespace infem::cli {

struct Arguments {
  enum class Command : std::uint8_t { print_text, run, forward, plan, verify, mesh, devices };
  Command command = Command::print_text;
  std::string text;  ///< the help or the version
  StudyRequest study;
  std::string out;
  VerifyRequest verify;  ///< a forward solve takes its `at`
  std::string mesh_file;
  std::vector<std::string> marker_files;
  bool json = false, check = false;
};

/// Throws InputError.
Arguments parse_arguments(int count, const char* const* words);

}  // namespace infem::cli
