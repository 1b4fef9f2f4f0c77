/* Memory from ibv_alloc_buf(), which every device has. */
#include "tests/behaviour/extensions/newer.h"
#include "tests/behaviour/support/traffic.h"

#define ibv_alloc_buf NEWER(ibv_alloc_buf)
#define ibv_free_buf NEWER(ibv_free_buf)
#define ibv_reg_buf_mr NEWER(ibv_reg_buf_mr)

static int free_buf(void *buf)
{
	ibv_free_buf(buf);
	return 0;
}

static void it_carries_data(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(), opcode, size);
	struct ibv_buf *buf;
	uint8_t *bytes = expect_created(ibv_alloc_buf(device()->pd, size + 8, &buf));
	struct ibv_mr *mr;

	own(buf, free_buf);
	mr = own(expect_created(ibv_reg_buf_mr(device()->pd, buf, bytes + 8, size, FULL_ACCESS)),
		 mr_destructor);
	transfer_use(transfer, bytes + 8, mr);
	transfer_fill(transfer);
	transfer_rehearse(transfer);
}
FOR_ALL_OPERATIONS(it_carries_data, 2);

PEER_TEST(it_is_registered_only_in_its_own_pd, 1)
{
	struct ibv_buf *buf;
	void *bytes = expect_created(ibv_alloc_buf(device()->pd, KIB, &buf));

	own(buf, free_buf);
	expect_not_created(ibv_reg_buf_mr(new_pd(), buf, bytes, KIB, FULL_ACCESS), EINVAL);
}
