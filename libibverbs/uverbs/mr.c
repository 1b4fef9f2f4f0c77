/* Memory regions. */
#include "common/address_space.h"
#include "libibverbs/undeclared.h"
#include "libibverbs/uverbs/diagnose.h"

#define WRITES                                                                                     \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC |             \
	 IBV_ACCESS_MW_BIND)
#define USUAL_ACCESS (WRITES | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_OPTIONAL_RANGE)

static struct vb_uverbs_mr *region_of(struct ibv_mr *mr)
{
	return vb_container_of(mr, struct vb_uverbs_mr, ibv);
}

static size_t length_to_pin(const struct ibv_mr_init_attr *attr)
{
	return attr->access & IBV_ACCESS_ON_DEMAND ? 0 : attr->length;
}

/* A region of the whole address space has a length of 64 ones, also in a 32-bit process. */
static uint64_t kernel_length(const struct ibv_mr_init_attr *attr)
{
	return attr->length == SIZE_MAX ? UINT64_MAX : attr->length;
}

static int keep_from_forks(void *address, size_t length)
{
	return length && ibv_dontfork_range(address, length) ? errno : 0;
}

static void allow_in_forks(void *address, size_t length)
{
	if (length)
		ibv_dofork_range(address, length);
}

static bool blame_range(const char *call, const struct ibv_mr_init_attr *attr)
{
	static const char *const faults[] = {
		[VB_RANGE_UNMAPPED] = "is not mapped",
		[VB_RANGE_UNREADABLE] = "is not readable",
		[VB_RANGE_UNWRITABLE] = "is not writable, and access allows writes",
	};
	uintptr_t where;
	enum vb_range_fault fault =
		vb_range_check((uintptr_t)attr->addr, attr->length, attr->access & WRITES, &where);

	if (fault != VB_RANGE_OK)
		return vb_blame("%s(%p, %zu bytes): the memory at 0x%" PRIxPTR " %s", call,
				attr->addr, attr->length, where, faults[fault]);
	return vb_blame(
		"%s(%p, %zu bytes): the kernel cannot pin it, as with a writable mapping of "
		"a file, or another device's memory",
		call, attr->addr, attr->length);
}

static bool blame_region(const char *call, struct ibv_context *context, int error,
			 const struct ibv_mr_init_attr *attr)
{
	const uint64_t page = sysconf(_SC_PAGESIZE);
	const uint64_t start = (uintptr_t)attr->addr + attr->fd_offset, offset = start % page;
	struct ibv_device_attr_ex device = { 0 };

	if (error == EOPNOTSUPP && (attr->access & IBV_ACCESS_ON_DEMAND))
		return vb_blame("%s: IBV_ACCESS_ON_DEMAND is not supported by %s", call,
				context->device->name);
	if (error == EOPNOTSUPP && attr->fd < 0 && (attr->access & ~USUAL_ACCESS))
		return vb_blame("%s: not supported by %s: access has 0x%x", call,
				context->device->name, attr->access & ~USUAL_ACCESS);
	if (error == EOPNOTSUPP || error == EIO)
		return false;
	if (error == EINVAL && attr->iova % page != offset)
		return vb_blame("%s: iova 0x%" PRIx64 " and the start, 0x%" PRIx64
				", must be at the same offset in a page",
				call, attr->iova, start);
	if (error == EINVAL && !attr->length)
		return vb_blame("%s: length is 0", call);
	if (error == EFAULT && attr->fd < 0)
		return blame_range(call, attr);
	if (length_to_pin(attr) && attr->fd < 0 &&
	    vb_blame_memlock(call, error, VB_ALIGN_UP(offset + attr->length, page)))
		return true;
	return !vb_read_device(context, &device, NULL) &&
	       vb_blame_limit(call, "length", attr->length, "max_mr_size",
			      device.orig_attr.max_mr_size);
}

static int explain_region(const char *call, struct ibv_context *context, int error,
			  const struct ibv_mr_init_attr *attr)
{
	if (error && !blame_region(call, context, error, attr))
		vb_blame_kernel(call, context, error);
	return error;
}

static int register_addresses(struct ibv_pd *pd, const struct ibv_mr_init_attr *attr,
			      const struct vb_udata *udata, struct vb_uverbs_mr *region)
{
	const struct ib_uverbs_reg_mr request = {
		.start = (uintptr_t)attr->addr,
		.length = kernel_length(attr),
		.hca_va = attr->iova,
		.pd_handle = pd->handle,
		.access_flags = vb_kernel_access(pd->context, attr->access),
	};
	struct ib_uverbs_reg_mr_resp response = { 0 };
	int error = keep_from_forks(attr->addr, length_to_pin(attr));

	if (error)
		return error;
	error = vb_run(pd->context, VB_ASK(REG_MR, request, response), .udata = udata);
	if (error) {
		allow_in_forks(attr->addr, length_to_pin(attr));
		return explain_region("ibv_reg_mr", pd->context, error, attr);
	}
	*region = (struct vb_uverbs_mr){
		.ibv = { .handle = response.mr_handle,
			 .lkey = response.lkey,
			 .rkey = response.rkey },
		.access = attr->access,
		.pinned = attr->addr,
		.pinned_length = length_to_pin(attr),
		.is_plain = true,
	};
	return 0;
}

static int register_dmabuf(struct ibv_pd *pd, const struct ibv_mr_init_attr *attr,
			   struct ibv_mr *mr)
{
	const uint32_t access = vb_kernel_access(pd->context, attr->access);
	const uint64_t length = attr->length;
	const struct vb_field fields[] = {
		VB_NEW(REG_DMABUF_MR_HANDLE, mr->handle),
		VB_OBJECT(REG_DMABUF_MR_PD_HANDLE, pd->handle),
		VB_IN(REG_DMABUF_MR_OFFSET, attr->fd_offset),
		VB_IN(REG_DMABUF_MR_LENGTH, length),
		VB_IN(REG_DMABUF_MR_IOVA, attr->iova),
		VB_IN(REG_DMABUF_MR_FD, attr->fd),
		VB_IN(REG_DMABUF_MR_ACCESS_FLAGS, access),
		VB_OUT(REG_DMABUF_MR_RESP_LKEY, mr->lkey),
		VB_OUT(REG_DMABUF_MR_RESP_RKEY, mr->rkey),
	};
	int error = vb_run(pd->context, VB_METHOD(MR, REG_DMABUF_MR, fields));

	if (error == EBADF)
		return vb_fail(error, "ibv_reg_dmabuf_mr: descriptor %d is not open", attr->fd);
	return explain_region("ibv_reg_dmabuf_mr", pd->context, error, attr);
}

int vb_uverbs_reg_mr(struct ibv_pd *pd, const struct ibv_mr_init_attr *attr,
		     const struct vb_udata *udata, struct ibv_mr **created)
{
	struct vb_uverbs_mr *region;
	int error = vb_allocate("ibv_reg_mr", region);

	if (error)
		return error;
	error = attr->comp_mask & IBV_REG_MR_MASK_FD ? register_dmabuf(pd, attr, &region->ibv)
						     : register_addresses(pd, attr, udata, region);
	return vb_hand_over(error, region, created);
}

static int reg(struct ibv_pd *pd, const struct ibv_mr_init_attr *attr, struct ibv_mr **created)
{
	return vb_uverbs_reg_mr(pd, attr, NULL, created);
}

int vb_uverbs_rereg_mr(struct ibv_mr *mr, int change, struct ibv_pd *pd,
		       const struct ibv_mr_init_attr *given, enum ibv_rereg_mr_err_code *verdict)
{
	struct vb_uverbs_mr *region = region_of(mr);
	struct ibv_mr_init_attr attr = *given;
	const struct ib_uverbs_rereg_mr request = {
		.mr_handle = mr->handle,
		.flags = change,
		.start = (uintptr_t)attr.addr,
		.length = kernel_length(&attr),
		.hca_va = attr.iova,
		.pd_handle = pd->handle,
		.access_flags = vb_kernel_access(mr->context, attr.access),
	};
	struct ib_uverbs_rereg_mr_resp response = { 0 };
	int error;

	if (!region->is_plain)
		return vb_fail(EINVAL, "ibv_rereg_mr: only a region that this process has "
				       "registered by address can be changed");
	if (!(change & IBV_REREG_MR_CHANGE_ACCESS))
		attr.access = region->access;
	*verdict = IBV_REREG_MR_ERR_DONT_FORK_NEW;
	error = keep_from_forks(attr.addr, length_to_pin(&attr));
	if (error)
		return error;
	*verdict = IBV_REREG_MR_ERR_CMD;
	error = vb_run(mr->context, VB_ASK(REREG_MR, request, response));
	if (error) {
		allow_in_forks(attr.addr, length_to_pin(&attr));
		if (error == EOPNOTSUPP)
			return vb_fail(error, "ibv_rereg_mr: not supported by %s with flags 0x%x",
				       mr->context->device->name, change);
		return explain_region("ibv_rereg_mr", mr->context, error, &attr);
	}
	allow_in_forks(region->pinned, region->pinned_length);
	region->pinned = attr.addr;
	region->pinned_length = length_to_pin(&attr);
	region->access = attr.access;
	mr->lkey = response.lkey;
	mr->rkey = response.rkey;
	return 0;
}

int vb_uverbs_unimport_mr(struct ibv_mr *mr)
{
	allow_in_forks(region_of(mr)->pinned, region_of(mr)->pinned_length);
	free(mr);
	return 0;
}

int vb_uverbs_dereg_mr(struct ibv_mr *mr)
{
	const struct ib_uverbs_dereg_mr request = { .mr_handle = mr->handle };
	int error = vb_run_ending(mr->context, VB_TELL(DEREG_MR, request));

	if (!error)
		return vb_uverbs_unimport_mr(mr);
	if (error == EINVAL)
		return vb_fail(error,
			       "%s: the kernel gives EINVAL, as rxe does while a memory window is "
			       "bound to the region",
			       vb_call("ibv_dereg_mr", "lkey", mr->lkey).text);
	return vb_explained(vb_call("ibv_dereg_mr", "lkey", mr->lkey).text, mr->context, error,
			    "a memory window that is bound to it");
}

static int advise(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		  const struct ibv_sge *list, uint32_t count)
{
	const struct vb_field fields[] = {
		VB_OBJECT(ADVISE_MR_PD_HANDLE, pd->handle),
		VB_CONSTANT(ADVISE_MR_ADVICE, advice),
		VB_IN(ADVISE_MR_FLAGS, flags),
		VB_BYTES(ADVISE_MR_SGE_LIST, IN, list, (uint64_t)count * sizeof(*list)),
	};
	int error = vb_run(pd->context, VB_METHOD(MR, ADVISE_MR, fields));

	if (error == ENOENT || error == EFAULT || error == EPERM || error == EINVAL)
		return vb_fail(
			error,
			"ibv_advise_mr: each entry must be mapped memory in an "
			"on-demand region of this PD, with the rights that the advice needs");
	return vb_explained("ibv_advise_mr", pd->context, error, NULL);
}

int vb_uverbs_import_mr(struct ibv_pd *pd, uint32_t handle, struct ibv_mr **imported)
{
	const char *call = "ibv_import_mr";
	struct ibv_mr mr = { .handle = handle };
	struct vb_uverbs_mr *region;
	uint64_t length = 0;
	const struct vb_field fields[] = {
		VB_OBJECT(QUERY_MR_HANDLE, handle),
		VB_OUT(QUERY_MR_RESP_LKEY, mr.lkey),
		VB_OUT(QUERY_MR_RESP_RKEY, mr.rkey),
		VB_OUT(QUERY_MR_RESP_LENGTH, length),
	};
	int error = vb_run(pd->context, VB_METHOD(MR, QUERY_MR, fields));

	if (error == ENOENT || error == EINVAL)
		return vb_fail(error, "%s: the context has no MR with handle %u", call, handle);
	error = vb_explained(call, pd->context, error, NULL) ?: vb_allocate(call, region);
	if (error)
		return error;
	region->ibv = mr;
	region->ibv.length = length;
	*imported = &region->ibv;
	return 0;
}

const struct vb_ops vb_plain_mr_ops = {
	.mr = { .reg = reg,
		.rereg = vb_uverbs_rereg_mr,
		.dereg = vb_uverbs_dereg_mr,
		.advise = advise,
		.import = vb_uverbs_import_mr,
		.unimport = vb_uverbs_unimport_mr },
};
