/* softroceN: RoCEv2 on a network interface, from unprivileged UDP sockets. */
#ifndef VB_SOFT_ROCE_DEVICE_H
#define VB_SOFT_ROCE_DEVICE_H

#include "libibverbs/provider.h"

int roce_device_request(const char *interface, struct vb_device **device);

#endif
