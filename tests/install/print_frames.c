// For scripts/check-install. Prints the function, file and line of each frame of the recording on
// standard input, inlined ones too. It uses only what is installed.
#include <err.h>
#include <stdio.h>
#include <symjet.h>
#include <unistd.h>

static void check(enum symjet_result result)
{
	if (result != SYMJET_OK)
		errx(1, "%s", symjet_last_error());
}

static enum symjet_result print_frames(void *engine, const struct symjet_samples *samples,
				       unsigned slot, unsigned worker)
{
	(void)slot, (void)worker;
	struct symjet_answers *answers;
	check(symjet_symbolize(engine, &samples->batch, 0, &answers));
	for (size_t row = 0; row < answers->count; row++)
		for (uint32_t i = 0; i < answers->at[row].depth; i++) {
			const struct symjet_level *level = &answers->at[row].levels[i];
			printf("%s\t%s\t%u\n", level->function ? level->function : "-",
			       level->file ? level->file : "-", level->line);
		}
	symjet_answers_destroy(answers);
	return SYMJET_OK;
}

int main(void)
{
	struct symjet_engine *engine;
	struct symjet_recording *recording;
	struct symjet_recording_options options = {
		.size = sizeof options, .name = "standard input", .fd = STDIN_FILENO};
	check(symjet_engine_create(NULL, &engine));
	check(symjet_recording_open(engine, &options, &recording));
	struct symjet_replay replay = {
		.size = sizeof replay, .context = engine, .work = print_frames, .threads = 1};
	check(symjet_recording_replay(recording, &replay));
	symjet_recording_close(recording);
	symjet_engine_destroy(engine);
	return 0;
}
