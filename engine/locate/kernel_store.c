#include "engine/locate/kernel_store.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/build_id.h"

const char *sj_boot_suffix(const struct sj_kernel_evidence *evidence,
			   char suffix[SJ_BOOT_SUFFIX_MAX])
{
	snprintf(suffix, SJ_BOOT_SUFFIX_MAX, ".kallsyms-%" PRIx64, evidence->reference_addr);
	return suffix;
}

static const char *under_build_id(const struct symjet_build_id *id, const char *suffix, char *path)
{
	char hex[SJ_BUILD_ID_HEX];
	symjet_build_id_format(id, hex);
	return sj_path(path, "/.build-id/%.2s/%s%s", hex, hex + 2, suffix);
}

const char *sj_kallsyms_stored_as(const struct sj_kernel_evidence *evidence, char path[SJ_PATH_MAX])
{
	char suffix[SJ_BOOT_SUFFIX_MAX];
	if (evidence && evidence->build_id.length)
		return under_build_id(&evidence->build_id, sj_boot_suffix(evidence, suffix), path);
	return "/proc/kallsyms";
}

const char *sj_vmlinux_stored_as(const struct sj_elf *vmlinux,
				 const struct sj_kernel_evidence *evidence, char path[SJ_PATH_MAX])
{
	if (evidence && evidence->build_id.length)
		return under_build_id(&evidence->build_id, ".debug", path);
	if (evidence)
		return sj_path(path, "/boot/vmlinux-%s", evidence->release);
	if (vmlinux->header.build_id.length)
		return under_build_id(&vmlinux->header.build_id, ".debug", path);
	return "/boot/vmlinux";
}
