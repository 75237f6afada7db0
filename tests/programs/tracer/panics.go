// Recovers from a nil dereference, and then ends as its argument says.
package main

import "os"

var nowhere *int

//go:noinline
func store() { *nowhere = 1 }

//go:noinline
func grow(depth int) int {
	var room [128]int
	if depth > 0 {
		room[depth%128] = grow(depth - 1)
	}
	return room[0]
}

//go:noinline
func recovers() {
	defer func() { recover() }()
	store()
}

// The deferred call moves the goroutine to a larger stack before the process ends.
//
//go:noinline
func fails() {
	defer grow(500)
	store()
}

func main() {
	recovers()
	if os.Args[1] == "fault" {
		fails()
	}
	os.Exit(2)
}
