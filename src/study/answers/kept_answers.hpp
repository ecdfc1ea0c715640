#pragma once

#include <functional>

#include "inference/checkpoints.hpp"
#include "inference/posterior/information.hpp"
#include "model/description.hpp"

// Results that are saved once they are whole, so that a resumed run takes them as they are. Each `compute` gets a
// reporter at whose progress the run can be stopped. All is collective.
namespace infem {

[[nodiscard]] SensorFit kept_sensor_fit(Checkpoints& checkpoints, Reporter& reporter,
                                        const std::function<SensorFit(Reporter&)>& compute);

[[nodiscard]] VarianceSpread kept_variance_spread(const ModelDescription& description, Checkpoints& checkpoints,
                                                  Reporter& reporter,
                                                  const std::function<VarianceSpread(Reporter&)>& compute);

}  // namespace infem
