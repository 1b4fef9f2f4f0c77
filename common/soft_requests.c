#include "common/soft_requests.h"

#include <errno.h>
#include <stdlib.h>

#include "common/interface.h"
#include "common/span.h"

#define MOST_COMPARED 64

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

/* An interface may have several names, and gets one device of a kind under them all. */
static bool is_another_name(uint32_t *seen, unsigned int count, const char *name)
{
	struct vb_interface interface;
	int saved_errno = errno;
	uint32_t index = vb_interface_find(name, 0, &interface) ? 0 : interface.index;

	errno = saved_errno;
	for (unsigned int i = 0; index && i < count && i < MOST_COMPARED; i++) {
		if (seen[i] == index)
			return true;
	}
	if (count < MOST_COMPARED)
		seen[count] = index;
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
	/* The usual list has one interface, and needs no word with the kernel. */
	bool several = strchr(first_item(), ':') != strrchr(first_item(), ':');
	uint32_t seen[2][MOST_COMPARED];
	unsigned int counts[2] = { 0 };

	for (const char *text = first_item(); *text; text = next_item(text)) {
		struct item item = parse(text);
		bool roce = vb_span_is(item.kind, "roce");
		size_t length = (size_t)item.argument.length;

		if (!vb_span_is(item.kind, vb_soft_kind_name(roce)) || !length ||
		    length >= sizeof(request->interface) ||
		    came_before(text, vb_soft_kind_name(roce), item.argument))
			continue;
		*request = (struct vb_soft_request){ .roce = roce, .number = counts[roce] };
		memcpy(request->interface, item.argument.start, length);
		if (several && is_another_name(seen[roce], counts[roce], request->interface))
			continue;
		if (counts[0] + counts[1] == index)
			return true;
		counts[roce]++;
	}
	return false;
}
