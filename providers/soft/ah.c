#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "libibverbs/ranges.h"
#include "providers/soft/domain.h"

#define REFUSE(error, ...) (soft_because(device->engine, __VA_ARGS__), error)

/* The first few, since the list is to fit in a sentence. */
static const char *list_gids(char *list, size_t size, const struct soft_port *port)
{
	size_t length = 0;

	for (uint32_t index = 0; index < SOFT_MAX_GIDS; index++) {
		const union ibv_gid *gid = soft_port_gid(port, index);
		char text[INET6_ADDRSTRLEN];

		if (!gid)
			continue;
		if (size - length < sizeof(text) + sizeof(", 99 is , ...")) {
			memcpy(list + length, ", ...", sizeof(", ..."));
			break;
		}
		inet_ntop(AF_INET6, gid->raw, text, sizeof(text));
		length += (size_t)snprintf(list + length, size - length, "%s%u is %s",
					   length ? ", " : "", index, text);
	}
	return length ? list : "it has no GID";
}

static int check_route(struct soft_device *device, const struct ibv_ah_attr *attr)
{
	const struct soft_port *port = &device->port;
	const union ibv_gid *source, *to = &attr->grh.dgid;
	char list[200];

	if (!attr->is_global)
		return REFUSE(EINVAL,
			      "is_global is 0, but %s is RoCE, where only a GID names a peer",
			      soft_device_name(device));
	if (!port->active || !soft_port_gid(port, attr->grh.sgid_index))
		soft_device_refresh(device);
	source = soft_port_gid(port, attr->grh.sgid_index);
	if (!source)
		return REFUSE(EINVAL, "grh.sgid_index is %u, where %s has no address; there, %s",
			      attr->grh.sgid_index, port->interface,
			      list_gids(list, sizeof(list), port));
	if (!(to->global.subnet_prefix | to->global.interface_id))
		return REFUSE(EINVAL, "grh.dgid is not set");
	if (soft_gid_is_ipv4(source) != soft_gid_is_ipv4(to))
		return REFUSE(
			EINVAL,
			"grh.dgid is IPv%d, and the GID at grh.sgid_index %u is not; on %s, %s",
			soft_gid_is_ipv4(to) ? 4 : 6, attr->grh.sgid_index, port->interface,
			list_gids(list, sizeof(list), port));
	if (!port->active && memcmp(source, to, sizeof(*to)))
		return REFUSE(ENETUNREACH, "grh.dgid cannot be reached: the interface %s is down",
			      port->interface);
	return 0;
}

int soft_address_check(struct soft_device *device, const struct ibv_ah_attr *attr)
{
	if (attr->port_num != SOFT_PORT)
		return REFUSE(EINVAL, "port_num is %u; the only port is %u", attr->port_num,
			      SOFT_PORT);
	if (attr->sl > VB_MAX_SERVICE_LEVEL)
		return REFUSE(EINVAL, "sl is %u; it must be 0 to %u", attr->sl,
			      VB_MAX_SERVICE_LEVEL);
	if (device->protocol == SOFT_ROCE)
		return check_route(device, attr);
	if (attr->is_global && attr->grh.sgid_index)
		return REFUSE(EINVAL, "grh.sgid_index is %u; the only GID index is 0",
			      attr->grh.sgid_index);
	return 0;
}

static void discard(struct soft_object *object)
{
	struct soft_ah *ah = vb_container_of(object, struct soft_ah, object);

	ah->pd->object.users--;
	soft_object_remove(object);
	free(ah);
}

int soft_ah_create(struct ibv_pd *ibv, const struct ibv_ah_attr *attr, struct ibv_ah **created)
{
	static const char call[] = "ibv_create_ah";
	struct soft_pd *pd = soft_pd_of(ibv);
	struct soft_device *device = pd->object.context->device;
	struct soft_engine *engine = device->engine;
	struct soft_ah *ah;
	int error;

	if (device->protocol == SOFT_IWARP)
		return vb_fail(EOPNOTSUPP, "%s: %s is iWARP, which has no datagrams", call,
			       soft_device_name(device));
	ah = calloc(1, sizeof(*ah));
	if (!ah)
		return soft_no_memory(call, sizeof(*ah));
	ah->attr = *attr;
	ah->pd = pd;

	soft_enter(engine);
	error = soft_address_check(device, attr);
	if (error)
		error = vb_fail(error, "%s: %s", call, engine->cause);
	else
		error = soft_object_add(&ah->object, pd->object.context, SOFT_AH, discard, call);
	if (!error)
		pd->object.users++;
	soft_leave(engine);
	if (error) {
		free(ah);
		return error;
	}
	ah->ibv.handle = ah->object.handle;
	*created = &ah->ibv;
	return 0;
}

int soft_ah_destroy(struct ibv_ah *ibv)
{
	return soft_object_destroy(&soft_ah_of(ibv)->object, "ibv_destroy_ah");
}
