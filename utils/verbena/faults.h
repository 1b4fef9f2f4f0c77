/* The launcher's look at --fault and VERBENA_FAULT. Each gives false after printing its reason. */
#ifndef VB_UTILS_VERBENA_FAULTS_H
#define VB_UTILS_VERBENA_FAULTS_H

#include <stdbool.h>

bool faults_check_spec(const char *what, const char *text);

/* Would the faults reach any of the run's devices, of which there are `count`? */
bool faults_check_devices(int count);

#endif
