#include "common/fault_spec.h"

#include <stdio.h>

#include "common/clock.h"

#define LONGEST_WAIT (3600 * VB_SECOND)

enum {
	DELAY = VB_FAULT_KINDS,
	PORT_UP,
	SEED
};

static const char *const names[] = {
	[VB_FAULT_LOSS] = "loss",
	[VB_FAULT_REORDER] = "reorder",
	[VB_FAULT_RNR] = "rnr",
	[VB_FAULT_ALLOC] = "alloc",
	[VB_FAULT_QP_ERROR] = "qp-error",
	[VB_FAULT_PEER_LOSS] = "peer-loss",
	[VB_FAULT_PORT_DOWN] = "port-down",
	[VB_FAULT_REMOVE] = "remove",
	[DELAY] = "delay",
	[PORT_UP] = "port-up",
	[SEED] = "seed",
	NULL,
};

const char *vb_fault_name(enum vb_fault_kind kind)
{
	return names[kind];
}

bool vb_fault_spec_is_empty(const struct vb_fault_spec *spec)
{
	for (int kind = 0; kind < VB_FAULT_KINDS; kind++) {
		if (vb_fault_spec_has(spec, kind))
			return false;
	}
	return !spec->delay;
}

/* Takes `prefix` off the front, if it is there. */
static bool take(struct vb_span *text, const char *prefix)
{
	int length = (int)strlen(prefix);

	if (text->length < length || !vb_span_is((struct vb_span){ text->start, length }, prefix))
		return false;
	*text = vb_span_trimmed(text->start + length, (size_t)(text->length - length));
	return true;
}

static bool read_fault(const char *what, enum vb_fault_kind kind, struct vb_span value,
		       bool counted, struct vb_fault *fault, struct vb_refusal *why)
{
	uint64_t count;

	if (!counted && kind <= VB_FAULT_ALLOC) {
		/* Whoever types a bare 1 more likely means 1% or a count than 100%. */
		if (vb_word_count(what, value, 1, UINT32_MAX, &count, NULL))
			return vb_word_refuse(what, value, why,
					      "a chance such as %s=1%%, or a count as in %s@%u",
					      names[kind], names[kind], (unsigned int)count);
		if (vb_word_probability(what, value, &fault->chance, NULL))
			return true;
		return vb_word_refuse(what, value, why,
				      "a chance from 0 to 100%%, such as %s=1%% or %s=0.01, or a "
				      "count as in %s@10",
				      names[kind], names[kind], names[kind]);
	}
	if (vb_word_count(what, value, 0, INT64_MAX, &fault->after, NULL))
		return true;
	return vb_word_refuse(what, value, why, "a count of %s, as in %s@10%s",
			      kind == VB_FAULT_ALLOC ? "allocations" : "requests", names[kind],
			      kind == VB_FAULT_PORT_DOWN ? " (port-up=2s says for how long)" : "");
}

static bool read_item(const char *source, struct vb_span item, struct vb_fault_spec *spec,
		      struct vb_refusal *why)
{
	struct vb_span name = { item.start, 0 }, value;
	char what[64];
	bool counted;
	int index;

	while (name.length < item.length && !strchr("=:@", item.start[name.length]) &&
	       !vb_is_space(item.start[name.length]))
		name.length++;
	if (!vb_word_choice(source, name.length ? name : item, names, &index, why))
		return false;
	snprintf(what, sizeof(what), "%s: %s", source, names[index]);
	value = vb_span_trimmed(item.start + name.length, (size_t)(item.length - name.length));
	if (!value.length && index > VB_FAULT_ALLOC && index < VB_FAULT_KINDS)
		value = vb_word("0");
	if (!take(&value, "="))
		take(&value, ":");
	counted = (index < VB_FAULT_KINDS || index == PORT_UP) &&
		  (take(&value, "@") || take(&value, "after"));

	if (index == DELAY)
		return vb_word_duration(what, value, 0, 0, LONGEST_WAIT, &spec->delay, why);
	if (index == PORT_UP)
		return vb_word_duration(what, value, 0, 0, LONGEST_WAIT, &spec->outage, why);
	if (index == SEED)
		return vb_word_count(what, value, 0, UINT64_MAX, &spec->seed, why);
	return read_fault(what, index, value, counted, &spec->faults[index], why);
}

static struct vb_fault_spec no_faults(void)
{
	struct vb_fault_spec spec = { .outage = VB_FAULT_NEVER, .seed = VB_FAULT_DEFAULT_SEED };

	for (int kind = 0; kind < VB_FAULT_KINDS; kind++)
		spec.faults[kind].after = VB_FAULT_NEVER;
	return spec;
}

bool vb_fault_spec_read(const char *what, struct vb_span text, struct vb_fault_spec *spec,
			struct vb_refusal *why)
{
	struct vb_fault_spec read = no_faults();
	struct vb_span item;

	while (vb_words_next(&text, ",;\n", &item)) {
		if (vb_span_is(item, "off") || vb_span_is(item, "none"))
			read = no_faults();
		else if (!read_item(what, item, &read, why))
			return false;
	}
	if (read.outage != VB_FAULT_NEVER && !vb_fault_spec_has(&read, VB_FAULT_PORT_DOWN)) {
		if (why)
			snprintf(why->text, sizeof(why->text),
				 "%s: port-up needs port-down, as in 'port-down@100, port-up=2s'",
				 what);
		return false;
	}
	*spec = read;
	return true;
}
