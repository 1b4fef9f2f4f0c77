/* Our libraries, for a trial's work. `verbena` is not linked to them; see probe.c. */
#ifndef VB_UTILS_VERBENA_CALLS_H
#define VB_UTILS_VERBENA_CALLS_H

#include <infiniband/verbena.h>
#include <rdma/rdma_cma.h>

#include "utils/verbena/trial.h"

#define CALLS_CM "librdmacm.so.1"

/* Each ends the trial if the library or the function is missing. */
void calls_load(const char *directory, const char *library);
void *calls_find(const char *function);

/* Calls a library's function, as a step of the trial. */
#define CALL(function, ...) ((__typeof__(&(function)))calls_find(#function))(__VA_ARGS__)

/* Fails the trial with the library's reason. */
bool calls_fail(void);

/* Gives NULL after failing the trial. */
struct ibv_context *calls_open(const char *device);

#endif
