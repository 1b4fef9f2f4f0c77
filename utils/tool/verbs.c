#include "utils/tool/verbs.h"

#include <errno.h>
#include <infiniband/verbena.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void explain(int error)
{
	const char *reason = verbena_last_error();

	/* An inline verb that the device lacks fails without entering the library. */
	tool_complain("%s", *reason ? reason : strerror(error));
}

bool tool_fail(const char *format, ...)
{
	int error = errno;
	va_list args;

	fflush(stdout);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	explain(error);
	errno = error;
	return false;
}

bool tool_perror(const char *message)
{
	return tool_fail("%s: %s", message, strerror(errno));
}

bool tool_check(int error, const char *message)
{
	if (!error)
		return true;
	if (error > 0)
		errno = error;
	return tool_fail("%s", message);
}

bool tool_explain_wc(const struct ibv_wc *wc)
{
	return tool_complain("%s", verbena_wc_error(wc));
}

struct ibv_device **tool_list_devices(int *count)
{
	struct ibv_device **list = ibv_get_device_list(count);

	if (!list)
		tool_perror("Failed to get IB devices list");
	return list;
}

struct ibv_device *tool_find_device(struct ibv_device **list, const char *name)
{
	while (name && *list && strcmp(ibv_get_device_name(*list), name))
		list++;
	return *list;
}

void tool_suggest_devices(struct ibv_device **list)
{
	const char *tool = program_invocation_short_name;

	if (!*list) {
		if (*verbena_last_error())
			tool_complain("%s", verbena_last_error());
		tool_complain("no RDMA device; for a software one, use: verbena run --local -- %s",
			      tool);
		tool_complain("if you expected one, `verbena doctor` says what is missing");
		return;
	}
	fprintf(stderr, "%s: the devices are:", tool);
	for (; *list; list++)
		fprintf(stderr, " %s", ibv_get_device_name(*list));
	fputc('\n', stderr);
}
