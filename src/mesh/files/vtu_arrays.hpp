#pragma once

#include "mesh/files/numbers.hpp"
#include "mesh/files/xml_file.hpp"

namespace infem::mesh_files {

/// The type of a <DataArray>; none for strings and bits.
[[nodiscard]] std::optional<NumberType> vtu_number_type(pugi::xml_node array);

/// The `count` values of a <DataArray> in any encoding.
[[nodiscard]] std::vector<double> read_vtu_array(const XmlFile& xml, pugi::xml_node array, std::size_t count);

}  // namespace infem::mesh_files
