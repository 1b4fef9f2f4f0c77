#include "common/soft_requests.h"

#include <stdlib.h>

#include "common/span.h"

struct item {
	struct vb_span kind, argument;
};

static const char *first_item(void)
{
	return secure_getenv("VERBENA_DEVICES") ?: "";
}

static const char *next_item(const char *text)
{
	return text + (strcspn(text, ",") ?: 1);
}

static struct item parse(const char *text)
{
	size_t kind = strcspn(text, ",:"), whole = strcspn(text, ",");
	size_t argument = kind + (kind < whole);

	return (struct item){ vb_span_trimmed(text, kind),
			      vb_span_trimmed(text + argument, whole - argument) };
}

bool vb_soft_local_requested(void)
{
	for (const char *text = first_item(); *text; text = next_item(text)) {
		if (vb_span_is(parse(text).kind, "local"))
			return true;
	}
	return false;
}

static bool came_before(const char *place, const char *kind, struct vb_span interface)
{
	for (const char *text = first_item(); *text && text < place; text = next_item(text)) {
		struct item item = parse(text);

		if (vb_span_is(item.kind, kind) && item.argument.length == interface.length &&
		    !memcmp(item.argument.start, interface.start, (size_t)interface.length))
			return true;
	}
	return false;
}

bool vb_soft_network_request(unsigned int index, struct vb_soft_request *request)
{
	unsigned int counts[2] = { 0 };

	for (const char *text = first_item(); *text; text = next_item(text)) {
		struct item item = parse(text);
		bool roce = vb_span_is(item.kind, "roce");
		size_t length = (size_t)item.argument.length;

		if (!vb_span_is(item.kind, vb_soft_kind_name(roce)) || !length ||
		    length >= sizeof(request->interface) ||
		    came_before(text, vb_soft_kind_name(roce), item.argument))
			continue;
		if (counts[0] + counts[1] == index) {
			*request = (struct vb_soft_request){ .roce = roce, .number = counts[roce] };
			memcpy(request->interface, item.argument.start, length);
			return true;
		}
		counts[roce]++;
	}
	return false;
}
