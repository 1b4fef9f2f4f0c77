/* Who has QPs on a kernel device. The kernel keeps no count of their traffic. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/descriptor.h"
#include "libibverbs/uverbs/resources.h"
#include "utils/tool/memory.h"
#include "utils/tool/tool.h"
#include "utils/verbena/status/survey.h"

struct search {
	struct survey_use *use;
	/* The latest thread and its process, since a thread's QPs mostly come together. */
	uint32_t thread, pid;
};

static void read_proc(char *text, size_t size, uint32_t pid, const char *file)
{
	char *path = tool_format("/proc/%u/%s", pid, file);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);

	/* Without the last newline. A name may have others. */
	text[length > 0 ? length - 1 : 0] = '\0';
	vb_fd_close(&fd);
	free(path);
}

static uint32_t process_of(uint32_t thread)
{
	static const char field[] = "\nTgid:";
	char status[512];
	const char *line;

	read_proc(status, sizeof(status), thread, "status");
	line = strstr(status, field);
	return line ? (uint32_t)strtoul(line + strlen(field), NULL, 10) : thread;
}

static struct survey_process *find_owner(struct survey_use *use, uint32_t pid, const char *module)
{
	struct survey_process *process;
	char name[SURVEY_WORD] = "";

	if (*module)
		snprintf(name, sizeof(name), "[%s]", module);
	for (size_t i = use->process_count; i--;) {
		process = &use->processes[i];
		if (process->pid == pid && (pid || !strcmp(process->name, name)))
			return process;
	}
	process = tool_push(use->processes, use->process_count);
	process->pid = pid;
	process->id = use->process_count;
	if (pid)
		read_proc(name, sizeof(name), pid, "comm");
	memcpy(process->name, name, sizeof(name));
	return process;
}

static void add_qp(void *argument, const struct vb_resource_qp *qp)
{
	struct search *search = argument;

	if (qp->thread != search->thread)
		search->pid = qp->thread ? process_of(qp->thread) : 0;
	search->thread = qp->thread;
	survey_add_qp(find_owner(search->use, search->pid, qp->module), qp->number, qp->peer,
		      qp->type, qp->state);
}

void survey_owners(struct survey_device *device)
{
	struct search search = { .use = &device->owners };

	device->owners_error = vb_resources_each_qp(device->name, add_qp, &search);
}
