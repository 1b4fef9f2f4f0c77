/*
 * A large copy on two cores. Whether the peer takes its half is a race, which a busy machine never
 * lets it win. So here the copy's owner is held in its own system call until the peer has.
 */
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/behaviour/support/traffic.h"

#define SHORTEST (48 * KIB)
#define LONGEST (160 * KIB + 13)
/* The split moves once the peer has been first 32 times. */
#define ROUNDS 34

static _Atomic bool watching, is_owner;
/* The length of this process's first large copy in a round. */
static _Atomic size_t copied;

/* The local link makes its copies through this function. */
__attribute__((no_sanitize("address"))) long syscall(long number, ...)
{
	static long (*_Atomic next)(long, ...);
	va_list arguments;
	void *words[6];

	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, void *);
	va_end(arguments);
	if (!next)
		next = dlsym(RTLD_NEXT, "syscall");

	if ((number == SYS_process_vm_readv || number == SYS_process_vm_writev) && watching) {
		const struct iovec *there = words[3];

		if (!copied && there->iov_len > KIB) {
			copied = there->iov_len;
			if (is_owner)
				peer_wait(peer_rank() ^ 1);
		}
	}
	return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* Before the device's thread starts, which inherits it. */
static void take_own_processor(void)
{
	cpu_set_t allowed, one;
	int skip = peer_rank();

	assert_return_code(sched_getaffinity(0, sizeof(allowed), &allowed), errno);
	if (CPU_COUNT(&allowed) < 2)
		peer_skip("a half is taken only by another processor, and there is one");
	CPU_ZERO(&one);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed) && !skip--)
			CPU_SET(cpu, &one);
	}
	assert_return_code(sched_setaffinity(0, sizeof(one), &one), errno);
}

static void require_cross_process_copy(struct remote remote)
{
	char byte;
	const struct iovec here = { &byte, 1 }, there = { (void *)(uintptr_t)remote.address, 1 };

	if (process_vm_readv(peer_pid(peer_rank() ^ 1), &here, 1, &there, 1, 0) < 0)
		peer_skip("this machine forbids cross-process copy: %m");
}

static void take_half(const struct endpoint *endpoint)
{
	peer_await((expect_empty(endpoint->recv_cq), copied));
	/* If the device's thread has taken it, this waits for that thread's lock. */
	expect_empty(endpoint->recv_cq);
}

/* Moves `size` bytes at `offset` of the source to the same place in the destination. */
static void share_copy(const struct endpoint *endpoint, const struct buffer *buffer,
		       struct work work, size_t offset, size_t size)
{
	bool is_destination = is_requester() == fetches(work.opcode);

	work.local = slice(buffer, offset, size);
	work.remote = remote_at(work.remote, (int64_t)offset);
	copied = 0;
	if (is_destination)
		fill_blank(buffer->bytes, buffer->size);
	if (is_requester()) {
		peer_wait(RESPONDER);
		post_chain(endpoint, &work, 1);
	} else {
		if (is_send(work.opcode))
			post_receive(endpoint, 0, work.local);
		peer_wake(REQUESTER);
	}

	if (!is_owner) {
		take_half(endpoint);
		if (is_destination)
			expect_blank(buffer->bytes + offset + size - 8, 8);
		peer_wake(peer_rank() ^ 1);
	}
	if (is_requester())
		expect_done(endpoint, 0);
	else if (is_send(work.opcode))
		expect_received(endpoint, 0, size);
	peer_barrier();

	if (is_destination) {
		expect_blank(buffer->bytes, offset);
		expect_pattern(buffer->bytes + offset, size, PATTERN(1) + offset);
		expect_blank(buffer->bytes + offset + size, buffer->size - offset - size);
	}
}

static void the_peer_takes_its_half(enum ibv_wr_opcode opcode)
{
	struct work work = { .opcode = opcode };
	struct endpoint *endpoint;
	struct buffer *buffer;
	size_t even = 0;

	setenv("VERBENA_PTRACEABLE", "on", 1);
	take_own_processor();
	endpoint = connect_pair(RC());
	buffer = new_pattern_buffer(LONGEST + 4 * KIB, PATTERN(1));
	work.remote = swap_buffers(buffer);
	require_cross_process_copy(work.remote);
	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	is_owner = is_requester() != is_send(opcode);
	watching = true;

	share_copy(endpoint, buffer, work, 4 * KIB - 1, SHORTEST);
	for (int round = 1; round < ROUNDS; round++) {
		share_copy(endpoint, buffer, work, 5, LONGEST);
		even = even ?: copied;
	}
	assert_true(is_owner ? copied < even : copied > even);
}
PEER_CASE(the_peer_takes_its_half, of_a_write, 2, IBV_WR_RDMA_WRITE);
PEER_CASE(the_peer_takes_its_half, of_a_read, 2, IBV_WR_RDMA_READ);
PEER_CASE(the_peer_takes_its_half, of_a_send, 2, IBV_WR_SEND);
