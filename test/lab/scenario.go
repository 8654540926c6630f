package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/capi-drydock/drydock/test/lab/provider"
)

const (
	// scenarioLabel marks all that a scenario has outside its namespace, on both API servers.
	scenarioLabel = "lab.drydock.dev/scenario"
	// clusterLabel tells the clusters' objects apart on the workload API server.
	clusterLabel = "lab.drydock.dev/cluster"
	// ownerAnnotation holds the ID of the process that runs a scenario.
	ownerAnnotation = "lab.drydock.dev/pid"
)

// Scenario is one namespace of the management cluster, with its own provider, drydock and clusters.
// These live in the process that made the scenario.
type Scenario struct {
	// API is the management cluster. Kubectl defaults to the scenario's namespace; Client does not.
	API
	Lab       *Lab
	Namespace string
	// Dir holds the scenario's logs and kubeconfigs.
	Dir string
	// Drydock is set by StartDrydock.
	Drydock *Drydock

	provider *provider.Provider
	log      *os.File

	mu       sync.Mutex
	clusters []*Cluster
	drydocks []*Drydock
}

// NewScenario creates a namespace that begins with name, of at most 20 characters.
func (l *Lab) NewScenario(ctx context.Context, name string) (*Scenario, error) {
	s := &Scenario{API: l.Management, Lab: l, Namespace: name + "-" + rand.String(5)}
	s.Dir = filepath.Join(l.Dir, "scenarios", s.Namespace)
	s.Kubeconfig = filepath.Join(s.Dir, "management.kubeconfig")
	kubeconfig, err := l.ca.Kubeconfig(s.Config.Host, s.Namespace, "admin", "system:masters")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(s.Dir, 0o700), os.WriteFile(s.Kubeconfig, kubeconfig, 0o600)); err != nil {
		return nil, err
	}
	namespace := &corev1.Namespace{ObjectMeta: s.sharedMeta(s.Namespace)}
	namespace.Annotations = map[string]string{ownerAnnotation: strconv.Itoa(os.Getpid())}
	if err := s.Client.Create(ctx, namespace); err != nil {
		return nil, err
	}
	if s.log, err = os.Create(filepath.Join(s.Dir, "provider.log")); err != nil {
		return nil, err
	}
	if err := s.startProvider(); err != nil {
		return nil, errors.Join(err, s.log.Close())
	}
	return s, nil
}

func (s *Scenario) startProvider() (err error) {
	log := funcr.New(func(_, line string) { _, _ = fmt.Fprintln(s.log, line) }, funcr.Options{LogTimestamp: true})
	s.provider, err = provider.Start(s.Config, s.Client, s.Namespace, log)
	return err
}

// Meta names an object in the scenario's namespace.
func (s *Scenario) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
}

func (s *Scenario) sharedMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{scenarioLabel: s.Namespace}}
}

func (s *Scenario) parts() ([]*Drydock, []*Cluster) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.drydocks), slices.Clone(s.clusters)
}

// StopProvider ends the provider for good, so that no machine is made and no node's lease is renewed.
func (s *Scenario) StopProvider() {
	s.provider.Stop()
}

// Stop ends all that runs for the scenario, and leaves its objects. That will do in a lab which is about to be closed.
func (s *Scenario) Stop() error {
	drydocks, clusters := s.parts()
	for _, d := range drydocks {
		d.close()
	}
	s.StopProvider()
	if s.Lab.real == nil {
		for _, c := range clusters {
			c.close()
		}
	}
	return s.log.Close()
}

// Close removes all of the scenario, whatever state it is in. The logs stay in Dir.
func (s *Scenario) Close(ctx context.Context) error {
	if s.Lab.real != nil {
		return s.Stop() // The rest goes with the lab, which has only this scenario.
	}
	return errors.Join(s.Stop(), s.Lab.remove(ctx, s.Namespace))
}
