/* What a send descriptor says. */
#include "adapter.h"

#include <string.h>

/* A copy of a descriptor, in which what differs between runs is cleared once it has been read. */
struct reader {
	const struct qp *qp;
	size_t at, size;
	VB_ALIGNED(UNIT) uint8_t bytes[1 << MAX_SEND_SHIFT];
};

static const struct operation {
	const char *name;
	enum ibv_wr_opcode opcode;
} operations[CONTROL_OPCODE + 1] = {
	[OP_SEND] = { "send", IBV_WR_SEND },
	[OP_SEND_IMMEDIATE] = { "send_immediate", IBV_WR_SEND_WITH_IMM },
	[OP_SEND_INVALIDATE] = { "send_invalidate", IBV_WR_SEND_WITH_INV },
	[OP_WRITE] = { "write", IBV_WR_RDMA_WRITE },
	[OP_WRITE_IMMEDIATE] = { "write_immediate", IBV_WR_RDMA_WRITE_WITH_IMM },
	[OP_READ] = { "read", IBV_WR_RDMA_READ },
	[OP_COMPARE_SWAP] = { "compare_swap", IBV_WR_ATOMIC_CMP_AND_SWP },
	[OP_FETCH_ADD] = { "fetch_add", IBV_WR_ATOMIC_FETCH_AND_ADD },
	[OP_BIND] = { "bind", IBV_WR_BIND_MW },
	[OP_LOCAL_INVALIDATE] = { "local_invalidate", IBV_WR_LOCAL_INV },
};

static _Noreturn void reject(const struct reader *reader, const char *fault, uint32_t value)
{
	malformed("mlx4: QP %#x, by byte %zu of a descriptor of %zu: %s (%#x)", reader->qp->number,
		  reader->at, reader->size, fault, value);
}

static void *take(struct reader *reader, size_t size)
{
	void *segment = reader->bytes + reader->at;

	if (size > reader->size - reader->at)
		reject(reader, "no room for a segment", (uint32_t)size);
	reader->at += size;
	return segment;
}

size_t mlx4_descriptor_size(const void *descriptor)
{
	const struct control_segment *control = descriptor;

	return (be32toh(control->qp_size) & CONTROL_SIZE) * (size_t)UNIT;
}

static void read_flags(struct reader *reader, uint32_t flags, struct request *request)
{
	uint32_t signal = flags & FLAG_SIGNALLED;

	if (reader->qp->type == IBV_QPT_XRC_SEND) {
		request->remote_srq = flags >> 8;
		flags &= 0xff;
	}
	if (flags & ~(FLAG_SOLICITED | FLAG_SIGNALLED | FLAG_CHECKSUMS | FLAG_STRONG_ORDER) ||
	    (signal && signal != FLAG_SIGNALLED))
		reject(reader, "unknown flags", flags);
	/* The driver does not tell the adapter of sq_sig_all: each descriptor has to. */
	if (reader->qp->signal_all && !signal)
		reject(reader, "unsignalled on a QP that signals all", flags);
	if (signal)
		request->flags |= IBV_SEND_SIGNALED;
	if (flags & FLAG_SOLICITED)
		request->flags |= IBV_SEND_SOLICITED;
	if (flags & FLAG_STRONG_ORDER)
		request->flags |= IBV_SEND_FENCE;
}

static const struct operation *read_control(struct reader *reader, struct request *request)
{
	struct control_segment *control = take(reader, sizeof(*control));
	uint32_t first = be32toh(control->owner_opcode);
	const struct operation *operation = &operations[first & CONTROL_OPCODE];

	if (!operation->name || first & ~(CONTROL_OWNER | CONTROL_INDEX | CONTROL_OPCODE))
		reject(reader, "unknown opcode", first);
	request->opcode = operation->opcode;
	read_flags(reader, be32toh(control->flags), request);
	if (be32toh(control->qp_size) & CONTROL_FENCE)
		request->flags |= IBV_SEND_FENCE;
	if (request->opcode == IBV_WR_SEND_WITH_INV)
		request->key_to_invalidate = be32toh(control->immediate);
	else
		request->immediate = control->immediate;
	control->owner_opcode &= htobe32(~CONTROL_INDEX);
	control->qp_size &= htobe32(~CONTROL_QP);
	return operation;
}

/* hw/mlx4/ah.c. No GID has a VLAN, so read_datagram() has refused the bit that asks for a tag. */
static void check_roce(const struct reader *reader, struct datagram_segment *segment,
		       struct ibv_ah_attr *path)
{
	if (segment->global_path_bits != DATAGRAM_GLOBAL)
		reject(reader, "a RoCE address with path bits, or no GRH",
		       segment->global_path_bits);
	if (path->sl & 1)
		reject(reader, "a RoCE address with a fourth bit of priority", path->sl);
	if (!path_has_mac(path, segment->mac))
		reject(reader, "a MAC that is not the destination's", segment->mac[MAC_BYTES - 1]);
	/* The kernel gives a group a multicast LID, and rdma-core does not. */
	if (path->dlid && (path->dlid != MULTICAST_LID || !(segment->mac[0] & 1)))
		reject(reader, "a RoCE address with a LID", path->dlid);
	segment->dlid = 0;
	path->sl >>= 1;
}

static void read_datagram(struct reader *reader, struct request *request)
{
	struct datagram_segment *segment = take(reader, sizeof(*segment));
	uint32_t port_pd = be32toh(segment->port_pd), route = be32toh(segment->sl_class_flow);
	struct ibv_ah_attr *path = &request->path;

	if (port_pd != ((uint32_t)reader->qp->attr.port_num << 24 | reader->qp->pd->number))
		reject(reader, "an address with another port or PD than the QP's", port_pd);
	if (segment->rate && segment->rate < IBV_RATE_2_5_GBPS + RATE_OFFSET)
		reject(reader, "unknown static rate", segment->rate);
	path->port_num = (uint8_t)(port_pd >> 24);
	path->dlid = be16toh(segment->dlid);
	path->sl = (uint8_t)(route >> 28);
	path->src_path_bits = segment->global_path_bits & (uint8_t)~DATAGRAM_GLOBAL;
	path->static_rate = segment->rate ? segment->rate - RATE_OFFSET : 0;
	path->is_global = !!(segment->global_path_bits & DATAGRAM_GLOBAL);
	if (path->is_global) {
		path->grh.sgid_index = segment->gid_index;
		path->grh.hop_limit = segment->hop_limit;
		path->grh.traffic_class = (uint8_t)(route >> 20);
		path->grh.flow_label = route & 0xfffff;
		memcpy(path->grh.dgid.raw, segment->dgid, sizeof(segment->dgid));
	}
	request->remote_qp = be32toh(segment->remote_qp) & 0xffffff;
	request->qkey = be32toh(segment->qkey);
	if (port_is_ethernet())
		check_roce(reader, segment, path);
	else
		memset(segment->mac, 0, sizeof(segment->mac));
	segment->vlan = 0;
}

static void read_remote(struct reader *reader, struct request *request)
{
	struct remote_segment *segment = take(reader, sizeof(*segment));

	if (segment->reserved)
		reject(reader, "a reserved word is set", be32toh(segment->reserved));
	request->remote_address = be64toh(segment->address);
	request->rkey = be32toh(segment->key);
	segment->address = 0;
}

static void read_atomic(struct reader *reader, struct request *request)
{
	const struct atomic_segment *segment = take(reader, sizeof(*segment));

	if (request->opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
		request->swap = be64toh(segment->swap_or_add);
		request->compare_add = be64toh(segment->compare);
		return;
	}
	request->compare_add = be64toh(segment->swap_or_add);
}

static void read_bind(struct reader *reader, struct request *request)
{
	struct bind_segment *segment = take(reader, sizeof(*segment));
	uint32_t access = be32toh(segment->access), kind = be32toh(segment->kind);
	const struct key *window = key_find(be32toh(segment->new_key));

	if (access & ~(BIND_READ | BIND_WRITE | BIND_ATOMIC))
		reject(reader, "unknown access in a bind", access);
	if (kind & ~(BIND_TYPE_2 | BIND_ZERO_BASED))
		reject(reader, "unknown kind of bind", kind);
	if (window && window->window &&
	    window->window != (kind & BIND_TYPE_2 ? IBV_MW_TYPE_2 : IBV_MW_TYPE_1))
		reject(reader, "a bind for the other type of window", kind);
	request->bind.window = request->bind.new_key = be32toh(segment->new_key);
	request->bind.region_lkey = be32toh(segment->region_key);
	request->bind.address = be64toh(segment->address);
	request->bind.length = be64toh(segment->length);
	request->bind.access = (access & BIND_READ ? IBV_ACCESS_REMOTE_READ : 0) |
			       (access & BIND_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
			       (access & BIND_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0) |
			       (kind & BIND_ZERO_BASED ? IBV_ACCESS_ZERO_BASED : 0);
	segment->address = 0;
}

static void read_invalidate(struct reader *reader, struct request *request)
{
	const struct invalidate_segment *segment = take(reader, sizeof(*segment));
	const struct invalidate_segment bare = { .key = segment->key };

	request->key_to_invalidate = be32toh(segment->key);
	if (memcmp(segment, &bare, sizeof(bare)))
		reject(reader, "a reserved word is set in invalidating",
		       request->key_to_invalidate);
}

/* The segments between the control segment and the data, on a connected QP. */
static void read_operands(struct reader *reader, struct request *request)
{
	switch (request->opcode) {
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		read_remote(reader, request);
		read_atomic(reader, request);
		break;
	case IBV_WR_RDMA_READ:
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		read_remote(reader, request);
		break;
	case IBV_WR_BIND_MW:
		read_bind(reader, request);
		break;
	case IBV_WR_LOCAL_INV:
		read_invalidate(reader, request);
		break;
	default:
		break;
	}
}

/* Each chunk must begin with a length, as that is what the stamp replaces. */
static void read_inline(struct reader *reader, uint32_t length, struct request *request)
{
	size_t used = sizeof(__be32) + length, size = VB_ALIGN_UP(used, UNIT);
	uint8_t *segment;

	if (reader->at % CHUNK + used > CHUNK)
		reject(reader, "an inline segment crosses a 64-byte boundary", length);
	segment = take(reader, size);
	memcpy(request->bytes + request->inline_length, segment + sizeof(__be32), length);
	request->inline_length += length;
	memset(segment + used, 0, size - used);
}

static void read_pointer(struct reader *reader, uint32_t length, struct request *request)
{
	struct data_segment *segment = take(reader, sizeof(*segment));

	/* 0 stands for 2 GiB. An empty element is written as an empty inline segment. */
	request->list[request->count++] = (struct ibv_sge){
		.addr = be64toh(segment->address),
		.length = length ? length : 1u << 31,
		.lkey = be32toh(segment->key),
	};
	segment->address = 0;
}

static void read_data(struct reader *reader, struct request *request)
{
	while (reader->at < reader->size) {
		uint32_t length = be32toh(*(const __be32 *)(reader->bytes + reader->at));

		if (length == STAMP)
			reject(reader, "handed over while still stamped", length);
		if (length & DATA_INLINE)
			read_inline(reader, length & ~DATA_INLINE, request);
		else
			read_pointer(reader, length, request);
	}
	if (!request->inline_length)
		return;
	if (request->count)
		reject(reader, "inline data among pointers is not modelled", request->count);
	request->flags |= IBV_SEND_INLINE;
}

void mlx4_decode(const struct qp *qp, const void *descriptor, struct request *request)
{
	struct reader reader = { .qp = qp, .size = mlx4_descriptor_size(descriptor) };
	const struct operation *operation;

	memcpy(reader.bytes, descriptor, reader.size);
	operation = read_control(&reader, request);
	if (qp->type == IBV_QPT_UD)
		read_datagram(&reader, request);
	else
		read_operands(&reader, request);
	read_data(&reader, request);
	trace_descriptor(operation->name, reader.bytes, reader.size);
}
