#include "utils/verbena/fabric/channel.h"

#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/words.h"
#include "utils/tool/tool.h"
#include "utils/verbena/libraries.h"

#define LIBRARY "libibumad.so.3"
#define SOFT_DEVICE "soft0"
/* Each virtual function is one. */
#define MOST_DEVICES 2048

#define CAPABILITY_NO_MANAGER (1 << 10)
#define PKEY_DEFAULT_FULL 0xffff
#define PKEY_DEFAULT_LIMITED 0x7fff

#define CALLS(X)                                                                                   \
	X(get_cas_names)                                                                           \
	X(get_ca)                                                                                  \
	X(release_ca)                                                                              \
	X(open_port)                                                                               \
	X(close_port)                                                                              \
	X(register) X(set_addr) X(set_pkey) X(get_mad) X(status) X(send) X(poll) X(recv)

/* `verbena` is linked to none of our libraries; see probe.c. */
static struct {
#define MEMBER(name) __typeof__ (&umad_##name)(umad_##name);
	CALLS(MEMBER)
} library;

static void *open_own_library(void)
{
	char *directory = libraries_directory();
	char *path = directory ? tool_format("%s/" LIBRARY, directory) : NULL;
	void *handle = path ? dlopen(path, RTLD_NOW) : NULL;

	if (path && !handle)
		tool_complain("cannot load %s", dlerror());
	free(path);
	free(directory);
	return handle;
}

/* ibsim's preload brings one along, and two copies would disagree on the size of a header. */
static bool load_library(void)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD) ?: open_own_library();
	bool whole = true;

	if (!handle)
		return false;
#define FIND(name) whole = whole && (library.umad_##name = dlsym(handle, "umad_" #name));
	CALLS(FIND)
	return whole || tool_complain("cannot load %s", dlerror());
}

/* The further down, the better. */
enum fitness {
	NO_DEVICE,
	NO_PORT,
	SOFTWARE,
	NOT_INFINIBAND,
	LINK_DOWN,
	/* Worth a try, but probably a virtual function. */
	NO_MANAGEMENT,
	LINK_UP,
	LINK_ACTIVE
};

static enum fitness fitness_of(const umad_ca_t *device, const umad_port_t *port)
{
	if (!strcmp(device->ca_name, SOFT_DEVICE))
		return SOFTWARE;
	/* libibumad says "IB" where sysfs names no link layer. */
	if (strcmp(port->link_layer, "InfiniBand") && strcmp(port->link_layer, "IB"))
		return NOT_INFINIBAND;
	if (port->state <= PORT_DOWN)
		return LINK_DOWN;
	if (be32toh(port->capmask) & CAPABILITY_NO_MANAGER)
		return NO_MANAGEMENT;
	return port->state == PORT_ACTIVE ? LINK_ACTIVE : LINK_UP;
}

/* All ports share only the default partition, and a manager may put another first in the table. */
static int default_pkey_index(const umad_port_t *port)
{
	int limited = 0;

	for (unsigned int index = 0; index < port->pkeys_size; index++) {
		if (port->pkeys[index] == PKEY_DEFAULT_FULL)
			return (int)index;
		if (port->pkeys[index] == PKEY_DEFAULT_LIMITED)
			limited = (int)index;
	}
	return limited;
}

static void weigh_device(struct channel *channel, enum fitness *best, const char *name, int wanted)
{
	umad_ca_t device;

	if (library.umad_get_ca(name, &device) < 0)
		return;
	for (int number = 0; number < UMAD_CA_MAX_PORTS; number++) {
		enum fitness fitness = NO_PORT;

		if (device.ports[number] && (wanted == CHANNEL_ANY_PORT || wanted == number))
			fitness = fitness_of(&device, device.ports[number]);
		if (fitness > *best) {
			*best = fitness;
			memcpy(channel->device, device.ca_name, sizeof(channel->device));
			channel->port = number;
			if (fitness != NO_PORT)
				channel->pkey_index = default_pkey_index(device.ports[number]);
		}
	}
	library.umad_release_ca(&device);
}

static bool explain(enum fitness best, const struct channel *channel, const char *device, int port)
{
	if (best == NO_DEVICE && device)
		return tool_complain("there is no device '%s'; 'verbena status' lists them",
				     device);
	if (best == NO_DEVICE)
		return tool_complain("this host has no InfiniBand device; if it should have one, "
				     "'verbena doctor' finds out why");
	if (best == NO_PORT && port == CHANNEL_ANY_PORT)
		return tool_complain("%s has no ports", channel->device);
	if (best == NO_PORT && device)
		return tool_complain("%s has no port %d", channel->device, port);
	if (best == NO_PORT)
		return tool_complain("no device has a port %d", port);
	if (best == SOFTWARE)
		return tool_complain(SOFT_DEVICE " joins the processes of one host, and has no "
						 "subnet to discover; 'verbena status' shows them");
	if (best == NOT_INFINIBAND)
		return tool_complain("%s port %d is on Ethernet (RoCE or iWARP), which has no "
				     "InfiniBand subnet to discover",
				     channel->device, channel->port);
	return tool_complain("%s port %d is down; check its cable and the port at the other end",
			     channel->device, channel->port);
}

static bool choose_port(struct channel *channel, const char *device, int port)
{
	char names[MOST_DEVICES][UMAD_CA_NAME_LEN];
	int count = library.umad_get_cas_names(names, MOST_DEVICES);
	struct vb_span wanted = vb_word(device);
	const char *name = vb_word_string(wanted);
	enum fitness best = NO_DEVICE;

	/* It is listed only when VERBENA_DEVICES asks, but the answer is the same. */
	if (!strcasecmp(name, SOFT_DEVICE))
		best = SOFTWARE;
	for (int i = 0; i < count; i++) {
		if (!device || !strcasecmp(name, names[i]))
			weigh_device(channel, &best, names[i], port);
	}
	return best > LINK_DOWN || explain(best, channel, device, port);
}

static bool refuse_port(const struct channel *channel, int error)
{
	const char *advice = "; is the module ib_umad loaded?";

	if (error == EACCES || error == EPERM)
		advice = "; run as root, or with write access to /dev/infiniband/umad*";
	else if (error == EMFILE || error == ENFILE || error == ENOMEM)
		advice = "";
	return tool_complain("cannot open %s port %d for management: %s%s", channel->device,
			     channel->port, strerror(error), advice);
}

bool channel_open(struct channel *channel, const char *device, int port)
{
	if (!load_library() || !choose_port(channel, device, port))
		return false;
	errno = 0;
	channel->id = library.umad_open_port(channel->device, channel->port);
	/* Every failure of open() comes back as EIO, with the cause in errno. */
	if (channel->id < 0)
		return refuse_port(channel, channel->id == -EIO && errno ? errno : -channel->id);

	channel->subnet_agent =
		library.umad_register(channel->id, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL);
	channel->performance_agent =
		library.umad_register(channel->id, UMAD_CLASS_PERF_MGMT, 1, 0, NULL);
	if (channel->subnet_agent >= 0 && channel->performance_agent >= 0)
		return true;
	channel_close(channel);
	return tool_complain("%s port %d does not let this host send %s MADs, as with a virtual "
			     "function",
			     channel->device, channel->port,
			     channel->subnet_agent < 0 ? "subnet management" : "performance");
}

void channel_close(struct channel *channel)
{
	library.umad_close_port(channel->id);
}

struct packet {
	_Alignas(uint64_t) uint8_t bytes[sizeof(ib_user_mad_t) + sizeof(struct umad_smp)];
};

static int milliseconds(uint64_t nanoseconds)
{
	return (nanoseconds + VB_MILLISECOND - 1) / VB_MILLISECOND;
}

/* The kernel passes an answer on only while it waits for one itself. Each returns an errno. */
static int send_mad(const struct channel *channel, const struct mad *mad, uint64_t timeout)
{
	bool general = mad->body.mgmt_class == UMAD_CLASS_PERF_MGMT;
	struct packet packet = { 0 };

	library.umad_set_addr(&packet, mad->lid, general, 0, general ? (int)UMAD_QKEY : 0);
	library.umad_set_pkey(&packet, general ? channel->pkey_index : 0);
	memcpy(library.umad_get_mad(&packet), &mad->body, sizeof(mad->body));
	if (library.umad_send(channel->id,
			      general ? channel->performance_agent : channel->subnet_agent, &packet,
			      sizeof(mad->body), milliseconds(timeout), 0) < 0)
		return errno ?: EIO;
	return 0;
}

static int receive_mad(const struct channel *channel, struct queries *queries, uint64_t now)
{
	uint64_t deadline = vb_max(queries_deadline(queries), now + 1);
	int length = sizeof(struct umad_smp), result;
	struct packet packet;

	result = library.umad_recv(channel->id, &packet, &length, milliseconds(deadline - now));
	if (result < 0)
		return result == -ETIMEDOUT || result == -EAGAIN || errno == EINTR ? 0 : -result;
	if (library.umad_status(&packet))
		queries_returned(queries, library.umad_get_mad(&packet), length);
	else
		queries_receive(queries, library.umad_get_mad(&packet), length);
	return 0;
}

/* If this process was held up, an answer that came in time may still be unread. */
static bool is_behind(const struct channel *channel, const struct queries *queries, uint64_t now)
{
	return now >= queries_deadline(queries) && !library.umad_poll(channel->id, 0);
}

bool channel_run(const struct channel *channel, struct discovery *discovery)
{
	struct queries *queries = &discovery->queries;
	int error = 0;

	while (!error && discovery->stage != DISCOVERY_DONE) {
		uint64_t now = vb_now();
		struct mad mad;

		errno = 0;
		if (!is_behind(channel, queries, now) && discovery_next(discovery, now, &mad))
			error = send_mad(channel, &mad, queries->settings.timeout);
		else if (discovery->stage != DISCOVERY_DONE)
			error = receive_mad(channel, queries, now);
	}
	return !error || tool_complain("cannot exchange MADs on %s port %d: %s", channel->device,
				       channel->port, strerror(error));
}
