// Which modules are where, and whether a kallsyms agrees. Modules move on every boot,
// with or without KASLR.
#pragma once

#include "io/linux/kallsyms.h"
#include "io/linux/modules.h"

// Fills the empty `placed`, in address order, with the sections that the caller's files and
// the recording place. No two start together. Their strings stay those of the inputs.
enum symjet_result sj_modules_place(const sj_module_list *given, const sj_module_list *recorded,
				    sj_module_list *placed);

// Whether kallsyms' modules were where it says: the kernel is, as its `shift` to runtime
// shows, and none of `modules` tells otherwise.
enum symjet_result sj_kallsyms_is_same_boot(const struct sj_kallsyms *kallsyms, uint64_t shift,
					    const sj_module_list *modules, bool *is_same);
