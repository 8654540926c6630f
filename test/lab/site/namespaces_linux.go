package site

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"syscall"

	"github.com/vishvananda/netlink"

	"github.com/capi-drydock/drydock/test/lab/site/boot"
)

const (
	// firstID is the site's root on the host, if root starts it. No account has such an ID.
	firstID = 1_900_000_000

	machineNamespaces = syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC
)

// command runs a program as the root of a new site, who is nobody special on the host.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	if os.Getuid() != 0 {
		// Only a setuid helper can give a user more IDs than their own, and pods need some.
		return exec.CommandContext(ctx, "unshare", append([]string{"--map-root-user", "--map-auto", "--net", "--mount", "--pid", "--kill-child", program}, args...)...)
	}
	ids := []syscall.SysProcIDMap{{HostID: firstID, Size: 65536}}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true,
		Credential: &syscall.Credential{},
	}
	return cmd
}

func supported(ctx context.Context) error {
	if out, err := command(ctx, "true").CombinedOutput(); err != nil {
		return fmt.Errorf("the real lab needs user namespaces, and cannot make one: %w: %s\n"+
			"Check the sysctls user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns. "+
			"A user other than root also needs the package uidmap, and 65536 IDs in /etc/subuid and /etc/subgid", err, bytes.TrimSpace(out))
	}
	return nil
}

// handOver gives files to the site's root.
func handOver(paths ...string) (err error) {
	if os.Getuid() != 0 {
		return nil
	}
	for _, path := range paths {
		err = errors.Join(err, os.Chown(path, firstID, firstID))
	}
	return err
}

// furnish gives a new site its mounts and its address.
func furnish(memory, hosts string) error {
	if os.Getpid() != 1 {
		return errors.New(dirVariable + " is set, but this is not the first process of a site")
	}
	if err := errors.Join(
		syscall.Mount("", "/", "", syscall.MS_PRIVATE|syscall.MS_REC, ""),
		syscall.Mount("proc", "/proc", "proc", 0, ""),
		os.Mkdir(memory, 0o755),
		syscall.Mount("tmpfs", memory, "tmpfs", 0, "mode=755,size=90%"),
	); err != nil {
		return err
	}
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(hosts, []byte(localhost), 0o644),
		syscall.Mount(hosts, "/etc/hosts", "", syscall.MS_BIND, ""),
		netlink.LinkSetUp(loopback),
		netlink.AddrAdd(loopback, &netlink.Addr{IPNet: network(netip.PrefixFrom(Address, 32))}),
		os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0),
	)
}

func network(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), 32)}
}

// plug links the site to the machine whose first process is pid. The site routes between all machines.
func plug(name string, pid int, config boot.Config) error {
	link := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: boot.Interface, PeerNamespace: netlink.NsPid(pid), PeerTxQLen: -1}
	link.Name = name
	if err := netlink.LinkAdd(link); err != nil {
		return err
	}
	return errors.Join(
		netlink.LinkSetUp(link),
		netlink.RouteAdd(&netlink.Route{LinkIndex: link.Index, Dst: network(netip.PrefixFrom(config.Address, 32)), Scope: netlink.SCOPE_LINK, Src: Address.AsSlice()}),
		Route(config.Pods, config.Address),
	)
}

func unplug(name string) error {
	link, err := netlink.LinkByName(name)
	if errors.As(err, &netlink.LinkNotFoundError{}) {
		return nil // It went with a machine that failed.
	}
	if err != nil {
		return err
	}
	return netlink.LinkDel(link)
}

// Route sends the site's traffic for some addresses to a machine, for as long as that is on.
func Route(addresses netip.Prefix, machine netip.Addr) error {
	return netlink.RouteReplace(&netlink.Route{Dst: network(addresses), Gw: machine.AsSlice(), Src: Address.AsSlice()})
}

// RouteToProxy lets the site's programs send to addresses that only a kube-proxy in the site knows.
func RouteToProxy(addresses netip.Prefix) error {
	// Without a route nothing is sent, and so nothing rewritten. This link leads nowhere.
	link := &netlink.Bridge{LinkAttrs: netlink.NewLinkAttrs()}
	link.Name = "services"
	if err := errors.Join(unplug(link.Name), netlink.LinkAdd(link)); err != nil {
		return err
	}
	return errors.Join(netlink.LinkSetUp(link), netlink.RouteAdd(&netlink.Route{LinkIndex: link.Index, Dst: network(addresses), Src: Address.AsSlice()}))
}
