#include "profile/report/matching.h"

#include "io/demangle.h"
#include "io/file.h"

// Gives equal keys one value: the first that is offered.
struct firsts {
	struct sj_strings keys;
	SJ_VEC(uint32_t) values;
};

struct function_key {
	uint64_t start;
	uint32_t file, name;
	uint64_t kind;
};

struct matcher {
	const struct sj_dictionary *dictionary;
	struct sj_matching *matching;
	bool compares;
	uint8_t *eras;        // by a class's file: a bit for each era that the class is in
	uint32_t *signatures; // by function: the name to match where builds differ
};

static void firsts_deinit(struct firsts *firsts)
{
	sj_strings_deinit(&firsts->keys);
	free(firsts->values.at);
}

static enum symjet_result first_of(struct firsts *firsts, const void *key, size_t size,
				   uint32_t offer, uint32_t *first)
{
	uint32_t number;
	SJ_TRY(sj_number_bytes(&firsts->keys, key, size, &number));
	if (number == firsts->values.count)
		SJ_TRY_ALLOC(sj_vec_push(&firsts->values, offer));
	*first = firsts->values.at[number];
	return SYMJET_OK;
}

static void matcher_deinit(struct matcher *matcher)
{
	free(matcher->eras);
	free(matcher->signatures);
}

void sj_matching_deinit(struct sj_matching *matching)
{
	free(matching->files);
	free(matching->has_one_build);
	free(matching->functions);
	free(matching->names);
	free(matching->sources);
	free(matching->paths);
}

static int compare_files(const struct sj_dictionary *dictionary, uint32_t a, uint32_t b)
{
	const struct sj_profile_file *left = sj_file_at(dictionary, a),
				     *right = sj_file_at(dictionary, b);
	int order = SJ_ORDER(left->is_baseline, right->is_baseline);
	if (!order)
		order = strcmp(sj_text_at(dictionary, left->name),
			       sj_text_at(dictionary, right->name));
	return order ? order
		     : strcmp(sj_text_at(dictionary, left->build_id),
			      sj_text_at(dictionary, right->build_id));
}

bool sj_stands_before(const struct sj_dictionary *dictionary, const struct sj_profile_function *a,
		      const struct sj_profile_function *b)
{
	int order = a->file == b->file ? 0 : compare_files(dictionary, a->file, b->file);
	order = order ? order : SJ_ORDER(a->start, b->start);
	if (!order && a->mangled != b->mangled)
		order = strcmp(sj_text_at(dictionary, a->mangled),
			       sj_text_at(dictionary, b->mangled));
	return order < 0;
}

static enum symjet_result match_files(struct matcher *matcher)
{
	const struct sj_dictionary *dictionary = matcher->dictionary;
	const size_t count = dictionary->files.list.count;
	uint32_t *classes = matcher->matching->files;
	SJ_AUTO(firsts_deinit) struct firsts firsts = {0};
	SJ_AUTO_FREE uint8_t *path_eras = calloc(dictionary->texts.list.count, 1);
	SJ_AUTO_FREE uint32_t *best = calloc(count, sizeof *best);
	SJ_TRY_ALLOC(path_eras && best);
	for (uint32_t i = 1; i < count; i++)
		path_eras[sj_file_at(dictionary, i)->name] |=
			1 << sj_file_at(dictionary, i)->is_baseline;
	for (uint32_t i = 1; i < count; i++) {
		const struct sj_profile_file *file = sj_file_at(dictionary, i);
		const char *key = sj_text_at(dictionary, file->name);
		if (file->kind == SYMJET_DSO_JIT)
			key = "";
		else if (path_eras[file->name] != (1 << SJ_ERAS) - 1)
			key = sj_base_name(key);
		SJ_TRY(first_of(&firsts, key, strlen(key), i, &classes[i]));
		if (!best[classes[i]] || compare_files(dictionary, i, best[classes[i]]) < 0)
			best[classes[i]] = i;
	}
	for (uint32_t i = 1; i < count; i++) {
		const struct sj_profile_file *file = sj_file_at(dictionary, i);
		classes[i] = best[classes[i]];
		matcher->eras[classes[i]] |= 1 << file->is_baseline;
		if (!file->build_id ||
		    file->build_id != sj_file_at(dictionary, classes[i])->build_id)
			matcher->matching->has_one_build[classes[i]] = false;
	}
	return SYMJET_OK;
}

// Builds are matched by demangled signatures, since Rust's mangled names hold a hash of the build.
static enum symjet_result find_signatures(struct matcher *matcher)
{
	const struct sj_dictionary *dictionary = matcher->dictionary;
	SJ_AUTO(firsts_deinit) struct firsts firsts = {0};
	SJ_AUTO_FREE sj_bytes text = {0};
	for (uint32_t i = 1; i < dictionary->functions.list.count; i++) {
		uint32_t mangled = sj_function_at(dictionary, i)->mangled;
		text.count = 0;
		SJ_TRY(sj_demangle_signature(sj_text_at(dictionary, mangled), &text));
		matcher->signatures[i] = mangled;
		if (text.count)
			SJ_TRY(first_of(&firsts, text.at, text.count, mangled,
					&matcher->signatures[i]));
	}
	return SYMJET_OK;
}

static struct function_key key_of(const struct matcher *matcher, uint32_t number)
{
	const struct sj_profile_function *function = sj_function_at(matcher->dictionary, number);
	uint32_t file = matcher->matching->files[function->file];
	return (struct function_key){sj_matched_start(matcher->matching, function), file,
				     matcher->matching->has_one_build[file]
					     ? function->mangled
					     : matcher->signatures[number],
				     function->kind};
}

// The functions of one name, in the files that have no match on the other side.
struct strays {
	uint32_t functions[SJ_ERAS]; // 0 if none
	bool is_ambiguous;
};

static enum symjet_result match_strays(struct matcher *matcher)
{
	const struct sj_dictionary *dictionary = matcher->dictionary;
	const size_t count = dictionary->functions.list.count;
	uint32_t *matches = matcher->matching->functions;
	SJ_AUTO_FREE struct strays *by_name =
		calloc(2 * dictionary->texts.list.count, sizeof *by_name);
	SJ_TRY_ALLOC(by_name);
	for (int pass = 0; pass < 2; pass++)
		for (uint32_t i = 1; i < count; i++) {
			const struct sj_profile_function *function = sj_function_at(dictionary, i);
			if (function->kind == SJ_UNNAMED ||
			    matcher->eras[matcher->matching->files[function->file]] ==
				    (1 << SJ_ERAS) - 1)
				continue;
			struct strays *strays = &by_name[2 * (size_t)matcher->signatures[i] +
							 (function->kind == SJ_SYMBOL)];
			uint32_t *own = &strays->functions[sj_file_at(dictionary, function->file)
								   ->is_baseline];
			if (!pass) {
				strays->is_ambiguous |= *own && *own != matches[i];
				*own = matches[i];
			} else if (!strays->is_ambiguous && strays->functions[SJ_CURRENT]) {
				matches[i] = strays->functions[SJ_CURRENT];
			}
		}
	return SYMJET_OK;
}

static enum symjet_result match_functions(struct matcher *matcher)
{
	SJ_AUTO(firsts_deinit) struct firsts firsts = {0};
	SJ_TRY(find_signatures(matcher));
	for (uint32_t i = 1; i < matcher->dictionary->functions.list.count; i++) {
		struct function_key key = key_of(matcher, i);
		SJ_TRY(first_of(&firsts, &key, sizeof key, i, &matcher->matching->functions[i]));
	}
	return match_strays(matcher);
}

// Source files are matched by base name, since two builds are often made in different folders.
static enum symjet_result match_names(struct matcher *matcher)
{
	const struct sj_dictionary *dictionary = matcher->dictionary;
	struct sj_matching *matching = matcher->matching;
	SJ_AUTO(firsts_deinit) struct firsts names = {0};
	SJ_AUTO(firsts_deinit) struct firsts sources = {0};
	for (uint32_t i = 1; i < dictionary->functions.list.count; i++) {
		struct function_key key = key_of(matcher, matching->functions[i]);
		SJ_TRY(first_of(&names, (uint32_t[]){key.file, key.name}, 2 * sizeof(uint32_t), i,
				&matching->names[i]));
	}
	for (uint32_t i = 1; matcher->compares && i < dictionary->frames.list.count; i++) {
		uint32_t source = sj_frame_at(dictionary, i)->source;
		const char *name = sj_base_name(sj_text_at(dictionary, source));
		SJ_TRY(first_of(&sources, name, strlen(name), source, &matching->sources[source]));
	}
	return SYMJET_OK;
}

// A function's source files of one base name: the path that each side has for them.
struct homes {
	uint32_t paths[SJ_ERAS]; // 0 if none
	bool is_ambiguous;
};

typedef SJ_VEC(struct homes) homes_list;

// `is_current` is indexed by text, and is set for each path that the current profile uses.
static enum symjet_result find_homes(const struct matcher *matcher, homes_list *list,
				     bool *is_current)
{
	const struct sj_dictionary *dictionary = matcher->dictionary;
	SJ_AUTO(sj_strings_deinit) struct sj_strings keys = {0};
	for (uint32_t i = 1; i < dictionary->frames.list.count; i++) {
		const struct sj_profile_frame *frame = sj_frame_at(dictionary, i);
		if (!frame->source)
			continue;
		const uint32_t key[] = {matcher->matching->names[frame->function],
					matcher->matching->sources[frame->source]};
		uint32_t number, file = sj_function_at(dictionary, frame->function)->file;
		enum sj_era era =
			sj_file_at(dictionary, file)->is_baseline ? SJ_BASELINE : SJ_CURRENT;
		SJ_TRY(sj_number_record(&keys, &key, &number));
		if (number >= list->count)
			SJ_TRY_ALLOC(sj_vec_push(list, (struct homes){0}));
		struct homes *homes = &list->at[number];
		homes->is_ambiguous |= homes->paths[era] && homes->paths[era] != frame->source;
		homes->paths[era] = frame->source;
		is_current[frame->source] |= era == SJ_CURRENT;
	}
	return SYMJET_OK;
}

// Finds the current path of each source file that has moved. Base names alone would confuse the
// lines of two files, as a Rust program has many named mod.rs.
static enum symjet_result match_paths(struct matcher *matcher)
{
	uint32_t *paths = matcher->matching->paths;
	// A path stays if it is still in use, or if its functions went to several.
	SJ_AUTO_FREE bool *stays = calloc(matcher->dictionary->texts.list.count, sizeof *stays);
	SJ_AUTO_FREE homes_list list = {0};
	SJ_TRY_ALLOC(stays);
	SJ_TRY(find_homes(matcher, &list, stays));
	SJ_EACH (homes, &list) {
		uint32_t before = homes->paths[SJ_BASELINE], now = homes->paths[SJ_CURRENT];
		if (homes->is_ambiguous || !before || !now)
			continue;
		stays[before] |= paths[before] != before && paths[before] != now;
		paths[before] = stays[before] ? before : now;
	}
	return SYMJET_OK;
}

static bool match_themselves(uint32_t **numbers, size_t count)
{
	*numbers = calloc(count, sizeof **numbers);
	for (uint32_t i = 0; *numbers && i < count; i++)
		(*numbers)[i] = i;
	return *numbers;
}

enum symjet_result sj_matching_init(struct sj_matching *matching, const struct sj_report *report,
				    bool with_names)
{
	const struct sj_dictionary *dictionary = report->dictionary;
	const size_t files = dictionary->files.list.count,
		     functions = dictionary->functions.list.count;
	SJ_AUTO(matcher_deinit)
	struct matcher matcher = {dictionary, matching, report->options.baseline, calloc(files, 1),
				  calloc(functions, sizeof(uint32_t))};
	SJ_TRY_ALLOC(matcher.eras && matcher.signatures &&
		     match_themselves(&matching->files, files) &&
		     match_themselves(&matching->functions, functions) &&
		     (matching->has_one_build = malloc(files * sizeof(bool))));
	memset(matching->has_one_build, true, files * sizeof(bool));
	if (matcher.compares) {
		SJ_TRY(match_files(&matcher));
		SJ_TRY(match_functions(&matcher));
	}
	if (!with_names)
		return SYMJET_OK;
	SJ_TRY_ALLOC(match_themselves(&matching->names, functions) &&
		     match_themselves(&matching->sources, dictionary->texts.list.count) &&
		     match_themselves(&matching->paths, dictionary->texts.list.count));
	SJ_TRY(match_names(&matcher));
	return matcher.compares ? match_paths(&matcher) : SYMJET_OK;
}
