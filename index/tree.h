// A persistent B+tree from 64-bit keys to 32-byte values.
//
// Nodes are counted and copied on write, so holding a root keeps that version of
// the tree intact: taking a snapshot, forking a process and undoing a failed
// update are all one reference. A node that only the changing root can reach is
// changed in place. NULL is the empty tree.
//
// Reading needs no lock. Counts are plain, so one lock must cover every change,
// acquire and release among trees that share nodes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What one vector comparison or two can search.
#define SJ_FANOUT 16

struct sj_value {
	_Alignas(8) unsigned char bytes[32];
};

struct sj_node {
	// Ascending, then UINT64_MAX. An inner key is the least key below that child.
	_Alignas(64) uint64_t keys[SJ_FANOUT];
	uint16_t count;
	uint16_t height; // 0 for a leaf
	uint32_t refs;
	_Alignas(32) struct sj_value values[]; // or, in an inner node, SJ_CHILDREN()
};

#define SJ_CHILDREN(node) ((struct sj_node **)(node)->values)

// For values that own something; else NULL. `count` hears of each copy that is made (+1)
// and each that is dropped (-1).
struct sj_value_type {
	void (*count)(void *context, const void *value, int change);
	void *context;
};

struct sj_entry {
	uint64_t key;
	const void *value; // NULL if there is no such entry
};

struct sj_node *sj_tree_acquire(struct sj_node *root);
void sj_tree_release(struct sj_node *root, const struct sj_value_type *type);

// The entry with the greatest key at most `key`, and the least key at least `key`.
struct sj_entry sj_tree_floor(const struct sj_node *root, uint64_t key);
struct sj_entry sj_tree_ceiling(const struct sj_node *root, uint64_t key);

static inline struct sj_entry sj_tree_after(const struct sj_node *root, uint64_t key)
{
	return key == UINT64_MAX ? (struct sj_entry){0} : sj_tree_ceiling(root, key + 1);
}

static inline const void *sj_tree_get(const struct sj_node *root, uint64_t key)
{
	struct sj_entry entry = sj_tree_floor(root, key);
	return entry.key == key ? entry.value : NULL;
}

// Both return false when memory runs out, with the tree's contents unchanged.
// `value` is `size` bytes, outside the tree.
bool sj_tree_put(struct sj_node **root, const struct sj_value_type *type, uint64_t key,
		 const void *value, size_t size);
bool sj_tree_remove(struct sj_node **root, const struct sj_value_type *type, uint64_t key);
