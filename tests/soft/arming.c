/* As on Mellanox's adapters, arming catches up. UCX polls, arms and sleeps, with no second poll. */
#include "tests/behaviour/support/traffic.h"

/* In ERR, where a receive completes as it is posted. */
static struct endpoint *new_source(struct ibv_comp_channel *channel)
{
	struct endpoint *endpoint = new_endpoint(RC(.channel = channel));

	move_to(endpoint, IBV_QPS_INIT);
	move_to(endpoint, IBV_QPS_ERR);
	return endpoint;
}

PEER_TEST(a_completion_just_before_arming_raises_the_event, 1)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = new_source(channel);

	for (uint64_t id = 1; id <= 3; id++) {
		post_receive(endpoint, id, NO_DATA);
		arm(endpoint->recv_cq);
		assert_true(is_readable(channel->fd, 0));
		assert_ptr_equal(next_cq_event(channel), endpoint->recv_cq);
		expect_receive_status(endpoint, id, IBV_WC_WR_FLUSH_ERR);
	}
	expect_no_cq_event(channel);
}

PEER_TEST(one_that_was_announced_or_polled_raises_none, 1)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = new_source(channel);

	post_receive(endpoint, 1, NO_DATA);
	expect_receive_status(endpoint, 1, IBV_WC_WR_FLUSH_ERR);
	arm(endpoint->recv_cq);
	expect_no_cq_event(channel);

	post_receive(endpoint, 2, NO_DATA);
	assert_ptr_equal(next_cq_event(channel), endpoint->recv_cq);
	arm(endpoint->recv_cq);
	arm(endpoint->recv_cq);
	expect_no_cq_event(channel);
}
