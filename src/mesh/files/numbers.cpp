#include "mesh/files/numbers.hpp"

#include <cstdint>

namespace infem::mesh_files {
namespace {

template <class T>
std::vector<double> decode_all(std::string_view bytes, std::endian order) {
  std::vector<double> values(bytes.size() / sizeof(T));
  for (std::size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<double>(decode<T>(bytes.substr(index * sizeof(T)), order));
  }
  return values;
}

template <class Signed>
std::vector<double> decode_integers(std::string_view bytes, NumberType type, std::endian order) {
  return type.kind == NumberType::Kind::signed_integer ? decode_all<Signed>(bytes, order)
                                                       : decode_all<std::make_unsigned_t<Signed>>(bytes, order);
}

}  // namespace

std::vector<double> decode_numbers(std::string_view bytes, NumberType type, std::endian order) {
  if (!type.integer()) return type.bytes == 4 ? decode_all<float>(bytes, order) : decode_all<double>(bytes, order);
  if (type.bytes == 1) return decode_integers<std::int8_t>(bytes, type, order);
  if (type.bytes == 2) return decode_integers<std::int16_t>(bytes, type, order);
  if (type.bytes == 4) return decode_integers<std::int32_t>(bytes, type, order);
  return decode_integers<std::int64_t>(bytes, type, order);
}

}  // namespace infem::mesh_files
