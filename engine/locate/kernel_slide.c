#include "engine/locate/kernel_slide.h"

#include <inttypes.h>

#include "base/build_id.h"
#include "base/limits.h"

// A kallsyms or a vmlinux.
struct listing {
	const char *path;
	const sj_symbols *symbols;
	uint64_t ends[SJ_KERNEL_ENDS];
};

static bool is_whole_pages(uint64_t distance)
{
	return distance % SJ_KERNEL_PAGE == 0;
}

static uint64_t recorded_end(const struct sj_kernel_evidence *evidence)
{
	return evidence->start + evidence->length;
}

// perf ends the kernel's map at _edata or _etext. Old versions, and new ones that find
// neither, run it to the first module or the end of memory, or to one byte before.
bool sj_kernel_map_ends_at_a_symbol(const struct sj_kernel_evidence *evidence)
{
	enum {
		SURELY_NEW_PERF = 6
	};
	uint64_t end = recorded_end(evidence);
	if (evidence->start != evidence->reference_addr || !evidence->length || !end ||
	    is_whole_pages(end + 1))
		return false;
	SJ_EACH (module, &evidence->modules.list)
		if (module->start == end)
			return false;
	// perf inject may have moved the end to the page after the last symbol.
	return !is_whole_pages(end) ||
	       (evidence->perf_version >= SURELY_NEW_PERF && *evidence->reference);
}

static bool ends_match(const struct listing *listing, const struct sj_kernel_evidence *evidence,
		       uint64_t shift)
{
	uint64_t end = recorded_end(evidence) - shift;
	return end &&
	       (end == listing->ends[SJ_END_OF_TEXT] || end == listing->ends[SJ_END_OF_DATA]);
}

// The size of the kernel is the only sign of its build that a kallsyms has.
static enum symjet_result check_end(const struct listing *listing,
				    const struct sj_kernel_evidence *evidence, uint64_t shift)
{
	if (!listing->ends[SJ_END_OF_TEXT] || !sj_kernel_map_ends_at_a_symbol(evidence) ||
	    ends_match(listing, evidence, shift))
		return SYMJET_OK;
	return sj_fail(SYMJET_BAD_DATA,
		       "%s: another build than the recorded kernel, whose map ends at neither its "
		       "_etext nor its _edata",
		       listing->path);
}

static enum symjet_result shift_by_reference(const struct listing *listing,
					     const struct sj_kernel_evidence *evidence,
					     uint64_t *shift)
{
	uint64_t listed = sj_kernel_symbol(listing->symbols, evidence->reference);
	*shift = evidence->reference_addr - listed;
	if (!listed)
		return sj_fail(SYMJET_BAD_DATA,
			       "%s: lacks %s, by which the recording places the kernel",
			       listing->path, evidence->reference);
	if (!is_whole_pages(*shift))
		return sj_fail(SYMJET_BAD_DATA,
			       "%s: another build than the recorded kernel: %s is no whole number "
			       "of pages away",
			       listing->path, evidence->reference);
	return check_end(listing, evidence, *shift);
}

// A map without a reference symbol is likely to start at _text or _stext. That is believed
// if the map's end then fits too, or if it gives the `*shift` that was expected anyway.
static enum symjet_result shift_by_start(const struct listing *listing,
					 const struct sj_kernel_evidence *evidence, uint64_t *shift)
{
	static const char *const starts[] = {"_text", "_stext"};
	bool is_as_expected = false;
	for (size_t i = 0; i < SJ_COUNT(starts); i++) {
		uint64_t listed = sj_kernel_symbol(listing->symbols, starts[i]),
			 guess = evidence->reference_addr - listed;
		if (listed && is_whole_pages(guess) && ends_match(listing, evidence, guess)) {
			*shift = guess;
			return SYMJET_OK;
		}
		is_as_expected |= listed && guess == *shift;
	}
	SJ_TRY(check_end(listing, evidence, *shift));
	return is_as_expected ? SYMJET_OK
			      : sj_fail(SYMJET_NOT_FOUND,
					"the recording does not say where the symbols of %s were",
					listing->path);
}

// Replaces the expected `*shift` with the recording's. If a slide was given, the two must agree.
static enum symjet_result shift_by_recording(const struct listing *listing,
					     const struct sj_kernel_evidence *evidence,
					     const uint64_t *given, uint64_t *shift)
{
	uint64_t expected = *shift;
	SJ_TRY((*evidence->reference ? shift_by_reference : shift_by_start)(listing, evidence,
									    shift));
	if (!given || *shift == expected)
		return SYMJET_OK;
	return sj_fail(SYMJET_BAD_DATA,
		       "the recording contradicts the slide 0x%" PRIx64 ": for %s it is 0x%" PRIx64,
		       *given, listing->path, *given + (*shift - expected));
}

// A kallsyms, unlike System.map, includes a slide already, which the given slide replaces. The old
// slide can be told only on x86-64, whose kernel is linked at a known address.
static enum symjet_result shift_by_slide(const struct sj_kallsyms *kallsyms, uint64_t slide,
					 uint64_t *shift)
{
	const uint64_t x86_64_start = 0xffffffff81000000, x86_64_slides = 1024 * SJ_MIB;
	uint64_t own = sj_kernel_start(&kallsyms->symbols) - x86_64_start;
	*shift = slide - (own < x86_64_slides ? own : 0);
	if (own < x86_64_slides || !slide || !kallsyms->owners.list.count)
		return SYMJET_OK;
	return sj_fail(
		SYMJET_INVALID,
		"%s: already holds runtime addresses; a slide goes with vmlinux or System.map",
		kallsyms->path);
}

enum symjet_result sj_kallsyms_shift(const struct sj_kallsyms *kallsyms,
				     const struct sj_kernel_evidence *evidence,
				     const uint64_t *given, uint64_t *shift)
{
	*shift = 0;
	if (given)
		SJ_TRY(shift_by_slide(kallsyms, *given, shift));
	if (!evidence || !evidence->reference_addr)
		return SYMJET_OK;
	struct listing listing = {.path = kallsyms->path, .symbols = &kallsyms->symbols};
	sj_kallsyms_ends(kallsyms, listing.ends);
	return shift_by_recording(&listing, evidence, given, shift);
}

enum symjet_result sj_vmlinux_check_build(const struct sj_elf *elf,
					  const struct sj_kernel_evidence *evidence)
{
	char hex[SJ_BUILD_ID_HEX];
	if (!evidence->build_id.length ||
	    sj_build_id_matches(&evidence->build_id, &elf->header.build_id))
		return SYMJET_OK;
	return sj_fail(SYMJET_BAD_DATA, "%s: another build than the recorded kernel, which is %s",
		       elf->name, symjet_build_id_format(&evidence->build_id, hex));
}

enum symjet_result sj_vmlinux_slide(const struct sj_vmlinux *vmlinux,
				    const struct sj_kernel_evidence *evidence,
				    const uint64_t *given, uint64_t *slide)
{
	*slide = given ? *given : *slide;
	if (evidence)
		SJ_TRY(sj_vmlinux_check_build(vmlinux->elf, evidence));
	if (!evidence || !evidence->reference_addr)
		return SYMJET_OK;
	struct listing listing = {.path = vmlinux->elf->name, .symbols = &vmlinux->symbols};
	SJ_TRY(sj_vmlinux_ends(vmlinux, listing.ends));
	return shift_by_recording(&listing, evidence, given, slide);
}
