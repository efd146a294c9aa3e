// This example calls symjet from Go, with no C of its own. It names addresses of one build.
//
// Usage: symjet-example STORE BUILD-ID ADDRESS...
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
)

func run(store, buildID string, words []string) error {
	addrs := make([]uint64, len(words))
	for i, word := range words {
		addr, err := strconv.ParseUint(word, 0, 64)
		if err != nil {
			return err
		}
		addrs[i] = addr
	}
	engine, err := Open(store, 1<<30)
	if err != nil {
		return err
	}
	defer engine.Close()
	chains, err := engine.Symbolize(buildID, addrs)
	for i, chain := range chains {
		for _, level := range chain {
			fmt.Printf("%#x %q %q:%d\n", addrs[i], level.Function, level.File, level.Line)
		}
	}
	return err
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: symjet-example STORE BUILD-ID ADDRESS...")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}
