/*
 * Posting, polling and arming must make no system call and use no heap.
 *
 * A seccomp filter reports each of the test's system calls to a second thread, and this program's
 * allocator stands before libc's. Both count while `on_fast_path` is set. hfi must fail these
 * tests, as its sends go through the kernel: that shows that they can.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stream.h"

static atomic_uint system_calls, heap_calls;
static atomic_int last_system_call, listener = -1;
static atomic_bool counter_ready;

#define COUNTED(type, name, real, parameters, ...)                                                 \
	extern type libc_##name parameters __asm__("__libc_" #real);                               \
	__attribute__((visibility("default"))) type name parameters                                \
	{                                                                                          \
		heap_calls += on_fast_path;                                                        \
		return libc_##name(__VA_ARGS__);                                                   \
	}

COUNTED(void *, malloc, malloc, (size_t size), size)
COUNTED(void *, calloc, calloc, (size_t count, size_t size), count, size)
COUNTED(void *, realloc, realloc, (void *old, size_t size), old, size)
COUNTED(void *, memalign, memalign, (size_t alignment, size_t size), alignment, size)
COUNTED(void *, aligned_alloc, memalign, (size_t alignment, size_t size), alignment, size)

__attribute__((visibility("default"))) int posix_memalign(void **to, size_t alignment, size_t size)
{
	*to = memalign(alignment, size);
	return *to ? 0 : ENOMEM;
}

/*
 * The watched thread cannot even wake a lock's waiter without this one, which so must wait for no
 * lock. The model's shim takes the loader's lock to find ioctl(), at the first call.
 */
static void *count_system_calls(void *unused)
{
	ioctl(-1, SECCOMP_IOCTL_NOTIF_RECV, NULL);
	counter_ready = true;
	while (listener < 0)
		usleep(100);
	for (;;) {
		struct seccomp_notif call = { 0 };
		struct seccomp_notif_resp answer = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };

		/* Either of these fails if a signal interrupts the call, which then comes again. */
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;
		if (on_fast_path) {
			system_calls++;
			last_system_call = call.data.nr;
		}
		answer.id = call.id;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	}
	return unused;
}

/* The filter binds only this thread. It needs Linux 5.5. */
static void watch(void)
{
	struct sock_filter report = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
	struct sock_fprog filter = { 1, &report };
	pthread_t counter;

	expect_ok(pthread_create(&counter, NULL, count_system_calls, NULL));
	peer_await(counter_ready);
	expect_ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			   &filter);
	if (listener < 0)
		peer_fail("seccomp cannot report system calls: %m");
}

static void expect_nothing_counted(void)
{
	if (system_calls || heap_calls)
		peer_fail("%u system calls (the last is number %d) and %u allocations",
			  system_calls, last_system_call, heap_calls);
}

static void play(struct stream *stream, unsigned rounds)
{
	struct round round;

	for (unsigned i = 0; i < rounds; i++) {
		stream_draw(stream, &round);
		stream_play(stream, &round);
	}
}

static void run(struct shape shape)
{
	struct stream *stream = new_stream(shape);

	watch();
	play(stream, 60);
	expect_ok(FAST_PATH(ibv_req_notify_cq(stream->sends.cq, 0)));
	expect_ok(FAST_PATH(ibv_req_notify_cq(stream->receives.cq, 1)));
	play(stream, 5);
	move_to(stream->end, IBV_QPS_ERR);
	stream->failed = true;
	play(stream, 5);
	expect_nothing_counted();
}

static void posted(struct shape shape)
{
	run(shape);
}
FOR_EACH_SHAPE(posted);
PEER_CASE(posted, with_a_cursor, 1, (struct shape){ RC_SHAPE, .extended_polls = true });

static void built(struct shape shape)
{
	run(shape);
}
FOR_EACH_SHAPE(built, .builders = true, .extended_polls = true, .timestamps = true);
PEER_CASE(built, in_a_thread_domain, 1,
	  (struct shape){ RC_SHAPE, .builders = true, .thread_domain = true });

/* Too long for any buffer on a provider's stack. */
PEER_TEST(a_long_list, 1)
{
	const uint32_t length = 500;
	struct endpoint *endpoint = new_endpoint(RC(.depth = length));
	struct ibv_send_wr *list = new_memory(length * sizeof(*list)), *bad;

	for (uint32_t i = 0; i < length; i++)
		list[i] = (struct ibv_send_wr){ .wr_id = i,
						.next = i + 1 < length ? &list[i + 1] : NULL,
						.opcode = IBV_WR_RDMA_WRITE };
	list[length - 1].send_flags = IBV_SEND_SIGNALED;
	bring_up(endpoint, IBV_QPS_RTS);
	watch();
	expect_ok(FAST_PATH(ibv_post_send(endpoint->qp, list, &bad)));
	expect_done(endpoint, length - 1);
	expect_nothing_counted();
}
