/* The engine's terms as packets have them, for the wire and for a capture of the local link. */
#ifndef VB_SOFT_ROCE_OPERATION_H
#define VB_SOFT_ROCE_OPERATION_H

#include "providers/soft/responder.h"
#include "providers/soft/roce/core/packet.h"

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

VB_INLINE uint8_t roce_read_response_operation(bool first, bool last)
{
	if (last)
		return first ? ROCE_READ_RESPONSE_ONLY : ROCE_READ_RESPONSE_LAST;
	return first ? ROCE_READ_RESPONSE_FIRST : ROCE_READ_RESPONSE_MIDDLE;
}

static inline uint8_t roce_syndrome_of(enum soft_verdict verdict, uint8_t rnr_timer)
{
	static const uint8_t syndromes[] = {
		[SOFT_ACCEPTED] = ROCE_ACK_NO_CREDITS,
		[SOFT_INVALID_REQUEST] = ROCE_NAK_INVALID_REQUEST,
		[SOFT_ACCESS_ERROR] = ROCE_NAK_ACCESS,
		[SOFT_OPERATION_ERROR] = ROCE_NAK_OPERATION,
	};

	if (verdict == SOFT_NO_RECEIVE)
		return ROCE_RNR_NAK | (rnr_timer & ~ROCE_SYNDROME_KIND);
	return syndromes[verdict];
}

/* `swap` is a flush request's: see providers/builders.h. */
static inline uint32_t roce_feth_of(uint64_t swap)
{
	return (swap & ROCE_FETH_PLACEMENT) | (uint32_t)(uint8_t)(swap >> 8)
						      << ROCE_FETH_LEVEL_SHIFT;
}

#endif
