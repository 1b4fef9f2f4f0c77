/*
 * libibumad, on the machine that test_scarcity.py makes up. A file that cannot be read must not
 * pass for one that is missing: that would change an answer, or choose another port.
 */
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ends.h"
#include "scenarios.h"

#define MAD_BYTES 256
/* The numbers of two ioctls, whose structures <infiniband/umad.h> lacks. */
#define REGISTER 1
#define REGISTER_WITH_FLAGS 4

/* Each call has its own negative results, but all set errno. */
#define UMAD(call) CALL(at_least_minus_one(call))

static int at_least_minus_one(int result)
{
	return result < 0 ? -1 : result;
}

static int release_ca(void *ca)
{
	return umad_release_ca(ca);
}

static int release_port(void *port)
{
	return umad_release_port(port);
}

static int free_list(void *list)
{
	umad_free_ca_device_list(list);
	return 0;
}

static int close_port(void *fd)
{
	return umad_close_port((int)(intptr_t)fd);
}

static void list_devices(void)
{
	struct umad_device_node *list = OWN(umad_get_ca_device_list(), free_list);
	char names[4][UMAD_CA_NAME_LEN];
	struct umad_ca_pair pairs[4];

	REQUIRE(list->next && list->next->next && !strcmp(list->next->next->ca_name, "soft0"));
	REQUIRE(UMAD(umad_get_cas_names(names, 4)) == 3 && !strcmp(names[1], "b"));
	REQUIRE(UMAD(umad_get_smi_gsi_pairs(pairs, 4)) == 3 && !strcmp(pairs[1].smi_name, "b"));
}

static void read_adapters(__be64 software_guid)
{
	static umad_port_t port;
	static umad_ca_t ca;
	__be64 guids[2];

	REQUIRE(UMAD(umad_get_ca_portguids("soft0", guids, 2)) == 2 && guids[1] == software_guid);
	UMAD(umad_get_ca("b", &ca));
	UNDO(release_ca, &ca);
	REQUIRE(*ca.fw_ver && *ca.hw_ver && *ca.ca_type && ca.numports == 2);
	REQUIRE(!strcmp(ca.ports[1]->link_layer, "Ethernet"));
	UMAD(umad_get_port(NULL, 0, &port));
	UNDO(release_port, &port);
	REQUIRE(!strcmp(port.ca_name, "b") && port.portnum == 2);
	REQUIRE(port.pkeys_size == 2 && port.pkeys[0] == 0xffff && port.pkeys[1] == 0x8001);
}

/* A bit for each that the kernel would hold. */
static uint32_t agents;

/* The kernel's part, for a node that is a plain file. Each request starts with the agent's id. */
static int answer_ioctl(int fd, unsigned long request, uint32_t *id)
{
	if (_IOC_NR(request) == REGISTER || _IOC_NR(request) == REGISTER_WITH_FLAGS) {
		*id = (uint32_t)__builtin_ctz(~agents);
		agents |= 1U << *id;
	} else if (request == IB_USER_MAD_UNREGISTER_AGENT) {
		REQUIRE(agents & 1U << *id);
		agents &= ~(1U << *id);
	} else {
		return ioctl(fd, request, id);
	}
	return 0;
}

static int unregister_newest(void *fd)
{
	return umad_unregister((int)(intptr_t)fd, 31 - __builtin_clz(agents));
}

static void register_agents(int fd)
{
	struct umad_reg_attr attr = { .mgmt_class = UMAD_CLASS_SUBN_ADM, .mgmt_class_version = 2 };
	uint32_t id;

	imports_replace(CALL_ioctl, answer_ioctl);
	REQUIRE(UMAD(umad_register(fd, UMAD_CLASS_PERF_MGMT, 1, 0, NULL)) == 0);
	UNDO(unregister_newest, (void *)(intptr_t)fd);
	REQUIRE(UMAD(umad_register_oui(fd, 0x30, 0, (uint8_t[]){ 1, 2, 3 }, NULL)) == 1);
	UNDO(unregister_newest, (void *)(intptr_t)fd);
	VERB(umad_register2(fd, &attr, &id));
	UNDO(unregister_newest, (void *)(intptr_t)fd);
	REQUIRE(id == 2);
}

/* The node is a plain file, which gives back what it was sent. */
static void use_port(void)
{
	static uint64_t sent[64], received[64];
	int fd = UMAD(umad_open_port("b", 2)), length = MAD_BYTES;
	char path[64];

	UNDO(close_port, (void *)(intptr_t)fd);
	register_agents(fd);
	UMAD(umad_get_issm_path("b", 2, path, sizeof(path)));
	REQUIRE(!strcmp(path, "/dev/infiniband/issm2"));
	memcpy(umad_get_mad(sent), pattern(is_second_run()), MAD_BYTES);
	UMAD(umad_send(fd, 1, sent, MAD_BYTES, 0, 0));
	lseek(fd, 0, SEEK_SET);
	REQUIRE(UMAD(umad_recv(fd, received, &length, 1)) == 1 && length == MAD_BYTES);
	REQUIRE(!memcmp(sent, received, umad_size() + MAD_BYTES));
}

void scenario_umad(void)
{
	__be64 software_guid;

	begin_shortage();
	/* The provider works it out separately, and must agree. */
	software_guid = ibv_get_device_guid(open_device()->device);
	list_devices();
	read_adapters(software_guid);
	use_port();
}
