/* soft0: the engine over the local link. */
#ifndef VB_SOFT_LOCAL_DEVICE_H
#define VB_SOFT_LOCAL_DEVICE_H

#include "libibverbs/provider.h"

struct soft_engine;

/* For any device's request: sets up the process's engine, and finds its fabric. */
int local_engine_prepare(const char *call, struct soft_engine **engine);

int local_device_request(const char *argument, struct vb_device **device);

#endif
