#include "profile/report/identity.h"

#include "profile/report/matching.h"

// A node of a union-find: one copy of a function, or all the function's lines in one source file.
struct node {
	enum {
		OUT_OF_LINE,
		INLINED,
		SOURCE
	} kind;
	uint32_t function; // from the matching's `functions`; for a SOURCE, from its `names`
	uint32_t source;
	uint32_t caller, line; // with `source`, where it was inlined
};

struct link {
	uint32_t parent; // another node of the same function; a root is its own parent
	uint32_t frames; // how many lie in this node
	uint32_t class;
};

struct joining {
	const struct sj_report *report;
	const struct sj_matching *matching;
	struct sj_strings nodes;
	SJ_VEC(struct link) links;
};

static void joining_deinit(struct joining *joining)
{
	sj_strings_deinit(&joining->nodes);
	free(joining->links.at);
}

void sj_identity_deinit(struct sj_identity *identity)
{
	free(identity->files);
	free(identity->paths);
	free(identity->symbols.list.at);
	free(identity->symbols.of_frames);
	free(identity->functions.list.at);
	free(identity->functions.of_frames);
}

// Makes a function part of a class, which is added if `*number` is 0.
static enum symjet_result admit(struct sj_classes *classes, const struct joining *joining,
				uint32_t function, uint32_t *number)
{
	const struct sj_dictionary *dictionary = joining->report->dictionary;
	const struct sj_profile_function *record = sj_function_at(dictionary, function);
	struct sj_function_class made = {record, sj_matched_start(joining->matching, record),
					 .file = joining->matching->files[record->file]};
	if (!*number) {
		*number = (uint32_t)classes->list.count;
		SJ_TRY_ALLOC(sj_vec_push(&classes->list, made));
	} else if (sj_stands_before(dictionary, record, classes->list.at[*number].function)) {
		classes->list.at[*number] = made;
	}
	return SYMJET_OK;
}

static enum symjet_result begin(struct sj_classes *classes, const struct sj_dictionary *dictionary)
{
	SJ_TRY_ALLOC(
		sj_vec_push(&classes->list, (struct sj_function_class){.function = sj_function_at(
									       dictionary, 0)}) &&
		(classes->of_frames = calloc(dictionary->frames.list.count, sizeof(uint32_t))));
	return SYMJET_OK;
}

static enum symjet_result class_symbols(struct sj_classes *classes, const struct joining *joining)
{
	const struct sj_dictionary *dictionary = joining->report->dictionary;
	SJ_AUTO_FREE uint32_t *numbers = calloc(dictionary->functions.list.count, sizeof *numbers);
	SJ_TRY_ALLOC(numbers);
	SJ_TRY(begin(classes, dictionary));
	for (size_t i = 1; i < dictionary->frames.list.count; i++) {
		const struct sj_profile_frame *frame = sj_frame_at(dictionary, i);
		uint32_t *number = &numbers[joining->matching->functions[frame->function]];
		if (!frame->outer)
			SJ_TRY(admit(classes, joining, frame->function, number));
		classes->of_frames[i] = frame->outer ? classes->of_frames[frame->outer] : *number;
	}
	return SYMJET_OK;
}

static enum symjet_result visit(struct joining *joining, struct node node, uint32_t *number)
{
	SJ_TRY(sj_number_record(&joining->nodes, &node, number));
	if (*number == joining->links.count)
		SJ_TRY_ALLOC(sj_vec_push(&joining->links, (struct link){.parent = *number}));
	joining->links.at[*number].frames++;
	return SYMJET_OK;
}

static uint32_t root_of(struct joining *joining, uint32_t node)
{
	struct link *links = joining->links.at;
	while (links[node].parent != node)
		node = links[node].parent = links[links[node].parent].parent;
	return node;
}

// Joins the frame's copy of its function to its source file. Gives the node of that source file, or
// of the copy if the frame is unnamed, or a symbol without a source.
static enum symjet_result join_frame(struct joining *joining, const struct sj_profile_frame *frame,
				     uint32_t *node)
{
	const struct sj_dictionary *dictionary = joining->report->dictionary;
	const struct sj_matching *matching = joining->matching;
	const struct sj_profile_frame *outer = sj_frame_at(dictionary, frame->outer);
	enum sj_function_kind kind = sj_function_at(dictionary, frame->function)->kind;
	uint32_t copy;
	SJ_TRY(visit(joining,
		     (struct node){frame->outer ? INLINED : OUT_OF_LINE,
				   matching->functions[frame->function], outer->source,
				   matching->functions[outer->function], outer->line},
		     &copy));
	*node = copy;
	if (kind == SJ_UNNAMED || (kind == SJ_SYMBOL && !frame->source))
		return SYMJET_OK;
	SJ_TRY(visit(joining,
		     (struct node){SOURCE, matching->names[frame->function],
				   .source = matching->sources[frame->source]},
		     node));
	uint32_t root = root_of(joining, *node);
	joining->links.at[root_of(joining, copy)].parent = root;
	return SYMJET_OK;
}

static enum symjet_result choose_sources(struct sj_classes *classes, struct joining *joining)
{
	const struct sj_dictionary *dictionary = joining->report->dictionary;
	SJ_AUTO_FREE uint32_t *most = calloc(classes->list.count, sizeof *most);
	SJ_TRY_ALLOC(most);
	for (uint32_t i = 0; i < joining->links.count; i++) {
		const struct node *node = sj_record_at(&joining->nodes, i);
		uint32_t number = joining->links.at[root_of(joining, i)].class,
			 frames = joining->links.at[i].frames,
			 *source = &classes->list.at[number].source;
		if (node->kind != SOURCE || !node->source || frames < most[number] ||
		    (frames == most[number] && strcmp(sj_text_at(dictionary, node->source),
						      sj_text_at(dictionary, *source)) > 0))
			continue;
		most[number] = frames;
		*source = node->source;
	}
	return SYMJET_OK;
}

static enum symjet_result class_functions(struct sj_classes *classes, struct joining *joining)
{
	const struct sj_dictionary *dictionary = joining->report->dictionary;
	SJ_TRY(begin(classes, dictionary));
	for (size_t i = 1; i < dictionary->frames.list.count; i++)
		SJ_TRY(join_frame(joining, sj_frame_at(dictionary, i), &classes->of_frames[i]));
	for (size_t i = 1; i < dictionary->frames.list.count; i++) {
		uint32_t *number =
			&joining->links.at[root_of(joining, classes->of_frames[i])].class;
		SJ_TRY(admit(classes, joining, sj_frame_at(dictionary, i)->function, number));
		classes->of_frames[i] = *number;
	}
	return choose_sources(classes, joining);
}

enum symjet_result sj_identity_init(struct sj_identity *identity, const struct sj_report *report,
				    bool with_functions)
{
	SJ_AUTO(sj_matching_deinit) struct sj_matching matching = {0};
	SJ_AUTO(joining_deinit) struct joining joining = {report, .matching = &matching};
	SJ_TRY(sj_matching_init(&matching, report, with_functions));
	SJ_TRY(class_symbols(&identity->symbols, &joining));
	if (with_functions)
		SJ_TRY(class_functions(&identity->functions, &joining));
	identity->files = SJ_TAKE(matching.files);
	identity->paths = SJ_TAKE(matching.paths);
	return SYMJET_OK;
}
