package main

import (
	"os"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"
)

func spawn(batches int) float64 {
	var finished atomic.Int64
	elapsed := 0.0
	for i := 0; i < batches; i++ {
		elapsed += runAll(100, func(int) { finished.Add(1) })
	}
	return elapsed / float64(finished.Load())
}

func sleep(size int) float64 {
	const sleepers = 2000
	runAll(sleepers, func(int) {
		for i := 0; i < size; i++ {
			time.Sleep(20 * time.Millisecond)
		}
	})
	return cpuNanos() / float64(sleepers*size)
}

func footprint() (bytes float64) {
	status, err := os.ReadFile("/proc/self/status")
	check(err)
	for _, match := range regexp.MustCompile(`Vm(?:RSS|PTE):\s+(\d+)`).FindAllSubmatch(status, -1) {
		kib, err := strconv.Atoi(string(match[1]))
		check(err)
		bytes += float64(kib) * 1024
	}
	return bytes
}

func park(count int) {
	never := make(chan struct{})
	startAll(count, func(int) { <-never })
}

func parked(size int) float64 {
	before := footprint()
	park(size)
	return (footprint() - before) / float64(size)
}
