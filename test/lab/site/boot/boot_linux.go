package boot

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/capi-drydock/drydock/test/lab/internal/userns"
)

// Init is the first process of a machine whose disk is the folder root. It returns only if the machine fails.
func Init(root string) error {
	if err := userns.Check(); err != nil {
		return err
	}
	if os.Getpid() != 1 {
		return errors.New("boot must be the first process of a PID namespace")
	}
	config, err := readConfig(root)
	if err != nil {
		return err
	}
	if err := errors.Join(unix.Sethostname([]byte(config.Name)), connect(config)); err != nil {
		return fmt.Errorf("setting up the network: %w", err)
	}
	if err := mountDisk(root, config); err != nil {
		return fmt.Errorf("mounting the disk: %w", err)
	}
	// This process collects every orphan, so the one that waits for its own children must be another.
	services, err := os.StartProcess(Program, []string{Program}, &os.ProcAttr{
		Env: []string{"PATH=/usr/local/bin", "HOME=/root"}, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
	})
	if err != nil {
		return err
	}
	for {
		if pid, _ := unix.Wait4(-1, nil, 0, nil); pid == services.Pid {
			return errors.New("the services have ended")
		}
	}
}

func readConfig(root string) (Config, error) {
	var config Config
	data, err := os.ReadFile(filepath.Join(root, ConfigFile))
	if err != nil {
		return config, err
	}
	return config, json.Unmarshal(data, &config)
}

func connect(config Config) error {
	// The site can plug the link in only once this process exists.
	link, err := netlink.LinkByName(Interface)
	for errors.As(err, &netlink.LinkNotFoundError{}) {
		time.Sleep(20 * time.Millisecond)
		link, err = netlink.LinkByName(Interface)
	}
	if err != nil {
		return err
	}
	return errors.Join(
		netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}),
		netlink.AddrAdd(link, &netlink.Addr{IPNet: netlink.NewIPNet(net.IP(config.Address.AsSlice()))}),
		netlink.LinkSetUp(link),
		netlink.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Gw: config.Gateway.AsSlice(), Flags: int(netlink.FLAG_ONLINK)}),
		os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0),
	)
}

// mountDisk makes root the machine's root, after which it sees no other file of the host than /dev and /sys.
func mountDisk(root string, config Config) error {
	mount := func(source, target, kind string, flags uintptr) error {
		target = filepath.Join(root, target)
		if err := errors.Join(os.MkdirAll(target, 0o755), unix.Mount(source, target, kind, flags, "")); err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		return nil
	}
	const bind = unix.MS_BIND | unix.MS_REC
	errs := []error{
		unix.Mount("", "/", "", unix.MS_PRIVATE|unix.MS_REC, ""),
		mount(root, "/", "", bind),
		mount("proc", "/proc", "proc", 0),
		mount("tmpfs", "/run", "tmpfs", 0),
		mount("/dev", "/dev", "", bind),
		mount("/sys", "/sys", "", bind),
	}
	for target, source := range config.Mounts {
		errs = append(errs, mount(source, target, "", bind))
	}
	if err := errors.Join(append(errs, os.Chdir(root))...); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/")); err != nil {
		return err
	}
	// The kernel has one boot ID for all namespaces, and the kubelet tells a reboot by it.
	id, err := os.ReadFile("/proc/sys/kernel/random/uuid")
	return errors.Join(err,
		os.WriteFile("/run/boot_id", id, 0o644),
		unix.Mount("/run/boot_id", "/proc/sys/kernel/random/boot_id", "", unix.MS_BIND, ""),
		unix.Mount("", "/", "", unix.MS_SHARED|unix.MS_REC, ""),
	)
}
