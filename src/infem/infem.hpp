#pragma once

// All of infem's C++ interface. docs/cpp.md is its manual.
#include "infem/definition.hpp"
#include "infem/errors.hpp"
#include "infem/hardware.hpp"
#include "infem/log.hpp"
#include "infem/problem.hpp"
#include "infem/programs.hpp"
#include "infem/stored.hpp"
#include "infem/study.hpp"
#include "infem/traced.hpp"

namespace infem {
// Write infem::Problem. The inner namespace only keeps these names apart from those inside the library.
using namespace api;
}  // namespace infem
