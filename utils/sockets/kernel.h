/* The kernel itself, past every wrapper. */
#ifndef VB_UTILS_SOCKETS_KERNEL_H
#define VB_UTILS_SOCKETS_KERNEL_H

#include <sys/syscall.h>

/* A system call, which is no cancellation point. */
long kernel_call(long number, const long arguments[static 6]);

#define KERNEL(name, ...) kernel_call(SYS_##name, (const long[6]){ __VA_ARGS__ })

/* The POLL* events that hold for a kernel descriptor. */
short kernel_events(int fd, short events);
/* An integer option of SOL_SOCKET, or -1. */
int kernel_option(int fd, int name);
void kernel_set_option(int fd, int name, int value);

#endif
