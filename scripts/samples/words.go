// For compare-symbolizer, which builds but never runs it: it links much of the standard library.
package main

import (
	"encoding/json"
	"go/format"
	"os"
	"regexp"
	"sort"
	"text/template"
)

func keys[K comparable, V any](all map[K]V) (found []K) {
	for key := range all {
		found = append(found, key)
	}
	return
}

func main() {
	text, _ := os.ReadFile(os.Args[1])
	text, _ = format.Source(text)
	counts := map[string]int{}
	for _, word := range regexp.MustCompile(`\w+`).FindAll(text, -1) {
		counts[string(word)]++
	}
	words := keys(counts)
	sort.Strings(words)
	json.NewEncoder(os.Stdout).Encode(counts)
	template.Must(template.New("").Parse(os.Args[2])).Execute(os.Stdout, words)
}
