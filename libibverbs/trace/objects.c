/*
 * Short names for objects, such as qp1. An object is numbered when it is first shown, and its name
 * lasts until another is made at its address, so a call on a destroyed object still names it.
 *
 * Entries are reused and never freed, so the table needs no lock, and fork cannot catch it held.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "libibverbs/trace/parts.h"

#define BUCKET_BITS 12

struct entry {
	struct entry *next;
	const void *object;
	enum vb_trace_kind kind;
	/* 0 until it is shown. */
	atomic_ulong number;
};

static struct entry *_Atomic buckets[1 << BUCKET_BITS];
static atomic_ulong last_number[VB_TRACE_KIND_COUNT];

static struct entry *search(struct entry *entry, enum vb_trace_kind kind, const void *object)
{
	while (entry && (entry->object != object || entry->kind != kind))
		entry = entry->next;
	return entry;
}

/* NULL if memory has run out. */
static struct entry *entry_of(enum vb_trace_kind kind, const void *object)
{
	uint64_t hash = (uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15);
	struct entry *_Atomic *bucket = &buckets[hash >> (64 - BUCKET_BITS)];
	struct entry *first = *bucket, *fresh = NULL, *found;

	while (!(found = search(first, kind, object))) {
		fresh = fresh ?: malloc(sizeof(*fresh));
		if (!fresh)
			return NULL;
		*fresh = (struct entry){ .next = first, .object = object, .kind = kind };
		if (atomic_compare_exchange_strong(bucket, &first, fresh))
			return fresh;
	}
	free(fresh);
	return found;
}

const char *vb_trace_name(enum vb_trace_kind kind, const void *object, char *name)
{
#define NAME(kind) #kind,
	static const char *const kinds[] = { VB_TRACE_KINDS(NAME) };
	struct entry *entry = object ? entry_of(kind, object) : NULL;
	unsigned long unnamed = 0;

	if (!object)
		return "NULL";
	if (!entry) {
		snprintf(name, VB_TRACE_NAME_MAX, "%p", object);
		return name;
	}
	if (!entry->number)
		atomic_compare_exchange_strong(&entry->number, &unnamed, ++last_number[kind]);
	snprintf(name, VB_TRACE_NAME_MAX, "%s%lu", kinds[kind], atomic_load(&entry->number));
	return name;
}

void vb_trace_new_object(enum vb_trace_kind kind, const void *object)
{
	struct entry *entry = object ? entry_of(kind, object) : NULL;

	if (entry)
		entry->number = 0;
}

void vb_trace_object(struct vb_trace *call, const char *label, enum vb_trace_kind kind,
		     const void *object)
{
	char name[VB_TRACE_NAME_MAX];

	if (!call->inner)
		vb_trace_item(call, label, "%s", vb_trace_name(kind, object, name));
}

bool vb_trace_made(struct vb_trace *call, enum vb_trace_kind kind, const void *object)
{
	char name[VB_TRACE_NAME_MAX];

	vb_trace_new_object(kind, object);
	if (call->inner)
		return false;
	vb_trace_result(call, object ? 0 : call->saved_errno, "%s",
			vb_trace_name(kind, object, name));
	return object;
}
