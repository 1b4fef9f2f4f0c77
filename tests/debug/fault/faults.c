/*
 * Injected faults, as a program sees them. Cases with _any_ in their names run on every link;
 * those with _ib_ need what iWARP lacks. Each names its own faults, but for the transcripts.
 */
#include <arpa/inet.h>
#include <infiniband/verbena.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/behaviour/support/events.h"

#define SLOTS 48U
#define SLOT 2048U
#define SHORT 64U

struct rig {
	struct endpoint *endpoint;
	uint8_t *memory;
	uint32_t key, length;
};

static void inject(const char *spec)
{
	if (is_requester())
		assert_int_equal(setenv("VERBENA_FAULT", spec, 1), 0);
}

static void expect_injected(const char *cause, const char *name)
{
	char words[64];

	snprintf(words, sizeof(words), "injected fault (%s,", name);
	if (!strstr(cause, words))
		peer_fail("the cause is: %s", cause);
}

static struct ibv_sge slot(const struct rig *rig, uint32_t index, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)rig->memory + (size_t)index * SLOT, length, rig->key };
}

/* Message N is `length` bytes of N + 1. The responder has a receive for each. */
static struct rig new_rig(const struct settings *settings, uint32_t length)
{
	struct rig rig = { connect_pair(settings), new_memory((size_t)SLOTS * SLOT), 0, length };

	rig.key = new_mr(device()->pd, rig.memory, (size_t)SLOTS * SLOT, IBV_ACCESS_LOCAL_WRITE)
			  ->lkey;
	for (uint32_t i = 0; i < SLOTS; i++) {
		if (is_requester())
			memset(rig.memory + (size_t)i * SLOT, (int)i + 1, length);
		else
			post_receive(rig.endpoint, i, slot(&rig, i, SLOT));
	}
	peer_barrier();
	return rig;
}

static void send_range(const struct rig *rig, uint32_t from, uint32_t to)
{
	for (uint32_t i = from; i < to; i++)
		post(rig->endpoint, IBV_WR_SEND, .id = i, .local = slot(rig, i, rig->length));
}

static void expect_sent(const struct rig *rig, uint32_t from, uint32_t to)
{
	for (uint32_t i = from; i < to; i++)
		expect_completion(rig->endpoint->send_cq, i, IBV_WC_SUCCESS);
}

static void expect_failed(const struct rig *rig, uint32_t id, enum ibv_wc_status status,
			  const char *name)
{
	struct ibv_wc wc = expect_completion(rig->endpoint->send_cq, id, status);

	expect_injected(verbena_wc_error(&wc), name);
}

/* Which message has come to that receive. Every byte of it must be right. */
static uint32_t next_message(const struct rig *rig, uint32_t receive)
{
	const uint8_t *data = rig->memory + (size_t)receive * SLOT + header_bytes(rig->endpoint);

	expect_received(rig->endpoint, receive, rig->length);
	assert_memory_equal(data, data + 1, rig->length - 1);
	return data[0] - 1U;
}

/* The responder has exactly the first `count` messages. */
static void expect_only(const struct rig *rig, uint32_t count)
{
	struct ibv_wc wc;

	for (uint32_t i = 0; !is_requester() && i < count; i++)
		assert_int_equal(next_message(rig, i), i);
	peer_barrier();
	if (!is_requester() && poll_one(rig->endpoint->recv_cq, &wc))
		expect_status(&wc, IBV_WC_WR_FLUSH_ERR);
}

static void expect_arrivals(const struct rig *rig, const uint32_t *order, uint32_t count)
{
	for (uint32_t i = 0; !is_requester() && i < count; i++)
		assert_int_equal(next_message(rig, i), order[i]);
}

static void hidden(const char *spec, const struct settings *settings)
{
	struct rig rig;

	inject(spec);
	rig = new_rig(settings, 1500);
	if (is_requester()) {
		send_range(&rig, 0, SLOTS);
		expect_sent(&rig, 0, SLOTS);
	}
	expect_only(&rig, SLOTS);
}
PEER_CASE(hidden, any_loss, 2, "loss=20%, reorder=20%", RC());
PEER_CASE(hidden, ib_rnr, 2, "rnr=30%, rnr@3", RC());

/* Five go through, the sixth fails so, and the rest are flushed. */
static void fatal(const char *spec, const struct settings *settings, enum ibv_wc_status status)
{
	char name[32];
	struct rig rig;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(spec, "@"), spec);
	inject(spec);
	rig = new_rig(settings, SHORT);
	if (is_requester()) {
		send_range(&rig, 0, 8);
		expect_sent(&rig, 0, 5);
		for (uint32_t i = 5; i < 8; i++)
			expect_failed(&rig, i, i == 5 ? status : IBV_WC_WR_FLUSH_ERR, name);
		if (!strcmp(name, "remove")) {
			assert_int_equal(next_async_event().event_type, IBV_EVENT_DEVICE_FATAL);
		} else {
			expect_state(rig.endpoint, IBV_QPS_ERR);
			if (!strcmp(name, "qp-error"))
				assert_int_equal(next_async_event().event_type, IBV_EVENT_QP_FATAL);
		}
	}
	expect_only(&rig, 5);
}
PEER_CASE(fatal, any_qp_error, 2, "qp-error@5", RC(), IBV_WC_WR_FLUSH_ERR);
PEER_CASE(fatal, any_peer_loss, 2, "peer-loss@5", RC(), IBV_WC_RETRY_EXC_ERR);
PEER_CASE(fatal, ib_long_outage, 2, "port-down@5, port-up=1m", RC(), IBV_WC_RETRY_EXC_ERR);
PEER_CASE(fatal, ib_loss, 2, "loss@5", RC(.retry_cnt = 0), IBV_WC_RETRY_EXC_ERR);
PEER_CASE(fatal, ib_reorder, 2, "reorder@5", RC(.retry_cnt = 0), IBV_WC_RETRY_EXC_ERR);
PEER_CASE(fatal, ib_rnr, 2, "rnr@5", RC(.rnr_retry = 6), IBV_WC_RNR_RETRY_EXC_ERR);
PEER_CASE(fatal, ib_builders, 2, "qp-error@5", RC(.send_ops = IBV_QP_EX_WITH_SEND),
	  IBV_WC_WR_FLUSH_ERR);

PEER_TEST(on_any_removal_leaves_only_teardown, 2)
{
	struct ibv_port_attr port;
	struct ibv_device **list;
	int count;

	fatal("remove@5", RC(), IBV_WC_WR_FLUSH_ERR);
	if (!is_requester())
		return;
	expect_not_created(ibv_alloc_pd(device()->context), EIO);
	expect_injected(verbena_last_error(), "remove");
	expect_error(ibv_query_port(device()->context, 1, &port), EIO);
	expect_not_created(ibv_open_device(device()->context->device), ENODEV);
	list = expect_created(ibv_get_device_list(&count));
	while (count--)
		assert_ptr_not_equal(list[count], device()->context->device);
	ibv_free_device_list(list);
}

PEER_TEST(on_any_port_that_is_down_nothing_connects, 2)
{
	struct sockaddr_in peer = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct rdma_cm_id *id;

	fatal("port-down@5", RC(), IBV_WC_RETRY_EXC_ERR);
	if (!is_requester())
		return;
	expect_ok(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	assert_int_equal(rdma_resolve_addr(id, NULL, (struct sockaddr *)&peer, 1000), -1);
	expect_injected(verbena_last_error(), "port-down");
	expect_ok(rdma_destroy_id(id));
}

static enum ibv_port_state port_state(void)
{
	struct ibv_port_attr port;

	expect_ok(ibv_query_port(device()->context, 1, &port));
	return port.state;
}

PEER_TEST(on_any_rc_outlasts_a_short_outage, 2)
{
	hidden("port-down@5, port-up=30ms", RC());
	if (!is_requester())
		return;
	assert_int_equal(next_async_event().event_type, IBV_EVENT_PORT_ERR);
	assert_int_equal(next_async_event().event_type, IBV_EVENT_PORT_ACTIVE);
	assert_int_equal(port_state(), IBV_PORT_ACTIVE);
}

PEER_TEST(on_ib_a_port_that_is_down_drops_datagrams, 2)
{
	struct rig rig;

	inject("port-down@2");
	rig = new_rig(UD(), SHORT);
	if (is_requester()) {
		send_range(&rig, 0, 4);
		expect_sent(&rig, 0, 4);
		assert_int_equal(next_async_event().event_type, IBV_EVENT_PORT_ERR);
		assert_int_equal(port_state(), IBV_PORT_DOWN);
	}
	expect_only(&rig, 2);
}

/* The other end has written and sent before, so on the local link it could act alone. */
static void cut_off(const char *spec, enum ibv_wr_opcode opcode, enum ibv_wc_status status)
{
	struct work work = { .opcode = opcode };
	struct buffer *buffer;
	struct rig rig;

	inject(spec);
	rig = new_rig(status ? RC(IMPATIENT) : RC(), SHORT);
	buffer = new_buffer(32 * KIB);
	work.remote = swap_buffers(buffer);
	work.local = whole(buffer);
	for (uint32_t i = 0; is_requester() && i < 2; i++)
		post_receive(rig.endpoint, i, whole(buffer));
	if (opcode == IBV_WR_SEND)
		work.local.length = SHORT;
	peer_barrier();
	if (!is_requester())
		perform_work(rig.endpoint, &work);
	peer_barrier();
	if (is_requester())
		send_range(&rig, 0, 1);
	peer_barrier();
	if (!is_requester()) {
		expect_ok(try_post(rig.endpoint, &work));
		expect_completion(rig.endpoint->send_cq, 0, status);
	}
	peer_barrier();
}
PEER_CASE(cut_off, ib_send, 2, "port-down", IBV_WR_SEND, IBV_WC_RETRY_EXC_ERR);
PEER_CASE(cut_off, ib_write, 2, "peer-loss", IBV_WR_RDMA_WRITE, IBV_WC_RETRY_EXC_ERR);
PEER_CASE(cut_off, ib_briefly, 2, "port-down, port-up=30ms", IBV_WR_RDMA_READ, IBV_WC_SUCCESS);

PEER_TEST(on_ib_no_datagram_reaches_a_port_that_is_down, 2)
{
	struct rig rig;

	inject("port-down");
	rig = new_rig(UD(), SHORT);
	if (is_requester()) {
		post_receive(rig.endpoint, 0, slot(&rig, 1, SLOT));
		send_range(&rig, 0, 1);
		expect_sent(&rig, 0, 1);
	}
	peer_barrier();
	if (!is_requester()) {
		send_range(&rig, 0, 1);
		expect_sent(&rig, 0, 1);
	}
	peer_barrier();
	expect_quiet(rig.endpoint);
}

/* The requester makes no call meanwhile. */
PEER_TEST(on_any_delay_holds_a_message_back, 2)
{
	uint64_t posted, arrived;
	struct rig rig;

	inject("delay=40ms");
	rig = new_rig(RC(), SHORT);
	posted = peer_now_ms();
	if (is_requester()) {
		send_range(&rig, 0, 3);
		peer_swap_value(posted);
		expect_sent(&rig, 0, 3);
		return;
	}
	assert_int_equal(next_message(&rig, 0), 0);
	arrived = peer_now_ms();
	assert_true(arrived >= peer_swap_value(0) + 40);
}

PEER_TEST(on_ib_a_delay_beyond_the_timeout_is_fatal, 2)
{
	struct rig rig;

	inject("delay=1s");
	rig = new_rig(RC(IMPATIENT), SHORT);
	if (is_requester()) {
		send_range(&rig, 0, 1);
		expect_failed(&rig, 0, IBV_WC_RETRY_EXC_ERR, "delay");
	}
	expect_only(&rig, 0);
}

PEER_TEST(on_ib_held_requests_wait_out_sqd, 2)
{
	struct rig rig;

	inject("delay=20ms");
	rig = new_rig(UC(), SHORT);
	if (is_requester()) {
		send_range(&rig, 0, 2);
		move_to(rig.endpoint, IBV_QPS_SQD);
		send_range(&rig, 2, 4);
		peer_await(!query(rig.endpoint, IBV_QP_STATE).sq_draining);
		move_to(rig.endpoint, IBV_QPS_RTS);
		expect_sent(&rig, 0, 4);
	}
	expect_only(&rig, 4);
}

PEER_TEST(on_ib_a_new_connection_finds_the_peer_again, 2)
{
	struct rig rig;

	inject("peer-loss");
	rig = new_rig(RC(), SHORT);
	if (is_requester()) {
		send_range(&rig, 0, 1);
		expect_failed(&rig, 0, IBV_WC_RETRY_EXC_ERR, "peer-loss");
	}
	peer_barrier();
	reconnect(rig.endpoint);
	if (is_requester()) {
		send_range(&rig, 0, 1);
		expect_sent(&rig, 0, 1);
	} else {
		post_receive(rig.endpoint, 0, slot(&rig, 0, SLOT));
	}
	expect_only(&rig, 1);
}

/* Four are sent, and all complete in order. */
static void shown(const char *spec, const struct settings *settings, uint32_t length,
		  const char *digits)
{
	uint32_t order[4], count = 0;
	struct rig rig;

	for (; digits[count]; count++)
		order[count] = (uint32_t)(digits[count] - '0');
	inject(spec);
	rig = new_rig(settings, length);
	if (is_requester()) {
		send_range(&rig, 0, 4);
		expect_sent(&rig, 0, 4);
	}
	expect_arrivals(&rig, order, count);
}
PEER_CASE(shown, ib_ud_loss, 2, "loss@1", UD(), SHORT, "023");
PEER_CASE(shown, ib_uc_loss, 2, "loss@1", UC(), 1500, "023");
PEER_CASE(shown, ib_ud_reorder, 2, "reorder@1", UD(), SHORT, "0213");
PEER_CASE(shown, ib_uc_reorder, 2, "reorder=100%", UC(), SHORT, "1032");
PEER_CASE(shown, ib_uc_reordered_packets, 2, "reorder@1", UC(.mtu = IBV_MTU_256), 1500, "023");
PEER_CASE(shown, ib_nothing_to_overtake, 2, "reorder@3", UD(), SHORT, "0123");

PEER_TEST(on_ib_loss_hides_no_mistake, 2)
{
	struct rig rig;

	inject("loss=100%");
	rig = new_rig(UD(), SHORT);
	if (is_requester()) {
		rig.key ^= 0x100;
		send_range(&rig, 0, 1);
		expect_completion(rig.endpoint->send_cq, 0, IBV_WC_LOC_PROT_ERR);
		rig.key ^= 0x100;
		send_range(&rig, 1, 2);
		expect_completion(rig.endpoint->send_cq, 1, IBV_WC_WR_FLUSH_ERR);
		move_to(rig.endpoint, IBV_QPS_RTS);
		send_range(&rig, 2, 3);
		expect_sent(&rig, 2, 3);
	}
	expect_only(&rig, 0);
}

/* The device's PD is the first allocation. */
PEER_TEST(on_any_one_allocation_fails, 1)
{
	inject("alloc after 2");
	device();
	new_cq(4, NULL);
	expect_not_created(ibv_create_cq(device()->context, 4, NULL, NULL, 0), ENOMEM);
	expect_injected(verbena_last_error(), "alloc");
	new_cq(4, NULL);
}

PEER_TEST(on_any_allocations_fail_by_chance, 1)
{
	struct ibv_context *context;
	unsigned int failures = 0;

	inject("alloc=25%");
	context = expect_created(device_open());
	for (int i = 0; i < 1000; i++) {
		struct ibv_pd *pd = ibv_alloc_pd(context);

		failures += !pd;
		if (pd)
			expect_ok(ibv_dealloc_pd(pd));
	}
	assert_in_range(failures, 200, 300);
	expect_ok(ibv_close_device(context));
}

static FILE *open_transcript(void)
{
	FILE *file = fopen("transcript", "ae");

	assert_non_null(file);
	return file;
}

/* Adds to the file "transcript" how far RC gets, and checks that just that much has arrived. */
PEER_TEST(transcript_rc, 2)
{
	struct rig rig = new_rig(RC(), SHORT);
	uint32_t delivered = 0;

	if (is_requester()) {
		FILE *file = open_transcript();

		send_range(&rig, 0, SLOTS);
		for (uint32_t i = 0; i < SLOTS; i++) {
			struct ibv_wc wc = next_completion(rig.endpoint->send_cq);

			delivered += wc.status == IBV_WC_SUCCESS;
			fprintf(file, "RC %u: %s\n", (unsigned int)wc.wr_id,
				ibv_wc_status_str(wc.status));
		}
		assert_int_equal(fclose(file), 0);
	}
	expect_only(&rig, delivered + (uint32_t)peer_swap_value(delivered));
}

/* The same for the order in which datagrams arrive, up to the first of the last eight. */
PEER_TEST(transcript_ud, 2)
{
	struct rig rig = new_rig(UD(), SHORT);
	FILE *file;

	if (is_requester()) {
		send_range(&rig, 0, SLOTS);
		expect_sent(&rig, 0, SLOTS);
		return;
	}
	file = open_transcript();
	for (uint32_t i = 0, message = 0; message < SLOTS - 8; i++) {
		message = next_message(&rig, i);
		fprintf(file, "UD %u\n", message);
	}
	assert_int_equal(fclose(file), 0);
}
