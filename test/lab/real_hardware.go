package lab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/capi-drydock/drydock/test/lab/internal/process"
	"github.com/capi-drydock/drydock/test/lab/site"
)

// hardware is all that a real lab runs in its site, besides Cluster API.
type hardware struct {
	site *site.Site
	dir  string
	// balancer is the endpoint of the workload cluster's control plane.
	balancer *site.Balancer
	// kubeProxy lets the site's programs reach the workload cluster's Services.
	kubeProxy process.Process
	// dns answers the workload cluster's pods, if a spec has started it.
	dns process.Process
	// These are on the disks of the workload cluster's machines, besides the usual ones.
	workerImages, controlPlaneImages []string

	mu       sync.Mutex
	machines map[string]*site.Machine
}

func (h *hardware) boot(spec site.MachineSpec) (*site.Machine, error) {
	spec.LogDir = filepath.Join(h.dir, "machines", spec.Name)
	machine, err := h.site.NewMachine(spec)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	h.machines[spec.Name] = machine
	h.mu.Unlock()
	return machine, machine.PowerOn()
}

func (h *hardware) machine(name string) *site.Machine {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.machines[name]
}

// Create boots a machine of the workload cluster, unless it exists.
func (h *hardware) Create(spec site.MachineSpec) error {
	if h.machine(spec.Name) != nil {
		return nil
	}
	spec.Images = h.workerImages
	if spec.ControlPlane {
		spec.Images = h.controlPlaneImages
	}
	machine, err := h.boot(spec)
	if err == nil && spec.ControlPlane {
		h.balancer.Add(machine)
	}
	return err
}

// Destroy removes a machine, if it exists.
func (h *hardware) Destroy(name string) error {
	h.mu.Lock()
	machine := h.machines[name]
	delete(h.machines, name)
	h.mu.Unlock()
	if machine == nil {
		return nil
	}
	return machine.Destroy()
}

// failures describes the machines that should be on, and are not.
func (h *hardware) failures() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var err error
	for _, machine := range h.machines {
		err = errors.Join(err, machine.Failure())
	}
	return err
}

// until is Until, and gives up at once if a machine fails.
func (h *hardware) until(ctx context.Context, what string, check func(context.Context) error) error {
	var failure error
	err := Until(ctx, what, func(ctx context.Context) error {
		if failure = h.failures(); failure != nil {
			return nil
		}
		return check(ctx)
	})
	return errors.Join(err, failure)
}

func (h *hardware) close() error {
	h.kubeProxy.End(syscall.SIGKILL)
	h.dns.End(syscall.SIGKILL)
	err := h.balancer.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, machine := range h.machines {
		err = errors.Join(err, machine.Destroy())
	}
	return err
}

// ErrNoMachine is the error for the power of a node whose machine has been destroyed, or never was.
var ErrNoMachine = errors.New("it has no machine")

func (c *Cluster) realMachine(node string) (*site.Machine, error) {
	if c.Scenario.Lab.real == nil {
		return nil, errors.New("only the real lab has machines to switch")
	}
	if machine := c.Scenario.Lab.real.machine(node); machine != nil {
		return machine, nil
	}
	return nil, fmt.Errorf("node %s: %w", node, ErrNoMachine)
}

// PowerOff cuts the power of a node in the real lab.
func (c *Cluster) PowerOff(node string) error {
	machine, err := c.realMachine(node)
	if err != nil {
		return err
	}
	return machine.PowerOff()
}

// PowerOn boots a node of the real lab again, from its disk. It does not wait.
func (c *Cluster) PowerOn(node string) error {
	machine, err := c.realMachine(node)
	if err != nil {
		return err
	}
	return machine.PowerOn()
}
