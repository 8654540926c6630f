package lab

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/capi-drydock/drydock/test/lab/provider"
)

// imageVariable is the ClusterClass variable that ChangeTemplate sets.
const imageVariable = "image"

// manifest collects a cluster's objects, in the order in which they are created.
type manifest struct {
	*Cluster
	list []client.Object
}

// objects returns the Cluster, and all the objects including it.
func (c *Cluster) objects(endpoint clusterv1.APIEndpoint) (*clusterv1.Cluster, []client.Object) {
	m := &manifest{Cluster: c}
	cluster := &clusterv1.Cluster{ObjectMeta: c.Scenario.Meta(c.Name)}
	cluster.Labels = c.spec.Labels
	cluster.Spec.ControlPlaneEndpoint = endpoint
	if c.spec.NoClusterClass {
		m.byHand(cluster)
	} else {
		m.byClass(cluster)
	}
	if c.spec.HealthCheckSeconds > 0 {
		m.add(m.healthCheck())
	}
	return cluster, m.list
}

// added is an object of the manifest, for others to refer to.
type added struct {
	kind schema.GroupVersionKind
	name string
}

func (m *manifest) add(o client.Object) added {
	m.list = append(m.list, o)
	kind, err := apiutil.GVKForObject(o, Scheme)
	utilruntime.Must(err)
	return added{kind, o.GetName()}
}

func (a added) ref() clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: a.kind.Group, Kind: a.kind.Kind, Name: a.name}
}

func (a added) classRef() clusterv1.ClusterClassTemplateReference {
	return clusterv1.ClusterClassTemplateReference{APIVersion: a.kind.GroupVersion().String(), Kind: a.kind.Kind, Name: a.name}
}

func (m *manifest) meta(group string) metav1.ObjectMeta {
	return m.Scenario.Meta(m.Name + "-" + group)
}

func (m *manifest) object(kind provider.Kind, group string, spec provider.Spec) added {
	return m.add(kind.New(m.Scenario.Namespace, m.meta(group).Name, spec))
}

func (m *manifest) template(kind provider.Kind, group string, spec provider.Spec) added {
	return m.object(kind.Template(), group, provider.Spec{Template: &provider.Template{Spec: spec}})
}

func (m *manifest) bootstrapTemplate(g Group) added {
	if !g.Kubeadm {
		return m.template(provider.Config, g.Name, provider.Spec{})
	}
	template := &bootstrapv1.KubeadmConfigTemplate{ObjectMeta: m.meta(g.Name)}
	template.Spec.Template.Spec.PreKubeadmCommands = []string{"true"}
	return m.add(template)
}

func groupMeta(name string) clusterv1.ObjectMeta {
	return clusterv1.ObjectMeta{Labels: map[string]string{GroupLabel: name}}
}

func (g Group) zones() []string {
	if g.Zone == "" {
		return nil
	}
	return []string{g.Zone}
}

func (g Group) poolSpec() provider.Spec {
	return provider.Spec{Machines: g.Kind == PoolWithMachines}
}

// kubeadmSpec has external etcd, the one mode in which KubeadmControlPlane needs no running etcd member.
func kubeadmSpec() bootstrapv1.KubeadmConfigSpec {
	return bootstrapv1.KubeadmConfigSpec{ClusterConfiguration: bootstrapv1.ClusterConfiguration{Etcd: bootstrapv1.Etcd{External: bootstrapv1.ExternalEtcd{
		Endpoints: []string{"https://etcd.invalid:2379"},
		CAFile:    "/etc/kubernetes/pki/etcd/ca.crt",
		CertFile:  "/etc/kubernetes/pki/apiserver-etcd-client.crt",
		KeyFile:   "/etc/kubernetes/pki/apiserver-etcd-client.key",
	}}}}
}

func (m *manifest) byClass(cluster *clusterv1.Cluster) {
	class := &clusterv1.ClusterClass{ObjectMeta: m.Scenario.Meta(m.Name)}
	// For some time Cluster API adds and removes a note of its pending hooks, with patches that drop the whole
	// map if that was its only key. This one, like kubectl apply's, keeps them from dropping a spec's too.
	cluster.Annotations = map[string]string{"example.com/made-by": "lab"}
	topology := &cluster.Spec.Topology
	topology.ClassRef.Name, topology.Version = class.Name, m.spec.Version
	class.Spec.Infrastructure.TemplateRef = m.template(provider.Cluster, "infrastructure", provider.Spec{}).classRef()

	var machines, pools clusterv1.PatchSelectorMatch
	if m.spec.KubeadmReplicas == 0 {
		class.Spec.ControlPlane.TemplateRef = m.template(provider.ControlPlane, ControlPlane, provider.Spec{}).classRef()
	} else {
		template := &controlplanev1.KubeadmControlPlaneTemplate{ObjectMeta: m.meta(ControlPlane)}
		template.Spec.Template.Spec.KubeadmConfigSpec = kubeadmSpec()
		class.Spec.ControlPlane.TemplateRef = m.add(template).classRef()
		class.Spec.ControlPlane.MachineInfrastructure.TemplateRef = m.template(provider.Machine, ControlPlane, provider.Spec{}).classRef()
		topology.ControlPlane = clusterv1.ControlPlaneTopology{Metadata: groupMeta(ControlPlane), Replicas: &m.spec.KubeadmReplicas}
		machines.ControlPlane = new(true)
	}

	var deploymentClasses, poolClasses []string
	for _, g := range m.spec.Groups {
		bootstrap := m.bootstrapTemplate(g).classRef()
		if g.Kind != MachineDeployment {
			pool := clusterv1.MachinePoolClass{Class: g.Name}
			pool.Bootstrap.TemplateRef, pool.Infrastructure.TemplateRef = bootstrap, m.template(provider.MachinePool, g.Name, g.poolSpec()).classRef()
			class.Spec.Workers.MachinePools = append(class.Spec.Workers.MachinePools, pool)
			topology.Workers.MachinePools = append(topology.Workers.MachinePools, clusterv1.MachinePoolTopology{
				Metadata: groupMeta(g.Name), Class: g.Name, Name: g.Name, Replicas: &g.Replicas, FailureDomains: g.zones(),
			})
			poolClasses = append(poolClasses, g.Name)
			continue
		}
		deployment := clusterv1.MachineDeploymentClass{Class: g.Name}
		deployment.Bootstrap.TemplateRef, deployment.Infrastructure.TemplateRef = bootstrap, m.template(provider.Machine, g.Name, provider.Spec{}).classRef()
		class.Spec.Workers.MachineDeployments = append(class.Spec.Workers.MachineDeployments, deployment)
		entry := clusterv1.MachineDeploymentTopology{Metadata: groupMeta(g.Name), Class: g.Name, Name: g.Name, Replicas: &g.Replicas, FailureDomain: g.Zone}
		if g.Autoscaled {
			// A new MachineDeployment without replicas starts at the autoscaler's minimum.
			entry.Replicas = nil
			entry.Metadata.Annotations = map[string]string{
				clusterv1.AutoscalerMinSizeAnnotation: strconv.Itoa(int(g.Replicas)), clusterv1.AutoscalerMaxSizeAnnotation: "1000",
			}
		}
		topology.Workers.MachineDeployments = append(topology.Workers.MachineDeployments, entry)
		deploymentClasses = append(deploymentClasses, g.Name)
	}

	class.Spec.Variables = []clusterv1.ClusterClassVariable{{
		Name: imageVariable, Required: new(false),
		Schema: clusterv1.VariableSchema{OpenAPIV3Schema: clusterv1.JSONSchemaProps{Type: "string", Default: jsonString("first")}},
	}}
	if len(deploymentClasses) > 0 {
		machines.MachineDeploymentClass = &clusterv1.PatchSelectorMatchMachineDeploymentClass{Names: deploymentClasses}
	}
	if len(poolClasses) > 0 {
		pools.MachinePoolClass = &clusterv1.PatchSelectorMatchMachinePoolClass{Names: poolClasses}
	}
	class.Spec.Patches = append(imagePatch(provider.Machine, machines), imagePatch(provider.MachinePool, pools)...)
	m.add(class)
	m.add(cluster)
}

func imagePatch(kind provider.Kind, match clusterv1.PatchSelectorMatch) []clusterv1.ClusterClassPatch {
	if match == (clusterv1.PatchSelectorMatch{}) {
		return nil
	}
	return []clusterv1.ClusterClassPatch{{Name: kind.Kind, Definitions: []clusterv1.PatchDefinition{{
		Selector:    clusterv1.PatchSelector{APIVersion: kind.GroupVersion().String(), Kind: kind.Template().Kind, MatchResources: match},
		JSONPatches: []clusterv1.JSONPatch{{Op: "add", Path: "/spec/template/spec/image", ValueFrom: &clusterv1.JSONPatchValue{Variable: imageVariable}}},
	}}}}
}

func (m *manifest) byHand(cluster *clusterv1.Cluster) {
	cluster.Spec.InfrastructureRef = m.object(provider.Cluster, "infrastructure", provider.Spec{}).ref()
	if m.spec.KubeadmReplicas == 0 {
		cluster.Spec.ControlPlaneRef = m.object(provider.ControlPlane, ControlPlane, provider.Spec{Version: m.spec.Version}).ref()
	} else {
		controlPlane := &controlplanev1.KubeadmControlPlane{ObjectMeta: m.meta(ControlPlane), Spec: controlplanev1.KubeadmControlPlaneSpec{
			Replicas: &m.spec.KubeadmReplicas, Version: m.spec.Version, KubeadmConfigSpec: kubeadmSpec(),
		}}
		controlPlane.Spec.MachineTemplate.ObjectMeta = groupMeta(ControlPlane)
		controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef = m.template(provider.Machine, ControlPlane, provider.Spec{}).ref()
		cluster.Spec.ControlPlaneRef = m.add(controlPlane).ref()
	}
	m.add(cluster)

	for _, g := range m.spec.Groups {
		meta := m.meta(g.Name)
		meta.Labels = groupMeta(g.Name).Labels
		template := clusterv1.MachineTemplateSpec{ObjectMeta: groupMeta(g.Name), Spec: clusterv1.MachineSpec{ClusterName: m.Name, Version: m.spec.Version}}
		if g.Kind != MachineDeployment {
			template.Spec.Bootstrap.ConfigRef = m.object(provider.Config, g.Name, provider.Spec{}).ref()
			template.Spec.InfrastructureRef = m.object(provider.MachinePool, g.Name, g.poolSpec()).ref()
			m.add(&clusterv1.MachinePool{ObjectMeta: meta, Spec: clusterv1.MachinePoolSpec{
				ClusterName: m.Name, Replicas: &g.Replicas, Template: template, FailureDomains: g.zones(),
			}})
			continue
		}
		template.Spec.FailureDomain = g.Zone
		template.Spec.Bootstrap.ConfigRef = m.bootstrapTemplate(g).ref()
		template.Spec.InfrastructureRef = m.template(provider.Machine, g.Name, provider.Spec{}).ref()
		m.add(&clusterv1.MachineDeployment{ObjectMeta: meta, Spec: clusterv1.MachineDeploymentSpec{
			ClusterName: m.Name, Replicas: &g.Replicas, Template: template, Selector: metav1.LabelSelector{MatchLabels: groupMeta(g.Name).Labels},
		}})
	}
}

func (m *manifest) healthCheck() *clusterv1.MachineHealthCheck {
	return &clusterv1.MachineHealthCheck{ObjectMeta: m.meta("workers"), Spec: clusterv1.MachineHealthCheckSpec{
		ClusterName: m.Name,
		Selector: metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: clusterv1.MachineControlPlaneLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
		}},
		Checks: clusterv1.MachineHealthCheckChecks{UnhealthyNodeConditions: []clusterv1.UnhealthyNodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionFalse, TimeoutSeconds: &m.spec.HealthCheckSeconds},
			{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, TimeoutSeconds: &m.spec.HealthCheckSeconds},
		}},
	}}
}
