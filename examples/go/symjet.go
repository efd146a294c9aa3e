package main

// #cgo pkg-config: symjet
// #include <stdlib.h>
// #include <symjet.h>
import "C"

import (
	"errors"
	"fmt"
	"unsafe"
)

// A Level is one function at an address. What is unknown is "" or 0.
type Level struct {
	Function, File string
	Line           int
}

// An Engine serves any number of goroutines.
type Engine struct{ engine *C.struct_symjet_engine }

// A goroutine may move to another thread between two calls of C, and symjet_last_error would then
// give another goroutine's message. The calls that end with _r return their own.
func failure(detail *C.struct_symjet_error) error {
	return errors.New(C.GoString(&detail.message[0]))
}

// A struct that is passed to C must not point to Go's memory, so its arrays are copied to C's.
func copyToC[T any](items []T) *T {
	size := len(items) * int(unsafe.Sizeof(items[0]))
	copied := (*T)(C.malloc(C.size_t(size)))
	copy(unsafe.Slice(copied, len(items)), items)
	return copied
}

// Open makes an engine that finds builds in a store, such as `symjet index` writes.
func Open(store string, memoryBudget int) (*Engine, error) {
	path := C.CString(store)
	defer C.free(unsafe.Pointer(path))
	options := C.struct_symjet_options{
		size:          C.sizeof_struct_symjet_options,
		debug_dirs:    copyToC([]*C.char{path, nil}),
		memory_budget: C.size_t(memoryBudget),
		machine:       C.SYMJET_OTHER_MACHINE,
	}
	defer C.free(unsafe.Pointer(options.debug_dirs))
	var engine *C.struct_symjet_engine
	var detail C.struct_symjet_error
	if C.symjet_engine_create_r(&options, &engine, &detail) != C.SYMJET_OK {
		return nil, failure(&detail)
	}
	return &Engine{engine}, nil
}

// Close must not race with other calls.
func (e *Engine) Close() { C.symjet_engine_destroy(e.engine) }

func (e *Engine) openBuild(buildID string) (dso C.uint32_t, err error) {
	hex := C.CString(buildID)
	defer C.free(unsafe.Pointer(hex))
	var id C.struct_symjet_build_id
	if !C.symjet_build_id_parse(hex, C.size_t(len(buildID)), &id) {
		return 0, fmt.Errorf("%q is no build-id", buildID)
	}
	var detail C.struct_symjet_error
	if C.symjet_dso_open_r(e.engine, nil, &id, &dso, &detail) != C.SYMJET_OK {
		return 0, failure(&detail)
	}
	return dso, nil
}

// Symbolize gives the functions at each objdump address of a build, innermost first.
func (e *Engine) Symbolize(buildID string, addrs []uint64) ([][]Level, error) {
	dso, err := e.openBuild(buildID)
	if err != nil {
		return nil, err
	}
	defer C.symjet_dso_close(e.engine, dso)
	batch := C.struct_symjet_batch{
		size:  C.sizeof_struct_symjet_batch,
		count: C.size_t(len(addrs)),
		addrs: (*C.uint64_t)(copyToC(addrs)),
		space: C.SYMJET_SPACE_OBJDUMP,
		dso:   dso,
	}
	defer C.free(unsafe.Pointer(batch.addrs))
	var answers *C.struct_symjet_answers
	var detail C.struct_symjet_error
	if C.symjet_symbolize_r(e.engine, &batch, 0, &answers, &detail) != C.SYMJET_OK {
		return nil, failure(&detail)
	}
	defer C.symjet_answers_destroy(answers)

	chains := make([][]Level, len(addrs))
	for i, answer := range unsafe.Slice(answers.at, answers.count) {
		for _, level := range unsafe.Slice(answer.levels, answer.depth) {
			chains[i] = append(chains[i],
				Level{C.GoString(level.function), C.GoString(level.file), int(level.line)})
		}
	}
	return chains, nil
}
