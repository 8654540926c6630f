package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab/proxy"
)

// DrydockOptions says how drydock is run.
type DrydockOptions struct {
	// Replicas is 1 by default. With more, they elect a leader.
	Replicas int
	// Flags come after the lab's own, and so override them.
	Flags []string
	// Env is added to the environment, as NAME=value.
	Env []string
	// Unregistered leaves out the ExtensionConfig, until Register is called.
	Unregistered bool
	// AllNamespaces leaves the ExtensionConfig's selector as it is shipped. It takes a lab with no other scenario.
	AllNamespaces bool
}

// Drydock is the real program, run for one namespace under the shipped roles.
type Drydock struct {
	// Replica is the first of Replicas.
	*Replica
	Replicas []*Replica
	// Name is that of the ExtensionConfig, which ends the name of each handler in a ClusterClass.
	Name string
	// ServiceURL leads to any replica that runs, as a Service would.
	ServiceURL string
	// Proxy is drydock's way to the management cluster.
	Proxy *proxy.Proxy

	scenario      *Scenario
	service       *service
	allNamespaces bool
}

// StartDrydock starts drydock and waits until it is ready and Cluster API has discovered its hooks.
// A scenario may run more than one; the first becomes its Drydock.
func (s *Scenario) StartDrydock(ctx context.Context, options DrydockOptions) (*Drydock, error) {
	if s.Lab.real != nil {
		return s.installDrydock(ctx, options)
	}
	binary, err := s.Lab.DrydockBinary()
	if err != nil {
		return nil, err
	}
	d := &Drydock{scenario: s, Name: s.Namespace, allNamespaces: options.AllNamespaces}
	s.mu.Lock()
	if s.drydocks = append(s.drydocks, d); len(s.drydocks) == 1 {
		s.Drydock = d
	} else {
		d.Name += fmt.Sprint("-", len(s.drydocks))
	}
	s.mu.Unlock()

	// A link keeps this build for a later Start, whatever is built meanwhile.
	if link := filepath.Join(s.Dir, "drydock"); os.Link(binary, link) == nil {
		binary = link
	}
	kubeconfig, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	flags := []string{"--kubeconfig=" + kubeconfig, "--namespace=" + s.Namespace}
	if options.Replicas > 1 {
		flags = append(flags, "--leader-elect", "--leader-elect-namespace="+s.Namespace)
	}
	for i := range max(1, options.Replicas) {
		r, err := s.newReplica(fmt.Sprintf("drydock-%s-%d", d.Name, i), binary, slices.Concat(flags, options.Flags), options.Env)
		if err != nil {
			return nil, err
		}
		d.Replicas = append(d.Replicas, r)
		d.Replica = d.Replicas[0]
		if err := r.Start(ctx); err != nil {
			return nil, err
		}
	}
	if d.service, err = newService(d.Replicas); err != nil {
		return nil, err
	}
	d.ServiceURL = "https://" + d.service.listener.Addr().String()
	if options.Unregistered {
		return d, nil
	}
	return d, d.Register(ctx)
}

// connect grants a new user the shipped roles, and returns a kubeconfig that acts as that user.
func (d *Drydock) connect(ctx context.Context) (string, error) {
	s, user := d.scenario, "drydock-"+d.Name
	if err := d.grantRoles(ctx, user); err != nil {
		return "", err
	}
	credentials, err := s.Lab.ca.Issue(user)
	if err != nil {
		return "", err
	}
	upstream := rest.AnonymousClientConfig(s.Config)
	upstream.CertData, upstream.KeyData = credentials.Cert, credentials.Key
	if d.Proxy, err = proxy.New(upstream); err != nil {
		return "", err
	}
	kubeconfig, err := d.Proxy.Kubeconfig(s.Namespace)
	if err != nil {
		return "", err
	}
	path := filepath.Join(s.Dir, user+".kubeconfig")
	return path, os.WriteFile(path, kubeconfig, 0o600)
}

func (d *Drydock) grantRoles(ctx context.Context, user string) error {
	s := d.scenario
	var roles []client.Object
	for _, file := range []string{"role.yaml", "leader_election_role.yaml"} {
		objects, err := readManifests(filepath.Join(s.Lab.Root, "config", "rbac", file))
		if err != nil {
			return err
		}
		if roles = append(roles, objects...); len(roles) == 0 {
			return errors.New("config/rbac/role.yaml is missing; run make generate")
		}
	}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName, Name: user}}
	for i, role := range roles {
		name := fmt.Sprint(user, "-", i)
		var err error
		switch role := role.(type) {
		case *rbacv1.ClusterRole:
			err = create(ctx, s.Client, &rbacv1.ClusterRole{ObjectMeta: s.sharedMeta(name), Rules: role.Rules},
				&rbacv1.ClusterRoleBinding{ObjectMeta: s.sharedMeta(name), Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name}})
		case *rbacv1.Role:
			err = create(ctx, s.Client, &rbacv1.Role{ObjectMeta: s.Meta(name), Rules: role.Rules},
				&rbacv1.RoleBinding{ObjectMeta: s.Meta(name), Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ShippedSelector returns the namespaceSelector of the ExtensionConfig in config/.
func (l *Lab) ShippedSelector() (*metav1.LabelSelector, error) {
	path := filepath.Join(l.Root, "config", "extension", "extension-config.yaml")
	objects, err := readManifests(path)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		if config, ok := o.(*runtimev1.ExtensionConfig); ok && config.Spec.NamespaceSelector != nil {
			return config.Spec.NamespaceSelector, nil
		}
	}
	return nil, fmt.Errorf("%s has no ExtensionConfig with a namespaceSelector", path)
}

// Register creates the ExtensionConfig and waits for Discovery. It has the shipped selector, narrowed to the
// scenario's namespace as a shard's would be.
func (d *Drydock) Register(ctx context.Context) error {
	s := d.scenario
	selector, err := s.Lab.ShippedSelector()
	if err != nil {
		return err
	}
	if !d.allNamespaces {
		metav1.AddLabelToSelector(selector, corev1.LabelMetadataName, s.Namespace)
	}
	config := &runtimev1.ExtensionConfig{
		ObjectMeta: s.sharedMeta(d.Name),
		Spec: runtimev1.ExtensionConfigSpec{
			ClientConfig:      runtimev1.ClientConfig{URL: d.ServiceURL, CABundle: s.Lab.ca.Cert},
			NamespaceSelector: selector,
		},
	}
	if err := s.Client.Create(ctx, config); err != nil {
		return err
	}
	return Until(ctx, "Cluster API to discover drydock", func(ctx context.Context) error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(config), config); err != nil {
			return err
		}
		if !conditions.IsTrue(config, runtimev1.ExtensionConfigDiscoveredCondition) {
			return fmt.Errorf("its conditions are %v", config.Status.Conditions)
		}
		return nil
	})
}

// Forbidden returns the requests that the shipped roles did not allow, each once.
func (d *Drydock) Forbidden() []string {
	if d.Proxy == nil {
		return nil
	}
	var refused []string
	for _, r := range d.Proxy.Requests(proxy.Match{}) {
		if r.Status == http.StatusForbidden && !r.Injected {
			refused = append(refused, r.String())
		}
	}
	slices.Sort(refused)
	return slices.Compact(refused)
}

func (d *Drydock) close() {
	for _, r := range d.Replicas {
		r.Kill()
	}
	if d.service != nil {
		d.service.close()
	}
	if d.Proxy != nil {
		d.Proxy.Close()
	}
	_ = os.Remove(filepath.Join(d.scenario.Dir, "drydock")) // There may be no link.
}
