/* A UD QP with receives for numbered messages to a multicast group. tests/soft uses it too. */
#ifndef VB_TESTS_MULTICAST_H
#define VB_TESTS_MULTICAST_H

#include "tests/behaviour/support/traffic.h"

#define MULTICAST_QP 0xffffff
#define GROUP_LID 0xc123
#define NOTE_BYTES 100

struct member {
	struct endpoint *endpoint;
	struct buffer *in, *out;
	size_t size;
	/* Receives completed. Each is posted again as it is checked. */
	uint64_t heard;
};

static inline struct address group_numbered(uint16_t number)
{
	return (struct address){ .gid.raw = { 0xff, 0x1e, [14] = number >> 8, number & 0xff },
				 .qp_num = MULTICAST_QP,
				 .lid = GROUP_LID };
}

static inline struct ibv_sge receive_slot(const struct member *member, uint64_t id)
{
	size_t stride = GRH_BYTES + member->size;

	return slice(member->in, id % member->endpoint->settings.depth * stride, stride);
}

static inline void aim(const struct member *member, struct address address)
{
	struct ibv_ah_attr path = path_to(&address, true);

	member->endpoint->peer = address;
	member->endpoint->ah = new_ah(device()->pd, &path);
}

/* In RTS and aimed at group 0, but not attached. */
static inline struct member *equip(struct endpoint *endpoint, size_t size)
{
	struct member *member = new_memory(sizeof(*member));
	uint32_t depth = endpoint->settings.depth;

	*member = (struct member){ .endpoint = endpoint,
				   .in = new_buffer(depth * (GRH_BYTES + size)),
				   .out = new_pattern_buffer(size + 1, PATTERN(1)),
				   .size = size };
	bring_up(endpoint, IBV_QPS_RTS);
	for (uint32_t id = 0; id < depth; id++)
		post_receive(endpoint, id, receive_slot(member, id));
	aim(member, group_numbered(0));
	return member;
}

static inline struct member *new_member(void)
{
	return equip(new_endpoint(UD()), NOTE_BYTES);
}

struct attachment {
	struct ibv_qp *qp;
	struct address group;
};

static inline int detach_attachment(void *object)
{
	const struct attachment *attachment = object;

	return ibv_detach_mcast(attachment->qp, &attachment->group.gid, attachment->group.lid);
}

/* destroy() of the result detaches, as does the test's end. */
static inline struct attachment *attach(const struct member *member, uint16_t number)
{
	struct attachment *attachment = new_memory(sizeof(*attachment));

	*attachment = (struct attachment){ member->endpoint->qp, group_numbered(number) };
	expect_ok(ibv_attach_mcast(attachment->qp, &attachment->group.gid, GROUP_LID));
	return own(attachment, detach_attachment);
}

static inline void start_saying(const struct member *member, uint32_t number)
{
	post(member->endpoint, IBV_WR_SEND_WITH_IMM, .id = number, .immediate = number,
	     .local = slice(member->out, 0, member->size));
}

static inline void say(const struct member *member, uint32_t number)
{
	start_saying(member, number);
	expect_done(member->endpoint, number);
}

/* The next message is the one with that number. Returns its route header. */
static inline struct ibv_grh hear(struct member *member, uint32_t number)
{
	struct ibv_sge slot = receive_slot(member, member->heard);
	uint8_t *bytes = (uint8_t *)(uintptr_t)slot.addr;
	struct ibv_wc wc = expect_received(member->endpoint, member->heard, member->size);
	struct ibv_grh grh;

	assert_int_equal(wc.wc_flags & (IBV_WC_GRH | IBV_WC_WITH_IMM),
			 IBV_WC_GRH | IBV_WC_WITH_IMM);
	assert_int_equal(be32toh(wc.imm_data), number);
	expect_pattern(bytes + GRH_BYTES, member->size, PATTERN(1));
	for (size_t i = 0; i < sizeof(grh); i++)
		((uint8_t *)&grh)[i] = load_byte(&bytes[i]);
	fill_blank(bytes, slot.length);
	post_receive(member->endpoint, member->heard++ + member->endpoint->settings.depth, slot);
	return grh;
}

#endif
