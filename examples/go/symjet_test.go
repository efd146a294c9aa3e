package main

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestEachGoroutineGetsItsOwnError(t *testing.T) {
	var group sync.WaitGroup
	for i := 0; i < 64; i++ {
		store := fmt.Sprintf("%s/absent-%d-store", t.TempDir(), i)
		group.Add(1)
		go func() {
			defer group.Done()
			for try := 0; try < 500; try++ {
				if _, err := Open(store, 0); err == nil || !strings.Contains(err.Error(), store) {
					t.Errorf("opening %s gave: %v", store, err)
					return
				}
			}
		}()
	}
	group.Wait()
}

func TestUnknownBuildHasNoNames(t *testing.T) {
	engine, err := Open(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	for count := 0; count < 3; count++ {
		chains, err := engine.Symbolize("aabbccdd", make([]uint64, count))
		if err != nil || len(chains) != count || (count > 0 && chains[0][0] != Level{}) {
			t.Errorf("%d addresses gave %v and %v", count, chains, err)
		}
	}
}
