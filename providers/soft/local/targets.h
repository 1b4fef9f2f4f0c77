/* The fabric's XRC domains and targets: the link's struct soft_xrc_ops. */
#ifndef VB_SOFT_LOCAL_TARGETS_H
#define VB_SOFT_LOCAL_TARGETS_H

#include "providers/soft/link.h"

extern const struct soft_xrc_ops local_xrc_ops;

/* Does that other process still have its place, and so whatever it held? */
bool local_targets_know(uint64_t id);

/* This process leaves the fabric, or is a forked child. */
void local_targets_forget(bool forked);

#endif
