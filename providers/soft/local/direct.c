/*
 * Copies name the peer by the id of its helper thread, not of its process. Exec ends that thread
 * before the new program has any memory, so a copy that races with it fails rather than landing in
 * the wrong program.
 */
#include "providers/soft/local/direct.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool copy(const struct local_peer *peer, bool write, const struct iovec *parts, int count,
		 void *remote, size_t length)
{
	const struct iovec there = { remote, length };

	/* Not through libc, where a sanitizer would take the adapter's access for the program's. */
	return syscall(write ? SYS_process_vm_writev : SYS_process_vm_readv, (pid_t)peer->helper,
		       parts, (unsigned long)count, &there, 1UL, 0UL) == (long)length;
}

bool local_direct_probe(struct local_peer *peer)
{
	uint64_t nonce = 0;
	const struct iovec here = { &nonce, sizeof(nonce) };
	bool works;

	if (!local_peer_alive(peer))
		return false;
	errno = ESRCH;
	works = copy(peer, false, &here, 1, (void *)(uintptr_t)peer->nonce_address,
		     sizeof(nonce)) &&
		nonce == peer->id;
	if (!works)
		vb_log(VB_LOG_INFO, "soft0: no cross-process copy to a peer (%m); using the ring");
	peer->copy = works ? LOCAL_COPY_WORKS : LOCAL_COPY_FORBIDDEN;
	return works;
}

static bool write_tail_last(const struct local_peer *peer, struct soft_buffers *buffers,
			    char *remote, size_t length)
{
	const struct iovec *tail;

	soft_buffers_split_tail(buffers, (uintptr_t)remote + length,
				buffers->parts[buffers->count - 1]);
	if (SOFT_PARTS_LAND_IN_ORDER || buffers->count == 1)
		return copy(peer, true, buffers->parts, buffers->count, remote, length);

	tail = &buffers->parts[buffers->count - 1];
	length -= tail->iov_len;
	if (!copy(peer, true, buffers->parts, buffers->count - 1, remote, length))
		return false;
	vb_fence();
	return copy(peer, true, tail, 1, remote + length, tail->iov_len);
}

/* The address in the peer of the whole transfer, if the peer allows it now; or NULL. */
static char *resolve(const struct local_qp *qp, const struct soft_send *send)
{
	struct local_segment *segment = qp->peer->segment;
	struct local_grant *grant = &segment->grants[soft_key_index(send->remote.key)];
	uint32_t access =
		(send->actions & SOFT_WRITES) ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ;
	struct soft_region region;

	if (!send->remote.key || !(qp->terms.rights & access) ||
	    atomic_load_explicit(&segment->generations[qp->terms.gate], memory_order_relaxed) !=
		    qp->terms.generation ||
	    atomic_load_explicit(&grant->key, memory_order_acquire) != send->remote.key)
		return NULL;
	region = grant->region;
	if (!soft_region_grants(&region, qp->terms.pd, send->remote.address, send->length, access))
		return NULL;
	return soft_region_at(&region, send->remote.address);
}

bool local_direct_copy(struct local_qp *qp, const struct soft_send *send, uint32_t offset,
		       uint32_t length, struct soft_buffers *buffers)
{
	struct local_peer *peer = qp->peer;
	_Atomic uint64_t *mark = &peer->out.ring->copying;
	bool copied = false;
	char *remote;

	atomic_store_explicit(mark,
			      local_copying(send->remote.key, qp->soft.attr.dest_qp_num,
					    (uint8_t)qp->terms.generation),
			      memory_order_relaxed);
	/* Pairs with the fence in grants.c: we see a revocation, or it waits for our mark. */
	vb_fence();
	remote = resolve(qp, send);
	if (remote && local_peer_alive(peer)) {
		remote += offset;
		if (send->actions & SOFT_READS)
			copied = copy(peer, false, buffers->parts, buffers->count, remote, length);
		else
			copied = write_tail_last(peer, buffers, remote, length);
		/* The peer has changed its credentials, or a filter has been installed since. */
		if (!copied && (errno == EPERM || errno == ENOSYS))
			peer->copy = LOCAL_COPY_UNTRIED;
	}
	atomic_store_explicit(mark, 0, memory_order_release);
	/* A peer that has seen a write may end at once, but only a living one vouches for a read.
	 */
	return copied && ((send->actions & SOFT_WRITES) || local_peer_alive(peer));
}
