#include "infem/stored.hpp"

#include "api/team.hpp"
#include "study/store/stored_stage.hpp"

namespace infem::api {

std::map<std::string, Array> read_stored(const std::filesystem::path& folder, const std::string& stage) {
  std::map<std::string, Array> arrays;
  take_turn([&] { arrays = stored_arrays(folder, stage); });  // HDF5 is for one thread
  return arrays;
}

}  // namespace infem::api
