/* The text of a line. */
#include <stdio.h>

#include "common/escape.h"
#include "libibverbs/explain.h"
#include "libibverbs/trace/parts.h"

/* Enough for one more request or completion, with its cause. */
#define ITEM_ROOM (2 * VB_SENTENCE_MAX + 256)

void vb_trace_vput(struct vb_trace *call, const char *format, va_list args)
{
	static const char ellipsis[] = "...";
	size_t room = call->limit - call->length;
	int length;

	if (call->inner || !room)
		return;
	length = vsnprintf(call->text + call->length, room, format, args);
	if (length >= 0 && (size_t)length < room) {
		call->length += length;
		return;
	}
	memcpy(call->text + call->limit - sizeof(ellipsis), ellipsis, sizeof(ellipsis));
	call->length = call->limit;
}

void vb_trace_put(struct vb_trace *call, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vb_trace_vput(call, format, args);
	va_end(args);
}

bool vb_trace_has_room(const struct vb_trace *call)
{
	return !call->inner && call->length + ITEM_ROOM < call->limit;
}

static void start_item(struct vb_trace *call, const char *label)
{
	vb_trace_put(call, "%s%s%s", call->separator, label ?: "", label ? "=" : "");
	call->separator = ", ";
}

void vb_trace_item(struct vb_trace *call, const char *label, const char *format, ...)
{
	va_list args;

	start_item(call, label);
	va_start(args, format);
	vb_trace_vput(call, format, args);
	va_end(args);
}

void vb_trace_open(struct vb_trace *call, const char *label, const char *bracket)
{
	vb_trace_item(call, label, "%s", bracket);
	call->separator = "";
}

void vb_trace_close(struct vb_trace *call, const char *bracket)
{
	vb_trace_put(call, "%s", bracket);
	call->separator = ", ";
}

void vb_trace_enum(struct vb_trace *call, const char *label, const struct vb_trace_symbol *symbols,
		   uint64_t value)
{
	while (symbols->name && symbols->value != value)
		symbols++;
	if (symbols->name)
		vb_trace_item(call, label, "%s", symbols->name);
	else
		vb_trace_item(call, label, "%d", (int)value);
}

void vb_trace_flags(struct vb_trace *call, const char *label, const struct vb_trace_symbol *symbols,
		    uint64_t value)
{
	const char *bar = "";

	start_item(call, label);
	for (; symbols->name; symbols++) {
		if (value & symbols->value) {
			vb_trace_put(call, "%s%s", bar, symbols->name);
			value &= ~symbols->value;
			bar = "|";
		}
	}
	if (value || !*bar)
		vb_trace_put(call, "%s%#" PRIx64, bar, value);
}

void vb_trace_text(struct vb_trace *call, const char *label, const char *text)
{
	char shown[VB_SENTENCE_MAX + 64];

	if (!text) {
		vb_trace_item(call, label, "NULL");
		return;
	}
	vb_escape_line(shown, sizeof(shown), text, SIZE_MAX);
	vb_trace_item(call, label, "\"%s\"", shown);
}
