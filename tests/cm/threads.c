/* Many threads at once, and fork. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "support.h"

#define THREADS 8
#define CALLS_EACH 25
#define FORKS 20

static pthread_barrier_t start;
static struct rdma_cm_id *listener;
static uint16_t port;

static void run_threads(void *(*function)(void *), void **results)
{
	pthread_t threads[THREADS];

	pthread_barrier_init(&start, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		assert_ok(pthread_create(&threads[i], NULL, function, NULL));
	for (int i = 0; i < THREADS; i++)
		assert_ok(pthread_join(threads[i], &results[i]));
}

static void *make_the_first_call(void *unused)
{
	(void)unused;
	pthread_barrier_wait(&start);
	return listen_at(NULL, RDMA_PS_TCP, host, 0)->verbs;
}

PEER_TEST(the_first_call_from_many_threads, 2)
{
	void *contexts[THREADS];

	run_threads(make_the_first_call, contexts);
	assert_non_null(contexts[0]);
	for (int i = 1; i < THREADS; i++)
		assert_ptr_equal(contexts[i], contexts[0]);
}

static void *call_repeatedly(void *unused)
{
	for (int i = 0; i < CALLS_EACH; i++) {
		struct rdma_cm_id *id = route_to(NULL, RDMA_PS_TCP, server_host, port);

		add_qp(id);
		assert_ok(rdma_connect(id, NULL));
		assert_ok(rdma_disconnect(id));
		destroy(id);
	}
	return unused;
}

/* One thread may destroy an id while another still has an earlier event of it. */
static void *serve(void *unused)
{
	static atomic_int established, ended;

	for (;;) {
		struct rdma_cm_event *event, seen;

		assert_ok(rdma_get_cm_event(listener->channel, &event));
		seen = *event;
		if (seen.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			add_qp(seen.id);
			assert_ok(rdma_accept(seen.id, NULL));
		}
		established += seen.event == RDMA_CM_EVENT_ESTABLISHED;
		assert_ok(rdma_ack_cm_event(event));
		assert_int_equal(seen.status, 0);
		if (seen.event == RDMA_CM_EVENT_USER) {
			assert_int_equal(established, THREADS * CALLS_EACH);
			return unused;
		}
		if (seen.event != RDMA_CM_EVENT_DISCONNECTED)
			continue;
		destroy(seen.id);
		if (++ended < THREADS * CALLS_EACH)
			continue;
		for (int i = 0; i < THREADS; i++)
			assert_ok(rdma_write_cm_event(listener, RDMA_CM_EVENT_USER, 0, 0));
	}
}

PEER_TEST(threads_share_a_listeners_channel, 2)
{
	void *results[THREADS];

	if (is_server())
		listener = listen_at(new_channel(), RDMA_PS_TCP, host, 0);
	port = peer_swap_value(is_server() ? port_of(listener) : 0);
	run_threads(is_server() ? serve : call_repeatedly, results);
}

static void connect_to_the_parent(void *inherited)
{
	struct rdma_cm_id *old = inherited, *id;
	struct rdma_event_channel *channel = old->channel;

	assert_false(has_event(channel));
	assert_fails(rdma_disconnect(old), EINVAL, "parent process");
	destroy(old);
	destroy(listener);
	assert_fails(rdma_bind_addr(new_id(channel, RDMA_PS_TCP), address(host, port)), EADDRINUSE,
		     on_softiwarp() ? "is taken" : "holds");
	id = route_to(channel, RDMA_PS_TCP, host, port);
	add_qp(id);
	assert_ok(rdma_connect(id, NULL));
	expect(id, RDMA_CM_EVENT_ESTABLISHED);
	assert_ok(rdma_disconnect(id));
}

PEER_TEST(a_child_starts_afresh_and_leaves_the_parent_alone, 2)
{
	struct rdma_cm_id *id = connect_pair(), *request;
	pid_t child;

	if (is_server()) {
		listener = listen_at(new_channel(), RDMA_PS_TCP, host, 0);
		port = port_of(listener);
		assert_ok(rdma_write_cm_event(id, RDMA_CM_EVENT_USER, 0, 0));
		child = peer_fork(connect_to_the_parent, id);
		request = take_request(listener->channel);
		add_qp(request);
		assert_ok(rdma_accept(request, NULL));
		expect(request, RDMA_CM_EVENT_ESTABLISHED);
		expect(request, RDMA_CM_EVENT_DISCONNECTED);
		peer_join(child);
		expect(id, RDMA_CM_EVENT_USER);
	}
	exchange(id);
	assert_false(has_event(id->channel));
}

static void connect_to_itself(void *unused)
{
	struct rdma_cm_id *own = listen_at(new_channel(), RDMA_PS_TCP, host, 0);

	(void)unused;
	connect_here(route_to(new_channel(), RDMA_PS_TCP, host, port_of(own)), own);
}

static atomic_bool forked;

/* Allocates nothing after its start, since a sanitizer's allocator does not survive such a fork. */
static void *keep_the_locks_busy(void *id)
{
	struct rdma_cm_event *event;

	pthread_barrier_wait(&start);
	while (!forked) {
		set_flag(id, RDMA_OPTION_ID_REUSEADDR, 1);
		assert_fails(rdma_get_cm_event(((struct rdma_cm_id *)id)->channel, &event), EAGAIN,
			     "");
	}
	return NULL;
}

PEER_TEST(forking_while_another_thread_is_inside, 1)
{
	struct rdma_cm_id *id = route_to(new_channel(), RDMA_PS_TCP, host, 1);
	pthread_t thread;

	assert_ok(fcntl(id->channel->fd, F_SETFL, O_NONBLOCK));
	pthread_barrier_init(&start, NULL, 2);
	assert_ok(pthread_create(&thread, NULL, keep_the_locks_busy, id));
	pthread_barrier_wait(&start);
	for (int i = 0; i < FORKS; i++)
		peer_join(peer_fork(connect_to_itself, NULL));
	forked = true;
	assert_ok(pthread_join(thread, NULL));
}
