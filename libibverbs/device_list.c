/* The device list: what VERBENA_DEVICES asks for, then the kernel's devices. */
#include <stdlib.h>
#include <string.h>

#include "common/soft_requests.h"
#include "libibverbs/core.h"
#include "libibverbs/forking.h"
#include "libibverbs/loader.h"
#include "libibverbs/sentence.h"
#include "libibverbs/uverbs/discover.h"

#define CALL "ibv_get_device_list"
#define NO_SOFT0 "the software device, soft0, is not installed; it is in the package verbena-soft"

struct list {
	/* Ends with NULL. */
	struct ibv_device **devices;
	int count;
};

static int out_of_memory(void)
{
	return vb_fail(ENOMEM, CALL ": out of memory");
}

static int list_add(void *to, struct ibv_device *device)
{
	struct list *list = to;
	struct ibv_device **grown;

	for (int i = 0; i < list->count; i++) {
		if (list->devices[i] == device)
			return 0;
	}
	grown = reallocarray(list->devices, list->count + 2, sizeof(*grown));
	if (!grown)
		return out_of_memory();
	grown[list->count++] = device;
	grown[list->count] = NULL;
	list->devices = grown;
	return 0;
}

static const struct vb_device_kind *find_kind(const struct vb_providers *providers,
					      struct vb_span name)
{
	for (size_t i = 0; i < providers->count; i++) {
		const struct vb_device_kind *kind = providers->loaded[i]->kinds;

		for (; kind && kind->name; kind++) {
			if (vb_span_is(name, kind->name))
				return kind;
		}
	}
	return NULL;
}

static int fail_unknown_kind(const struct vb_providers *providers, struct vb_span name)
{
	char known[VB_SENTENCE_MAX] = "", usage[VB_SENTENCE_MAX];

	for (size_t i = 0; i < providers->count; i++) {
		const struct vb_device_kind *kind = providers->loaded[i]->kinds;

		for (; kind && kind->name; kind++) {
			vb_sentence_format(usage, "%s%s%s", kind->name, kind->argument ? ":" : "",
					   kind->argument ?: "");
			vb_sentence_list(known, ", ", usage);
		}
	}
	if (!*known && !*providers->trouble)
		return vb_fail(EINVAL, CALL ": VERBENA_DEVICES asks for \"%.*s\", but " NO_SOFT0,
			       vb_min(name.length, 40), name.start);
	vb_sentence_list(known, ", ", "none");
	if (*providers->trouble)
		vb_sentence_list(known, "; ", providers->trouble);
	if (vb_span_is(name, "soft0"))
		vb_sentence_list(known, "; ",
				 "soft0 is the device that VERBENA_DEVICES=local gives");
	/* However long the name, the choices must fit. */
	return vb_fail(EINVAL, CALL ": VERBENA_DEVICES has the unknown kind \"%.*s\"; known: %s",
		       vb_min(name.length, 40), name.start, known);
}

static int add_request(struct list *list, const struct vb_providers *providers,
		       const struct vb_device_request *request)
{
	const struct vb_device_kind *kind = find_kind(providers, request->kind);
	struct vb_device *device;
	char *argument = NULL;
	int error;

	if (!kind)
		return fail_unknown_kind(providers, request->kind);
	if (kind->argument && !request->argument.length)
		return vb_fail(EINVAL, CALL ": in VERBENA_DEVICES, %s needs an argument: %s:%s",
			       kind->name, kind->name, kind->argument);
	if (!kind->argument && request->argument.length)
		return vb_fail(EINVAL, CALL ": VERBENA_DEVICES has \"%.*s\"; %s takes no argument",
			       request->whole.length, request->whole.start, kind->name);
	if (kind->argument) {
		argument = strndup(request->argument.start, request->argument.length);
		if (!argument)
			return out_of_memory();
	}
	error = kind->request(argument, &device);
	free(argument);
	return error || !device ? error : list_add(list, &device->ibv);
}

static int add_requested(struct list *list, struct vb_span text)
{
	bool none = false, some = false;
	struct vb_providers providers;
	struct vb_device_request request;
	int error;

	for (struct vb_span rest = text; vb_device_request_next(&rest, &request);) {
		if (vb_span_is(request.whole, "none"))
			none = true;
		else
			some = true;
	}
	if (!some)
		return 0;
	if (none)
		return vb_fail(EINVAL, CALL ": VERBENA_DEVICES is \"%s\"; none must stand alone",
			       vb_word_shown(text).text);
	error = vb_providers_load(CALL, &providers);
	while (!error && vb_device_request_next(&text, &request))
		error = add_request(list, &providers, &request);
	vb_providers_release(&providers);
	return error;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	const char *requests = secure_getenv("VERBENA_DEVICES");
	struct list list = { .devices = calloc(1, sizeof(*list.devices)) };
	char why_none[VB_SENTENCE_MAX];
	int error;

	vb_setup_begin();
	vb_log_configure();
	error = list.devices ? add_requested(&list, vb_word(requests)) : out_of_memory();
	error = error ?: vb_uverbs_list_devices(CALL, list_add, &list, why_none);
	vb_setup_end();
	if (num_devices)
		*num_devices = error ? 0 : list.count;
	if (error) {
		free(list.devices);
		return vb_as_pointer(error, NULL);
	}
	if (!list.count)
		vb_explain(CALL ": no device: VERBENA_DEVICES %s (`verbena run -- COMMAND` gives a "
				"software one), and %s",
			   requests ? "asks for none" : "is not set", why_none);
	return list.devices;
}

void ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}
