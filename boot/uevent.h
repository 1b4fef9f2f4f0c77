/* The kernel's word that an RDMA device was added or renamed. */
#ifndef VB_BOOT_UEVENT_H
#define VB_BOOT_UEVENT_H

#include <stdbool.h>

/* Gives a descriptor to poll, or complains and gives -1. */
int boot_uevent_open(void);

/* Reads what is waiting. Might the devices have changed? */
bool boot_uevent_drain(int fd);

#endif
