/* Symbols sorted by address, and the choice among aliases. */
#include <sys/param.h>

#include <pi/elf/symbols.h>

struct symbols *symbols_new(void)
{
	return mem_zalloc(sizeof(struct symbols));
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	vec_foreach(text, &symbols->texts)
		free(*text);
	vec_free(&symbols->texts);
	spans_free(&symbols->index);
	vec_free(&symbols->all);
	free(symbols);
}

size_t symbols_size(const struct symbols *symbols)
{
	return symbols ? symbols->text_size +
				 symbols->all.len * (sizeof(struct symbol) + sizeof(struct span))
		       : 0;
}

void symbols_add(struct symbols *symbols, const struct symbol *symbol)
{
	if (!symbol->name.len)
		return;
	spans_add(&symbols->index, symbol->address, symbol->address + MAX(symbol->size, 1),
		  symbols->all.len);
	vec_push(&symbols->all, *symbol);
	symbols->text_size += symbol->name.len;
	symbols->has_sizeless_code |= symbol->is_code && !symbol->size;
}

static size_t leading_underscores(struct str name)
{
	size_t count = 0;

	while (count < name.len && name.ptr[count] == '_')
		count++;
	return count;
}

/* Below 0 if @a is the name that people would know the address by. */
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
	int order = COMPARE(a->is_local, b->is_local);

	if (!order)
		order = COMPARE(a->is_old_version, b->is_old_version);
	if (!order)
		order = COMPARE(leading_underscores(a->name), leading_underscores(b->name));
	if (!order)
		order = COMPARE(a->name.len, b->name.len);
	return order ? order : str_compare(a->name, b->name);
}

/* Of those at one address, the one to prefer comes last: the smallest that has a size. */
static int break_tie(const void *left, const void *right, void *context)
{
	const struct symbol *all = context, *a = &all[((const struct span *)left)->value],
			    *b = &all[((const struct span *)right)->value];

	return a->size != b->size ? COMPARE(b->size - 1, a->size - 1) : compare_aliases(b, a);
}

void symbols_sort(struct symbols *symbols)
{
	spans_sort(&symbols->index, break_tie, symbols->all.at);
}

void symbols_shift(struct symbols *symbols, uint64_t distance)
{
	if (!symbols || !distance)
		return;
	vec_foreach(symbol, &symbols->all)
		symbol->address += distance;
	vec_foreach(span, &symbols->index) {
		span->start += distance;
		span->end += distance;
	}
	symbols_sort(symbols);
}

struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
	struct symbol *sizeless = NULL;
	const struct span *span = NULL;

	while (symbols && (span = spans_find(&symbols->index, address, span))) {
		struct symbol *symbol = &symbols->all.at[span->value];

		if (symbol->size)
			return symbol;
		if (!sizeless)
			sizeless = symbol;
	}
	return sizeless;
}
