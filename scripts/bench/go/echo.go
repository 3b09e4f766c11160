package main

import (
	"fmt"
	"net"
	"sync/atomic"
)

func echoOnce(conn net.Conn, message []byte) bool {
	length, err := conn.Read(message)
	if err != nil {
		return false
	}
	_, err = conn.Write(message[:length])
	check(err)
	return true
}

func echo(size int) float64 {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	conns := make([]net.Conn, size)
	for i := range conns {
		conns[i], err = listener.Accept()
		check(err)
	}

	var greeted, closed, served atomic.Int64
	var loadBegan, loadEnded float64
	runAll(size, func(me int) {
		message := make([]byte, 64)
		echoOnce(conns[me], message)
		if greeted.Add(1) == int64(size) {
			loadBegan = cpuNanos()
		}
		var count int64
		for echoOnce(conns[me], message) {
			count++
		}
		if closed.Add(1) == 1 {
			loadEnded = cpuNanos()
		}
		served.Add(count)
	})
	return (loadEnded - loadBegan) / float64(served.Load())
}
