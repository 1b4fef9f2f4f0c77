/* Event channels as descriptors, acknowledgements, and moving between channels. */
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/rsocket.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "support.h"

/* Long enough for a call that wrongly does not wait to have returned. */
#define GRACE_MS 50
#define RACES 10
#define UNREAD_EVENTS 20000

static struct rdma_cm_id *with_an_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id = new_id(channel, RDMA_PS_TCP);

	assert_ok(rdma_resolve_addr(id, NULL, address(host, 1), TIMEOUT_MS));
	await_event(channel);
	return id;
}

PEER_TEST(the_descriptor_shows_what_waits, 1)
{
	struct rdma_event_channel *channel = new_channel();
	struct pollfd watch = { .fd = channel->fd, .events = POLLIN };
	struct epoll_event ready = { .events = EPOLLIN };
	struct rdma_cm_id *first, *second;
	struct rdma_cm_event *event;
	int epoll = epoll_create1(0);

	assert_true(fcntl(channel->fd, F_GETFD) & FD_CLOEXEC);
	assert_ok(fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, channel->fd, &ready));
	assert_fails(rdma_get_cm_event(channel, &event), EAGAIN, "non-blocking");
	assert_int_equal(rpoll(&watch, 1, 0), 0);

	first = with_an_event(channel);
	second = with_an_event(channel);
	assert_int_equal(rpoll(&watch, 1, -1), 1);
	assert_int_equal(watch.revents, POLLIN);
	expect(first, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_int_equal(epoll_wait(epoll, &ready, 1, PEER_WAIT_MS), 1);
	expect(second, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_int_equal(epoll_wait(epoll, &ready, 1, 0), 0);
	assert_fails(rdma_get_cm_event(channel, &event), EAGAIN, "");
}

PEER_TEST(destroying_an_id_withdraws_its_events, 1)
{
	struct rdma_event_channel *channel = new_channel();
	struct rdma_cm_id *first = with_an_event(channel), *second = with_an_event(channel);

	destroy(first);
	expect(second, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_false(has_event(channel));
}

static void ignore(int number)
{
	(void)number;
}

PEER_TEST(a_signal_interrupts_the_wait, 1)
{
	const struct itimerval often = { { 0, 5000 }, { 0, 5000 } };
	struct rdma_event_channel *channel = new_channel();
	struct rdma_cm_event *event;

	assert_ok(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL));
	assert_ok(setitimer(ITIMER_REAL, &often, NULL));
	assert_fails(rdma_get_cm_event(channel, &event), EINTR, "interrupted by a signal");
	assert_ok(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL));
}

static void *wait_for_ever(void *channel)
{
	struct rdma_cm_event *event;

	rdma_get_cm_event(channel, &event);
	return NULL;
}

static void cancel(pthread_t thread)
{
	void *result;

	assert_ok(pthread_cancel(thread));
	assert_ok(pthread_join(thread, &result));
	assert_ptr_equal(result, PTHREAD_CANCELED);
}

PEER_TEST(a_waiting_thread_can_be_cancelled, 1)
{
	struct rdma_event_channel *channel = new_channel();
	pthread_t thread;

	assert_ok(pthread_create(&thread, NULL, wait_for_ever, channel));
	cancel(thread);
	expect(with_an_event(channel), RDMA_CM_EVENT_ADDR_RESOLVED);
}

PEER_TEST(an_event_thread_may_outlive_its_channel, 1)
{
	struct rdma_event_channel *channel = new_channel();
	struct rdma_cm_event *event;
	pthread_t thread;

	rdma_destroy_event_channel(channel);
	assert_fails(rdma_get_cm_event(channel, &event), EBADF, "destroyed");
	assert_ok(pthread_create(&thread, NULL, wait_for_ever, channel));
	cancel(thread);
}

static void *find_it_destroyed(void *channel)
{
	struct rdma_cm_event *event;

	assert_fails(rdma_get_cm_event(channel, &event), EBADF, "destroyed");
	return NULL;
}

PEER_TEST(a_late_thread_gets_ebadf_and_no_new_channels_event, 1)
{
	struct rdma_event_channel *old = new_channel();
	struct rdma_cm_id *id;
	pthread_t thread;

	rdma_destroy_event_channel(old);
	id = with_an_event(new_channel());
	assert_ptr_not_equal(id->channel, old);
	assert_ok(pthread_create(&thread, NULL, find_it_destroyed, old));
	peer_await(!pthread_tryjoin_np(thread, NULL));
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
}

static _Atomic pid_t waiter;

static void *wait_as_the_waiter(void *channel)
{
	waiter = gettid();
	return wait_for_ever(channel);
}

static bool waiter_is_reading(void)
{
	char path[64], text[16] = "";
	long call;
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", waiter);
	fd = open(path, O_RDONLY);
	if (fd < 0)
		return false;
	assert_return_code(read(fd, text, sizeof(text) - 1), errno);
	close(fd);
	call = strtol(text, NULL, 10);
	return text[0] != 'r' && (call == SYS_read || call == SYS_ppoll);
}

/* A restarted read() looks its descriptor up again, so the number must not be another's by then. */
PEER_TEST(a_waiting_thread_takes_no_new_channels_event, 1)
{
	const struct sigaction restart = { .sa_handler = ignore, .sa_flags = SA_RESTART };
	struct rdma_event_channel *old = new_channel();
	struct rdma_cm_id *id;
	pthread_t thread;
	int fd = old->fd;

	assert_ok(sigaction(SIGUSR1, &restart, NULL));
	assert_ok(pthread_create(&thread, NULL, wait_as_the_waiter, old));
	peer_await(waiter_is_reading());
	rdma_destroy_event_channel(old);
	id = with_an_event(new_channel());
	assert_ok(pthread_kill(thread, SIGUSR1));
	peer_sleep_ms(GRACE_MS);
	assert_true(has_event(id->channel));
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	cancel(thread);
	assert_int_equal(fcntl(fd, F_GETFD), -1);
}

static atomic_int signals_handled;

static void count_signal(int number)
{
	(void)number;
	signals_handled++;
}

/* Asks the kernel, since TSan puts off a handler until a restarted read() returns. */
static bool waiter_has_taken_its_signals(void)
{
	char path[64], text[4096] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%d/status", waiter);
	fd = open(path, O_RDONLY);
	assert_return_code(fd, errno);
	assert_return_code(read(fd, text, sizeof(text) - 1), errno);
	close(fd);
	return strstr(text, "SigPnd:\t0000000000000000");
}

static void *wait_until_interrupted(void *channel)
{
	struct rdma_cm_event *event;

	waiter = gettid();
	assert_fails(rdma_get_cm_event(channel, &event), EINTR, "interrupted");
	return NULL;
}

PEER_TEST(only_a_handler_without_sa_restart_ends_the_wait, 1)
{
	const struct sigaction restart = { .sa_handler = count_signal, .sa_flags = SA_RESTART };
	pthread_t thread;

	assert_ok(sigaction(SIGUSR1, &restart, NULL));
	assert_ok(sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = ignore }, NULL));
	assert_ok(pthread_create(&thread, NULL, wait_until_interrupted, new_channel()));
	for (int sent = 1; sent <= 3; sent++) {
		peer_await(waiter_is_reading());
		assert_ok(pthread_kill(thread, SIGUSR1));
		peer_await(waiter_has_taken_its_signals());
	}
	peer_await(waiter_is_reading());
	assert_ok(pthread_kill(thread, SIGUSR2));
	peer_await(!pthread_tryjoin_np(thread, NULL));
	assert_true(signals_handled > 0);
}

PEER_TEST(an_edge_triggered_watcher_sees_each_event, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);
	struct epoll_event ready = { .events = EPOLLIN | EPOLLET };
	struct rdma_cm_event *event;
	int epoll = epoll_create1(0);

	assert_ok(fcntl(id->channel->fd, F_SETFL, O_NONBLOCK));
	assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, id->channel->fd, &ready));
	for (int step = 0; step < 3; step++) {
		if (step == 0)
			assert_ok(rdma_resolve_addr(id, NULL, address(host, 1), TIMEOUT_MS));
		else if (step == 1)
			assert_ok(rdma_write_cm_event(id, RDMA_CM_EVENT_USER, 0, 0));
		else
			assert_ok(rdma_resolve_route(id, TIMEOUT_MS));
		assert_int_equal(epoll_wait(epoll, &ready, 1, PEER_WAIT_MS), 1);
		assert_ok(rdma_get_cm_event(id->channel, &event));
		assert_ok(rdma_ack_cm_event(event));
		assert_fails(rdma_get_cm_event(id->channel, &event), EAGAIN, "");
		assert_int_equal(epoll_wait(epoll, &ready, 1, 0), 0);
	}
}

static void *destroy_soon(void *id)
{
	peer_sleep_ms(1);
	destroy(id);
	return NULL;
}

/* The unread events keep the channel's destroyer busy with the id until the other thread comes. */
PEER_TEST(destroying_a_channel_races_with_destroying_its_id, 1)
{
	/* So that using a freed id crashes without a sanitizer too. */
	mallopt(M_PERTURB, 0xa5);
	for (int round = 0; round < RACES; round++) {
		struct rdma_event_channel *channel = new_channel();
		struct rdma_cm_id *id = listen_at(channel, RDMA_PS_TCP, host, 0);
		uint16_t port = port_of(id);
		pthread_t thread;

		for (int i = 0; i < UNREAD_EVENTS; i++)
			assert_ok(rdma_write_cm_event(id, RDMA_CM_EVENT_USER, 0, 0));
		assert_ok(pthread_create(&thread, NULL, destroy_soon, id));
		rdma_destroy_event_channel(channel);
		assert_ok(pthread_join(thread, NULL));
		destroy(listen_at(NULL, RDMA_PS_TCP, host, port));
	}
}

static atomic_bool acknowledged;

static void *acknowledge_late(void *event)
{
	peer_sleep_ms(GRACE_MS);
	acknowledged = true;
	assert_ok(rdma_ack_cm_event(event));
	return NULL;
}

static void waits_for_the_acknowledgement(bool migrating)
{
	struct rdma_cm_id *id = with_an_event(new_channel());
	pthread_t thread;

	assert_ok(pthread_create(&thread, NULL, acknowledge_late, next_event(id->channel)));
	assert_ok(migrating ? rdma_migrate_id(id, new_channel()) : rdma_destroy_id(id));
	assert_true(acknowledged);
	assert_ok(pthread_join(thread, NULL));
}
PEER_CASE(waits_for_the_acknowledgement, to_destroy, 1, false);
PEER_CASE(waits_for_the_acknowledgement, to_migrate, 1, true);

PEER_TEST(migrating_moves_waiting_events, 1)
{
	struct rdma_event_channel *from = new_channel(), *to = new_channel();
	struct rdma_cm_id *stays = with_an_event(from), *moves = with_an_event(new_channel());

	assert_ok(rdma_migrate_id(moves, from));
	assert_ok(rdma_migrate_id(moves, to));
	assert_ptr_equal(moves->channel, to);
	expect(stays, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_false(has_event(from));
	expect(moves, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_ok(rdma_resolve_route(moves, TIMEOUT_MS));
	expect(moves, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

PEER_TEST(migrating_a_listener_moves_its_requests, 1)
{
	struct rdma_event_channel *from = new_channel(), *to = new_channel();
	struct rdma_cm_id *listener = listen_at(from, RDMA_PS_TCP, host, 0), *request;
	struct rdma_cm_id *caller = route_to(to, RDMA_PS_TCP, host, port_of(listener));

	assert_ok(rdma_connect(caller, without_qp()));
	await_event(from);
	assert_ok(rdma_migrate_id(listener, to));
	assert_false(has_event(from));
	rdma_destroy_event_channel(from);
	request = take_request(to);
	assert_ptr_equal(request->channel, to);
	destroy(request);
	expect_status(caller, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
}

PEER_TEST(migrating_to_and_from_synchronous, 1)
{
	struct rdma_event_channel *channel = new_channel();
	struct rdma_cm_id *id = new_id(channel, RDMA_PS_TCP);
	int own;

	assert_ok(rdma_migrate_id(id, NULL));
	assert_fails(rdma_migrate_id(id, NULL), EINVAL, "synchronous already");
	own = id->channel->fd;
	assert_ok(rdma_resolve_addr(id, NULL, address(host, 1), TIMEOUT_MS));
	assert_int_equal(id->event->event, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_ok(rdma_migrate_id(id, channel));
	assert_null(id->event);
	assert_int_equal(fcntl(own, F_GETFD), -1);
	assert_ok(rdma_resolve_route(id, TIMEOUT_MS));
	expect(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

PEER_TEST(the_program_writes_an_event, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);
	struct rdma_cm_event *event;

	assert_fails(rdma_write_cm_event(id, RDMA_CM_EVENT_ESTABLISHED, 0, 0), EINVAL,
		     "RDMA_CM_EVENT_ESTABLISHED");
	assert_ok(rdma_write_cm_event(id, RDMA_CM_EVENT_USER, 3, 0x1122334455667788));
	event = take_event(id->channel, RDMA_CM_EVENT_USER, 3);
	assert_ptr_equal(event->id, id);
	assert_int_equal(event->param.arg, 0x1122334455667788);
	assert_ok(rdma_ack_cm_event(event));
}

PEER_TEST(events_have_names, 1)
{
	assert_string_equal(rdma_event_str(RDMA_CM_EVENT_ADDR_RESOLVED),
			    "RDMA_CM_EVENT_ADDR_RESOLVED");
	for (int type = 0; type <= RDMA_CM_EVENT_INTERNAL; type++)
		assert_memory_equal(rdma_event_str(type), "RDMA_CM_EVENT_", 14);
	assert_string_equal(rdma_event_str(RDMA_CM_EVENT_INTERNAL + 1), "UNKNOWN EVENT");
	assert_string_equal(rdma_event_str(-1), "UNKNOWN EVENT");
}
