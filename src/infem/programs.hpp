#pragma once

#include "infem/traced.hpp"

// Parts of a residual that are more than a formula.
namespace infem::api {}  // namespace infem::api
