#include "providers/soft/net/netdev.h"

#include <stdlib.h>

#include "common/descriptor.h"
#include "providers/soft/fault/fault.h"
#include "providers/soft/local/account.h"
#include "providers/soft/local/device.h"
#include "providers/soft/net/crc.h"
#include "providers/soft/qp.h"

_Static_assert(SOFT_MAX_GIDS == VB_MAX_ADDRESSES, "each address is a GID");

/* All that were ever asked for, in that order. Under the lifecycle mutex. */
static struct net_device *devices;

static enum ibv_mtu mtu_code(uint32_t bytes)
{
	return (enum ibv_mtu)(__builtin_ctz(bytes) - 7);
}

static void describe_port(struct net_device *device, const struct vb_addresses *table)
{
	const struct vb_interface *interface = &device->interface;
	struct soft_port *port = &device->soft.port;
	bool roce = device->soft.protocol == SOFT_ROCE;

	memcpy(device->addresses, table, sizeof(device->addresses));
	memcpy(port->interface, interface->name, sizeof(port->interface));
	port->ifindex = interface->index;
	port->active = !device->gone && vb_interface_is_up(interface);
	port->mtu = mtu_code(vb_interface_rdma_mtu(interface, roce));
	for (unsigned int index = 0; roce && index < SOFT_MAX_GIDS; index++) {
		struct in6_addr gid = vb_interface_gid(interface, table, index);

		memcpy(&port->gids[index], &gid, sizeof(gid));
	}
	if (!roce)
		memcpy(port->gids, interface->mac, sizeof(interface->mac));
}

/* An open device stays with its interface, renamed or not; if that goes, with one of its name. */
static int read_interface(struct net_device *device)
{
	struct vb_interface interface;
	struct vb_addresses table;
	int error = vb_interface_find(NULL, device->interface.index, &interface);

	if (error == ENODEV)
		error = vb_interface_find(device->interface.name, 0, &interface);
	memcpy(&table, device->addresses, sizeof(table));
	error = error ?: vb_interface_addresses(interface.index, &table);
	if (error && error != ENODEV)
		return error;

	device->gone = error;
	if (device->gone)
		table = (struct vb_addresses){ 0 };
	else
		device->interface = interface;
	describe_port(device, &table);
	return error;
}

static void limit_datagrams(const struct soft_device *device)
{
	struct soft_context *context;
	struct soft_qp *qp;

	vb_list_for_each(context, &device->engine->contexts, node) {
		vb_list_for_each(qp, &context->objects[SOFT_QP], object.node) {
			if (qp->device == device && qp->type == IBV_QPT_UD)
				qp->max_message = soft_mtu_bytes(device->port.mtu);
		}
	}
}

static void announce_removal(struct net_device *device, const char *interface)
{
	struct vb_cm_text why;

	vb_cm_fail(&why, ENODEV, "the interface %s, of %s, has been deleted", interface,
		   soft_device_name(&device->soft));
	device->kind->removed(device, &(struct vb_cm_event){ .type = RDMA_CM_EVENT_DEVICE_REMOVAL,
							     .cause = why.text });
}

static void follow(struct net_device *device)
{
	struct soft_device *soft = &device->soft;
	const struct net_device old = *device;
	int error = read_interface(device);
	bool new_gids = memcmp(old.soft.port.gids, soft->port.gids, sizeof(soft->port.gids));
	bool new_state = old.soft.port.active != soft->port.active;
	struct vb_cm_text why;

	device->stale = error && error != ENODEV;
	if (device->stale)
		net_timer_start(&device->retry, vb_now() + VB_SECOND / 10);
	if (new_state && net_device_check_up(device, &why))
		vb_log(VB_LOG_WARN, "%s: %s", soft_device_name(soft), why.text);
	if (new_state)
		soft_device_raise(soft,
				  soft->port.active ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
	if (new_gids)
		soft_device_raise(soft, IBV_EVENT_GID_CHANGE);
	if (old.soft.port.mtu != soft->port.mtu)
		limit_datagrams(soft);
	if (!old.gone && (device->gone || old.interface.index != device->interface.index))
		announce_removal(device, old.interface.name);
}

static bool hear_news(struct net_source *source, uint32_t events VB_UNUSED)
{
	if (vb_interface_news(source->fd))
		follow(vb_container_of(source, struct net_device, changes));
	return false;
}

static void try_again(struct soft_timer *timer)
{
	follow(vb_container_of(timer, struct net_device, retry));
}

static void stop_watching(struct net_device *device)
{
	soft_timer_cancel(&device->retry);
	net_source_remove(&device->changes);
	vb_fd_close(&device->changes.fd);
}

static int watch(struct net_device *device)
{
	int error;

	device->changes.fd = vb_interface_watch();
	error = device->changes.fd < 0 ? errno : net_source_watch(&device->changes, EPOLLIN);
	if (error)
		stop_watching(device);
	return error;
}

static void refresh(struct soft_device *soft)
{
	struct net_device *device = net_device_of(soft);

	local_account_add(soft);
	/* A forked child starts to watch only now, since most go straight to exec. */
	if (device->changes.fd < 0 ? !watch(device)
				   : vb_interface_news(device->changes.fd) || device->stale)
		follow(device);
}

int net_device_open(struct soft_device *soft)
{
	struct net_device *device = net_device_of(soft);
	struct vb_cm_text why;
	int error;

	net_pump_hold(soft->engine);
	soft_enter(soft->engine);
	/* With no history, it numbers the addresses as any other new process would. */
	memset(device->addresses, 0, sizeof(device->addresses));
	error = watch(device);
	if (error)
		vb_cm_fail(&why, error, "cannot watch %s: %s", soft->port.interface,
			   strerror(error));
	else if ((error = read_interface(device)))
		vb_interface_explain_missing(soft->port.interface, error, why.text,
					     sizeof(why.text));
	else if (net_device_check_up(device, &why))
		vb_log(VB_LOG_WARN, "%s: %s", soft_device_name(soft), why.text);
	soft_leave(soft->engine);
	if (!error)
		return 0;
	net_device_close(soft);
	return vb_fail(error, "ibv_open_device(%s): %s", soft_device_name(soft), why.text);
}

void net_device_close(struct soft_device *soft)
{
	soft_enter(soft->engine);
	stop_watching(net_device_of(soft));
	local_account_remove(soft);
	soft_leave(soft->engine);
	net_pump_release();
}

void net_device_forked(struct soft_device *soft)
{
	net_pump_forked();
	stop_watching(net_device_of(soft));
}

static struct net_device *create(struct soft_engine *engine, const struct net_kind *kind,
				 const char *asked, const struct vb_interface *interface,
				 unsigned int number)
{
	struct net_device *device = calloc(1, kind->size);
	char name[IBV_SYSFS_NAME_MAX];

	if (!device || !(device->asked = strdup(asked))) {
		free(device);
		return NULL;
	}
	snprintf(name, sizeof(name), "soft%s%u", kind->name, number);
	soft_device_init(&device->soft, engine, kind->link, kind->protocol, name);
	device->soft.opcodes = kind->opcodes;
	device->soft.refresh = refresh;
	device->soft.core.cm = kind->cm;
	device->soft.core.guid = vb_interface_guid(interface);
	device->kind = kind;
	device->interface = *interface;
	device->changes = (struct net_source){ .fd = -1, .ready = hear_news };
	soft_timer_init(&device->retry, try_again);
	describe_port(device, &(const struct vb_addresses){ 0 });
	return device;
}

/* `interface` is NULL if there is none of the name `asked`. Then nothing is created. */
static struct net_device *find_or_create(struct soft_engine *engine, const struct net_kind *kind,
					 const char *asked, const struct vb_interface *interface)
{
	struct net_device **link = &devices;
	unsigned int number = 0;

	for (; *link; link = &(*link)->next) {
		const struct vb_interface *known = &(*link)->interface;

		if ((*link)->kind != kind)
			continue;
		if (interface ? known->index == interface->index ||
					!strcmp(known->name, interface->name)
			      : !strcmp((*link)->asked, asked))
			return *link;
		number++;
	}
	if (interface)
		*link = create(engine, kind, asked, interface, number);
	return *link;
}

int net_device_request(const struct net_kind *kind, const char *name, struct vb_device **requested)
{
	struct vb_interface interface;
	struct soft_engine *engine;
	struct net_device *device;
	struct vb_cm_text why;
	char call[80];
	int error, missing, cancel_state;

	snprintf(call, sizeof(call), "ibv_get_device_list(%s:%.40s)", kind->name, name);
	missing = vb_interface_find(name, 0, &interface);
	error = net_crc_load(call) ?: local_engine_prepare(call, &engine);
	if (error)
		return error;

	cancel_state = soft_lifecycle_begin(engine);
	soft_enter(engine);
	/* An interface that is deleted or renamed later must not cost a process its whole list. */
	device = find_or_create(engine, kind, name, missing ? NULL : &interface);
	soft_leave(engine);
	soft_lifecycle_end(engine, cancel_state);
	if (!device && missing) {
		vb_interface_explain_missing(name, missing, why.text, sizeof(why.text));
		return vb_fail(missing, "%s: %s", call, why.text);
	}
	if (!device)
		return soft_no_memory(call, kind->size);
	*requested = &device->soft.core;
	return soft_fault_attach(requested);
}

int net_device_check_up(const struct net_device *device, struct vb_cm_text *why)
{
	if (device->soft.port.active)
		return 0;
	if (device->gone)
		return vb_cm_fail(why, ENODEV, "the interface %s no longer exists",
				  device->interface.name);
	vb_interface_explain_down(&device->interface, why->text, sizeof(why->text));
	return ENETDOWN;
}
