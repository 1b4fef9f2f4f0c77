/* What the wrappers of several subjects share. */
#ifndef VB_UTILS_SOCKETS_WRAP_H
#define VB_UTILS_SOCKETS_WRAP_H

#include <errno.h>

#include "utils/preload/wrap.h"
#include "utils/sockets/handover.h"
#include "utils/sockets/kernel.h"
#include "utils/sockets/library.h"
#include "utils/sockets/table.h"

/* The number is about to be closed, or the kernel has just given it to something new. */
void descriptor_forget(int fd);

/* CLOSE_RANGE_CLOEXEC, which old headers lack. */
#define ONLY_MARK 4

/* What comes before close(), close_range(), dup2() and fcntl(), however they are called. */
void descriptor_before_closing(int fd);
void descriptor_before_closing_range(unsigned first, unsigned last);
void descriptor_before_replacing(int from, int to);
void descriptor_before_fcntl(int fd, int command, long argument);

/*
 * The child of vfork() has our memory but descriptors of its own, so it must change no slot. If
 * this is one, that has the parent's connections handed over, and returns true.
 */
bool process_is_borrowed(void);

#endif
