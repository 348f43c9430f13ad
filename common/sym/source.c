/* A source location holds its own answers, so naming it takes no file and no process. */
#include <pi/base/number.h>

#include "symbolizer.h"

struct spot spot_in_source(struct symbolizer *symbolizer, const struct location *location)
{
	struct module *module = cached_module(symbolizer, location->path);

	if (!module->path)
		module->path = str_dup(location->path);
	module->kind = MODULE_SOURCE;
	return (struct spot){ .module = module,
			      .address = location->value,
			      .function = location->function,
			      .file = location->file };
}

void put_source_answer(struct buf *out, const struct spot *spot, int question)
{
	switch (question) {
	case FACT_NAME:
		put_source_part(out, spot->function);
		break;
	case ASK_FRAME:
		put_source_frame_name(out, &(struct location){ .function = spot->function });
		break;
	case FACT_OBJECT:
		buf_add_text(out, spot->module->path);
		break;
	case FACT_FILE:
	case FACT_SYM_FILE:
		put_source_part(out, spot->file);
		break;
	case FACT_LINE:
	case FACT_SYM_LINE:
		if (spot->address)
			put_uint(out, spot->address);
		break;
	}
}
