/* The whole life of each kind of object, from side.h's steps: work for a test to disturb. */
#ifndef VB_TESTS_ERRAND_H
#define VB_TESTS_ERRAND_H

#include "side.h"

/* Listens, stops, and takes the same port again. */
void errand_listen(void);
/* Opens the device, makes and queries objects of each kind, and closes it. */
void errand_objects(void);
/*
 * Both peers call it. They connect, send, write and read with every byte checked, and disconnect.
 * The round chooses the sizes, the kind of memory and who listens.
 */
void errand_traffic(unsigned round);
/* All of those. */
void errand(unsigned round);

#endif
