/* A context knows its QPs by number, since that is all that a completion tells. */
#include <search.h>
#include <stdlib.h>

#include "common/clock.h"
#include "providers/mapped/objects.h"

int mapped_allocate(const char *call, size_t size, void **memory)
{
	size_t whole = VB_ALIGN_UP(size, (size_t)VB_CACHE_LINE);

	*memory = aligned_alloc(VB_CACHE_LINE, whole);
	if (!*memory)
		return vb_fail(ENOMEM, "%s: no memory for %zu bytes", call, size);
	memset(*memory, 0, whole);
	return 0;
}

int mapped_context_start(struct vb_uverbs_context *context, const struct vb_udata *udata)
{
	pthread_mutex_init(&vb_container_of(context, struct mapped_context, uverbs)->mutex, NULL);
	return vb_uverbs_get_context(context, udata);
}

static void keep(void *qp VB_UNUSED)
{
}

void mapped_context_stop(struct vb_uverbs_context *context)
{
	tdestroy(vb_container_of(context, struct mapped_context, uverbs)->qps, keep);
}

/* The tree holds the address of each QP's number. */
static int compare(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

int mapped_context_add(struct mapped_qp *qp)
{
	struct mapped_context *context = mapped_context_of(qp->uverbs.ibv.context);
	void *node;

	pthread_mutex_lock(&context->mutex);
	node = tsearch(&qp->uverbs.ibv.qp_num, &context->qps, compare);
	pthread_mutex_unlock(&context->mutex);
	return node ? 0 : vb_fail(ENOMEM, "ibv_create_qp: no memory to list the QP");
}

void mapped_context_remove(struct mapped_qp *qp)
{
	struct mapped_context *context = mapped_context_of(qp->uverbs.ibv.context);

	pthread_mutex_lock(&context->mutex);
	tdelete(&qp->uverbs.ibv.qp_num, &context->qps, compare);
	pthread_mutex_unlock(&context->mutex);
}

bool mapped_context_suspect(struct ibv_context *ibv, const struct ibv_wc *wc, char *cause)
{
	struct mapped_context *context = mapped_context_of(ibv);
	bool described = false;
	uint32_t **node;

	pthread_mutex_lock(&context->mutex);
	node = tfind(&wc->qp_num, &context->qps, compare);
	if (node) {
		struct mapped_qp *qp = vb_container_of(*node, struct mapped_qp, uverbs.ibv.qp_num);
		uint32_t before;

		qp->error_time = vb_now();
		before = atomic_fetch_or(&qp->obstacles, MAPPED_MAY_HAVE_FAILED);
		qp->on_error(qp, wc, !(before & MAPPED_MAY_HAVE_FAILED));
		if (wc->status == IBV_WC_RETRY_EXC_ERR)
			described = vb_uverbs_describe_silence(&qp->uverbs.ibv, cause);
	}
	pthread_mutex_unlock(&context->mutex);
	return described;
}
