/* What the core's files call in each other. */
#ifndef VB_SOFT_IWARP_INTERNAL_H
#define VB_SOFT_IWARP_INTERNAL_H

#include "providers/soft/iwarp/core/fault.h"
#include "providers/soft/iwarp/core/rdmap.h"
#include "providers/soft/requester.h"
#include "providers/soft/responder.h"

/* The sink that reads name. It is no key, as an answer can only be for the oldest read. */
#define RDMAP_SINK_STAG 0x100U
/* Some adapters take STag 0 to be privileged, even in an empty message. */
#define RTR_STAG 1U
/* The end of a write, which must land whole and after the rest. */
#define RDMAP_LAST_WORD 8U

/* terminate.c. These end the stream for the engine's cause. */

/* Only records it. The caller fails the QP. */
void rdmap_end(struct rdmap *rdmap, enum iwarp_end how) VB_COLD;
/* Tells the peer too. `fpdu` is the one at fault, or NULL. A live QP gets QP_FATAL. */
void rdmap_terminate(struct rdmap *rdmap, enum rdmap_fault fault, const uint8_t *fpdu) VB_COLD;
/* The same for the engine's refusal of `length` bytes at `offset` of `stag`. */
void rdmap_refuse_access(struct rdmap *rdmap, enum soft_verdict verdict, const uint8_t *fpdu,
			 uint32_t stag, uint64_t offset, uint32_t length) VB_COLD;
/* A request fails here. Any before it are flushed. */
void rdmap_fail_request(struct rdmap *rdmap, uint32_t request, enum ibv_wc_status status) VB_COLD;
void rdmap_take_terminate(struct rdmap *rdmap, const uint8_t *payload, uint32_t length) VB_COLD;

/* The peer has broken the protocol with the segment in hand. */
#define RDMAP_VIOLATION(rdmap, fault, ...)                                                         \
	(soft_because((rdmap)->qp->engine, "the peer sent " __VA_ARGS__),                          \
	 rdmap_terminate(rdmap, fault, (rdmap)->in.header), false)

/* These are for the segment in hand. False if it has ended the stream, or must wait. */

/* admit.c: checks its header. */
bool rdmap_admit(struct rdmap *rdmap);

/* messages.c */

/* Finds the place of part of a payload that has a sink. */
bool rdmap_locate(struct rdmap *rdmap, uint32_t at, uint32_t length, struct soft_buffers *buffers);
/* Stores such a payload's bytes from `in.placed` on. Unless `final`, more of it follows. */
bool rdmap_place(struct rdmap *rdmap, const uint8_t *data, uint32_t length, bool final);
/* Carries it out. `data` is its payload from `in.placed` on, and its CRC is right. */
bool rdmap_deliver(struct rdmap *rdmap, const uint8_t *data);

/* framer.c */

/* Adds what it can to the batch. */
void rdmap_frame(struct rdmap *rdmap);
/* These two make the stream's first FPDU. */
void rdmap_frame_rtr(struct rdmap *rdmap);
void rdmap_answer_rtr(struct rdmap *rdmap, const uint8_t *request);
/* The engine's cause is why `request` will fail. No more requests are framed. */
void rdmap_doom(struct rdmap *rdmap, uint32_t request, enum ibv_wc_status status) VB_COLD;
/* Carries out the peer's atomic. False if that has ended the stream. */
bool rdmap_do_atomic(struct rdmap *rdmap, struct rdmap_fetch *fetch);

static inline void rdmap_explain_fault(struct soft_qp *qp, const struct iovec *part)
{
	soft_because(qp->engine, "the %zu bytes at %p are not mapped, or are protected",
		     part->iov_len, part->iov_base);
}

/* Is its payload for registered memory? */
static inline bool rdmap_has_sink(const struct ddp_segment *segment)
{
	return segment->tagged || rdmap_is_send(segment->opcode);
}

/* The request that an answer must be for: all before it are done. */
static inline struct soft_send *rdmap_oldest(const struct rdmap *rdmap, uint16_t actions)
{
	const struct soft_send_queue *queue = &rdmap->qp->sq;
	struct soft_send *send = soft_send_at(queue, queue->completed);

	return queue->completed != queue->sent && (send->actions & actions) ? send : NULL;
}

static inline struct rdmap_fetch *rdmap_fetch_at(struct rdmap *rdmap, uint32_t index)
{
	return &rdmap->fetches[(rdmap->out.oldest + index) % IWARP_MAX_READS];
}

static inline bool rdmap_is_small(const struct rdmap *rdmap, uint32_t length)
{
	return length <= vb_min(RDMAP_SMALL, rdmap->out.max_payload / 2);
}

#endif
