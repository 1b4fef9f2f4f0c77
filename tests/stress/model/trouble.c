#include "trouble.h"

#define TYPE(name) (1U << IBV_QPT_##name)
#define RELIABLE (TYPE(RC) | TYPE(XRC_SEND))
#define CONNECTED (RELIABLE | TYPE(UC))
#define ANY (CONNECTED | TYPE(UD))

static const struct {
	const char *name;
	unsigned types;
	enum ibv_wc_status status, receive_status;
} troubles[TROUBLES] = {
	[NO_TROUBLE] = { "no trouble", ANY, 0, 0 },
	[STALE_LKEY] = { "a stale lkey", ANY, IBV_WC_LOC_PROT_ERR, 0 },
	[SHORT_LKEY] = { "an lkey a byte short", ANY, IBV_WC_LOC_PROT_ERR, 0 },
	[UNWRITABLE_LKEY] = { "an unwritable lkey", RELIABLE, IBV_WC_LOC_PROT_ERR, 0 },
	[STALE_RKEY] = { "a stale rkey", CONNECTED, IBV_WC_REM_ACCESS_ERR, 0 },
	[FOREIGN_RKEY] = { "another PD's rkey", CONNECTED, IBV_WC_REM_ACCESS_ERR, 0 },
	[POWERLESS_RKEY] = { "an rkey without the right", CONNECTED, IBV_WC_REM_ACCESS_ERR, 0 },
	[OVERRUN] = { "an overrun", CONNECTED, IBV_WC_REM_ACCESS_ERR, 0 },
	[MISALIGNED] = { "a misaligned atomic", RELIABLE, IBV_WC_REM_INV_REQ_ERR, 0 },
	[WRONG_QKEY] = { "a wrong Q_Key", TYPE(UD), 0, 0 },
	[STALE_SRQ] = { "a destroyed SRQ", TYPE(XRC_SEND), IBV_WC_REM_INV_REQ_ERR, 0 },
	[SHORT_RECEIVE] = { "a short receive", ANY, IBV_WC_REM_INV_REQ_ERR, IBV_WC_LOC_LEN_ERR },
	[STALE_RECEIVE] = { "a receive with a stale key", ANY, IBV_WC_REM_OP_ERR,
			    IBV_WC_LOC_PROT_ERR },
	[MOVE_TO_ERR] = { "a move to ERR", ANY, 0, 0 },
	[MOVE_TO_RESET] = { "a move to RESET", ANY, 0, 0 },
	[DESTROY_QP] = { "a destroyed QP", ANY, 0, 0 },
	[DEREGISTER_TARGET] = { "a deregistered target", CONNECTED, 0, 0 },
	[CLOSE_WINDOW] = { "a closed window", CONNECTED, 0, 0 },
	[DEREGISTER_LOCAL] = { "deregistered buffers", ANY, 0, 0 },
};

const char *trouble_name(enum trouble trouble)
{
	return troubles[trouble].name;
}

bool trouble_befalls(enum trouble trouble, enum ibv_qp_type type)
{
	return troubles[trouble].types >> type & 1;
}

enum ibv_wc_status trouble_status(enum trouble trouble)
{
	return troubles[trouble].status;
}

enum ibv_wc_status trouble_receive_status(enum trouble trouble)
{
	return troubles[trouble].receive_status;
}
