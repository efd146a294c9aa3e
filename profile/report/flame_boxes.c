// Boxes are laid out row by row. Each box has a run of stacks. To open a box is to sort that run
// into the runs of its children. A narrow box is not opened, so most of a large profile is never
// looked at.
#include "profile/report/flame_boxes.h"

#include "base/limits.h"

enum {
	NARROWEST = 20000, // the narrowest box is the whole divided by this
	LOOKAHEAD = 8,
};

// A stack, on its way up from the outermost level.
struct climber {
	const struct sj_stack *stack;
	uint32_t rows_left; // its command counts as one
	uint32_t frame;     // of the level that it has reached; 0 between two rows
	uint32_t name;      // of that level, or DONE
};

#define DONE UINT32_MAX

// The totals of one child of the box being opened: its stacks whose next level has one name.
struct branch {
	uint64_t weights[SJ_ERAS], first;
	uint32_t frame;
	uint32_t count, next;
};

struct layout {
	const struct sj_report *report;
	const struct sj_stack_names *names;
	struct sj_boxes *boxes;
	struct climber *climbers, *spare;
	struct branch *branches; // by name; zeroed between two boxes
	SJ_VEC(uint32_t) met;    // the names whose branches are in use
};

static void layout_deinit(struct layout *layout)
{
	free(layout->climbers);
	free(layout->spare);
	free(layout->branches);
	free(layout->met.at);
}

static void step_up(const struct sj_stack_names *names, struct climber *climber)
{
	const uint32_t *key = climber->stack->key;
	if (climber->rows_left > key[SJ_KEY_DEPTH]) {
		climber->rows_left--;
		if ((climber->name = names->origins[key[SJ_KEY_ORIGIN]]))
			return;
	}
	if (climber->frame && climber->frame == key[SJ_KEY_FRAMES + climber->rows_left - 1]) {
		climber->rows_left--;
		climber->frame = 0;
	}
	climber->name = DONE;
	if (!climber->rows_left)
		return;
	uint32_t next = key[SJ_KEY_FRAMES + climber->rows_left - 1];
	while (names->frames[next].outer != climber->frame)
		next = names->frames[next].outer;
	climber->frame = next;
	climber->name = names->frames[next].id;
}

static enum symjet_result find_branches(struct layout *layout, const struct sj_box *box)
{
	layout->met.count = 0;
	for (uint32_t i = box->first; i < box->end; i++) {
		const struct climber *later =
			&layout->climbers[SJ_MIN(i + LOOKAHEAD, box->end - 1)];
		__builtin_prefetch(later->stack);
		__builtin_prefetch(later->stack->key + later->rows_left);
		struct climber *climber = &layout->climbers[i];
		const struct sj_stack *stack = climber->stack;
		step_up(layout->names, climber);
		if (climber->name == DONE)
			continue;
		struct branch *branch = &layout->branches[climber->name];
		if (!branch->count)
			SJ_TRY_ALLOC(sj_vec_push(&layout->met, climber->name));
		if (!branch->count++ || stack->first < branch->first) {
			branch->first = stack->first;
			branch->frame = climber->frame;
		}
		branch->weights[sj_era_of(layout->report, stack)] +=
			sj_weight_of(layout->report, stack->weights);
	}
	return SYMJET_OK;
}

static int compare_names(const void *a, const void *b, void *list)
{
	const char *const *names = list;
	return strcmp(names[*(const uint32_t *)a], names[*(const uint32_t *)b]);
}

static enum symjet_result open_box(struct layout *layout, size_t index)
{
	struct sj_boxes *boxes = layout->boxes;
	const struct sj_box box = boxes->list.at[index];
	const uint64_t least = SJ_MAX(boxes->list.at->weight / NARROWEST, 1);
	SJ_TRY(find_branches(layout, &box));
	if (layout->met.count)
		qsort_r(layout->met.at, layout->met.count, sizeof(uint32_t), compare_names,
			layout->names->list.at);
	struct sj_box child = {.start = box.start, .row = box.row + 1, .end = box.first};
	SJ_EACH (name, &layout->met) {
		struct branch *branch = &layout->branches[*name];
		child = (struct sj_box){child.start + child.weight,
					branch->weights[SJ_CURRENT],
					branch->weights[SJ_BASELINE],
					child.row,
					*name,
					branch->frame,
					child.end,
					child.end + branch->count,
					0};
		branch->next = child.first;
		boxes->list.at[index].children += child.weight > 0;
		boxes->gone += child.weight ? 0 : child.baseline;
		if (child.weight >= least)
			SJ_TRY_ALLOC(sj_vec_push(&boxes->list, child));
		else
			boxes->widest_left_out = SJ_MAX(boxes->widest_left_out, child.weight);
	}
	for (uint32_t i = box.first; i < box.end; i++)
		if (layout->climbers[i].name != DONE)
			layout->spare[layout->branches[layout->climbers[i].name].next++] =
				layout->climbers[i];
	memcpy(layout->climbers + box.first, layout->spare + box.first,
	       (child.end - box.first) * sizeof *layout->spare);
	SJ_EACH (name, &layout->met)
		layout->branches[*name] = (struct branch){0};
	return SYMJET_OK;
}

static int compare_ranks(const struct sj_box *left, const struct sj_box *right)
{
	return left->weight != right->weight ? SJ_ORDER(right->weight, left->weight)
					     : SJ_ORDER(left->row, right->row);
}

static int compare_boxes(const void *a, const void *b)
{
	int order = compare_ranks(a, b);
	return order ? order
		     : SJ_ORDER(((const struct sj_box *)a)->start,
				((const struct sj_box *)b)->start);
}

// A box ranks after the box that it lies on, so none is kept without its parent. Boxes of equal
// rank stay or go together.
static void keep_widest(struct sj_boxes *boxes)
{
	sj_vec_sort(&boxes->list, compare_boxes);
	size_t count = SJ_MIN(boxes->list.count, SJ_MAX_FLAME_BOXES);
	while (count < boxes->list.count &&
	       !compare_ranks(&boxes->list.at[count - 1], &boxes->list.at[count]))
		count--;
	if (count < boxes->list.count)
		boxes->widest_left_out = boxes->list.at[count].weight;
	boxes->list.count = count;
	SJ_EACH (box, &boxes->list) {
		boxes->rows = SJ_MAX(boxes->rows, (size_t)box->row + 1);
		boxes->left_out += box->children;
	}
	boxes->left_out -= count - 1;
}

enum symjet_result sj_boxes_init(struct sj_boxes *boxes, const struct sj_report *report,
				 const struct sj_stack_names *names)
{
	const size_t count = report->stacks.count;
	SJ_AUTO(layout_deinit)
	struct layout layout = {report,
				names,
				boxes,
				calloc(count + 1, sizeof(struct climber)),
				calloc(count + 1, sizeof(struct climber)),
				.branches = calloc(names->list.count, sizeof(struct branch))};
	SJ_TRY_ALLOC(layout.climbers && layout.spare && layout.branches &&
		     sj_vec_push(&boxes->list,
				 ((struct sj_box){.weight = sj_total_of(report, SJ_CURRENT),
						  .baseline = sj_total_of(report, SJ_BASELINE),
						  .end = (uint32_t)count})));
	for (size_t i = 0; i < count; i++)
		layout.climbers[i] =
			(struct climber){report->stacks.at[i],
					 .rows_left = report->stacks.at[i]->key[SJ_KEY_DEPTH] + 1};
	for (size_t i = 0; count && i < boxes->list.count; i++)
		SJ_TRY(open_box(&layout, i));
	keep_widest(boxes);
	return SYMJET_OK;
}
