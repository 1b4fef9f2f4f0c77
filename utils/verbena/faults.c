#include "utils/verbena/faults.h"

#include "common/fault_spec.h"
#include "common/soft_requests.h"
#include "utils/tool/tool.h"

bool faults_check_spec(const char *what, const char *text)
{
	struct vb_fault_spec spec;
	struct vb_refusal why;

	return vb_fault_spec_read(what, vb_word(text), &spec, &why) ||
	       tool_complain("%s", why.text);
}

bool faults_check_devices(int count)
{
	struct vb_fault_spec spec;
	struct vb_refusal why;
	int software = (int)vb_soft_requests_count();

	if (!vb_fault_spec_read("VERBENA_FAULT", vb_word_of_variable("VERBENA_FAULT"), &spec, &why))
		return tool_complain("%s", why.text);
	if (vb_fault_spec_is_empty(&spec))
		return true;
	if (!software)
		return tool_complain("faults are injected only on software devices, and this run "
				     "has none; add --local, --roce or --iwarp");
	if (count > software)
		tool_complain(
			"faults are injected only on software devices; the kernel's have none");
	return true;
}
