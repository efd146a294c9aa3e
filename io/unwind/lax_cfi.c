#include "io/unwind/lax_cfi.h"

#include "io/unwind/step.h"

static bool has_no_frame(struct sj_rule rule)
{
	return rule.kind == SJ_RULE_FROM_SP && !rule.size && !rule.ra_at;
}

enum sj_laxity sj_laxity_of(const struct sj_cfi *cfi, const struct sj_fde *fde)
{
	struct sj_cfi_rows rows;
	bool has_body = false;
	for (sj_cfi_rows_begin(&rows, cfi, fde); sj_cfi_rows_next(&rows);) {
		struct sj_rule rule = sj_rule_of_row(&rows.row, &sj_aarch64);
		if (rule.kind == SJ_RULE_FROM_SP && !rule.size && rule.ra_at == 8)
			return SJ_FORGETS_PLT;
		if ((rule.kind != SJ_RULE_FROM_SP && rule.kind != SJ_RULE_FROM_FP) ||
		    (has_no_frame(rule) ? has_body : rows.row.start == fde->start))
			return SJ_EXACT;
		has_body |= !has_no_frame(rule);
	}
	return has_body ? SJ_ONLY_BODY : SJ_EXACT;
}

enum symjet_result sj_mend_fde(const struct sj_cfi *cfi, const struct sj_fde *fde,
			       enum sj_laxity laxity, struct sj_text code, struct sj_flow *flow)
{
	SJ_TRY(sj_flow_follow(flow,
			      &(struct sj_function_code){&sj_aarch64, fde->start, code, fde->start,
							 .is_whole = true,
							 .follows_plt = laxity == SJ_FORGETS_PLT}));
	struct sj_cfi_row row;
	if (laxity == SJ_FORGETS_PLT || !sj_cfi_row_at(cfi, fde->start + fde->size - 1, &row))
		return SYMJET_OK;
	struct sj_rule body = sj_rule_of_row(&row, &sj_aarch64);
	body.is_from_code = 1;
	SJ_EACH (range, &flow->rules)
		if (sj_rule_bits(range->rule) == sj_rule_bits(body))
			return SYMJET_OK;
	flow->rules.count = 0;
	return SYMJET_OK;
}
