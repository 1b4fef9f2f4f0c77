/* A connection's end is reported though no memory is left. This program has its own allocator. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "support.h"

static atomic_bool starving, starving_wholly;
static atomic_uint refused;

/* The loader calls it before a sanitizer is ready. */
__attribute__((visibility("default"), no_sanitize("address", "thread"))) void *calloc(size_t count,
										      size_t size)
{
	void *memory;

	if (starving) {
		refused++;
		errno = ENOMEM;
		return NULL;
	}
	memory = reallocarray(NULL, count, size);
	return memory ? memset(memory, 0, count * size) : NULL;
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define HAS_MALLOC false
#else
#define HAS_MALLOC true

void *__libc_malloc(size_t size);

__attribute__((visibility("default"))) void *malloc(size_t size)
{
	if (!starving_wholly)
		return __libc_malloc(size);
	errno = ENOMEM;
	return NULL;
}
#endif

PEER_TEST(disconnected_comes_on_both_sides, 2)
{
	struct rdma_cm_id *id = connect_pair();

	starving = true;
	peer_barrier();
	if (is_server())
		assert_ok(rdma_disconnect(id));
	expect(id, RDMA_CM_EVENT_DISCONNECTED);
	expect(id, RDMA_CM_EVENT_TIMEWAIT_EXIT);
	starving = false;
	assert_true(refused >= 2);
}

PEER_TEST(rejected_comes_with_its_private_data, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	struct rdma_cm_event *event;

	if (is_server()) {
		id = take_request(id->channel);
		peer_barrier();
		peer_wait(CLIENT);
		assert_ok(rdma_reject(id, pattern(), 148));
		return;
	}
	assert_ok(rdma_connect(id, without_qp()));
	peer_barrier();
	starving = true;
	peer_wake(SERVER);
	event = take_event(id->channel, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
	starving = false;
	assert_private_data(event, 148, 148);
	assert_explained("no memory");
	assert_ok(rdma_ack_cm_event(event));
}

PEER_TEST(a_call_that_cannot_reserve_its_events_fails, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);

	starving = true;
	assert_fails(rdma_resolve_addr(id, NULL, address(host, 1), TIMEOUT_MS), ENOMEM, "memory");
	starving = false;
	assert_false(has_event(id->channel));
	assert_ok(rdma_resolve_addr(id, NULL, address(host, 1), TIMEOUT_MS));
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
}

/* More than a ring and the spare letters hold. */
#define CROWD 700
#define LENGTH 256

static void *trap;

static void wait_at_trap(int signal)
{
	(void)signal;
	peer_wake(SERVER);
	peer_wait(SERVER);
	mprotect(trap, LENGTH, PROT_READ);
}

/* The post stops as it reads the data, and this process serves nothing until the server says. */
static enum ibv_wc_status post_slowly(struct rdma_cm_id *id, enum ibv_wr_opcode opcode)
{
	struct ibv_mr *mr;
	uint64_t address = peer_swap_value(0);
	uint32_t key = (uint32_t)peer_swap_value(0);

	trap = mmap(NULL, LENGTH, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mr = rdma_reg_msgs(id, trap, LENGTH);
	assert_non_null(mr);
	assert_ok(sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = wait_at_trap }, NULL));
	assert_ok(mprotect(trap, LENGTH, PROT_NONE));
	assert_ok(opcode == IBV_WR_SEND
			  ? rdma_post_send(id, NULL, trap, LENGTH, mr, 0)
			  : rdma_post_write(id, NULL, trap, LENGTH, mr, 0, address, key));
	return next_completion(id->qp->send_cq).status;
}

static void end_connections_unheard(uint16_t port)
{
	struct rdma_event_channel *channel = new_channel();
	struct rdma_cm_id *crowd[CROWD];

	for (int i = 0; i < CROWD; i++)
		crowd[i] = route_to(channel, RDMA_PS_TCP, host, port);
	for (int i = 0; i < CROWD; i++)
		assert_ok(rdma_connect(crowd[i], without_qp()));
	starving_wholly = true;
	for (int i = 0; i < CROWD; i++)
		assert_ok(rdma_destroy_id(crowd[i]));
	starving_wholly = false;
}

/* The client is in mid-post when the server must drop it. The server gets the target's region. */
static struct ibv_mr *break_off_during(struct rdma_cm_id *id, enum ibv_wr_opcode opcode)
{
	struct ibv_buf *buffer;
	struct ibv_mr *mr;
	uint16_t port;

	if (!HAS_MALLOC)
		peer_skip("a sanitizer has replaced malloc()");
	exchange(id);
	if (!is_server()) {
		peer_swap_value(port_of(listen_at(new_channel(), RDMA_PS_TCP, host, 0)));
		assert_int_equal(post_slowly(id, opcode) == IBV_WC_SUCCESS, opcode != IBV_WR_SEND);
		return NULL;
	}
	port = (uint16_t)peer_swap_value(0);
	mr = rdma_reg_write(id, ibv_alloc_buf(id->pd, LENGTH, &buffer), LENGTH);
	assert_non_null(mr);
	assert_ok(rdma_post_recv(id, NULL, mr->addr, LENGTH, mr));
	peer_swap_value((uintptr_t)mr->addr);
	peer_swap_value(mr->rkey);
	peer_wait(CLIENT);
	end_connections_unheard(port);
	return mr;
}

PEER_TEST(a_send_of_a_dropped_peer_does_not_succeed, 2)
{
	struct rdma_cm_id *id = connect_pair();

	break_off_during(id, IBV_WR_SEND);
	expect(id, RDMA_CM_EVENT_DISCONNECTED);
	if (is_server())
		peer_wake(CLIENT);
}

static atomic_bool deregistered;

static void *deregister(void *mr)
{
	assert_ok(rdma_dereg_mr(mr));
	deregistered = true;
	return NULL;
}

PEER_TEST(a_deregistration_waits_for_a_dropped_peers_copy, 2)
{
	struct rdma_cm_id *id = connect_pair();
	struct ibv_mr *mr = break_off_during(id, IBV_WR_RDMA_WRITE);
	pthread_t thread;

	if (is_server()) {
		assert_ok(pthread_create(&thread, NULL, deregister, mr));
		peer_sleep_ms(100);
		assert_false(deregistered);
		peer_wake(CLIENT);
		assert_ok(pthread_join(thread, NULL));
	}
	expect(id, RDMA_CM_EVENT_DISCONNECTED);
}
