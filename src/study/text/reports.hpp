#pragma once

#include <string>

#include "study/study.hpp"

// What the user reads, as whole lines.
namespace infem {

/// Such as "m at (0.5, 0.5)", without a line break.
std::string probe_name(const ProbeSummary& probe, const ProblemSummary& problem);
std::string model_report(const ProblemSummary& problem);
/// That, and the hardware.
std::string problem_report(const ProblemSummary& problem, const HardwareSummary& hardware);
/// Step 0 brings the table's heading.
std::string newton_row(const NewtonStep& step, double seconds);
std::string stage_report(const StageSummary& stage);
std::string closing_report(const Summary& summary, const std::string& folder);
std::string verification_report(const DerivativeCheck& check);

}  // namespace infem
