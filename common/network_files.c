#include "common/network_files.h"

#include <endian.h>
#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "common/compiler.h"
#include "common/interface.h"
#include "common/soft_requests.h"

/* Of each kind. utils/preload/CMakeLists.txt makes directories for as many. */
#define MOST_DEVICES 4
#define MOST_FILES (MOST_DEVICES * (2 * 40 + 3 * VB_MAX_ADDRESSES))
#define LONGEST_PATH 80

enum {
	UNMADE,
	MAKING,
	MADE
};

static struct {
	_Atomic int state;
	size_t count;
	struct vb_soft_request requests[2 * MOST_DEVICES];
	/* The device whose files are being added. */
	const struct vb_soft_request *request;
	struct vb_file files[MOST_FILES];
	char paths[MOST_FILES][LONGEST_PATH];
} table;

static struct vb_file *add(const char *parent, const char *name, enum vb_file_kind kind)
{
	char *path = table.paths[table.count];
	char *own = stpcpy(stpcpy(path, parent), "/");
	struct vb_file *file = &table.files[table.count++];

	stpcpy(own, name);
	*file = (struct vb_file){ path, parent, own, kind, .request = table.request };
	return file;
}

static const char *add_directory(const char *parent, const char *name)
{
	return add(parent, name, VB_FILE_DIRECTORY)->path;
}

static void add_text(const char *parent, const char *name, const char *text)
{
	add(parent, name, VB_FILE_TEXT)->text = text;
}

static void add_each_gid(const char *parent, const char *name, enum vb_file_kind kind)
{
	const char *directory = add_directory(parent, name);
	char digits[4];

	for (unsigned int index = 0; index < (table.request->roce ? VB_MAX_ADDRESSES : 1);
	     index++) {
		vb_put_number(digits, index, 10, 1);
		add(directory, digits, kind)->gid_index = index;
	}
}

static void add_port(const char *port)
{
	const char *attributes = add_directory(port, "gid_attrs");

	add_text(port, "cap_mask", table.request->roce ? "0x04010000" : "0x00010000");
	add_text(port, "lid", "0x0");
	add_text(port, "lid_mask_count", "0");
	add_text(port, "link_layer", "Ethernet");
	add(port, "phys_state", VB_FILE_PHYSICAL_STATE);
	add_text(port, "rate", "10 Gb/sec (1X QDR)");
	add_text(port, "sm_lid", "0x0");
	add_text(port, "sm_sl", "0");
	add(port, "state", VB_FILE_STATE);
	add_text(add_directory(port, "pkeys"), "0", "0xffff");
	add_each_gid(port, "gids", VB_FILE_GID);
	add_each_gid(attributes, "types", VB_FILE_GID_TYPE);
	add_each_gid(attributes, "ndevs", VB_FILE_GID_INTERFACE);
}

static void add_device(const struct vb_soft_request *request)
{
	const char *node, *top, *device;
	char name[16];

	table.request = request;
	vb_put_number(stpcpy(stpcpy(name, "soft"), vb_soft_kind_name(request->roce)),
		      request->number, 10, 1);
	add("/dev/infiniband", name, VB_FILE_DEVICE);
	node = add_directory("/sys/class/infiniband_verbs", name);
	add_text(node, "dev", "1:3");
	add_text(node, "ibdev", strrchr(node, '/') + 1);

	top = add_directory("/sys/class/infiniband", name);
	add_text(top, "fw_ver", VERBENA_VERSION);
	add_text(top, "node_desc", request->roce ? "Verbena RoCE" : "Verbena iWARP");
	add(top, "node_guid", VB_FILE_GUID);
	add_text(top, "node_type", request->roce ? "1: CA" : "4: RNIC");
	add(top, "sys_image_guid", VB_FILE_GUID);
	/* Where rxe and siw name their interface. An adapter has it in device/net. */
	add(top, "parent", VB_FILE_GID_INTERFACE);
	device = add_directory(top, "device");
	add_text(device, "numa_node", "-1");
	add(add_directory(device, "net"), VB_FILES_INTERFACE, VB_FILE_DIRECTORY)->name =
		request->interface;
	add_port(add_directory(add_directory(top, "ports"), "1"));
}

static void make(void)
{
	struct vb_soft_request request, *next = table.requests;

	for (unsigned int index = 0; vb_soft_network_request(index, &request); index++) {
		if (request.number >= MOST_DEVICES)
			continue;
		*next = request;
		add_device(next++);
	}
}

size_t vb_network_files(const struct vb_file **files)
{
	struct vb_soft_request request;
	int unmade = UNMADE;

	*files = table.files;
	if (table.state == UNMADE && vb_soft_network_request(0, &request) &&
	    atomic_compare_exchange_strong(&table.state, &unmade, MAKING)) {
		make();
		table.state = MADE;
	}
	/* Not for ever: this may be a signal handler that has interrupted the maker. */
	for (int tries = 0; table.state == MAKING && tries < 1000; tries++)
		sched_yield();
	return table.state == MADE ? table.count : 0;
}

static int read_gid_entry(const struct vb_file *file, const struct vb_interface *interface,
			  char *text)
{
	struct vb_addresses addresses = { 0 };
	__be64 halves[2] = { 0 };
	int error = vb_interface_addresses(interface->index, &addresses);
	struct in6_addr gid = vb_interface_gid(interface, &addresses, file->gid_index);

	if (error)
		return error;
	if (file->request->roce)
		memcpy(halves, &gid, sizeof(gid));
	else
		memcpy(halves, interface->mac, sizeof(interface->mac));

	if (file->kind == VB_FILE_GID)
		vb_put_groups(stpcpy(vb_put_groups(text, be64toh(halves[0])), ":"),
			      be64toh(halves[1]));
	else if (IN6_IS_ADDR_UNSPECIFIED(&gid))
		return EINVAL;
	else if (file->kind == VB_FILE_GID_TYPE)
		stpcpy(text, file->request->roce ? "RoCE v2" : "IB/RoCE v1");
	else
		stpcpy(text, interface->name);
	return 0;
}

int vb_network_file_read(const struct vb_file *file, char *text)
{
	struct vb_interface interface;
	int error = vb_interface_find(file->request->interface, 0, &interface);

	if (error)
		return error;
	if (file->kind == VB_FILE_GUID)
		vb_put_groups(text, be64toh(vb_interface_guid(&interface)));
	else if (file->kind == VB_FILE_STATE)
		stpcpy(text, vb_interface_is_up(&interface) ? "4: ACTIVE" : "1: DOWN");
	else if (file->kind == VB_FILE_PHYSICAL_STATE)
		stpcpy(text, vb_interface_is_up(&interface) ? "5: LinkUp" : "3: Disabled");
	else
		return read_gid_entry(file, &interface, text);
	return 0;
}
