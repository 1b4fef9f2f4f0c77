#include "utils/verbena/fabric/queries.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/compiler.h"
#include "utils/tool/memory.h"

#define PERMISSIVE_LID 0xffff

/* Of a transaction's number. The kernel takes its upper half for itself. */
#define SLOT_MASK 0x000000ffU
#define TRY_MASK 0x00000f00U
#define ONE_TRY 0x00000100U
#define SERIAL_SHIFT 12

/* VL15 has no flow control. What a burst lost must not be repeated as a burst. */
#define RESEND_GAP VB_MILLISECOND

struct query_entry {
	struct query query;
	struct query_entry *next;
};

static void push(struct query_list *list, struct query query)
{
	struct query_entry *entry = tool_allocate(1, sizeof(*entry));

	entry->query = query;
	*(list->last ? &list->last->next : &list->first) = entry;
	list->last = entry;
}

static struct query pop(struct query_list *list)
{
	struct query_entry *entry = list->first;
	struct query query = entry->query;

	list->first = entry->next;
	if (list->last == entry)
		*list = (struct query_list){ 0 };
	free(entry);
	return query;
}

void queries_add(struct queries *queries, struct query query)
{
	struct node *node = query.port ? query.port->node : NULL;

	if (node && node->asked == QUERIES_MOST_PER_NODE) {
		push(&node->held, query);
		return;
	}
	if (node)
		node->asked++;
	push(&queries->waiting, query);
}

/* The next query about the same node takes the place of one that is over. */
static void make_way(struct queries *queries, struct query over)
{
	struct node *node = over.port ? over.port->node : NULL;

	if (node && node->held.first)
		push(&queries->waiting, pop(&node->held));
	else if (node)
		node->asked--;
}

bool queries_idle(const struct queries *queries)
{
	return !queries->busy && !queries->waiting.first;
}

void queries_free(struct queries *queries)
{
	for (unsigned int i = 0; i < queries->settings.window; i++) {
		if (queries->slots[i].state != SLOT_FREE)
			make_way(queries, queries->slots[i].query);
	}
	while (queries->waiting.first)
		make_way(queries, pop(&queries->waiting));
}

static void encode(const struct queries *queries, const struct query_slot *slot, struct mad *mad)
{
	const struct query *query = &slot->query;

	mad->body = (struct umad_smp){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = query->kind->class,
		.class_version = 1,
		.method = UMAD_METHOD_GET,
		.tid = htobe64(slot->transaction),
		.attr_id = htobe16(query->kind->attribute),
		.attr_mod = htobe32(query->modifier),
	};
	if (query->kind->class == UMAD_CLASS_PERF_MGMT) {
		mad->lid = port_addressed(query->port)->info.lid;
		if (query->kind->attribute == ATTRIBUTE_PORT_COUNTERS)
			mad->body.data[ATTRIBUTE_PORT_SELECT] =
				query->port->number ?: ATTRIBUTE_ALL_PORTS;
		return;
	}
	mad->lid = PERMISSIVE_LID;
	mad->body.mkey = htobe64(queries->settings.m_key);
	mad->body.dr_slid = mad->body.dr_dlid = htobe16(PERMISSIVE_LID);
	mad->body.hop_cnt = subnet_route(query->via, mad->body.initial_path);
}

static void end(struct queries *queries, struct query_slot *slot, enum outcome outcome)
{
	slot->state = SLOT_FREE;
	queries->busy--;
	make_way(queries, slot->query);
	if (slot->query.outcome)
		*slot->query.outcome = outcome;
}

static void fail_try(struct queries *queries, struct query_slot *slot)
{
	if ((slot->transaction & TRY_MASK) / ONE_TRY < queries->settings.retries)
		slot->state = SLOT_TO_RESEND;
	else
		end(queries, slot, slot->outcome);
}

/* Each try has a number of its own, since the kernel refuses one that is still in flight. */
static bool take_turn(struct queries *queries, struct query_slot *slot, uint64_t now)
{
	if (slot->state == SLOT_TO_RESEND && now >= queries->next_resend) {
		slot->transaction += ONE_TRY;
		queries->next_resend = now + RESEND_GAP;
		queries->resent++;
		return true;
	}
	if (slot->state != SLOT_FREE || !queries->waiting.first)
		return false;
	slot->query = pop(&queries->waiting);
	slot->transaction = ++queries->serial << SERIAL_SHIFT | (uint32_t)(slot - queries->slots);
	slot->outcome = UNANSWERED;
	queries->busy++;
	return true;
}

bool queries_next(struct queries *queries, uint64_t now, struct mad *mad)
{
	struct query_slot *last = queries->slots + queries->settings.window;

	for (struct query_slot *slot = queries->slots; slot < last; slot++) {
		if (slot->state == SLOT_SENT && now >= slot->deadline)
			fail_try(queries, slot);
	}
	for (struct query_slot *slot = queries->slots; slot < last; slot++) {
		if (take_turn(queries, slot, now)) {
			slot->state = SLOT_SENT;
			slot->deadline = now + queries->settings.timeout;
			queries->sent++;
			encode(queries, slot, mad);
			return true;
		}
	}
	return false;
}

uint64_t queries_deadline(const struct queries *queries)
{
	uint64_t deadline = VB_NEVER;

	for (unsigned int i = 0; i < queries->settings.window; i++) {
		if (queries->slots[i].state == SLOT_SENT)
			deadline = vb_min(deadline, queries->slots[i].deadline);
		else if (queries->slots[i].state == SLOT_TO_RESEND)
			deadline = vb_min(deadline, queries->next_resend);
	}
	return deadline;
}

static uint32_t transaction_of(const struct umad_smp *mad)
{
	return (uint32_t)be64toh(mad->tid);
}

/* The query that the MAD belongs to, by any of its tries. */
static struct query_slot *match(struct queries *queries, const struct umad_smp *mad)
{
	struct query_slot *slot = &queries->slots[transaction_of(mad) & SLOT_MASK];

	if (slot->state == SLOT_FREE || ((slot->transaction ^ transaction_of(mad)) & ~TRY_MASK) ||
	    mad->base_version != UMAD_BASE_VERSION || mad->mgmt_class != slot->query.kind->class ||
	    be16toh(mad->attr_id) != slot->query.kind->attribute ||
	    be32toh(mad->attr_mod) != slot->query.modifier)
		return NULL;
	return slot;
}

static bool is_latest_try(const struct query_slot *slot, const struct umad_smp *mad)
{
	return slot->state == SLOT_SENT && slot->transaction == transaction_of(mad);
}

void queries_receive(struct queries *queries, const void *mad, size_t length)
{
	struct query_slot *slot;
	struct umad_smp reply;
	uint16_t status;

	if (length < sizeof(reply))
		return;
	memcpy(&reply, mad, sizeof(reply));
	slot = match(queries, &reply);
	if (!slot || reply.method != UMAD_METHOD_GET_RESP)
		return;
	status = be16toh(reply.status);
	if (reply.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		status &= ~UMAD_SMP_DIRECTION;

	/* A busy node gets the rest of the timeout to recover. */
	if (status & UMAD_STATUS_BUSY)
		return;
	if (status)
		end(queries, slot, REFUSED);
	else if (slot->query.kind->answered(queries->owner, &slot->query, reply.data))
		end(queries, slot, ANSWERED);
	else
		slot->outcome = GARBLED;
}

void queries_returned(struct queries *queries, const void *mad, size_t length)
{
	struct umad_smp request = { 0 };
	struct query_slot *slot;

	memcpy(&request, mad, vb_min(length, sizeof(request)));
	slot = match(queries, &request);
	if (slot && is_latest_try(slot, &request))
		fail_try(queries, slot);
}
