#include "common/soft_requests.h"

#include <errno.h>
#include <stdlib.h>

#include "common/interface.h"

#define MOST_COMPARED 64

static struct vb_span all_items(void)
{
	return vb_word_of_variable("VERBENA_DEVICES");
}

bool vb_device_request_next(struct vb_span *list, struct vb_device_request *request)
{
	if (!vb_words_next(list, ",", &request->whole))
		return false;
	vb_word_split(request->whole, ":", &request->kind, &request->argument);
	return true;
}

bool vb_soft_local_requested(void)
{
	struct vb_device_request item;

	for (struct vb_span rest = all_items(); vb_device_request_next(&rest, &item);) {
		if (vb_span_is(item.kind, "local"))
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
	struct vb_span rest = all_items();
	struct vb_device_request item;

	while (vb_device_request_next(&rest, &item) && item.whole.start < place) {
		if (vb_span_is(item.kind, kind) && item.argument.length == interface.length &&
		    !memcmp(item.argument.start, interface.start, (size_t)interface.length))
			return true;
	}
	return false;
}

bool vb_soft_network_request(unsigned int index, struct vb_soft_request *request)
{
	struct vb_span rest = all_items();
	/* The usual list has one interface, and needs no word with the kernel. */
	bool several = strchr(rest.start, ':') != strrchr(rest.start, ':');
	struct vb_device_request item;
	uint32_t seen[2][MOST_COMPARED];
	unsigned int counts[2] = { 0 };

	while (vb_device_request_next(&rest, &item)) {
		bool roce = vb_span_is(item.kind, "roce");
		size_t length = (size_t)item.argument.length;

		if (!vb_span_is(item.kind, vb_soft_kind_name(roce)) || !length ||
		    length >= sizeof(request->interface) ||
		    came_before(item.whole.start, vb_soft_kind_name(roce), item.argument))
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

unsigned int vb_soft_requests_count(void)
{
	struct vb_soft_request request;
	unsigned int count = 0;

	while (vb_soft_network_request(count, &request))
		count++;
	return count + vb_soft_local_requested();
}
