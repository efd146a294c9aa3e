// The tree, the hash table and the sort, each against a plain array.
#include "base/hash.h"
#include "base/large.h"
#include "base/sort.h"
#include "base/strings.h"
#include "index/tree.h"
#include "support/harness.h"
#include "support/rng.h"

enum {
	KEYS = 1500
};

// Ascending, from 0 to UINT64_MAX, with room between them.
static uint64_t key_of(size_t index)
{
	return index == KEYS - 1 ? UINT64_MAX : (uint64_t)index << 40;
}

struct version {
	struct sj_node *root;
	uint64_t values[KEYS]; // 0 if absent
};

static long live_values;

static void count_value(void *count, const void *value, int change)
{
	(void)value;
	*(long *)count += change;
}

static const struct sj_value_type counted = {count_value, &live_values};

// `index` is KEYS for no entry.
static bool is_entry(const struct version *version, struct sj_entry entry, size_t index)
{
	if (index == KEYS || !entry.value)
		return index == KEYS && !entry.value;
	return entry.key == key_of(index) &&
	       *(const uint64_t *)entry.value == version->values[index];
}

static bool tree_equals_array(const struct version *version)
{
	const struct sj_node *root = version->root;
	bool equal = true;
	for (size_t i = 0, floor = KEYS; i < KEYS; i++) {
		equal &= !i || is_entry(version, sj_tree_floor(root, key_of(i) - 1), floor);
		floor = version->values[i] ? i : floor;
		equal &= is_entry(version, sj_tree_floor(root, key_of(i)), floor);
	}
	for (size_t i = KEYS, ceiling = KEYS; i--;) {
		equal &= is_entry(version, sj_tree_after(root, key_of(i)), ceiling);
		ceiling = version->values[i] ? i : ceiling;
		equal &= is_entry(version, sj_tree_ceiling(root, key_of(i)), ceiling);
	}
	return equal;
}

// Fills or empties a run of keys, going up, down or at random.
static void change_tree(struct version *version, struct rng *rng)
{
	size_t index = rng_below(rng, KEYS), step = (size_t[]){1, KEYS - 1, 0}[rng_below(rng, 3)];
	bool removes = rng_one_in(rng, 2), done = true;
	for (size_t count = rng_below(rng, 2 * KEYS); count--;) {
		index = (index + (step ? step : rng_below(rng, KEYS))) % KEYS;
		uint64_t value = version->values[index] = removes ? 0 : rng_next(rng) | 1;
		done &= removes ? sj_tree_remove(&version->root, &counted, key_of(index))
				: sj_tree_put(&version->root, &counted, key_of(index), &value,
					      sizeof value);
	}
	cr_assert(done);
}

Test(containers, tree_and_its_snapshots_equal_sorted_arrays)
{
	static struct version current, snapshot;
	struct rng rng = {1};
	for (int round = 0; round < 200; round++) {
		change_tree(&current, &rng);
		cr_assert(tree_equals_array(&current), "round %d", round);
		cr_assert(tree_equals_array(&snapshot), "round %d", round);
		if (rng_one_in(&rng, 3)) {
			sj_tree_release(snapshot.root, &counted);
			snapshot = current;
			sj_tree_acquire(snapshot.root);
		}
	}
	sj_tree_release(snapshot.root, &counted);
	sj_tree_release(current.root, &counted);
	cr_expect_eq(live_values, 0);
}

Test(containers, hash_map_equals_an_array)
{
	static uint64_t values[KEYS];
	struct sj_map map = {0};
	struct rng rng = {2};
	for (unsigned round = 0; round < 200; round++) {
		bool equal = true;
		for (int i = 0; i < 300; i++) {
			size_t index = rng_below(&rng, KEYS);
			values[index] = rng_below(&rng, 10) < round / 20 ? 0 : rng_next(&rng);
			equal &= sj_map_set(&map, key_of(index), values[index]);
		}
		size_t count = 0;
		for (size_t i = 0; i < KEYS; i++) {
			equal &= sj_map_get(&map, key_of(i)) == values[i];
			count += values[i] != 0;
		}
		cr_assert(equal && count == map.count, "round %u", round);
	}
	sj_map_deinit(&map);
}

struct item {
	uint64_t key;
	char padding[16];
};

static bool sorts_stably(const struct item *items, size_t count)
{
	SJ_AUTO_FREE uint32_t *order = sj_sorted_order(items, count, sizeof *items);
	SJ_AUTO_LARGE uint32_t *again = sj_sorted_order_large(items, count, sizeof *items);
	for (size_t i = 0; i < count; i++)
		if (order[i] >= count || order[i] != again[i])
			return false;
	// Strictly ascending by key and then index, so no index is there twice.
	for (size_t i = 1; i < count; i++) {
		uint64_t left = items[order[i - 1]].key, right = items[order[i]].key;
		if (left > right || (left == right && order[i - 1] >= order[i]))
			return false;
	}
	return true;
}

Test(containers, sort_is_stable_whichever_bits_differ)
{
	static const uint64_t masks[] = {0,
					 7,
					 0x7ff800,
					 0xffffffff,
					 0x300000003,
					 0xffc0000000000000,
					 0xffffffff00000000,
					 UINT64_MAX};
	static const size_t counts[] = {0, 1, 2, 47, 48, 49, 5000};
	static struct item items[5000];
	struct rng rng = {3};
	for (size_t mask = 0; mask < SJ_COUNT(masks); mask++) {
		for (size_t i = 0; i < SJ_COUNT(items); i++)
			items[i].key = (rng_next(&rng) & masks[mask]) ^ 0x123456789abcdef0;
		for (size_t i = 0; i < SJ_COUNT(counts); i++)
			cr_expect(sorts_stably(items, counts[i]), "mask %zu, %zu items", mask,
				  counts[i]);
	}
}

Test(containers, sort_orders_keys_at_both_ends_as_a_kernel_has_them)
{
	static struct item items[5000];
	struct rng rng = {4};
	for (size_t i = 0; i < SJ_COUNT(items); i++)
		items[i].key = (uint64_t)(int32_t)rng_next(&rng);
	cr_expect(sorts_stably(items, SJ_COUNT(items)));
	items[77].key = 0x80000000; // its high half does not repeat its sign
	cr_expect(sorts_stably(items, SJ_COUNT(items)));
}

Test(containers, bulk_hash_depends_on_every_bit_the_size_and_the_seed)
{
	char bytes[200] = {0};
	SJ_AUTO(sj_map_deinit) struct sj_map seen = {0};
	size_t count = 0;
	for (size_t size = 0; size <= sizeof bytes; size++, count += 2) {
		cr_assert(sj_map_set(&seen, sj_hash_bulk(0, bytes, size), 1));
		cr_assert(sj_map_set(&seen, sj_hash_bulk(0x1234567, bytes, size), 1));
	}
	for (size_t bit = 0; bit < 8 * sizeof bytes; bit++, count++) {
		bytes[bit / 8] = (char)(1 << bit % 8);
		cr_assert(sj_map_set(&seen, sj_hash_bulk(0, bytes, sizeof bytes), 1));
		bytes[bit / 8] = 0;
	}
	cr_expect_eq(seen.count, count);
}

static bool is_number(const void *item, const void *key)
{
	return *(const size_t *)item == *(const size_t *)key;
}

Test(containers, set_tells_items_of_one_hash_apart)
{
	static size_t numbers[KEYS];
	static bool present[KEYS];
	struct sj_set set = {0};
	struct rng rng = {0};
	for (size_t turn = 0; turn < 20 * KEYS; turn++) {
		size_t number = rng_below(&rng, KEYS), hash = number % 50;
		numbers[number] = number;
		cr_assert_eq(sj_set_find(&set, hash, is_number, &number),
			     present[number] ? &numbers[number] : NULL);
		if ((present[number] = !present[number]))
			cr_assert(sj_set_add(&set, hash, &numbers[number]));
		else
			sj_set_remove(&set, hash, &numbers[number]);
	}
	sj_set_deinit(&set);
}

Test(containers, interner_numbers_each_string_once)
{
	struct sj_strings strings = {0};
	for (int round = 0; round < 2; round++)
		for (size_t length = 0; length < 100; length++) {
			const char zeros[100] = {0};
			cr_assert_eq(sj_strings_find(&strings, zeros, length) != NULL, round);
			const struct sj_string *string = sj_strings_intern(&strings, zeros, length);
			cr_assert(string->number == length && string->length == length);
		}
	sj_strings_deinit(&strings);
}
