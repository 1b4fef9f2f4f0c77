#include "librdmacm/device.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbena.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "libibverbs/check/hooks.h"
#include "libibverbs/forking.h"
#include "libibverbs/provider.h"
#include "librdmacm/ucma/ucma.h"

#define NO_DEVICE "%s: there is no RDMA device; `verbena run -- PROGRAM` gives one in software"

/* Covers every change to the table, and to a device that nobody holds. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cm_device *_Atomic first;
static struct cm_backend *software;
static unsigned software_count;
static _Atomic bool loaded, has_kernel;

/* The lock is held only in set-up, but a fork does not wait for that without limit. */
static void in_child(void)
{
	pthread_mutex_init(&lock, NULL);
}

static struct vb_fork_watcher fork_watcher = { .in_child = in_child };

static void lock_table(void)
{
	vb_watch_forks(&fork_watcher);
	vb_setup_begin();
	pthread_mutex_lock(&lock);
}

static void unlock_table(void)
{
	pthread_mutex_unlock(&lock);
	vb_setup_end();
}

static bool is_kernels(struct ibv_device *listed)
{
	return !vb_device_of(listed)->cm;
}

/* RDMA_MAX_RESP_RES and RDMA_MAX_INIT_DEPTH are not depths: they ask for the device's limit. */
static uint8_t depth_limit(int device_limit)
{
	return vb_min(device_limit, RDMA_MAX_RESP_RES - 1);
}

static int open_device(struct cm_device *device)
{
	if (!device->context)
		device->context = ibv_open_device(device->listed);
	if (!device->context)
		return errno;
	vb_check_keep(device->context, device->context);
	return 0;
}

/* What only ids need. */
static int prepare_device(struct cm_device *device)
{
	struct ibv_device_attr attr;
	int error = open_device(device);

	if (error || device->pd)
		return error;
	error = ibv_query_device(device->context, &attr);
	if (error)
		return error;
	device->max_responder_resources = depth_limit(attr.max_qp_rd_atom);
	device->max_initiator_depth = depth_limit(attr.max_qp_init_rd_atom);
	device->has_ece = vb_context_of(device->context)->ops->qp.query_ece;
	device->pd = ibv_alloc_pd(device->context);
	if (!device->pd)
		return errno;
	vb_check_keep(device->context, device->pd);
	return 0;
}

static void close_device(struct cm_device *device)
{
	struct ibv_context *context = device->context;

	if (device->xrcd)
		ibv_close_xrcd(device->xrcd);
	if (device->pd)
		ibv_dealloc_pd(device->pd);
	device->xrcd = NULL;
	device->pd = NULL;
	device->context = NULL;
	if (context)
		ibv_close_device(context);
}

static void add_backend(struct cm_backend backend)
{
	unsigned at = software_count++;

	for (; backend.ops->on_interface && at && !software[at - 1].ops->on_interface; at--)
		software[at] = software[at - 1];
	software[at] = backend;
}

static int add_device(const char *call, struct ibv_device *listed)
{
	struct cm_device *_Atomic *end = &first;
	struct cm_device *device;
	int error;

	for (; *end; end = &(*end)->next) {
		if ((*end)->listed == listed && !(*end)->gone)
			return 0;
	}
	device = calloc(1, sizeof(*device));
	if (!device)
		return vb_fail(ENOMEM, "%s: out of memory", call);
	device->listed = listed;
	error = is_kernels(listed) ? 0 : prepare_device(device);
	if (error) {
		close_device(device);
		free(device);
		return error;
	}
	*end = device;
	if (is_kernels(listed))
		has_kernel = true;
	else
		add_backend((struct cm_backend){ vb_device_of(listed)->cm, device->context });
	return 0;
}

/* A device that does not open is left out, and matters only if none does. */
static int load(const char *call)
{
	int count = 0, error;
	struct ibv_device **list = ibv_get_device_list(&count);

	if (!list)
		return errno;
	software = calloc(count + 1, sizeof(*software));
	error = software ? 0 : vb_fail(ENOMEM, "%s: out of memory", call);
	for (int i = 0; software && i < count; i++)
		error = add_device(call, list[i]);
	ibv_free_device_list(list);
	loaded = first;
	if (loaded)
		return 0;
	free(software);
	return error ?: vb_fail(ENODEV, NO_DEVICE, call);
}

int cm_devices_load(const char *call)
{
	int error;

	if (loaded)
		return 0;
	lock_table();
	error = loaded ? 0 : load(call);
	unlock_table();
	return error;
}

static bool is_in(struct ibv_device **list, const struct ibv_device *listed)
{
	while (*list && *list != listed)
		list++;
	return *list;
}

static int refresh(const char *call)
{
	struct ibv_device **list = ibv_get_device_list(&(int){ 0 });
	int error = 0;

	if (!list)
		return errno;
	for (struct cm_device *device = first; device; device = device->next) {
		if (is_kernels(device->listed) && !is_in(list, device->listed))
			device->gone = true;
		if (device->gone && device->holders <= 0)
			close_device(device);
	}
	for (int i = 0; !error && list[i]; i++)
		error = is_kernels(list[i]) ? add_device(call, list[i]) : 0;
	ibv_free_device_list(list);
	return error;
}

bool cm_devices_expect_kernel(void)
{
	return has_kernel || !access(UCMA_NODE, F_OK);
}

void cm_devices_probe_kernel(void)
{
	if (has_kernel || !cm_devices_expect_kernel())
		return;
	lock_table();
	refresh("librdmacm");
	unlock_table();
}

/* An index is never reused. A GUID is, by a device that is unplugged and comes back. */
static bool matches(struct cm_device *device, int index, __be64 guid)
{
	const struct vb_device *listed = vb_device_of(device->listed);
	struct ibv_device_attr attr;

	if (device->gone || listed->cm)
		return false;
	if (index >= 0 && listed->index >= 0)
		return listed->index == index;
	if (listed->guid != guid)
		return false;
	if (device->context && ibv_query_device(device->context, &attr) == EIO)
		device->gone = true;
	return !device->gone;
}

static int find(int index, __be64 guid, struct cm_device **found, struct vb_cm_text *why)
{
	for (struct cm_device *device = first; device; device = device->next) {
		int error;

		if (!matches(device, index, guid))
			continue;
		error = prepare_device(device);
		if (error)
			return vb_cm_fail(why, error, "%.255s", verbena_last_error());
		device->holders++;
		*found = device;
		return 0;
	}
	return vb_cm_fail(why, ENODEV,
			  "the kernel chose the device with GUID %016llx, which verbs do not list; "
			  "VERBENA_LOG=warn says why",
			  (unsigned long long)be64toh(guid));
}

int cm_device_find(int index, __be64 guid, struct cm_device **device, struct vb_cm_text *why)
{
	int error;

	lock_table();
	error = find(index, guid, device, why);
	if (error && !refresh("librdmacm"))
		error = find(index, guid, device, why);
	unlock_table();
	return error;
}

static struct cm_device *device_of(const struct ibv_context *context)
{
	for (struct cm_device *device = first; device; device = device->next) {
		if (device->context == context)
			return device;
	}
	return NULL;
}

struct cm_device *cm_device_hold(const struct ibv_context *context)
{
	struct cm_device *device = device_of(context);

	device->holders++;
	return device;
}

void cm_device_release(struct cm_device *device)
{
	device->holders--;
}

int cm_device_xrcd(struct cm_device *device, struct ibv_xrcd **xrcd)
{
	struct ibv_xrcd_init_attr attr = { .comp_mask = IBV_XRCD_INIT_ATTR_FD |
							IBV_XRCD_INIT_ATTR_OFLAGS,
					   .fd = -1,
					   .oflags = O_CREAT };
	int error;

	lock_table();
	if (!device->xrcd)
		device->xrcd = ibv_open_xrcd(device->context, &attr);
	*xrcd = device->xrcd;
	error = *xrcd ? 0 : errno;
	vb_check_keep(device->context, *xrcd);
	unlock_table();
	return error;
}

unsigned cm_backend_count(void)
{
	return software_count + has_kernel;
}

unsigned cm_software_backend_count(void)
{
	return software_count;
}

const struct cm_backend *cm_backend(unsigned index)
{
	static const struct cm_backend kernel = { .ops = &ucma_ops };

	return index < software_count ? &software[index] : &kernel;
}

/* The list holds its devices. */
static int list_contexts(const char *call, struct ibv_context ***list, int *count)
{
	int error = loaded ? refresh(call) : load(call), room = 1;

	if (error)
		return error;
	for (struct cm_device *device = first; device; device = device->next)
		room++;
	*list = calloc(room, sizeof(**list));
	if (!*list)
		return vb_fail(ENOMEM, "%s: out of memory", call);
	for (struct cm_device *device = first; device; device = device->next) {
		if (device->gone)
			continue;
		error = open_device(device);
		if (error)
			continue;
		device->holders++;
		(*list)[(*count)++] = device->context;
	}
	if (*count)
		return 0;
	free(*list);
	return error ?: vb_fail(ENODEV, NO_DEVICE, call);
}

struct ibv_context **rdma_get_devices(int *num_devices)
{
	struct ibv_context **list = NULL;
	int count = 0, error;

	lock_table();
	error = list_contexts(__func__, &list, &count);
	unlock_table();
	if (num_devices)
		*num_devices = count;
	if (!error)
		return list;
	errno = error;
	return NULL;
}

void rdma_free_devices(struct ibv_context **list)
{
	for (int i = 0; list && list[i]; i++) {
		struct cm_device *device = device_of(list[i]);

		if (device)
			cm_device_release(device);
	}
	free(list);
}
