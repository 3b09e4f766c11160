package main

import "sync"

func passTokens(seats, tokens, laps int) float64 {
	ring := make([]chan struct{}, seats)
	for i := range ring {
		ring[i] = make(chan struct{}, tokens)
		if i%(seats/tokens) == 0 {
			ring[i] <- struct{}{}
		}
	}
	return runAll(seats, func(me int) {
		for i := 0; i < laps*tokens; i++ {
			ring[(me+1)%seats] <- <-ring[me]
		}
	}) / float64(laps*tokens*seats)
}

func handoff(size int) float64 {
	return passTokens(2, 1, size)
}

func ring(size int) float64 {
	return passTokens(1000, 10, size)
}

func queue(size int) float64 {
	const pairs = 64
	slots := make(chan int, 16)
	return runAll(2*pairs, func(me int) {
		for i := 0; i < size; i++ {
			if me%2 == 1 {
				slots <- i
			} else {
				<-slots
			}
		}
	}) / float64(pairs*size)
}

func mutex(size int) float64 {
	var lock sync.Mutex
	total := 0
	elapsed := runAll(64, func(int) {
		for i := 0; i < size; i++ {
			lock.Lock()
			total++
			lock.Unlock()
		}
	})
	return elapsed / float64(total)
}
