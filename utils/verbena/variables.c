#include "utils/verbena/variables.h"

#include <string.h>
#include <unistd.h>

#include "common/soft_requests.h"
#include "utils/tool/tool.h"

/*
 * Each with what people guess it to be called; nothing reads those. A name that is near none of
 * them, such as VERBENA_HOME, is the user's own.
 */
static const char *const variables[] = {
	"VERBENA_CHECK",
	"VERBENA_CHECK_FILE",
	"VERBENA_COPY|VERBENA_COPY_MODE",
	"VERBENA_DEVICES|VERBENA_DEV|VERBENA_DEVS|VERBENA_ROCE|VERBENA_IWARP",
	"VERBENA_FABRIC|VERBENA_FABRIC_DIR|VERBENA_FABRIC_PATH",
	"VERBENA_FAULT",
	"VERBENA_IWARP_CRC|VERBENA_CRC",
	"VERBENA_LOG|VERBENA_LOG_LEVEL|VERBENA_LOGGING|VERBENA_DEBUG|VERBENA_VERBOSE",
	"VERBENA_PCAP|VERBENA_PCAP_FILE|VERBENA_CAPTURE",
	"VERBENA_PTRACEABLE|VERBENA_PTRACER|VERBENA_YAMA",
	"VERBENA_SOCKETS|VERBENA_RSOCKETS",
	"VERBENA_TRACE|VERBENA_TRACE_FILE|VERBENA_TRACING",
	"MLX5_CQE_SIZE",
	"MLX5_SCATTER_TO_CQE",
	"MLX5_SHUT_UP_BF",
	"MLX5_SINGLE_THREADED",
	NULL,
};

void variables_tell_of_slips(void)
{
	for (char **entry = environ; *entry; entry++) {
		struct vb_span name = { *entry, (int)strcspn(*entry, "=") }, meant;
		const char *nearest = vb_word_nearest(name, variables);

		if (!nearest)
			continue;
		meant = vb_word_name(nearest);
		if (name.length != meant.length || memcmp(name.start, nearest, (size_t)name.length))
			tool_complain("nothing reads the variable %s; did you mean %.*s?",
				      vb_word_shown(name).text, meant.length, meant.start);
	}
}

bool variables_check_choice(const char *name, const char *const *choices)
{
	struct vb_span word = vb_word_of_variable(name);
	struct vb_refusal why;
	int index;

	return !word.length || vb_word_choice(name, word, choices, &index, &why) ||
	       tool_complain("%s", why.text);
}

bool variables_check_devices(void)
{
	struct vb_span list = vb_word_of_variable("VERBENA_DEVICES");
	struct vb_device_request item;
	struct vb_refusal why;
	bool good = true;

	while (vb_device_request_next(&list, &item)) {
		bool network = item.argument.length;

		if (vb_span_is(item.kind, network ? "roce" : "local") ||
		    vb_span_is(item.kind, network ? "iwarp" : "none"))
			continue;
		vb_word_refuse("VERBENA_DEVICES", item.whole, &why,
			       "local, roce:NETDEV, iwarp:NETDEV or none");
		good = tool_complain("%s", why.text);
	}
	return good;
}
