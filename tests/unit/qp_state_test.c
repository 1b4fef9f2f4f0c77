/* The QP state machine, against a table that spells out what the library derives. */
#include "tests/unit/fixture.h"

enum {
	CUR = IBV_QP_CUR_STATE,
	NOTIFY = IBV_QP_EN_SQD_ASYNC_NOTIFY,
	ACCESS = IBV_QP_ACCESS_FLAGS,
	PKEY = IBV_QP_PKEY_INDEX,
	PORT = IBV_QP_PORT,
	QKEY = IBV_QP_QKEY,
	AV = IBV_QP_AV,
	MTU = IBV_QP_PATH_MTU,
	TIMEOUT = IBV_QP_TIMEOUT,
	RETRY = IBV_QP_RETRY_CNT,
	RNR = IBV_QP_RNR_RETRY,
	RQ_PSN = IBV_QP_RQ_PSN,
	READS = IBV_QP_MAX_QP_RD_ATOMIC,
	ALT = IBV_QP_ALT_PATH,
	TIMER = IBV_QP_MIN_RNR_TIMER,
	SQ_PSN = IBV_QP_SQ_PSN,
	DEST_READS = IBV_QP_MAX_DEST_RD_ATOMIC,
	MIG = IBV_QP_PATH_MIG_STATE,
	QPN = IBV_QP_DEST_QPN,
	RATE = IBV_QP_RATE_LIMIT,
};

enum {
	RESET,
	INIT,
	RTR,
	RTS,
	SQD,
	SQE,
	ERR,
	STATES
};

struct masks {
	int required, optional;
};
typedef struct masks machine[STATES][STATES];

static const bool valid[STATES][STATES] = {
	[RESET] = { [RESET] = 1, [INIT] = 1 },
	[INIT] = { [RESET] = 1, [INIT] = 1, [RTR] = 1, [ERR] = 1 },
	[RTR] = { [RESET] = 1, [RTS] = 1, [ERR] = 1 },
	[RTS] = { [RESET] = 1, [RTS] = 1, [SQD] = 1, [ERR] = 1 },
	[SQD] = { [RESET] = 1, [RTS] = 1, [SQD] = 1, [ERR] = 1 },
	[SQE] = { [RESET] = 1, [RTS] = 1, [ERR] = 1 },
	[ERR] = { [RESET] = 1, [ERR] = 1 },
};

static const machine rc = {
	[RESET][INIT] = { PKEY | PORT | ACCESS, 0 },
	[INIT][INIT] = { 0, PKEY | PORT | ACCESS },
	[INIT][RTR] = { AV | MTU | QPN | RQ_PSN | DEST_READS | TIMER, ALT | ACCESS | PKEY },
	[RTR][RTS] = { TIMEOUT | RETRY | RNR | SQ_PSN | READS, CUR | ALT | ACCESS | TIMER | MIG },
	[RTS][RTS] = { 0, CUR | ALT | ACCESS | TIMER | MIG },
	[RTS][SQD] = { 0, NOTIFY },
	[SQD][RTS] = { 0, CUR | ALT | ACCESS | TIMER | MIG },
	[SQD][SQD] = { 0, PORT | AV | TIMEOUT | RETRY | RNR | READS | DEST_READS | ALT | ACCESS |
				  PKEY | TIMER | MIG },
};

static const machine uc = {
	[RESET][INIT] = { PKEY | PORT | ACCESS, 0 },
	[INIT][INIT] = { 0, PKEY | PORT | ACCESS },
	[INIT][RTR] = { AV | MTU | QPN | RQ_PSN, ALT | ACCESS | PKEY },
	[RTR][RTS] = { SQ_PSN, CUR | ALT | ACCESS | MIG },
	[RTS][RTS] = { 0, CUR | ALT | ACCESS | MIG },
	[RTS][SQD] = { 0, NOTIFY },
	[SQD][RTS] = { 0, CUR | ALT | ACCESS | MIG },
	[SQD][SQD] = { 0, AV | ALT | ACCESS | PKEY | MIG },
	[SQE][RTS] = { 0, CUR | ACCESS },
};

static const machine ud = {
	[RESET][INIT] = { PKEY | PORT | QKEY, 0 },
	[INIT][INIT] = { 0, PKEY | PORT | QKEY },
	[INIT][RTR] = { 0, PKEY | QKEY },
	[RTR][RTS] = { SQ_PSN, CUR | QKEY },
	[RTS][RTS] = { 0, CUR | QKEY },
	[RTS][SQD] = { 0, NOTIFY },
	[SQD][RTS] = { 0, CUR | QKEY },
	[SQD][SQD] = { 0, PKEY | QKEY },
	[SQE][RTS] = { 0, CUR | QKEY },
};

static const machine raw = {
	[RESET][INIT] = { PORT, 0 },
	[RTR][RTS] = { 0, RATE },
	[RTS][RTS] = { 0, RATE },
};

static struct ibv_qp_attr good_attr(int from, int to)
{
	return (struct ibv_qp_attr){
		.qp_state = to,
		.cur_qp_state = from,
		.path_mtu = IBV_MTU_1024,
		.port_num = 1,
		.alt_port_num = 1,
		.ah_attr.port_num = 1,
		.alt_ah_attr.port_num = 1,
	};
}

static int check(enum ibv_qp_type type, int from, const struct ibv_qp_attr *attr, int mask)
{
	struct ibv_qp qp = { .qp_num = 0x12, .qp_type = type };

	forget_failure();
	return vb_qp_check_modify(&qp, from, attr, mask);
}

static void expect(enum ibv_qp_type type, int from, int to, int mask, bool accepted)
{
	struct ibv_qp_attr attr = good_attr(from, to);

	if (check(type, from, &attr, mask | IBV_QP_STATE) != (accepted ? 0 : EINVAL))
		fail_msg("%s, %d->%d, mask 0x%x: %s", vb_qp_type_name(type), from, to, mask,
			 verbena_last_error());
	if (!accepted)
		assert_contains(verbena_last_error(), "ibv_modify_qp(QP 0x12, ");
}

/* From the least and the most that each transition allows, flips each bit in turn. */
static void expect_machine(enum ibv_qp_type type, const machine masks, int ignored)
{
	for (int from = 0; from < STATES; from++) {
		for (int to = 0; to < STATES; to++) {
			int required = masks[from][to].required & ~ignored;
			int allowed = required | masks[from][to].optional | ignored;

			expect(type, from, to, required, valid[from][to]);
			expect(type, from, to, allowed, valid[from][to]);
			for (unsigned int bit = 2; bit; bit <<= 1) {
				bool free = valid[from][to] && (allowed & ~required & bit);

				expect(type, from, to, required ^ bit, free);
				expect(type, from, to, allowed ^ bit, free);
			}
		}
	}
}

TEST(rc_masks)
{
	expect_machine(IBV_QPT_RC, rc, 0);
}

TEST(uc_masks)
{
	expect_machine(IBV_QPT_UC, uc, 0);
}

TEST(ud_masks)
{
	expect_machine(IBV_QPT_UD, ud, 0);
}

TEST(raw_packet_masks)
{
	expect_machine(IBV_QPT_RAW_PACKET, raw, 0);
}

TEST(xrc_masks_are_rc_s_without_the_other_half)
{
	expect_machine(IBV_QPT_XRC_SEND, rc, DEST_READS | TIMER);
	expect_machine(IBV_QPT_XRC_RECV, rc, READS | RETRY | RNR);
}

#define assert_says(type, from, attr, mask, sentence)                                              \
	do {                                                                                       \
		assert_int_equal(check(type, from, attr, mask), EINVAL);                           \
		assert_contains(verbena_last_error(), sentence);                                   \
	} while (0)

TEST(sentences_name_what_is_wrong)
{
	struct ibv_qp_attr attr = good_attr(RTS, RTR);
	int mask = IBV_QP_STATE | rc[INIT][RTR].required;

	assert_int_equal(check(IBV_QPT_RC, INIT, &attr, mask & ~TIMER), EINVAL);
	assert_string_equal(
		verbena_last_error(),
		"ibv_modify_qp(QP 0x12, INIT->RTR): attr_mask lacks IBV_QP_MIN_RNR_TIMER");
	assert_says(IBV_QPT_RC, INIT, &attr, mask & ~(AV | QPN),
		    "lacks IBV_QP_AV | IBV_QP_DEST_QPN");
	assert_says(
		IBV_QPT_UC, INIT, &attr, mask,
		"has IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_DEST_RD_ATOMIC, which UC QPs do not take");
	assert_says(IBV_QPT_RC, INIT, &attr, mask | 1 << 30, "attr_mask has 0x40000000");
	assert_says(IBV_QPT_RC, RESET, &attr, mask,
		    "RESET->RTR): no such transition; RESET leads to RESET, INIT");
	assert_says(IBV_QPT_RC, RTR, &attr, 0,
		    "RTR->RTR): no such transition (without IBV_QP_STATE");
	assert_says(IBV_QPT_RC, SQD, &attr, CUR, "cur_qp_state is RTS, but the QP is in SQD");
	assert_says(77, RESET, &attr, 0, "type 77");
	attr.qp_state = IBV_QPS_UNKNOWN;
	assert_says(IBV_QPT_RC, RTS, &attr, IBV_QP_STATE, "qp_state is 7; it must be 0 to 6");
}

/* Accepts `good`, refuses `bad`, and ignores `bad` without its bit. */
#define assert_limit(from, to, bit, field, good, bad)                                              \
	do {                                                                                       \
		struct ibv_qp_attr attr = good_attr(from, to);                                     \
		int mask = IBV_QP_STATE | rc[from][to].required | (bit);                           \
		attr.ah_attr.is_global = 1;                                                        \
		attr.field = (good);                                                               \
		assert_int_equal(check(IBV_QPT_RC, from, &attr, mask), 0);                         \
		attr.field = (bad);                                                                \
		assert_says(IBV_QPT_RC, from, &attr, mask, "): " #field " ");                      \
		assert_int_equal(check(IBV_QPT_RC, RTS, &attr, 0), 0);                             \
	} while (0)

TEST(fields_keep_to_their_ranges)
{
	assert_limit(INIT, RTR, MTU, path_mtu, IBV_MTU_256, 0);
	assert_limit(INIT, RTR, MTU, path_mtu, IBV_MTU_4096, 6);
	assert_limit(INIT, RTR, QPN, dest_qp_num, 0xffffff, 0x1000000);
	assert_limit(SQD, SQD, MIG, path_mig_state, IBV_MIG_ARMED, 3);
	assert_limit(SQD, SQD, TIMER, min_rnr_timer, 31, 32);
	assert_limit(SQD, SQD, TIMEOUT, timeout, 31, 32);
	assert_limit(SQD, SQD, RETRY, retry_cnt, 7, 8);
	assert_limit(SQD, SQD, RNR, rnr_retry, 7, 8);
	assert_limit(SQD, SQD, PORT, port_num, 255, 0);
	assert_limit(SQD, SQD, ACCESS, qp_access_flags, 0x1f | IBV_ACCESS_RELAXED_ORDERING,
		     1 << 10);
	assert_limit(SQD, SQD, AV, ah_attr.sl, 15, 16);
	assert_limit(SQD, SQD, AV, ah_attr.port_num, 1, 0);
	assert_limit(SQD, SQD, ALT, alt_timeout, 31, 32);
	assert_limit(SQD, SQD, ALT, alt_port_num, 1, 0);
	assert_limit(SQD, SQD, ALT, alt_ah_attr.sl, 15, 16);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rc_masks),
		cmocka_unit_test(uc_masks),
		cmocka_unit_test(ud_masks),
		cmocka_unit_test(raw_packet_masks),
		cmocka_unit_test(xrc_masks_are_rc_s_without_the_other_half),
		cmocka_unit_test(sentences_name_what_is_wrong),
		cmocka_unit_test(fields_keep_to_their_ranges),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
