//go:build !linux

package process

import "syscall"

// Without a parent-death signal the program stays in its parent's group, where Ctrl-C reaches it.
func dieWithParent(uintptr) *syscall.SysProcAttr {
	return nil
}
