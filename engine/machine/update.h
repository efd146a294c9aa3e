// From events to steps. Files are looked at first, and only then is the lock taken.
#pragma once

#include "engine/locate/evidence.h"
#include "engine/machine/machine.h"
#include "engine/machine/steps.h"

// What a source may know of an event beyond struct symjet_event. Zero is unknown.
struct sj_event_detail {
	const struct symjet_build_id *listed_id;
	uint64_t device;
	// On the source's calendar.
	uint64_t mapped_by;
	uint64_t began, ended; // the program that its process was running
};

struct sj_update {
	const struct symjet_event *events;
	const struct sj_event_detail *details; // one for each event, or NULL
	size_t count;
	struct sj_source *source;
	// While the source's machine is unknown, a file with its recorded inode makes it this one.
	bool learns_machine;
	// If the events are all the maps of one running process: its start as /proc/PID/stat has
	// it, and the thread through which /proc shows its files.
	uint64_t start_ticks;
	uint32_t thread;
	const struct sj_heritage *heritage; // may be NULL
};

// As symjet_update().
enum symjet_result sj_update(struct symjet_engine *engine, const struct sj_update *update);
