#define PEER_HELPER
#include "events.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

bool is_readable(int fd, int within_ms)
{
	struct pollfd watch = { .fd = fd, .events = POLLIN };
	int ready;

	do
		ready = poll(&watch, 1, within_ms);
	while (ready < 0 && errno == EINTR);
	assert_return_code(ready, errno);
	assert_int_equal(watch.revents & ~POLLIN, 0);
	return ready;
}

void make_non_blocking(int fd)
{
	assert_return_code(fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK), errno);
}

void arm(struct ibv_cq *cq)
{
	expect_ok(ibv_req_notify_cq(cq, 0));
}

struct ibv_cq *(next_cq_event)(struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq;
	void *context;

	if (!is_readable(channel->fd, PEER_WAIT_MS))
		peer_fail("no completion event came");
	expect_ok(ibv_get_cq_event(channel, &cq, &context));
	assert_ptr_equal(context, cq);
	ibv_ack_cq_events(cq, 1);
	return cq;
}

void(expect_no_cq_event)(struct ibv_comp_channel *channel)
{
	if (is_readable(channel->fd, QUIET_MS))
		peer_fail("the completion channel is readable, with no event due");
}

/* The loop of ibv_get_cq_event(3): poll, arm, poll again, and only then sleep. */
struct ibv_wc(sleep_for_completion)(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	for (bool armed = false; !poll_one(cq, &wc); armed = !armed) {
		if (armed)
			assert_ptr_equal(next_cq_event(cq->channel), cq);
		else
			arm(cq);
	}
	expect_status(&wc, IBV_WC_SUCCESS);
	return wc;
}

struct ibv_async_event(next_async_event)(void)
{
	struct ibv_async_event event;

	if (!is_readable(device()->context->async_fd, PEER_WAIT_MS))
		peer_fail("no asynchronous event came");
	expect_ok(ibv_get_async_event(device()->context, &event));
	ibv_ack_async_event(&event);
	return event;
}

enum ibv_event_type next_event_of(const struct ibv_qp *qp)
{
	struct ibv_async_event event;

	do
		event = next_async_event();
	while (event.element.qp != qp);
	return event.event_type;
}

void(expect_async_event)(enum ibv_event_type type, const void *element)
{
	struct ibv_async_event event = next_async_event();

	if (event.event_type != type)
		peer_fail("the event is \"%s\", not \"%s\"", ibv_event_type_str(event.event_type),
			  ibv_event_type_str(type));
	assert_ptr_equal(event.element.qp, element);
}

void(expect_no_async_event)(void)
{
	if (is_readable(device()->context->async_fd, QUIET_MS))
		peer_fail("the event \"%s\" came, with none due",
			  ibv_event_type_str(next_async_event().event_type));
}

void(expect_rejection_event)(enum ibv_event_type type, const struct endpoint *responder)
{
	if (device_differs(NO_REJECTION_EVENTS)) {
		await_state(responder, IBV_QPS_ERR);
		expect_no_async_event();
	} else {
		expect_async_event(type, responder->qp);
	}
}

enum ibv_event_type event_for_refusal(enum ibv_wc_status status)
{
	return status == IBV_WC_REM_ACCESS_ERR	  ? IBV_EVENT_QP_ACCESS_ERR
	       : status == IBV_WC_REM_INV_REQ_ERR ? IBV_EVENT_QP_REQ_ERR
						  : IBV_EVENT_QP_FATAL;
}

struct destruction {
	void *object;
	atomic_bool started;
	atomic_bool finished;
};

static void *destroy_in_thread(void *argument)
{
	struct destruction *destruction = argument;

	destruction->started = true;
	destroy(destruction->object);
	destruction->finished = true;
	return NULL;
}

void expect_destruction_to_wait(void *object, void (*acknowledge)(void *), void *argument)
{
	struct destruction destruction = { .object = object };
	pthread_t thread;

	expect_ok(pthread_create(&thread, NULL, destroy_in_thread, &destruction));
	peer_await(destruction.started);
	peer_sleep_ms(QUIET_MS);
	assert_false(destruction.finished);
	acknowledge(argument);
	peer_await(destruction.finished);
	expect_ok(pthread_join(thread, NULL));
}
