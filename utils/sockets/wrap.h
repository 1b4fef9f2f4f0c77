/* What the wrappers of several subjects share. */
#ifndef VB_UTILS_SOCKETS_WRAP_H
#define VB_UTILS_SOCKETS_WRAP_H

#include <errno.h>

#include "utils/preload/wrap.h"
#include "utils/sockets/handover.h"
#include "utils/sockets/library.h"
#include "utils/sockets/table.h"

/* The number is about to be closed, or the kernel has just given it to something new. */
void descriptor_forget(int fd);

/*
 * The child of vfork() has our memory but descriptors of its own, so it must change no slot. If
 * this is one, that has the parent's connections handed over, and returns true.
 */
bool process_is_borrowed(void);

#endif
