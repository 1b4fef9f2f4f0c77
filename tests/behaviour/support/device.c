#define PEER_HELPER
#include "device.h"

#include <dlfcn.h>
#include <infiniband/verbena.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Even a weak reference needs its symbol version, and so would not load on rdma-core. */
#define IF_PRESENT(function) ((__typeof__(&(function)))dlsym(RTLD_DEFAULT, #function))

struct owned {
	void *object;
	int (*destructor)(void *);
	struct owned *older;
};

static struct device opened;
static struct owned *newest;
static pthread_mutex_t owned_lock = PTHREAD_MUTEX_INITIALIZER;

bool library_is_ours(void)
{
	return IF_PRESENT(verbena_last_error);
}

const char *last_explanation(void)
{
	return IF_PRESENT(verbena_last_error) ? IF_PRESENT(verbena_last_error)() : "";
}

const char *completion_explanation(const struct ibv_wc *wc)
{
	return IF_PRESENT(verbena_wc_error) ? IF_PRESENT(verbena_wc_error)(wc) : "";
}

void check_error(int error, int expected, const char *call)
{
	if (error != expected)
		peer_fail("%s gave %d (%s), not %d (%s). %s", call, error, strerror(error),
			  expected, strerror(expected), error ? last_explanation() : "");
}

void *check_created(void *object, const char *call)
{
	if (!object)
		peer_fail("%s failed: %s. %s", call, strerror(errno), last_explanation());
	return object;
}

void check_not_created(const void *object, int expected, const char *call)
{
	if (object)
		peer_fail("%s succeeded, and should give %s", call, strerror(expected));
	check_error(errno, expected, call);
}

void *own(void *object, int (*destructor)(void *))
{
	struct owned *owned = expect_created(malloc(sizeof(*owned)));

	pthread_mutex_lock(&owned_lock);
	*owned = (struct owned){ object, destructor, newest };
	newest = owned;
	pthread_mutex_unlock(&owned_lock);
	return object;
}

static struct owned *disown(const void *object)
{
	struct owned **link = &newest, *owned;

	pthread_mutex_lock(&owned_lock);
	while (*link && (*link)->object != object)
		link = &(*link)->older;
	owned = *link;
	if (!owned)
		peer_fail("the test does not own the object at %p", object);
	*link = owned->older;
	pthread_mutex_unlock(&owned_lock);
	return owned;
}

/* Keeps its place in the order, since what was created after it may depend on it. */
static void own_again(struct owned *owned)
{
	struct owned **link = &newest;

	pthread_mutex_lock(&owned_lock);
	while (*link && *link != owned->older)
		link = &(*link)->older;
	owned->older = *link;
	*link = owned;
	pthread_mutex_unlock(&owned_lock);
}

int try_destroy(void *object)
{
	struct owned *owned = disown(object);
	int error = owned->destructor(object);

	if (error)
		own_again(owned);
	else
		free(owned);
	return error;
}

void(destroy)(void *object)
{
	expect_ok(try_destroy(object));
}

static int context_destructor(void *context)
{
	return ibv_close_device(context);
}

int pd_destructor(void *pd)
{
	return ibv_dealloc_pd(pd);
}

static int channel_destructor(void *channel)
{
	return ibv_destroy_comp_channel(channel);
}

int cq_destructor(void *cq)
{
	return ibv_destroy_cq(cq);
}

int srq_destructor(void *srq)
{
	return ibv_destroy_srq(srq);
}

int mr_destructor(void *mr)
{
	return ibv_dereg_mr(mr);
}

int qp_destructor(void *qp)
{
	return ibv_destroy_qp(qp);
}

static int ah_destructor(void *ah)
{
	return ibv_destroy_ah(ah);
}

static int free_memory(void *memory)
{
	free(memory);
	return 0;
}

struct ibv_context *device_open(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	int error = ENODEV;

	if (!list)
		return NULL;
	for (struct ibv_device **each = list; *each; each++) {
		if (!options.device || !strcmp(options.device, ibv_get_device_name(*each))) {
			context = ibv_open_device(*each);
			error = errno;
			break;
		}
	}
	ibv_free_device_list(list);
	errno = error;
	return context;
}

void device_close(void)
{
	while (newest)
		destroy(newest->object);
	device_forget();
}

void device_forget(void)
{
	/* The test may still use its own memory, so a leak check must find that in use. */
	static struct owned *volatile abandoned;

	while (newest) {
		struct owned *owned = newest;

		newest = owned->older;
		owned->older = abandoned;
		abandoned = owned;
	}
	opened.context = NULL;
}

void device_open_another(void)
{
	opened.context = NULL;
	device();
}

static void close_at_end(void *unused)
{
	(void)unused;
	peer_mark("the test's end, destroying what is left", 0);
	device_close();
}

const struct device *device(void)
{
	static bool deferred;

	if (opened.context)
		return &opened;
	if (!deferred)
		peer_defer(close_at_end, NULL);
	deferred = true;

	opened.context = own(expect_created(device_open()), context_destructor);
	expect_ok(ibv_query_device(opened.context, &opened.attr));
	expect_ok(ibv_query_port(opened.context, options.port, &opened.port));
	opened.global = options.gid_index >= 0 || opened.port.link_layer == IBV_LINK_LAYER_ETHERNET;
	opened.gid_index = options.gid_index >= 0 ? options.gid_index : 0;
	expect_ok(ibv_query_gid(opened.context, options.port, opened.gid_index, &opened.gid));
	opened.mtu = (size_t)128 << opened.port.active_mtu;
	opened.pd = new_pd();
	return &opened;
}

bool device_is_software(void)
{
	struct ibv_device *identity = device()->context->device;

	/* A kernel without RDMA netlink gives no index either. */
	return ibv_get_device_index(identity) < 0 && !strncmp(identity->name, "soft", 4);
}

bool device_is_iwarp(void)
{
	return device()->context->device->transport_type == IBV_TRANSPORT_IWARP;
}

void require_software_device(const char *promise)
{
	if (!device_is_software())
		peer_skip("only the software device promises that %s", promise);
}

struct ibv_pd *new_pd(void)
{
	return own(expect_created(ibv_alloc_pd(device()->context)), pd_destructor);
}

struct ibv_comp_channel *new_channel(void)
{
	return own(expect_created(ibv_create_comp_channel(device()->context)), channel_destructor);
}

struct ibv_cq *new_cq(int entries, struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq =
		expect_created(ibv_create_cq(device()->context, entries, NULL, channel, 0));

	cq->cq_context = cq;
	return own(cq, cq_destructor);
}

struct ibv_srq *new_srq(struct ibv_pd *pd, uint32_t depth, uint32_t sges)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = depth, .max_sge = sges } };

	if (!device()->attr.max_srq)
		peer_skip("the device has no SRQs");
	return own(expect_created(ibv_create_srq(pd, &attr)), srq_destructor);
}

struct ibv_mr *new_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
	return own(expect_created(ibv_reg_mr(pd, address, length, access)), mr_destructor);
}

struct ibv_mr *new_mr_at(void *address, size_t length, uint64_t iova, int access)
{
	return own(expect_created(ibv_reg_mr_iova(device()->pd, address, length, iova, access)),
		   mr_destructor);
}

struct ibv_qp *new_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp *qp = ibv_create_qp(pd, attr);

	/* No attribute lists a device's QP types, so this refusal is how it advertises them. */
	if (!qp && errno == EOPNOTSUPP && attr->qp_type != IBV_QPT_RC)
		peer_skip("the device has no %s QPs", attr->qp_type == IBV_QPT_UC ? "UC" : "UD");
	return own(check_created(qp, "ibv_create_qp"), qp_destructor);
}

struct ibv_qp *new_built_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr, uint64_t send_ops)
{
	struct ibv_qp_init_attr_ex extended = {
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = send_ops,
	};
	struct ibv_qp *qp;

	/* The one starts with the other's fields. */
	memcpy(&extended, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	qp = ibv_create_qp_ex(pd->context, &extended);
	if (!qp && errno == EOPNOTSUPP)
		peer_skip("the device lacks some of send_ops_flags 0x%jx", (uintmax_t)send_ops);
	attr->cap = extended.cap;
	return own(check_created(qp, "ibv_create_qp_ex"), qp_destructor);
}

struct ibv_ah *new_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	return own(expect_created(ibv_create_ah(pd, attr)), ah_destructor);
}

struct ibv_ah *new_ah_from_wc(struct ibv_wc *wc, void *route_header)
{
	struct ibv_pd *pd = device()->pd;

	return own(expect_created(ibv_create_ah_from_wc(pd, wc, route_header, options.port)),
		   ah_destructor);
}

void *new_memory(size_t size)
{
	/* Opening the device is what arranges for the test's end to free this. */
	device();
	return own(expect_created(calloc(1, size)), free_memory);
}
