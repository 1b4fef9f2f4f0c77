/*
 * Private exports for libverbena-sockets.so, which cannot sleep in rpoll(): a TCP program may jump
 * out of a signal handler, and must then leave no frame of this library behind.
 */
#ifndef VB_LIBRDMACM_RSOCKET_EMBED_H
#define VB_LIBRDMACM_RSOCKET_EMBED_H

#include <stdbool.h>

/* Has `changed` called at each edge until rclose(), in any thread and under the socket's lock. */
int vb_rsocket_watch(int fd, void (*changed)(void *data, short events), void *data);

/* The POLL* events that hold. With `arm`, a later change is an edge or makes `fd` readable. */
short vb_rsocket_events(int fd, bool arm);

#endif
