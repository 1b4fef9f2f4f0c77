/* Decodes a send descriptor, segment by segment. hw/mlx5/wr.c writes the same ones. */
#include "adapter.h"

struct reader {
	const struct qp *qp;
	const struct wqe *wqe;
	struct request *request;
	uint32_t offset;
	/* A copy, in which addresses and padding become zero as they are read. */
	_Alignas(8) uint8_t masked[MAX_SEND_SIZE];
};

static _Noreturn void refuse(const struct reader *reader, const char *why)
{
	trace_descriptor("malformed", reader->wqe->words, reader->wqe->size);
	malformed("mlx5: QP %#x: descriptor %#x (opcode %#x, %u bytes) %s", reader->qp->number,
		  reader->wqe->index, reader->masked[3], reader->wqe->size, why);
}

static void *take(struct reader *reader, uint32_t size)
{
	if (size > reader->wqe->size - reader->offset)
		refuse(reader, "ends inside a segment");
	reader->offset += size;
	return reader->masked + reader->offset - size;
}

/* A length of 0 stands for 2 GiB, so an empty element has to be left out. */
struct ibv_sge pointer_decode(const struct pointer_segment *segment)
{
	uint32_t length = be32toh(segment->length) & ~INLINE_DATA;

	return (struct ibv_sge){
		.addr = be64toh(segment->address),
		.length = length ? length : 1u << 31,
		.lkey = be32toh(segment->key),
	};
}

static void read_inline(struct reader *reader, uint32_t length)
{
	struct request *request = reader->request;
	uint32_t padding = -(length + 4) % SEGMENT_SIZE;

	take(reader, 4);
	memcpy(request->bytes + request->inline_length, take(reader, length), length);
	memset(take(reader, padding), 0, padding);
	request->inline_length += length;
	if (length)
		request->flags |= IBV_SEND_INLINE;
}

static void read_data(struct reader *reader)
{
	struct request *request = reader->request;

	while (reader->offset < reader->wqe->size) {
		struct pointer_segment *pointer = (void *)(reader->masked + reader->offset);

		if (be32toh(pointer->length) & INLINE_DATA) {
			read_inline(reader, be32toh(pointer->length) & ~INLINE_DATA);
			continue;
		}
		take(reader, sizeof(*pointer));
		request->list[request->count++] = pointer_decode(pointer);
		pointer->address = 0;
	}
	if (request->count && request->flags & IBV_SEND_INLINE)
		refuse(reader, "mixes inline data and pointers, which is not modelled");
}

static void read_remote(struct reader *reader)
{
	struct remote_segment *remote = take(reader, sizeof(*remote));

	reader->request->remote_address = be64toh(remote->address);
	reader->request->rkey = be32toh(remote->key);
	remote->address = remote->reserved = 0;
}

static void read_atomic(struct reader *reader)
{
	struct atomic_segment *atomic = take(reader, sizeof(*atomic));
	struct request *request = reader->request;

	if (request->opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
		request->compare_add = be64toh(atomic->compare);
		request->swap = be64toh(atomic->swap_add);
	} else {
		request->compare_add = be64toh(atomic->swap_add);
		atomic->compare = 0;
	}
}

static void read_xrc(struct reader *reader)
{
	struct xrc_segment *xrc = take(reader, sizeof(*xrc));

	reader->request->remote_srq = be32toh(xrc->srq) & MASK_24;
	memset(xrc->reserved, 0, sizeof(xrc->reserved));
}

/* hw/mlx5/ah.c. The kernel sets DATAGRAM_GLOBAL and rdma-core does not, so it means nothing. */
static void check_roce(const struct reader *reader, struct datagram_segment *datagram)
{
	struct ibv_ah_attr *path = &reader->request->path;
	uint32_t label = path->grh.flow_label, port = be16toh(datagram->udp_port);

	if (datagram->rate_level & 1 || datagram->path_bits ||
	    memcmp(datagram->reserved2, (uint8_t[4]){ 0 }, 4) ||
	    be32toh(datagram->route) & ROUTE_RESERVED)
		refuse(reader, "has reserved bits set in a RoCE address");
	if (!path_has_mac(path, datagram->mac))
		refuse(reader, "has a MAC that is not its destination's");
	if (path_source(path).type != IBV_GID_TYPE_ROCE_V2) {
		if (port)
			refuse(reader, "has a UDP port for RoCE v1");
	} else if (port < FIRST_UDP_PORT) {
		refuse(reader, "has a UDP source port below RoCE v2's range");
	} else if (!label) {
		/* Any port will do, and rdma-core draws one at random. */
		datagram->udp_port = 0;
	} else if (port != (FIRST_UDP_PORT | ((label ^ label >> 14) & 0x3fff))) {
		refuse(reader, "has a UDP source port that is not its flow label's");
	}
	path->dlid = 0;
	path->sl >>= 1;
	datagram->route &= htobe32(~DATAGRAM_GLOBAL);
}

static void read_datagram(struct reader *reader)
{
	struct datagram_segment *datagram = take(reader, SEGMENT_SIZE);
	struct request *request = reader->request;
	struct ibv_ah_attr *path = &request->path;
	uint32_t route = 0, rate = datagram->rate_level >> 4;

	if (be32toh(datagram->qp) & DATAGRAM_EXTENDED) {
		take(reader, sizeof(*datagram) - SEGMENT_SIZE);
		route = be32toh(datagram->route);
	} else if (!is_dc(reader->qp) || port_is_ethernet()) {
		refuse(reader, "does not mark its address vector as the long kind");
	}
	if (be32toh(datagram->qp) & ~(DATAGRAM_EXTENDED | MASK_24))
		refuse(reader, "has reserved bits set beside its destination");
	request->remote_qp = be32toh(datagram->qp) & MASK_24;
	request->qkey = be32toh(datagram->qkey);
	path->port_num = 1;
	path->dlid = be16toh(datagram->lid);
	path->sl = datagram->rate_level & 0xf;
	path->static_rate = rate > 5 ? rate - 5 : 0;
	path->src_path_bits = datagram->path_bits & 0x7f;
	path->is_global = port_is_ethernet() || route & DATAGRAM_GLOBAL;
	if (path->is_global) {
		memcpy(path->grh.dgid.raw, datagram->gid, sizeof(datagram->gid));
		path->grh.flow_label = route & 0xfffff;
		path->grh.sgid_index = route >> 20 & 0xff;
		path->grh.hop_limit = datagram->hop_limit;
		path->grh.traffic_class = datagram->traffic_class;
	}
	if (port_is_ethernet())
		check_roce(reader, datagram);
	if (is_dc(reader->qp))
		request->dc_key = be64toh(datagram->dc_key);
	else
		datagram->reserved = 0;
}

/* Offloads are not advertised. */
static void read_ethernet(struct reader *reader)
{
	const struct ethernet_segment *segment = take(reader, sizeof(*segment));
	const struct ethernet_segment plain = { .header_length = segment->header_length };
	uint32_t length = be16toh(segment->header_length);
	uint32_t padding = -(sizeof(*segment) + length) % SEGMENT_SIZE;
	struct request *request = reader->request;
	const uint8_t *frame = request->bytes;

	if (memcmp(segment, &plain, sizeof(plain)))
		refuse(reader, "asks for an Ethernet offload");
	memcpy(request->bytes, take(reader, length), length);
	memset(take(reader, padding), 0, padding);
	request->inline_length = length;
	if (adapter_is("inline-l2") && length < (frame[12] == 0x81 && !frame[13] ? 18 : 14))
		refuse(reader, "does not hold its frame's Ethernet header");
}

static unsigned window_access(uint8_t access)
{
	return (access & KEY_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0) |
	       (access & KEY_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
	       (access & KEY_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

/* A window is a key with a list of one element, which points into the region. */
static void read_binding(struct reader *reader, const struct umr_segment *umr,
			 struct key_segment *key)
{
	const uint64_t needed =
		UMR_SETS_LENGTH | UMR_SETS_START | UMR_SETS_KEY | UMR_SETS_REMOTE_ACCESS;
	struct request *request = reader->request;
	struct pointer_segment *list = take(reader, BLOCK_SIZE);
	struct ibv_sge element = pointer_decode(list);

	if ((be64toh(umr->mask) & needed) != needed)
		refuse(reader, "leaves part of a window as it was");
	if (be16toh(umr->list_segments) != BLOCK_SIZE / SEGMENT_SIZE || umr->list_offset)
		refuse(reader, "does not fill a window's list, which is one block");
	if (be64toh(key->length) != element.length)
		refuse(reader, "gives a window and its element different lengths");
	if (key->start && be64toh(key->start) != element.addr)
		refuse(reader, "starts a window at neither 0 nor its address");

	request->bind.region_lkey = element.lkey;
	request->bind.address = element.addr;
	request->bind.length = element.length;
	request->bind.access = window_access(key->access);
	if (!key->start && element.addr)
		request->bind.access |= IBV_ACCESS_ZERO_BASED;
	key->start = list->address = 0;
	memset(list + 1, 0, BLOCK_SIZE - sizeof(*list));
}

/* Only a type 2 window belongs to a QP, and only it has to be free before it is bound. */
static void check_window_type(const struct reader *reader, const struct key *window,
			      const struct umr_segment *umr, const struct key_segment *key)
{
	uint32_t owner = be64toh(umr->mask) & UMR_SETS_QP ? be32toh(key->qp_tag) >> 8 : MASK_24;
	bool checks_free = umr->flags & UMR_CHECK_FREE;

	if (window->window == IBV_MW_TYPE_1 && (owner != MASK_24 || checks_free))
		refuse(reader, "binds a type 1 window as type 2");
	if (window->window == IBV_MW_TYPE_2 && (owner != reader->qp->number || !checks_free))
		refuse(reader, "binds a type 2 window as type 1, or to another QP");
}

static void read_umr(struct reader *reader, uint32_t target)
{
	struct umr_segment *umr = take(reader, sizeof(*umr));
	struct key_segment *key = take(reader, sizeof(*key));
	const struct key *window = key_find(target);
	struct request *request = reader->request;
	uint64_t mask = be64toh(umr->mask);

	if (!(umr->flags & UMR_INLINE) || !(mask & UMR_SETS_FREE))
		refuse(reader, "changes a key in a way that is not modelled");
	request->bind.window = target;
	request->bind.new_key = (target & ~0xffu) | (be32toh(key->qp_tag) & 0xff);

	if (!(key->state & KEY_FREE)) {
		read_binding(reader, umr, key);
		if (window)
			check_window_type(reader, window, umr, key);
	} else if (!(mask & UMR_SETS_KEY) || mask & UMR_SETS_QP) {
		/* Otherwise it gives a type 1 window a new key and no memory. */
		request->opcode = IBV_WR_LOCAL_INV;
		request->key_to_invalidate = target;
	}
	if (reader->offset != reader->wqe->size)
		refuse(reader, "goes on after its last segment");
}

static enum ibv_wr_opcode verb_of(const struct reader *reader, uint8_t opcode)
{
	switch (opcode) {
	case WQE_NOP:
		return MODEL_WR_NOTHING;
	case WQE_SEND:
		return IBV_WR_SEND;
	case WQE_SEND_IMMEDIATE:
		return IBV_WR_SEND_WITH_IMM;
	case WQE_SEND_INVALIDATE:
		return IBV_WR_SEND_WITH_INV;
	case WQE_WRITE:
		return IBV_WR_RDMA_WRITE;
	case WQE_WRITE_IMMEDIATE:
		return IBV_WR_RDMA_WRITE_WITH_IMM;
	case WQE_READ:
		return IBV_WR_RDMA_READ;
	case WQE_COMPARE_SWAP:
		return IBV_WR_ATOMIC_CMP_AND_SWP;
	case WQE_FETCH_ADD:
		return IBV_WR_ATOMIC_FETCH_AND_ADD;
	case WQE_UMR:
		return IBV_WR_BIND_MW;
	case WQE_LSO:
		return IBV_WR_TSO;
	default:
		refuse(reader, "has an unknown opcode");
	}
}

static struct control_segment *read_control(struct reader *reader)
{
	struct control_segment *control = take(reader, sizeof(*control));
	struct request *request = reader->request;
	uint8_t fence = control->flags & CONTROL_FENCES;

	/* A DC initiator has its stream there. perftest sets it without asking for streams. */
	if (control->modifier ||
	    (!is_dc(reader->qp) && (control->reserved[0] || control->reserved[1])) ||
	    fence > CONTROL_LAST_FENCE ||
	    control->flags & ~(CONTROL_FENCES | CONTROL_COMPLETE | CONTROL_SOLICITED))
		refuse(reader, "has reserved bits set in its control segment");
	request->cookie = reader->wqe->serial;
	request->opcode = verb_of(reader, control->opcode);
	request->flags = (control->flags & CONTROL_COMPLETE ? IBV_SEND_SIGNALED : 0) |
			 (control->flags & CONTROL_SOLICITED ? IBV_SEND_SOLICITED : 0) |
			 (fence > CONTROL_SMALL_FENCE ? IBV_SEND_FENCE : 0);
	if (control->opcode == WQE_SEND_IMMEDIATE || control->opcode == WQE_WRITE_IMMEDIATE)
		request->immediate = control->immediate;
	else if (control->opcode == WQE_SEND_INVALIDATE)
		request->key_to_invalidate = be32toh(control->immediate);
	else if (control->opcode != WQE_UMR)
		control->immediate = 0;
	return control;
}

static void read_all(struct reader *reader)
{
	const struct control_segment *control;
	enum ibv_qp_type type = reader->qp->type;
	bool atomic, write, responds;

	memset(reader->request, 0, sizeof(*reader->request));
	memcpy(reader->masked, reader->wqe->words, reader->wqe->size);
	control = read_control(reader);
	atomic = control->opcode == WQE_COMPARE_SWAP || control->opcode == WQE_FETCH_ADD;
	write = control->opcode == WQE_WRITE || control->opcode == WQE_WRITE_IMMEDIATE;
	responds = atomic || control->opcode == WQE_READ;

	/* Nothing more is read of a NOP, or of an opcode that the QP's type lacks, which fails. */
	if (control->opcode == WQE_NOP || control->opcode == WQE_LSO ||
	    (type == IBV_QPT_UC && responds) ||
	    (type == IBV_QPT_RAW_PACKET && control->opcode != WQE_SEND) ||
	    (type == IBV_QPT_UD && (responds || write || control->opcode == WQE_UMR))) {
		memset(reader->masked + reader->offset, 0, reader->wqe->size - reader->offset);
		return;
	}
	if (control->opcode == WQE_UMR) {
		read_umr(reader, be32toh(control->immediate));
		return;
	}
	if (type == IBV_QPT_XRC_SEND)
		read_xrc(reader);
	if (type == IBV_QPT_UD || type == MODEL_QPT_DCI)
		read_datagram(reader);
	if (type == IBV_QPT_RAW_PACKET)
		read_ethernet(reader);
	if (write || responds)
		read_remote(reader);
	if (atomic)
		read_atomic(reader);
	read_data(reader);
}

void wqe_decode(const struct qp *qp, const struct wqe *wqe, struct request *request, bool traced)
{
	struct reader reader = { .qp = qp, .wqe = wqe, .request = request };

	read_all(&reader);
	if (traced)
		trace_descriptor("mlx5 send", reader.masked, wqe->size);
}
