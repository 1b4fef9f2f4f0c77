/* Receive queues, which have a record but no doorbell. A QP's is a ring, and an SRQ a list. */
#include "adapter.h"

static uint16_t waiting(const struct context *context, struct receive_queue *queue, uint32_t limit)
{
	uint16_t known = queue->posted - queue->taken, now;
	uint32_t record;

	if (!memory_read_be32(context, queue->record, &record))
		return 0;
	now = record - queue->taken;
	if (now > limit || now < known)
		malformed("mlx5: a receive record went from %#x to %#x, with room for %u from %#x",
			  queue->posted, record, limit, queue->taken);
	queue->posted = record;
	return now;
}

/* `list` is a copy, which is traced up to its end mark, without addresses. */
static void read_list(struct pointer_segment *list, uint32_t room, struct receive *receive)
{
	receive->count = 0;
	for (uint32_t i = 0; i < room && be32toh(list[i].key) != END_OF_LIST; i++) {
		receive->list[receive->count++] = pointer_decode(&list[i]);
		list[i].address = 0;
	}
	trace_descriptor("receive", list,
			 (receive->count + (receive->count < room)) * sizeof(*list));
}

bool mlx5_next_receive(struct qp *qp, struct receive *receive)
{
	struct receive_queue *queue = &((struct adapter_qp *)qp->own)->receive;
	struct pointer_segment list[MAX_RECEIVE_SIZE / SEGMENT_SIZE];

	if (!queue->count || !waiting(qp->context, queue, queue->count) ||
	    !memory_read(qp->context, queue->ring + queue->taken % queue->count * queue->stride,
			 list, queue->stride))
		return false;
	read_list(list, queue->stride / SEGMENT_SIZE, receive);
	receive->cookie = queue->taken++;
	return true;
}

/* The sizes are those of hw/mlx5/srq.c, which the program has to arrive at by itself. */
int mlx5_create_srq(struct srq *srq, struct udata *udata)
{
	struct mlx5_ib_create_srq_resp response = { .srqn = srq->number };
	const struct context *context = srq->pd->context;
	struct mlx5_ib_create_srq request;
	struct adapter_srq own = { 0 };
	struct receive_queue *queue = &own.queue;
	int error = 0;

	if (srq->type != IBV_SRQT_BASIC && srq->type != IBV_SRQT_XRC)
		return EOPNOTSUPP;
	if (srq->attr.max_wr >= MAX_QUEUE || srq->attr.max_sge >= MAX_RECEIVE_SIZE / SEGMENT_SIZE ||
	    !udata_take(udata, &request, sizeof(request)) || request.reserved0 || request.reserved1)
		return EINVAL;
	if (request.flags & MLX5_SRQ_FLAG_SIGNATURE)
		return EOPNOTSUPP;
	queue->count = power_of_two_from(srq->attr.max_wr + 1);
	queue->stride =
		power_of_two_from((srq->attr.max_sge ? srq->attr.max_sge + 1 : 2) * SEGMENT_SIZE);
	queue->ring = request.buf_addr;
	queue->record = request.db_addr;

	if (srq->type == IBV_SRQT_XRC)
		error = take_user_index(context, request.uidx, &own.user_index);
	if (!error)
		error = check_memory(context, queue->ring, queue->count * queue->stride,
				     BLOCK_SIZE);
	if (!error)
		error = check_memory(context, queue->record, 4, 4);
	if (error)
		return error;
	srq->own = memcpy(allocate(sizeof(own)), &own, sizeof(own));
	srq->attr.max_wr = queue->count - 1;
	udata_give(udata, &response, sizeof(response));
	return 0;
}

void mlx5_destroy_srq(struct srq *srq)
{
	free(srq->own);
}

/* One entry always stays with the program, for the last link to point at. */
uint32_t mlx5_shared_receives(struct srq *srq)
{
	struct adapter_srq *own = srq->own;

	return waiting(srq->pd->context, &own->queue, own->queue.count - 1);
}

bool mlx5_next_shared_receive(struct srq *srq, struct receive *receive)
{
	struct adapter_srq *own = srq->own;
	struct receive_queue *queue = &own->queue;
	struct {
		struct link_segment link;
		struct pointer_segment list[MAX_RECEIVE_SIZE / SEGMENT_SIZE - 1];
	} entry;
	uint32_t next;

	if (!mlx5_shared_receives(srq) ||
	    !memory_read(srq->pd->context, queue->ring + own->head * queue->stride, &entry,
			 queue->stride))
		return false;
	next = be16toh(entry.link.next);
	if (next >= queue->count || next == own->head)
		malformed("mlx5: SRQ %#x: entry %u of %u links to %u", srq->number, own->head,
			  queue->count, next);
	read_list(entry.list, queue->stride / SEGMENT_SIZE - 1, receive);
	receive->cookie = own->head;
	own->head = next;
	queue->taken++;
	return true;
}
