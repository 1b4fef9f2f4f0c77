#include "libibumad/adapter.h"

#include <stdio.h>

#include "libibumad/report.h"
#include "libibumad/sysfs.h"

#define MOST_PKEYS 0x10000

static int count_pkey(const char *name, void *context)
{
	umad_port_t *port = context;
	int index;

	if (mad_is_numbered(name, "", &index) && index < MOST_PKEYS)
		port->pkeys_size = vb_max(port->pkeys_size, index + 1U);
	return 0;
}

static int read_pkeys(const struct mad_folder *parent, umad_port_t *port)
{
	struct mad_folder folder = mad_folder("%s/pkeys", parent->path);
	int error = mad_list(&folder, count_pkey, port);

	if (error)
		return error;
	if (!port->pkeys_size)
		return mad_because(EIO, "%s is empty", folder.path);
	port->pkeys = calloc(port->pkeys_size, sizeof(*port->pkeys));
	if (!port->pkeys)
		return mad_because(ENOMEM, "no memory for %u P_Keys", port->pkeys_size);
	for (unsigned int index = 0; !error && index < port->pkeys_size; index++) {
		unsigned int key = 0;
		char name[12];

		/* One that cannot be read stays 0, which marks an unused entry. */
		snprintf(name, sizeof(name), "%u", index);
		error = mad_only_shortage(mad_read_number(&folder, name, &key));
		port->pkeys[index] = (uint16_t)key;
	}
	if (error)
		umad_release_port(port);
	return error;
}

static int read_port_files(const struct mad_folder *folder, umad_port_t *port)
{
	unsigned int capabilities = 0;
	const struct {
		const char *file;
		unsigned int *value;
	} numbers[] = {
		{ SYS_PORT_STATE, &port->state },  { SYS_PORT_PHY_STATE, &port->phys_state },
		{ SYS_PORT_LID, &port->base_lid }, { SYS_PORT_LMC, &port->lmc },
		{ SYS_PORT_SMLID, &port->sm_lid }, { SYS_PORT_SMSL, &port->sm_sl },
		{ SYS_PORT_RATE, &port->rate },	   { SYS_PORT_CAPMASK, &capabilities },
	};
	__be64 gid[2] = { 0 };
	int error = mad_read_address(folder, SYS_PORT_GID, gid, 2);

	for (size_t i = 0; !error && i < VB_ARRAY_SIZE(numbers); i++)
		error = mad_read_number(folder, numbers[i].file, numbers[i].value);
	if (error)
		return error;
	port->capmask = htobe32(capabilities);
	port->gid_prefix = gid[0];
	port->port_guid = gid[1];
	error = mad_read_text(folder, SYS_PORT_LINK_LAYER, port->link_layer,
			      sizeof(port->link_layer));
	/* ibsim has no such file. */
	if (error)
		snprintf(port->link_layer, sizeof(port->link_layer), "IB");
	return mad_only_shortage(error) ?: read_pkeys(folder, port);
}

/* A name that does not fit is cut. */
static void copy_name(char to[UMAD_CA_NAME_LEN], const char *name)
{
	snprintf(to, UMAD_CA_NAME_LEN, "%.*s", UMAD_CA_NAME_LEN - 1, name);
}

static int read_port(const char *name, int number, umad_port_t *port)
{
	struct mad_folder folder = mad_folder(SYS_INFINIBAND "/%s/ports/%d", name, number);
	int error;

	*port = (umad_port_t){ .portnum = number };
	copy_name(port->ca_name, name);
	error = read_port_files(&folder, port);
	return !error || vb_is_shortage(error) ? error : EIO;
}

struct reading {
	const char *name;
	umad_ca_t *ca;
};

static int add_port(const char *entry, void *context)
{
	const struct reading *reading = context;
	umad_ca_t *ca = reading->ca;
	int number;

	if (!mad_is_numbered(entry, "", &number))
		return 0;
	if (number >= UMAD_CA_MAX_PORTS)
		return mad_because(EIO, "%s has a port %d, and umad_ca_t holds ports up to %d",
				   reading->name, number, UMAD_CA_MAX_PORTS - 1);
	if (ca->ports[number])
		return 0;
	ca->ports[number] = malloc(sizeof(*ca->ports[number]));
	if (!ca->ports[number])
		return mad_because(ENOMEM, "no memory for a port");
	ca->numports = vb_max(ca->numports, number);
	return read_port(reading->name, number, ca->ports[number]);
}

/* Each driver chooses whether to have these. */
static int read_versions(const struct mad_folder *folder, umad_ca_t *ca)
{
	int error = mad_read_text(folder, SYS_CA_FW_VERS, ca->fw_ver, sizeof(ca->fw_ver));

	if (!vb_is_shortage(error))
		error = mad_read_text(folder, SYS_CA_HW_VERS, ca->hw_ver, sizeof(ca->hw_ver));
	if (!vb_is_shortage(error))
		error = mad_read_text(folder, SYS_CA_TYPE, ca->ca_type, sizeof(ca->ca_type));
	return mad_only_shortage(error);
}

int mad_read_adapter(const char *name, umad_ca_t *ca)
{
	struct mad_folder folder = mad_folder(SYS_INFINIBAND "/%s", name);
	struct mad_folder ports = mad_folder("%s/" SYS_CA_PORTS_DIR, folder.path);
	int error;

	*ca = (umad_ca_t){ 0 };
	copy_name(ca->ca_name, name);
	error = read_versions(&folder, ca);
	error = error ?: mad_read_number(&folder, SYS_NODE_TYPE, &ca->node_type);
	error = error ?: mad_read_address(&folder, SYS_CA_NODE_GUID, &ca->node_guid, 1);
	error = error ?: mad_read_address(&folder, SYS_CA_SYS_GUID, &ca->system_guid, 1);
	error = error ?: mad_list(&ports, add_port, &(struct reading){ name, ca });
	if (error)
		umad_release_ca(ca);
	return error;
}

/* A named adapter is read even if all its ports are disabled. */
static int choose_adapter(const char *name, struct mad_choice *choice)
{
	return mad_choose(name, name ? 1 : UMAD_ANY_PORT, false, choice);
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
	struct mad_choice choice;
	int error = mad_require(ca) ?: choose_adapter(ca_name, &choice);

	error = error ?: mad_read_adapter(choice.name, ca);
	return mad_result(__func__, error == ENXIO ? ENOENT : error);
}

int umad_release_ca(umad_ca_t *ca)
{
	if (mad_require(ca))
		return mad_result(__func__, ENODEV);
	for (int number = 0; number < UMAD_CA_MAX_PORTS; number++) {
		if (ca->ports[number])
			umad_release_port(ca->ports[number]);
		free(ca->ports[number]);
		ca->ports[number] = NULL;
	}
	return 0;
}

int umad_get_ca_portguids(const char *ca_name, __be64 *portguids, int max)
{
	struct mad_choice choice;
	int error = choose_adapter(ca_name, &choice), count;
	umad_ca_t ca;

	if (error == ENODEV)
		return mad_result(__func__, error);
	error = error ?: mad_read_adapter(choice.name, &ca);
	if (error) {
		mad_report(__func__, error == ENXIO ? ENOENT : error);
		return -1;
	}
	count = portguids ? ca.numports + 1 : 0;
	if (portguids && count > max)
		error = mad_because(ENOMEM, "max is %d, and %s needs %d entries", max, choice.name,
				    count);
	for (int number = 0; !error && number < count; number++)
		portguids[number] = ca.ports[number] ? ca.ports[number]->port_guid : 0;
	umad_release_ca(&ca);
	return mad_result(__func__, error) ?: count;
}

int umad_get_port(const char *ca_name, int portnum, umad_port_t *port)
{
	struct mad_choice choice;
	int error = mad_require(port) ?: mad_choose(ca_name, portnum, false, &choice);

	error = error ?: read_port(choice.name, choice.port, port);
	return mad_result(__func__, error == ENXIO ? EIO : error);
}

int umad_release_port(umad_port_t *port)
{
	if (mad_require(port))
		return mad_result(__func__, ENODEV);
	free(port->pkeys);
	port->pkeys = NULL;
	port->pkeys_size = 0;
	return 0;
}
