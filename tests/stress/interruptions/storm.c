/* A signal every few dozen microseconds, whose handler returns at once. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "errand.h"

#define INTERVAL_US 70

static atomic_uint handled;
static _Thread_local bool is_the_programs;
static atomic_bool strayed;

static void count(int number)
{
	(void)number;
	handled++;
	if (!is_the_programs)
		strayed = true;
}

static void start_storm(int flags)
{
	const struct sigaction action = { .sa_handler = count, .sa_flags = flags };
	const struct itimerval often = { { 0, INTERVAL_US }, { 0, INTERVAL_US } };

	is_the_programs = true;
	expect_zero(sigaction(SIGALRM, &action, NULL));
	expect_zero(setitimer(ITIMER_REAL, &often, NULL));
}

static void end_storm(void)
{
	expect_zero(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL));
	assert_true(handled > 1);
	if (strayed)
		peer_fail("a thread of the library ran the program's handler");
}

static void no_call_fails(int flags)
{
	start_storm(flags);
	for (unsigned round = 0; round < scaled(40); round++)
		errand(round);
	end_storm();
}
PEER_CASE(no_call_fails, with_restart, 2, SA_RESTART);
PEER_CASE(no_call_fails, without_restart, 2, 0);

static struct ibv_wc sleep_for(struct ibv_cq *cq, int flags)
{
	struct ibv_cq *notified;
	struct ibv_wc wc;
	void *context;

	for (bool armed = false; !poll_one(cq, &wc); armed = !armed) {
		if (!armed) {
			arm(cq);
			continue;
		}
		/* No poll in between, so a lost event hangs this. */
		while (ibv_get_cq_event(cq->channel, &notified, &context))
			expect_error(errno, flags & SA_RESTART ? 0 : EINTR);
		ibv_ack_cq_events(notified, 1);
	}
	expect_status(&wc, IBV_WC_SUCCESS);
	return wc;
}

static void sleepers_miss_no_event(int flags)
{
	struct endpoint *endpoint = connect_pair(RC(.channel = new_channel()));
	struct buffer *buffer = new_buffer(LARGE);
	struct random random = random_stream(0);

	start_storm(flags);
	for (unsigned round = 0; round < scaled(2000); round++) {
		size_t size = random_size(&random, 18);

		if (round % 2 == (unsigned)peer_rank()) {
			fill_pattern(buffer->bytes, size, PATTERN(round));
			peer_wait(peer_rank() ^ 1);
			post(endpoint, IBV_WR_SEND, .local = slice(buffer, 0, size));
			sleep_for(endpoint->send_cq, flags);
		} else {
			post_receive(endpoint, 0, whole(buffer));
			peer_wake(peer_rank() ^ 1);
			assert_int_equal(sleep_for(endpoint->recv_cq, flags).byte_len, size);
			expect_pattern(buffer->bytes, size, PATTERN(round));
		}
	}
	end_storm();
}
PEER_CASE(sleepers_miss_no_event, with_restart, 2, SA_RESTART);
PEER_CASE(sleepers_miss_no_event, without_restart, 2, 0);
