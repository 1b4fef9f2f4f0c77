#include "rig.h"

#include "providers/soft/net/crc.h"
#include "providers/soft/net/guard.h"

struct rig_qp {
	struct soft_qp soft;
	struct rig_end *end;
};

static int number(struct soft_qp *qp)
{
	static uint32_t last;

	qp->ibv.qp_num = 2 + last++ % 1000;
	return 0;
}

static void settle(struct rig_end *end)
{
	end->busy = false;
	if (end->rdmap.qp && !rdmap_live(&end->rdmap) && !rdmap_leave(&end->rdmap, &end->farewell))
		end->farewell.iov_len = 0;
}

static void changed(struct soft_qp *qp, int mask VB_UNUSED)
{
	struct rig_end *end = ((struct rig_qp *)qp)->end;

	if (!end->busy)
		settle(end);
}

static void resume(struct soft_qp *qp)
{
	struct rig_end *end = ((struct rig_qp *)qp)->end;

	end->busy = true;
	if (rdmap_live(&end->rdmap))
		rdmap_resume(&end->rdmap);
	settle(end);
}

static const struct soft_link_ops link_ops = {
	BARE_OPS,
	.qp_size = sizeof(struct rig_qp),
	.qp_create = number,
	.qp_destroy = bare_ignore,
	.qp_changed = changed,
	.transmit = bare_ignore,
	.resume = resume,
};

void rig_open(struct rig_end *end)
{
	static struct soft_device device;

	if (!device.engine) {
		CHECK(!net_crc_load("rig"));
		/* An iWARP device's keys are random, and a run could not be repeated. */
		bare_device_init(&device, &link_ops, SOFT_INFINIBAND);
		device.opcodes = IWARP_OPCODES;
	}
	end->context = bare_open(&device);
	end->pd = ibv_alloc_pd(end->context);
	CHECK(end->pd);
}

void rig_connect(struct rig_end *end, const struct iwarp_terms *terms, uint32_t max_payload,
		 bool shared_receives)
{
	struct ibv_srq_init_attr shared = { .attr = { RIG_DEPTH, RIG_SGE, 0 } };
	struct ibv_qp_init_attr init = {
		.cap = { RIG_DEPTH, RIG_DEPTH, RIG_SGE, RIG_SGE, 256 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	struct soft_qp *qp;

	end->cq = ibv_create_cq(end->context, 2 * RIG_DEPTH, NULL, NULL, 0);
	end->srq = shared_receives ? ibv_create_srq(end->pd, &shared) : NULL;
	init.send_cq = init.recv_cq = end->cq;
	init.srq = end->srq;
	end->qp = ibv_create_qp(end->pd, &init);
	CHECK(end->qp);
	qp = soft_qp_of(end->qp);
	((struct rig_qp *)qp)->end = end;
	qp->state = IBV_QPS_RTS;
	qp->attr.qp_access_flags = RIG_RIGHTS;
	qp->attr.max_dest_rd_atomic = (uint8_t)terms->ird;
	CHECK(!rdmap_init(&end->rdmap, qp, terms));
	end->rdmap.out.max_payload = max_payload;
	end->farewell.iov_len = 0;
	end->careful = false;
}

void rig_disconnect(struct rig_end *end)
{
	rdmap_release(&end->rdmap);
	end->rdmap.qp = NULL;
	CHECK(!ibv_destroy_qp(end->qp));
	CHECK(!end->srq || !ibv_destroy_srq(end->srq));
	CHECK(!ibv_destroy_cq(end->cq));
}

static void lock(struct rig_end *end)
{
	soft_lock(&bare_engine);
	end->busy = true;
}

static void unlock(struct rig_end *end)
{
	settle(end);
	soft_unlock(&bare_engine);
}

static bool would_fault(const struct rig_end *end, const struct iovec *parts, int count, bool write)
{
	for (int i = 0; end->careful && i < count; i++)
		if (!net_guard_probe(parts[i].iov_base, parts[i].iov_len, write))
			return true;
	return false;
}

size_t rig_write(struct rig_end *end, uint8_t *to, size_t room)
{
	struct iovec parts[RDMAP_MAX_PARTS];
	size_t moved = 0, last;
	int count;

	lock(end);
	while ((count = rdmap_output(&end->rdmap, parts)) && would_fault(end, parts, count, false))
		rdmap_output_faulted(&end->rdmap);
	CHECK(count <= RDMAP_MAX_PARTS);
	for (int i = 0; i < count; i++) {
		size_t size = vb_min(parts[i].iov_len, room - moved);

		memcpy(to + moved, parts[i].iov_base, size);
		moved += size;
	}
	if (count)
		rdmap_written(&end->rdmap, moved);
	unlock(end);

	last = vb_min(end->farewell.iov_len, room - moved);
	if (last) {
		memcpy(to + moved, end->farewell.iov_base, last);
		end->farewell.iov_base = (char *)end->farewell.iov_base + last;
		end->farewell.iov_len -= last;
	}
	return moved + last;
}

size_t rig_read(struct rig_end *end, const uint8_t *from, size_t size)
{
	struct iovec parts[RDMAP_MAX_PARTS];
	size_t moved = 0;
	int count;

	lock(end);
	while ((count = rdmap_input(&end->rdmap, parts)) && would_fault(end, parts, count, true))
		rdmap_input_faulted(&end->rdmap);
	for (int i = 0; i < count; i++) {
		size_t part = vb_min(parts[i].iov_len, size - moved);

		CHECK(parts[i].iov_len);
		memcpy(parts[i].iov_base, from + moved, part);
		moved += part;
	}
	if (end->copied)
		end->copied(end);
	if (moved)
		rdmap_received(&end->rdmap, moved);
	unlock(end);
	return end->rdmap.qp ? moved : size;
}

void rig_hang_up(struct rig_end *end)
{
	lock(end);
	if (rdmap_live(&end->rdmap))
		rdmap_input_ended(&end->rdmap, 0);
	unlock(end);
}

void rig_stop_waiting(struct rig_end *end)
{
	lock(end);
	if (rdmap_live(&end->rdmap) && end->rdmap.in.starved)
		rdmap_stop_waiting(&end->rdmap, 0);
	unlock(end);
}
