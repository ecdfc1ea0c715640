#pragma once

#include "infem/definition.hpp"
#include "study/input/toml_value.hpp"

// A program's problem becomes the tree that a problem file does, so one reader checks both.
namespace infem::api {

/// Keys that are not given are left out. Throws InputError.
TomlValue to_document(const Value& value);
TomlValue to_document(const Definition& definition);

}  // namespace infem::api
