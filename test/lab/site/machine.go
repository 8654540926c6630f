package site

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/capi-drydock/drydock/test/lab/internal/process"
	"github.com/capi-drydock/drydock/test/lab/site/boot"
)

// MachineSpec describes a machine.
type MachineSpec struct {
	// Name is the host name, and so the Node's.
	Name string
	// Version is that of Kubernetes, and must be in the kit.
	Version string
	// ControlPlane adds the images of the control plane.
	ControlPlane bool
	// Images are more of the kit's, besides those that every machine has.
	Images []string
	// UserData is a cloud-config, for the first boot.
	UserData     []byte
	KubeletFlags []string
	// LogDir becomes the machine's /var/log, and also gets its console.
	LogDir string
}

// Machine is a disk and, while it is on, a PID, mount, network, UTS and IPC namespace.
type Machine struct {
	config     boot.Config
	disk, link string
	init       *process.Process

	mu       sync.Mutex
	power    context.Context // Done while the machine is off.
	cutPower context.CancelFunc
}

// NewMachine makes a machine that is off.
func (s *Site) NewMachine(spec MachineSpec) (*Machine, error) {
	if _, err := boot.ParseCloudConfig(spec.UserData); err != nil {
		return nil, err
	}
	number := s.machines.Add(1) + 1
	if number > 254 {
		return nil, errors.New("the site has run out of addresses for machines")
	}
	address := netip.AddrFrom4([4]byte{10, 99, 0, byte(number)})
	m := &Machine{disk: filepath.Join(s.Kit, "disks", fmt.Sprint(number)), link: fmt.Sprint("machine", number), config: boot.Config{
		Name: spec.Name, Address: address, Gateway: Address,
		Pods:         netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 244, byte(number), 0}), 24),
		Mounts:       map[string]string{"/var/log": spec.LogDir, VolumesPath: s.Volumes()},
		KubeletFlags: append([]string{"--node-ip=" + address.String(), "--cluster-dns=" + Address.String()}, spec.KubeletFlags...),
	}}
	m.init = &process.Process{Path: m.disk + boot.Program, Args: []string{m.disk}, LogFile: filepath.Join(spec.LogDir, "console.log"), Namespaces: machineNamespaces}
	m.power, m.cutPower = context.WithCancel(context.Background())
	m.cutPower()
	return m, errors.Join(os.MkdirAll(spec.LogDir, 0o755), s.install(m.disk, spec), m.configure(spec.UserData))
}

// install fills a disk with hard links into the kit, which take neither time nor memory.
func (s *Site) install(disk string, spec MachineSpec) error {
	for _, dir := range []string{systemDir, nodeDir(spec.Version)} {
		if err := linkTree(filepath.Join(s.Kit, dir), disk); err != nil {
			return fmt.Errorf("installing a machine of version %s: %w", spec.Version, err)
		}
	}
	images := append([]string{boot.PauseImage, appImage, EtcdImage, kubernetesImage("kube-proxy", spec.Version)}, spec.Images...)
	if spec.ControlPlane {
		for _, program := range controlPlanePrograms {
			images = append(images, kubernetesImage(program, spec.Version))
		}
	}
	for _, image := range images {
		archive, err := s.archive(image)
		if err != nil {
			return err
		}
		if err := linkTree(archive, filepath.Join(disk, boot.ImageDir, filepath.Base(archive))); err != nil {
			return err
		}
	}
	return errors.Join(
		os.Symlink("busybox", filepath.Join(disk, binDir, "sh")),
		os.Mkdir(filepath.Join(disk, "tmp"), 0o755),
		os.MkdirAll(filepath.Join(disk, "etc", "kubernetes", "manifests"), 0o755),
		os.Symlink("/run", filepath.Join(disk, "var", "run")),
	)
}

func linkTree(source, target string) error {
	return filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		link := target + file[len(source):]
		// The programs of two folders may need the same library.
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Link(file, link)); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}

func (m *Machine) configure(userData []byte) error {
	config, err := json.Marshal(m.config)
	for path, content := range map[string]string{
		boot.ConfigFile:    string(config),
		boot.UserDataFile:  string(userData),
		"/etc/hosts":       localhost + m.config.Address.String() + " " + m.config.Name + "\n",
		"/etc/resolv.conf": "",
		"/etc/machine-id":  rand.Text() + "\n",
		"/etc/passwd":      "root:x:0:0::/root:/usr/local/bin/sh\n",
		"/etc/group":       "root:x:0:\n",
		"/etc/os-release":  "PRETTY_NAME=\"drydock lab\"\n",
	} {
		err = errors.Join(err, boot.File{Path: path, Content: content}.Write(m.disk))
	}
	return err
}

// Address is the machine's, for as long as it exists.
func (m *Machine) Address() netip.Addr {
	return m.config.Address
}

// PowerOn boots the machine from its disk, with a new boot ID, unless it is on. It does not wait.
func (m *Machine) PowerOn() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.power.Err() == nil {
		return nil
	}
	if err := m.init.Start(); err != nil {
		return err
	}
	m.power, m.cutPower = context.WithCancel(context.Background())
	return plug(m.link, m.init.PID(), m.config)
}

// PowerOff ends all of the machine's processes at once. None gets to tell anyone.
func (m *Machine) PowerOff() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := unplug(m.link)
	m.cutPower()
	m.init.End(syscall.SIGKILL)
	return err
}

// Destroy switches the machine off and removes its disk. Its logs stay.
func (m *Machine) Destroy() error {
	return errors.Join(m.PowerOff(), os.RemoveAll(m.disk))
}

func (m *Machine) powered() context.Context {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.power
}

// Failure says why a machine that should be on is not, or returns nil.
func (m *Machine) Failure() error {
	if m.init.PID() != 0 || m.powered().Err() != nil {
		return nil
	}
	return fmt.Errorf("machine %s has failed; the end of %s:\n%s", m.config.Name, m.init.LogFile, m.init.Tail(20))
}
