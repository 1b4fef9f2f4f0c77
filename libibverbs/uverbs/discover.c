/*
 * Turns what a scan saw into devices. Every listing scans afresh, which is how it follows hot-plug.
 * A device's structure is made when it is first seen and is never freed, since programs use devices
 * after they have freed the list, and after the kernel has removed them.
 */
#include "libibverbs/uverbs/discover.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "libibverbs/forking.h"
#include "libibverbs/sentence.h"
#include "libibverbs/undeclared.h"
#include "libibverbs/uverbs/devices.h"
#include "libibverbs/uverbs/scan.h"

struct known {
	struct vb_uverbs_device device;
	ino_t inode;
	struct known *next;
};

/* Covers the list, and the names of its devices. */
static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;
static struct known *known_devices;

static void lock_known(void)
{
	pthread_mutex_lock(&known_lock);
}

static void unlock_known(void)
{
	pthread_mutex_unlock(&known_lock);
}

static struct vb_fork_watcher fork_watcher = {
	.before = lock_known,
	.in_parent = unlock_known,
	.in_child = unlock_known,
};

/* A path that does not fit is left empty, as for a device that has no folder. */
static void set_path(char *path, const char *class, const char *name)
{
	char whole[IBV_SYSFS_PATH_MAX];
	int length =
		snprintf(whole, sizeof(whole), "%s/class/%s/%s", ibv_get_sysfs_path(), class, name);

	if (length < (int)sizeof(whole))
		memcpy(path, whole, length + 1);
	else
		*path = '\0';
}

static void set_name(struct ibv_device *device, const struct vb_sighting *seen)
{
	memcpy(device->name, seen->name, sizeof(device->name));
	set_path(device->ibdev_path, "infiniband", seen->name);
}

static void set_type(struct ibv_device *device, uint32_t node_type)
{
	static const enum ibv_transport_type transports[] = {
		[IBV_NODE_CA] = IBV_TRANSPORT_IB,
		[IBV_NODE_SWITCH] = IBV_TRANSPORT_IB,
		[IBV_NODE_ROUTER] = IBV_TRANSPORT_IB,
		[IBV_NODE_RNIC] = IBV_TRANSPORT_IWARP,
		[IBV_NODE_USNIC] = IBV_TRANSPORT_USNIC,
		[IBV_NODE_USNIC_UDP] = IBV_TRANSPORT_USNIC_UDP,
		[IBV_NODE_UNSPECIFIED] = IBV_TRANSPORT_UNSPECIFIED,
	};
	bool defined = node_type >= IBV_NODE_CA && node_type < VB_ARRAY_SIZE(transports);

	device->node_type = defined ? (enum ibv_node_type)node_type : IBV_NODE_UNKNOWN;
	device->transport_type = defined ? transports[node_type] : IBV_TRANSPORT_UNKNOWN;
}

static struct known *new_known(const struct vb_sighting *seen, const struct vb_driver *driver)
{
	struct known *known = calloc(1, sizeof(*known));
	struct ibv_device *ibv;

	if (!known)
		return NULL;
	ibv = &known->device.base.ibv;
	set_name(ibv, seen);
	set_type(ibv, seen->node_type);
	memcpy(ibv->dev_name, seen->node_name, sizeof(ibv->dev_name));
	set_path(ibv->dev_path, "infiniband_verbs", seen->node_name);
	known->device.base.guid = seen->guid;
	known->device.base.index = seen->index;
	known->device.abi_version = seen->abi_version;
	known->device.node = seen->node;
	known->inode = seen->inode;
	vb_uverbs_device_bind(&known->device, driver);
	known->next = known_devices;
	known_devices = known;
	return known;
}

static bool is_same(const struct known *known, const struct vb_sighting *seen,
		    const struct vb_driver *driver)
{
	const struct vb_uverbs_device *device = &known->device;

	return device->base.index == seen->index &&
	       (seen->index >= 0 || known->inode == seen->inode) &&
	       device->base.guid == seen->guid && device->node == seen->node &&
	       device->abi_version == seen->abi_version && device->driver == driver &&
	       !strcmp(device->base.ibv.dev_name, seen->node_name);
}

static int device_for(const char *call, const struct vb_sighting *seen,
		      const struct vb_driver *driver, struct vb_uverbs_device **device)
{
	struct known *known;

	vb_watch_forks(&fork_watcher);
	lock_known();
	for (known = known_devices; known && !is_same(known, seen, driver);)
		known = known->next;
	if (!known)
		known = new_known(seen, driver);
	/* In place, so that open contexts keep finding their folder in sysfs. */
	else if (strcmp(known->device.base.ibv.name, seen->name) != 0)
		set_name(&known->device.base.ibv, seen);
	unlock_known();
	if (!known)
		return vb_fail(ENOMEM, "%s: out of memory", call);
	*device = &known->device;
	return 0;
}

static bool has_uverbs(const struct vb_scan *scan, const struct vb_sighting *seen, char *reason)
{
	if (!*seen->node_name)
		vb_sentence_format(reason,
				   "the kernel offers no uverbs node for %s: is the module "
				   "ib_uverbs loaded?",
				   seen->name);
	else if (scan->uverbs_abi != IB_USER_VERBS_ABI_VERSION)
		vb_sentence_format(reason, "%s has uverbs ABI %u; only %u is supported", seen->name,
				   scan->uverbs_abi, IB_USER_VERBS_ABI_VERSION);
	else
		return true;
	return false;
}

/* A container sees all the host's devices, and is given the nodes of those that it may use. */
static bool has_node_file(const struct vb_sighting *seen, char *reason)
{
	struct vb_node_paths paths = vb_uverbs_node_paths(seen->node_name, seen->node);
	struct stat status;

	if (!stat(paths.by_name, &status) || errno != ENOENT || !stat(paths.by_number, &status))
		return true;
	vb_sentence_format(reason, "%s needs %s, which is missing: a container must be given it",
			   seen->name, paths.by_name);
	return false;
}

static int add_usable(const char *call, const struct vb_scan *scan,
		      int (*add)(void *list, struct ibv_device *device), void *list, char *why_none)
{
	struct vb_providers providers;
	char reason[VB_SENTENCE_MAX];
	int error = vb_providers_load(call, &providers);

	for (size_t i = 0; !error && i < scan->count; i++) {
		const struct vb_sighting *seen = &scan->devices[i];
		const struct vb_driver *driver = NULL;
		struct vb_uverbs_device *device;

		if (has_uverbs(scan, seen, reason) && has_node_file(seen, reason))
			driver = vb_match_driver(&providers, seen, reason);
		if (driver) {
			error = device_for(call, seen, driver, &device);
			error = error ?: add(list, &device->base.ibv);
		} else {
			vb_log(VB_LOG_WARN, "%s: a device is left out: %s", call, reason);
			vb_sentence_list(why_none, "; ", reason);
		}
	}
	vb_providers_release(&providers);
	return error;
}

int vb_uverbs_list_devices(const char *call, int (*add)(void *list, struct ibv_device *device),
			   void *list, char *why_none)
{
	struct vb_scan scan;
	int error;

	*why_none = '\0';
	error = vb_kernel_find_rdma();
	if (error == ENOENT) {
		vb_sentence_format(why_none, "the kernel has no RDMA driver loaded");
		return 0;
	}
	if (error)
		return vb_fail(error, "%s: cannot look for the kernel's devices: %s", call,
			       strerror(error));
	error = vb_scan_kernel(call, &scan);
	if (!error && scan.count)
		error = add_usable(call, &scan, add, list, why_none);
	else if (!error)
		vb_sentence_format(why_none, "the kernel has no RDMA device in this network "
					     "namespace");
	free(scan.devices);
	return error;
}

static int adopt(const char *call, const struct vb_scan *scan, const struct vb_sighting *seen,
		 struct vb_uverbs_device **device)
{
	const struct vb_driver *driver = NULL;
	struct vb_providers providers;
	char reason[VB_SENTENCE_MAX];
	int error = vb_providers_load(call, &providers);

	if (!error && has_uverbs(scan, seen, reason))
		driver = vb_match_driver(&providers, seen, reason);
	vb_providers_release(&providers);
	if (error)
		return error;
	if (!driver)
		return vb_fail(EOPNOTSUPP, "%s: %s", call, reason);
	return device_for(call, seen, driver, device);
}

/* The caller has the node open, so it need not be in /dev. */
int vb_uverbs_find_device(const char *call, dev_t node, struct vb_uverbs_device **device)
{
	const struct vb_sighting *seen = NULL;
	struct vb_scan scan = { 0 };
	int error = vb_kernel_has_rdma() ? vb_scan_kernel(call, &scan) : 0;

	for (size_t i = 0; !error && i < scan.count; i++) {
		if (*scan.devices[i].node_name && scan.devices[i].node == node)
			seen = &scan.devices[i];
	}
	if (seen)
		error = adopt(call, &scan, seen, device);
	else if (!error)
		error = vb_fail(ENODEV, "%s: the character device %u:%u is no RDMA device's node",
				call, major(node), minor(node));
	free(scan.devices);
	return error;
}
