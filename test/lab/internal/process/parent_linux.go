package process

import "syscall"

// A group of its own keeps Ctrl-C from the program, so that its parent can still clean up with it.
func dieWithParent(namespaces uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true, Cloneflags: namespaces}
}
