/* softiwarpN: iWARP on a network interface, over the kernel's TCP. */
#ifndef VB_SOFT_IWARP_DEVICE_H
#define VB_SOFT_IWARP_DEVICE_H

#include "libibverbs/provider.h"

int iwarp_device_request(const char *interface, struct vb_device **device);

/* What VERBENA_IWARP_CRC said when the devices were listed. */
bool iwarp_wants_crc(void);

#endif
