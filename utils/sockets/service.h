/* The one thread that sets connections up and hands them over, whatever the program is doing. */
#ifndef VB_UTILS_SOCKETS_SERVICE_H
#define VB_UTILS_SOCKETS_SERVICE_H

#include <stdbool.h>

/* Inside a guard. False if there can be no thread, or no new connection may move. */
bool service_start(void);
void service_ring(void);
/* The descriptor that rings it, which is always writable; or -1. */
int service_bell(void);
/* Closes an rsocket, unless it is -1, which it leaves behind. */
void service_close(int *fd);

/* No connection moves to RDMA after this. */
void service_refuse(void);
/* The program is closing our descriptors: hands all over, and ends the thread for good. */
void service_stop(void);
void service_forget_parent(void);

#endif
