#pragma once

#include <cstdint>
#include <filesystem>

#include "study/input/problem_file.hpp"
#include "study/input/settings.hpp"

// One function for each table of a problem file. Each may use what those above it have put in `problem`.
namespace infem {

void read_mesh_table(const Setting& mesh, const std::filesystem::path& folder, ProblemFile& problem);
void read_field_tables(const Setting& state, const Setting& parameter, ProblemFile& problem);
void read_pde_table(const Setting& pde, ProblemFile& problem);
void read_prior_table(const Setting& prior, ProblemFile& problem);
void read_map_table(const Setting& map, ProblemFile& problem);
void read_laplace_table(const Setting& laplace, ProblemFile& problem);
void read_solver_table(const Setting& solver, ProblemFile& problem);
void read_output_table(const Setting& output, ProblemFile& problem);
/// Paths are relative to `folder`.
void read_data_table(const Setting& data, const std::filesystem::path& folder, ProblemFile& problem);

Point read_point(const Setting& point, int dimension);

/// Each use of random numbers has a stream of its own, so that equal seeds in two tables do not correlate them.
/// Results depend on the order: add to the end.
enum class RandomStream : std::uint8_t { sensors, truth, noise, eigenpairs, variances, samples };
/// The key of `stream` for the `seed` of `table`.
std::uint64_t read_random_key(const SettingsTable& table, RandomStream stream);

/// Of a file that exists, named relative to `folder`.
std::filesystem::path read_path(const Setting& file, const std::filesystem::path& folder);

}  // namespace infem
