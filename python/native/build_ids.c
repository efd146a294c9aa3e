#include "build_ids.h"

#include <string.h>

#include "failure.h"

static bool read_id(const char *bytes, size_t length, bool is_text, struct symjet_build_id *id)
{
	if (!length)
		return false;
	if (is_text)
		return symjet_build_id_parse(bytes, length, id);
	if (length > SYMJET_BUILD_ID_MAX)
		return false;
	id->length = (uint32_t)length;
	memcpy(id->bytes, bytes, length);
	return true;
}

enum symjet_result sjpy_dsos_open(struct symjet_engine *engine, const int64_t *offsets,
				  const char *bytes, size_t count, bool is_text, uint32_t *dsos)
{
	for (size_t i = 0; i < count; i++) {
		struct symjet_build_id id = {0};
		if (read_id(bytes + offsets[i], (size_t)(offsets[i + 1] - offsets[i]), is_text,
			    &id))
			SJPY_TRY(symjet_dso_open(engine, NULL, &id, &dsos[i]));
	}
	return SYMJET_OK;
}

void sjpy_dsos_close(struct symjet_engine *engine, const uint32_t *dsos, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (dsos[i])
			symjet_dso_close(engine, dsos[i]);
}
