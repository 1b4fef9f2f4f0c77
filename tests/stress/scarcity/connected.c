/* Reliable QPs that are connected by hand. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ends.h"
#include "scenarios.h"

/* Each is carried in its own way. */
#define SMALL 128
#define MEDIUM 9000
#define LONG 70000

static void connect_end(struct end *end)
{
	trade_cards(end);
	bring_up(end);
	meet();
}

void scenario_by_hand(void)
{
	struct end end = open_end();

	add_cq(&end, false);
	add_memory(&end, LONG);
	begin_shortage();
	add_qp(&end, IBV_QPT_RC);
	connect_end(&end);
	exchange(&end, SMALL);
	exchange(&end, MEDIUM);
	exchange(&end, LONG);
}

/* Memory from ibv_alloc_buf, an SRQ, and completion events. */
void scenario_shared(void)
{
	struct ibv_srq_init_attr shared = { .attr = { DEPTH, 1, 0 } };
	struct end end = open_end();

	add_cq(&end, true);
	end.srq = OWN(ibv_create_srq(end.pd, &shared), ibv_destroy_srq);
	add_qp(&end, IBV_QPT_RC);
	begin_shortage();
	add_shared_memory(&end, LONG);
	connect_end(&end);
	exchange(&end, SMALL);
	exchange(&end, LONG);
}

void scenario_large(void)
{
	struct end end = open_end();

	add_cq(&end, false);
	add_memory(&end, LARGEST);
	add_qp(&end, IBV_QPT_RC);
	connect_end(&end);
	exchange(&end, MEDIUM);
	begin_shortage();
	exchange(&end, LARGEST);
}

static int close_file(void *file)
{
	return fclose(file);
}

static void add_target(struct end *end, FILE *file)
{
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
					     fileno(file), O_CREAT };
	struct ibv_xrcd *xrcd = OWN(ibv_open_xrcd(end->context, &domain), ibv_close_xrcd);
	struct ibv_srq_init_attr_ex queue = {
		.attr = { DEPTH, 1, 0 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = end->pd,
		.xrcd = xrcd,
		.cq = end->cq,
	};
	struct ibv_qp_init_attr_ex target = { .qp_type = IBV_QPT_XRC_RECV,
					      .comp_mask = IBV_QP_INIT_ATTR_XRCD,
					      .xrcd = xrcd };
	struct ibv_qp_open_attr again = { .comp_mask = IBV_QP_OPEN_ATTR_NUM |
						       IBV_QP_OPEN_ATTR_XRCD |
						       IBV_QP_OPEN_ATTR_TYPE,
					  .xrcd = xrcd,
					  .qp_type = IBV_QPT_XRC_RECV };

	end->srq = OWN(ibv_create_srq_ex(end->context, &queue), ibv_destroy_srq);
	end->qp = OWN(ibv_create_qp_ex(end->context, &target), ibv_destroy_qp);
	REQUIRE(end->qp);
	again.qp_num = end->qp->qp_num;
	end->qp = OWN(ibv_open_qp(end->context, &again), ibv_destroy_qp);
}

void scenario_xrc(void)
{
	struct end end = open_end();
	FILE *file = tmpfile();

	REQUIRE(file);
	UNDO(close_file, file);
	add_cq(&end, false);
	add_memory(&end, MEDIUM);
	if (!rank)
		add_qp(&end, IBV_QPT_XRC_SEND);
	begin_shortage();
	if (rank)
		add_target(&end, file);
	connect_end(&end);
	exchange(&end, SMALL);
	exchange(&end, MEDIUM);
}

/* It has its own copy of the parent's memory, and can use the device afresh. */
static void live_as_child(void *argument)
{
	const struct end *inherited = argument;
	struct ibv_sge sge;
	struct ibv_send_wr *bad, send = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };
	struct end end;

	REQUIRE(!memcmp(inherited->bytes, pattern(9), MEDIUM));
	memset(inherited->bytes, 0, MEDIUM);

	end = open_end();
	add_cq(&end, false);
	add_memory(&end, 2 * SMALL);
	add_qp(&end, IBV_QPT_RC);
	end.peer = card_of(&end);
	bring_up(&end);
	memcpy(end.bytes, pattern(3), SMALL);
	post_receive(&end, SMALL, SMALL);
	sge = (struct ibv_sge){ (uintptr_t)end.bytes, SMALL, end.mr->lkey };
	VERB(ibv_post_send(end.qp, &send, &bad));
	await_completion(&end);
	REQUIRE(!memcmp(end.bytes + SMALL, pattern(3), SMALL));
}

void scenario_fork(void)
{
	struct end end = open_end();

	add_cq(&end, true);
	add_shared_memory(&end, MEDIUM);
	add_qp(&end, IBV_QPT_RC);
	connect_end(&end);
	exchange(&end, MEDIUM);
	begin_shortage();
	if (!rank) {
		memcpy(end.bytes, pattern(9), MEDIUM);
		in_child(live_as_child, &end);
		if (memcmp(end.bytes, pattern(9), MEDIUM))
			trial_fail("the child's stores reached its parent");
	}
	exchange(&end, MEDIUM);
}
