// Package boot is the init system of a real machine. It mounts the disk, sets up the network, runs
// the bootstrap data once, and keeps containerd and the kubelet running.
package boot

import "net/netip"

// Where a machine's disk has what boot reads.
const (
	Program      = "/usr/local/bin/boot"
	ConfigFile   = "/etc/machine.json"
	UserDataFile = "/var/lib/cloud/user-data"
	// ImageDir holds archives, which containerd imports at the first boot.
	ImageDir = "/var/lib/images"
)

const (
	// Interface is a machine's end of its link to the site.
	Interface = "eth0"
	// PauseImage is the image of every pod's sandbox.
	PauseImage = "lab.test/pause:lab"
)

// Config describes one machine.
type Config struct {
	Name             string
	Address, Gateway netip.Addr
	Pods             netip.Prefix
	// Mounts maps folders of the machine to folders of the site.
	Mounts       map[string]string
	KubeletFlags []string
}
