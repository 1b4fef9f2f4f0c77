/*
 * Access to registered memory for a peer. The program may have unmapped or protected it since, and
 * that must give an error, not a signal. Each call is one system call and no cancellation point, so
 * a run of packets is best copied at once. Memory given to a socket call needs none of this.
 */
#ifndef VB_SOFT_NET_GUARD_H
#define VB_SOFT_NET_GUARD_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

/*
 * Copies the link's own `parts`, at most IOV_MAX, end to end into registered memory. With `last`,
 * they end a write, whose final word lands whole and after the rest.
 */
bool net_guard_store(void *registered, const struct iovec *parts, int count, bool last);

/* Fills the link's own `parts` from registered memory. */
bool net_guard_load(const struct iovec *parts, int count, const void *registered);

/* Can it be touched now? For a checksum of memory that is not copied. */
bool net_guard_probe(const void *registered, size_t length, bool write);

#endif
