/*
 * Any of a port's processes may be the one that reads a MAD. It passes it by mail to the process
 * that listens at a request's port, or whose slot is in the id that a message names. What is for
 * nobody it answers itself. Messages between ends of one address go the same way, and skip the
 * wire.
 */
#include <assert.h>
#include <errno.h>

#include "providers/soft/local/cm/service.h"
#include "providers/soft/local/mail.h"
#include "providers/soft/net/address.h"
#include "providers/soft/roce/cm/manager.h"

static_assert(sizeof(struct roce_parcel) != sizeof(struct cm_message),
	      "mail is told by its length");

bool roce_manager_target(const struct roce_manager *manager, const struct roce_path *path,
			 uint64_t service, uint8_t *space, union vb_cm_address *address)
{
	*space = cm_space_index(service >> 16);
	*address = net_address_of(&path->local, (uint16_t)service, manager->device->port.ifindex);
	return *space < CM_PORT_SPACES && vb_cm_port(address);
}

static uint64_t listener_of(struct roce_manager *manager, const struct roce_path *path,
			    const struct ibcm_message *message)
{
	union vb_cm_address address;
	struct vb_cm_text why;
	uint64_t node;
	uint8_t space;

	if (ibcm_knows_request(&manager->machine, path, message) ||
	    !roce_manager_target(manager, path, message->service, &space, &address) ||
	    cm_ports_find_listener(&manager->ports, space, &address, &node, &why))
		return 0;
	return node ?: cm_ports_find_trace(&manager->ports, space, vb_cm_port(&address));
}

static uint64_t addressee(struct roce_manager *manager, const struct roce_path *path,
			  const struct ibcm_message *message)
{
	uint32_t slot = message->receiver_id >> (32 - ROCE_SLOT_BITS);
	uint64_t node =
		slot ? roce_port_node(manager->device, slot) : listener_of(manager, path, message);

	return node ?: local_mail_self();
}

/* A process that does not read its mail loses MADs, so that none pile up here. */
static int post(struct roce_manager *manager, uint64_t node, const struct roce_path *path,
		const uint8_t *mad)
{
	struct roce_parcel parcel;

	if (local_mail_congested(node))
		return ENOBUFS;
	memset(&parcel, 0, sizeof(parcel));
	parcel.port_identity = roce_port_identity(manager->device);
	parcel.path = *path;
	memcpy(parcel.mad, mad, sizeof(parcel.mad));
	return local_mail_send(node, &parcel, sizeof(parcel));
}

int roce_manager_send(struct ibcm *machine, const struct roce_path *path,
		      const struct ibcm_message *message)
{
	struct roce_manager *manager = roce_manager_of(machine);
	uint8_t mad[ROCE_MAD_BYTES];

	ibcm_encode(message, mad);
	if (memcmp(&path->local, &path->remote, sizeof(path->local)))
		return roce_mad_send(manager->device, path, mad);
	return post(manager, addressee(manager, path, message), path, mad);
}

static struct roce_manager *started_manager(struct soft_device *device)
{
	struct roce_manager *manager = roce_manager_get(device);

	return manager && !roce_manager_start(manager) ? manager : NULL;
}

static void take(struct roce_manager *manager, const struct roce_path *path,
		 const struct ibcm_message *message)
{
	ibcm_receive(roce_manager_begin(manager), path, message);
	roce_manager_end(manager);
}

void roce_cm_receive(struct soft_device *device, const struct roce_path *path, const void *mad)
{
	struct roce_manager *manager = started_manager(device);
	struct ibcm_message message;
	uint64_t node;

	if (!manager || !ibcm_decode(mad, &message))
		return;
	node = addressee(manager, path, &message);
	if (node == local_mail_self())
		take(manager, path, &message);
	else
		post(manager, node, path, mad);
}

static void receive_mail(const void *mail)
{
	const struct roce_parcel *parcel = mail;
	struct ibcm_message message;

	if (!ibcm_decode(parcel->mad, &message))
		return;
	for (struct roce_manager *manager = roce_managers; manager; manager = manager->next) {
		if (manager->started &&
		    roce_port_identity(manager->device) == parcel->port_identity)
			take(manager, &parcel->path, &message);
	}
}

static void probe_neighbours(void)
{
	for (struct roce_manager *manager = roce_managers; manager; manager = manager->next) {
		if (!manager->started)
			continue;
		ibcm_probe_neighbours(roce_manager_begin(manager));
		roce_manager_end(manager);
	}
}

static void forget_all(void)
{
	for (struct roce_manager *manager = roce_managers; manager; manager = manager->next)
		roce_cm_forget(manager->device);
}

void roce_cm_joined(struct soft_device *device)
{
	started_manager(device);
}

const struct cm_mail_user roce_mail_user = {
	.length = sizeof(struct roce_parcel),
	.receive = receive_mail,
	.peer_lost = probe_neighbours,
	.forget = forget_all,
};
