/* What an extended CQ of soft0 allows and refuses, beyond what any device does. */
#include <pthread.h>

#include "sentence.h"
#include "tests/behaviour/support/traffic.h"

static struct ibv_poll_cq_attr plain;

static struct ibv_cq_ex *new_stamped_cq(uint32_t entries, uint32_t flags)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries,
		.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = flags,
	};

	return own(expect_created(ibv_create_cq_ex(device()->context, &attr)), cq_destructor);
}

/* In ERR, where a receive completes as it is posted. */
static struct endpoint *new_source(struct ibv_cq_ex *cq)
{
	struct endpoint *endpoint = new_endpoint(RC(.depth = 8, .recv_cq = ibv_cq_ex_to_cq(cq)));

	move_to(endpoint, IBV_QPS_INIT);
	move_to(endpoint, IBV_QPS_ERR);
	return endpoint;
}

static unsigned long cycles(void)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	expect_ok(ibv_query_rt_values_ex(device()->context, &values));
	return values.raw_clock.tv_nsec;
}

static void expect_current(struct ibv_cq_ex *cq, uint64_t id, const unsigned long *bounds)
{
	assert_int_equal(cq->wr_id, id);
	assert_in_range((unsigned long)ibv_wc_read_completion_ts(cq) - bounds[id], 0,
			bounds[id + 1] - bounds[id]);
}

PEER_TEST(the_cq_may_change_under_the_cursor, 1)
{
	struct ibv_cq_ex *cq = new_stamped_cq(7, 0);
	struct endpoint *sources[] = { new_source(cq), new_source(cq) };
	unsigned long bounds[7] = { cycles() };

	for (int id = 0; id < 6; id++) {
		post_receive(sources[id % 2], id, NO_DATA);
		bounds[id + 1] = cycles();
	}
	expect_ok(ibv_start_poll(cq, &plain));
	destroy(sources[0]->qp);
	expect_current(cq, 0, bounds);
	assert_int_equal(ibv_wc_read_qp_num(cq), sources[0]->self.qp_num);
	for (int id = 1; id < 6; id += 2) {
		expect_ok(ibv_next_poll(cq));
		expect_ok(ibv_resize_cq(ibv_cq_ex_to_cq(cq), 100 * id));
		expect_current(cq, id, bounds);
	}
	assert_int_equal(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
}

static void take_the_second(void *argument)
{
	struct ibv_cq_ex *cq = argument;

	expect_ok(ibv_start_poll(cq, &plain));
	assert_int_equal(cq->wr_id, 2);
	ibv_end_poll(cq);
}

static void end_and_take_the_second(void *cq)
{
	expect_error(ibv_start_poll(cq, &plain), EDEADLK);
	ibv_end_poll(cq);
	take_the_second(cq);
}

static void *fork_from_a_thread(void *cq)
{
	peer_join(peer_fork(take_the_second, cq));
	return NULL;
}

PEER_TEST(a_child_inherits_only_its_own_threads_batch, 1)
{
	struct ibv_cq_ex *cq = new_stamped_cq(7, 0);
	struct endpoint *source = new_source(cq);
	pthread_t thread;

	post_receive(source, 1, NO_DATA);
	post_receive(source, 2, NO_DATA);
	expect_ok(ibv_start_poll(cq, &plain));
	peer_join(peer_fork(end_and_take_the_second, cq));
	expect_ok(pthread_create(&thread, NULL, fork_from_a_thread, cq));
	expect_ok(pthread_join(thread, NULL));
	end_and_take_the_second(cq);
}

PEER_TEST(an_overrun_is_reported_after_what_was_stored, 1)
{
	struct ibv_cq_ex *cq = new_stamped_cq(1, 0);
	struct endpoint *source = new_source(cq);

	post_receive(source, 1, NO_DATA);
	post_receive(source, 2, NO_DATA);
	expect_async_event(IBV_EVENT_CQ_ERR, cq);
	expect_ok(ibv_start_poll(cq, &plain));
	assert_int_equal(cq->wr_id, 1);
	assert_int_equal(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
	expect_error(ibv_start_poll(cq, &plain), EOVERFLOW);
	expect_reason("ibv_start_poll", number(cq->handle), "overran");
}

/* More receives than their queue holds, so the lost completions must have freed their entries. */
PEER_TEST(an_ignored_overrun_loses_the_oldest, 1)
{
	struct ibv_cq_ex *cq = new_stamped_cq(3, IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN);
	struct endpoint *source = new_source(cq);
	unsigned long bounds[31] = { cycles() };

	for (int id = 0; id < 30; id++) {
		post_receive(source, id, NO_DATA);
		bounds[id + 1] = cycles();
	}
	for (int id = 27; id < 30; id++) {
		expect_ok(ibv_start_poll(cq, &plain));
		expect_current(cq, id, bounds);
		ibv_end_poll(cq);
	}
	assert_int_equal(ibv_start_poll(cq, &plain), ENOENT);
	expect_no_async_event();
}

PEER_TEST(refusals_are_explained, 1)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 1, .wc_flags = IBV_WC_EX_WITH_CVLAN };
	struct ibv_modify_cq_attr moderation = { IBV_CQ_ATTR_MODERATE, { 1, 1 } };
	struct ibv_cq_ex *cq = new_stamped_cq(1, 0);

	expect_not_created(ibv_create_cq_ex(device()->context, &attr), EOPNOTSUPP);
	expect_reason("ibv_create_cq_ex", "wc_flags", "0x100");
	attr = (struct ibv_cq_init_attr_ex){ .cqe = 1,
					     .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
					     .parent_domain = device()->pd };
	expect_not_created(ibv_create_cq_ex(device()->context, &attr), EINVAL);
	expect_reason("ibv_create_cq_ex", "parent_domain", "ibv_alloc_parent_domain");
	expect_error(ibv_modify_cq(ibv_cq_ex_to_cq(cq), &moderation), EOPNOTSUPP);
	expect_error(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 4 }), EINVAL);
	expect_reason("ibv_start_poll", "comp_mask", "0x4");

	post_receive(new_source(cq), 1, NO_DATA);
	expect_ok(ibv_start_poll(cq, &plain));
	expect_error(ibv_start_poll(cq, &plain), EDEADLK);
	expect_reason("ibv_start_poll", number(cq->handle), "ibv_end_poll");
	ibv_end_poll(cq);
}
