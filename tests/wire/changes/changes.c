/*
 * RC while the network changes. When test_changes.py sees the file "connected", it makes the
 * change, and then the file "changed".
 */
#include <fcntl.h>
#include <infiniband/verbena.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/behaviour/support/traffic.h"

static void ask_for_the_change(void)
{
	assert_int_equal(close(open("connected", O_CREAT | O_WRONLY | O_CLOEXEC, 0600)), 0);
}

static bool has_changed(void)
{
	return access("changed", F_OK) == 0;
}

/* Every byte is checked before, during and after the change. */
PEER_TEST(traffic_outlasts_it, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.timeout = 19));
	bool changed;

	trade_everything(endpoint, peer_rank() ^ 1);
	if (is_requester())
		ask_for_the_change();
	do {
		changed = has_changed();
		changed = peer_swap_value(changed) && changed;
		trade_everything(endpoint, peer_rank() ^ 1);
	} while (!changed);
}

/* The variable CAUSE has words that the failure's cause must have. */
PEER_TEST(a_failure_names_it, 2)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), IBV_WR_RDMA_WRITE, LARGE);
	const char *words = getenv("CAUSE");
	union ibv_gid gid;
	struct ibv_wc wc;

	if (!words)
		peer_fail("CAUSE is not set");
	if (is_requester()) {
		ask_for_the_change();
		peer_await(has_changed());
		/* A query has the device take in the change. */
		expect_ok(ibv_query_gid(device()->context, options.port, 0, &gid));
		transfer_start(transfer);
		wc = next_completion(transfer->endpoint->send_cq);
		expect_status(&wc, IBV_WC_RETRY_EXC_ERR);
		if (!strstr(verbena_wc_error(&wc), words))
			peer_fail("the cause is: %s", verbena_wc_error(&wc));
	}
	peer_barrier();
}

/* The requester names the responder's second address, and the responder's QP has its first. */
PEER_TEST(another_address_of_the_host_reaches_no_qp, 2)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), IBV_WR_RDMA_WRITE, MEDIUM);
	struct endpoint *endpoint = transfer->endpoint;
	struct ibv_qp_attr attr;

	if (is_requester()) {
		move_to(endpoint, IBV_QPS_SQD);
		endpoint->peer.gid.raw[15] += 100;
		attr = attributes_for(endpoint, IBV_QPS_SQD);
		expect_ok(ibv_modify_qp(endpoint->qp, &attr, IBV_QP_STATE | IBV_QP_AV));
		move_to(endpoint, IBV_QPS_RTS);
		transfer_start(transfer);
	}
	transfer_expect_failure(transfer, IBV_WC_RETRY_EXC_ERR);
}
