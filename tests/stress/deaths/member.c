/* A member of the group: how it joins and leaves, what it sends, and what it must hear. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

#include "by_hand.h"
#include "fuse.h"
#include "group.h"
#include "tests/behaviour/support/random.h"

#define LARGEST 4096
#define SLOT (sizeof(struct ibv_grh) + LARGEST)
#define ANY_QP 0xffffff
/*
 * How far a sender may be ahead of a resident; and of the visitor, which is more than a ring holds.
 */
#define REACH 32
#define VISITORS_REACH 400
/* The visitor's may all be needed twice over, since it cannot tell just when it has joined. */
#define RESIDENTS_RECEIVES (8 * REACH)
#define VISITORS_RECEIVES (2 * RESIDENTS * (VISITORS_REACH + 2 * REACH))

struct heading {
	uint64_t stream, number;
};

struct member {
	struct party party;
	unsigned stream;
	/* NULL if it joins by hand. */
	struct rdma_cm_id *id;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	/* REACH slots for sends, and then those for receives. */
	uint8_t *slots;
	unsigned receives;
	/* For the visitor: of each resident's messages, the one after the last it has heard; */
	uint64_t next[RESIDENTS];
	/* the first that it must hear, while it listens; and the first that it must not. */
	uint64_t due[RESIDENTS], barred[RESIDENTS];
	/* How many of its own it has heard. */
	uint64_t echoes;
};

static bool is_resident(const struct member *member)
{
	return member->stream < RESIDENTS;
}

static struct sockaddr_in group_address(void)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_addr.s_addr = inet_addr("239.1.2.3") };
}

/* ---- Traffic ---- */

/* Most are long, so that a ring is soon full. */
static uint32_t length_of(struct heading heading)
{
	uint64_t draw = scramble(heading.stream << 40 | heading.number);

	return draw % 4 ? LARGEST - (draw >> 8) % 512 : sizeof(heading) + (draw >> 8) % 200;
}

static const uint8_t *body_of(struct heading heading)
{
	return pattern_at(heading.stream << 40 | heading.number);
}

static void post_receive(const struct member *member, uint64_t slot)
{
	struct ibv_sge sge = { (uintptr_t)(member->slots + slot * SLOT), SLOT, member->mr->lkey };
	struct ibv_recv_wr request = { .wr_id = slot, .sg_list = &sge, .num_sge = 1 }, *bad;

	party_must(&member->party, !ibv_post_recv(member->qp, &request, &bad));
}

static bool may_send(const struct member *member)
{
	struct stream *stream = &group->streams[member->stream];
	uint64_t posted = stream->posted, visitor = stream->heard_by_visitor;

	if (is_resident(member))
		stream->out_of_reach =
			visitor != NOT_LISTENING && posted >= visitor + VISITORS_REACH;
	else if (posted >= member->echoes + REACH)
		return false;
	return group->open && !stream->out_of_reach && posted < stream->succeeded + REACH &&
	       posted < stream->heard[0] + REACH && posted < stream->heard[1] + REACH;
}

static void send_next(const struct member *member)
{
	const struct heading heading = { member->stream, group->streams[member->stream].posted++ };
	uint8_t *slot = member->slots + heading.number % REACH * SLOT;
	struct ibv_sge sge = { (uintptr_t)slot, length_of(heading), member->mr->lkey };
	struct ibv_send_wr *bad, request = { .wr_id = heading.number,
					     .sg_list = &sge,
					     .num_sge = 1,
					     .opcode = IBV_WR_SEND,
					     .send_flags = IBV_SEND_SIGNALED,
					     .wr.ud = { member->ah, ANY_QP, group->qkey } };

	memcpy(slot, &heading, sizeof(heading));
	memcpy(slot + sizeof(heading), body_of(heading), sge.length - sizeof(heading));
	MUST(&member->party, !ibv_post_send(member->qp, &request, &bad));
}

static _Noreturn void fail_on(const struct member *member, struct heading heading, const char *what)
{
	party_fail(&member->party, "member %u heard message %ju of member %ju, which %s",
		   member->stream, heading.number, heading.stream, what);
}

static void hear_as_visitor(struct member *member, struct heading heading)
{
	struct stream *stream = &group->streams[heading.stream];
	uint64_t *next = &member->next[heading.stream];

	if (heading.number < *next)
		fail_on(member, heading, "is late or repeated");
	if (heading.number >= member->barred[heading.stream])
		fail_on(member, heading, "was posted after it had left");
	if (stream->heard_by_visitor != NOT_LISTENING && heading.number > *next &&
	    heading.number > member->due[heading.stream])
		fail_on(member, heading, "follows a loss");
	*next = heading.number + 1;
	if (*next > stream->heard_by_visitor)
		stream->heard_by_visitor = *next;
}

static void hear(struct member *member, const struct ibv_wc *wc)
{
	uint8_t *bytes = member->slots + wc->wr_id * SLOT + sizeof(struct ibv_grh);
	struct heading heading;

	memcpy(&heading, bytes, sizeof(heading));
	if (heading.stream >= group->stream_count ||
	    heading.number >= group->streams[heading.stream].posted)
		fail_on(member, heading, "was never sent");
	if (wc->byte_len != sizeof(struct ibv_grh) + length_of(heading))
		fail_on(member, heading, "has the wrong length");
	party_expect_same(&member->party, bytes + sizeof(heading), body_of(heading),
			  length_of(heading) - sizeof(heading), "a message to the group");
	post_receive(member, wc->wr_id);
	if (!is_resident(member) && heading.stream < RESIDENTS)
		hear_as_visitor(member, heading);
	else if (heading.number != (is_resident(member)
					    ? group->streams[heading.stream].heard[member->stream]++
					    : member->echoes++))
		fail_on(member, heading, "is out of turn");
}

static void take_completions(struct member *member)
{
	const struct party *party = &member->party;
	struct ibv_wc wc;
	int count;

	while (MUST(party, (count = ibv_poll_cq(member->cq, 1, &wc)) >= 0) && count) {
		if (wc.status)
			party_fail(party, "member %u: %s", member->stream,
				   ibv_wc_status_str(wc.status));
		if (wc.opcode == IBV_WC_RECV)
			hear(member, &wc);
		else if (wc.wr_id != group->streams[member->stream].succeeded++)
			party_fail(party, "member %u: a send completed out of turn",
				   member->stream);
	}
}

static void make_pass(struct member *member, bool sends)
{
	struct stream *stream = &group->streams[member->stream];

	for (int i = 0; sends && i < REACH / 2 && may_send(member); i++)
		send_next(member);
	take_completions(member);
	stream->passes_held = stream->succeeded < stream->posted ? stream->passes_held + 1 : 0;
	stream->passes++;
	usleep(100);
}

/* ---- Joining and leaving ---- */

static struct rdma_ud_param await_event(const struct member *member, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_ud_param param;

	MUST(&member->party,
	     !rdma_get_cm_event(member->id->channel, &event) && event->event == type);
	param = event->param.ud;
	rdma_ack_cm_event(event);
	return param;
}

static struct ibv_context *resolve_group(struct member *member)
{
	const struct party *party = &member->party;
	struct sockaddr_in address = group_address();
	struct rdma_event_channel *channel;

	MUST(party, (channel = rdma_create_event_channel()));
	MUST(party, !rdma_create_id(channel, &member->id, NULL, RDMA_PS_UDP));
	MUST(party, !rdma_resolve_addr(member->id, NULL, (struct sockaddr *)&address, 20000));
	await_event(member, RDMA_CM_EVENT_ADDR_RESOLVED);
	return member->id->verbs;
}

static void make_qp_by_hand(struct member *member, struct ibv_qp_init_attr *init)
{
	const struct party *party = &member->party;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = group->qkey };

	MUST(party, (member->qp = ibv_create_qp(member->pd, init)));
	MUST(party, !ibv_modify_qp(member->qp, &attr,
				   IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	MUST(party, !ibv_modify_qp(member->qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	MUST(party, !ibv_modify_qp(member->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
}

static void equip(struct member *member, enum way way)
{
	const struct party *party = &member->party;
	const unsigned slots = REACH + member->receives;
	struct ibv_qp_init_attr init = { .cap = { REACH, member->receives, 1, 1, 0 },
					 .qp_type = IBV_QPT_UD };

	member->context = way == BY_CM ? resolve_group(member) : open_device(party);
	party_must(party, (member->slots = malloc(slots * SLOT)));
	MUST(party, (member->pd = ibv_alloc_pd(member->context)));
	MUST(party, (member->cq = ibv_create_cq(member->context, (int)slots, NULL, NULL, 0)));
	MUST(party, (member->mr = ibv_reg_mr(member->pd, member->slots, slots * SLOT,
					     IBV_ACCESS_LOCAL_WRITE)));
	init.send_cq = init.recv_cq = member->cq;
	if (member->id && MUST(party, !rdma_create_qp(member->id, member->pd, &init)))
		member->qp = member->id->qp;
	else
		make_qp_by_hand(member, &init);
	for (unsigned slot = REACH; slot < slots; slot++)
		post_receive(member, slot);
}

static void join(struct member *member)
{
	const struct party *party = &member->party;
	struct sockaddr_in address = group_address();
	struct rdma_ud_param joined = { .ah_attr = group->address };

	if (member->id) {
		MUST(party, !rdma_join_multicast(member->id, (struct sockaddr *)&address, NULL));
		joined = await_event(member, RDMA_CM_EVENT_MULTICAST_JOIN);
	} else {
		MUST(party,
		     !ibv_attach_mcast(member->qp, &joined.ah_attr.grh.dgid, joined.ah_attr.dlid));
	}
	if (!member->stream) {
		group->address = joined.ah_attr;
		group->qkey = joined.qkey;
	}
	MUST(party, (member->ah = ibv_create_ah(member->pd, &joined.ah_attr)));
}

static void leave(const struct member *member)
{
	const struct party *party = &member->party;
	struct sockaddr_in address = group_address();

	if (member->id)
		MUST(party, !rdma_leave_multicast(member->id, (struct sockaddr *)&address));
	else
		MUST(party,
		     !ibv_detach_mcast(member->qp, &group->address.grh.dgid, group->address.dlid));
}

static void dismantle(const struct member *member)
{
	const struct party *party = &member->party;
	struct rdma_event_channel *channel = member->id ? member->id->channel : NULL;

	if (channel)
		rdma_destroy_qp(member->id);
	else
		MUST(party, !ibv_destroy_qp(member->qp));
	MUST(party, !ibv_destroy_ah(member->ah) && !ibv_dereg_mr(member->mr));
	MUST(party, !ibv_destroy_cq(member->cq) && !ibv_dealloc_pd(member->pd));
	MUST(party, channel ? !rdma_destroy_id(member->id) : !ibv_close_device(member->context));
	if (channel)
		rdma_destroy_event_channel(channel);
	free(member->slots);
}

/* ---- The members' lives ---- */

static _Noreturn void reside(struct board *board, unsigned stream)
{
	struct member member = { .party = party_join(&board->with_bystander, (int)stream),
				 .stream = stream,
				 .receives = RESIDENTS_RECEIVES };

	equip(&member, BY_CM);
	join(&member);
	if (!stream)
		census_prepare(member.pd, member.cq);
	group->joined[stream] = true;
	for (;;) {
		make_pass(&member, true);
		if (!stream && !sem_trywait(&board->ordered)) {
			board->census = census_take();
			board->obeyed = true;
		}
	}
}

void be_first_resident(struct board *board)
{
	reside(board, 0);
}

void be_second_resident(struct board *board)
{
	reside(board, 1);
}

static bool has_had_enough(const struct member *member)
{
	const struct party *party = &member->party;
	bool awaits_signal = party->plan->stage == TRAFFIC || party->plan->victim == SURVIVOR;

	return member->next[0] > member->due[0] && member->next[1] > member->due[1] &&
	       group->streams[member->stream].succeeded &&
	       (!awaits_signal || party->round->resumed);
}

void be_member(struct board *board)
{
	struct member member = { .party = party_join(&board->round, VISITOR),
				 .stream = group->visitors_stream,
				 .receives = VISITORS_RECEIVES,
				 .barred = { UINT64_MAX, UINT64_MAX } };
	const struct party *party = &member.party;
	struct stream *streams = group->streams, *own = &streams[member.stream];

	fuse_lay(party);
	equip(&member, party->plan->way);
	party_enter(party, CONNECTING);
	for (int i = 0; i < RESIDENTS; i++)
		streams[i].heard_by_visitor = streams[i].posted;
	join(&member);
	for (int i = 0; i < RESIDENTS; i++)
		streams[i].heard_by_visitor = member.due[i] = streams[i].posted;

	party_enter(party, TRAFFIC);
	while (!has_had_enough(&member))
		make_pass(&member, true);
	while (own->succeeded < own->posted || member.echoes < own->posted)
		make_pass(&member, false);

	party_enter(party, PARTING);
	for (int i = 0; i < RESIDENTS; i++)
		streams[i].heard_by_visitor = NOT_LISTENING;
	leave(&member);
	for (int i = 0; i < RESIDENTS; i++)
		member.barred[i] = streams[i].posted;
	while (streams[0].heard[1] <= member.barred[0] || streams[1].heard[0] <= member.barred[1])
		make_pass(&member, false);
	take_completions(&member);
	dismantle(&member);
	party_enter(party, OVER);
	fuse_clear(party);
	exit(0);
}
