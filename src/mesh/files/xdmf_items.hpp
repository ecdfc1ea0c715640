#pragma once

#include "mesh/files/xml_file.hpp"

namespace infem::mesh_files {

struct XdmfItem {
  std::vector<double> values;
  std::size_t columns = 1;  ///< the product of the dimensions after the first
  bool integer = false;
};

/// The values of a <DataItem>: inline, in a binary or HDF5 file, or in the item that it refers to.
[[nodiscard]] XdmfItem read_xdmf_item(const XmlFile& xml, pugi::xml_node item);

/// The children of `parent` with that name, those that an xi:include brings from the same file among them.
[[nodiscard]] std::vector<pugi::xml_node> xdmf_children(const XmlFile& xml, pugi::xml_node parent,
                                                        std::string_view name);

/// The `count` values of a data set. Throws an InputError that names the HDF5 file.
[[nodiscard]] XdmfItem read_hdf5_dataset(const std::string& path, const std::string& dataset, std::size_t count);

}  // namespace infem::mesh_files
