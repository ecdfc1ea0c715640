#pragma once

#include "study/stages/run.hpp"

// The stages of a run, each in a file of its own. study/run.cpp puts them in order. All are collective.
namespace infem {

void run_forward_stage(Run& run, const ParameterValue& at);
/// Locates the probes.
void run_setup_stage(Run& run);
void run_synthetic_data_stage(Run& run);
/// An optimiser that stops short is a SolveError, thrown once its best iterate is written.
void run_map_stage(Run& run, const MapOptions& options);
void run_eigenpairs_stage(Run& run, const EigenOptions& options);
void run_posterior_stage(Run& run, const LaplaceRequest& request);
void run_gaussian_check_stage(Run& run, const LaplaceRequest& request);
void run_predictions_stage(Run& run, const PredictRequest& request);
/// The last stage. Unless the file has a [laplace] table, it runs that of the eigenpairs if the kernel needs them.
void run_mcmc_stage(Run& run, const McmcOptions& options);
/// After the forward stage: the values of the quantities at its parameters.
void run_quantities_stage(Run& run, const PredictRequest& request, const ParameterValue& at);

// For use within `Run::compute`. These make what is not there, or no longer.

/// Also sets `Findings::OnDevice::problem`. It is the largest thing held, so reset `point` there after use.
const Linearization& linearization_at_map(Run& run);
Eigenpairs& eigenpairs_of(Run& run, const EigenOptions& options);
/// It takes over the eigenpairs. Its prior is that of the groups of ranks, if there are any.
const LaplacePosterior& posterior_of(Run& run, const LaplaceRequest& request);

}  // namespace infem
