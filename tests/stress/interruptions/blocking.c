/* A thread that is blocked in each call gets signals, or is cancelled. No result may be lost. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "waits.h"

#define SIGNALS 10

struct waiter {
	const struct wait *wait;
	pthread_t thread;
	/* -1 until the call returns. */
	_Atomic int result;
};

static void *block(void *argument)
{
	struct waiter *waiter = argument;
	int result = waiter->wait->call();

	if (result == EINTR && !strstr(last_explanation(), "interrupted by a signal"))
		peer_fail("EINTR is explained as: %s", last_explanation());
	waiter->result = result;
	return NULL;
}

static void start(struct waiter *waiter, const struct wait *wait)
{
	*waiter = (struct waiter){ .wait = wait, .result = -1 };
	wait->prepare();
	expect_ok(pthread_create(&waiter->thread, NULL, block, waiter));
}

static void finish_undisturbed(struct waiter *waiter)
{
	assert_int_equal(waiter->result, -1);
	waiter->wait->release();
	peer_await(waiter->result != -1);
	expect_ok(waiter->result);
	expect_ok(pthread_join(waiter->thread, NULL));
	wait_finish();
}

static void get_result(const struct wait *wait)
{
	/* A lost result would block it. */
	alarm(PEER_WAIT_MS / 1000);
	expect_ok((wait->resume ?: wait->call)());
	alarm(0);
}

static void ignore(int number)
{
	(void)number;
}

static bool has_returned_despite(struct waiter *waiter, int number)
{
	pthread_kill(waiter->thread, number);
	usleep(100);
	return waiter->result != -1;
}

static void signal_it(const struct wait *wait, int number)
{
	struct waiter waiter;

	start(&waiter, wait);
	if (number == SIGUSR2 && !wait->steadfast) {
		peer_await(has_returned_despite(&waiter, number));
		expect_error(waiter.result, EINTR);
		expect_ok(pthread_join(waiter.thread, NULL));
		wait->release();
		get_result(wait);
		wait_finish();
		return;
	}
	for (int sent = 0; sent < SIGNALS; sent++)
		assert_false(has_returned_despite(&waiter, number));
	finish_undisturbed(&waiter);
}

/* The result comes after the thread has gone, or else just as it is cancelled. */
static void cancel_it(const struct wait *wait, bool racing, unsigned delay)
{
	struct waiter waiter;

	start(&waiter, wait);
	usleep(delay);
	if (racing)
		wait->release();
	expect_ok(pthread_cancel(waiter.thread));
	if (wait->steadfast) {
		usleep(delay);
		finish_undisturbed(&waiter);
		return;
	}
	peer_await(!pthread_tryjoin_np(waiter.thread, NULL));
	if (!racing) {
		assert_int_equal(waiter.result, -1);
		wait->release();
	}
	if (waiter.result == -1)
		get_result(wait);
	else
		expect_ok(waiter.result);
	wait_finish();
}

static void in(const struct wait *wait)
{
	const struct sigaction restart = { .sa_handler = ignore, .sa_flags = SA_RESTART };
	struct random random = random_stream(0);

	expect_zero(sigaction(SIGUSR1, &restart, NULL));
	expect_zero(sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = ignore }, NULL));
	for (unsigned round = 0; round < scaled(20); round++) {
		peer_note("a signal with SA_RESTART");
		signal_it(wait, SIGUSR1);
		peer_note("a signal without SA_RESTART");
		signal_it(wait, SIGUSR2);
		peer_note("cancellation");
		cancel_it(wait, false, random_below(&random, 500));
		peer_note("cancellation as the result comes");
		if (!wait->steadfast)
			cancel_it(wait, true, random_below(&random, 500));
	}
}
PEER_CASE(in, ibv_get_cq_event, 1, &cq_event);
PEER_CASE(in, ibv_get_async_event, 1, &async_event);
PEER_CASE(in, ibv_destroy_cq, 1, &cq_destruction);
PEER_CASE(in, ibv_destroy_qp, 1, &qp_destruction);
PEER_CASE(in, rdma_get_cm_event, 1, &cm_event);
PEER_CASE(in, rdma_get_request, 1, &request);
PEER_CASE(in, rdma_connect, 1, &connection);
PEER_CASE(in, rdma_accept, 1, &acceptance);
PEER_CASE(in, rdma_get_recv_comp, 1, &receipt);
PEER_CASE(in, rdma_get_send_comp, 1, &delivery);
PEER_CASE(in, rdma_destroy_id, 1, &id_destruction);
PEER_CASE(in, rdma_migrate_id, 1, &id_migration);
