// Takes double precision, shared memory and a barrier to get right.
INFEM_KERNEL(256) void known_answer(double step, INFEM_GLOBAL double* values) {
  INFEM_SHARED double ramp[256];
  ramp[INFEM_THREAD_X] = 1 + step * INFEM_THREAD_X;
  INFEM_BARRIER();
  values[INFEM_THREAD_X] = ramp[255 - INFEM_THREAD_X];
}
