#pragma once

#include <string>
#include <vector>

#include "study/output/sensor_tables.hpp"
#include "study/report/pictures/gallery.hpp"
#include "study/summary.hpp"

// The parts of the page, each in a file of its own. One with nothing to say is empty. None makes an MPI call.
namespace infem::report {

/// Why not to trust the result, or what has been checked.
Html verdict_section(const Summary& summary, const ProblemFile& file);
Html fields_section(const Gallery& gallery, const ModelDescription& model);
/// The probes and the parameters with regions.
Html values_section(const Summary& summary);
Html predictions_section(const Summary& summary);
/// `columns` are those of the table of the sensors' fit.
Html fit_figures(const ProblemFile& file, const std::vector<Quantity>& columns);
Html fit_section(const Summary& summary, const Html& figures);
Html convergence_section(const Summary& summary, const ProblemFile& file);
Html posterior_section(const Summary& summary);
Html chains_section(const Summary& summary);
/// The document as a problem file would have it, with long lists cut.
Html definition_listing(const TomlValue& document);
Html problem_section(const Summary& summary, const Html& listing);
Html hardware_section(const Summary& summary, double report_seconds);

Html style_sheet();

/// So many standard deviations on each side of its mean hold 95 % of a Gaussian.
inline constexpr double stds_of_95_percent = 1.96;

}  // namespace infem::report
