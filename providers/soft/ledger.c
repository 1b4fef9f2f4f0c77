#include "providers/soft/ledger.h"

#include "providers/soft/qp.h"

static struct soft_qp_account *find_free(struct soft_device *device)
{
	struct soft_ledger *ledger = &device->ledger;

	while (ledger->first_free < ledger->count && ledger->accounts[ledger->first_free].number)
		ledger->first_free++;
	if (ledger->first_free == ledger->count && ledger->grow)
		ledger->grow(device);
	return ledger->first_free < ledger->count ? &ledger->accounts[ledger->first_free] : NULL;
}

void soft_ledger_add_unlisted(struct soft_qp *qp)
{
	qp->traffic = qp->device->traffic;
	vb_list_append(&qp->engine->counting, &qp->counting);
}

void soft_ledger_add(struct soft_qp *qp)
{
	struct soft_qp_account *account = find_free(qp->device);

	soft_ledger_add_unlisted(qp);
	if (!account)
		return;
	qp->account = account;
	qp->traffic = &account->total;
	account->before = account->total;
	account->type = (uint8_t)(soft_qp_sends_xrc(qp) ? IBV_QPT_XRC_SEND : qp->type);
	soft_ledger_update(qp);
	/* Last, so that a reader does not give this QP an earlier one's traffic. */
	__atomic_store_n(&account->number, qp->ibv.qp_num, __ATOMIC_RELEASE);
}

void soft_ledger_remove(struct soft_qp *qp)
{
	struct soft_ledger *ledger = &qp->device->ledger;

	vb_list_remove(&qp->counting);
	if (!qp->account)
		return;
	qp->account->number = 0;
	ledger->first_free = vb_min(ledger->first_free, (uint32_t)(qp->account - ledger->accounts));
	qp->account = NULL;
	qp->traffic = qp->device->traffic;
}

void soft_ledger_update(const struct soft_qp *qp)
{
	if (!qp->account)
		return;
	qp->account->state = (uint8_t)qp->state;
	qp->account->peer = qp->attr.dest_qp_num;
}

void soft_ledger_forked(struct soft_engine *engine)
{
	struct soft_qp *qp;

	vb_list_for_each(qp, &engine->counting, counting) {
		qp->account = NULL;
		qp->traffic = &qp->device->own_traffic;
	}
}
