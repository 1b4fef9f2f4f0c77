/* The directory through which processes meet. Each test makes its own. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process.h"
#include "sentence.h"

#define NOBODY 65534

static char scratch[PATH_MAX];

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static void remove_scratch(void *unused)
{
	(void)unused;
	/* The other peers are leaving it at this moment. */
	peer_await(!nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

/* Every peer calls this first. */
static void share_scratch(void)
{
	if (peer_rank() != 0) {
		peer_receive(0, scratch, sizeof(scratch));
		return;
	}
	snprintf(scratch, sizeof(scratch), "%s/verbena-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	expect_created(mkdtemp(scratch));
	peer_defer(remove_scratch, NULL);
	for (int rank = 1; rank < peer_count(); rank++)
		peer_send(rank, scratch, sizeof(scratch));
}

/* The result lasts until the next call. */
static const char *in_scratch(const char *name)
{
	static char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", scratch, name);
	return path;
}

static void make_directory(const char *name, mode_t mode)
{
	assert_true(!mkdir(in_scratch(name), mode) || errno == EEXIST);
	assert_return_code(chmod(in_scratch(name), mode), errno);
}

static void write_file(const char *name, size_t size)
{
	int fd = open(in_scratch(name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	uint8_t bytes[4 * KIB];

	fill_pattern(bytes, sizeof(bytes), 0);
	assert_int_equal(write(fd, bytes, size), size);
	close(fd);
}

static void use_fabric(const char *name)
{
	setenv("VERBENA_FABRIC", in_scratch(name), 1);
}

static void trade(void)
{
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
}

/* Whether a process gets as far as a QP. Any step on the way may be the one to refuse. */
static bool can_join(void)
{
	struct ibv_context *context = device_open();
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC };
	bool joined;

	if (!context)
		return false;
	attr.send_cq = attr.recv_cq = expect_created(ibv_create_cq(context, 1, NULL, NULL, 0));
	joined = ibv_create_qp(expect_created(ibv_alloc_pd(context)), &attr);
	expect_ok(ibv_close_device(context));
	return joined;
}

PEER_TEST(a_missing_one_is_made_private, 2)
{
	struct stat status;

	share_scratch();
	umask(0);
	use_fabric("fabric");
	peer_barrier();
	trade();
	assert_return_code(stat(in_scratch("fabric"), &status), errno);
	assert_int_equal(status.st_mode & 07777, 0700);
}

static void a_wrong_mode_is_refused(mode_t mode, const char *digits)
{
	share_scratch();
	make_directory("fabric", mode);
	use_fabric("fabric");
	assert_false(can_join());
	expect_reason(in_scratch("fabric"), digits, "700");
	assert_int_equal(count_entries(in_scratch("fabric")), 0);

	make_directory("fabric", 0700);
	assert_true(can_join());
}
PEER_CASE(a_wrong_mode_is_refused, readable, 1, 0755, "755");
PEER_CASE(a_wrong_mode_is_refused, shared_with_a_group, 1, 0770, "770");
PEER_CASE(a_wrong_mode_is_refused, open_to_all, 1, 01777, "1777");

PEER_TEST(a_wrong_owner_is_refused, 1)
{
	share_scratch();
	make_directory("fabric", 0700);
	if (geteuid() == NOBODY || chown(in_scratch("fabric"), NOBODY, -1))
		peer_skip("only root can give a directory to another user");
	use_fabric("fabric");
	assert_false(can_join());
	expect_reason(in_scratch("fabric"), "own|belongs", "65534");
	assert_int_equal(count_entries(in_scratch("fabric")), 0);
}

static void an_unusable_path_is_refused(const char *name)
{
	share_scratch();
	write_file("file", 10);
	use_fabric(name);
	assert_false(can_join());
	expect_reason(in_scratch(name));
}
PEER_CASE(an_unusable_path_is_refused, a_file, 1, "file");
PEER_CASE(an_unusable_path_is_refused, beneath_a_file, 1, "file/fabric");

PEER_TEST(an_unknown_way_of_copying_is_refused, 1)
{
	setenv("VERBENA_COPY", "rnig", 1);
	expect_not_created(ibv_get_device_list(NULL), EINVAL);
	expect_reason("ibv_get_device_list", "VERBENA_COPY", "rnig", "ring or auto");
}

PEER_TEST(a_path_beyond_path_max_is_refused, 1)
{
	char path[3 * PATH_MAX];

	share_scratch();
	snprintf(path, sizeof(path), "%s/%0*d", scratch, PATH_MAX, 0);
	setenv("VERBENA_FABRIC", path, 1);
	assert_false(can_join());
	expect_reason("VERBENA_FABRIC|fabric");
}

/* A socket's address holds 108 bytes. */
PEER_TEST(a_long_path_works, 2)
{
	char name[NAME_MAX + 1];

	share_scratch();
	snprintf(name, sizeof(name), "with spaces %0*d", NAME_MAX - 12, 0);
	use_fabric(name);
	trade();
}

static void two_spellings_meet(const char *spelling)
{
	share_scratch();
	make_directory("fabric", 0700);
	assert_true(!symlink(".", in_scratch("here")) || errno == EEXIST);
	use_fabric(is_requester() ? "fabric" : spelling);
	assert_int_equal(peer_swap_value(device()->attr.node_guid), device()->attr.node_guid);
	trade();
}
PEER_CASE(two_spellings_meet, trailing_slash, 2, "fabric/");
PEER_CASE(two_spellings_meet, dots, 2, "./fabric/../fabric");
PEER_CASE(two_spellings_meet, through_a_link, 2, "here/fabric");

PEER_TEST(a_relative_path_survives_chdir, 2)
{
	share_scratch();
	make_directory("elsewhere", 0700);
	use_fabric("fabric");
	if (is_requester()) {
		assert_return_code(chdir(scratch), errno);
		setenv("VERBENA_FABRIC", "fabric", 1);
		device();
		assert_return_code(chdir("elsewhere"), errno);
	}
	trade();
}

/* Both are new, so their QP numbers may well be the same: it must not reach its own QP either. */
PEER_TEST(two_fabrics_are_isolated, 2)
{
	struct transfer *transfer;

	share_scratch();
	use_fabric(is_requester() ? "one" : "other");
	assert_int_not_equal(peer_swap_value(device()->attr.node_guid), device()->attr.node_guid);
	assert_int_not_equal(peer_swap_value(device()->gid.global.subnet_prefix),
			     device()->gid.global.subnet_prefix);
	options.gid_index = 0;
	device_close();
	transfer = new_transfer(RC(IMPATIENT), IBV_WR_SEND, SMALL);
	post_receive(transfer->endpoint, 1, whole(new_buffer(SMALL)));
	peer_barrier();
	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_RETRY_EXC_ERR);
	if (!is_requester())
		expect_quiet(transfer->endpoint);
}

PEER_TEST(a_lid_of_another_fabric_is_unreachable, 1)
{
	struct endpoint *endpoint = new_endpoint(RC(IMPATIENT));

	endpoint->peer.lid = endpoint->peer.lid % 0xbfff + 1;
	bring_up(endpoint, IBV_QPS_RTS);
	post(endpoint, IBV_WR_RDMA_WRITE);
	expect_send_status(endpoint, 0, IBV_WC_RETRY_EXC_ERR);
}

PEER_TEST(what_the_dead_leave_does_not_pile_up, 22)
{
	share_scratch();
	use_fabric("fabric");
	if (peer_rank() >= 2) {
		peer_wait(0);
		new_endpoint(RC());
		peer_wake(0);
		peer_await_kill();
	}
	for (int rank = 2; peer_rank() == 0 && rank < peer_count(); rank++) {
		peer_wake(rank);
		peer_wait(rank);
		peer_kill(rank);
	}
	peer_barrier();
	trade();
	assert_in_range(count_entries(in_scratch("fabric")), 1, 10);
}

PEER_TEST(stray_files_do_no_harm, 2)
{
	share_scratch();
	if (is_requester()) {
		make_directory("fabric", 0700);
		write_file("fabric/notes", 100);
		for (int i = 0; i < 8; i++) {
			char name[32];

			snprintf(name, sizeof(name), "fabric/node-%d", i);
			write_file(name, 100);
		}
	}
	peer_barrier();
	use_fabric("fabric");
	trade();
	assert_return_code(access(in_scratch("fabric/notes"), F_OK), errno);
}

/* With nobody using it, a registry may be replaced or refused, but never trusted. */
static void a_foreign_registry_is_no_crash(size_t size)
{
	share_scratch();
	make_directory("fabric", 0700);
	write_file("fabric/registry", size);
	use_fabric("fabric");
	if (can_join()) {
		struct endpoint *endpoint = new_endpoint(RC());

		bring_up(endpoint, IBV_QPS_RTS);
		trade_everything(endpoint, peer_rank());
	} else {
		assert_int_not_equal(size, 0);
		expect_reason(in_scratch("fabric"), "version|layout|damaged");
	}
}
PEER_CASE(a_foreign_registry_is_no_crash, empty, 1, 0);
PEER_CASE(a_foreign_registry_is_no_crash, short, 1, 3);
PEER_CASE(a_foreign_registry_is_no_crash, garbage, 1, 4 * KIB);

/* As when a cleaner of /tmp comes by. */
PEER_TEST(connections_outlive_the_directory, 2)
{
	struct endpoint *endpoint;

	share_scratch();
	use_fabric("fabric");
	endpoint = connect_pair(RC());
	trade_everything(endpoint, peer_rank() ^ 1);
	if (is_requester())
		expect_ok(nftw(in_scratch("fabric"), remove_entry, 8, FTW_DEPTH | FTW_PHYS));
	trade_everything(endpoint, peer_rank() ^ 1);
}
