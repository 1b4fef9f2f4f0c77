/* --check=fail: the launcher stays, so that no shell, make or mpirun can hide a finding. */
#ifndef VB_UTILS_VERBENA_VERDICT_H
#define VB_UTILS_VERBENA_VERDICT_H

#include <stdbool.h>

/*
 * If VERBENA_CHECK is fail, this returns in a child, and the parent ends as the child does unless
 * there were findings. False after a complaint.
 */
bool verdict_supervise(void);

#endif
