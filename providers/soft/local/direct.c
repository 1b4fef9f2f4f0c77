/*
 * Copies name the peer by the id of its helper thread, not of its process. Exec ends that thread
 * before the new program has any memory, so a copy that races with it fails rather than landing in
 * the wrong program.
 */
#include "providers/soft/local/direct.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "providers/soft/local/halves.h"

/* The end of a write, which we store after both halves. Handing that over is slower. */
#define ENDING ((uint32_t)VB_CACHE_LINE)

bool local_direct_call(struct local_peer *peer, bool write, const struct iovec *parts, int count,
		       uint64_t remote, size_t length)
{
	const struct iovec there = { (void *)(uintptr_t)remote, length };
	/* Not through libc, where a sanitizer would take the adapter's access for the program's. */
	long copied = syscall(write ? SYS_process_vm_writev : SYS_process_vm_readv,
			      (pid_t)peer->helper, parts, (unsigned long)count, &there, 1UL, 0UL);

	/* The peer has changed its credentials, or a filter has been installed since. */
	if (copied < 0 && (errno == EPERM || errno == ENOSYS))
		peer->copy = LOCAL_COPY_UNTRIED;
	return copied == (long)length;
}

bool local_direct_probe(struct local_peer *peer)
{
	uint64_t nonce = 0;
	const struct iovec here = { &nonce, sizeof(nonce) };
	bool works;

	if (!local_peer_alive(peer))
		return false;
	errno = ESRCH;
	works = local_direct_call(peer, false, &here, 1, peer->nonce_address, sizeof(nonce)) &&
		nonce == peer->id;
	if (!works)
		vb_log(VB_LOG_INFO, "soft0: no cross-process copy to a peer (%m); using the ring");
	peer->copy = works ? LOCAL_COPY_WORKS : LOCAL_COPY_FORBIDDEN;
	return works;
}

static bool write_tail_last(struct local_peer *peer, struct soft_buffers *buffers, uint64_t remote,
			    size_t length)
{
	const struct iovec *tail;

	soft_buffers_split_tail(buffers, (uintptr_t)remote + length,
				buffers->parts[buffers->count - 1]);
	if (SOFT_PARTS_LAND_IN_ORDER || buffers->count == 1)
		return local_direct_call(peer, true, buffers->parts, buffers->count, remote,
					 length);

	tail = &buffers->parts[buffers->count - 1];
	length -= tail->iov_len;
	if (!local_direct_call(peer, true, buffers->parts, buffers->count - 1, remote, length))
		return false;
	vb_fence();
	return local_direct_call(peer, true, tail, 1, remote + length, tail->iov_len);
}

/* The peer is offered the second half. What it leaves of that is then in `buffers`. */
static bool copy_most(const struct local_reach *reach, uint32_t offset, uint32_t *length,
		      uint64_t *remote, struct soft_buffers *buffers)
{
	struct iovec *part = &buffers->parts[0];
	uint32_t done = local_halves_split(reach->peer, *remote, *length);
	bool write = reach->access == IBV_ACCESS_REMOTE_WRITE;
	uint32_t kept = write && offset + *length == reach->length ? ENDING : 0;
	const struct iovec first = { part->iov_base, done };
	const struct iovec second = { (char *)part->iov_base + done, *length - done - kept };
	struct local_slot *offer = local_halves_offer(reach, offset + done, second);
	enum local_half outcome;
	bool copied;

	if (!offer)
		return true;
	copied = local_direct_call(reach->peer, write, &first, 1, *remote, done);
	outcome = local_halves_collect(reach, offer, second);
	if (outcome == LOCAL_HALF_COPIED)
		done = *length - kept;
	*part = (struct iovec){ (char *)part->iov_base + done, *length - done };
	*remote += done;
	*length -= done;
	return copied && outcome != LOCAL_HALF_AWAITED;
}

static bool copy_by_calls(const struct local_reach *reach, uint32_t offset, uint32_t length,
			  uint64_t remote, struct soft_buffers *buffers)
{
	struct local_peer *peer = reach->peer;

	if (!local_direct_possible(peer))
		return false;
	if (length >= LOCAL_HALVES_FROM && buffers->count == 1 &&
	    !copy_most(reach, offset, &length, &remote, buffers))
		return false;
	if (!length)
		return true;
	if (reach->access == IBV_ACCESS_REMOTE_WRITE)
		return write_tail_last(peer, buffers, remote, length);
	return local_direct_call(peer, false, buffers->parts, buffers->count, remote, length);
}

bool local_direct_copy(const struct local_reach *reach, uint32_t offset, uint32_t length,
		       struct soft_buffers *buffers)
{
	bool write = reach->access == IBV_ACCESS_REMOTE_WRITE;
	struct local_place place;
	bool copied = local_direct_enter(reach, offset, length, &place);

	if (copied && !place.mapped)
		copied = copy_by_calls(reach, offset, length, place.remote, buffers);
	else if (copied && write)
		soft_store_tail_last(place.mapped, buffers->parts, length);
	else if (copied)
		soft_load(buffers->parts, buffers->count, place.mapped);
	local_direct_leave(reach);
	/* A peer that has seen a write may end at once. */
	if (write)
		return copied;
	/* What was read is good only if its owner lives, and has not flushed the QP meanwhile. */
	atomic_thread_fence(memory_order_acquire);
	return copied && local_terms_hold(reach->peer, reach->terms) &&
	       local_peer_alive(reach->peer);
}
