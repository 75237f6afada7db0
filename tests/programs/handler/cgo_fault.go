// Keeps the runtime's signal handling busy, recovers from a nil pointer, and then faults in C.
package main

/*
#include <pthread.h>
#include <signal.h>
static int *volatile null_pointer;
__attribute__((noinline)) static void fault(void) { *null_pointer = 1; }
static void *get_signal(void *unused) { raise(SIGURG); return unused; }
static void signal_foreign_thread(void) {
	pthread_t thread;
	pthread_create(&thread, NULL, get_signal, NULL);
	pthread_join(thread, NULL);
}
*/
import "C"

import "runtime"

var nowhere *int
var sum int

func recovers() {
	defer func() { println("recovered", recover() != nil) }()
	*nowhere = 1
}

func main() {
	// Only a signal can stop these for the collector.
	for i := 0; i < 3; i++ {
		go func() {
			for {
				sum++
			}
		}()
	}
	for i := 0; i < 5; i++ {
		runtime.GC()
	}
	recovers()
	C.signal_foreign_thread()
	C.fault()
}
