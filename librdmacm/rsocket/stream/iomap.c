/* Direct placement: regions of ours that the peer may write, and writes to the peer's. */
#include <byteswap.h>
#include <stdlib.h>

#include "librdmacm/rsocket/stream/stream.h"
#include "librdmacm/rsocket/transfer.h"

struct region {
	struct vb_list link;
	void *start;
	size_t size;
	/* The rest is for PROT_WRITE only. */
	struct ibv_mr *mr;
	uint64_t offset;
	unsigned index;
	bool told;
};

static uint64_t entry_at(const struct rs_peer *peer, unsigned index)
{
	return (uint64_t)peer->table.length * sizeof(struct rs_piece) +
	       (uint64_t)index * sizeof(struct rs_mapping);
}

static void tell(struct rs_stream *stream, struct region *region)
{
	struct rs_piece piece = { (uintptr_t)region->start, region->mr->rkey,
				  (uint32_t)region->size };
	struct rs_mapping entry = { stream->peer.swapped ? bswap_64(region->offset)
							 : region->offset,
				    rs_piece_for_peer(stream, piece) };

	rs_post_control(stream, &entry, sizeof(entry), entry_at(&stream->peer, region->index),
			rs_word(RS_MAPPED, region->index), false);
	stream->out.messages++;
	region->told = true;
}

void rs_regions_settle(struct rs_stream *stream)
{
	struct region *region;

	vb_list_for_each(region, &stream->regions, link) {
		if (!region->mr || region->told)
			continue;
		if (stream->out.messages == stream->out.credit_limit ||
		    !rs_post_has_room(stream, false))
			return;
		tell(stream, region);
	}
	stream->regions_owed = false;
}

static void free_region(struct region *region)
{
	if (region->mr)
		ibv_dereg_mr(region->mr);
	free(region);
}

void rs_regions_free(struct rs_stream *stream)
{
	struct region *region, *next;

	vb_list_for_each_safe(region, next, &stream->regions, link)
		free_region(region);
	vb_list_init(&stream->regions);
}

/* Writable regions come first, by index. Sets the lowest free one, and returns its place. */
static struct vb_list *find_index(struct rs_stream *stream, unsigned *index)
{
	struct region *region;

	*index = 0;
	vb_list_for_each(region, &stream->regions, link) {
		if (!region->mr || region->index != *index)
			return &region->link;
		++*index;
	}
	return &stream->regions;
}

static int expose(struct rs_stream *stream, struct region *region)
{
	struct vb_list *place = find_index(stream, &region->index);

	if (region->index >= stream->peer.mapping_count)
		return rs_fail(&stream->sock, ENOMEM,
			       "the peer takes %u mappings, as its RDMA_IOMAPSIZE says",
			       stream->peer.mapping_count);
	region->mr = ibv_reg_mr(stream->id->pd, region->start, region->size,
				IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	if (!region->mr)
		return rs_stream_relay(stream, errno);
	vb_list_append(place, &region->link);
	stream->regions_owed = true;
	rs_stream_settle(stream);
	return 0;
}

static int check_connection(struct rs_socket *sock)
{
	if (sock->type != SOCK_STREAM)
		return rs_fail(sock, EOPNOTSUPP, "it needs a SOCK_STREAM socket");
	if (rs_stream_of(sock)->state < RS_CONNECTED)
		return rs_fail(sock, ENOTCONN, "the socket is not connected");
	return 0;
}

static int map(struct rs_socket *sock, void *start, size_t size, int prot, off_t offset)
{
	struct region *region;
	int error;

	if (prot & ~PROT_WRITE)
		return rs_fail(sock, EINVAL, "prot is %#x; it must be PROT_NONE or PROT_WRITE",
			       prot);
	if (!start || !size || size > UINT32_MAX)
		return rs_fail(sock, EINVAL, "buf is %p and len %zu; it takes 1 to %u bytes", start,
			       size, UINT32_MAX);
	region = malloc(sizeof(*region));
	if (!region)
		return rs_fail(sock, ENOMEM, "out of memory");
	*region = (struct region){ .start = start, .size = size, .offset = (uint64_t)offset };
	/* A source is copied as a send's is, so the device need not know of it. */
	if (!prot) {
		vb_list_append(&rs_stream_of(sock)->regions, &region->link);
		return 0;
	}
	error = expose(rs_stream_of(sock), region);
	if (error)
		free(region);
	return error; /* NOLINT(clang-analyzer-unix.Malloc): the stream's list owns the region */
}

off_t riomap(int socket, void *buf, size_t len, int prot, int flags VB_UNUSED, off_t offset)
{
	struct rs_socket *sock = rs_enter(socket, __func__);

	if (!sock)
		return -1;
	if (offset == -1)
		offset = (off_t)(uintptr_t)buf;
	return rs_leave(sock, check_connection(sock) ?: map(sock, buf, len, prot, offset))
		       ?: offset;
}

/* Then a write there fails in the peer's call, and not by ending the connection. */
static void retract(struct rs_stream *stream, const struct region *region)
{
	static const struct rs_mapping unused;

	if (region->told && stream->state == RS_CONNECTED && !stream->peer.left &&
	    stream->farewell != RS_LEAVING && rs_post_has_room(stream, true))
		rs_post_control(stream, &unused, sizeof(unused),
				entry_at(&stream->peer, region->index), RS_NO_WORD, false);
}

static int unmap(struct rs_stream *stream, void *start, size_t size)
{
	struct region *region;

	vb_list_for_each(region, &stream->regions, link) {
		if (region->start == start && region->size == size) {
			retract(stream, region);
			vb_list_remove(&region->link);
			free_region(region);
			return 0;
		}
	}
	return rs_fail(&stream->sock, EINVAL, "%zu bytes at %p are not mapped", size, start);
}

int riounmap(int socket, void *buf, size_t len)
{
	struct rs_socket *sock = rs_enter(socket, __func__);

	if (!sock)
		return -1;
	return rs_leave(sock, check_connection(sock) ?: unmap(rs_stream_of(sock), buf, len));
}

struct placement {
	struct rs_message message;
	uint64_t offset;
};

/* Finds the rest of the peer's mapping that holds `offset`. */
static bool locate(const struct rs_stream *stream, uint64_t offset, struct rs_piece *rest)
{
	for (int i = 0; i < stream->sock.options.iomap_size; i++) {
		const struct rs_mapping *entry = &stream->in.mappings[i];
		uint32_t length = __atomic_load_n(&entry->piece.length, __ATOMIC_ACQUIRE);
		uint64_t into = length ? offset - entry->offset : 0;

		if (into < length) {
			*rest = (struct rs_piece){ entry->piece.address + into, entry->piece.key,
						   length - (uint32_t)into };
			return true;
		}
	}
	return false;
}

static uint32_t room_to_place(const struct rs_stream *stream)
{
	return stream->regions_owed ? 0 : rs_post_data_room(stream);
}

bool rs_stream_can_place(const struct rs_stream *stream)
{
	return room_to_place(stream);
}

static int place(struct rs_socket *sock, struct rs_message *message)
{
	struct rs_stream *stream = rs_stream_of(sock);
	uint64_t start = vb_container_of(message, struct placement, message)->offset;

	while (message->left) {
		struct rs_piece to;
		uint32_t size;
		int error;

		if (!room_to_place(stream))
			rs_stream_progress(stream);
		error = rs_stream_check_sending(stream, message);
		if (error)
			return error;
		if (!locate(stream, start + message->done, &to))
			return rs_fail(sock, EINVAL, "the peer has mapped nothing at offset %#llx",
				       (unsigned long long)(start + message->done));
		size = vb_min(room_to_place(stream), to.length);
		if (!size)
			return EAGAIN;
		rs_post_data(stream, message, (uint32_t)vb_min(size, message->left), &to,
			     RS_NO_WORD);
	}
	return 0;
}

size_t riowrite(int socket, const void *buf, size_t count, off_t offset, int flags)
{
	struct rs_socket *sock = rs_enter(socket, __func__);
	const struct iovec only = { (void *)buf, count };
	struct placement placement = { .offset = (uint64_t)offset };
	int error;

	if (!sock)
		return (size_t)-1;
	error = check_connection(sock)
			?: rs_message_open(sock, &placement.message, &only, 1, flags & ~MSG_TRUNC);
	error = error ?: rs_transfer(sock, &placement.message, place, sock->options.send_timeout);
	return (size_t)rs_leave_send(sock, &placement.message, error);
}
