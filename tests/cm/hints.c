/* What the library says about a likely mistake. */
#include <byteswap.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support.h"

static bool warns(int (*call)(struct rdma_cm_id *, struct rdma_conn_param *), struct rdma_cm_id *id,
		  struct rdma_conn_param *param, const char *name)
{
	int log = memfd_create("log", MFD_CLOEXEC), saved = dup(STDERR_FILENO), result;
	char text[1024] = "";

	dup2(log, STDERR_FILENO);
	result = call(id, param);
	dup2(saved, STDERR_FILENO);
	assert_ok(result);
	assert_return_code(pread(log, text, sizeof(text) - 1, 0), errno);
	return strstr(text, name) && strstr(text, "no QP and qp_num is 0");
}

static void warning_of_no_qp(bool forgotten)
{
	struct rdma_conn_param param = forgotten ? (struct rdma_conn_param){ 0 } : *without_qp();
	struct rdma_cm_id *id;

	setenv("VERBENA_LOG", "warn", 1);
	if (forgotten)
		only_on_soft0("takes one QP number at both ends for a stale connection");
	id = meet(RDMA_PS_TCP);
	if (is_server()) {
		id = take_request(id->channel);
		assert_int_equal(warns(rdma_accept, id, &param, "rdma_accept"), forgotten);
	} else {
		assert_int_equal(warns(rdma_connect, id, &param, "rdma_connect"), forgotten);
		expect(id,
		       on_softiwarp() ? RDMA_CM_EVENT_ESTABLISHED : RDMA_CM_EVENT_CONNECT_RESPONSE);
	}
}
PEER_CASE(warning_of_no_qp, comes_for_qp_num_0, 2, true);
PEER_CASE(warning_of_no_qp, spares_a_programs_own_qp, 2, false);

static void expect_nobody_at(uint16_t port)
{
	struct rdma_cm_id *id = route_to(new_channel(), RDMA_PS_TCP, host, port);

	assert_ok(rdma_connect(id, without_qp()));
	expect_status(id, RDMA_CM_EVENT_REJECTED, REJECT_NO_LISTENER);
	assert_explained("nobody");
}

PEER_TEST(a_listener_at_the_swapped_port_suggests_htons, 2)
{
	only_on_soft0("does not show who listens");
	if (is_server())
		listen_at(new_channel(), RDMA_PS_TCP, host, 7174);
	peer_barrier();
	expect_nobody_at(bswap_16(7174));
	assert_explained("port 7174 has a listener, so one side may lack htons()");
	expect_nobody_at(bswap_16(7175));
	assert_null(strstr(verbena_last_error(), "htons"));
}

PEER_TEST(a_synchronous_call_that_would_block_says_how_to_go_on, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	if (is_server()) {
		id = take_request(id->channel);
		peer_barrier();
		assert_ok(rdma_reject(id, NULL, 0));
		return;
	}
	assert_ok(rdma_migrate_id(id, NULL));
	assert_ok(fcntl(id->channel->fd, F_SETFL, O_NONBLOCK));
	assert_fails(rdma_connect(id, without_qp()), EAGAIN, "still under way");
	peer_barrier();
	expect_status(id, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
}
