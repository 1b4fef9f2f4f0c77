#include "tests/unit/fake_provider.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct fake_script *script_of(struct ibv_context *context)
{
	return &fake_device_of(context->device)->script;
}

static int begin(struct fake_script *script)
{
	script->calls++;
	/* The core leaves no stray errno to chance. */
	errno = ERANGE;
	if (!script->error || script->error == EAGAIN || script->error == EINTR)
		return script->error;
	return vb_fail(script->error, "the fake was told to fail");
}

/* Fills an object with junk, which the core must replace. */
static int create(struct ibv_context *context, void *out, size_t size)
{
	int error = begin(script_of(context));
	void *object;

	if (error)
		return error;
	object = malloc(size);
	if (!object)
		return ENOMEM;
	memset(object, 0xa5, size);
	memcpy(out, &object, sizeof(object));
	return 0;
}

static int destroy(struct ibv_context *context, void *object)
{
	int error = begin(script_of(context));

	if (!error)
		free(object);
	return error;
}

static int open_device(struct vb_device *device, struct vb_context **context)
{
	int error = begin(&fake_device_of(&device->ibv)->script);

	if (error)
		return error;
	*context = calloc(1, sizeof(**context));
	if (!*context)
		return ENOMEM;
	(*context)->verbs.context.num_comp_vectors = FAKE_VECTORS;
	return 0;
}

static void close_device(struct vb_context *context)
{
	script_of(&context->verbs.context)->calls++;
	free(context);
}

static int query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr)
{
	*attr = script_of(context)->device;
	return begin(script_of(context));
}

static int begin_entry(struct ibv_context *context, uint32_t port, uint32_t index)
{
	if (port < 1 || port > FAKE_PORTS || index >= FAKE_TABLE_LENGTH)
		return vb_fail(EINVAL, "the fake has no such entry");
	return begin(script_of(context));
}

static int query_port(struct ibv_context *context, uint32_t port, struct ibv_port_attr *attr)
{
	int error = begin_entry(context, port, 0);

	if (!error)
		*attr = script_of(context)->ports[port];
	return error;
}

static int query_gid(struct ibv_context *context, uint32_t port, uint32_t index,
		     struct ibv_gid_entry *entry)
{
	int error = begin_entry(context, port, index);

	if (error)
		return error;
	*entry = script_of(context)->gids[port][index];
	return entry->gid.global.interface_id ? 0 : ENODATA;
}

static int query_pkey(struct ibv_context *context, uint32_t port, uint32_t index, __be16 *pkey)
{
	int error = begin_entry(context, port, index);

	if (!error)
		*pkey = script_of(context)->pkeys[index];
	return error;
}

static int get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	*event = script_of(context)->event;
	return begin(script_of(context));
}

static int alloc_pd(struct ibv_context *context, struct ibv_pd **pd)
{
	return create(context, pd, sizeof(**pd));
}

static int dealloc_pd(struct ibv_pd *pd)
{
	return destroy(pd->context, pd);
}

static int reg_mr(struct ibv_pd *pd, const struct ibv_mr_init_attr *attr, struct ibv_mr **mr)
{
	script_of(pd->context)->mr = *attr;
	return create(pd->context, mr, sizeof(**mr));
}

static int dereg_mr(struct ibv_mr *mr)
{
	return destroy(mr->context, mr);
}

static int create_channel(struct ibv_context *context, struct ibv_comp_channel **channel)
{
	return create(context, channel, sizeof(**channel));
}

static int destroy_channel(struct ibv_comp_channel *channel)
{
	return destroy(channel->context, channel);
}

static int get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq)
{
	*cq = script_of(channel->context)->notified;
	return begin(script_of(channel->context));
}

static int create_cq(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
		     bool extended, struct ibv_cq **cq)
{
	int error = create(context, cq, extended ? sizeof(struct ibv_cq_ex) : sizeof(**cq));

	script_of(context)->cq = *attr;
	script_of(context)->cq_extended = extended;
	if (error)
		return error;
	(*cq)->cqe = attr->cqe + FAKE_SPARE;
	(*cq)->handle = FAKE_HANDLE;
	return 0;
}

static int resize_cq(struct ibv_cq *cq, int entries)
{
	int error = begin(script_of(cq->context));

	if (!error)
		cq->cqe = entries + FAKE_SPARE;
	return error;
}

static int destroy_cq(struct ibv_cq *cq)
{
	const struct fake_script *script = script_of(cq->context);

	vb_cq_await_acks(cq, script->completion_events, script->async_events);
	return destroy(cq->context, cq);
}

static int create_srq(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
		      struct ibv_srq **srq)
{
	int error = create(context, srq, sizeof(**srq));

	script_of(context)->srq = *attr;
	attr->attr.max_wr += FAKE_SPARE;
	attr->attr.max_sge += FAKE_SPARE;
	if (!error)
		(*srq)->handle = FAKE_HANDLE;
	return error;
}

static int modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	script_of(srq->context)->srq.attr = *attr;
	script_of(srq->context)->mask = mask;
	return begin(script_of(srq->context));
}

static int query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	*attr = script_of(srq->context)->srq.attr;
	return begin(script_of(srq->context));
}

static int destroy_srq(struct ibv_srq *srq)
{
	vb_srq_await_acks(srq, script_of(srq->context)->async_events);
	return destroy(srq->context, srq);
}

static int create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
		     struct ibv_qp **qp)
{
	int error = create(context, qp, sizeof(**qp));

	script_of(context)->qp = *attr;
	attr->cap.max_send_wr += FAKE_SPARE;
	attr->cap.max_inline_data += FAKE_SPARE;
	if (!error)
		(*qp)->qp_num = FAKE_QP_NUM;
	return error;
}

static int modify_qp(struct ibv_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	script_of(qp->context)->qp_attr = *attr;
	script_of(qp->context)->mask = mask;
	return begin(script_of(qp->context));
}

static int query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init_attr)
{
	struct fake_script *script = script_of(qp->context);

	script->mask = mask;
	*attr = script->qp_attr;
	init_attr->cap = script->qp.cap;
	return begin(script);
}

static int destroy_qp(struct ibv_qp *qp)
{
	vb_qp_await_acks(qp, script_of(qp->context)->async_events);
	return destroy(qp->context, qp);
}

static int create_ah(struct ibv_pd *pd, const struct ibv_ah_attr *attr, struct ibv_ah **ah)
{
	script_of(pd->context)->ah = *attr;
	return create(pd->context, ah, sizeof(**ah));
}

static int destroy_ah(struct ibv_ah *ah)
{
	return destroy(ah->context, ah);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr VB_UNUSED,
		     struct ibv_send_wr **bad_wr VB_UNUSED)
{
	return begin(script_of(qp->context));
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr VB_UNUSED,
		     struct ibv_recv_wr **bad_wr VB_UNUSED)
{
	return begin(script_of(qp->context));
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr VB_UNUSED,
			 struct ibv_recv_wr **bad_wr VB_UNUSED)
{
	return begin(script_of(srq->context));
}

static int poll_cq(struct ibv_cq *cq, int count VB_UNUSED, struct ibv_wc *wc VB_UNUSED)
{
	return -begin(script_of(cq->context));
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only VB_UNUSED)
{
	return begin(script_of(cq->context));
}

static const struct vb_ops all_ops = {
	.device = { open_device, close_device, query_device, query_port, query_gid, query_pkey,
		    .get_async_event = get_async_event },
	.pd = { .alloc = alloc_pd, .dealloc = dealloc_pd },
	.mr = { .reg = reg_mr, .dereg = dereg_mr },
	.channel = { create_channel, destroy_channel, get_cq_event },
	.cq = { .create = create_cq, .resize = resize_cq, .destroy = destroy_cq },
	.srq = { .create = create_srq,
		 .modify = modify_srq,
		 .query = query_srq,
		 .destroy = destroy_srq },
	.qp = { .create = create_qp,
		.modify = modify_qp,
		.query = query_qp,
		.destroy = destroy_qp },
	.ah = { create_ah, destroy_ah },
	.data = { .post_send = post_send,
		  .post_recv = post_recv,
		  .post_srq_recv = post_srq_recv,
		  .poll_cq = poll_cq,
		  .req_notify_cq = req_notify_cq },
};

static int find_or_add(const char *name, struct vb_device **device)
{
	static struct fake_device devices[16];

	for (struct fake_device *fake = devices; fake < devices + VB_ARRAY_SIZE(devices); fake++) {
		if (!fake->all_ops) {
			fake->all_ops = &all_ops;
			fake->ops = all_ops;
			fake->device.ops = &fake->ops;
			fake->device.guid = htobe64(FAKE_GUID);
			fake->device.index = fake - devices;
			snprintf(fake->device.ibv.name, sizeof(fake->device.ibv.name), "%s", name);
		}
		if (!strcmp(fake->device.ibv.name, name)) {
			*device = &fake->device;
			return 0;
		}
	}
	return vb_fail(ENOSPC, "the fake has no room for %s", name);
}

static int request_named(const char *argument, struct vb_device **device)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int error;

	pthread_mutex_lock(&lock);
	error = find_or_add(argument, device);
	pthread_mutex_unlock(&lock);
	return error;
}

static int request_fake(const char *argument, struct vb_device **device)
{
	return argument ? vb_fail(EINVAL, "the fake got an argument")
			: request_named("fake0", device);
}

static int request_broken(const char *argument VB_UNUSED, struct vb_device **device VB_UNUSED)
{
	return vb_fail(EACCES, "the fake is broken");
}

static const struct vb_device_kind kinds[] = {
	{ "fake", NULL, request_fake },
	{ "named", "NAME", request_named },
	{ "broken", NULL, request_broken },
	{ .name = NULL },
};

const struct vb_provider vb_provider = { VB_PROVIDER_ABI, "fake", kinds, NULL };
