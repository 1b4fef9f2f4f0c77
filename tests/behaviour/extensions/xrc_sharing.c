/* XRC: domains and targets that several processes share. */
#include <endian.h>

#include "tests/behaviour/support/xrc.h"

PEER_TEST(a_file_has_a_domain_while_anyone_has_it_open, 2)
{
	int file = new_shared_file();
	struct ibv_xrcd *domain = NULL;

	expect_not_created(try_open_domain(file, 0), EAGAIN);
	expect_not_created(try_open_domain(1000, O_CREAT), EBADF);
	peer_barrier();
	if (peer_rank() == 0)
		domain = open_domain(file, O_CREAT | O_EXCL);
	peer_barrier();
	expect_not_created(try_open_domain(file, O_CREAT | O_EXCL), EINVAL);
	expect_not_created(try_open_domain(file, O_EXCL), EINVAL);
	destroy(open_domain(new_file(), O_CREAT | O_EXCL));
	destroy(open_domain(file, 0));
	peer_barrier();

	if (peer_rank() == 1)
		domain = open_domain(file, 0);
	peer_barrier();
	if (peer_rank() == 0) {
		destroy(domain);
		destroy(open_domain(file, 0));
	}
	peer_barrier();
	if (peer_rank() == 1)
		destroy(domain);
	peer_barrier();
	expect_not_created(try_open_domain(file, 0), EAGAIN);
}

PEER_TEST(only_a_living_target_of_the_domain_can_be_opened, 1)
{
	int file = new_file();
	struct ibv_xrcd *domain = open_domain(file, O_CREAT), *same = open_domain(file, 0);
	struct endpoint *first = new_target(domain, XRC());
	uint32_t number = first->qp->qp_num;
	struct endpoint *second = open_target(same, number);

	expect_not_created(try_open_target(new_domain(), number), EINVAL);
	expect_not_created(try_open_target(domain, new_sender(XRC())->qp->qp_num), EINVAL);
	connect_end(second, new_sender(XRC())->self);
	assert_int_equal(state_of(first), IBV_QPS_RTR);
	assert_int_equal(query(first, IBV_QP_DEST_QPN).dest_qp_num, second->peer.qp_num);
	destroy(first->qp);
	assert_int_equal(state_of(second), IBV_QPS_RTR);
	destroy(second->qp);
	expect_not_created(try_open_target(domain, number), EINVAL);
}

#define SLOT ((size_t)4096)

/* Seeded, so that all three know where each message goes. */
static int next_receiver(struct random *random)
{
	return random_below(random, 3) ? CREATOR : OTHER;
}

static size_t size_of_message(uint32_t id)
{
	return scramble(id) % 4 ? scramble(id + 1) % 48 + 1 : SLOT;
}

static void send_stream(const struct party *party, uint32_t count)
{
	struct buffer *out = new_pattern_buffer(count + SLOT, 0);
	struct random random = random_stream(0);
	uint32_t done = 0;

	for (uint32_t id = 0; id < count; id++) {
		if (id - done == XRC_DEPTH)
			expect_done(party->end, done++);
		post_to(party->end, party->doors[next_receiver(&random)].number,
			WORK(IBV_WR_SEND_WITH_IMM, .id = id, .immediate = id,
			     .local = slice(out, id, size_of_message(id))));
	}
	while (done < count)
		expect_done(party->end, done++);
}

/* It keeps few receives posted, so that the sender also has to go back. */
static void receive_stream(const struct queue *queue, uint32_t count)
{
	struct random random = random_stream(0);

	for (uint64_t slot = 0; slot < 16; slot++)
		offer_part(queue, slot, slice(queue->buffer, slot * SLOT, SLOT));
	for (uint32_t id = 0; id < count; id++) {
		struct ibv_wc wc;

		if (next_receiver(&random) != peer_rank())
			continue;
		wc = next_completion(queue->cq);
		expect_status(&wc, IBV_WC_SUCCESS);
		assert_int_equal(be32toh(wc.imm_data), id);
		assert_int_equal(wc.byte_len, size_of_message(id));
		expect_pattern(queue->buffer->bytes + wc.wr_id * SLOT, wc.byte_len, id);
		offer_part(queue, wc.wr_id, slice(queue->buffer, wc.wr_id * SLOT, SLOT));
	}
}

PEER_TEST(one_target_feeds_two_processes_as_the_queues_wrap, 3)
{
	struct party party = new_party(XRC(.min_rnr_timer = 1));

	if (peer_rank() == SENDER)
		send_stream(&party, scaled(3000));
	else
		receive_stream(&party.queue, scaled(3000));
}

PEER_TEST(a_request_waits_behind_one_for_another_process, 3)
{
	struct party party = new_party(XRC());

	if (peer_rank() == SENDER) {
		post_to(party.end, party.doors[CREATOR].number, WORK(IBV_WR_SEND, .id = 1));
		post_to(party.end, party.doors[OTHER].number, WORK(IBV_WR_SEND, .id = 2));
		peer_wake(OTHER);
		expect_done(party.end, 1);
		expect_done(party.end, 2);
		return;
	}
	if (peer_rank() == OTHER) {
		offer(&party.queue, 0);
		peer_wait(SENDER);
		peer_sleep_ms(QUIET_MS);
		expect_empty(party.queue.cq);
		peer_wake(CREATOR);
	} else {
		peer_wait(OTHER);
		offer(&party.queue, 0);
	}
	expect_completion(party.queue.cq, 0, IBV_WC_SUCCESS);
}

enum parting {
	DESTROYS,
	EXITS,
	IS_KILLED,
};

/* Returns, in the others, once the creator has let go. */
static void part_with_creator(struct party *party, enum parting parting)
{
	peer_barrier();
	if (peer_rank() == CREATOR) {
		if (parting == EXITS)
			peer_exit();
		if (parting == IS_KILLED)
			peer_await_kill();
		destroy(party->end->qp);
	} else if (parting == IS_KILLED && peer_rank() == SENDER) {
		peer_kill(CREATOR);
	} else if (parting != DESTROYS) {
		peer_await_exit(CREATOR);
	}
	peer_barrier();
}

static void a_target_outlives_a_creator_that(enum parting parting)
{
	struct party party = new_party(XRC(.retry_cnt = 2));

	party_deliver(&party, CREATOR, MEDIUM);
	if (peer_rank() == OTHER)
		party.end = open_target(party.domain, party.target_num);
	part_with_creator(&party, parting);
	party_deliver(&party, OTHER, LARGE);
	if (peer_rank() == OTHER)
		assert_int_equal(state_of(party.end), IBV_QPS_RTR);
}
PEER_CASE(a_target_outlives_a_creator_that, destroys, 3, DESTROYS);
PEER_CASE(a_target_outlives_a_creator_that, exits, 3, EXITS);
PEER_CASE(a_target_outlives_a_creator_that, is_killed, 3, IS_KILLED);

/* A kernel may end a dead process's objects a little later: its QPs, and then its domains. */
static void await_end_of_domain(int file)
{
	struct ibv_xrcd *domain;

	peer_await((domain = try_open_domain(file, O_CREAT | O_EXCL)));
	expect_ok(ibv_close_xrcd(domain));
}

static void a_target_ends_with_a_last_holder_that(enum parting parting)
{
	struct party party = new_party(XRC(.timeout = 13, .retry_cnt = 2));
	int creators_file = new_shared_file();

	if (peer_rank() == CREATOR)
		open_domain(creators_file, O_CREAT);
	party_deliver(&party, OTHER, SMALL);
	if (peer_rank() == OTHER)
		offer(&party.queue, 1);
	part_with_creator(&party, parting);
	if (peer_rank() == SENDER && parting != DESTROYS && !device_is_software())
		await_end_of_domain(creators_file);
	if (peer_rank() == SENDER)
		expect_result(party.end, party.doors[OTHER].number, WORK(IBV_WR_SEND),
			      IBV_WC_RETRY_EXC_ERR);
	peer_barrier();
	if (peer_rank() == OTHER) {
		expect_empty(party.queue.cq);
		expect_not_created(try_open_target(party.domain, party.target_num), EINVAL);
	}
}
PEER_CASE(a_target_ends_with_a_last_holder_that, destroys, 3, DESTROYS);
PEER_CASE(a_target_ends_with_a_last_holder_that, exits, 3, EXITS);
PEER_CASE(a_target_ends_with_a_last_holder_that, is_killed, 3, IS_KILLED);

PEER_TEST(every_holder_hears_of_an_error, 3)
{
	struct party party = new_party(XRC());

	if (peer_rank() == OTHER)
		party.end = open_target(party.domain, party.target_num);
	peer_barrier();
	if (peer_rank() == SENDER) {
		struct door door = party.doors[OTHER];

		expect_result(party.end, door.number,
			      WORK(IBV_WR_RDMA_READ, .local = whole(new_buffer(SMALL)),
				   .remote = remote_at(door.remote, LARGE)),
			      IBV_WC_REM_ACCESS_ERR);
		return;
	}
	expect_async_event(IBV_EVENT_COMM_EST, party.end->qp);
	expect_async_event(IBV_EVENT_QP_ACCESS_ERR, party.end->qp);
	expect_state(party.end, IBV_QPS_ERR);
	expect_no_async_event();
}

PEER_TEST(the_srq_of_a_dead_process_is_out_of_reach, 3)
{
	struct party party = new_party(XRC());

	party_deliver(&party, OTHER, SMALL);
	peer_barrier();
	if (peer_rank() == OTHER)
		peer_await_kill();
	if (peer_rank() == SENDER) {
		/* It is being retried for want of a receive when the process dies. */
		post_to(party.end, party.doors[OTHER].number, WORK(IBV_WR_SEND));
		peer_kill(OTHER);
		expect_send_status(party.end, 0, IBV_WC_REM_INV_REQ_ERR);
		return;
	}
	expect_async_event(IBV_EVENT_COMM_EST, party.end->qp);
	expect_async_event(IBV_EVENT_QP_REQ_ERR, party.end->qp);
}

PEER_TEST(one_holder_stops_the_target_for_all, 3)
{
	struct party party = new_party(XRC(.timeout = 13, .retry_cnt = 2));

	party_deliver(&party, CREATOR, SMALL);
	peer_barrier();
	if (peer_rank() == OTHER)
		move_to(open_target(party.domain, party.target_num), IBV_QPS_ERR);
	if (peer_rank() == CREATOR)
		offer(&party.queue, 1);
	peer_barrier();
	if (peer_rank() == SENDER)
		expect_result(party.end, party.doors[CREATOR].number, WORK(IBV_WR_SEND),
			      IBV_WC_RETRY_EXC_ERR);
	peer_barrier();
	if (peer_rank() == CREATOR) {
		assert_int_equal(state_of(party.end), IBV_QPS_ERR);
		expect_empty(party.queue.cq);
	}
}
