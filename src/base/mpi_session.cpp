#include "base/mpi_session.hpp"

#include <mpi.h>

namespace infem {

MpiSession::MpiSession() {
  int running = 0;
  MPI_Initialized(&running);
  if (running != 0) return;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  started_ = true;
}

MpiSession::~MpiSession() {
  if (started_) MPI_Finalize();
}

}  // namespace infem
