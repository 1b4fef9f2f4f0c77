#ifndef VB_SOFT_ROCE_OPERATION_H
#define VB_SOFT_ROCE_OPERATION_H

#include "providers/soft/roce/core/packet.h"
#include "providers/soft/send_queue.h"

/* The operation of one packet of a send or a write. */
VB_INLINE uint8_t roce_message_operation(uint16_t actions, bool first, bool last)
{
	uint8_t base = (actions & SOFT_SENDS) ? ROCE_SEND_FIRST : ROCE_WRITE_FIRST;

	if (!last)
		return base + (first ? ROCE_SEND_FIRST : ROCE_SEND_MIDDLE);
	if (actions & SOFT_INVALIDATES)
		return first ? ROCE_SEND_ONLY_INVALIDATE : ROCE_SEND_LAST_INVALIDATE;
	return base + (first ? ROCE_SEND_ONLY : ROCE_SEND_LAST) + !!(actions & SOFT_IMMEDIATE);
}

#endif
