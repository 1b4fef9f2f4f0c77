/*
 * InfiniBand's QP state machine, as Linux enforces it for every adapter.
 *
 * The masks factor into two tables: what each transition asks for, and which attributes each type
 * of QP has at all.
 */
#include <stdio.h>

#include "libibverbs/core.h"
#include "libibverbs/sentence.h"

#define DATAGRAM_ATTRS                                                                             \
	(IBV_QP_CUR_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY | IBV_QP_PKEY_INDEX | IBV_QP_PORT |         \
	 IBV_QP_QKEY | IBV_QP_SQ_PSN)
#define CONNECTED_ATTRS                                                                            \
	((DATAGRAM_ATTRS & ~IBV_QP_QKEY) | IBV_QP_ACCESS_FLAGS | IBV_QP_AV | IBV_QP_PATH_MTU |     \
	 IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE)
#define RELIABLE_ATTRS (CONNECTED_ATTRS | IBV_QP_TIMEOUT)
#define REQUESTER_ATTRS (IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
#define RESPONDER_ATTRS (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)

static const struct qp_kind {
	enum ibv_qp_type type;
	int has;
	/* Half of an XRC connection may be given RC's masks. */
	int ignores;
} kinds[] = {
	{ IBV_QPT_RC, RELIABLE_ATTRS | REQUESTER_ATTRS | RESPONDER_ATTRS, 0 },
	{ IBV_QPT_UC, CONNECTED_ATTRS, 0 },
	{ IBV_QPT_UD, DATAGRAM_ATTRS, 0 },
	{ IBV_QPT_RAW_PACKET, IBV_QP_PORT | IBV_QP_RATE_LIMIT, 0 },
	{ IBV_QPT_XRC_SEND, RELIABLE_ATTRS | REQUESTER_ATTRS, RESPONDER_ATTRS },
	{ IBV_QPT_XRC_RECV, RELIABLE_ATTRS | RESPONDER_ATTRS, REQUESTER_ATTRS },
};

#define TYPE(name) (1U << IBV_QPT_##name)
#define RELIABLE_TYPES (TYPE(RC) | TYPE(XRC_SEND) | TYPE(XRC_RECV))

#define PORT_ATTRS (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS)
#define LIVE_ATTRS                                                                                 \
	(IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE |             \
	 IBV_QP_MIN_RNR_TIMER)

/* Besides these, any state leads to RESET, and any but RESET to ERR, with no attributes. */
static const struct transition {
	enum ibv_qp_state from, to;
	int required, optional;
	/* Optional too, but only for some types. */
	int special;
	unsigned int special_types;
} transitions[] = {
	{ IBV_QPS_RESET, IBV_QPS_INIT, .required = PORT_ATTRS },
	{ IBV_QPS_INIT, IBV_QPS_INIT, .special = PORT_ATTRS, .special_types = ~TYPE(RAW_PACKET) },
	{ IBV_QPS_INIT, IBV_QPS_RTR,
	  .required =
		  IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | RESPONDER_ATTRS,
	  .optional = IBV_QP_PKEY_INDEX | IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH },
	{ IBV_QPS_RTR, IBV_QPS_RTS, .required = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | REQUESTER_ATTRS,
	  .optional = IBV_QP_CUR_STATE | LIVE_ATTRS | IBV_QP_RATE_LIMIT },
	{ IBV_QPS_RTS, IBV_QPS_RTS, .optional = IBV_QP_CUR_STATE | LIVE_ATTRS | IBV_QP_RATE_LIMIT },
	{ IBV_QPS_RTS, IBV_QPS_SQD, .optional = IBV_QP_EN_SQD_ASYNC_NOTIFY },
	{ IBV_QPS_SQD, IBV_QPS_RTS, .optional = IBV_QP_CUR_STATE | LIVE_ATTRS },
	{ IBV_QPS_SQD, IBV_QPS_SQD,
	  .optional = LIVE_ATTRS | IBV_QP_PKEY_INDEX | IBV_QP_AV | IBV_QP_TIMEOUT |
		      REQUESTER_ATTRS | IBV_QP_MAX_DEST_RD_ATOMIC,
	  .special = IBV_QP_PORT, .special_types = RELIABLE_TYPES },
	{ IBV_QPS_SQE, IBV_QPS_RTS, .special = IBV_QP_CUR_STATE | IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS,
	  .special_types = ~RELIABLE_TYPES },
};

static const struct qp_kind *find_kind(enum ibv_qp_type type)
{
	for (size_t i = 0; i < VB_ARRAY_SIZE(kinds); i++) {
		if (kinds[i].type == type)
			return &kinds[i];
	}
	return NULL;
}

static const struct transition *find_transition(enum ibv_qp_state from, enum ibv_qp_state to)
{
	static const struct transition bare = { .required = 0 };

	if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET))
		return &bare;
	for (size_t i = 0; i < VB_ARRAY_SIZE(transitions); i++) {
		if (transitions[i].from == from && transitions[i].to == to)
			return &transitions[i];
	}
	return NULL;
}

#define NAMED(bit)                                                                                 \
	{                                                                                          \
		bit, #bit                                                                          \
	}

/* Writes the names of the bits to VB_SENTENCE_MAX bytes, and returns them. */
static const char *name_bits(char *text, unsigned int mask)
{
	static const struct {
		unsigned int bit;
		const char *name;
	} names[] = {
		NAMED(IBV_QP_CUR_STATE),
		NAMED(IBV_QP_EN_SQD_ASYNC_NOTIFY),
		NAMED(IBV_QP_ACCESS_FLAGS),
		NAMED(IBV_QP_PKEY_INDEX),
		NAMED(IBV_QP_PORT),
		NAMED(IBV_QP_QKEY),
		NAMED(IBV_QP_AV),
		NAMED(IBV_QP_PATH_MTU),
		NAMED(IBV_QP_TIMEOUT),
		NAMED(IBV_QP_RETRY_CNT),
		NAMED(IBV_QP_RNR_RETRY),
		NAMED(IBV_QP_RQ_PSN),
		NAMED(IBV_QP_MAX_QP_RD_ATOMIC),
		NAMED(IBV_QP_ALT_PATH),
		NAMED(IBV_QP_MIN_RNR_TIMER),
		NAMED(IBV_QP_SQ_PSN),
		NAMED(IBV_QP_MAX_DEST_RD_ATOMIC),
		NAMED(IBV_QP_PATH_MIG_STATE),
		NAMED(IBV_QP_CAP),
		NAMED(IBV_QP_DEST_QPN),
		NAMED(IBV_QP_RATE_LIMIT),
	};
	char rest[16];

	*text = '\0';
	for (size_t i = 0; i < VB_ARRAY_SIZE(names); i++) {
		if (mask & names[i].bit)
			vb_sentence_list(text, " | ", names[i].name);
		mask &= ~names[i].bit;
	}
	if (mask) {
		snprintf(rest, sizeof(rest), "0x%x", mask);
		vb_sentence_list(text, " | ", rest);
	}
	return text;
}

static const char *state_hint(int mask)
{
	return mask & IBV_QP_STATE ? "" : " (without IBV_QP_STATE, qp_state is not read)";
}

static int fail_transition(const char *call, enum ibv_qp_state from, int mask)
{
	char allowed[VB_SENTENCE_MAX] = "";

	for (enum ibv_qp_state to = IBV_QPS_RESET; to <= IBV_QPS_ERR; to++) {
		if (find_transition(from, to))
			vb_sentence_list(allowed, ", ", vb_qp_state_name(to));
	}
	return vb_fail(EINVAL, "%s: no such transition%s; %s leads to %s", call, state_hint(mask),
		       vb_qp_state_name(from), allowed);
}

static int check_mask(const char *call, const struct qp_kind *kind,
		      const struct transition *transition, int mask)
{
	int special = transition->special_types & (1U << kind->type) ? transition->special : 0;
	int required = transition->required & kind->has;
	int allowed = IBV_QP_STATE | required | ((transition->optional | special) & kind->has);
	char names[VB_SENTENCE_MAX];

	if (required & ~mask)
		return vb_fail(EINVAL, "%s: attr_mask lacks %s", call,
			       name_bits(names, required & ~mask));
	if (mask & ~allowed)
		return vb_fail(EINVAL, "%s: attr_mask has %s, which %s QPs do not take here%s",
			       call, name_bits(names, mask & ~allowed), vb_qp_type_name(kind->type),
			       state_hint(mask));
	return 0;
}

static int check_values(const char *call, const struct ibv_qp_attr *attr, int mask)
{
#define FIELD(bit, field, least, most)                                                             \
	{                                                                                          \
		bit, #field, attr->field, least, most                                              \
	}
	const struct {
		int bit;
		const char *name;
		int64_t value, least, most;
	} fields[] = {
		FIELD(IBV_QP_PATH_MTU, path_mtu, IBV_MTU_256, IBV_MTU_4096),
		FIELD(IBV_QP_PATH_MIG_STATE, path_mig_state, IBV_MIG_MIGRATED, IBV_MIG_ARMED),
		FIELD(IBV_QP_DEST_QPN, dest_qp_num, 0, VB_24_BITS),
		FIELD(IBV_QP_MIN_RNR_TIMER, min_rnr_timer, 0, 31),
		FIELD(IBV_QP_TIMEOUT, timeout, 0, 31),
		FIELD(IBV_QP_RETRY_CNT, retry_cnt, 0, VB_MAX_RETRIES),
		FIELD(IBV_QP_RNR_RETRY, rnr_retry, 0, VB_MAX_RETRIES),
		FIELD(IBV_QP_ALT_PATH, alt_timeout, 0, 31),
	};
#undef FIELD
	int error = 0;

	for (size_t i = 0; !error && i < VB_ARRAY_SIZE(fields); i++) {
		if (mask & fields[i].bit)
			error = vb_check_range(call, fields[i].name, fields[i].value,
					       fields[i].least, fields[i].most);
	}
	if (!error && (mask & IBV_QP_ACCESS_FLAGS))
		error = vb_check_flags(call, "qp_access_flags", attr->qp_access_flags,
				       VB_ACCESS_ALLOWED);
	if (mask & IBV_QP_PORT)
		error = error ?: vb_check_port(call, "", "port_num", attr->port_num);
	if (mask & IBV_QP_AV)
		error = error ?: vb_check_address(call, "ah_attr.", &attr->ah_attr);
	if (mask & IBV_QP_ALT_PATH) {
		error = error ?: vb_check_port(call, "", "alt_port_num", attr->alt_port_num);
		error = error ?: vb_check_address(call, "alt_ah_attr.", &attr->alt_ah_attr);
	}
	return error;
}

int vb_qp_check_modify(const struct ibv_qp *qp, enum ibv_qp_state state,
		       const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state next = mask & IBV_QP_STATE ? attr->qp_state : state;
	const struct transition *transition = find_transition(state, next);
	const struct qp_kind *kind = find_kind(qp->qp_type);
	char call[64];

	snprintf(call, sizeof(call), "ibv_modify_qp(QP 0x%x, %s->%s)", qp->qp_num,
		 vb_qp_state_name(state), vb_qp_state_name(next));
	/* Its provider knows its states. */
	if (qp->qp_type == IBV_QPT_DRIVER)
		return check_values(call, attr, mask);
	if (!kind)
		return vb_fail(EINVAL, "%s: QPs of type %d have no standard states", call,
			       qp->qp_type);
	if (next > IBV_QPS_ERR)
		return vb_check_range(call, "qp_state", next, IBV_QPS_RESET, IBV_QPS_ERR);
	if ((mask & IBV_QP_CUR_STATE) && attr->cur_qp_state != state)
		return vb_fail(EINVAL, "%s: cur_qp_state is %s, but the QP is in %s", call,
			       vb_qp_state_name(attr->cur_qp_state), vb_qp_state_name(state));
	if (!transition)
		return fail_transition(call, state, mask);
	mask &= ~kind->ignores;
	return check_mask(call, kind, transition, mask) ?: check_values(call, attr, mask);
}
