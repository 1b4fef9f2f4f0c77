/* XRC on soft0: its sentences, its rarer operations, fork, deaths and damage. */
#include "tests/behaviour/support/xrc.h"

#include <glob.h>
#include <infiniband/verbena.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "process.h"
#include "sentence.h"
#include "tests/behaviour/support/window.h"

/* How the fabric's file of targets is named in a list of mappings. */
#define TABLE "/xrc-"

static const char *failure(const struct endpoint *sender, uint32_t srq_num,
			   enum ibv_wc_status status)
{
	struct ibv_wc wc;

	post_to(sender, srq_num, WORK(IBV_WR_SEND));
	wc = expect_send_status(sender, 0, status);
	return verbena_wc_error(&wc);
}

PEER_TEST(a_failed_request_says_why, 1)
{
	uint32_t foreign = new_queue(new_domain()).number;
	struct link link = new_link(XRC(IMPATIENT));
	struct endpoint *stranger = new_sender(XRC(IMPATIENT)), *rc = new_endpoint(RC(IMPATIENT));
	struct ibv_wc wc;

	rc->peer = link.sender->self;
	bring_up(rc, IBV_QPS_RTS);
	post(rc, IBV_WR_SEND);
	connect_end(stranger, link.target->self);
	expect_sentence(failure(stranger, new_queue(link.domain).number, IBV_WC_RETRY_EXC_ERR),
			"dest_qp_num", number(link.sender->qp->qp_num));
	wc = expect_send_status(rc, 0, IBV_WC_RETRY_EXC_ERR);
	expect_sentence(verbena_wc_error(&wc), "XRC_SEND");

	expect_sentence(failure(link.sender, foreign, IBV_WC_REM_INV_REQ_ERR), "remote_srqn",
			number(foreign), "another XRC domain");
	expect_sentence(failure(new_link(XRC()).sender, 0, IBV_WC_REM_INV_REQ_ERR), "no XRC SRQ");
}

PEER_TEST(a_refused_call_says_why, 1)
{
	struct link link = new_link(XRC());
	uint32_t target = link.target->qp->qp_num, none;
	int file = new_file();

	expect_not_created(try_open_domain(file, 0), EAGAIN);
	expect_reason("ibv_open_xrcd", "O_CREAT");
	expect_not_created(try_open_target(open_domain(file, O_CREAT), target), EINVAL);
	expect_reason("ibv_open_qp", number(target), "another XRC domain");
	expect_not_created(try_open_domain(file, O_CREAT | O_EXCL), EINVAL);
	expect_reason("O_EXCL");
	expect_not_created(try_open_target(link.domain, target + (1U << 16)), EINVAL);
	expect_reason("no XRC_RECV QP");
	expect_error(try_destroy(link.domain), EBUSY);
	expect_reason("ibv_close_xrcd", "XRC_RECV");
	expect_error(try_post(link.target, WORK(IBV_WR_SEND)), EINVAL);
	expect_reason("XRC_RECV", "no send queue");
	expect_error(try_post_receive(link.target, 0, NO_DATA), EINVAL);
	expect_reason("XRC SRQ");
	expect_error(try_post_receive(link.sender, 0, NO_DATA), EINVAL);
	expect_reason("XRC SRQ");
	expect_error(ibv_get_srq_num(new_srq(device()->pd, 1, 1), &none), EOPNOTSUPP);
	expect_reason("XRC SRQ");
}

PEER_TEST(windows_flushes_and_atomic_writes_work, 1)
{
	const int flushes = FULL_ACCESS | IBV_ACCESS_FLUSH_GLOBAL;
	struct link link =
		new_link(XRC(.access = flushes,
			     .send_ops = IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_LOCAL_INV |
					 IBV_QP_EX_WITH_FLUSH | IBV_QP_EX_WITH_ATOMIC_WRITE));
	struct queue queue = new_queue(link.domain);
	struct buffer *there = new_buffer_in(queue.srq->pd, SMALL, flushes);
	struct ibv_mw *own_window = new_window(device()->pd, IBV_MW_TYPE_2);
	struct ibv_mw *their_window = new_window(queue.srq->pd, IBV_MW_TYPE_2);
	struct ibv_qp_ex *builder = start_batch(link.sender);
	const uint64_t value = 0x1122334455667788;
	struct ibv_wc wc;

	offer(&queue, 1);
	builder->wr_flags = IBV_SEND_SIGNALED;
	builder->wr_id = 0;
	ibv_wr_local_inv(builder, own_window->rkey);
	builder->wr_id++;
	ibv_wr_atomic_write(builder, there->mr->rkey, (uintptr_t)there->bytes, &value);
	ibv_wr_set_xrc_srqn(builder, queue.number);
	builder->wr_id++;
	ibv_wr_local_inv(builder, own_window->rkey);
	builder->wr_id++;
	ibv_wr_flush(builder, there->mr->rkey, (uintptr_t)there->bytes, SMALL, IBV_FLUSH_GLOBAL,
		     IBV_FLUSH_RANGE);
	ibv_wr_set_xrc_srqn(builder, queue.number);
	builder->wr_id++;
	ibv_wr_send_inv(builder, their_window->rkey);
	ibv_wr_set_xrc_srqn(builder, queue.number);
	expect_ok(ibv_wr_complete(builder));

	for (uint64_t id = 0; id < 5; id++)
		expect_done(link.sender, id);
	assert_int_equal(load_word(there->bytes), value);
	wc = expect_completion(queue.cq, 1, IBV_WC_SUCCESS);
	assert_int_equal(wc.wc_flags, IBV_WC_WITH_INV);
	assert_int_equal(wc.invalidated_rkey, their_window->rkey);
}

PEER_TEST(an_overrun_of_the_srqs_cq_fails_the_target, 1)
{
	struct link link = new_link(XRC());
	struct queue queue = new_queue_on(link.domain, new_cq(1, NULL));

	for (int id = 0; id <= queue.cq->cqe; id++) {
		offer(&queue, id);
		expect_result(link.sender, queue.number, WORK(IBV_WR_SEND),
			      id < queue.cq->cqe ? IBV_WC_SUCCESS : IBV_WC_REM_OP_ERR);
	}
	expect_async_event(IBV_EVENT_COMM_EST, link.target->qp);
	expect_async_event(IBV_EVENT_CQ_ERR, queue.cq);
	expect_async_event(IBV_EVENT_QP_FATAL, link.target->qp);
}

/* The message is larger than a ring, so its sender can be stopped with only the start there. */
static void a_partly_filled_receive_is_flushed(bool by_destruction)
{
	struct party party = new_party(XRC());
	struct buffer *buffer;
	struct ibv_wc wc;

	party_deliver(&party, OTHER, SMALL);
	peer_barrier();
	if (peer_rank() == SENDER) {
		buffer = new_pattern_buffer(2 * MIB, 0);
		peer_wait(CREATOR);
		post_to(party.end, party.doors[OTHER].number,
			WORK(IBV_WR_SEND, .local = whole(buffer)));
		peer_wake(CREATOR);
		peer_await_kill();
	}
	if (peer_rank() == OTHER) {
		buffer = new_buffer_in(party.queue.srq->pd, 2 * MIB, FULL_ACCESS);
		offer_part(&party.queue, 1, whole(buffer));
		offer(&party.queue, 2);
		peer_wake(CREATOR);
		await_byte(buffer->bytes, pattern_byte(0));
		peer_wake(CREATOR);
		wc = expect_completion(party.queue.cq, 1, IBV_WC_WR_FLUSH_ERR);
		expect_sentence(verbena_wc_error(&wc), "XRC_RECV", "part of a message");
		expect_empty(party.queue.cq);
		return;
	}
	peer_wait(OTHER);
	peer_stop(OTHER);
	peer_wake(SENDER);
	peer_wait(SENDER);
	peer_kill(SENDER);
	peer_continue(OTHER);
	peer_wait(OTHER);
	if (by_destruction)
		destroy(party.end->qp);
	else
		move_to(party.end, IBV_QPS_ERR);
}
PEER_CASE(a_partly_filled_receive_is_flushed, by_an_error, 3, false);
PEER_CASE(a_partly_filled_receive_is_flushed, by_destruction, 3, true);

static enum ibv_wc_status write_until_failure(const struct party *party, int rank)
{
	struct work write = { IBV_WR_RDMA_WRITE, .local = whole(new_pattern_buffer(LARGE, 0)),
			      .remote = party->doors[rank].remote };
	struct ibv_wc wc;

	do {
		post_to(party->end, party->doors[rank].number, &write);
		wc = next_completion(party->end->send_cq);
	} while (wc.status == IBV_WC_SUCCESS);
	return wc.status;
}

static void a_process_is_killed_in_mid_stream(int victim)
{
	struct party party = new_party(XRC(IMPATIENT));

	if (peer_rank() == SENDER) {
		assert_int_equal(write_until_failure(&party, victim),
				 victim == CREATOR ? IBV_WC_RETRY_EXC_ERR : IBV_WC_REM_INV_REQ_ERR);
	} else if (peer_rank() == victim) {
		await_byte(party.queue.buffer->bytes, pattern_byte(0));
		peer_die_in(5000);
		peer_await_kill();
	} else if (victim == OTHER) {
		await_state(party.end, IBV_QPS_ERR);
	}
}
PEER_CASE(a_process_is_killed_in_mid_stream, with_the_target, 3, CREATOR);
PEER_CASE(a_process_is_killed_in_mid_stream, without_it, 3, OTHER);

static void stay_in_the_request(int signal)
{
	(void)signal;
	peer_wake(SENDER);
	peer_await_kill();
}

/* A receive that cannot be written holds its process there, with the target locked. */
PEER_TEST(a_target_survives_a_death_in_the_middle_of_a_request, 3)
{
	struct party party = new_party(XRC());

	if (peer_rank() == OTHER) {
		sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = stay_in_the_request }, NULL);
		offer(&party.queue, 0);
		assert_int_equal(mprotect(party.queue.buffer->bytes, page_size(), PROT_NONE), 0);
		peer_wake(CREATOR);
		peer_await_kill();
	}
	if (peer_rank() == CREATOR) {
		peer_wait(OTHER);
		peer_wake(SENDER);
		expect_async_event(IBV_EVENT_COMM_EST, party.end->qp);
		expect_async_event(IBV_EVENT_QP_REQ_ERR, party.end->qp);
		return;
	}
	peer_wait(CREATOR);
	post_to(party.end, party.doors[OTHER].number,
		WORK(IBV_WR_SEND, .local = whole(new_buffer(SMALL))));
	peer_wait(OTHER);
	peer_kill(OTHER);
	expect_send_status(party.end, 0, IBV_WC_REM_INV_REQ_ERR);
}

PEER_TEST(no_write_lands_once_another_process_has_destroyed_the_target, 3)
{
	struct party party = new_party(XRC(IMPATIENT));

	if (peer_rank() == SENDER) {
		assert_int_equal(write_until_failure(&party, OTHER), IBV_WC_RETRY_EXC_ERR);
		peer_wake(OTHER);
	} else if (peer_rank() == CREATOR) {
		peer_wait(OTHER);
		destroy(party.end->qp);
		peer_wake(OTHER);
	} else {
		await_byte(party.queue.buffer->bytes, pattern_byte(0));
		peer_wake(CREATOR);
		peer_wait(CREATOR);
		fill_blank(party.queue.buffer->bytes, LARGE);
		peer_wait(SENDER);
		expect_blank(party.queue.buffer->bytes, LARGE);
	}
}

/* The sender and the creator do this together. The PSNs start where they did before. */
static void connect_again(struct endpoint *end)
{
	move_to(end, IBV_QPS_RESET);
	peer_swap_value(0);
	connect_end(end, end->peer);
	peer_swap_value(0);
}

PEER_TEST(a_request_does_not_outlive_its_connection, 3)
{
	struct party party = new_party(XRC(IMPATIENT));
	const struct door *door = &party.doors[OTHER];
	struct work stale = { IBV_WR_RDMA_WRITE, .local = whole(new_pattern_buffer(SMALL, 0)),
			      .remote = remote_at(door->remote, MEDIUM) };

	party_deliver(&party, OTHER, SMALL);
	peer_barrier();
	if (party.end)
		connect_again(party.end);
	if (peer_rank() == SENDER) {
		peer_stop(OTHER);
		post_to(party.end, door->number, &stale);
	}
	if (party.end)
		connect_again(party.end);
	if (peer_rank() == SENDER)
		peer_continue(OTHER);
	party_deliver(&party, OTHER, MEDIUM);
	if (peer_rank() == OTHER)
		expect_blank(party.queue.buffer->bytes + MEDIUM, SMALL);
}

/* An adapter would have sent it by then. */
PEER_TEST(a_request_outlives_a_sender_that_is_destroyed, 3)
{
	struct party party = new_party(XRC());

	party_deliver(&party, OTHER, SMALL);
	if (peer_rank() == OTHER)
		offer(&party.queue, 1);
	peer_barrier();
	if (peer_rank() == SENDER) {
		peer_stop(OTHER);
		post_to(party.end, party.doors[OTHER].number, WORK(IBV_WR_SEND));
		destroy(party.end->qp);
		peer_continue(OTHER);
	} else if (peer_rank() == OTHER) {
		expect_completion(party.queue.cq, 1, IBV_WC_SUCCESS);
	}
}

PEER_TEST(the_wrong_kind_of_partner_is_named, 1)
{
	struct link link = new_link(XRC());
	struct queue queue = new_queue(link.domain);
	struct endpoint *sender = new_sender(XRC(IMPATIENT)), *rc = new_endpoint(RC(IMPATIENT));
	struct ibv_qp_init_attr attr = {
		.send_cq = queue.cq, .recv_cq = queue.cq, .srq = queue.srq, .qp_type = IBV_QPT_RC
	};
	struct ibv_wc wc;

	connect_end(sender, link.sender->self);
	expect_sentence(failure(sender, queue.number, IBV_WC_RETRY_EXC_ERR), "dest_qp_num",
			number(link.sender->qp->qp_num), "XRC_RECV");

	rc->peer = link.target->self;
	bring_up(rc, IBV_QPS_RTS);
	post(rc, IBV_WR_SEND);
	wc = expect_send_status(rc, 0, IBV_WC_RETRY_EXC_ERR);
	expect_sentence(verbena_wc_error(&wc), "XRC_RECV", "XRC_SEND");

	expect_not_created(ibv_create_qp(queue.srq->pd, &attr), EINVAL);
	expect_reason("ibv_create_qp", "XRC SRQ");
}

static void use_in_child(void *argument)
{
	struct party *party = argument;
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };
	struct endpoint *opened;
	struct door door;

	assert_int_equal(state_of(party->end), IBV_QPS_ERR);
	expect_error(ibv_modify_qp(party->end->qp, &reset, IBV_QP_STATE), EINVAL);
	expect_reason("fork");
	destroy(party->end->qp);
	destroy(party->queue.srq);

	opened = open_target(party->domain, party->target_num);
	assert_int_equal(state_of(opened), IBV_QPS_RTR);
	party->queue = new_queue(party->domain);
	door = door_of(&party->queue);
	peer_send(SENDER, &door, sizeof(door));
	party_deliver(party, CREATOR, MEDIUM);
	destroy(opened->qp);
	destroy(party->queue.srq);
	destroy(party->domain);
}

PEER_TEST(a_forked_child_is_one_more_process_of_the_domain, 3)
{
	struct party party = new_party(XRC());

	party_deliver(&party, CREATOR, SMALL);
	if (peer_rank() == CREATOR)
		peer_join(peer_fork(use_in_child, &party));
	if (peer_rank() == SENDER) {
		struct party with_child = party;

		peer_receive(CREATOR, &with_child.doors[CREATOR], sizeof(struct door));
		party_deliver(&with_child, CREATOR, MEDIUM);
	}
	party_deliver(&party, CREATOR, LARGE);
}

static void outlive_parent(void *unused)
{
	(void)unused;
	prctl(PR_SET_PDEATHSIG, 0);
	peer_swap_value(getpid());
	alarm(PEER_WAIT_MS / 1000);
	pause();
}

PEER_TEST(a_crash_leaves_no_domain_and_no_target_even_with_a_child, 2)
{
	int file = new_shared_file();
	uint64_t target;
	pid_t child;

	if (peer_rank() == 0) {
		peer_swap_value(new_target(open_domain(file, O_CREAT), XRC())->qp->qp_num);
		peer_fork(outlive_parent, NULL);
		peer_await_kill();
	}
	target = peer_swap_value(0);
	child = (pid_t)peer_swap_value(0);
	expect_not_created(try_open_domain(file, O_CREAT | O_EXCL), EINVAL);
	peer_kill(0);
	expect_not_created(try_open_target(open_domain(file, O_CREAT | O_EXCL), target), EINVAL);
	assert_int_equal(kill(child, SIGKILL), 0);
}

PEER_TEST(a_domain_holds_its_inode_but_no_lock_of_the_programs, 2)
{
	int file = new_shared_file();

	if (peer_rank() == 0) {
		assert_int_equal(lockf(file, F_TLOCK, 0), 0);
		destroy(open_domain(file, O_CREAT));
	}
	peer_barrier();
	if (peer_rank() == 1)
		assert_int_equal(lockf(file, F_TEST, 0), -1);
	peer_barrier();
	if (peer_rank() == 0) {
		assert_int_equal(flock(file, LOCK_EX), 0);
		open_domain(file, O_CREAT);
		close(file);
	}
	peer_barrier();
	if (peer_rank() == 1)
		assert_int_equal(flock(file, LOCK_EX | LOCK_NB), 0);

	/* Most file systems would give the second file the first one's number. */
	for (int i = 0; i < 2; i++) {
		file = new_file();
		open_domain(file, O_CREAT | O_EXCL);
		close(file);
	}
}

PEER_TEST(closing_the_device_lets_go_of_everything, 2)
{
	int file = new_shared_file();
	size_t descriptors = count_entries("/proc/self/fd");

	if (peer_rank() == 0) {
		struct ibv_context *context = expect_created(device_open());
		struct ibv_xrcd_init_attr domain = {
			IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, file, O_CREAT
		};
		struct ibv_qp_init_attr_ex target = {
			.qp_type = IBV_QPT_XRC_RECV,
			.comp_mask = IBV_QP_INIT_ATTR_XRCD,
			.xrcd = expect_created(ibv_open_xrcd(context, &domain)),
		};

		expect_created(ibv_create_qp_ex(context, &target));
		assert_int_equal(each_mapping(TABLE, NULL, NULL), 1);
		expect_ok(ibv_close_device(context));
		assert_int_equal(each_mapping(TABLE, NULL, NULL), 0);
		assert_int_equal(count_entries("/proc/self/fd"), descriptors);
	}
	peer_barrier();
	expect_not_created(try_open_domain(file, 0), EAGAIN);
}

/* For the caller to free. */
static char *path_of_table(void)
{
	char pattern[PATH_MAX], *path;
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s" TABLE "[0-9]*", getenv("VERBENA_FABRIC"));
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	path = expect_created(strdup(found.gl_pathv[0]));
	globfree(&found);
	return path;
}

PEER_TEST(the_table_refuses_truncation, 1)
{
	char *path;

	new_domain();
	path = path_of_table();
	assert_int_equal(truncate(path, 0), -1);
	assert_int_equal(errno, EACCES);
	free(path);
}

/* The lock stands for a process that is stopped while it finds out whether a domain exists. */
PEER_TEST(opening_with_o_creat_waits_for_nobody, 1)
{
	struct flock lock = { .l_type = F_RDLCK, .l_len = 1 };
	char *path;
	int table;

	new_domain();
	path = path_of_table();
	table = open(path, O_RDONLY | O_CLOEXEC);
	free(path);
	assert_int_equal(fcntl(table, F_OFD_SETLKW, &lock), 0);
	alarm(PEER_WAIT_MS / 1000);
	open_domain(new_file(), O_CREAT);
	new_domain();
	alarm(0);
	close(table);
}

PEER_TEST(many_targets_share_an_srq, 1)
{
	struct ibv_xrcd *domain = new_domain();
	struct queue queue = new_queue(domain);
	struct link links[1100];

	for (size_t i = 0; i < sizeof(links) / sizeof(links[0]); i++) {
		links[i].sender = new_sender(XRC(.depth = 1));
		links[i].target = new_target(domain, XRC());
		connect_end(links[i].sender, links[i].target->self);
		connect_end(links[i].target, links[i].sender->self);
	}
	for (size_t i = 0; i < sizeof(links) / sizeof(links[0]); i++) {
		offer(&queue, i);
		expect_result(links[i].sender, queue.number, WORK(IBV_WR_SEND), IBV_WC_SUCCESS);
		assert_int_equal(expect_completion(queue.cq, i, IBV_WC_SUCCESS).qp_num,
				 links[i].target->qp->qp_num);
	}
}

/* Near the words that are in use, but for the first, which says where the next target goes. */
static void damage_table(const struct mapped *table, void *random)
{
	uint32_t *words = (uint32_t *)table->start;

	for (size_t i = 1; i < MIB / sizeof(*words); i++) {
		if (words[i] && !random_below(random, 4))
			words[i + random_below(random, 4)] = (uint32_t)random_next(random);
	}
}

PEER_TEST(damage_to_the_table_is_survived, 1)
{
	struct random random = random_stream(0);
	char fabric[PATH_MAX];
	unsigned failures = 0;

	/* One of its own, so that the targets are at the start of the table. */
	snprintf(fabric, sizeof(fabric), "%s/damaged", getenv("VERBENA_FABRIC"));
	setenv("VERBENA_FABRIC", fabric, 1);
	for (int round = 0; round < 16; round++) {
		struct link link = new_link(XRC(.timeout = 1));
		struct queue queue = new_queue(link.domain);

		offer(&queue, 0);
		assert_int_equal(each_mapping(TABLE, damage_table, &random), 1);
		post_to(link.sender, queue.number, WORK(IBV_WR_SEND));
		failures += next_completion(link.sender->send_cq).status != IBV_WC_SUCCESS;
		assert_in_range(state_of(link.target), IBV_QPS_RESET, IBV_QPS_ERR);
		device_close();
	}
	assert_true(failures);
}
