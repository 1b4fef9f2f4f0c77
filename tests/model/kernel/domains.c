/* Protection domains, XRC domains and address handles. */
#include <fcntl.h>

#include "tests/model/kernel/kernel.h"

/* Processes share one by opening it with the same file. */
struct shared_xrcd {
	struct xrcd xrcd;
	struct stat file;
	unsigned handles;
	struct vb_list node;
};

static struct vb_list named_xrcds = VB_LIST_INIT(named_xrcds);

int create_pd(struct call *call)
{
	struct ib_uverbs_alloc_pd_resp *response = call->response;
	struct object *object = object_create(call, PD);

	if (!object)
		return ENOMEM;
	object->pd = (struct pd){ .context = &call->file->context, .number = object->number };
	response->pd_handle = object->handle;
	return object_settle(object,
			     device->create_pd ? device->create_pd(&object->pd, &call->udata) : 0);
}

int destroy_pd(struct call *call)
{
	const struct ib_uverbs_dealloc_pd *request = call->request;

	return object_destroy(call, PD, request->pd_handle, NULL);
}

static struct shared_xrcd *find_xrcd(const struct stat *file)
{
	struct shared_xrcd *shared;

	vb_list_for_each(shared, &named_xrcds, node) {
		if (shared->file.st_dev == file->st_dev && shared->file.st_ino == file->st_ino)
			return shared;
	}
	return NULL;
}

int open_xrcd(struct call *call)
{
	const struct ib_uverbs_open_xrcd *request = call->request;
	struct ib_uverbs_open_xrcd_resp *response = call->response;
	bool named = (int)request->fd != -1;
	struct shared_xrcd *shared = NULL;
	struct stat file = { 0 };
	struct object *object;

	if (!(device->qp_types & 1 << IBV_QPT_XRC_RECV))
		return EOPNOTSUPP;
	if (named) {
		if (descriptor_status(call, request->fd, &file))
			return EBADF;
		shared = find_xrcd(&file);
		if (!shared && !(request->oflags & O_CREAT))
			return EAGAIN;
		if (shared && (request->oflags & O_EXCL))
			return EINVAL;
	}
	object = object_create(call, XRCD);
	if (!object)
		return ENOMEM;
	if (!shared) {
		shared = allocate(sizeof(*shared));
		shared->xrcd.number = object->number;
		shared->file = file;
		vb_list_init(&shared->node);
		if (named)
			vb_list_append(&named_xrcds, &shared->node);
	}
	shared->handles++;
	object->xrcd = &shared->xrcd;
	response->xrcd_handle = object->handle;
	return 0;
}

void xrcd_end(struct xrcd *xrcd)
{
	struct shared_xrcd *shared = vb_container_of(xrcd, struct shared_xrcd, xrcd);

	if (--shared->handles)
		return;
	vb_list_remove(&shared->node);
	free(shared);
}

int close_xrcd(struct call *call)
{
	const struct ib_uverbs_close_xrcd *request = call->request;

	return object_destroy(call, XRCD, request->xrcd_handle, NULL);
}

int create_ah(struct call *call)
{
	const struct ib_uverbs_create_ah *request = call->request;
	const struct ib_uverbs_ah_attr *from = &request->attr;
	struct ib_uverbs_create_ah_resp *response = call->response;
	struct object *object, *pd = object_find(call, PD, request->pd_handle);
	struct ibv_ah_attr path = {
		.grh = { .flow_label = from->grh.flow_label,
			 .sgid_index = from->grh.sgid_index,
			 .hop_limit = from->grh.hop_limit,
			 .traffic_class = from->grh.traffic_class },
		.dlid = from->dlid,
		.sl = from->sl,
		.src_path_bits = from->src_path_bits,
		.static_rate = from->static_rate,
		.is_global = from->is_global,
		.port_num = from->port_num,
	};
	uint8_t mac[MAC_BYTES] = { 0 };
	int error;

	memcpy(path.grh.dgid.raw, from->grh.dgid, sizeof(path.grh.dgid));
	error = pd ? path_check(&path) : EINVAL;
	if (!error && port_is_ethernet())
		error = path_resolve(&path, mac);
	if (error)
		return error;
	object = object_create(call, AH);
	if (!object)
		return ENOMEM;
	object->ah = (struct ah){ .pd = &pd->pd, .attr = path };
	memcpy(object->ah.mac, mac, sizeof(mac));
	object_use(object, pd);
	response->ah_handle = object->handle;
	return object_settle(object,
			     device->create_ah ? device->create_ah(&object->ah, &call->udata) : 0);
}

int destroy_ah(struct call *call)
{
	const struct ib_uverbs_destroy_ah *request = call->request;

	return object_destroy(call, AH, request->ah_handle, NULL);
}
