/* ibv_modify_qp() against the specification's table of transitions (IBA 11.2.4.2). */
#include <string.h>

#include "support/traffic.h"

#define PATH_MIGRATION (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE)
#define RUNNING_UD (IBV_QP_CUR_STATE | IBV_QP_QKEY)
#define RUNNING_UC (IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | PATH_MIGRATION)
#define RUNNING_RC (RUNNING_UC | IBV_QP_MIN_RNR_TIMER)
#define DRAINED_UC (IBV_QP_PKEY_INDEX | IBV_QP_AV | IBV_QP_ACCESS_FLAGS | PATH_MIGRATION)
#define DRAINED_RC                                                                                 \
	(DRAINED_UC | IBV_QP_PORT | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |         \
	 IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define INIT_CONNECTED (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define RTR_CONNECTED (IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH)
#define NOTIFY IBV_QP_EN_SQD_ASYNC_NOTIFY

/* Every legal transition but those to RESET and ERR, which take no attribute. */
static const struct transition {
	enum ibv_qp_state from, to;
	int optional_rc, optional_uc, optional_ud;
} transitions[] = {
	{ IBV_QPS_RESET, IBV_QPS_INIT, 0, 0, 0 },
	{ IBV_QPS_INIT, IBV_QPS_INIT, INIT_CONNECTED, INIT_CONNECTED,
	  IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY },
	{ IBV_QPS_INIT, IBV_QPS_RTR, RTR_CONNECTED, RTR_CONNECTED,
	  IBV_QP_PKEY_INDEX | IBV_QP_QKEY },
	{ IBV_QPS_RTR, IBV_QPS_RTS, RUNNING_RC, RUNNING_UC, RUNNING_UD },
	{ IBV_QPS_RTS, IBV_QPS_RTS, RUNNING_RC, RUNNING_UC, RUNNING_UD },
	{ IBV_QPS_RTS, IBV_QPS_SQD, NOTIFY, NOTIFY, NOTIFY },
	{ IBV_QPS_SQD, IBV_QPS_SQD, DRAINED_RC, DRAINED_UC, IBV_QP_PKEY_INDEX | IBV_QP_QKEY },
	{ IBV_QPS_SQD, IBV_QPS_RTS, RUNNING_RC, RUNNING_UC, RUNNING_UD },
};
#define TRANSITIONS (sizeof(transitions) / sizeof(transitions[0]))

/* The states that a program can ask for. Only a fault leads to SQE. */
static const enum ibv_qp_state states[] = { IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR,
					    IBV_QPS_RTS,   IBV_QPS_SQD,	 IBV_QPS_ERR };
#define STATES (sizeof(states) / sizeof(states[0]))

static void await_drained(const struct endpoint *endpoint)
{
	if (endpoint->qp->state == IBV_QPS_SQD)
		peer_await(!query(endpoint, IBV_QP_STATE).sq_draining);
}

static void put_in(struct endpoint *endpoint, enum ibv_qp_state state)
{
	skip_if_differs(NO_INFINIBAND_ATTRIBUTES);
	await_drained(endpoint);
	move_to(endpoint, IBV_QPS_RESET);
	bring_up(endpoint, state < IBV_QPS_RTS ? state : IBV_QPS_RTS);
	if (state > IBV_QPS_RTS)
		move_to(endpoint, state);
	await_drained(endpoint);
}

static void try_transition(struct endpoint *endpoint, enum ibv_qp_state from, enum ibv_qp_state to,
			   int mask, bool legal)
{
	struct ibv_qp_attr attr = attributes_for(endpoint, to);

	put_in(endpoint, from);
	peer_note("state %d to %d with mask 0x%x", from, to, mask);
	attr.cur_qp_state = from;
	expect_error(ibv_modify_qp(endpoint->qp, &attr, mask), legal ? 0 : EINVAL);
	assert_int_equal(endpoint->qp->state, legal ? to : from);
	expect_state(endpoint, legal ? to : from);
}

static int required_for(enum ibv_qp_type type, const struct transition *transition)
{
	return transition->from + 1 == transition->to ? required_mask(type, transition->to)
						      : IBV_QP_STATE;
}

static int optional_for(enum ibv_qp_type type, const struct transition *transition)
{
	return type == IBV_QPT_RC   ? transition->optional_rc
	       : type == IBV_QPT_UC ? transition->optional_uc
				    : transition->optional_ud;
}

static void each_required_attribute_is_missed(enum ibv_qp_type type)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type));

	for (const struct transition *each = transitions; each < transitions + TRANSITIONS;
	     each++) {
		int required = required_for(type, each);

		try_transition(endpoint, each->from, each->to, required, true);
		for (int bit = IBV_QP_CUR_STATE; bit <= IBV_QP_DEST_QPN; bit <<= 1) {
			if (required & bit)
				try_transition(endpoint, each->from, each->to, required & ~bit,
					       false);
		}
	}
}
FOR_ALL_TYPES(each_required_attribute_is_missed, 1);

static int refused_options(enum ibv_qp_type type)
{
	return (device_differs(ALTERNATE_PATHS_ARE_REFUSED) ? IBV_QP_ALT_PATH : 0) |
	       (type == IBV_QPT_UC && device_differs(A_UC_PATH_CANNOT_CHANGE) ? IBV_QP_AV : 0);
}

static void only_optional_attributes_may_be_added(enum ibv_qp_type type)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type));
	bool migrates = device()->attr.device_cap_flags & IBV_DEVICE_AUTO_PATH_MIG;
	int refused = refused_options(type);

	for (const struct transition *each = transitions; each < transitions + TRANSITIONS;
	     each++) {
		int required = required_for(type, each),
		    optional = optional_for(type, each) & ~refused;
		/* Without path migration, a device may either refuse or ignore its attributes. */
		int untestable = migrates ? 0 : optional & PATH_MIGRATION;

		for (int bit = IBV_QP_CUR_STATE; bit <= IBV_QP_DEST_QPN; bit <<= 1) {
			if (!((required | untestable) & bit))
				try_transition(endpoint, each->from, each->to, required | bit,
					       optional & bit);
		}
		try_transition(endpoint, each->from, each->to, required | (optional & ~untestable),
			       true);
	}
}
FOR_ALL_TYPES(only_optional_attributes_may_be_added, 1);

static bool is_in_table(enum ibv_qp_state from, enum ibv_qp_state to)
{
	for (size_t i = 0; i < TRANSITIONS; i++) {
		if (transitions[i].from == from && transitions[i].to == to)
			return true;
	}
	return false;
}

static void other_transitions_are_refused(enum ibv_qp_type type)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type));

	for (const enum ibv_qp_state *from = states; from < states + STATES; from++) {
		for (enum ibv_qp_state to = IBV_QPS_INIT; to <= IBV_QPS_UNKNOWN; to++) {
			if (to == IBV_QPS_ERR || is_in_table(*from, to))
				continue;
			try_transition(endpoint, *from, to, IBV_QP_STATE, false);
			try_transition(endpoint, *from, to, required_mask(type, to), false);
		}
	}
}
FOR_ALL_TYPES(other_transitions_are_refused, 1);

static void reset_and_error_are_always_open(enum ibv_qp_type type)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type));

	for (const enum ibv_qp_state *from = states; from < states + STATES; from++) {
		try_transition(endpoint, *from, IBV_QPS_RESET, IBV_QP_STATE, true);
		try_transition(endpoint, *from, IBV_QPS_RESET, IBV_QP_STATE | IBV_QP_PORT, false);
		/* The specification's diagram and its text disagree about RESET to ERR. */
		if (*from == IBV_QPS_RESET)
			continue;
		try_transition(endpoint, *from, IBV_QPS_ERR, IBV_QP_STATE, true);
		try_transition(endpoint, *from, IBV_QPS_ERR, IBV_QP_STATE | IBV_QP_PORT, false);
	}
}
FOR_ALL_TYPES(reset_and_error_are_always_open, 1);

static void try_value(struct endpoint *endpoint, struct ibv_qp_attr *attr, bool refused,
		      const char *what)
{
	put_in(endpoint, attr->qp_state - 1);
	peer_note("%s", what);
	expect_error(ibv_modify_qp(endpoint->qp, attr, required_mask(IBV_QPT_RC, attr->qp_state)),
		     refused ? EINVAL : 0);
	expect_state(endpoint, refused ? attr->qp_state - 1 : attr->qp_state);
}

#define REFUSE_IF(refused, state, field, value)                                                    \
	do {                                                                                       \
		struct ibv_qp_attr attr = attributes_for(endpoint, state);                         \
		attr.field = (value);                                                              \
		try_value(endpoint, &attr, refused, #field " = " #value);                          \
	} while (0)
#define REFUSE(...) REFUSE_IF(true, __VA_ARGS__)

PEER_TEST(values_beyond_the_device_are_refused, 1)
{
	const struct ibv_device_attr *limits = &device()->attr;
	struct endpoint *endpoint = new_endpoint(RC());
	bool checked = !device_differs(SOME_VALUES_ARE_UNCHECKED);

	REFUSE(IBV_QPS_INIT, port_num, 0);
	REFUSE(IBV_QPS_INIT, port_num, limits->phys_port_cnt + 1);
	REFUSE_IF(checked, IBV_QPS_INIT, pkey_index, device()->port.pkey_tbl_len);
	REFUSE_IF(checked, IBV_QPS_RTR, path_mtu, 0);
	REFUSE(IBV_QPS_RTR, path_mtu, IBV_MTU_4096 + 1);
	REFUSE(IBV_QPS_RTR, ah_attr.port_num, limits->phys_port_cnt + 1);
	REFUSE_IF(!device_differs(TIMEOUT_IS_UNCHECKED), IBV_QPS_RTS, timeout, 32);
	/* Twice the limit, since a device may round to a power of two first. */
	if (limits->max_qp_rd_atom < 128)
		REFUSE(IBV_QPS_RTR, max_dest_rd_atomic, 2 * limits->max_qp_rd_atom);
	if (limits->max_qp_init_rd_atom < 255)
		REFUSE(IBV_QPS_RTS, max_rd_atomic, limits->max_qp_init_rd_atom + 1);
}

PEER_TEST(a_source_gid_beyond_the_table_is_refused, 1)
{
	struct endpoint *endpoint = new_endpoint(RC());
	struct ibv_qp_attr attr = attributes_for(endpoint, IBV_QPS_RTR);

	skip_if_differs(NO_INFINIBAND_ATTRIBUTES);
	move_to(endpoint, IBV_QPS_INIT);
	attr.ah_attr = path_to(&endpoint->peer, true);
	attr.ah_attr.grh.sgid_index = UINT8_MAX;
	assert_int_not_equal(
		ibv_modify_qp(endpoint->qp, &attr, required_mask(IBV_QPT_RC, IBV_QPS_RTR)), 0);
	expect_state(endpoint, IBV_QPS_INIT);
	if (device()->port.link_layer != IBV_LINK_LAYER_ETHERNET &&
	    device_differs(THE_KERNEL_SEES_NO_AH))
		return;
	assert_null(ibv_create_ah(device()->pd, &attr.ah_attr));
}

PEER_TEST(only_ethernet_requires_a_global_route, 1)
{
	bool ethernet = device()->port.link_layer == IBV_LINK_LAYER_ETHERNET;
	struct endpoint *endpoint = new_endpoint(RC());
	struct ibv_qp_attr attr = attributes_for(endpoint, IBV_QPS_RTR);

	skip_if_differs(NO_INFINIBAND_ATTRIBUTES);
	move_to(endpoint, IBV_QPS_INIT);
	attr.ah_attr = path_to(&endpoint->peer, false);
	expect_error(ibv_modify_qp(endpoint->qp, &attr, required_mask(IBV_QPT_RC, IBV_QPS_RTR)),
		     ethernet ? EINVAL : 0);
	expect_state(endpoint, ethernet ? IBV_QPS_INIT : IBV_QPS_RTR);
}

PEER_TEST(a_refused_call_changes_nothing, 1)
{
	struct endpoint *endpoint = new_endpoint(RC());
	struct ibv_qp_attr attr = { .qp_access_flags = 0, .port_num = 0 };

	move_to(endpoint, IBV_QPS_INIT);
	expect_error(ibv_modify_qp(endpoint->qp, &attr, IBV_QP_ACCESS_FLAGS | IBV_QP_PORT), EINVAL);
	attr = query(endpoint, IBV_QP_ACCESS_FLAGS | IBV_QP_PORT);
	assert_int_equal(attr.qp_access_flags & REMOTE_ACCESS, REMOTE_ACCESS);
	assert_int_equal(attr.port_num, options.port);
}

PEER_TEST(fields_outside_the_mask_are_ignored, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct ibv_qp_attr attr;

	memset(&attr, 0xff, sizeof(attr));
	attr.min_rnr_timer = 3;
	expect_ok(ibv_modify_qp(endpoint->qp, &attr, IBV_QP_MIN_RNR_TIMER));
	assert_int_equal(query(endpoint, IBV_QP_MIN_RNR_TIMER).min_rnr_timer, 3);
	expect_state(endpoint, IBV_QPS_RTS);
	trade_everything(endpoint, peer_rank() ^ 1);
}

PEER_TEST(the_query_returns_what_was_set, 2)
{
	struct endpoint *endpoint =
		connect_pair(RC(.access = IBV_ACCESS_REMOTE_READ, .timeout = 19, .retry_cnt = 5,
				.rnr_retry = 3, .min_rnr_timer = 21, .max_rd_atomic = 2,
				.max_dest_rd_atomic = 4, .mtu = IBV_MTU_512));
	struct ibv_qp_attr attr = query(endpoint, required_mask(IBV_QPT_RC, IBV_QPS_INIT) |
							  required_mask(IBV_QPT_RC, IBV_QPS_RTR) |
							  required_mask(IBV_QPT_RC, IBV_QPS_RTS));

	assert_int_equal(attr.qp_state, IBV_QPS_RTS);
	assert_int_equal(attr.qp_access_flags & REMOTE_ACCESS, IBV_ACCESS_REMOTE_READ);
	assert_int_equal(attr.port_num, options.port);
	assert_int_equal(attr.pkey_index, 0);
	assert_int_equal(attr.max_rd_atomic, 2);
	if (device_differs(NO_INFINIBAND_ATTRIBUTES))
		return;
	assert_int_equal(attr.path_mtu, IBV_MTU_512);
	assert_int_equal(attr.dest_qp_num, endpoint->peer.qp_num);
	assert_int_equal(attr.rq_psn, endpoint->peer.psn);
	assert_int_equal(attr.sq_psn, endpoint->self.psn);
	assert_int_equal(attr.timeout, 19);
	assert_int_equal(attr.retry_cnt, 5);
	assert_int_equal(attr.rnr_retry, 3);
	assert_int_equal(attr.min_rnr_timer, 21);
	assert_int_equal(attr.max_dest_rd_atomic, 4);
	assert_int_equal(attr.ah_attr.is_global, device()->global);
	if (device()->global)
		assert_memory_equal(&attr.ah_attr.grh.dgid, &endpoint->peer.gid, 16);
	else
		assert_int_equal(attr.ah_attr.dlid, endpoint->peer.lid);
}
