#pragma once

#include <cstdint>

// Above what fits in one machine's memory. docs/meshes.md states these.
namespace infem::mesh_files {

inline constexpr std::int64_t max_file_bytes = std::int64_t{16} << 30U;  ///< after decompression
inline constexpr std::int64_t max_nodes = 200'000'000;
inline constexpr std::int64_t max_elements = 200'000'000;  ///< cells and faces together
inline constexpr int max_groups = 1'000'000;
inline constexpr int max_groups_per_element = 64;  ///< on average
inline constexpr int max_data_arrays = 256;
inline constexpr int max_components = 81;
inline constexpr int max_marker_sets = 16;  ///< in a DOLFIN file
inline constexpr int max_nesting = 16;
inline constexpr double max_coordinate = 1e50;  ///< so that products of lengths cannot overflow

/// Deflate cannot shrink data by more, so a larger stated size is a lie.
inline constexpr std::int64_t max_deflate_ratio = 1040;

}  // namespace infem::mesh_files
