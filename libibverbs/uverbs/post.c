/* Posting through the kernel. A message has its requests, then their SGEs; a doorbell, neither. */
#include <stdlib.h>
#include <string.h>

#include "libibverbs/uverbs/command.h"
#include "libibverbs/uverbs/diagnose.h"

/* Room on the stack, for over a hundred requests of one SGE. */
#define USUAL_SIZE 8192

struct posting {
	struct vb_envelope envelope;
	uint32_t qp_handle, wr_count, sge_count, wqe_size;
};

_Static_assert(sizeof(struct posting) ==
		       sizeof(struct ib_uverbs_cmd_hdr) + sizeof(struct ib_uverbs_post_send),
	       "the start of POST_SEND, and of POST_RECV");
_Static_assert(sizeof(struct ibv_sge) == sizeof(struct ib_uverbs_sge), "an SGE is copied whole");

#define SAME_PLACE(field)                                                                          \
	(offsetof(struct ibv_send_wr, wr.field) - offsetof(struct ibv_send_wr, wr) ==              \
	 offsetof(struct ib_uverbs_send_wr, wr.field) - offsetof(struct ib_uverbs_send_wr, wr))
_Static_assert(SAME_PLACE(rdma.rkey) && SAME_PLACE(atomic.swap) && SAME_PLACE(atomic.rkey),
	       "a remote operand is copied whole");

static size_t size_for(size_t count, size_t sges)
{
	return sizeof(struct posting) + count * sizeof(struct ib_uverbs_send_wr) +
	       sges * sizeof(struct ib_uverbs_sge);
}

VB_INLINE void encode(struct ib_uverbs_send_wr *to, const struct ibv_send_wr *wr, bool datagram)
{
	to->wr_id = wr->wr_id;
	to->num_sge = (uint32_t)wr->num_sge;
	to->opcode = wr->opcode;
	to->send_flags = wr->send_flags;
	to->ex.imm_data = wr->imm_data;
	memcpy(&to->wr, &wr->wr, sizeof(wr->wr));
	if (datagram) {
		to->wr.ud.ah = wr->wr.ud.ah->handle;
		to->wr.ud.remote_qpn = wr->wr.ud.remote_qpn;
		to->wr.ud.remote_qkey = wr->wr.ud.remote_qkey;
	}
}

/* The kernel counts `position` from 1, and leaves it 0 if the driver saw none of the list. */
static VB_COLD int refuse(struct ibv_qp *qp, int error, struct ibv_send_wr *wr, size_t position,
			  struct ibv_send_wr **refused)
{
	for (; position > 1; position--)
		wr = wr->next;
	*refused = wr;
	if (error == EINVAL || error == ENOMEM)
		return error;
	return vb_explained(vb_call("ibv_post_send", "QP", qp->qp_num).text, qp->context, error,
			    NULL);
}

VB_INLINE int post(struct ibv_qp *qp, struct ibv_send_wr *first, size_t count, size_t sges,
		   struct ibv_send_wr **refused, struct posting *message)
{
	struct ib_uverbs_send_wr *request = (void *)(message + 1), *end = request + count;
	struct ibv_sge *sge = (void *)end;
	bool datagram = qp->qp_type == IBV_QPT_UD;
	uint32_t position = 0;
	int error;

	message->qp_handle = qp->handle;
	message->wr_count = (uint32_t)count;
	message->sge_count = (uint32_t)sges;
	message->wqe_size = sizeof(*request);
	for (const struct ibv_send_wr *wr = first; request != end; wr = wr->next) {
		encode(request++, wr, datagram);
		if (vb_likely(wr->num_sge == 1))
			*sge++ = *wr->sg_list;
		else
			for (int i = 0; i < wr->num_sge; i++)
				*sge++ = wr->sg_list[i];
	}
	error = vb_command_run_in_place(qp->context, IB_USER_VERBS_CMD_POST_SEND,
					&message->envelope, size_for(count, sges), &position);
	if (vb_unlikely(error))
		return refuse(qp, error, first, vb_min((size_t)position, count), refused);
	return 0;
}

/* A list goes in parts if no command can hold it, or if there is no memory but `room`. */
static VB_NOINLINE int post_long(struct ibv_qp *qp, struct ibv_send_wr *wr, size_t count,
				 struct ibv_send_wr **refused, void *room)
{
	void *heap = malloc(VB_LONGEST_PART);
	size_t most = heap ? VB_LONGEST_PART : USUAL_SIZE;
	int error = 0;

	while (count && !error) {
		struct ibv_send_wr *first = wr;
		size_t taken = 0, sges = 0;

		for (; taken < count && size_for(taken + 1, sges + wr->num_sge) <= most;
		     wr = wr->next, taken++)
			sges += wr->num_sge;
		error = taken ? post(qp, first, taken, sges, refused, heap ?: room)
			      : refuse(qp, E2BIG, first, 0, refused);
		count -= taken;
	}
	free(heap);
	return error;
}

int vb_uverbs_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, size_t count, size_t sges,
			struct ibv_send_wr **refused)
{
	uint64_t room[USUAL_SIZE / sizeof(uint64_t)];

	if (vb_unlikely(size_for(count, sges) > sizeof(room)))
		return post_long(qp, wr, count, refused, room);
	return post(qp, wr, count, sges, refused, (struct posting *)room);
}

int vb_uverbs_post_empty_receive(struct ibv_qp *qp, uint64_t wr_id)
{
	struct {
		struct posting start;
		struct ib_uverbs_recv_wr request;
	} message = {
		{ .qp_handle = qp->handle, .wr_count = 1, .wqe_size = sizeof(message.request) },
		{ .wr_id = wr_id },
	};
	uint32_t position;
	int error = vb_command_run_in_place(qp->context, IB_USER_VERBS_CMD_POST_RECV,
					    &message.start.envelope, sizeof(message), &position);

	return vb_explained(vb_call("ibv_post_recv", "QP", qp->qp_num).text, qp->context, error,
			    NULL);
}

_Static_assert(sizeof(((struct vb_uverbs_doorbell *)0)->message) ==
		       sizeof(struct ib_uverbs_cmd_hdr) + sizeof(struct ib_uverbs_post_send),
	       "a whole POST_SEND command");

void vb_uverbs_doorbell_init(struct vb_uverbs_doorbell *doorbell, struct vb_uverbs_qp *qp)
{
	*doorbell = (struct vb_uverbs_doorbell){
		.message = { .header = { .command = IB_USER_VERBS_CMD_POST_SEND,
					 .in_words = sizeof(doorbell->message) / 4,
					 .out_words = sizeof(doorbell->response) / 4 },
			     .response = (uintptr_t)&doorbell->response,
			     .qp_handle = qp->ibv.handle,
			     .wqe_size = sizeof(struct ib_uverbs_send_wr) },
		.fd = qp->ibv.context->cmd_fd,
		.qp = qp,
	};
}

int vb_uverbs_doorbell_failed(struct vb_uverbs_doorbell *doorbell)
{
	const struct ibv_qp *qp = &doorbell->qp->ibv;
	struct ib_uverbs_post_send_resp response = { 0 };
	int error = errno;

	if (error == EACCES || error == EBADF) {
		__atomic_store_n(&doorbell->fd, -1, __ATOMIC_RELAXED);
		error = vb_run(qp->context, .number = IB_USER_VERBS_CMD_POST_SEND,
			       .request = &doorbell->message.qp_handle,
			       .request_size =
				       sizeof(struct ib_uverbs_post_send) - sizeof(uint64_t),
			       .response = &response, .response_size = sizeof(response));
	}
	if (!error)
		return 0;
	if (error == EINVAL || error == ENOTCONN)
		return vb_fail(error, "ibv_post_send(QP 0x%x): the QP is not ready to send (RTS)",
			       qp->qp_num);
	return vb_explained(vb_call("ibv_post_send", "QP", qp->qp_num).text, qp->context, error,
			    NULL);
}
