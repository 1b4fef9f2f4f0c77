#include "providers/soft/loans.h"

#include <errno.h>
#include <stdlib.h>

#include "providers/soft/qp.h"

struct soft_loan {
	/* On the engine's `loans`, and then on its `recalled`. */
	struct vb_list node;
	struct soft_pd *lender;
	enum soft_resource resource;
	size_t bytes;
	void *lent;

	struct soft_object *borrower;
	/* The borrower's next. */
	struct soft_loan *next;
	void *pointer;
	void *own;
};

int soft_loan_request(struct soft_pd *pd, enum soft_resource resource, size_t bytes,
		      const char *call, struct soft_loan **made)
{
	struct soft_loan *loan;
	void *lent;

	*made = NULL;
	if (!pd || !pd->allocator.alloc || !bytes)
		return 0;
	loan = malloc(sizeof(*loan));
	if (!loan)
		return soft_no_memory(call, sizeof(*loan));
	/* Whole lines, for allocators that are built on aligned_alloc(). */
	lent = pd->allocator.alloc(&pd->ibv, pd->allocator.context,
				   VB_ALIGN_UP(bytes, (size_t)VB_CACHE_LINE), VB_CACHE_LINE,
				   resource);
	if (!lent || lent == IBV_ALLOCATOR_USE_DEFAULT) {
		free(loan);
		return lent ? 0
			    : vb_fail(ENOMEM,
				      "%s: the parent domain's allocator gave NULL for %zu bytes",
				      call, bytes);
	}
	*loan = (struct soft_loan){
		.lender = pd, .resource = resource, .bytes = bytes, .lent = lent
	};
	if ((uintptr_t)lent % _Alignof(uint64_t)) {
		soft_loan_repay(loan);
		return vb_fail(EINVAL,
			       "%s: the parent domain's allocator gave %p, but the alignment is %d",
			       call, lent, VB_CACHE_LINE);
	}
	*made = loan;
	return 0;
}

void soft_loan_repay(struct soft_loan *loan)
{
	if (loan)
		loan->lender->allocator.free(&loan->lender->ibv, loan->lender->allocator.context,
					     loan->lent, loan->resource);
	free(loan);
}

/* By memcpy, since the queues' pointers are of several types. */
static void point_at(const struct soft_loan *loan, void *memory)
{
	memcpy(loan->pointer, &memory, sizeof(memory));
}

void soft_loan_start(struct soft_loan *loan, struct soft_object *object, void *pointer, size_t live)
{
	if (!loan)
		return;
	loan->borrower = object;
	loan->next = object->loans;
	object->loans = loan;
	vb_list_append(&object->context->engine->loans, &loan->node);

	loan->pointer = pointer;
	memcpy(&loan->own, pointer, sizeof(loan->own));
	memcpy(loan->lent, loan->own, live);
	point_at(loan, loan->lent);
}

void soft_loans_recall(struct soft_object *object)
{
	for (struct soft_loan *loan = object->loans; loan; loan = loan->next) {
		point_at(loan, loan->own);
		vb_list_remove(&loan->node);
		vb_list_append(&object->context->engine->recalled, &loan->node);
	}
	object->loans = NULL;
}

void soft_loans_settle(struct soft_engine *engine)
{
	struct vb_list due = VB_LIST_INIT(due);
	struct soft_loan *loan, *spare;

	vb_list_splice(&due, &engine->recalled);
	soft_unlock(engine);
	vb_list_for_each_safe(loan, spare, &due, node)
		soft_loan_repay(loan);
}

void soft_loans_forget(struct soft_engine *engine)
{
	struct soft_loan *loan, *spare;

	vb_list_for_each_safe(loan, spare, &engine->recalled, node)
		free(loan);
	vb_list_init(&engine->recalled);
}

void soft_loans_before_fork(struct soft_engine *engine)
{
	struct soft_loan *loan;

	vb_list_for_each(loan, &engine->loans, node)
		memcpy(loan->own, loan->lent, loan->bytes);
}

void soft_loans_forked(struct soft_engine *engine)
{
	while (!vb_list_empty(&engine->loans))
		soft_loans_recall(vb_list_first(&engine->loans, struct soft_loan, node)->borrower);
	soft_loans_forget(engine);
}

/* For a queue that is still empty. */
static int borrow(struct soft_pd *pd, struct soft_object *object, enum soft_resource resource,
		  char **entries, size_t bytes, const char *call)
{
	struct soft_engine *engine = object->context->engine;
	struct soft_loan *loan;
	int error = soft_loan_request(pd, resource, *entries ? bytes : 0, call, &loan);

	if (loan) {
		soft_enter(engine);
		soft_loan_start(loan, object, entries, 0);
		soft_leave(engine);
	}
	return error;
}

int soft_loans_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
			 struct ibv_qp **created)
{
	static const char call[] = "ibv_create_qp";
	int error = soft_qp_create(context, attr, created);
	struct soft_qp *qp;

	if (error || !(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || attr->qp_type == IBV_QPT_XRC_RECV)
		return error;
	qp = soft_qp_of(*created);
	error = borrow(qp->pd, &qp->object, SOFT_RESOURCE_SEND_QUEUE, &qp->sq.entries,
		       (size_t)(qp->sq.mask + 1) * qp->sq.stride, call);
	if (!error)
		error = borrow(qp->pd, &qp->object, SOFT_RESOURCE_RECEIVE_QUEUE,
			       &qp->own_rq.entries, (size_t)qp->own_rq.depth * qp->own_rq.stride,
			       call);
	if (error)
		soft_object_destroy(&qp->object, call);
	return error;
}

int soft_loans_create_srq(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
			  struct ibv_srq **created)
{
	static const char call[] = "ibv_create_srq";
	int error = soft_srq_create(context, attr, created);
	struct soft_srq *srq;

	if (error)
		return error;
	srq = soft_srq_of(*created);
	error = borrow(srq->pd, &srq->object, SOFT_RESOURCE_SRQ, &srq->queue.entries,
		       (size_t)(srq->queue.mask + 1) * srq->queue.stride, call);
	if (error)
		soft_object_destroy(&srq->object, call);
	return error;
}
