package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// hasUsage tells whether a worker's CPU time and memory can be read.
const hasUsage = runtime.GOOS == "linux"

// cpuTime returns the user and system time of all of a process's threads, or
// zero without hasUsage.
func cpuTime(pid int) (time.Duration, error) {
	if !hasUsage {
		return 0, nil
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, fmt.Errorf("read the worker's CPU time: %w", err)
	}
	// By proc_pid_stat(5), counting from the end of the command's name, which may hold spaces.
	const userField, systemField, tick = 11, 12, 10 * time.Millisecond
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var total time.Duration
	for _, field := range []int{userField, systemField} {
		ticks, err := strconv.Atoi(fields[field])
		if err != nil {
			return 0, err
		}
		total += time.Duration(ticks) * tick
	}
	return total, nil
}

// cpuFigures starts a run's figures with its CPU time an event.
func cpuFigures(spent time.Duration, events int) figures {
	if !hasUsage {
		return figures{}
	}
	return figures{cpuPerEvent: float64(spent.Microseconds()) / float64(events)}
}
