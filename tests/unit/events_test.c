/* Getting events, acknowledging them, and the destroys that wait for that. */
#include <sched.h>
#include <stdatomic.h>

#include "common/clock.h"
#include "tests/unit/fixture.h"

static atomic_bool destroyed;

static void *destroy_object(void *object)
{
	int error;

	if (object == the.qp)
		error = ibv_destroy_qp(object);
	else
		error = object == the.srq ? ibv_destroy_srq(object) : ibv_destroy_cq(object);
	destroyed = !error;
	return NULL;
}

static pthread_t start_destroy(void *object)
{
	pthread_t thread;

	destroyed = false;
	assert_int_equal(pthread_create(&thread, NULL, destroy_object, object), 0);
	return thread;
}

static void assert_still_waiting(void)
{
	for (int i = 0; i < 50; i++)
		sched_yield();
	assert_false(destroyed);
}

static void assert_finishes(pthread_t thread)
{
	pthread_join(thread, NULL);
	assert_true(destroyed);
}

static void acknowledge(enum ibv_event_type type, void *object)
{
	ibv_ack_async_event(&(struct ibv_async_event){ .element.qp = object, .event_type = type });
}

TEST(events_come_from_the_provider)
{
	struct ibv_async_event event;
	struct ibv_cq *cq;
	void *cq_context;

	script->notified = the.cq;
	assert_int_equal(ibv_get_cq_event(the.channel, &cq, &cq_context), 0);
	assert_ptr_equal(cq, the.cq);
	assert_ptr_equal(cq_context, &the);
	script->event = (struct ibv_async_event){ .element.qp = the.qp, IBV_EVENT_COMM_EST };
	assert_int_equal(ibv_get_async_event(the.context, &event), 0);
	assert_true(event.element.qp == the.qp && event.event_type == IBV_EVENT_COMM_EST);
}

TEST(an_empty_or_interrupted_wait_is_explained_but_not_logged)
{
	struct ibv_async_event event;
	struct ibv_cq *cq;
	void *cq_context;

	script->error = EAGAIN;
	assert_fails(ibv_get_cq_event(the.channel, &cq, &cq_context), -1, EAGAIN, "non-blocking");
	script->error = EINTR;
	assert_fails(ibv_get_async_event(the.context, &event), -1, EINTR, "interrupted");
	log_capture("warn");
	assert_int_equal(ibv_get_async_event(the.context, &event), -1);
	assert_string_equal(log_next(), "");
}

TEST(each_event_type_counts_on_its_own_object)
{
	static const enum ibv_event_type of_qps[] = {
		IBV_EVENT_QP_FATAL,	IBV_EVENT_QP_REQ_ERR,	       IBV_EVENT_QP_ACCESS_ERR,
		IBV_EVENT_COMM_EST,	IBV_EVENT_SQ_DRAINED,	       IBV_EVENT_PATH_MIG,
		IBV_EVENT_PATH_MIG_ERR, IBV_EVENT_QP_LAST_WQE_REACHED,
	};
	struct ibv_wq wq = { 0 };

	for (size_t i = 0; i < VB_ARRAY_SIZE(of_qps); i++)
		acknowledge(of_qps[i], the.qp);
	acknowledge(IBV_EVENT_SRQ_ERR, the.srq);
	acknowledge(IBV_EVENT_SRQ_LIMIT_REACHED, the.srq);
	acknowledge(IBV_EVENT_CQ_ERR, the.cq);
	acknowledge(IBV_EVENT_WQ_FATAL, &wq);
	for (int type = IBV_EVENT_DEVICE_FATAL; type <= IBV_EVENT_SM_CHANGE; type++)
		acknowledge(type, (void *)1);
	ibv_ack_cq_events(the.cq, 5);
	assert_int_equal(the.qp->events_completed, VB_ARRAY_SIZE(of_qps));
	assert_int_equal(the.srq->events_completed, 2);
	assert_int_equal(the.cq->async_events_completed, 1);
	assert_int_equal(the.cq->comp_events_completed, 5);
	assert_int_equal(wq.events_completed, 1);

	ibv_ack_cq_events(NULL, 1);
	assert_string_equal(verbena_last_error(), "ibv_ack_cq_events: cq is NULL");
	ibv_ack_async_event(NULL);
	assert_string_equal(verbena_last_error(), "ibv_ack_async_event: event is NULL");
}

TEST(a_cq_waits_for_both_kinds_and_says_so)
{
	pthread_t thread;

	log_capture("warn");
	script->completion_events = 4;
	script->async_events = 1;
	ibv_ack_cq_events(the.cq, 1);
	thread = start_destroy(the.cq);
	assert_string_equal(log_wait(),
			    "warn: ibv_destroy_cq(CQ 0x7): waiting for ibv_ack_cq_events "
			    "to acknowledge 3 completion events\n");
	ibv_ack_cq_events(the.cq, 2);
	assert_still_waiting();
	assert_string_equal(log_next(), "");
	ibv_ack_cq_events(the.cq, 1);
	assert_contains(log_wait(), "ibv_ack_async_event to acknowledge 1 asynchronous event\n");
	assert_still_waiting();
	acknowledge(IBV_EVENT_CQ_ERR, the.cq);
	assert_finishes(thread);
	the.cq = NULL;
}

TEST(qps_and_srqs_wait_even_when_cancelled)
{
	pthread_t thread;

	log_capture("warn");
	script->async_events = 1;
	thread = start_destroy(the.srq);
	assert_contains(log_wait(), "ibv_destroy_srq(SRQ 0x7): waiting");
	assert_still_waiting();
	acknowledge(IBV_EVENT_SRQ_ERR, the.srq);
	assert_finishes(thread);
	the.srq = NULL;

	thread = start_destroy(the.qp);
	assert_contains(log_wait(), "ibv_destroy_qp(QP 0x12): waiting");
	pthread_cancel(thread);
	assert_still_waiting();
	acknowledge(IBV_EVENT_QP_FATAL, the.qp);
	assert_finishes(thread);
	the.qp = NULL;
}

TEST(a_brief_wait_draws_no_warning)
{
	uint64_t start = vb_now();
	pthread_t thread;

	log_capture("warn");
	script->async_events = 1;
	thread = start_destroy(the.qp);
	nanosleep(&(struct timespec){ .tv_nsec = 20 * VB_MILLISECOND }, NULL);
	acknowledge(IBV_EVENT_QP_FATAL, the.qp);
	assert_finishes(thread);
	the.qp = NULL;
	/* A loaded machine can make any wait a long one. */
	assert_true(!*log_next() || vb_now() - start >= VB_SECOND);
}

TEST(counters_may_wrap)
{
	pthread_t thread;

	log_capture("warn");
	ibv_ack_cq_events(the.cq, UINT32_MAX);
	script->completion_events = 1;
	thread = start_destroy(the.cq);
	assert_contains(log_wait(), "acknowledge 2 completion events");
	ibv_ack_cq_events(the.cq, 2);
	assert_finishes(thread);
	the.cq = NULL;
}

TEST(too_many_acknowledgements_warn_and_do_not_hang)
{
	log_capture("warn");
	script->completion_events = 1;
	ibv_ack_cq_events(the.cq, 3);
	assert_int_equal(ibv_destroy_cq(the.cq), 0);
	the.cq = NULL;
	assert_contains(log_next(), "acknowledged 3 completion events, but 1 were read");
}

TEST(an_acknowledgement_that_races_with_the_destroy_is_not_lost)
{
	script->completion_events = 1;
	for (int round = 0; round < 200; round++) {
		struct ibv_cq *cq = ibv_create_cq(the.context, 1, NULL, NULL, 0);
		pthread_t thread = start_destroy(cq);

		for (int i = 0; i < round * 10; i++)
			vb_cpu_relax();
		ibv_ack_cq_events(cq, 1);
		assert_finishes(thread);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_DEVICE(events_come_from_the_provider),
		WITH_DEVICE(an_empty_or_interrupted_wait_is_explained_but_not_logged),
		WITH_DEVICE(each_event_type_counts_on_its_own_object),
		WITH_DEVICE(a_cq_waits_for_both_kinds_and_says_so),
		WITH_DEVICE(qps_and_srqs_wait_even_when_cancelled),
		WITH_DEVICE(counters_may_wrap),
		WITH_DEVICE(a_brief_wait_draws_no_warning),
		WITH_DEVICE(too_many_acknowledgements_warn_and_do_not_hang),
		WITH_DEVICE(an_acknowledgement_that_races_with_the_destroy_is_not_lost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
