#include "engine/locate/kernel_store.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/locate/search_paths.h"

const char *sj_boot_suffix(const struct sj_kernel_evidence *evidence,
			   char suffix[SJ_BOOT_SUFFIX_MAX])
{
	snprintf(suffix, SJ_BOOT_SUFFIX_MAX, ".kallsyms-%" PRIx64, evidence->reference_addr);
	return suffix;
}

const char *sj_kallsyms_stored_as(const struct sj_kernel_evidence *evidence, char path[SJ_PATH_MAX])
{
	char suffix[SJ_BOOT_SUFFIX_MAX];
	if (evidence && evidence->build_id.length)
		return sj_build_id_path(path, "", &evidence->build_id,
					sj_boot_suffix(evidence, suffix));
	return "/proc/kallsyms";
}

const char *sj_vmlinux_stored_as(const struct sj_elf *vmlinux,
				 const struct sj_kernel_evidence *evidence, char path[SJ_PATH_MAX])
{
	if (evidence && evidence->build_id.length)
		return sj_build_id_path(path, "", &evidence->build_id, ".debug");
	if (evidence)
		return sj_path(path, "/boot/vmlinux-%s", evidence->release);
	if (vmlinux->header.build_id.length)
		return sj_build_id_path(path, "", &vmlinux->header.build_id, ".debug");
	return "/boot/vmlinux";
}
