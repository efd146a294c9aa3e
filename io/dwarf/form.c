#include "io/dwarf/form.h"

uint8_t sj_form_size(struct sj_dwarf_format format, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return format.address_size;
	case DW_FORM_ref_addr:
		return format.version == 2 ? format.address_size : format.offset_size;
	case DW_FORM_strp:
	case DW_FORM_sec_offset:
	case DW_FORM_strp_sup:
	case DW_FORM_line_strp:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return format.offset_size;
	default:
		return SJ_SIZE_VARIES;
	}
}

struct sj_dwarf_value sj_take_value(struct sj_cursor *cursor, struct sj_dwarf_format format,
				    uint64_t form)
{
	if (form == DW_FORM_indirect)
		form = sj_take_uleb(cursor);
	struct sj_dwarf_value value = {.form = (uint16_t)form};
	switch (form) {
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		value.number = sj_take_uleb(cursor);
		break;
	case DW_FORM_sdata:
		value.number = (uint64_t)sj_take_sleb(cursor);
		break;
	case DW_FORM_string:
		value.text = sj_take_string(cursor);
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		sj_take(cursor, sj_take_uleb(cursor));
		break;
	case DW_FORM_block1:
		sj_take(cursor, sj_take_u8(cursor));
		break;
	case DW_FORM_block2:
		sj_take(cursor, sj_take_u16(cursor));
		break;
	case DW_FORM_block4:
		sj_take(cursor, sj_take_u32(cursor));
		break;
	default: {
		uint8_t size = sj_form_size(format, form);
		value.number = sj_take_sized(cursor, size == SJ_SIZE_VARIES ? UINT64_MAX : size);
		// An unknown form, once cut to 16 bits, must not pass for a known one.
		value.form = cursor->overrun ? 0 : value.form;
	}
	}
	return value;
}
