#include "boot/pci.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "boot/device.h"
#include "common/line_file.h"
#include "utils/tool/tool.h"

/* Some firmware reports nonsense above this. */
#define ONBOARD_INDEX_MAX 16383
#define MULTIFUNCTION 0x80
#define FUNCTIONS_PER_SLOT 8
#define NONE (-1L)

struct address {
	unsigned long domain, bus, slot, function;
};

static long parse_number(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	return end == text || *end || number < 0 ? NONE : number;
}

static long read_number(const char *directory, const char *file)
{
	char text[32];

	return vb_read_line(text, sizeof(text), "%s/%s", directory, file) ? NONE
									  : parse_number(text);
}

/* Where a link leads, or NULL. The caller frees it. */
static char *follow(const char *directory, const char *link)
{
	char *path = tool_format("%s/%s", directory, link);
	char *target = realpath(path, NULL);

	free(path);
	return target;
}

static char *parent_of(const char *device)
{
	char *directory = tool_format(BOOT_CLASS "/%s", device);
	char *parent = follow(directory, "device");

	free(directory);
	return parent;
}

static bool is_on_bus(const char *directory, const char *bus)
{
	char *subsystem = follow(directory, "subsystem");
	bool found = subsystem && !strcmp(basename(subsystem), bus);

	free(subsystem);
	return found;
}

static bool parse_field(const char **text, char ending, unsigned long *value)
{
	char *end;

	*value = strtoul(*text, &end, 16);
	if (end == *text || *end != ending)
		return false;
	*text = end + 1;
	return true;
}

static bool parse_address(const char *text, struct address *address)
{
	return parse_field(&text, ':', &address->domain) &&
	       parse_field(&text, ':', &address->bus) && parse_field(&text, '.', &address->slot) &&
	       parse_field(&text, '\0', &address->function);
}

static bool is_multifunction(const char *function)
{
	char *path = tool_format("%s/config", function);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint8_t type = 0;

	free(path);
	if (fd < 0)
		return false;
	if (pread(fd, &type, 1, PCI_HEADER_TYPE) != 1)
		type = 0;
	close(fd);
	return type & MULTIFUNCTION;
}

static long virtual_function_number(const char *physical, const char *function)
{
	DIR *directory = opendir(physical);
	struct dirent *entry;
	long number = NONE;

	while (directory && number == NONE && (entry = readdir(directory))) {
		char *target;

		if (strncmp(entry->d_name, "virtfn", strlen("virtfn")) != 0)
			continue;
		target = follow(physical, entry->d_name);
		if (target && !strcmp(target, function))
			number = parse_number(entry->d_name + strlen("virtfn"));
		free(target);
	}
	if (directory)
		closedir(directory);
	return number;
}

/* The number of the hot-plug slot that holds the function, or NONE. */
static long slot_number(const char *function)
{
	char *slots = tool_format("%s/subsystem/slots", function);
	const char *name = basename(function);
	DIR *directory = opendir(slots);
	struct dirent *entry;
	long number = NONE;
	char address[64];

	while (directory && number <= 0 && (entry = readdir(directory))) {
		if (!vb_read_line(address, sizeof(address), "%s/%s/address", slots,
				  entry->d_name) &&
		    !strncmp(name, address, strlen(address)) && name[strlen(address)] == '.')
			number = parse_number(entry->d_name);
	}
	if (directory)
		closedir(directory);
	free(slots);
	return number > 0 ? number : NONE;
}

static VB_PRINTF(2, 3) void append(char *place, const char *format, ...)
{
	size_t used = strlen(place);
	va_list args;

	va_start(args, format);
	vsnprintf(place + used, BOOT_NAME_SIZE - used, format, args);
	va_end(args);
}

static bool place_function(char *place, const char *function, long virtual_number, bool by_slot)
{
	long slot = by_slot ? slot_number(function) : NONE;
	struct address address;

	if (by_slot && slot == NONE)
		return false;
	if (!is_on_bus(function, "pci") || !parse_address(basename(function), &address))
		return false;
	/* With ARI, the slot's bits number functions too. rdma-core's names keep both. */
	if (read_number(function, "ari_enabled") > 0)
		address.function += address.slot * FUNCTIONS_PER_SLOT;
	if (address.domain)
		append(place, "P%lu", address.domain);
	if (slot != NONE)
		append(place, "s%ld", slot);
	else
		append(place, "p%lus%lu", address.bus, address.slot);
	if (address.function || is_multifunction(function)) {
		append(place, "f%lu", address.function);
		if (virtual_number != NONE)
			append(place, "v%ld", virtual_number);
	}
	return true;
}

char *boot_pci_place(const char *device, bool by_slot)
{
	char place[BOOT_NAME_SIZE] = "";
	char *function = parent_of(device);
	long subfunction = NONE;
	char *physical;
	bool found;

	if (!function)
		return NULL;
	if (is_on_bus(function, "auxiliary") &&
	    (subfunction = read_number(function, "sfnum")) != NONE)
		*strrchr(function, '/') = '\0';
	physical = follow(function, "physfn");
	if (physical)
		found = place_function(place, physical, virtual_function_number(physical, function),
				       by_slot);
	else
		found = place_function(place, function, NONE, by_slot);
	if (subfunction != NONE)
		append(place, "S%ld", subfunction);
	free(physical);
	free(function);
	return found ? tool_format("%s", place) : NULL;
}

char *boot_onboard_place(const char *device)
{
	char *parent = parent_of(device);
	long index;

	if (!parent)
		return NULL;
	index = read_number(parent, "acpi_index");
	if (index == NONE)
		index = read_number(parent, "index");
	free(parent);
	return index != NONE && index <= ONBOARD_INDEX_MAX ? tool_format("o%ld", index) : NULL;
}
