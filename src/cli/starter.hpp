#pragma once

#include <span>
#include <string>
#include <string_view>

// `infem new`: a copy of an example, to edit.
namespace infem::cli {

struct ExampleFile {
  std::string_view kind, name, bytes;
};

/// The files of examples/ that the build has put into the program.
std::span<const ExampleFile> example_files();

constexpr std::string_view default_example = "synthetic-2d";

/// A line for each kind of example.
std::string list_examples();

/// Makes the new folder `name`, whole or not at all, and returns what to tell the user.
/// Throws InputError, or ResourceError if the disk is full.
std::string write_starter(const std::string& name, const std::string& kind);

}  // namespace infem::cli
