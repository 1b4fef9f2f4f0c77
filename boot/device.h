/* The kernel's RDMA devices, and the protocols that they speak. */
#ifndef VB_BOOT_DEVICE_H
#define VB_BOOT_DEVICE_H

#include <stdbool.h>

#include "libibverbs/uverbs/admin.h"

#define BOOT_CLASS "/sys/class/infiniband"
/* Of a device's name, with its terminator. */
#define BOOT_NAME_SIZE 64

enum boot_protocol {
	BOOT_INFINIBAND,
	BOOT_ROCE,
	BOOT_IWARP,
	BOOT_OPA,
	/* Such as EFA's and usNIC's. */
	BOOT_OTHER,
	BOOT_PROTOCOLS
};

#define BOOT_ANY_PROTOCOL ((1U << BOOT_PROTOCOLS) - 1)

extern const char *const boot_protocol_names[BOOT_PROTOCOLS];

/* Complains if it fails. */
bool boot_device_find(const char *name, struct vb_admin_device *device);

/* Gives a bit for each protocol of any port, or complains and gives 0. */
unsigned int boot_device_protocols(const char *name);

/* Calls `visit` with the name of every device. Did all of the calls return true? */
bool boot_device_each(bool (*visit)(const char *name, void *argument), void *argument);

#endif
