/* What lies beneath: the kernel, and librdmacm, which is loaded for the first TCP connection. */
#ifndef VB_UTILS_SOCKETS_LIBRARY_H
#define VB_UTILS_SOCKETS_LIBRARY_H

#include <rdma/rsocket.h>
#include <sys/syscall.h>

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

/* A system call that passes every wrapper by, and is no cancellation point. */
long kernel_call(long number, const long arguments[static 6]);

#define KERNEL(name, ...) kernel_call(SYS_##name, (const long[6]){ __VA_ARGS__ })

/* The POLL* events that hold for a kernel descriptor. */
short kernel_events(int fd, short events);
/* An integer option of SOL_SOCKET, or -1. */
int kernel_option(int fd, int name);
void kernel_set_option(int fd, int name, int value);

#endif
