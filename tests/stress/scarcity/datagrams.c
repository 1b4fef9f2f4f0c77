/* Unreliable QPs. A shortage may lose their messages, but not once it has ended. */
#include "ends.h"
#include "scenarios.h"

#define SIZE 1000
#define GROUP_LID 0xc001
#define ANY_QP 0xffffff

static const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 7 } };

void scenario_unreliable(void)
{
	struct end end = open_end(), connected;
	struct ibv_ah_attr path;

	add_cq(&end, false);
	add_memory(&end, 20 * SIZE);
	connected = end;
	add_qp(&end, IBV_QPT_UD);
	begin_shortage();
	trade_cards(&end);
	bring_up(&end);
	path = path_to(&end.peer);
	deliver_unreliably(&end, OWN(ibv_create_ah(end.pd, &path), ibv_destroy_ah), QKEY, SIZE);

	add_qp(&connected, IBV_QPT_UC);
	trade_cards(&connected);
	bring_up(&connected);
	deliver_unreliably(&connected, NULL, 0, 20 * SIZE);
}

static int detach(struct ibv_qp *qp)
{
	return ibv_detach_mcast(qp, &group, GROUP_LID);
}

void scenario_multicast(void)
{
	struct end end = open_end();
	struct ibv_ah_attr path;

	add_cq(&end, false);
	add_memory(&end, 2 * SIZE);
	add_qp(&end, IBV_QPT_UD);
	bring_up(&end);
	begin_shortage();
	if (rank) {
		VERB(ibv_attach_mcast(end.qp, &group, GROUP_LID));
		UNDO(detach, end.qp);
	}
	end.peer = (struct card){ .gid = group, .lid = GROUP_LID, .qp_num = ANY_QP };
	path = path_to(&end.peer);
	deliver_unreliably(&end, OWN(ibv_create_ah(end.pd, &path), ibv_destroy_ah), QKEY, SIZE);
}
