#pragma once

#include "infem/definition.hpp"
#include "infem/hardware.hpp"
#include "study/study.hpp"

namespace infem::api {

/// Throws InputError. Collective.
StudyRequest make_request(const Definition& definition, const Hardware& hardware, const Communicator& ranks);

/// `request` is what `summary` came from.
HardwareReport make_report(const HardwareSummary& summary, const Hardware& request, int rank);

}  // namespace infem::api
