//go:build !linux

package site

import (
	"context"
	"errors"
	"net/netip"
	"os/exec"

	"github.com/capi-drydock/drydock/test/lab/site/boot"
)

const machineNamespaces = 0

var errNotLinux = errors.New("the real lab needs Linux")

func supported(context.Context) error                      { return errNotLinux }
func command(context.Context, string, ...string) *exec.Cmd { return &exec.Cmd{Err: errNotLinux} }
func handOver(...string) error                             { return errNotLinux }
func furnish(string, string) error                         { return errNotLinux }
func plug(string, int, boot.Config) error                  { return errNotLinux }
func unplug(string) error                                  { return errNotLinux }

// Route needs Linux.
func Route(netip.Prefix, netip.Addr) error { return errNotLinux }

// RouteToProxy needs Linux.
func RouteToProxy(netip.Prefix) error { return errNotLinux }
