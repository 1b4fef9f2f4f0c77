/* Multicast groups when their members stall, die or fork; their limits; and their file. */
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sentence.h"
#include "tests/behaviour/extensions/multicast.h"
#include "tests/behaviour/support/traffic.h"

#define SENDER 0
/* More than a ring holds. */
#define FLOOD 1500
/* How long a datagram waits for a receive, or holds up the destruction of its QP. */
#define DATAGRAM_WAIT_MS 500

/* Each rank joins the fabric after the one before, so a sender serves them in that order. */
static struct member *attach_in_turn(uint32_t depth)
{
	struct member *member;

	if (peer_rank())
		peer_wait(peer_rank() - 1);
	member = equip(new_endpoint(UD(.depth = depth)), NOTE_BYTES);
	if (peer_rank() != SENDER)
		attach(member, 0);
	if (peer_rank() + 1 < peer_count())
		peer_wake(peer_rank() + 1);
	peer_barrier();
	return member;
}

static void greet(struct member *member)
{
	if (peer_rank() == SENDER)
		say(member, 0);
	else
		hear(member, 0);
	peer_barrier();
}

enum fate {
	RESUMES,
	DIES,
	/* Before the sender has ever met it. */
	DIES_UNMET
};

/* Rank 2 stalls, so the sender waits with rank 1 served and rank 3 not. */
static void a_stalled_member_costs_the_others_no_copy(enum fate fate)
{
	struct member *member = attach_in_turn(FLOOD);

	if (fate != DIES_UNMET)
		greet(member);
	if (peer_rank() == SENDER) {
		uint32_t done = 0;
		struct ibv_wc wc;

		peer_stop(2);
		for (uint32_t number = 0; number < FLOOD; number++)
			start_saying(member, number);
		peer_sleep_ms(QUIET_MS);
		while (poll_one(member->endpoint->send_cq, &wc))
			assert_int_equal(wc.wr_id, done++);
		assert_true(done < FLOOD);
		if (fate == RESUMES)
			peer_continue(2);
		else
			peer_kill(2);
		while (done < FLOOD)
			expect_done(member->endpoint, done++);
		return;
	}
	if (peer_rank() == 2 && fate != RESUMES)
		peer_await_kill();
	for (uint32_t number = 0; number < FLOOD; number++)
		hear(member, number);
	expect_quiet(member->endpoint);
}
PEER_CASE(a_stalled_member_costs_the_others_no_copy, if_it_resumes, 4, RESUMES);
PEER_CASE(a_stalled_member_costs_the_others_no_copy, if_it_dies, 4, DIES);
PEER_CASE(a_stalled_member_costs_the_others_no_copy, if_it_dies_unmet, 4, DIES_UNMET);

/* The sender has not met the member, and sends more than a ring holds. */
PEER_TEST(datagrams_go_out_before_their_qp_is_destroyed, 2)
{
	struct member *member = attach_in_turn(FLOOD);
	uint64_t began;

	if (peer_rank() != SENDER) {
		peer_wait(SENDER);
		for (uint32_t number = 0; number < FLOOD; number++)
			hear(member, number);
		return;
	}
	start_saying(member, 0);
	peer_stop(1);
	for (uint32_t number = 1; number < FLOOD; number++)
		start_saying(member, number);
	peer_continue(1);
	began = peer_now_ms();
	destroy(member->endpoint->qp);
	if (peer_now_ms() - began >= DATAGRAM_WAIT_MS)
		peer_skip("the member took longer than datagrams wait for it");
	peer_wake(1);
}

PEER_TEST(members_die_in_mid_stream, 5)
{
	struct member *member = attach_in_turn(FLOOD);

	greet(member);
	if (peer_rank() % 2)
		peer_die_in(100 * peer_rank());
	for (uint32_t number = 0; number < FLOOD; number++) {
		if (peer_rank() == SENDER)
			say(member, number);
		else
			hear(member, number);
	}
	if (peer_rank() % 2)
		peer_await_kill();
	expect_quiet(member->endpoint);
}

/* Takes a message if one has come, and returns whether it had. Its number must not be old. */
static bool hear_any(struct member *member, uint32_t *least)
{
	struct ibv_wc wc;

	if (!poll_one(member->endpoint->recv_cq, &wc))
		return false;
	expect_status(&wc, IBV_WC_SUCCESS);
	assert_true(be32toh(wc.imm_data) >= *least);
	*least = be32toh(wc.imm_data) + 1;
	member->heard++;
	post_receive(member->endpoint, wc.wr_id, receive_slot(member, wc.wr_id));
	return true;
}

/* The second QP keeps running out of receives, so a message waits after the first has its copy. */
PEER_TEST(waiting_for_a_receive_repeats_no_copy, 2)
{
	enum {
		COUNT = 200
	};
	struct member *first = attach_in_turn(FLOOD), *slow = equip(new_endpoint(UD()), NOTE_BYTES);
	struct member *last = equip(new_endpoint(UD(.depth = FLOOD)), NOTE_BYTES);
	uint32_t next_of_slow = 0, next_of_last = 0;
	uint64_t began = peer_now_ms();

	if (peer_rank() != SENDER) {
		attach(slow, 0);
		attach(last, 0);
	}
	peer_barrier();
	for (uint32_t number = 0; number < COUNT && peer_rank() == SENDER; number++)
		say(first, number);
	peer_barrier();
	if (peer_rank() == SENDER)
		return;
	while (next_of_last < COUNT)
		peer_await(hear_any(slow, &next_of_slow) || hear_any(last, &next_of_last));
	while (hear_any(slow, &next_of_slow))
		continue;
	assert_int_equal(last->heard, COUNT);
	if (peer_now_ms() - began < DATAGRAM_WAIT_MS)
		assert_int_equal(slow->heard, COUNT);
	for (uint32_t number = 0; number < COUNT; number++)
		hear(first, number);
	expect_quiet(first->endpoint);
}

static const char *fabric_path(void)
{
	const char *path = getenv("VERBENA_FABRIC");

	if (!path)
		peer_fail("VERBENA_FABRIC must name a fabric for this test to damage");
	return path;
}

static int open_groups_file(int mode)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/groups", fabric_path());
	if (mode != O_RDONLY)
		assert_return_code(chmod(path, S_IRUSR | S_IWUSR), errno);
	fd = open(path, mode | O_CLOEXEC);
	assert_return_code(fd, errno);
	return fd;
}

static bool anyone_is_a_member(void)
{
	struct flock lock = { .l_type = F_WRLCK };
	int fd = open_groups_file(O_RDONLY);

	assert_return_code(fcntl(fd, F_OFD_GETLK, &lock), errno);
	close(fd);
	return lock.l_type != F_UNLCK;
}

static void sleep_until_orphaned_for_a_while(void *parent)
{
	peer_wake(SENDER);
	peer_await(getppid() != *(pid_t *)parent);
	peer_sleep_ms(100);
}

enum ending {
	KILL,
	KILL_LEAVING_A_CHILD,
	EXEC,
	CLOSE
};

static void membership_ends(enum ending ending)
{
	struct member *member = attach_in_turn(4);
	pid_t self = getpid();

	greet(member);
	if (peer_rank() == SENDER) {
		assert_true(anyone_is_a_member());
		peer_wake(1);
		if (ending == KILL_LEAVING_A_CHILD || ending == CLOSE)
			peer_wait(1);
		if (ending == KILL || ending == KILL_LEAVING_A_CHILD)
			peer_kill(1);
		if (ending == EXEC)
			peer_await(!anyone_is_a_member());
		assert_false(anyone_is_a_member());
		attach(member, 0);
		say(member, 1);
		hear(member, 1);
		return;
	}
	peer_wait(SENDER);
	if (ending == EXEC)
		peer_exec();
	if (ending == KILL_LEAVING_A_CHILD)
		peer_fork(sleep_until_orphaned_for_a_while, &self);
	if (ending == CLOSE) {
		/* Another context keeps the process in the fabric. */
		expect_created(device_open());
		expect_ok(ibv_close_device(device()->context));
		peer_wake(SENDER);
	}
	peer_await_kill();
}
PEER_CASE(membership_ends, with_a_kill, 2, KILL);
PEER_CASE(membership_ends, though_a_child_lives, 2, KILL_LEAVING_A_CHILD);
PEER_CASE(membership_ends, with_exec, 2, EXEC);
PEER_CASE(membership_ends, with_the_context, 2, CLOSE);

static void join_beside_an_inherited_qp(void *argument)
{
	const struct attachment *inherited = argument;
	struct member *member;

	expect_error(ibv_attach_mcast(inherited->qp, &inherited->group.gid, GROUP_LID), EINVAL);
	expect_reason("ibv_attach_mcast", "fork");
	device_forget();
	member = new_member();
	attach(member, 0);
	say(member, 1);
	hear(member, 1);
	expect_ok(detach_attachment(argument));
	expect_ok(ibv_destroy_qp(inherited->qp));
	say(member, 2);
	hear(member, 2);
	device_close();
}

PEER_TEST(a_child_joins_and_leaves_by_itself, 1)
{
	struct member *member = new_member();

	peer_join(peer_fork(join_beside_an_inherited_qp, attach(member, 0)));
	assert_true(anyone_is_a_member());
	hear(member, 1);
	hear(member, 2);
	say(member, 3);
	hear(member, 3);
}

/* Only this thread's. With these refused, a sender that looked for members would find none. */
static void refuse_file_calls(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pread64, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	assert_return_code(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), errno);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		peer_skip("this machine has no seccomp filters");
}

PEER_TEST(a_steady_sender_leaves_the_file_alone, 3)
{
	struct member *member = attach_in_turn(64);

	greet(member);
	if (peer_rank() == SENDER)
		refuse_file_calls();
	for (uint32_t number = 0; number < 50; number++) {
		if (peer_rank() == SENDER)
			say(member, number);
		else
			hear(member, number);
	}
}

PEER_TEST(the_limits_are_as_advertised, 1)
{
	const struct ibv_device_attr *limits = &device()->attr;
	struct member *member = new_member(), extra = { 0 };
	struct attachment *last = NULL;
	struct address group = group_numbered(0);

	assert_int_equal(limits->max_total_mcast_qp_attach,
			 limits->max_mcast_grp * limits->max_mcast_qp_attach);
	for (int i = 0; i < limits->max_mcast_qp_attach; i++) {
		extra.endpoint = new_endpoint(UD(.depth = 1));
		last = attach(&extra, 0);
	}
	expect_error(ibv_attach_mcast(member->endpoint->qp, &group.gid, GROUP_LID), ENOMEM);
	expect_reason("QPs", number(limits->max_mcast_qp_attach));
	destroy(last);
	for (int i = 0; i < limits->max_mcast_grp; i++)
		last = attach(member, i);
	group = group_numbered(limits->max_mcast_grp);
	expect_error(ibv_attach_mcast(member->endpoint->qp, &group.gid, GROUP_LID), ENOMEM);
	expect_reason("groups", number(limits->max_mcast_grp));
	destroy(last);
	attach(member, limits->max_mcast_grp);
	aim(member, group);
	say(member, 1);
	hear(member, 1);
}

PEER_TEST(a_sender_to_countless_groups_stays_in_its_own, 1)
{
	struct member *member = new_member();

	attach(member, 0);
	for (uint16_t number = 1; number < 20000; number++) {
		aim(member, group_numbered(number));
		say(member, number);
		destroy(member->endpoint->ah);
	}
	aim(member, group_numbered(0));
	say(member, 0);
	hear(member, 0);
}

PEER_TEST(an_overwritten_file_loses_messages_until_members_attach_again, 2)
{
	struct member *member = attach_in_turn(4);
	uint8_t noise[8 * KIB];

	greet(member);
	if (peer_rank() == SENDER) {
		int fd = open_groups_file(O_RDWR);

		fill_pattern(noise, sizeof(noise), PATTERN(2));
		assert_int_equal(write(fd, noise, sizeof(noise)), sizeof(noise));
		close(fd);
		say(member, 1);
	}
	peer_barrier();
	if (peer_rank() != SENDER)
		attach(member, 1);
	peer_barrier();
	if (peer_rank() == SENDER)
		say(member, 2);
	else
		hear(member, 2);
}

PEER_TEST(the_file_refuses_truncation, 2)
{
	struct member *member = attach_in_turn(4);
	char path[PATH_MAX];

	greet(member);
	snprintf(path, sizeof(path), "%s/groups", fabric_path());
	assert_int_equal(truncate(path, 0), -1);
	assert_int_equal(errno, EACCES);
	peer_barrier();
	greet(member);
}

PEER_TEST(an_unusable_file_is_explained, 1)
{
	char fabric[PATH_MAX], path[PATH_MAX + sizeof("/groups")];
	struct address group = group_numbered(0);
	struct member *member;

	snprintf(fabric, sizeof(fabric), "%s/unusable-XXXXXX", fabric_path());
	mkdir(fabric_path(), S_IRWXU);
	assert_non_null(mkdtemp(fabric));
	setenv("VERBENA_FABRIC", fabric, 1);
	snprintf(path, sizeof(path), "%s/groups", fabric);
	assert_return_code(mkdir(path, S_IRWXU), errno);
	member = new_member();
	expect_error(ibv_attach_mcast(member->endpoint->qp, &group.gid, GROUP_LID), EISDIR);
	expect_reason("ibv_attach_mcast", "/groups");
	say(member, 1);
	assert_return_code(rmdir(path), errno);
	attach(member, 0);
	say(member, 2);
	hear(member, 2);
}

PEER_TEST(refusals_name_the_group, 1)
{
	struct member *member = new_member();
	struct ibv_qp *qp = member->endpoint->qp;
	const struct address group = attach(member, 7)->group;

	expect_error(try_destroy(qp), EBUSY);
	expect_reason("ibv_destroy_qp", "ff1e::7", "ibv_detach_mcast");
	expect_error(ibv_detach_mcast(qp, &group.gid, 0xc000), EINVAL);
	expect_reason("not attached", "ff1e::7", "0xc000");
	expect_error(ibv_attach_mcast(qp, &group.gid, 0), EINVAL);
	expect_reason("0xc000 to 0xfffe");
}
