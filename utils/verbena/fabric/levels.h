/* How high each node stands in a tree, for drawing. */
#ifndef VB_UTILS_VERBENA_FABRIC_LEVELS_H
#define VB_UTILS_VERBENA_FABRIC_LEVELS_H

#include "utils/verbena/fabric/subnet.h"

/*
 * By node index; the caller frees it. Leaf switches have level 1, and the others one more for each
 * hop from a leaf. An adapter is one below its lowest switch.
 */
unsigned int *levels_assign(const struct subnet *subnet);

#endif
