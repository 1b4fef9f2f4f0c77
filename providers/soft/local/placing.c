#include "providers/soft/local/placing.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "providers/soft/local/serve.h"
#include "providers/soft/local/shared_memory.h"

#define WHOLE (LOCAL_FIRST | LOCAL_LAST)
/* With its tail split off, a write has up to three. */
#define MOST_PARTS (3 * LOCAL_BURST_WRITES)
/* 32 MiB, which takes longer to carry than a huge page to make. */
#define BULK_PIECES 1024U
#define MOST_HUGE 8U
#define PAGE 4096U

struct burst {
	uint8_t *staging;
	uint32_t writes;
	int count;
	/* Where each write ends in `staging`. */
	uint32_t ends[LOCAL_BURST_WRITES];
	struct iovec parts[MOST_PARTS];
};

static bool move(const struct local_inbox *in, long call, const struct iovec *parts, int count,
		 const uint8_t *shared)
{
	/* Not through libc, where these are cancellation points. */
	return syscall(call, in->fd, parts, count, (long)(shared - (uint8_t *)in->ring), 0L) ==
	       (long)soft_parts_size(parts, count);
}

static uint32_t count_huge(void)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < local_node.attached_count; i++)
		count += local_node.attached[i]->in.huge;
	return count;
}

/* The kernel copies a file page by page, so a ring that has carried much becomes one huge page. */
static void note_bulk(struct local_inbox *in, uint32_t length)
{
	if (length == LOCAL_PIECE && in->pieces < BULK_PIECES && ++in->pieces == BULK_PIECES)
		in->huge =
			count_huge() < MOST_HUGE && local_shared_make_huge(in->fd, LOCAL_RING_FILE);
}

/* Fetches data from the requester's core. A CPU reads ahead within each page, so all go abreast. */
static void warm(const volatile uint8_t *data, uint32_t length)
{
	for (uint32_t line = 0; line < vb_min(length, PAGE); line += VB_CACHE_LINE) {
		for (uint32_t at = line; at < length; at += PAGE)
			(void)data[at];
	}
}

bool local_place(struct local_inbox *in, char *to, const uint8_t *from, uint32_t length, bool last)
{
	struct soft_buffers target;

	note_bulk(in, length);
	warm(from, length);
	target.count = 1;
	target.parts[0] = (struct iovec){ to, length };
	if (last)
		soft_buffers_split_tail(&target, (uintptr_t)to + length,
					(struct iovec){ (void *)from, length });
	if (SOFT_PARTS_LAND_IN_ORDER)
		return move(in, SYS_preadv, target.parts, target.count, from);

	for (int i = 0; i < target.count; from += target.parts[i++].iov_len) {
		vb_fence();
		if (!move(in, SYS_preadv, &target.parts[i], 1, from))
			return false;
	}
	return true;
}

bool local_fetch(struct local_inbox *in, uint8_t *to, char *from, uint32_t length)
{
	note_bulk(in, length);
	return move(in, SYS_pwritev, &(struct iovec){ from, length }, 1, to);
}

static void add(struct burst *burst, char *to, const uint8_t *from, uint32_t length)
{
	uint32_t at = burst->writes ? burst->ends[burst->writes - 1] : 0;
	struct soft_buffers target;

	vb_copy(burst->staging + at, from, length);
	burst->ends[burst->writes++] = at + length;
	target.count = 1;
	target.parts[0] = (struct iovec){ to, length };
	soft_buffers_split_tail(&target, (uintptr_t)to + length,
				(struct iovec){ burst->staging + at, length });
	for (int i = 0; i < target.count; i++)
		burst->parts[burst->count++] = target.parts[i];
}

static bool is_small_write(const struct local_request *request)
{
	return request->kind == LOCAL_RC && request->actions == SOFT_WRITES &&
	       (request->flags & WHOLE) == WHOLE && request->length &&
	       request->length <=
		       ((request->flags & LOCAL_INLINE) ? LOCAL_INLINE_WRITE : LOCAL_BURST_WRITE) &&
	       request->data_at <= LOCAL_ARENA - request->length;
}

/* Adds the next request, if it is the same QP's next small write and its key grants it. */
static bool add_next(struct burst *burst, const struct local_inbox *in,
		     const struct local_call *call)
{
	const struct local_slot *slot = local_inbox_peek_ahead(in, burst->writes);
	const struct local_request *first = &call->request;
	const struct soft_key *key;
	struct local_request request;
	union local_body body;

	if (!slot)
		return false;
	request = slot->request;
	body = slot->body;
	atomic_signal_fence(memory_order_seq_cst);
	if (!is_small_write(&request) || request.target != first->target ||
	    request.source != first->source || request.psn != first->psn + burst->writes ||
	    body.transfer.length != request.length)
		return false;
	key = soft_keys_check(&local_node.engine.keys, body.transfer.key, call->qp->soft.pd_number,
			      body.transfer.address, request.length,
			      IBV_ACCESS_REMOTE_WRITE | SOFT_KEY_PLAIN);
	if (!key)
		return false;
	add(burst, soft_region_at(&key->region, body.transfer.address),
	    (request.flags & LOCAL_INLINE) ? body.transfer.bytes
					   : &in->ring->arena[request.data_at],
	    request.length);
	return true;
}

bool local_place_burst(struct local_peer *peer, struct local_call *call, char *to,
		       const uint8_t *from)
{
	struct local_inbox *in = &peer->in;
	const struct soft_qp *soft = &call->qp->soft;
	struct burst burst;
	uint32_t stored = 0;
	long bytes;

	/* A capture and a counter must each see every write. */
	if (!SOFT_PARTS_LAND_IN_ORDER || !is_small_write(&call->request) ||
	    !local_inbox_peek_ahead(in, 1) || soft->target || soft->tallied ||
	    peer->serve == local_serve_captured)
		return local_place(in, to, from, call->request.length,
				   call->request.flags & LOCAL_LAST);
	burst.staging = in->ring->staging;
	burst.writes = 0;
	burst.count = 0;
	add(&burst, to, from, call->request.length);
	while (burst.writes < LOCAL_BURST_WRITES && add_next(&burst, in, call))
		continue;

	bytes = syscall(SYS_preadv, in->fd, burst.parts, burst.count,
			(long)offsetof(struct local_ring, staging), 0L);
	/* One that has met a missing page is met again as the first, and refused then. */
	while (stored < burst.writes && (long)burst.ends[stored] <= bytes)
		stored++;
	if (!stored)
		return false;
	in->head += stored - 1;
	call->request.psn += stored - 1;
	return true;
}
