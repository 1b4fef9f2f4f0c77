/*
 * Receive rings and SRQs. Neither has a doorbell: a record in memory counts, in 16 bits, what has
 * been posted. A ring is taken in order, and an SRQ by following each descriptor's link.
 */
#include "adapter.h"

#include <errno.h>
#include <stdlib.h>

/* `segments` is a copy, which is traced up to its end mark, without addresses. */
static void read_scatter_list(struct data_segment *segments, size_t room, struct receive *receive)
{
	receive->count = 0;
	for (size_t i = 0; i < room && be32toh(segments[i].key) != END_OF_LIST; i++) {
		receive->list[receive->count++] = (struct ibv_sge){
			.addr = be64toh(segments[i].address),
			.length = be32toh(segments[i].length),
			.lkey = be32toh(segments[i].key),
		};
		segments[i].address = 0;
	}
	trace_descriptor("receive", segments, (receive->count + (receive->count < room)) * UNIT);
}

bool mlx4_next_receive(struct qp *qp, struct receive *receive)
{
	struct mlx4_qp *own = qp->own;
	uint16_t index = own->count.receives_taken;
	size_t stride = 1u << own->receive.shift;
	struct data_segment segments[MAX_SGE];
	uint32_t posted;

	if (!own->receive.count || !memory_read_be32(qp->context, own->receive_record, &posted) ||
	    (uint16_t)posted == index)
		return false;
	if ((uint16_t)(posted - own->count.receives_reported) > own->receive.count)
		malformed("mlx4: %u receives overrun the ring of QP %#x, completed up to %u",
			  posted, qp->number, own->count.receives_reported);
	if (!memory_read(qp->context, ring_slot(&own->receive, index), segments, stride))
		return false;
	read_scatter_list(segments, stride / UNIT, receive);
	receive->cookie = own->count.receives_taken++;
	return true;
}

int mlx4_create_srq(struct srq *srq, struct udata *udata)
{
	const struct context *context = srq->pd->context;
	struct mlx4_ib_create_srq command;
	struct mlx4_srq *own;
	struct ring ring;
	int error;

	if (srq->type != IBV_SRQT_BASIC && srq->type != IBV_SRQT_XRC)
		return EOPNOTSUPP;
	if (srq->attr.max_wr >= MAX_WQES || srq->attr.max_sge > MAX_SRQ_SGE)
		return EINVAL;
	error = mlx4_command(udata, &command, sizeof(command));
	if (error)
		return error;
	/* One descriptor is never posted, so that the list always has an end to add to. */
	ring.address = command.buf_addr;
	ring.count = 1u << log2_up(srq->attr.max_wr + 1);
	ring.shift = log2_up((1 + vb_max(srq->attr.max_sge, 1u)) * UNIT);
	error = mlx4_pin_ring(context, ring.address, ring_size(&ring));
	if (!error)
		error = mlx4_pin_record(context, command.db_addr, sizeof(__be32));
	if (!error)
		error = mlx4_respond(udata, &srq->number, sizeof(srq->number));
	if (error)
		return error;

	own = allocate(sizeof(*own));
	own->ring = ring;
	own->record = command.db_addr;
	own->busy = allocate(ring.count * sizeof(*own->busy));
	srq->own = own;
	srq->attr.max_wr = ring.count - 1;
	return 0;
}

void mlx4_destroy_srq(struct srq *srq)
{
	struct mlx4_srq *own = srq->own;

	free(own->busy);
	free(own);
}

uint32_t mlx4_shared_receives(struct srq *srq)
{
	const struct mlx4_srq *own = srq->own;
	uint32_t posted;
	uint16_t waiting;

	if (!memory_read_be32(srq->pd->context, own->record, &posted))
		return 0;
	waiting = (uint16_t)(posted - own->taken);
	if (waiting >= own->ring.count)
		malformed("mlx4: %u receives overrun SRQ %#x", waiting, srq->number);
	return waiting;
}

bool mlx4_next_shared_receive(struct srq *srq, struct receive *receive)
{
	struct mlx4_srq *own = srq->own;
	size_t stride = 1u << own->ring.shift;
	struct {
		struct link_segment link;
		struct data_segment segments[MAX_SRQ_SGE];
	} descriptor;

	if (!mlx4_shared_receives(srq))
		return false;
	if (own->next >= own->ring.count || own->busy[own->next])
		malformed("mlx4: the list of SRQ %#x leads to descriptor %u, which is not free",
			  srq->number, own->next);
	if (!memory_read(srq->pd->context, ring_slot(&own->ring, own->next), &descriptor, stride))
		return false;
	/* The adapter knows only the stride, so a slot's spare segments must end the list too. */
	read_scatter_list(descriptor.segments, stride / UNIT - 1, receive);
	receive->cookie = own->next;
	own->busy[own->next] = true;
	own->next = be16toh(descriptor.link.next);
	own->taken++;
	return true;
}
