/* librdmacm, which is loaded for the first TCP connection. */
#ifndef VB_UTILS_SOCKETS_LIBRARY_H
#define VB_UTILS_SOCKETS_LIBRARY_H

#include <rdma/rsocket.h>

#include "libibverbs/explain.h"
#include "librdmacm/rsocket/embed.h"

/* clang-format off */
#define LIBRARY_FUNCTIONS(each)                                                                    \
	each(rsocket) each(rbind) each(rlisten) each(raccept) each(rconnect) each(rclose)          \
	each(rgetsockname) each(rgetpeername) each(rgetsockopt) each(rsetsockopt) each(rfcntl)     \
	each(rsendmsg) each(rrecvmsg) each(rsend) each(rrecv) each(rpoll) each(vb_rsocket_watch)   \
	each(vb_rsocket_events) each(vb_log)
/* clang-format on */

#define LIBRARY_MEMBER(name) __typeof__ (&(name))(name);

extern struct library {
	LIBRARY_FUNCTIONS(LIBRARY_MEMBER)
} library;

/* False if VERBENA_SOCKETS is off. */
bool library_wanted(void);
bool library_load(void);

#endif
