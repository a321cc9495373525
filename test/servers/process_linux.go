package servers

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

func dieWithParent(attributes *syscall.SysProcAttr, signal syscall.Signal) {
	attributes.Pdeathsig = signal
}

// PeakMemory returns the most resident memory, in bytes, that the running
// server's main process has held.
func (p *process) PeakMemory() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int64
	if _, err := fmt.Sscan(peak, &kilobytes); err != nil {
		return 0, fmt.Errorf("read the peak memory of %s: %w", p.name, err)
	}
	return kilobytes << 10, nil
}
