#include "bench/harness/check.h"
#include "bench/harness/options.h"
#include "bench/workloads/libraries.h"
#include "bench/workloads/random.h"
#include "bench/workloads/workload.h"

#define MAPS_EACH 50
#define RELOADS_EACH 7
#define RELOAD_GAP_NS 100000
#define PAGE UINT64_C(4096)
#define MMAP_TOP UINT64_C(0x7f8000000000)

static uint64_t round_up(uint64_t size)
{
	return (size + PAGE - 1) & -PAGE;
}

// Maps an image's code below `*top`, as the dynamic linker would, and lowers `*top`.
static struct mapping place(const struct scene *scene, size_t index, uint64_t *top)
{
	const struct image *image = &scene->images[index];
	const struct symjet_segment *code = &image->code;
	uint64_t first = code->objdump_addr & -PAGE;
	uint64_t end = round_up(code->objdump_addr + code->file_size);
	*top -= end + round_up(code->file_size / 2); // the rest stands for its data
	uint64_t bias = image->is_relocatable ? *top : 0;
	return (struct mapping){.start = first + bias,
				.length = end - first,
				.pgoff = code->file_offset & -PAGE,
				.bias = bias,
				.image = index};
}

static struct mapping place_at(const struct scene *scene, size_t index, uint64_t start)
{
	struct mapping mapping = place(scene, index, &(uint64_t){MMAP_TOP});
	mapping.bias += start - mapping.start;
	mapping.start = start;
	return mapping;
}

// Processes take turns, and the last plug-ins stay as long as the others did.
static void add_reloads(struct scene *scene, uint64_t *random)
{
	const size_t processes = scene->process_count;
	scene->reloads_each = RELOADS_EACH;
	scene->reloads = allocate(processes * RELOADS_EACH, sizeof *scene->reloads);
	for (size_t process = 0; process < processes; process++) {
		const struct mapping *first =
			&scene->mappings[(process + 1) * scene->maps_each - 1];
		for (size_t i = 0; i < RELOADS_EACH; i++) {
			struct mapping *reload = &scene->reloads[process * RELOADS_EACH + i];
			*reload = place_at(scene, random_below(random, scene->image_count),
					   first->start);
			reload->time =
				scene->start_time + (i * processes + process + 1) * RELOAD_GAP_NS;
		}
	}
	scene->end_time = scene->start_time + (RELOADS_EACH + 1) * processes * RELOAD_GAP_NS;
}

static void prepare_one_file(struct scene *scene)
{
	enum image_kind kind = scene->kind == SCENE_VMLINUX    ? IMAGE_VMLINUX
			       : scene->kind == SCENE_KALLSYMS ? IMAGE_KALLSYMS
							       : IMAGE_USER;
	struct image *image = allocate(1, sizeof *image);
	MUST(image_read(image, kind, scene->path));
	scene->images = image;
	scene->image_count = scene->process_count = scene->maps_each = 1;
	scene->mappings = allocate(1, sizeof *scene->mappings);
	if (kind == IMAGE_USER)
		scene->mappings[0] = place(scene, 0, &(uint64_t){MMAP_TOP});
}

static void prepare_processes(struct scene *scene)
{
	scene->image_count = options.mapped_libraries;
	scene->images = libraries_get(&scene->image_count);
	if (!scene->image_count)
		errx(1, "there are no libraries for the processes to map");
	scene->process_count = options.processes;
	scene->maps_each = SJ_MIN(MAPS_EACH, scene->image_count);
	scene->mappings =
		allocate(scene->process_count * scene->maps_each, sizeof *scene->mappings);

	SJ_AUTO_FREE size_t *deck = allocate(scene->image_count, sizeof *deck);
	for (size_t i = 0; i < scene->image_count; i++)
		deck[i] = i;
	uint64_t random = 1, time = 1000000000;
	struct mapping *mapping = scene->mappings;
	for (size_t process = 0; process < scene->process_count; process++) {
		uint64_t top = MMAP_TOP - PAGE * random_below(&random, 1 << 28);
		for (size_t i = 0; i < scene->maps_each; i++, mapping++) {
			size_t pick = i + random_below(&random, scene->image_count - i);
			*mapping = i + 1 < scene->maps_each
					   ? place(scene, deck[pick], &top)
					   : place_at(scene, deck[pick], top - PLUGIN_ROOM);
			mapping->time = time += 10000 + random_below(&random, 40000);
			deck[pick] = deck[i];
			deck[i] = mapping->image;
		}
	}
	scene->start_time = time;
	add_reloads(scene, &random);
}

void scene_prepare(struct scene *scene)
{
	if (!scene->images)
		(scene->kind == SCENE_PROCESSES ? prepare_processes : prepare_one_file)(scene);
}
