/* The shadows of memory regions, and regions that end under a request. */
#include <sys/uio.h>
#include <unistd.h>

#include "libibverbs/check/record.h"

/* Called with both locks. Returns how many pieces it let go, and the first of them. */
static size_t detach(struct check_queue *queue, struct check_region *region,
		     struct check_piece *first)
{
	size_t count = 0;

	for (size_t at = queue->head; region->users && at != queue->tail; at++) {
		struct check_piece *piece = check_piece_at(queue, at);

		if (piece->region != region)
			continue;
		if (!count++)
			*first = *piece;
		piece->region = NULL;
		piece->flags &= ~CHECK_SUMMED;
		region->users--;
	}
	return count;
}

/* The device may have moved it to ERR, and the flushed completions not have been polled. */
static bool is_running(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = { 0 };
	struct ibv_qp_init_attr init = { 0 };
	const struct vb_qp_ops *ops = qp ? &check_below(qp->context)->qp : NULL;

	return ops && ops->query && !ops->query(qp, &attr, IBV_QP_STATE, &init) &&
	       attr.qp_state >= IBV_QPS_RTR && attr.qp_state != IBV_QPS_ERR;
}

static bool can_complete(struct check_context *context, const struct check_queue *queue)
{
	const struct check_queue *sharer;

	vb_list_for_each(sharer, &context->queues, in_context) {
		if (sharer->shared == queue && is_running(sharer->qp))
			return true;
	}
	return is_running(queue->qp);
}

static void report_users(struct check_context *context, struct check_region *region,
			 const char *call)
{
	struct check_queue *queue;
	bool is_used = true;

	pthread_mutex_lock(&context->control);
	vb_list_for_each(queue, &context->queues, in_context) {
		struct check_piece first;
		size_t count;

		if (!is_used)
			break;
		vb_spin_lock(&context->lock);
		count = detach(queue, region, &first);
		is_used = region->users;
		vb_spin_unlock(&context->lock);
		if (count && can_complete(context, queue))
			check_report(CHECK_MR_IN_USE, vb_site_by_unwinding(), &first.site,
				     "%s(MR 0x%x): %s 0x%x has %zu SGE%s in it with no completion "
				     "polled, from wr_id 0x%" PRIx64 " on",
				     call, (uint32_t)region->by_lkey.key, queue->kind,
				     queue->number, count, check_plural(count), first.wr_id);
	}
	pthread_mutex_unlock(&context->control);
}

static void release_region(struct check_context *context, struct check_object *object)
{
	struct check_region *region = (struct check_region *)object;
	struct check_queue *queue;
	struct check_piece first;

	vb_list_for_each(queue, &context->queues, in_context) {
		if (!region->users)
			break;
		detach(queue, region, &first);
	}
	check_table_remove(&context->regions_by_lkey, &region->by_lkey);
}

/* ibv_fork_init() may have kept the pages from the child. */
static void region_forked(struct check_object *object)
{
	((struct check_region *)object)->memory = NULL;
}

/* A GPU's memory has addresses too. Where the call is forbidden, take the memory to be ordinary. */
static bool is_readable(void *addr)
{
	char byte;
	struct iovec to = { &byte, 1 }, from = { addr, 1 };
	int saved_errno = errno;
	bool readable = process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 || errno != EFAULT;

	errno = saved_errno;
	return readable;
}

static void set_range(struct check_region *region, const struct ibv_mr_init_attr *attr)
{
	region->iova = attr->iova;
	region->length = attr->length;
	region->memory = NULL;
	region->sums = 0;
	/* Devices differ on where a zero-based region starts. */
	if (attr->length == SIZE_MAX || (attr->access & IBV_ACCESS_ZERO_BASED))
		region->length = UINT64_MAX;
	else if (attr->addr && !(attr->access & IBV_ACCESS_ON_DEMAND) && is_readable(attr->addr))
		region->memory = attr->addr;
}

/* It allows any range and use, until it is told otherwise. */
static struct check_region *new_region(const struct ibv_pd *pd, const char *ending)
{
	struct check_region *region = check_new(sizeof(*region), "MR", ending);

	if (region) {
		region->object.release = release_region;
		region->object.forked = region_forked;
		region->pd = pd->handle;
		region->length = UINT64_MAX;
		region->is_writable = true;
	}
	return region;
}

static int adopt(struct ibv_pd *pd, struct check_region *region, struct ibv_mr **mr, int error)
{
	struct check_context *context = check_context_of(pd->context);

	if (error)
		return check_adopt(pd->context, region, NULL, error);
	vb_spin_lock(&context->lock);
	check_table_add(&context->regions_by_lkey, &region->by_lkey, (*mr)->lkey);
	vb_spin_unlock(&context->lock);
	return check_adopt(pd->context, region, *mr, 0);
}

static void set_access(struct check_region *region, unsigned int access)
{
	region->is_writable = access & IBV_ACCESS_LOCAL_WRITE;
	region->peers_may_write = access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_MW_BIND);
}

static int reg(struct ibv_pd *pd, const struct ibv_mr_init_attr *attr, struct ibv_mr **mr)
{
	struct check_region *region = new_region(pd, "ibv_dereg_mr");
	int error = region ? check_below(pd->context)->mr.reg(pd, attr, mr) : ENOMEM;

	if (!error) {
		set_range(region, attr);
		set_access(region, attr->access);
	}
	return adopt(pd, region, mr, error);
}

static int reg_dm(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset, size_t length,
		  unsigned int access, struct ibv_mr **mr)
{
	struct check_region *region = new_region(pd, "ibv_dereg_mr");

	if (!region)
		return ENOMEM;
	region->length = length;
	set_access(region, access);
	return adopt(pd, region, mr,
		     check_below(pd->context)->dm.reg(pd, dm, offset, length, access, mr));
}

static int alloc_null(struct ibv_pd *pd, struct ibv_mr **mr)
{
	struct check_region *region = new_region(pd, "ibv_dereg_mr");

	if (!region)
		return ENOMEM;
	region->is_in_any_pd = true;
	return adopt(pd, region, mr, check_below(pd->context)->mr.alloc_null(pd, mr));
}

static int import(struct ibv_pd *pd, uint32_t handle, struct ibv_mr **mr)
{
	struct check_region *region = new_region(pd, "ibv_unimport_mr");

	if (!region)
		return ENOMEM;
	return adopt(pd, region, mr, check_below(pd->context)->mr.import(pd, handle, mr));
}

static int rereg(struct ibv_mr *mr, int change, struct ibv_pd *pd,
		 const struct ibv_mr_init_attr *attr, enum ibv_rereg_mr_err_code *verdict)
{
	struct check_context *context = check_context_of(mr->context);
	struct check_region *region = check_find(mr->context, mr);
	int error;

	report_users(context, region, "ibv_rereg_mr");
	error = check_below(mr->context)->mr.rereg(mr, change, pd, attr, verdict);
	if (error)
		return error;
	vb_spin_lock(&context->lock);
	if (change & IBV_REREG_MR_CHANGE_TRANSLATION)
		set_range(region, attr);
	if (change & IBV_REREG_MR_CHANGE_ACCESS)
		set_access(region, attr->access);
	region->pd = pd->handle;
	check_table_remove(&context->regions_by_lkey, &region->by_lkey);
	check_table_add(&context->regions_by_lkey, &region->by_lkey, mr->lkey);
	vb_spin_unlock(&context->lock);
	return 0;
}

static int dereg(struct ibv_mr *mr)
{
	struct ibv_context *context = mr->context;
	struct check_region *region = check_find(context, mr);

	/* A second deregistration is the provider's to refuse. */
	if (region)
		report_users(check_context_of(context), region, "ibv_dereg_mr");
	return check_drop(context, region, check_below(context)->mr.dereg(mr));
}

static int unimport(struct ibv_mr *mr)
{
	struct ibv_context *context = mr->context;
	struct check_region *region = check_find(context, mr);

	/* The region lives on, so its lkey stays good. */
	check_context_of(context)->is_shared = true;
	return check_drop(context, region, check_below(context)->mr.unimport(mr));
}

void check_offer_regions(struct vb_layer *layer)
{
	layer->ops.mr = (struct vb_mr_ops){ .reg = reg,
					    .rereg = rereg,
					    .alloc_null = alloc_null,
					    .dereg = dereg,
					    .import = import,
					    .unimport = unimport };
	layer->ops.dm.reg = reg_dm;
}
